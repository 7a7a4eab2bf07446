from itertools import product

import numpy as np
import pytest
from support.slow_lumping import (
    WORKED,
    by_macrostate,
    log_of,
    model_of,
    random_counts,
    urn_evidence,
)

from skerry import msm
from skerry.msm.evaluation.evidence import evidence_of, omitted_score

TRAJECTORY = [0, 1, 0, 1, 2, 3, 2, 3, 3, 0]
REVERSIBLE = msm.Priors(reversible=True)


def lumping_of(labels):
    return msm.Lumping(np.arange(len(labels)), np.array(labels))


@pytest.mark.parametrize(
    ("labels", "dirichlet", "known_start", "unknown_start"),
    [
        ([0, 0, 1, 1], -13.8924715991, -14.6401069649, -14.6562324073),
        ([0, 0, 1, 2], -13.3816459753, -14.1881218412, -14.3454872257),
        ([0, 0, 0, 0], -14.3242540155, -14.3242540155, -14.3242540155),
    ],
)
def test_worked_values(labels, dirichlet, known_start, unknown_start):
    model, lumping = msm.estimate(TRAJECTORY, 1), lumping_of(labels)
    bare = model_of(msm.count_transitions(TRAJECTORY, 1).matrix)
    assert msm.log_evidence(model, lumping) == pytest.approx(dirichlet, abs=1e-9)
    assert msm.log_evidence(model, lumping, REVERSIBLE) == pytest.approx(known_start, abs=1e-9)
    assert msm.log_evidence(bare, lumping, REVERSIBLE) == pytest.approx(unknown_start, abs=1e-9)


@pytest.mark.parametrize(("scale", "counting"), [(1, "effective"), (10, "sliding")])
def test_fractional_counts_and_division_by_the_lag(scale, counting):
    counts = scale * np.array([[4, 2.5, 0.5], [2, 3, 0], [1, 0, 6.5]])
    model = msm.estimate(counts, 10, counting=counting)
    assert msm.log_evidence(model, lumping_of([0, 0, 1])) == pytest.approx(-17.7686101836, abs=1e-9)


@pytest.mark.parametrize("reversible", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_evidence_is_the_urn_product(seed, reversible):
    random = np.random.default_rng(seed)
    trajectory = random.permutation(np.arange(60) % 7).tolist()
    labels = random.permutation(np.arange(7) % 3).tolist()
    counts = msm.count_transitions(trajectory, 1)
    found = evidence_of(counts, np.array(labels), msm.Priors(reversible=reversible))
    assert found == pytest.approx(log_of(urn_evidence(trajectory, labels, reversible)), abs=1e-9)


@pytest.mark.parametrize("priors", [msm.Priors(0.3, 2.0), msm.Priors(2.5, 0.1, reversible=True)])
def test_probabilities_of_all_sequences_sum_to_one(priors):
    from skerry.msm.estimation.counts import tidy

    total = 0
    for rest in product(range(3), repeat=4):
        matrix = np.zeros((3, 3))
        np.add.at(matrix, ((1, *rest[:-1]), rest), 1)
        counts = msm.Counts(tidy(matrix), np.arange(3), lag=1, redundancy=1, start=1)
        total += np.exp(evidence_of(counts, np.array([0, 0, 1]), priors))
    assert total == pytest.approx(1, abs=1e-12)


def test_omitted_score_is_the_gain_over_no_memory():
    seen, unseen, labels = random_counts(12, 0), random_counts(12, 1), np.arange(12) % 3
    macro = by_macrostate(seen / 4, labels)
    forecast = (macro + 1) / (macro.sum(axis=1, keepdims=True) + 3)
    gain = np.log(forecast / (macro.sum(axis=0) / macro.sum()))
    found = omitted_score(*(msm.as_counts(x, 4, "sliding") for x in (seen, unseen)), labels)
    assert found == pytest.approx((by_macrostate(unseen / 4, labels) * gain).sum())


def test_overlap_and_mutual_information():
    joint = np.array([[0.4, 0.3], [0.3, 0]])
    assert msm.overlap(joint) == pytest.approx(0.6)
    assert msm.overlap(joint, "stable_marriage") == pytest.approx(0.4)
    assert msm.mutual_information(joint) == pytest.approx(0.1328286288, abs=1e-9)


def test_compare_against_dense_formulas():
    from sklearn.metrics import mutual_info_score

    first, second = [0, 0, 1, 1, 1], [0, 1, 1, 2, 2]
    found = msm.compare(model_of(WORKED), [lumping_of(first), None, lumping_of(second)])
    frames = [np.repeat(labels, WORKED.sum(axis=1)) for labels in (first, second)]
    information = mutual_info_score(*frames)
    joint = mutual_info_score(*[3 * frames[0] + frames[1]] * 2)
    assert found["mutual_information"][0, 2] == pytest.approx(information)
    assert found["normalised_mutual_information"][2, 0] == pytest.approx(information / joint)
    assert found["entropy"][0] == pytest.approx(mutual_info_score(frames[0], frames[0]))
    assert found["metastability"][0] == pytest.approx(106 / 110 + 53 / 57)
    assert found["overlap_optimal"][0, 2] == pytest.approx((90 + 45) / 167)
    assert found["timescale"][0, 0] == pytest.approx(-1 / np.log(106 / 110 + 53 / 57 - 1))
    assert all(np.isnan(values[1]).all() for values in found.values())


def test_a_lumping_must_cover_the_model():
    with pytest.raises(ValueError, match=r"no macrostate for 2 of the 5 .* 3, 4"):
        msm.log_evidence(model_of(WORKED), lumping_of([0, 0, 1]))
