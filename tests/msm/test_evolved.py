import math
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from support import slow_lumping as slow
from support.slow_lumping import model_of, random_counts, same_partition

from skerry import msm
from skerry.common.errors import InputError
from skerry.engine.driver import Held
from skerry.msm.evaluation.keeping import slow_test
from skerry.msm.lumping import compact
from skerry.msm.methods import variation
from skerry.msm.methods.landscape import Landscape

CLASSIC = "bace", "pcca", "pcca+", "mpp"


def counts_with_a_trap(seed, n=9):
    """Three busy basins that mix quickly, and a rare last state that is seldom left."""
    random = np.random.default_rng(seed)
    inside = np.arange(n)[:, None] % 3 == np.arange(n) % 3
    counts = random.gamma(2, np.where(inside, 150, 15))
    counts[-1] = counts[:, -1] = 0
    counts[-1, -1], counts[0, -1], counts[-1, 0] = 60, 1, 1
    return counts


def dense_timescales(flows, labels):
    values = slow.modes(slow.by_macrostate(flows, labels))[0][1:]
    return -1 / np.log(values.clip(min=1e-300))


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_it_finds_the_best_of_all_lumpings_that_keep_the_slow_processes(seed):
    model = model_of(counts_with_a_trap(seed, n=8))
    counts, flows = model.chain.counts.matrix.toarray(), model.chain.flows.toarray()
    floors = slow_test(model, [msm.lump(model, name, 3) for name in CLASSIC]).floors
    every = [np.array((0, *x)) for x in product(range(3), repeat=7) if {1, 2} <= set(x)]
    every = [x for x in every if (x == 1).argmax() < (x == 2).argmax()]
    every.sort(key=lambda labels: -slow.refined_objective(counts, labels))
    best = next(x for x in every if (dense_timescales(flows, x) >= floors).all())
    assert best is not every[0]
    assert same_partition(model.chain_labels(msm.lump(model, "evolved", 3)), best)


def test_it_leaves_the_local_optimum_of_refined_and_keeps_the_slow_processes():
    model = model_of(random_counts(400, 1, blocks=11, density=0.06))
    rivals = [msm.lump(model, name, 7) for name in CLASSIC]
    method = msm.Evolved(size_prior=0, islands=2, generations=6)
    found, start = (msm.lump(model, x, 7) for x in (method, replace(method, generations=0)))
    counts = model.chain.counts.matrix.toarray()
    after, before = (slow.refined_objective(counts, model.chain_labels(x)) for x in (found, start))
    assert after > before + 10
    assert slow_test(model, rivals).passes(msm.macro_model(model, found).flows)


@pytest.mark.parametrize("whole", [False, True])
def test_a_climb_of_groups_ends_where_no_group_gains_by_moving(whole):
    model = model_of(random_counts(60, 2, whole=whole))
    counts, random = model.chain.counts.matrix.toarray(), np.random.default_rng(0)
    groups = random.permutation(60) % 25
    coarse = replace(Landscape.of(model, 1, 0), pull=0.7).coarsened(groups)
    labels, sums = coarse.climb(np.arange(25) % 5)
    np.testing.assert_allclose(sums.flows, coarse.sums(labels).flows, atol=1e-14)
    reached = slow.refined_objective(counts, labels[groups], 0.7)
    assert coarse.objective(sums) == pytest.approx(reached + 5 * math.lgamma(5))
    linked = slow.by_macrostate(counts + counts.T, groups) > 0
    for group in np.flatnonzero(np.bincount(labels)[labels] > 1):
        for other in set(labels[linked[group]]):
            moved = np.where(np.arange(25) == group, other, labels)[groups]
            assert slow.refined_objective(counts, moved, 0.7) <= reached + 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_a_merge_costs_the_least_of_the_objective(seed):
    model = model_of(random_counts(40, seed))
    landscape = replace(Landscape.of(model, 1, 0), pull=0.5)
    labels, counts = np.random.default_rng(seed).permutation(40) % 5, landscape.counts.toarray()
    options = [compact(np.where(labels == j, i, labels)) for i, j in combinations(range(5), 2)]
    best = max(options, key=lambda option: slow.refined_objective(counts, option, 0.5))
    assert same_partition(variation.merge(landscape, labels, landscape.sums(labels)), best)


def test_a_merge_spares_a_rare_slow_state_only_under_a_floor():
    model = model_of(counts_with_a_trap(0))
    states, free = model.chain.counts.states, Landscape.of(model, 1, 0)
    labels = np.where(states == 8, 3, states % 3)
    for landscape, alone in ((free, False), (replace(free, floors=np.array([30.0])), True)):
        merged = variation.merge(landscape, labels, landscape.sums(labels))
        assert (np.count_nonzero(merged == merged[states == 8]) == 1) == alone


def test_an_island_carries_on_from_a_snapshot():
    model, method = model_of(random_counts(80, 3, blocks=9)), msm.Evolved()
    factory = method.archipelago(Held(method.founders(model, 6))).factory
    whole, begun = factory.island(1, None), factory.island(1, None)
    list(whole.advance(3))
    list(begun.advance(1))
    resumed = factory.island(1, begun.snapshot())
    list(resumed.advance(3))
    assert [x.value for x in resumed.members] == [x.value for x in whole.members]
    assert [x.value for x in begun.members] != [x.value for x in whole.members]


def test_an_island_rests_until_its_best_founder_is_beaten(monkeypatch):
    model, method = model_of(random_counts(80, 3, blocks=9)), msm.Evolved()
    island = method.archipelago(Held(method.founders(model, 6))).factory.island(0, None)
    best, births = island.members[0], []
    monkeypatch.setattr(island, "_child", lambda *_: births.append(1) or best)
    list(island.advance(10))
    assert len(births) == 24
    island.receive([best._replace(value=best.value + 1)])
    list(island.advance(12))
    assert len(births) == 36


@pytest.mark.parametrize("size", [1, 2, 8, 9])
def test_the_least_and_greatest_sizes(size):
    assert msm.lump(model_of(counts_with_a_trap(0)), "evolved", size).macrostates == size


@pytest.mark.parametrize("keys", [{"islands": 0}, {"generations": -1}, {"generations": 1.5}])
def test_bad_settings(keys):
    with pytest.raises(InputError, match="must be a whole number"):
        msm.Evolved(**keys)
