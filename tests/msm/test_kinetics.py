from dataclasses import replace

import numpy as np
import pytest
from support.slow_lumping import model_of, planted_trajectories, random_counts

from skerry import msm
from skerry.common.errors import InputError
from skerry.msm.evaluation.intervals import interval
from skerry.msm.kinetics import estimators, observations
from skerry.msm.kinetics.events import bottlenecks

PLANTED = msm.Lumping(np.arange(32), np.arange(32) % 4)


def dense_passage_times(matrix):
    times = np.zeros_like(matrix)
    for target in range(len(matrix)):
        rest = np.arange(len(matrix)) != target
        system = np.eye(rest.sum()) - matrix[rest][:, rest]
        times[rest, target] = np.linalg.solve(system, np.ones(rest.sum()))
    return times


def test_intervals_are_numpys_percentiles():
    random = np.random.default_rng(0)
    values = np.where(random.random((17, 3, 4)) < 0.3, np.nan, random.random((17, 3, 4)))
    np.testing.assert_allclose(interval(values)[1:], np.nanpercentile(values, [50, 16, 84], axis=0))


@pytest.mark.parametrize("seed", range(3))
def test_hummer_and_szabos_projection_is_their_formula(seed):
    model = model_of(random_counts(32, seed))
    members, weights = np.eye(4)[PLANTED.labels], model.populations
    populations = weights @ members
    visits = np.linalg.inv(np.eye(32) + weights - model.transition_matrix.toarray())
    expected = np.eye(4) + populations
    expected -= np.linalg.inv(members.T * weights @ visits @ members) * populations
    kinetics = msm.macro_kinetics(model, PLANTED, bootstraps=5)
    np.testing.assert_allclose(kinetics.model.transition_matrix, expected, atol=1e-9)
    reported = kinetics.transition_probabilities.value
    np.testing.assert_allclose(kinetics.bare_passage_times, dense_passage_times(reported))
    np.testing.assert_allclose(
        kinetics.bare_passage_times, dense_passage_times(expected), rtol=0.05
    )
    np.testing.assert_allclose(kinetics.model.predict(3), np.linalg.matrix_power(expected, 3))
    assert not kinetics.validation.judged.any()


