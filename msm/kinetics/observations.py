"""What trajectories show of the macrostates, block by block: transitions, and passages."""

from typing import NamedTuple

import numpy as np

from ...common.compiled import kernel
from ..estimation.counts import row_of_entries
from ..estimation.model import MarkovModel
from ..evaluation.bootstrap import MIN_BLOCKS, Blocks
from ..trajectories import Floats, Ints, Trajectories, translate
from .events import LEAST_EVENTS

# Blocks are put into at most this many groups, which is plenty for a 68% interval.
_MOST_GROUPS = 100
_CORE_SHARE = 0.5


class Observations(NamedTuple):
    """Sums by group of blocks. The last two axes are the source and the target macrostate.

    `transitions` has the shape (groups, steps, M, M). Of the frames in the source's core,
    `arrivals` reach the target's core and `unfinished` meet the end of the run first; `waits` adds
    up the time until either. The rest are not split by group. `endings` sorts the unfinished by
    the last core that their run visits, on a first axis. `passages` counts each journey once, and
    `hops` only those that meet no other core on the way. `triples` counts three labels in a row,
    one lag apart.
    """

    transitions: Floats
    waits: Floats
    arrivals: Floats
    unfinished: Floats
    endings: Floats
    triples: Floats
    passages: Ints
    hops: Ints
    frames: Ints


def cores_of(model: MarkovModel, labels: Ints) -> Ints:
    """Mark the microstates that are likeliest to stay in their macrostate: half its population."""
    flows, populations = model.chain.flows, model.chain.populations
    rows = row_of_entries(flows)
    staying = np.bincount(rows, flows.data * (labels[rows] == labels[flows.indices])) / populations
    order = np.lexsort((-staying.round(9), labels))
    totals = np.bincount(labels, populations)
    ahead = populations[order].cumsum() - populations[order]
    ahead -= (totals.cumsum() - totals)[labels[order]]
    core = np.zeros(len(labels), bool)
    core[order] = ahead < _CORE_SHARE * totals[labels[order]]
    return core


def observe(
    model: MarkovModel, labels: Ints, trajectories: Trajectories, blocks: Blocks, steps: Ints
) -> Observations:
    """Count the macrostates' transitions after `steps` lags, and the passages between cores.

    Nothing is trimmed at the longer lags, and a transition belongs to the block where it starts.
    """
    size = int(labels.max()) + 1
    # One code a frame: twice the macrostate, plus one in its core.
    codes = translate(
        trajectories.frames, model.chain.counts.states, 2 * labels + cores_of(model, labels)
    ).astype(np.int16)
    starts, stops = trajectories.stretches()
    if blocks.whole:
        edges = trajectories.offsets
    else:
        edges = np.linspace(0, len(codes), min(blocks.tallies.shape[0], _MOST_GROUPS) + 1).astype(
            np.int64
        )
    groups = min(len(edges) - 1, _MOST_GROUPS)
    by_group = (groups, size, size)
    found = Observations(
        transitions=np.zeros((groups, len(steps), size, size)),
        waits=np.zeros(by_group),
        arrivals=np.zeros(by_group),
        unfinished=np.zeros(by_group),
        endings=np.zeros((size, size, size)),
        triples=np.zeros((size, size, size)),
        passages=np.zeros((size, size), np.int64),
        hops=np.zeros((size, size), np.int64),
        frames=np.zeros(size, np.int64),
    )
    _sweep(codes, starts, stops, edges.astype(np.int64), steps * model.lag, *found)
    return found


def in_longer_groups(seen: Observations, frames: float) -> Observations:
    """Join groups that follow each other until they are so long, or only `MIN_BLOCKS` are left."""
    before = len(seen.waits)
    after = min(before, max(MIN_BLOCKS, int(seen.frames.sum() / max(frames, 1))))
    firsts = np.arange(after) * before // after
    names = "transitions", "waits", "arrivals", "unfinished"
    return seen._replace(**{x: np.add.reduceat(getattr(seen, x), firsts) for x in names})


def passage_times(seen: Observations, weights: Floats) -> Floats:
    """Return the mean wait from core to core for each row of `weights` on the groups of blocks.

    A wait that the end of a run cuts short goes on as one from the last core that the run visited.
    The time is NaN if too few passages were completed, or if some waits would never end.
    """
    size = len(seen.frames)
    waits, arrivals, unfinished = (
        np.tensordot(weights, x, 1) for x in (seen.waits, seen.arrivals, seen.unfinished)
    )
    restarts = seen.endings / seen.endings.sum(axis=0).clip(min=1)
    starts = (arrivals + unfinished) * (1 + 1e-12) + 1e-12  # Keeps every system regular.
    times = np.zeros_like(waits)
    for target in range(size):
        system = np.eye(size) * starts[:, :, target, None]
        system -= unfinished[:, :, target, None] * restarts[:, :, target].T
        times[:, :, target] = np.linalg.solve(system, waits[:, :, target, None])[..., 0]
    known = (seen.passages >= LEAST_EVENTS) & (times < seen.frames.sum())
    return np.where(known, times, np.nan)


@kernel
def _sweep(
    codes: Ints,
    starts: Ints,
    stops: Ints,
    edges: Ints,
    gaps: Ints,
    transitions: Floats,
    waits: Floats,
    arrivals: Floats,
    unfinished: Floats,
    endings: Floats,
    triples: Floats,
    passages: Ints,
    hops: Ints,
    frames: Ints,
) -> None:
    """Walk each run backwards, so that the next entry into every core is known."""
    size, block = len(frames), len(edges) - 2
    entries = frames.copy()
    for run in range(len(starts) - 1, -1, -1):
        stop, following, last = stops[run], -1, -1
        for target in range(size):
            entries[target] = stop
        for frame in range(stop - 1, starts[run] - 1, -1):
            while frame < edges[block]:
                block -= 1
            if codes[frame] < 0:
                continue
            source, group = codes[frame] >> 1, block % len(waits)
            frames[source] += 1
            for k in range(len(gaps)):
                if frame + gaps[k] < stop and codes[frame + gaps[k]] >= 0:
                    transitions[group, k, source, codes[frame + gaps[k]] >> 1] += 1
            if frame + 2 * gaps[0] < stop:
                middle, third = codes[frame + gaps[0]], codes[frame + 2 * gaps[0]]
                if middle >= 0 and third >= 0:
                    triples[source, middle >> 1, third >> 1] += 1
            if codes[frame] & 1:
                if following != source and following >= 0:
                    hops[source, following] += 1
                    for target in range(size):
                        passages[source, target] += entries[target] < entries[source]
                entries[source], following = frame, source
                if last < 0:
                    last = source
                for target in range(size):
                    waits[group, source, target] += min(entries[target], stop - 1) - frame
                    if entries[target] < stop:
                        arrivals[group, source, target] += 1
                    else:
                        unfinished[group, source, target] += 1
                        endings[last, source, target] += 1
        # A run that starts outside the cores makes its first hop from where it starts.
        origin = codes[starts[run]] >> 1
        if origin >= 0 and following >= 0 and origin != following:
            hops[origin, following] += 1
