"""Which frames follow which, which are set aside, and the user's own features. No mdtraj."""

import numpy as np
import pytest

from skerry.common.errors import InputError
from skerry.msm.coordinates.features import Feature
from skerry.msm.coordinates.given import read_features
from skerry.msm.coordinates.holdout import hold_out
from skerry.msm.coordinates.pairing import pair
from skerry.msm.coordinates.portraits import contrasts, free_energy_map, stratified_sample
from skerry.msm.coordinates.timeline import FileClock, arrange
from skerry.msm.trajectories import join

A, B = np.arange(0, 50), np.arange(50, 100)


def clock(name, frames, times=None, **more):
    """Frames are told apart by their numbers, and are 10 ps apart unless `times` are given."""
    frames = np.asarray(frames, np.uint64)
    times = 10.0 * frames if times is None else times + np.zeros(len(frames))
    return FileClock(name, times.astype(np.float32).astype(float), frames, **more)


@pytest.mark.parametrize(
    ("clocks", "runs"),
    [
        ([clock("a", np.r_[0:30, 29:50])], [A]),
        ([clock("a", np.r_[0:30, 29:50], np.nan)], [A]),
        ([clock("a", np.r_[0:30, 29:50], 10 * np.arange(51))], [A]),
        ([clock("a", np.r_[0:30, 20:50])], [A]),
        ([clock("a", np.r_[0:30, 999, 30:50], 10 * np.r_[0:30, 29:50])], [A]),
        ([clock("a", np.r_[0:30, 35:50])], [A[:30], A[35:]]),
        ([clock("a", np.r_[A, B], 10 * np.r_[A, A])], [A, B]),
        ([clock("a", np.r_[A, 0, B], np.nan)], [A, np.r_[0, B]]),
        ([clock("a", A), clock("b", np.r_[49, B])], [np.r_[A, B]]),
        ([clock("a", A, np.nan), clock("b", np.r_[45:100], np.nan)], [np.r_[A, B]]),
        ([clock("md.part1", A), clock("md.part2", B)], [np.r_[A, B]]),
        ([clock("md2", np.r_[49, B]), clock("md", A)], [np.r_[A, B]]),
        ([clock("part1_run2", A), clock("part2_run1", B)], [A, B]),
        ([clock("run1", A, 10 * A), clock("run2", B, 10 * A)], [A, B]),
        ([clock("run1", A, A), clock("run2", B, B)], [A, B]),
        ([clock("a", A), clock("branch", np.r_[20, B], 10 * np.r_[20:71])], [A, np.r_[20, B]]),
        ([clock("late", A, 3e7 + A, step_time=0.002)], [A]),
    ],
)
def test_runs_are_cut_and_joined(clocks, runs):
    frames = np.concatenate([one.digests for one in clocks])
    found = arrange(clocks).gather(frames).split()
    assert [run.tolist() for run in found] == [run.tolist() for run in runs]


@pytest.mark.parametrize(
    ("times", "step_time", "interval"),
    [
        (0.1 * A + 1000, 0.002, 0.1),
        (A, 0.002, 1),
        (20 * A, 0, 20),
        (A, 0, 0),  # Frame numbers.
        (1e6 * A, 4, 0),  # Femtoseconds, as ACEMD wrote them.
        (0, 0, 0),
    ],
)
def test_times_count_only_where_they_can_be_trusted(times, step_time, interval):
    timeline = arrange([clock("a", A, times, step_time=step_time)])
    assert timeline.interval == interval
    assert bool(timeline.doubt) == (interval == 0)


def test_different_strides_are_refused_unless_times_are_ignored():
    for clocks in ([clock("a", A), clock("b", B, 20 * A)], [clock("a", np.r_[A, 2 * B[:20]])]):
        with pytest.raises(InputError, match="stride"):
            arrange(clocks)
        assert len(arrange(clocks, use_times=False).names) == len(clocks)


def test_a_copy_is_named_and_never_tests_its_original():
    timeline = arrange([clock("a", A), clock("b", B), clock("copy", A)])
    assert timeline.families.tolist() == [0, 1, 0]
    assert "copy repeats the frames of a" in timeline.remarks[-1]


