import numpy as np
import pytest
from support.slow_lumping import planted_trajectories

from skerry import msm
from skerry.msm.evaluation.bootstrap import resample


def test_twenty_trajectories_are_resampled_whole():
    runs = planted_trajectories(runs=20, frames=200)
    model = msm.estimate(runs, 2)
    blocks, counts = msm.cut_blocks(model, runs), model.chain.counts
    assert (blocks.whole, blocks.length) == (True, 200)
    times = np.bincount(np.random.default_rng(5).integers(20, size=20), minlength=20)
    picks = np.repeat(np.arange(20), times), np.flatnonzero(times == 0)
    for found, picked in zip(
        resample(counts, blocks, np.random.default_rng(5)), picks, strict=True
    ):
        expected = msm.count_transitions([runs[i] for i in picked], 2).among(counts.states)
        np.testing.assert_array_equal(found.matrix.toarray(), expected.matrix.toarray())


@pytest.mark.parametrize(("frames", "lag"), [(30_000, 1), (900, 2), (70, 10)])
def test_few_trajectories_are_cut_and_no_transition_crosses_a_cut(frames, lag):
    runs = planted_trajectories(runs=3, frames=frames, members=2)
    model = msm.estimate(runs, lag, estimator="symmetrised")
    blocks = msm.cut_blocks(model, runs)
    number = blocks.tallies.shape[0]
    assert blocks.tallies.sum() == 3 * frames - number * lag
    assert blocks.length >= 2 * lag
    if frames == 30_000:
        assert blocks.length == pytest.approx(5 * msm.timescales(model)[0], rel=0.02)
    assert number >= 20 if frames > 70 else number == 9


def test_bare_counts_vary_as_poisson_effective_counts():
    counts, random = msm.as_counts([[4000, 1], [25, 400]], 10, "sliding"), np.random.default_rng(0)
    draws = np.array(
        [[x.effective.toarray() for x in resample(counts, None, random)] for _ in range(600)]
    )
    effective = counts.effective.toarray()
    np.testing.assert_allclose(draws[:, 0].mean(axis=0), effective, rtol=0.12)
    np.testing.assert_allclose(draws[:, 1].mean(axis=0), effective / np.e, rtol=0.15)
    assert draws[:, 0, 0, 0].var() == pytest.approx(400, rel=0.2)
    assert not (draws[:, 0, 0, 1] * draws[:, 1, 0, 1]).any()
