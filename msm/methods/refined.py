"""Local search from other methods' lumpings.

The objective is the evidence's Dirichlet chain term plus plug-in emissions, ``-sum_I c_I ln c_I``.
The evidence's own emission prior would reward grouping states by how often they are visited.
Among thousands of rare states any search can fit noise, so a prior on lumpings,
``sum_I ln (m_I - 1)!`` for macrostates of `m_I` microstates, charges for splits that earn little.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from ...common.compiled import kernel
from ..estimation.counts import Counts, tidy
from ..estimation.failures import FAILURES, NumericalError
from ..estimation.model import MarkovModel
from ..evaluation.evidence import log_rising, lumped
from ..lumping import Lumping
from ..trajectories import Floats, Ints
from . import Method, lump
from .bace import Bace
from .pcca import Pcca
from .pcca_plus import PccaPlus

_TABLE_SIZE = 1 << 14
_MAX_SWEEPS = 200
_RARE_BELOW = 5


@dataclass(frozen=True)
class Refined:
    """Moves single microstates while that helps, from each of `starts`, and keeps the best.

    `prior` is the evidence's pseudo-count per transition, and `size_prior` scales the prior on
    lumpings; 0 turns it off.
    """

    starts: tuple[Method, ...] = (Bace(), Pcca(), PccaPlus())
    prior: float = 1.0
    size_prior: float = 2.0

    def partition(self, model: MarkovModel, macrostates: int) -> Lumping:
        counts, found = model.chain.counts, []
        pull = min(1.0, self.size_prior * _noise_scale(counts))
        for start in self.starts:
            try:
                labels = model.chain_labels(lump(model, start, macrostates))
            except FAILURES:
                continue  # The other starts will do.
            name = f"refined {start!r} {macrostates} {self.prior} {pull}"
            (labels,) = model.once(name, partial(_climb, counts, labels, self.prior, pull))
            found.append(
                (objective(counts, labels, self.prior, pull), labels, type(start).__name__)
            )
        if not found:
            raise NumericalError("no other method gave a lumping to start from")
        _, labels, origin = max(found, key=lambda result: result[0])
        return model.lumping(labels, f"from {origin.upper().replace('PLUS', '+')}")


def _noise_scale(counts: Counts) -> float:
    """Return what one sighting weighs in the objective, times the share of states that are rare.

    Among rare states one sighting fills a cell, so a typical cell's effective count is the scale on
    which a prior competes with the data. Well-sampled states need no prior.
    """
    totals = counts.matrix.sum(axis=1) / counts.redundancy
    per_cell = totals / np.diff(counts.matrix.indptr).clip(min=1)
    return float(np.median(per_cell) * np.mean(totals < _RARE_BELOW))


def objective(counts: Counts, labels: Ints, prior: float = 1.0, pull: float = 0.0) -> float:
    """Return what the search maximises, in nats; `pull` weighs the prior on lumpings."""
    macro = lumped(counts.matrix, labels) / counts.redundancy
    arrivals = macro.sum(axis=0)
    chain = log_rising(prior, macro).sum() - log_rising(prior * len(macro), macro.sum(axis=1)).sum()
    return float(
        chain - xlogy(arrivals, arrivals).sum() + pull * gammaln(np.bincount(labels)).sum()
    )


class _Search(NamedTuple):
    """Raw counts by macrostate. Side 0 is outgoing, and side 1 incoming."""

    labels: Ints
    members: Ints
    macro: Floats
    totals: Floats  # (side, macrostate)
    links: Floats  # scratch, (side, macrostate): the counts of the state in hand
    near: Ints  # scratch: the macrostates that it touches
    stale: Ints  # whether a neighbour has moved since the state's last visit


def _climb(counts: Counts, labels: Ints, prior: float, pull: float) -> list[Ints]:
    """Move states to neighbouring macrostates, emptying none, until no move gains."""
    macro = lumped(counts.matrix, labels)
    size, weight = len(macro), 1 / counts.redundancy
    search = _Search(
        labels.astype(np.int32),
        np.bincount(labels),
        macro,
        np.array([macro.sum(axis=1), macro.sum(axis=0)]),
        np.zeros((2, size)),
        np.empty(size, np.int32),
        np.ones(len(labels), bool),
    )
    sides = tuple((x.indptr, x.indices, x.data) for x in (counts.matrix, tidy(counts.matrix.T)))
    table = gammaln(prior + weight * np.arange(_TABLE_SIZE))
    order = np.random.default_rng(0).permutation(len(labels))
    least = 1e-7 + 1e-13 * weight * macro.sum()  # Above the rounding error of a gain.
    for _ in range(_MAX_SWEEPS):
        complete = search.stale.all()
        if not _sweep(search, sides, order, table, prior, weight, pull, least):
            if complete:
                break
            search.stale[:] = True
    return [search.labels]


@kernel
def _sweep(
    search: _Search,
    sides: tuple[tuple[Ints, Ints, Floats], ...],
    order: Ints,
    table: Floats,
    prior: float,
    weight: float,
    pull: float,
    least: float,
) -> int:
    """Take each stale state out, and put it back where it gains most. Return how many moved."""
    labels, members, macro, totals, links, near, stale = search
    moves, row_prior = 0, prior * len(macro)
    for i in order:
        home = labels[i]
        if not stale[i] or members[home] == 1:
            continue
        stale[i], near[0], touched = False, home, 1
        staying = 0.0
        for side in range(2):
            pointers, columns, values = sides[side]
            for k in range(pointers[i], pointers[i + 1]):
                if columns[k] == i:
                    staying = values[k]
                    continue
                other = labels[columns[k]]
                if other != home and links[0, other] + links[1, other] == 0:
                    near[touched] = other
                    touched += 1
                links[side, other] += values[k]
        if touched > 1:
            leaving, arriving = _shift(search, touched, home, staying, -1.0)
            best, most = home, -np.inf
            for place in range(touched):
                to = near[place]
                gain = _rise(
                    macro[to, to], links[0, to] + links[1, to] + staying, table, prior, weight
                )
                for k in range(touched):
                    other = near[k]
                    if other != to:
                        gain += _rise(macro[to, other], links[0, other], table, prior, weight)
                        gain += _rise(macro[other, to], links[1, other], table, prior, weight)
                before = row_prior + weight * totals[0, to]
                gain -= _log_gamma(before + weight * leaving) - _log_gamma(before)
                before, after = weight * totals[1, to], weight * (totals[1, to] + arriving)
                gain -= after * math.log(max(after, 1e-99)) - before * math.log(max(before, 1e-99))
                gain += pull * math.log(members[to])
                if gain > most + least:
                    best, most = to, gain
            _shift(search, touched, best, staying, 1.0)
            if best != home:
                labels[i] = best
                moves += 1
                for side in range(2):
                    pointers, columns, _ = sides[side]
                    for k in range(pointers[i], pointers[i + 1]):
                        stale[columns[k]] = True
        for k in range(touched):
            links[0, near[k]] = links[1, near[k]] = 0
    return moves


@kernel(forceinline=True)
def _shift(
    search: _Search, touched: int, macrostate: int, staying: float, sign: float
) -> tuple[float, float]:
    """Add the state in hand to a macrostate, or take it out. Return its row and column sums."""
    leaving = arriving = staying
    search.macro[macrostate, macrostate] += sign * staying
    for k in range(touched):
        other = search.near[k]
        search.macro[macrostate, other] += sign * search.links[0, other]
        search.macro[other, macrostate] += sign * search.links[1, other]
        leaving += search.links[0, other]
        arriving += search.links[1, other]
    search.totals[0, macrostate] += sign * leaving
    search.totals[1, macrostate] += sign * arriving
    search.members[macrostate] += sign
    return leaving, arriving


@kernel(forceinline=True)
def _rise(count: float, extra: float, table: Floats, prior: float, weight: float) -> float:
    """Return the growth of ``lgamma(prior + weight * count)`` when `extra` is added to `count`."""
    i, j = np.int64(count), np.int64(count + extra)
    if (i == count) & (j == count + extra) & (j < _TABLE_SIZE):
        return table[j] - table[i]  # type: ignore[no-any-return]
    return _log_gamma(prior + weight * (count + extra)) - _log_gamma(prior + weight * count)


@kernel
def _log_gamma(x: float) -> float:
    """Stirling's series is exact to 1e-10 from 30 up, and several times quicker than `lgamma`."""
    if x < 30:
        return math.lgamma(x)
    return (
        (x - 0.5) * math.log(x)
        - x
        + 0.5 * math.log(2 * math.pi)
        + (1 - 1 / (30 * x * x)) / (12 * x)
    )
