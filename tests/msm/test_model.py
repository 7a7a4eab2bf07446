import numpy as np
import pytest
from scipy import sparse
from support.slow_lumping import WORKED, model_of, modes, planted_trajectories, random_counts

from skerry import msm
from skerry.common.errors import InputError
from skerry.msm.estimation import chebyshev
from skerry.msm.estimation import counts as counts_module
from skerry.msm.estimation.counts import tidy
from skerry.msm.estimation.lanczos import leading_modes
from skerry.msm.estimation.linear import linked_groups
from skerry.msm.estimation.spectrum import Spectrum, modes_and_spares, slowest_modes
from skerry.msm.kinetics.macro_model import longest_stays
from skerry.msm.trajectories import as_trajectories


def walk_counts(n, drift=0.0):
    """A long, thin chain."""
    up = np.random.default_rng(0).integers(20, 40, n - 1).astype(float)
    return sparse.diags_array([up, np.full(n, 30.0), up * (1 + drift)], offsets=[-1, 0, 1]).tocsr()


@pytest.mark.parametrize("chunk", [7, 1 << 22])
@pytest.mark.parametrize("lag", [1, 3])
def test_counts_equal_a_loop_that_stops_at_gaps(lag, chunk, monkeypatch):
    monkeypatch.setattr(counts_module, "_CHUNK_FRAMES", chunk)
    random = np.random.default_rng(lag)
    labels = [1, 2, 7, 10**12]
    runs = [random.choice([-1, *labels * 3], size) for size in (90, 2, 0, 60)]
    expected = np.zeros((4, 4))
    for run in runs:
        for t in range(len(run) - lag):
            if (run[t : t + lag + 1] >= 0).all():
                expected[labels.index(run[t]), labels.index(run[t + lag])] += 1
    counts = msm.count_transitions(runs, lag)
    assert counts.states.tolist() == labels
    np.testing.assert_array_equal(counts.matrix.toarray(), expected)
    np.testing.assert_allclose(counts.effective.toarray(), expected / lag)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint64, np.float32, np.float16])
def test_any_number_type_counts_alike(dtype):
    run = np.random.default_rng(0).integers(0, 128, 3000)
    difference = (
        msm.count_transitions(run.astype(dtype), 2).matrix - msm.count_transitions(run, 2).matrix
    )
    assert not difference.count_nonzero()


@pytest.mark.parametrize("seed", range(3))
def test_estimate_equals_deeptime(seed):
    tools = pytest.importorskip("deeptime.markov.tools.estimation")
    counts = random_counts(40, seed)
    expected = tools.transition_matrix(counts, reversible=True, maxerr=1e-14)
    np.testing.assert_allclose(model_of(counts).transition_matrix.toarray(), expected, atol=1e-9)


@pytest.mark.parametrize(
    "counts",
    [
        walk_counts(3000, drift=0.01),
        sparse.csr_array(random_counts(50, 0) * np.geomspace(1, 1e7, 50)[:, None]),
        sparse.csr_array([[0, 1e6, 0], [0, 0, 1e3], [1, 0, 0]]),
    ],
    ids=["long", "uneven", "cycle"],
)
def test_estimate_is_the_fixed_point_far_from_equilibrium(counts):
    model = model_of(counts)
    ratio, both = counts.sum(axis=1) / model.populations, (counts + counts.T).tocoo()
    again = np.bincount(both.row, both.data / (ratio[both.row] + ratio[both.col]))
    np.testing.assert_allclose(again, model.populations, rtol=1e-7)


def test_the_quick_estimate_of_a_large_slow_chain_is_the_fixed_point():
    steps = np.random.default_rng(0).integers(-8, 9, 100_000)
    basins = np.random.default_rng(1).choice(3, len(steps), p=[0.99, 0.005, 0.005]).cumsum() % 12
    model = msm.estimate(steps.cumsum() % 150 * 12 + basins, 1, quick=True)
    counts, populations = model.chain.counts.matrix, model.chain.populations
    assert 1 < linked_groups(counts).max() < counts.nnz**0.5
    ratio, both = counts.sum(axis=1) / populations, (counts + counts.T).tocoo()
    again = np.bincount(both.row, both.data / (ratio[both.row] + ratio[both.col]))
    np.testing.assert_allclose(again, populations, rtol=1e-7)
    exact = msm.estimate(model.chain.counts)
    np.testing.assert_allclose(model.populations, exact.populations, rtol=1e-6)


