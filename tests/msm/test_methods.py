import copy
from itertools import combinations

import numpy as np
import pytest
from support import slow_lumping as slow
from support.slow_lumping import (
    WORKED,
    model_of,
    planted_trajectories,
    random_counts,
    same_partition,
)

from skerry import msm
from skerry.common.errors import InputError
from skerry.msm.evaluation.evidence import evidence_of
from skerry.msm.lumping import compact
from skerry.msm.methods.landscape import noise_scale
from skerry.msm.methods.resize import merge_cheapest


@pytest.mark.parametrize("method", ["pcca", "pcca+", "bace", "mpp", msm.Hneg((0.6, 0.8, 0.95))])
def test_worked_lumping(method):
    assert msm.lump(model_of(WORKED), method, 2).labels.tolist() == [0, 0, 1, 1, 1]


def test_worked_bace_tree():
    model = model_of(WORKED)
    tree = msm.Bace().tree(model)
    np.testing.assert_allclose(tree.heights[:3], [0.8802732526, 7.1661982473, 10.175424], atol=1e-8)
    assert same_partition(msm.lump(model, "bace", 4).labels, [0, 1, 2, 3, 3])
    assert same_partition(msm.lump(model, "bace", 3).labels, [0, 1, 2, 2, 2])
    sliding = msm.estimate(7 * WORKED, 7, counting="sliding")
    np.testing.assert_allclose(msm.Bace().tree(sliding).heights, tree.heights)


@pytest.mark.parametrize(
    ("q_min", "labels"), [(0.25, [0, 1, 2, 2, 2]), (0.5, [0, 0, 1, 1, 1]), (0.95, [0] * 5)]
)
def test_worked_q_min(q_min, labels):
    model = model_of(WORKED)
    lumping = msm.lump(model, msm.Mpp(q_min=q_min), msm.size_by_q_min(model, q_min))
    assert same_partition(lumping.labels, labels)
    assert not lumping.adjusted