def test_the_chain_without_negative_entries_keeps_the_round_trips():
    counts = 1000 * (np.eye(30, k=1) + np.eye(30, k=-1) + np.eye(30))
    lumping = msm.Lumping(np.arange(30), np.arange(30) // 6)
    kinetics = msm.macro_kinetics(model_of(counts), lumping, bootstraps=0)
    assert kinetics.model.transition_matrix.min() < -0.001
    matrix = kinetics.transition_probabilities.value
    assert matrix.min() >= 0
    times = map(dense_passage_times, (matrix, kinetics.model.transition_matrix))
    ours, exact = (x + x.T for x in times)
    np.testing.assert_allclose(ours.diagonal(1), exact.diagonal(1), rtol=0.03)


def test_memory_recovers_a_chain_behind_noisy_labels_exactly():
    flows = np.array([[0.49, 0.006, 0.004], [0.006, 0.293, 0.001], [0.004, 0.001, 0.195]])
    populations = flows.sum(axis=1)
    hidden = flows / populations[:, None]
    shown = 0.8 * np.eye(3) + 0.2 * populations
    steps = np.array([1, 2, 3])
    counts = np.array(
        [shown.T * populations @ np.linalg.matrix_power(hidden, n) @ shown for n in (*steps, 40)]
    )
    fitted = estimators.with_memory(1e6 * counts[:3], steps, 5)
    np.testing.assert_allclose(fitted.transition_matrix, hidden, atol=1e-7)
    np.testing.assert_allclose(fitted.predict(40), counts[3] / populations[:, None], atol=1e-7)
    np.testing.assert_allclose(fitted.staying(np.array([40]))[0], fitted.predict(40).diagonal())


def test_noise_cannot_make_a_rare_process_endless():
    def timescale(exits):
        steady = np.array([[9000.0, exits], [exits, 50 - exits]])
        return estimators.with_memory(np.array([steady] * 2), np.array([1, 2]), 1).timescales[0]

    # The ceiling is one event in the rare state's 50 frames, or ten times the memoryless time.
    assert 40 < timescale(20) < 60
    assert timescale(10) == pytest.approx(10 * -2 / np.log(1 - 10 / 50 - 10 / 9010))


def test_wrong_labels_do_not_make_a_rare_state_commoner():
    flows = np.array([[0.696, 0.003, 0.001], [0.003, 0.2465, 0.0005], [0.001, 0.0005, 0.0485]])
    populations = flows.sum(axis=1)
    hidden, shown = flows / populations[:, None], 0.9 * np.eye(3) + 0.1 * np.roll(np.eye(3), 2, 1)
    triples = 1e6 * np.einsum("ia,ij,jb,jk,kc->abc", shown, flows, shown, hidden, shown)
    pairs = np.array([triples.sum(axis=2), triples.sum(axis=1)])
    plain = estimators.with_memory(pairs, np.array([1, 2]), 1)
    unmixed = replace(plain, rotation=estimators.unmixing(triples))
    assert plain.populations[2] > 2 * populations[2]
    np.testing.assert_allclose(unmixed.populations, populations, rtol=0.1)
    times = [dense_passage_times(x) for x in (unmixed.transition_matrix, hidden)]
    np.testing.assert_allclose(*times, rtol=0.1)


def test_noisy_labels_are_given_to_the_model_with_memory():
    random = np.random.default_rng(1)
    runs = [
        np.where(random.random(len(run)) < 0.15, random.integers(32, size=len(run)), run)
        for run in planted_trajectories(frames=20_000, stay=0.99)
    ]
    kinetics = msm.macro_kinetics(msm.estimate(runs, 2), PLANTED, runs, bootstraps=30)
    assert "memory" in kinetics.name
    value, low, high = (x[~np.eye(4, dtype=bool)] for x in kinetics.passage_times)
    np.testing.assert_allclose(value.mean(), 300, rtol=0.1)
    assert 0.03 < np.mean((high - low) / value) < 0.25
    # About 67 lasting transitions join each pair, among thousands of flickers.
    assert 150 < kinetics.events[0, 1] < 250


def test_quick_passages_stay_right_beside_a_far_slower_process():
    random = np.random.default_rng(0)
    quick, slow = ((random.random(400_000) < chance).cumsum() % 2 for chance in (0.05, 1e-4))
    run = np.where(
        random.random(len(quick)) < 0.1, random.integers(4, size=len(quick)), quick + 2 * slow
    )
    lumping = msm.Lumping(range(4), range(4))
    kinetics = msm.macro_kinetics(msm.estimate(run, 1), lumping, [run], bootstraps=10)
    rates = np.kron(
        *(np.array([[1 - p, p], [p, 1 - p]]) for p in (np.diff(slow).astype(bool).mean(), 0.05))
    )
    np.testing.assert_allclose(kinetics.bare_passage_times, dense_passage_times(rates), rtol=0.35)
    assert kinetics.crossings[0] == pytest.approx(np.count_nonzero(np.diff(slow)) / 2, rel=0.3)
    # Half of each quick time is a detour, whose start the wrong labels hide.
    assert np.isnan(kinetics.passage_times.value[0]).tolist() == [True, True, False, False]


def test_wrong_labels_do_not_leak_a_far_slower_process_into_a_quick_round_trip():
    flows, populations = np.diag([0.02, 4e-5, 0.02], k=1), np.array([0.4, 0.1, 0.3, 0.2])
    chain = (flows + flows.T) / populations[:, None]
    chain += np.diag(1 - chain.sum(axis=1))
    labels, steps = 0.9 * np.eye(4) + 0.1 / 4, np.array([1, 2])
    counts = [1e7 * labels * populations @ np.linalg.matrix_power(chain, n) @ labels for n in steps]
    model = estimators.with_memory(np.array(counts), steps, 1)
    found = model.flows(counts[0] / 1e7)
    assert [found[0, 1], found[2, 3]] == pytest.approx([0.02, 0.02], rel=0.15)


def test_what_is_counted_is_what_a_plain_loop_counts():
    runs = planted_trajectories(runs=3, frames=700, stay=0.9)
    runs[1][300:310] = -1
    model, steps = msm.estimate(runs, 2), np.array([1, 3])
    labels = model.chain_labels(PLANTED)
    data = msm.Trajectories(np.concatenate(runs), 700 * np.arange(4), list("abc"))
    seen = observations.observe(model, labels, data, msm.cut_blocks(model, data), steps)
    core = set(model.chain.counts.states[observations.cores_of(model, labels)].tolist())
    assert 12 <= len(core) <= 20

    transitions, (waits, arrivals, passages) = np.zeros((2, 4, 4)), np.zeros((3, 4, 4))
    for run in (runs[0], runs[1][:300], runs[1][310:], runs[2]):
        for k, step in enumerate(2 * steps):
            np.add.at(transitions[k], (run[:-step] % 4, run[step:] % 4), 1)
        cores = np.array([x % 4 if x in core else -1 for x in run])
        for source, target in np.argwhere(1 - np.eye(4)):
            visits = cores[np.isin(cores, [source, target])]
            passages[source, target] += np.sum((visits[:-1] == source) & (visits[1:] == target))
            for frame in np.flatnonzero(cores == source):
                ahead = np.flatnonzero(cores[frame:] == target)
                waits[source, target] += ahead[0] if len(ahead) else len(run) - 1 - frame
                arrivals[source, target] += bool(len(ahead))
    np.testing.assert_array_equal(seen.transitions.sum(axis=0), transitions)
    np.testing.assert_array_equal(seen.waits.sum(axis=0), waits)
    np.testing.assert_array_equal(seen.arrivals.sum(axis=0) * (1 - np.eye(4)), arrivals)
    np.testing.assert_array_equal(seen.passages, passages)


def test_counted_times_allow_for_runs_that_end_first():
    runs = planted_trajectories(runs=2000, frames=60, stay=0.97)
    kinetics = msm.macro_kinetics(msm.estimate(runs, 1), PLANTED, runs, bootstraps=0)
    np.testing.assert_allclose(kinetics.counted.passage_times.value[0, 1:], 100, rtol=0.15)


def test_sliding_counts_give_intervals_as_wide_as_their_crossings_allow():
    runs = planted_trajectories(blocks=2, members=40, runs=1, frames=30_000, stay=0.995)
    halves = msm.Lumping(np.arange(80), np.arange(80) % 2)
    value, low, high = msm.macro_kinetics(msm.estimate(runs, 10), halves, bootstraps=60).timescales
    crossings = np.count_nonzero(np.diff(runs[0] % 2))
    assert (high - low) / 2 == pytest.approx(value / np.sqrt(crossings), rel=0.35)


def test_a_sink_gets_no_population_and_no_rate():
    random = np.random.default_rng(0)
    runs = planted_trajectories(blocks=2, members=4, runs=30, frames=400)
    runs[0][100:] = 8 + random.integers(3, size=300)
    runs[0][-1] = 0
    runs.append(8 + random.integers(3, size=30_000 // 10))
    model = msm.estimate(runs, 5)
    lumping = msm.Lumping(np.arange(11), [0, 1] * 4 + [2] * 3)
    kinetics = msm.macro_kinetics(model, lumping, runs, bootstraps=10)
    assert kinetics.well_sampled.tolist() == [True, True, False]
    assert np.isnan(kinetics.populations.value).all()
    assert np.isnan(kinetics.timescales.value).tolist() == [True, False]
    assert np.isnan(kinetics.passage_times.value[[0, 2], [2, 0]]).all()
    assert msm.slow_processes(model, 2).resolved.tolist() == [False, True]


def test_events_are_the_narrowest_cut():
    hops = np.array([[0, 50, 1, 0], [50, 0, 1, 0], [0, 1, 0, 70], [0, 0, 70, 0]])
    assert bottlenecks(hops)[[0, 3, 2], [3, 0, 3]].tolist() == [2, 1, 70]


@pytest.mark.parametrize("seed", range(3))
def test_reactive_flux_is_deeptimes(seed):
    tools = pytest.importorskip("deeptime.markov")
    model = model_of(random_counts(24, seed))
    theirs = tools.reactive_flux(model.transition_matrix.toarray(), [0, 4], [1])
    ours = msm.reactive_flux(model, [0, 4], 1)
    np.testing.assert_allclose(ours.committors, theirs.forward_committor, atol=1e-9)
    np.testing.assert_allclose(ours.net_flux.toarray(), theirs.net_flux, atol=1e-12)
    assert (ours.total_flux, ours.rate) == pytest.approx((theirs.total_flux, theirs.rate))
    assert ours.pathways()[0].share == pytest.approx(theirs.pathways(0.5)[1][0] / ours.total_flux)


def test_pathways_share_out_the_flux():
    links = np.zeros((4, 4))
    links[[0, 1, 0, 2], [1, 3, 2, 3]] = 30, 30, 10, 10
    model = model_of(links + links.T + 100 * np.eye(4))
    kinetics = msm.macro_kinetics(model, msm.Lumping(range(4), range(4)), bootstraps=20)
    for flux in (msm.reactive_flux(model, 0, 3), kinetics.reactive_flux(0, 3)):
        np.testing.assert_allclose(flux.committors, [0, 0.5, 0.5, 1])
        assert flux.total_flux == pytest.approx(20 / 560)
        assert flux.pathways() == [
            ([0, 1, 3], pytest.approx(0.75)),
            ([0, 2, 3], pytest.approx(0.25)),
        ]
    committors, net = kinetics.flux_intervals(0, 3)
    assert committors.low[1] < 0.5 < committors.high[1]
    assert net.value[0, 1] == pytest.approx(15 / 560)
    for source, target, message in [(0, 0, "in both"), (9, 0, "not a state"), ([], 0, "no state")]:
        with pytest.raises(InputError, match=message):
            kinetics.reactive_flux(source, target)


@pytest.mark.parametrize("blocks", [2, 3, 7, 20, 30])
def test_the_slow_processes_give_the_planted_size(blocks):
    runs = planted_trajectories(blocks=blocks, members=5, frames=5000)
    assert msm.size_by_slow_processes(msm.estimate(runs, 2)) == blocks


def test_the_size_holds_more_than_the_slowest_process():
    inside = np.arange(24)[:, None] % [[[6]], [[2]]] == np.arange(24) % [[[6]], [[2]]]
    assert msm.size_by_slow_processes(model_of(1e5 * inside[0] + 1e3 * inside[1] + 1)) == 6


def test_a_lumping_that_loses_a_slow_process_is_ranked_below_one_that_keeps_it():
    model = model_of(random_counts(32, 0))
    mixed = msm.Lumping(
        np.arange(32), np.r_[PLANTED.labels[:16].clip(max=2), 3 - (PLANTED.labels[16:] < 3) * 3]
    )
    test = msm.slow_test(model, [PLANTED, mixed])
    flows = [msm.macro_model(model, x).flows for x in (mixed, PLANTED)]
    assert [test.passes(x) for x in flows] == [False, True]
    slowest = -1 / np.log(
        np.sort(np.linalg.eigvals(msm.macro_model(model, PLANTED).transition_matrix))[-2]
    )
    assert test.floors[0] == pytest.approx(0.9 * slowest)
    scores, evidence = np.array([[5.0, 1.0], [6.0, np.nan], [7.0, 2.0]]), np.array([0.0, 1.0])
    assert msm.rank(scores, evidence) == [0, 1]
    assert msm.rank(scores[:0], evidence) == [1, 0]
    assert msm.rank(scores, evidence, np.array([test.shortfalls(x) for x in flows])) == [1, 0]
    assert msm.rank(scores, evidence, np.array([[0.1, 0, 0], [0, 0.5, 0.5]])) == [1, 0]
