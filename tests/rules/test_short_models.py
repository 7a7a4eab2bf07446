"""Short models and their parts, against scikit-learn and brute force."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from skerry.engine.circuits import rules
from skerry.engine.circuits.bits import unpack
from skerry.engine.circuits.contributions import Explainer, pattern_shares
from skerry.engine.classifier import CircuitClassifier
from skerry.engine.folds import assign_folds, mean_and_interval
from skerry.engine.rules import python_source
from skerry.engine.rules.logistic import L2_PENALTY
from skerry.engine.rules.search import Search
from skerry.engine.rules.thresholds import round_encoding


def small_search(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 4, (700, 3)).astype(np.float32)
    y = rng.random(700) < expit(2.5 * ((x[:, 0] >= 2) & (x[:, 1] < 1)) + x[:, 2] / 2 - 2)
    encoding = round_encoding(x, [], 100)
    search = Search(encoding, x, 4)
    search.aim(y.astype(float), np.ones(700), 0.1)
    return search, unpack(encoding.encode(x), 700), y


@pytest.mark.parametrize("seed", range(3))
def test_weights_are_those_of_ridge_logistic_regression(seed):
    search, bits, y = small_search(seed)
    fitted = search.fit([(), (2, 7), (14,), (4, 9, 12)], [9.0, -9.0, 9.0, 0.0])
    design = np.array([bits[1] & ~bits[3], bits[7], bits[2] & ~bits[4] & bits[6]]).T
    peer = LogisticRegression(C=1 / L2_PENALTY, tol=1e-8).fit(design, y)
    assert fitted.weights == pytest.approx([*peer.intercept_, *peer.coef_[0]], abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_evolution_finds_the_best_of_all_single_rules(seed):
    search, bits, _ = small_search(seed)
    literals = range(2 * len(bits))
    every = [*combinations(literals, 1), *combinations(literals, 2)]
    champion = search.fit([()])
    for chances in np.random.default_rng(seed).random((40, 5)).tolist():
        champion = search.mutated(champion, 1, range(len(bits)), chances)
    assert champion.loss == pytest.approx(
        min(search.fit([(), one]).loss for one in every), abs=0.02
    )


def test_planted_rules_are_recovered_with_an_exclusive_or():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 4, (4000, 200))
    planted = 3 * ((x[:, 5] >= 2) ^ (x[:, 9] >= 2)) - 3 * ((x[:, 20] >= 1) & (x[:, 30] < 2))
    y = rng.logistic(size=4000) < planted + 2 * (x[:, 40] >= 3) - 1
    model = CircuitClassifier(max_rules=4).fit(x, y)
    found = {frozenset(rule.condition.split(" and ")) for rule in rules(model.committee_)}
    assert {frozenset({"x40 >= 3"}), frozenset({"x20 >= 1", "x30 < 2"})} < found
    logits = model.committee_.totals(x)[:, 1]
    assert np.corrcoef(logits, planted + 2 * (x[:, 40] >= 3))[0, 1] > 0.995
    assert model.short_model_.recurrence.min() >= 3


@pytest.mark.parametrize(("classes", "most"), [(2, 1), (2, 7), (4, 3)])
def test_a_model_keeps_to_its_limits_on_any_number_of_threads(classes, most):
    rng = np.random.default_rng(most)
    x = rng.normal(size=(600, 6))
    y = ((x[:, :3] > 0).all(axis=1) + 2 * (x[:, 3:] > 0).all(axis=1)) % classes
    committee = CircuitClassifier(max_rules=most).fit(x, y).committee_
    lengths = np.array([len(set(inputs)) for inputs in committee.networks.inputs.tolist()])
    for label in range(classes == 2, classes):
        own = lengths[committee.networks.targets == 2 * label]
        assert 1 <= len(own) <= most and own.max() <= 3 and own.mean() <= 2
    again = CircuitClassifier(max_rules=most, n_jobs=2).fit(x, y).committee_
    assert python_source(again) == python_source(committee)


@pytest.mark.parametrize("most", [None, 2])
def test_weights_change_the_odds_as_repeated_rows_would(most):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (6000, 1))
    y = rng.random(6000) < 0.2
    weights = np.where(y & (x[:, 0] == 1), 4, 1)
    model = CircuitClassifier(max_rules=most, class_weight={True: 2})
    found = model.fit(x, y, sample_weight=weights).predict_proba([[0], [1]])[:, 1]
    assert found == pytest.approx([0.4 / 1.2, 1.6 / 2.4], abs=0.03)
    model.set_params(class_weight="balanced")
    assert model.fit(x, y).predict_proba(x)[:, 1].mean() == pytest.approx(0.5, abs=0.03)


def test_trends_help_where_effects_are_smooth():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5200, 12))
    y = rng.logistic(size=5200) < x.sum(axis=1) * 0.7
    x[rng.random(x.shape) < 0.05] = np.nan
    gates, mixed = (
        CircuitClassifier(trends=on).fit(x[:200], y[:200]).predict_proba(x[200:])[:, 1]
        for on in (False, True)
    )
    filled = np.nan_to_num(x)
    line = LogisticRegression().fit(filled[:200], y[:200]).predict_proba(filled[200:])[:, 1]
    assert roc_auc_score(y[200:], mixed) > roc_auc_score(y[200:], gates) + 0.02
    of_gates, of_mixture, of_line = (log_loss(y[200:], one) for one in (gates, mixed, line))
    assert of_mixture < (of_gates + of_line) / 2


def test_a_features_contribution_is_its_shapley_value():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3)).astype(np.float32)
    committee = CircuitClassifier().fit(x, x[:, 0] * x[:, 1] + x[:, 2] > 0).committee_

    def mean_given(known):
        totals = committee.totals(np.where(np.isin(range(3), known), x[0], x))
        return np.diff(totals.astype(float)).mean()

    expected = np.zeros(3)
    for order in permutations(range(3)):
        for at, feature in enumerate(order):
            expected[feature] += (mean_given(order[: at + 1]) - mean_given(order[:at])) / 6
    parts = Explainer(committee, False, pattern_shares(committee, x)).explain(x[:1])[:, 0]
    assert parts == pytest.approx([mean_given(()), *expected], abs=1e-4)


def test_folds_keep_groups_whole_and_share_out_a_rare_class():
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(100), 3))
    labels = (groups < 5).astype(int)
    folds = assign_folds(labels, groups, 5, 1)
    assert len({*zip(groups, folds, strict=True)}) == 100
    assert (
        np.bincount(folds).tolist() == [60] * 5 and np.bincount(folds, labels).tolist() == [3] * 5
    )
    # The standard deviation is 0.1, and Student's t for two degrees of freedom is 4.303.
    found = mean_and_interval(np.array([0.6, 0.7, np.nan, 0.8]), 2 / 3)
    assert found == pytest.approx((0.7, 0.7 - 0.4303, 0.7 + 0.4303), abs=1e-4)


def test_one_rule_that_explains_everything_stands_alone():
    x = np.random.default_rng(0).normal(size=(500, 4))
    (rule,) = rules(CircuitClassifier(max_rules=10).fit(x, x[:, 2] >= 0).committee_)
    assert rule.condition == "x2 >= 0"