@pytest.mark.parametrize(("seed", "whole", "scale"), [(0, False, 1), (1, True, 1), (2, True, 900)])
def test_every_bace_merge_is_the_cheapest_by_equation_2(seed, whole, scale):
    model = model_of(scale * random_counts(60, seed, whole=whole))
    tree = msm.Bace().tree(model)
    steps = slow.bace_steps(model.chain.counts.matrix.toarray(), zip(*tree[:2], strict=True))
    taken, smallest = np.array(list(steps)).T
    np.testing.assert_allclose(tree.heights, taken, rtol=1e-8)
    np.testing.assert_allclose(taken, smallest, rtol=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_mpp_equals_the_dense_algorithm(seed):
    model = model_of(random_counts(70, seed, blocks=6))
    tree, q_mins = msm.Mpp(step=0.02).tree(model), np.arange(1, 50) / 50
    for q_min, labels in zip(
        q_mins, slow.mpp_lumpings(model.chain.flows.toarray(), q_mins), strict=True
    ):
        assert same_partition(tree.cut(1 + np.count_nonzero(tree.heights > q_min)), labels)


@pytest.mark.parametrize(("n", "size"), [(40, 30), (300, 12)])
def test_pcca_equals_the_dense_algorithm(n, size):
    model = model_of(random_counts(n, 0))
    expected = slow.pcca(slow.modes(model.chain.flows.toarray())[1][:, :size])
    assert same_partition(model.chain_labels(msm.lump(model, "pcca", size)), expected)


@pytest.mark.parametrize("seed", range(6))
def test_hneg_equals_the_dense_algorithm(seed):
    model = model_of(random_counts(60, seed, blocks=5, density=0.35))
    levels = np.linspace(0.2, 0.5 + 0.08 * seed, 2 + seed)
    expected = slow.hneg(model.chain.flows.toarray(), levels)
    assert same_partition(msm.Hneg().basins(model, levels), expected)


def test_hneg_equals_the_dense_algorithm_where_levels_start_from_one_another():
    model = model_of(random_counts(500, 0, blocks=7, density=0.2))
    levels = np.linspace(0.45, 0.95, 13)
    expected = slow.hneg(model.chain.flows.toarray(), levels)
    assert same_partition(msm.Hneg().basins(model, levels), expected)


def test_hneg_keeps_the_grids_best_evidence():
    model, hneg = model_of(random_counts(40, 0)), msm.Hneg(grid="alanine")
    assert (len(hneg.level_sets()), len(msm.Hneg().level_sets())) == (100, 400)
    best = max(evidence_of(model.chain.counts, hneg.basins(model, x)) for x in hneg.level_sets())
    lumping = msm.lump(model, hneg, msm.size_by_hneg(model, hneg))
    assert msm.log_evidence(model, lumping) == pytest.approx(best)
    assert not lumping.adjusted


@pytest.mark.parametrize("seed", range(3))
def test_merges_cost_the_least_evidence(seed):
    chain = model_of(random_counts(40, seed)).chain
    labels = np.random.default_rng(seed).permutation(40) % 9
    options = [compact(np.where(labels == j, i, labels)) for i, j in combinations(range(9), 2)]
    best = max(options, key=lambda option: evidence_of(chain.counts, option))
    assert same_partition(merge_cheapest(chain, labels, 8), best)


def test_many_merges_find_planted_blocks():
    chain = msm.estimate(planted_trajectories(), 1).chain
    assert same_partition(merge_cheapest(chain, np.arange(32), 4), chain.counts.states % 4)


@pytest.mark.parametrize(("size", "word"), [(1, "merged to 1"), (4, "split to 4")])
def test_a_size_out_of_reach_is_flagged(size, word):
    lumping = msm.lump(model_of(WORKED), msm.Hneg((0.6, 0.8, 0.95)), size)
    assert (lumping.macrostates, lumping.adjusted) == (size, True)
    assert f"gave 2 macrostates; {word}" in lumping.note


@pytest.mark.parametrize("objective", ["crispness", "metastability"])
def test_memberships_are_a_partition_of_unity_in_the_slow_subspace(objective):
    model = model_of(random_counts(80, 1))
    lumping, vectors = msm.lump(model, msm.PccaPlus(objective), 4), model.spectrum(4).vectors
    memberships = lumping.memberships
    assert memberships.min() >= 0
    np.testing.assert_allclose(memberships.sum(axis=1), 1)
    np.testing.assert_allclose(
        vectors @ (vectors.T * model.populations @ memberships), memberships, atol=1e-8
    )
    np.testing.assert_array_equal(lumping.labels, memberships.argmax(axis=1))


@pytest.mark.parametrize(("seed", "size"), [(0, 3), (1, 4), (2, 5)])
def test_crispness_is_no_worse_than_deeptimes(seed, size):
    markov = pytest.importorskip("deeptime.markov")
    model = model_of(random_counts(40, seed))
    theirs = markov.pcca(model.transition_matrix.toarray(), size).memberships
    ours = msm.lump(model, "pcca+", size).memberships
    assert msm.crispness(ours, model.populations) >= msm.crispness(theirs, model.populations) - 1e-3


@pytest.mark.parametrize(
    ("seed", "whole", "size_prior"), [(0, True, 0), (1, False, 0), (2, True, 9)]
)
def test_refined_ends_where_no_move_to_a_neighbour_gains(seed, whole, size_prior):
    model = msm.estimate(
        random_counts(40, seed, whole=whole), 3 + 2 * size_prior, counting="sliding"
    )
    counts, pull = (
        model.chain.counts.effective.toarray(),
        min(1, size_prior * noise_scale(model.chain.counts)),
    )
    labels = model.chain_labels(msm.lump(model, msm.Refined(size_prior=size_prior), 7))
    assert (pull > 0.1) == (size_prior > 0)
    reached = slow.refined_objective(counts, labels, pull)
    for start in ("bace", "pcca", "pcca+"):
        begun = model.chain_labels(msm.lump(model, start, 7))
        assert reached >= slow.refined_objective(counts, begun, pull) - 1e-9
    for i in np.flatnonzero(np.bincount(labels)[labels] > 1):
        for other in set(labels[counts[i] + counts[:, i] > 0]):
            moved = np.where(np.arange(40) == i, other, labels)
            assert slow.refined_objective(counts, moved, pull) <= reached + 1e-6


def test_the_size_prior_keeps_refined_from_fitting_noise():
    seen, unseen = (
        planted_trajectories(seed, blocks=2, members=400, frames=3000) for seed in (0, 1)
    )
    model = msm.estimate(seen, 3)
    omitted = msm.count_transitions(unseen, 3).among(model.chain.counts.states)
    lumpings = [msm.lump(model, msm.Refined(size_prior=weight), 6) for weight in (0, 2)]
    plain, guarded = msm.compare(model, lumpings, omitted=omitted)["omitted_score"]
    assert guarded > plain + 20


@pytest.mark.parametrize("method", ["bace", "pcca+", "refined"])
def test_planted_blocks_are_found(method):
    lumping = msm.lump(msm.estimate(planted_trajectories(), 1), method, 4)
    assert same_partition(lumping.labels, lumping.microstates % 4)


def test_rules_for_the_size_find_the_planted_one():
    model = msm.estimate(planted_trajectories(blocks=5), 1)
    assert msm.size_by_eigenvalue_gap(model) == 5
    assert msm.size_by_bace_jump(model) == 5
    assert msm.size_by_bace_threshold(model, 100) == 5
    assert msm.size_by_q_min(model, 0.9) == 5
    assert msm.size_by_bace_threshold(model, 1e9) == 1


@pytest.mark.parametrize("method", msm.METHODS)
def test_labels_and_order_do_not_matter_even_with_ties(method):
    runs = planted_trajectories(members=60, frames=300)
    names = np.random.default_rng(0).permutation(1000)[:240] + 1
    method = msm.Hneg((0.2, 0.5, 0.9)) if method == "hneg" else method
    first = msm.lump(msm.estimate(runs, 2), method, 9)
    second = msm.lump(msm.estimate([names[run] for run in runs], 2), method, 9)
    np.testing.assert_array_equal(second.assign(names[first.microstates]), first.labels)


def test_work_carries_on_from_any_saved_memo():
    chain, saved = model_of(random_counts(200, 0)).chain, []
    method = msm.Refined((msm.Bace(), msm.PccaPlus(), msm.Hneg((0.3, 0.6)), msm.Mpp()))
    model = msm.MarkovModel(chain, on_progress=lambda: saved.append(copy.deepcopy(model.memo)))
    expected = msm.lump(model, method, 5)
    assert any("bace under way" in memo.arrays for memo in saved)
    for memo in saved:
        np.testing.assert_array_equal(
            msm.lump(msm.MarkovModel(chain, memo), method, 5).labels, expected.labels
        )


@pytest.mark.parametrize(
    ("method", "size", "message"),
    [
        ("bace", 6, "cannot make 6 macrostates from 5 connected"),
        ("bace", 0, "at least 1"),
        ("bace", 2.5, "whole number"),
        ("kmeans", 2, "choose from bace"),
    ],
)
def test_bad_requests(method, size, message):
    with pytest.raises(InputError, match=message):
        msm.lump(model_of(WORKED), method, size)
