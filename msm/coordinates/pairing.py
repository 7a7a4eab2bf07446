"""Finding the frames behind discrete trajectories that were made elsewhere."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from ...common.errors import InputError
from ..trajectories import GAP, Floats, Ints, Trajectories
from .timeline import Timeline

_CLEARLY_BETTER = 0.02


def pair(trajectories: Trajectories, timeline: Timeline, rows: Ints, points: Floats) -> Timeline:
    """Return a timeline whose runs are the `trajectories`.

    Runs of equal length fit in any order, and ``sorted`` puts run10 before run2. So each likely
    order is tried, to see in which the microstates best explain the `points` of some `rows`.
    """
    best, share = None, -1.0
    for remark, spans in _layouts(trajectories, timeline):
        first_rows = np.array([own[0, 0] for own in spans])
        families = timeline.scatter(np.repeat(timeline.families, timeline.lengths))[first_rows]
        families = np.where(families == GAP, len(timeline.families) + first_rows, families)
        paired = replace(
            timeline, names=trajectories.names, spans=spans, families=families, remarks=remark
        )
        own_share = _explained(paired.scatter(trajectories.frames)[rows], points)
        if own_share > share + _CLEARLY_BETTER:
            best, share = paired, own_share
    if best is None:
        raise _mismatch(trajectories, timeline)
    unrelated = np.roll(trajectories.frames[::-1], len(trajectories.frames) // 3)
    if share < _explained(best.scatter(unrelated)[rows], points) + _CLEARLY_BETTER:
        doubt = (
            "The microstates say no more about these features than shuffled ones would. Check that "
            "the trajectories and the files are of the same runs, in the same order."
        )
        return replace(best, remarks=[*best.remarks, doubt])
    return best


def _layouts(
    trajectories: Trajectories, timeline: Timeline
) -> Iterator[tuple[list[str], list[Ints]]]:
    """Yield a remark and the spans for each way in which the lengths fit."""
    starts, files = timeline.file_starts, timeline.files
    wanted = np.diff(trajectories.offsets)
    stems = [PurePath(name).stem for name in files]
    named = [PurePath(name).stem for name in trajectories.names]
    orders = {}
    if sorted(named) == sorted(set(stems)):
        orders["by name"] = [stems.index(name) for name in named]
    orders["in the order given"] = list(range(len(files)))
    orders["in alphabetical order, with 10 before 2"] = sorted(
        range(len(files)), key=files.__getitem__
    )
    for how, order in orders.items():
        sizes = np.diff(starts)[order]
        stride = max(1, round(sizes.sum() / wanted.sum()))
        every = f", taking one frame in {stride}" * (stride > 1)
        remark = [f"The trajectories are matched with the files {how}{every}."]
        spans = [np.array([[starts[file], starts[file + 1], stride]]) for file in order]
        if np.array_equal(-(-sizes // stride), wanted):
            yield remark, spans
        elif len(wanted) == 1 and (-(-sizes // stride)).sum() == wanted[0]:
            yield remark, [np.concatenate(spans)]
    if np.array_equal(timeline.lengths, wanted):
        yield timeline.remarks, timeline.spans


def _explained(labels: Ints, points: Floats) -> float:
    """Return the share of the points' variance that lies between the microstates."""
    labels, points = labels[labels != GAP], points[labels != GAP]
    if not len(labels):
        return 0.0
    points = points - points.mean(axis=0)
    _, states, counts = np.unique(labels, return_inverse=True, return_counts=True)
    between = sum((np.bincount(states, column) ** 2 / counts).sum() for column in points.T)
    return float(between / (np.square(points).sum() or 1))


def _mismatch(trajectories: Trajectories, timeline: Timeline) -> InputError:
    sizes, wanted = np.diff(timeline.file_starts), np.diff(trajectories.offsets)
    if len(sizes) != len(wanted):
        return InputError(
            f"there are {len(wanted):,} discrete trajectories, but coordinates or features for "
            f"{len(sizes):,} runs: give one for each, in the same order"
        )
    at = int((sizes != wanted).argmax())
    return InputError(
        f"{trajectories.names[at]} has {wanted[at]:,} frames, but {timeline.files[at]} has "
        f"{sizes[at]:,}: each trajectory needs its own file's frames, in the same order"
    )