def test_symmetrised_estimate_trims_nothing():
    runs = [[0, 1, 0, 1, 2, 3, 2, 3, 2, 4]]
    model, both = (
        msm.estimate(runs, 1, estimator="symmetrised"),
        msm.count_transitions(runs, 1).matrix,
    )
    both = (both + both.T).toarray()
    np.testing.assert_allclose(model.transition_matrix.toarray(), both / both.sum(axis=1)[:, None])
    assert msm.estimate(runs, 1).states.tolist() == [2, 3]


def test_trimming_keeps_the_most_counts_not_the_most_states():
    model = msm.estimate([[5, 6] * 20, [1, 2, 3, 1]], 1)
    assert model.states.tolist() == [5, 6]
    assert (model.chain.trimmed_states, model.chain.trimmed_share) == (3, pytest.approx(3 / 42))


def ring(n):
    """Every eigenvalue but the first comes twice."""
    steps = sum(np.roll(np.eye(n), step, axis=1) for step in range(1, 25))
    return steps + steps.T


def star(n):
    """One eigenvalue comes n - 2 times."""
    flows = np.diag(np.r_[0, np.full(n - 1, 3.0)])
    flows[0, 1:] = flows[1:, 0] = 1
    return flows


def equal_arms(arms, n):
    """The slowest eigenvalue comes `arms` - 1 times, and Lanczos alone misses most of them."""
    flows = sparse.block_diag([[[1.0]], *[random_counts(n, 0)] * arms]).toarray()
    flows[0, 1::n] = 20
    return flows


@pytest.mark.parametrize(
    ("flows", "count"),
    [
        (random_counts(400, 0, density=0.05), 30),
        (random_counts(1100, 1, blocks=7, density=0.05), 21),
        (ring(300), 9),
        (star(300), 12),
        (equal_arms(8, 60), 12),
        (walk_counts(600).toarray(), 10),
        (np.kron([[0, 1], [1, 0]], random_counts(550, 2, density=0.05)), 12),
    ],
    ids=["blocks", "large", "ring", "star", "arms", "thin", "bipartite"],
)
@pytest.mark.parametrize("solve", [slowest_modes, leading_modes])
def test_slowest_modes_equal_a_dense_solver(flows, count, solve):
    flows = flows + flows.T
    values, vectors = solve(tidy(flows), count)
    populations = flows.sum(axis=1) / flows.sum()
    np.testing.assert_allclose(values, modes(flows)[0][:count], atol=1e-10)
    np.testing.assert_allclose(vectors.T * populations @ vectors, np.eye(count), atol=1e-8)
    np.testing.assert_allclose(
        flows @ vectors / flows.sum(axis=1)[:, None], vectors * values, atol=1e-5
    )
    assert (vectors.max(axis=0) >= -vectors.min(axis=0)).all()


@pytest.mark.parametrize("degree", [1, 2, 9])
@pytest.mark.parametrize("cached", [50, 1500], ids=["an order a pass", "five orders a pass"])
def test_chebyshev_products_follow_the_recurrence(degree, cached, monkeypatch):
    monkeypatch.setattr(chebyshev, "_CACHED_STATES", cached)
    random, offsets = np.random.default_rng(0), [0, 1, 7, 40]
    half = sparse.diags_array([random.random(2000 - k) / 8 for k in offsets], offsets=offsets)
    matrix, vectors = tidy(half + half.T), random.random((2000, 48))
    assert chebyshev.is_long(matrix) == (cached == 1500)
    shifted = (matrix - 0.1 * sparse.eye_array(2000)) / 0.9
    previous, expected = vectors, shifted @ vectors
    for _ in range(degree - 1):
        previous, expected = expected, 2 * shifted @ expected - previous
    chebyshev.PanelMatrix(matrix).apply_chebyshev(vectors, vectors, degree, 0.1, 0.9)
    np.testing.assert_allclose(vectors, expected, atol=1e-12)


