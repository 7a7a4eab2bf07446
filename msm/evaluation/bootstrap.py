"""Bootstrap replicates of the counts, each with the counts that it left out."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from ..estimation.counts import Counts, from_cells, row_of_entries, tally, tidy
from ..estimation.model import MarkovModel, estimate
from ..kinetics.macro_model import timescales
from ..lumping import compact
from ..trajectories import GAP, Floats, Ints, Trajectories, as_trajectories

MIN_BLOCKS = 20
BLOCK_TIMESCALES = 5
_MAX_BLOCKS = 1000
# A cut loses one lag of transitions, so blocks are this many lags long if the data allow.
_BLOCK_LAGS = 50


@dataclass(frozen=True)
class Blocks:
    """Nearly independent pieces of the data. Row `b` of `tallies` splits up the stored counts.

    `length` is the typical block's, in frames; `whole` says that blocks are whole trajectories.
    """

    tallies: csr_array
    length: int
    whole: bool


def cut_blocks(model: MarkovModel, data: Trajectories | Iterable[ArrayLike]) -> Blocks:
    """Cut the trajectories into nearly independent blocks, for `replicate` to draw from.

    Twenty or more trajectories are taken whole. Fewer are cut into blocks of five times the slowest
    timescale or 50 lags, whichever is longer. Blocks shrink to make at least 20, but never below
    two lags, and grow to make at most about 1,000. No transition crosses a cut.

    Parameters
    ----------
    model : MarkovModel
        The microstate model.
    data : Trajectories or list of ndarray
        The trajectories that `model` was estimated from.

    Returns
    -------
    Blocks
    """
    trajectories, counts = as_trajectories(data), model.chain.counts
    slowest = float(np.nan_to_num(timescales(model)[0]))
    lag, n = counts.lag, len(counts.states)
    starts, stops = trajectories.stretches()
    starts, stops = (ends[stops - starts > lag] for ends in (starts, stops))
    lengths = stops - starts
    groups = compact(np.searchsorted(trajectories.offsets, starts, "right")).astype(np.int64)
    if not (whole := bool(groups[-1] + 1 >= MIN_BLOCKS)):
        wanted = max(BLOCK_TIMESCALES * slowest, _BLOCK_LAGS * lag, lengths.sum() / _MAX_BLOCKS)
        length = max(min(wanted, lengths.sum() / MIN_BLOCKS), 2 * lag)
        while (pieces := (lengths // length).clip(min=1).astype(int)).sum() < MIN_BLOCKS:
            if length == 2 * lag:
                break
            length = max(0.98 * length, 2 * lag)
        stretch = np.repeat(np.arange(len(pieces)), pieces)
        piece = np.arange(len(stretch)) - (pieces.cumsum() - pieces)[stretch]
        starts, stops = (
            starts[stretch] + lengths[stretch] * (piece + end) // pieces[stretch] for end in (0, 1)
        )
        groups = np.arange(len(starts))
    typical = int(np.median(np.bincount(groups, stops - starts)))
    groups %= 2**62 // n**2  # Keeps the flat cell numbers in range for millions of trajectories.
    cells, values = tally(trajectories.frames, counts.states, starts, stops, groups, lag)
    stored = row_of_entries(counts.matrix).astype(np.int64) * n + counts.matrix.indices
    entries = cells // n**2 * len(stored) + np.searchsorted(stored, cells % n**2)
    return Blocks(from_cells(entries, values, (groups.max() + 1, len(stored))), typical, whole)


def replicate(
    model: MarkovModel, blocks: Blocks | None, random: np.random.Generator
) -> tuple[MarkovModel, Counts]:
    """Draw one bootstrap replicate, and trim and estimate it afresh.

    Parameters
    ----------
    model : MarkovModel
        The model of all the data.
    blocks : Blocks or None
        From `cut_blocks`. With None, each effective count is drawn a Poisson(1) number of times,
        which ignores the correlation between transitions.
    random : numpy.random.Generator
        Makes the draw.

    Returns
    -------
    model : MarkovModel
        The replicate's model.
    omitted : Counts
        The counts that were never drawn, among that model's microstates, for `compare`.
    """
    drawn, omitted = resample(model.chain.counts, blocks, random)
    result = estimate(drawn, estimator=model.chain.estimator)
    return result, omitted.among(result.chain.counts.states)


def resample(
    counts: Counts, blocks: Blocks | None, random: np.random.Generator
) -> tuple[Counts, Counts]:
    """Draw blocks with replacement; return their counts, and those of the blocks never drawn.

    Without `blocks`, each effective count stands for one, which ignores their correlation.
    """
    if blocks is None:
        drawn, omitted = _resample_counts(counts, random)
    else:
        number = blocks.tallies.shape[0]
        times = np.bincount(random.integers(number, size=number), minlength=number)
        drawn, omitted = (weights.astype(float) @ blocks.tallies for weights in (times, times == 0))
    return _with_values(counts, drawn), _with_values(counts, omitted)


def _resample_counts(counts: Counts, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Cut each cell into equal parts of at most one effective count; draw each Poisson(1) times."""
    parts = np.ceil(counts.matrix.data / counts.redundancy).astype(np.int64)
    omitted = random.binomial(parts, math.exp(-1))
    # Of the parts drawn at least `times` times, a known share is drawn no more.
    drawn: Ints = np.zeros_like(parts)
    cells, left, tail = np.arange(len(parts)), parts - omitted, 1 - math.exp(-1)
    for times in range(1, 13):
        chance = math.exp(-1) / math.factorial(times)
        some = np.flatnonzero(left)
        cells, left = cells[some], left[some]
        drawn[cells] += left
        left = left - random.binomial(left, min(1, chance / tail))
        tail -= chance
    size = counts.matrix.data / parts
    return size * drawn, size * omitted


def _with_values(counts: Counts, values: Floats) -> Counts:
    pattern = counts.matrix
    matrix = csr_array((values, pattern.indices, pattern.indptr), shape=pattern.shape, copy=True)
    matrix.eliminate_zeros()
    return replace(counts, matrix=tidy(matrix), start=GAP)