def test_whole_runs_are_set_aside_where_that_is_possible():
    runs, positions = np.divmod(np.arange(1200), 100)
    for members, block in (
        (np.isin(runs, [2, 7, 9]), False),
        ((runs == 4) & (positions < 30), True),
    ):
        holdout = hold_out(members, runs, positions)
        held = holdout.holds(runs, positions)
        assert bool(holdout.block) == block
        assert 0.2 < held[members].mean() < 0.5
        assert 0.2 < held[~members].mean() < 0.5
        assert block or not set(runs[held]) & set(runs[~held])


def test_trajectories_find_their_files_in_either_order_and_at_a_stride():
    labels = np.random.default_rng(1).integers(5, size=(12, 50))
    names = [f"run{at}.xtc" for at in range(12)]
    timeline = arrange([clock(name, A + 50 * at, np.nan) for at, name in enumerate(names)])
    rows, points = np.arange(600), labels.reshape(-1, 1) * 1.0
    for order, step in ((range(12), 1), (np.argsort(names), 1), (range(12), 3)):
        trajectories = join([(f"arr_{k}", labels[at, ::step]) for k, at in enumerate(order)])
        paired = pair(trajectories, timeline, rows, points)
        assert np.array_equal(paired.gather(labels.ravel()).frames, trajectories.frames)
    shuffled = join([(str(k), run) for k, run in enumerate(np.roll(labels, 1, axis=0))])
    assert "same order" in pair(shuffled, timeline, rows, points).remarks[-1]
    with pytest.raises(InputError, match=r"x has 49 frames, but run0\.xtc has 50"):
        pair(join([("x", run[:49]) for run in labels]), timeline, rows, points)


def test_a_weighted_sample_gives_the_free_energy_and_an_angles_range():
    random = np.random.default_rng(1)
    labels = np.repeat([0, 1, -1], [9000, 90, 10])
    angle = np.where(labels == 1, (random.uniform(170, 190, 9100) + 180) % 360 - 180, 1.0)
    rows, weights = stratified_sample(labels, 500, random)
    assert np.bincount(labels[rows]).tolist() == [410, 90]
    values = np.c_[random.normal(size=500), angle[rows]].astype(np.float32)
    features = [Feature("noise", "given"), Feature("psi", "given", "degrees", (-180, 180))]
    best = contrasts(values, features, labels[rows], weights, 1)[1][0]
    assert (best.feature, best.inside[1:]) == ("psi", pytest.approx([172, -172], abs=2))
    assert best.separation > 0.95
    points = np.c_[labels[rows], labels[rows]] * 1.0
    found = free_energy_map(points, labels[rows], weights, ["x", "y"], [None, None])
    assert np.nanmax(found.energies) == pytest.approx(np.log(100))


def test_features_as_people_save_them(tmp_path):
    values = np.random.default_rng(1).uniform(-3, 3, (20, 2)).round(3)
    timed = np.c_[0.5 * np.arange(20), values]
    np.savetxt(tmp_path / "COLVAR", timed, "%g", header="! FIELDS time phi d1", comments="#")
    np.savetxt(tmp_path / "a.dat", timed, "%g", header="#Frame phi d1", comments="")
    np.savetxt(tmp_path / "a.csv", timed, "%g", ",", header=",phi,d1", comments="", newline="\r\n")
    np.savez(tmp_path / "columns.npz", phi=values[:, 0], d1=values[:, 1])
    np.savez(tmp_path / "named.npz", values, names=["phi", "d1"])
    expected = [Feature("phi", "given", "radians", (-np.pi, np.pi)), Feature("d1", "given")]
    for path in tmp_path.iterdir():
        file = read_features(path)
        assert file.features == expected, path
        assert file.runs[""].values == pytest.approx(values)
    np.save(tmp_path / "a.npy", values)
    np.savetxt(tmp_path / "a.xvg", timed, "%g", header='@ title "angles"', comments="")
    for name in ("a.npy", "a.xvg"):
        assert read_features(tmp_path / name, ["phi", "d1"]).features == expected
    np.savetxt(tmp_path / "runs.txt", np.c_[A[:20] % 2, values], header="replica phi d1")
    file = read_features(tmp_path / "runs.txt")
    assert (file.features, list(file.runs)) == (expected, [":0", ":1"])
    assert file.runs[":1"].values == pytest.approx(values[1::2])
    values[3, 1] = np.nan
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match="frame 3: feature 2 is missing"):
        read_features(tmp_path / "a.npy")