@pytest.mark.parametrize("above", [0.99, 0.5, 0.3])
def test_every_mode_above_a_value_is_found(above):
    flows = random_counts(700, 3, blocks=9, density=0.1)
    flows += flows.T
    expected = modes(flows)[0]
    found, wanted = modes_and_spares(tidy(flows), 200, above, 1e-6)
    np.testing.assert_allclose(found.values[:wanted], expected[expected > above][:200], atol=1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("count", [6, 100])
def test_a_guess_that_lacks_the_slowest_modes_still_finds_them(seed, count):
    flows = random_counts(700, seed, blocks=9, density=0.1)
    flows += flows.T
    guess, _ = modes_and_spares(tidy(flows), count, 0.5, 1e-5)
    traps = np.random.default_rng(seed).choice(700, 3, replace=False)
    flows[traps, traps] = [30, 300, 3000] * flows[traps].sum(axis=1)
    expected = modes(flows)[0]
    for start in (guess, Spectrum(guess.values, np.ones_like(guess.vectors))):
        found, wanted = modes_and_spares(tidy(flows), count, 0.5, 1e-5, start)
        np.testing.assert_allclose(
            found.values[:wanted], expected[expected > 0.5][:count], atol=1e-7
        )


def test_worked_fluxes():
    macro = msm.macro_model(model_of(WORKED), msm.Lumping(np.arange(5), np.arange(5)))
    assert (macro.populations**2).sum() == pytest.approx(0.3682096884, abs=1e-9)
    np.testing.assert_allclose(macro.processes(2)[1], [0.3117665542, 0.1475551935], atol=1e-9)


def test_timescales_and_chapman_kolmogorov_of_a_planted_chain():
    runs = planted_trajectories(frames=40_000)
    scales = msm.implied_timescales(runs, [1, 5], count=3)
    np.testing.assert_allclose(scales, -1 / np.log(1 - 0.03 * 4 / 3), rtol=0.1)
    planted = msm.Lumping(np.arange(32), np.arange(32) % 4)
    short, long = (msm.macro_model(msm.estimate(runs, lag), planted) for lag in (2, 20))
    for chances in msm.chapman_kolmogorov(short, long):
        np.testing.assert_allclose(chances, 0.25 + 0.75 * 0.96**20, atol=0.03)


def test_longest_stays():
    runs = as_trajectories([[4, 4, 9, -1, -1, -1, 4, 4], [4, 4, 4, 2, 9, 9, 9, 9, 9]])
    assert longest_stays(runs, np.array([4, 9])).tolist() == [[1, 1], [1, 6]]


@pytest.mark.parametrize("mode", ["sliding", "sample", "sliding-effective"])
def test_a_deeptime_count_model_brings_its_mode_lag_and_symbols(mode):
    markov = pytest.importorskip("deeptime.markov")
    runs = [3 * run + 1 for run in planted_trajectories()]
    theirs = markov.TransitionCountEstimator(5, mode).fit_fetch(runs).submodel_largest()
    model, ours = msm.estimate(theirs), msm.estimate(runs, 5)
    assert (model.lag, model.states.tolist()) == (5, ours.states.tolist())
    assert model.chain.counts.effective.sum() == pytest.approx(
        ours.chain.counts.effective.sum(), rel=0.01
    )


@pytest.mark.parametrize("wrap", [np.array, np.ndarray.tolist, sparse.csr_matrix, sparse.coo_array])
def test_matrix_forms(wrap):
    np.testing.assert_allclose(model_of(wrap(WORKED)).populations, WORKED.sum(axis=1) / 167)


def test_the_users_matrix_is_left_alone():
    matrix = sparse.csr_array(([3.0, 0, 2, 5], [1, 0, 1, 0], [0, 2, 4]))
    model_of(matrix)
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([3, 0, 2, 5], [1, 0, 1, 0])


@pytest.mark.parametrize(
    ("data", "lag", "counting", "message"),
    [
        (WORKED / WORKED.sum(axis=1)[:, None], 1, "effective", "holds probabilities"),
        ((WORKED / WORKED.sum(axis=0)).round(2), 1, "sliding", "holds probabilities"),
        (WORKED, 1, None, "needs its lag, and counting"),
        (sparse.csr_array(WORKED), 1, None, "needs its lag, and counting"),
        (-WORKED, 1, "sliding", "row 1, column 1 is -80"),
        (WORKED[:3], 1, "sliding", "must be square"),
        (0 * WORKED, 1, "sliding", "all zeros"),
        (sparse.coo_array((10**7, 10**7)), 1, "sliding", "over the limit"),
        ([0, 1, 0, -1, 1, 0], 3, None, "longest unbroken trajectory has 3 frames"),
        ([0, 1, 0], 0, None, "at least 1"),
        ([0, 1, 0], None, None, "need a lag"),
        ([0, 1, 2, 3], 1, None, "ever returned to"),
        ([0.5, 1, 0], 1, None, "frame 0: 0.5 is no state label"),
        ([0, -2, 0], 1, None, "frame 1: -2"),
        ([-1, -1], 1, None, "no frames"),
        (["a", "b"], 1, None, "whole-number label"),
    ],
)
def test_bad_input_is_named(data, lag, counting, message):
    with pytest.raises(InputError, match=message):
        msm.estimate(data, lag, counting=counting)
