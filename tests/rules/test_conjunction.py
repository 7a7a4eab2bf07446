"""The single best rule, against planted rules and brute force."""

from itertools import combinations

import numpy as np
import pytest

from skerry.common.errors import InputError
from skerry.engine.rules import best_rule
from skerry.engine.rules.thresholds import round_thresholds


def test_a_rare_basin_that_wraps_round_is_named():
    rng = np.random.default_rng(0)
    values = rng.uniform(-180, 180, (60_000, 12))
    members = (abs(values[:, 3]) >= 150) & (values[:, 7] >= 0) & (values[:, 7] < 40)
    members &= values[:, 11] < -100
    names = [f"a{i}" for i in range(12)]
    values[:, 3] += 360 * rng.integers(-1, 2, len(values))
    rule = best_rule(values, members, names, periodic=dict.fromkeys(names[:11], (-180, 180)))
    assert str(rule) == "(a3 >= 150 or a3 < -150) and 0 <= a7 < 40 and a11 < -100"
    assert members.mean() < 0.005 and rule.f1 > 0.999


@pytest.mark.parametrize("seed", range(4))
def test_two_conditions_match_brute_force_with_weights_and_missing_values(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 6, (400, 4)).astype(float)
    members = rng.random(400) < 0.05 + 0.8 * ((values[:, 0] >= 3) & (values[:, 2] < 3))
    values[rng.random(values.shape) < 0.05] = np.nan
    weights = rng.exponential(size=400)

    def f1(covered):
        return 2 * weights @ (covered & members) / (weights @ covered + weights @ members)

    tests = [test for x in values.T for at in range(1, 6) for test in (x >= at, x < at)]
    rule = best_rule(values, members, list("abcd"), weights=weights, max_conditions=2)
    assert rule.f1 == pytest.approx(f1(rule.holds(values)))
    assert rule.f1 == pytest.approx(max(f1(a & b) for a, b in combinations(tests, 2)))


def test_useless_conditions_are_left_out_and_bad_input_is_refused():
    values = np.random.default_rng(0).integers(0, 9, (500, 3))
    assert str(best_rule(values, values[:, 1] >= 4, list("abc"))) == "b >= 4"
    assert str(best_rule(values * 0, values[:, 1] >= 4, list("abc"))) == "always"
    with pytest.raises(InputError, match="some member"):
        best_rule(values, values[:, 1] > 9, list("abc"))


def test_thresholds_are_round_and_split_differently():
    assert round_thresholds(np.array([0.13, 0.69, 0.7, 23.4, np.nan]), 9).tolist() == pytest.approx(
        [0.5, 0.7, 20]
    )
    values = np.random.default_rng(0).lognormal(size=999).astype(np.float32)
    cuts = round_thresholds(values, 31)
    assert len(np.unique((values[:, None] >= cuts).sum(axis=0))) == len(cuts) == 31
    assert max(len(str(cut).replace(".", "").strip("0")) for cut in cuts) <= 3
