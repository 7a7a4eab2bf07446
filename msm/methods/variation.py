"""The mutation and the crossover of `evolved`. Each adds macrostates, and merges take them away."""

import numpy as np
from scipy.special import gammaln, xlogy

from ..lumping import compact
from ..trajectories import Floats, Ints
from .landscape import Landscape
from .sweep import FLOW, OUT, Sums

_LEAST_DIFFERENCE = 0.02
_PARTNERS = 4


def split(landscape: Landscape, labels: Ints, random: np.random.Generator) -> tuple[Ints, int]:
    """Halve a macrostate of several nodes, and say which it was. The new one is numbered last.

    A few steps of the chain turn random numbers into a random mixture of the macrostate's slower
    internal modes, whose sign divides it.
    """
    sizes = landscape.graph.sizes
    odds = np.sqrt(np.bincount(labels, sizes[:, OUT]) + 1e-9) * (np.bincount(labels) > 1)
    chosen = _draw(odds, random)
    inside = np.flatnonzero(labels == chosen)
    populations = sizes[inside, FLOW] + 1e-300
    shares, spread = populations / populations.sum(), np.zeros(len(labels))
    mode = random.normal(size=len(inside))
    for _ in range(random.integers(2, 8)):
        spread[inside] = mode - mode @ shares
        mode = (landscape.flows @ spread)[inside] / populations
    half = inside[mode > mode @ shares]
    labels = labels.copy()
    labels[half if 0 < len(half) < len(inside) else inside[:1]] = len(odds)
    return labels, chosen


def graft(landscape: Landscape, labels: Ints, donor: Ints, random: np.random.Generator) -> Ints:
    """Lay one or two of the donor's macrostates over a lumping, by preference those it lacks."""
    size = int(labels.max()) + 1
    joint = np.bincount(donor * size + labels, landscape.graph.sizes[:, OUT], size * size)
    shared = joint.reshape(size, size)
    union = shared.sum(axis=0) + shared.sum(axis=1)[:, None] - shared
    odds = 1 - (shared / (union + 1e-300)).max(axis=1)
    odds[odds < _LEAST_DIFFERENCE] = 0
    labels = labels.copy()
    for new in range(min(int(random.integers(1, 3)), int(np.count_nonzero(odds)))):
        chosen = _draw(odds, random)
        labels[donor == chosen], odds[chosen] = size + new, 0
    return compact(labels)


def merge(landscape: Landscape, labels: Ints, sums: Sums, apart: int | None = None) -> Ints:
    """Merge the pair that costs least, penalty included; but not `apart` with the last one."""
    first, second = _likely_pairs(sums.counts)
    gains = _merge_gains(landscape, sums, first, second)
    gains -= landscape.merge_penalties(sums.flows, first, second)
    gains[(first == apart) & (second == len(sums.counts) - 1)] = -np.inf
    best = gains.argmax()
    return compact(np.where(labels == second[best], first[best], labels))


def _draw(odds: Floats, random: np.random.Generator) -> int:
    running = odds.cumsum()
    return int(running.searchsorted(running[-1] * random.random(), "right"))


def _likely_pairs(counts: Floats) -> tuple[Ints, Ints]:
    """Pair each macrostate with the few whose transitions are most like its own."""
    both = (counts + counts.T).clip(min=0)
    roots = np.sqrt(both / (both.sum(axis=1, keepdims=True) + 1e-300))
    likeness = roots @ roots.T
    np.fill_diagonal(likeness, -1)
    paired = np.zeros(counts.shape, bool)
    paired[np.arange(len(counts))[:, None], likeness.argsort(kind="stable")[:, -_PARTNERS:]] = True
    first, second = np.nonzero(paired | paired.T)
    return first[first < second], second[first < second]


def _merge_gains(landscape: Landscape, sums: Sums, first: Ints, second: Ints) -> Floats:
    """Return the objective after merging each pair, less a term that is the same for all."""
    prior, macro = landscape.prior, sums.counts.clip(min=0) * landscape.weight
    empty, pairs = gammaln(prior), np.arange(len(first))
    cells = gammaln(prior + macro) - empty
    gains: Floats = np.zeros(len(first))
    for counts, terms in ((macro, cells), (macro.T, cells.T)):
        pooled = gammaln(prior + counts[first] + counts[second]) - empty
        pooled -= terms[first] + terms[second]
        pooled[pairs, first] = pooled[pairs, second] = 0
        gains += pooled.sum(axis=1)
    block = np.array([first, first, second, second]), np.array([first, second, first, second])
    gains += gammaln(prior + macro[block].sum(axis=0)) - cells[block].sum(axis=0)

    def totals(leaving: Floats, arriving: Floats, members: Floats) -> Floats:
        terms: Floats = landscape.pull * gammaln(members) - xlogy(arriving, arriving)
        terms -= gammaln(prior * (len(macro) - 1) + leaving)
        return terms

    each = np.array([macro.sum(axis=1), macro.sum(axis=0), sums.members])
    before = totals(*each)
    gains += totals(*(each[:, first] + each[:, second])) - before[first] - before[second]
    return gains
