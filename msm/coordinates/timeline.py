"""Which frames follow which, across restarts, repeated frames and missing ones, and how soon."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...common.errors import InputError
from ..trajectories import GAP, Floats, Ints, Trajectories

_STEP_TIMES = (1e-4, 0.05)  # In ps: from ab initio dynamics to coarse grains.
_SAME_INTERVAL = 0.02
_MOST_UNEVEN = 0.1
_MOST_REPEATS = 0.01  # More than this share are rejected Monte Carlo moves, not restarts.


@dataclass(frozen=True)
class FileClock:
    """What puts a file's frames in order. `features.Piece` describes the fields."""

    name: str
    times: Floats
    digests: Ints
    step_time: float = 0.0
    cut_short: bool = False


@dataclass(frozen=True)
class Timeline:
    """Unbroken runs, as spans of rows. Rows number the frames of all the files, end to end.

    `families` gives runs that share frames the same number. `interval` is the time between frames
    in ps, or 0 if the files cannot be trusted on it; `doubt` then says why.
    """

    files: list[str]
    file_starts: Ints  # [files + 1]
    names: list[str]
    spans: list[Ints]  # for each run, [spans, 3]: start, stop and step
    families: Ints
    interval: float
    doubt: str
    remarks: list[str]

    def rows(self, run: int) -> Ints:
        """Return the rows of a run's frames."""
        return np.concatenate([np.arange(*span) for span in self.spans[run]])

    @property
    def lengths(self) -> Ints:
        """The number of frames in each run."""
        return np.array([sum(len(range(*span)) for span in spans) for spans in self.spans])

    def gather(self, labels: Ints) -> Trajectories:
        """Arrange a label for each row into trajectories."""
        frames = np.concatenate([labels[a:b:step] for spans in self.spans for a, b, step in spans])
        return Trajectories(frames, np.cumsum([0, *self.lengths]), self.names)

    def scatter(self, frames: Ints) -> Ints:
        """Undo `gather`. A row that is in no run gets `GAP`."""
        labels = np.full(self.file_starts[-1], GAP, frames.dtype)
        for run, part in enumerate(np.split(frames, self.lengths.cumsum()[:-1])):
            labels[self.rows(run)] = part
        return labels

    def locate(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return each row's file, and its frame there."""
        files = self.file_starts.searchsorted(rows, "right") - 1
        return files, rows - self.file_starts[files]


@dataclass(frozen=True)
class _Stretch:
    file: int
    start: int
    stop: int


def arrange(clocks: Sequence[FileClock], *, use_times: bool = True) -> Timeline:
    """Arrange the frames of some files into unbroken runs.

    A new run starts wherever the times jump or start again. A file continues another if it opens
    with that one's last frames, which then count once, or if the two are numbered parts whose
    times follow on. Files with different strides are refused, unless `use_times` is false. Times
    are not trusted if they look like frame numbers, or imply an impossible time step.
    """
    if not use_times:
        clocks = [replace(one, times=np.full(len(one.times), np.nan)) for one in clocks]
    starts = np.cumsum([0, *(len(one.times) for one in clocks)])
    intervals = np.array([_interval(one.times) for one in clocks])
    interval, doubt = _common_interval(clocks, intervals)
    stretches = [
        _Stretch(file, starts[file] + a, starts[file] + b)
        for file, one in enumerate(clocks)
        for a, b in pairwise([0, *_cuts(one, intervals[file]), len(one.times)])
    ]
    digests = np.concatenate([one.digests for one in clocks])
    followers = _by_shared_frames(stretches, digests)
    taken = {after for after, _ in followers.values()}
    for at, (before, after) in enumerate(pairwise(stretches)):
        if at not in followers and at + 1 not in taken and _last_after(at + 1, followers) != at:
            repeats = _repeats_by_time(clocks, starts, intervals[before.file], before, after)
            if repeats is not None:
                followers[at] = at + 1, repeats

    names, spans = [], []
    for first in sorted(set(range(len(stretches))) - {after for after, _ in followers.values()}):
        run, at = [(stretches[first].start, stretches[first].stop, 1)], first
        while at in followers:
            at, repeats = followers[at]
            run.append((stretches[at].start + repeats, stretches[at].stop, 1))
        file = stretches[first].file
        frame = stretches[first].start - starts[file]
        names.append(clocks[file].name + f" from frame {frame}" * bool(frame))
        spans.append(np.array([span for span in run if span[0] < span[1]]))
    timeline = Timeline(
        [one.name for one in clocks],
        starts,
        names,
        spans,
        np.arange(len(names)),
        interval,
        doubt,
        [],
    )
    families = _families(timeline, digests)
    joints = [(stretches[a].file, stretches[b].file) for a, (b, _) in followers.items()]
    return replace(
        timeline, families=families, remarks=_remarks(clocks, timeline, joints, families)
    )


def _rounding(times: Floats) -> Floats:
    """Files keep times in single precision, which is coarse late in a long run."""
    return np.asarray(2 * np.spacing(np.abs(times).astype(np.float32)), float)


def _interval(times: Floats) -> float:
    """Return the usual time between frames, or NaN."""
    steps = np.diff(times)
    if not (steps > 0).any():
        return np.nan
    usual = float(np.quantile(steps[steps > 0], 0.5, method="lower"))
    near = np.abs(steps - usual) <= _SAME_INTERVAL * usual + _rounding(times[1:])
    return float(steps[near].mean())


def _common_interval(clocks: Sequence[FileClock], intervals: Floats) -> tuple[float, str]:
    """Return the time between frames and no doubt, or 0 and the reason."""
    if np.isnan(intervals).all():
        return 0.0, "The files give no time between frames."
    low, high = int(np.nanargmin(intervals)), int(np.nanargmax(intervals))
    if intervals[high] > (1 + _SAME_INTERVAL) * intervals[low]:
        raise InputError(
            f"the runs were saved at different strides: the times in {clocks[low].name} are "
            f"{intervals[low]:.4g} apart, but those in {clocks[high].name} {intervals[high]:.4g}. "
            "Thin them to one stride, as with mdconvert --stride. If the frames are really "
            "equally far apart, set md.times to false and give frame_time"
        )
    interval = float(f"{np.nanmedian(intervals):.4g}")
    for one, own in zip(clocks, intervals, strict=True):
        if np.isnan(own) and len(one.times) > 1:
            return 0.0, f"{one.name} gives no time between frames."
        if _are_frame_numbers(one, own):
            return 0.0, f"The times in {one.name} look like frame numbers."
        if one.step_time and not _STEP_TIMES[0] <= one.step_time <= _STEP_TIMES[1]:
            return 0.0, (
                f"The times in {one.name} cannot be in picoseconds: they put frames "
                f"{interval:,.10g} ps apart, and the integrator's steps {one.step_time:.3g} ps."
            )
    return interval, ""


def _are_frame_numbers(clock: FileClock, interval: float) -> bool:
    return interval == 1 and not clock.step_time


def _cuts(clock: FileClock, interval: float) -> list[int]:
    """Return the frames that do not simply follow the one before."""
    steps = np.diff(clock.times)
    cut = np.abs(steps - interval) > _SAME_INTERVAL * interval + _rounding(clock.times[1:])
    if (uneven := cut & (steps > 0)).sum() > max(2, _MOST_UNEVEN * len(steps)):
        at = int(uneven.argmax())
        raise InputError(
            f"{clock.name} was saved at more than one stride: its times are mostly "
            f"{interval:.4g} apart, but {steps[at]:.4g} after frame {at:,}. Thin it to one stride. "
            "If the frames are really equally far apart, set md.times to false and give frame_time"
        )
    if len(clock.digests):
        seen = np.ones(len(clock.digests), bool)
        seen[np.unique(clock.digests, return_index=True)[1]] = False
        if (again := seen[1:] & ~seen[:-1]).sum() <= max(2, _MOST_REPEATS * len(steps)):
            cut |= again
    return list((np.flatnonzero(cut) + 1).tolist())


def _by_shared_frames(stretches: list[_Stretch], digests: Ints) -> dict[int, tuple[int, int]]:
    """Return, for a stretch, the one that opens with its last frames, and how many."""
    followers: dict[int, tuple[int, int]] = {}
    if not len(digests):
        return followers
    ending: dict[int, list[int]] = {}
    for at, one in enumerate(stretches):
        ending.setdefault(int(digests[one.stop - 1]), []).append(at)
    lasts = np.array(sorted(ending), digests.dtype)
    for at, one in enumerate(stretches):
        own = digests[one.start : one.stop]
        ends = lasts[lasts.searchsorted(own).clip(max=len(lasts) - 1)] == own
        # A stretch that another file holds whole is a copy, and a branch may start anywhere.
        candidates = (
            (before, count)
            for count in (np.flatnonzero(ends) + 1).tolist()
            for before in ending.get(int(own[count - 1]), [])
            if before not in followers
            and _last_after(at, followers) != before
            and count <= (other := stretches[before]).stop - other.start
            and (count < len(own) or other.file == one.file)
            and digests[other.stop - count] == own[0]
        )
        if found := next(candidates, None):
            followers[found[0]] = at, found[1]
    return followers


def _last_after(stretch: int, followers: dict[int, tuple[int, int]]) -> int:
    """Return the stretch that ends this one's run. Joining it to the start would make a loop."""
    while stretch in followers:
        stretch = followers[stretch][0]
    return stretch


def _repeats_by_time(
    clocks: Sequence[FileClock], starts: Ints, interval: float, before: _Stretch, after: _Stretch
) -> int | None:
    """If the times and names show that `after` continues `before`, return its repeated frames."""
    first, second = clocks[before.file], clocks[after.file]
    if first is not second:
        parts = [re.split(r"(\d+)", one.name) for one in (first, second)]
        differing = [a for a, b in zip(*parts, strict=False) if a != b]
        is_next_part = len(parts[0]) == len(parts[1]) and "".join(differing).isdigit()
        if not is_next_part or len(differing) > 1 or _are_frame_numbers(first, interval):
            return None
    end = first.times[before.stop - 1 - starts[before.file]]
    step = second.times[after.start - starts[after.file]] - end
    if before.stop - before.start > 1 and _rounding(end) < interval / 2:
        if abs(step) < _SAME_INTERVAL * interval:
            return 1
        if first is not second and abs(step - interval) < _SAME_INTERVAL * interval + _rounding(
            end
        ):
            return 0
    return None


def _families(timeline: Timeline, digests: Ints) -> Ints:
    families = np.arange(len(timeline.names))
    if len(digests):
        runs = timeline.gather(digests)
        _, first, which = np.unique(runs.frames, return_index=True, return_inverse=True)
        origins = runs.offsets.searchsorted(first, "right")[which] - 1
        for run, own in enumerate(np.split(origins, runs.offsets[1:-1])):
            if len(own) > 2 and np.mean(own != run) > 0.5:
                families[run] = families[np.bincount(own[own != run]).argmax()]
    return families


def _remarks(
    clocks: Sequence[FileClock], timeline: Timeline, joints: list[tuple[int, int]], families: Ints
) -> list[str]:
    def others(count: int) -> str:
        return f" (and {count - 1:,} more like it)" if count > 1 else ""

    remarks = []
    if short := [one.name for one in clocks if one.cut_short]:
        remarks.append(f"{short[0]} was cut short{others(len(short))}. Its whole frames are used.")
    if across := [(a, b) for a, b in joints if a != b]:
        before, after = (clocks[file].name for file in across[0])
        remarks.append(f"{after} continues {before}{others(len(across))}, so they are one run.")
    if repeated := timeline.file_starts[-1] - timeline.lengths.sum():
        remarks.append(f"Frames that were repeated at a restart count once: {repeated:,} in all.")
    _, frames = timeline.locate(np.array([spans[0, 0] for spans in timeline.spans]))
    if len(broken := np.flatnonzero(frames)):
        remarks.append(
            f"{timeline.names[broken[0]]} does not follow the frame before{others(len(broken))}, "
            "so it is a run of its own."
        )
    if len(copies := np.flatnonzero(families != np.arange(len(families)))):
        copy, original = (timeline.names[run] for run in (copies[0], families[copies[0]]))
        remarks.append(
            f"{copy} repeats the frames of {original}{others(len(copies))}. Copies count as "
            "independent evidence, so remove them."
        )
    return remarks
