"""The stages from a job's data, of any kind, to discrete trajectories."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise
from operator import add

import numpy as np

from ....common.errors import InputError
from ....common.seeds import stream
from ....engine.runtime import Runner, Stored
from ....msm.coordinates.clustering import Centres, default_count, k_centers, k_means
from ....msm.coordinates.features import FrameTable, Piece
from ....msm.coordinates.files import Singles
from ....msm.coordinates.pairing import pair
from ....msm.coordinates.tica import (
    Inputs,
    LaggedSums,
    TicaProjection,
    choose_inputs,
    lagged_sums,
    solve,
)
from ....msm.coordinates.timeline import Timeline
from ....msm.estimation.model import estimate
from ....msm.trajectories import Floats, Ints, Trajectories
from ..inputs import Parts, load, read_stage
from ..settings import LumpSettings
from .frames import Measured, Survey, frame_time_of, given_summary, measure_stages
from .source import Source

_VALUES_AT_ONCE = 1 << 19
_VALUES_PER_TASK = 1 << 22
_MOST_TASKS = 64
_COUNT_FACTORS = (1, 0.8, 0.6, 0.45, 0.3)
_MOST_TRIMMED = 0.02
_SAMPLE = 30_000
_SAMPLE_PER_CENTRE = 20
_RMSD_SAMPLE_VALUES = 1 << 24


def microstate_stages(settings: LumpSettings, runner: Runner) -> Source:
    """Measure and cluster the frames, or match them with the user's trajectories."""
    parts = read_stage(settings.data, runner)
    measured = measure_stages(settings, runner)
    table, survey = measured.table, measured.survey
    timeline = runner.call("runs", partial(runs_of, survey))
    lengths = timeline.load().lengths
    # A scan has no lag of its own yet.
    lag = settings.microstates.lag or settings.lag or max(1, min(int(lengths.max()) // 100, 50))
    projection = _tica_stages(settings, runner, measured, timeline, lag)
    remarks = [
        measured.featuriser.summary if measured.featuriser else given_summary(table.features)
    ]
    centres = None
    if parts:
        timeline = runner.call("pairing", partial(paired, parts, table, timeline, projection))
        remarks += timeline.load().remarks
    else:
        centres, trajectories = _cluster_stages(settings, runner, table, timeline, projection)
        parts = [trajectories]
        remarks += [*timeline.load().remarks, _clustering_remark(centres.load())]
    frame_time = settings.frame_time
    if frame_time is None:
        frame_time, remark = frame_time_of(timeline.load())
        remarks.append(remark)
    for remark in remarks:
        runner.say(remark)
    return Source(parts, frame_time, remarks, measured, timeline, projection, centres)


def runs_of(survey: Stored[Survey]) -> Timeline:
    """Return the runs as the files have them."""
    return survey.load().timeline


def task_count(table: FrameTable) -> int:
    """Return how many tasks share a pass over the features. The ranks have no say in it."""
    values = int(table.offsets[-1]) * len(table.features)
    return int(np.clip(values // _VALUES_PER_TASK, 2, _MOST_TASKS))


def batches(table: FrameTable) -> list[Sequence[Callable[[], Piece]]]:
    """Share the pieces among tasks, in order."""
    size = -(-len(table.loaders) // task_count(table))
    return [table.loaders[at : at + size] for at in range(0, len(table.loaders), size)]


def _tica_stages(
    settings: LumpSettings, runner: Runner, measured: Measured, timeline: Stored[Timeline], lag: int
) -> Stored[TicaProjection]:
    table, moments = measured.table, measured.survey.load().moments
    narrow = not settings.md.features
    inputs = choose_inputs(table.features, moments, int(table.offsets[-1]), narrow=narrow)
    count = task_count(table)
    tasks = {
        str(at): partial(sum_pairs, table, timeline, inputs, lag, at, count) for at in range(count)
    }
    sums = runner.map("covariances", tasks)
    return runner.call("tica", partial(project, inputs, sums, lag, settings.microstates.dimensions))


def _cluster_stages(
    settings: LumpSettings,
    runner: Runner,
    table: FrameTable,
    timeline: Stored[Timeline],
    projection: Stored[TicaProjection],
) -> tuple[Stored[Centres], Stored[Trajectories]]:
    """Cluster the frames, more coarsely if the default number of microstates would lose many.

    A state that is entered and hardly left, such as a bound pose, is trimmed away if microstates
    are fine. It is better kept in the model, which then flags it as a sink.
    """
    own, tried = settings.microstates, []
    usual = default_count(int(timeline.load().lengths.sum()))
    lag = settings.lag or projection.load().lag
    used = projection if own.method == "tica" else None
    for count in [own.count] if own.count else [max(2, round(usual * x)) for x in _COUNT_FACTORS]:
        task = partial(cluster, table, timeline, used, count, settings.seed)
        (centres,) = runner.map("centres", {str(count): task})
        tasks = {f"{count}-{k}": partial(assign, x, centres) for k, x in enumerate(batches(table))}
        labels = runner.map("microstates", tasks)
        (found,) = runner.map("trajectories", {str(count): partial(gather, timeline, labels)})
        tried.append((centres, found))
        if own.count or _trimmed_share(found.load(), lag) <= _MOST_TRIMMED:
            return tried[-1]
    return tried[0]


def _trimmed_share(trajectories: Trajectories, lag: int) -> float:
    try:
        return estimate(trajectories, lag).chain.trimmed_share
    except InputError:
        return 1.0


def sum_pairs(
    table: FrameTable, runs: Stored[Timeline], inputs: Inputs, lag: int, share: int, shares: int
) -> LaggedSums:
    """Sum over one share of the pairs of frames that are a lag apart."""
    timeline = runs.load()
    offsets = np.cumsum([0, *np.maximum(timeline.lengths - lag, 0)])
    first, last = offsets[-1] * np.array([share, share + 1]) // shares
    size = max(lag, _VALUES_AT_ONCE // len(table.features))

    def windows() -> Iterator[Singles]:
        for run, (start, stop) in enumerate(pairwise(offsets)):
            if (low := max(first, start) - start) < (high := min(last, stop) - start):
                rows = timeline.rows(run)
                for at in range(low, high, size):
                    yield table.take(rows[at : min(at + size, high) + lag])

    return lagged_sums(inputs, windows(), lag)


def project(
    inputs: Inputs, sums: list[Stored[LaggedSums]], lag: int, dimensions: int | None
) -> TicaProjection:
    """Find the slow components."""
    return solve(inputs, reduce(add, (one.read() for one in sums)), lag, dimensions)


def in_chunks(table: FrameTable, rows: Ints) -> Iterator[Singles]:
    """Yield the features of some `rows`, a few at a time. Rows in rising order are quickest."""
    size = _VALUES_AT_ONCE // len(table.features) + 1
    return (table.take(rows[at : at + size]) for at in range(0, len(rows), size))


def points_of(table: FrameTable, projection: TicaProjection, rows: Ints) -> Floats:
    """Return the slow components of some `rows`."""
    return np.concatenate(list(map(projection.apply, in_chunks(table, rows))))


def _sample(timeline: Timeline, size: int, seed: int) -> Ints:
    """Return the first frame's row and others at random, in rising order."""
    rows = np.concatenate([timeline.rows(run) for run in range(len(timeline.names))])
    if len(rows) > size:
        rows = np.append(rows[0], stream(seed, "sample").choice(rows[1:], size - 1, replace=False))
    return np.sort(rows)


def cluster(
    table: FrameTable,
    timeline: Stored[Timeline],
    projection: Stored[TicaProjection] | None,
    count: int,
    seed: int,
) -> Centres:
    """Place the centres on a sample of the frames, so that memory does not grow with the data."""
    if projection:
        rows = _sample(timeline.load(), max(_SAMPLE, _SAMPLE_PER_CENTRE * count), seed)
        points = points_of(table, projection.load(), rows)
        return Centres(k_means(points, count, stream(seed, "k-means", count)), projection.load())
    size = _RMSD_SAMPLE_VALUES // table.take(np.zeros(1, int), "xyz").size
    rows = _sample(timeline.load(), max(min(size, 10 * _SAMPLE), 2 * count), seed)
    return Centres(k_centers(table.take(rows, "xyz"), count), None)


def assign(pieces: Sequence[Callable[[], Piece]], centres: Stored[Centres]) -> Ints:
    """Return the microstate of each row of some pieces."""
    return np.concatenate([centres.load().assign(load()) for load in pieces])


def gather(timeline: Stored[Timeline], labels: list[Stored[Ints]]) -> Trajectories:
    """Arrange the microstates into runs."""
    return timeline.load().gather(np.concatenate([one.read() for one in labels]))


def paired(
    parts: Parts, table: FrameTable, timeline: Stored[Timeline], projection: Stored[TicaProjection]
) -> Timeline:
    """Match the user's trajectories with the files."""
    rows = _sample(timeline.load(), _SAMPLE, 0)
    return pair(load(parts), timeline.load(), rows, points_of(table, projection.load(), rows))


def _clustering_remark(centres: Centres) -> str:
    count, projection = len(centres.points), centres.projection
    if projection is None:
        atoms = centres.points.shape[1]
        return f"k-centers on the RMSD of {atoms:,} atoms makes {count:,} microstates."
    remark = (
        f"k-means makes {count:,} microstates from the {len(projection.correlations)} slowest "
        f"components of the features, which tICA finds at a lag of {projection.lag:,} frames."
    )
    if projection.inputs.only_ligand:
        remark += (
            " The ligand binds and leaves, so only its contacts are clustered. To cluster the "
            "protein's own motions too, list them in md.features."
        )
    return remark
