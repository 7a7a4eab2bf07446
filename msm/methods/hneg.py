"""The hierarchical Nystrom expansion graph (Huang et al. 2010; Yao et al. 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from ...common.compiled import kernel
from ...common.errors import InputError
from ..estimation.model import MarkovModel
from ..evaluation.evidence import DEFAULT_PRIORS, Priors, evidence_of
from ..lumping import Lumping, compact
from ..trajectories import Floats, Ints
from . import MAX_MACROSTATES
from .levels import Clustering, level_sizes, ranking
from .resize import resized

_GRIDS = {
    "protein": ((0.2, 0.25), np.linspace(0.5, 0.95, 10), range(2, 41, 2)),
    "alanine": ((0.2,), np.linspace(0.8, 0.98, 10), range(2, 21, 2)),
}


class Candidate(NamedTuple):
    """One set of levels, as shares of the population, and the lumping that it gave."""

    levels: tuple[float, ...]
    macrostates: int
    log_evidence: float


@dataclass(frozen=True)
class Hneg:
    """Basins found by PCCA on ever larger sets of the most populated states.

    Parameters
    ----------
    levels : tuple of float
        The share of the population in each set. By default, the set of levels in `grid` whose
        lumping has the most evidence under `priors`.
    grid : {"protein", "alanine"}
        The paper's 400 sets of levels for proteins, or its 100 for alanine dipeptide.
    resolution : float
        The grid's levels are rounded to this, so that they share their clusterings; 0 is exact.
    eigenvalue_cut : float
        A connected part of a level gets a cluster per eigenvalue above this.
    max_clusters : int
        The most clusters in such a part.
    priors : Priors
        Those of the evidence that chooses among the sets of levels.

    Notes
    -----
    Levels are solved in ladders of ten, each from the eigenvectors of the level above. With the
    default `resolution`, a grid needs at most 151 clusterings.
    """

    levels: tuple[float, ...] = ()
    grid: Literal["protein", "alanine"] = "protein"
    resolution: float = 0.005
    eigenvalue_cut: float = 0.5
    max_clusters: int = 100
    priors: Priors = DEFAULT_PRIORS

    def __post_init__(self) -> None:
        object.__setattr__(self, "levels", tuple(map(float, self.levels)))

    @property
    def clustering(self) -> Clustering:
        """How each level is clustered."""
        return Clustering(self.eigenvalue_cut, self.max_clusters)

    def partition(self, model: MarkovModel, macrostates: int) -> Lumping:
        """Lump `model` into so many macrostates, as `Method.partition` describes."""
        levels = self.levels or best_candidate(self.survey(model), macrostates).levels
        note = f"{len(levels)} levels from {min(levels):.3g} to {max(levels):.3g}"
        return resized(model, self.basins(model, levels), macrostates, note)

    def level_sets(self) -> list[tuple[float, ...]]:
        """List the sets of levels to choose from.

        Returns
        -------
        list of tuple of float
            Each level is a share of the population.
        """
        if self.levels:
            return [self.levels]
        if self.grid not in _GRIDS:
            raise InputError(f"HNEG's grid is {' or '.join(_GRIDS)}, not {self.grid!r}")
        firsts, lasts, numbers = _GRIDS[self.grid]
        step = self.resolution or 1e-9
        return [
            tuple(((np.linspace(first, last, number) / step).round() * step).round(9).tolist())
            for number in numbers
            for first in firsts
            for last in lasts
        ]

    def survey(
        self, model: MarkovModel, level_sets: Sequence[tuple[float, ...]] | None = None
    ) -> list[Candidate]:
        """Lump with several sets of levels, and score each result.

        Parameters
        ----------
        model : MarkovModel
            The microstate model.
        level_sets : sequence of tuple of float, optional
            By default, those of the grid.

        Returns
        -------
        list of Candidate
            The levels, the number of macrostates and the log evidence of each set.
        """
        level_sets = self.level_sets() if level_sets is None else level_sets

        def score() -> list[Floats]:
            self.clustering.nodes(model, level_sizes(model, np.concatenate(level_sets).tolist()))
            lumpings = (self.basins(model, levels) for levels in level_sets)
            counts = model.chain.counts
            return [
                np.array([(x.max() + 1, evidence_of(counts, x, self.priors)) for x in lumpings])
            ]

        (scores,) = model.once(f"{self!r} {hash(tuple(level_sets))}", score)
        return [
            Candidate(levels, int(size), float(evidence))
            for levels, (size, evidence) in zip(level_sets, scores, strict=True)
        ]

    def basins(self, model: MarkovModel, levels: Sequence[float]) -> Ints:
        """Find the basins of one set of levels.

        Parameters
        ----------
        model : MarkovModel
            The microstate model.
        levels : sequence of float
            The share of the population in each level.

        Returns
        -------
        ndarray of shape (microstates,)
            The basin of each microstate, in the order of ``model.chain``.
        """
        flows, (by_rank, rank, _) = model.chain.flows, ranking(model)
        graph = flows.indptr, flows.indices, flows.data
        ranked = flows.indptr, model.derived("ranked", lambda: rank[flows.indices]), flows.data
        labels = np.full(len(rank), -1, np.int32)
        inner, inner_basins, founded = np.zeros(0, np.int32), np.zeros(0, np.int32), 0
        for nodes in self.clustering.nodes(model, level_sizes(model, levels)):
            basins = np.empty(nodes.max() + 1, np.int32)
            # Many sets of levels have the same two in a row, and so the same parents.
            name = f"parents {len(inner)} {len(nodes)} {self.clustering}"
            parents = model.derived(name, partial(np.full, len(basins), -1, np.int32))
            _inherit(*ranked, by_rank, nodes, inner, inner_basins, parents, basins)
            founded = _found_and_label(by_rank, nodes, len(inner), basins, founded, labels)
            inner, inner_basins = nodes, basins
        if founded > MAX_MACROSTATES:  # The smallest basins join the leftovers.
            sizes = np.bincount(labels + 1, model.chain.populations)[1:]
            labels[np.isin(labels, np.argsort(sizes)[:-MAX_MACROSTATES])] = -1
        _place_leftovers(*graph, labels, np.zeros(founded))
        return compact(labels)


def best_candidate(candidates: Sequence[Candidate], macrostates: int | None = None) -> Candidate:
    """Return the one with most evidence: of this size, else the next larger, else the largest."""
    if macrostates is not None:
        sizes = [candidate.macrostates for candidate in candidates]
        size = min((size for size in sizes if size >= macrostates), default=max(sizes))
        candidates = [candidate for candidate in candidates if candidate.macrostates == size]
    return max(candidates, key=lambda candidate: candidate.log_evidence)


@kernel
def _inherit(
    pointers: Ints,
    ranks: Ints,
    flows: Floats,
    by_rank: Ints,
    nodes: Ints,
    inner: Ints,
    inner_basins: Ints,
    parents: Ints,
    basins: Ints,
) -> None:
    """Give each node the basin of its parent: the overlapping `inner` node that gets most flow.

    A parent is looked for only where the basins differ, and is then noted in `parents`.
    """
    first, contested = np.empty(len(basins), np.int32), np.zeros(len(basins), np.int32)
    for node in range(len(basins)):
        first[node] = basins[node] = -1
    for r in range(len(inner)):
        own, basin = np.uint32(nodes[r]), inner_basins[np.uint32(inner[r])]
        contested[own] |= (basins[own] >= 0) & (basins[own] != basin)
        basins[own] = basin
    following, flow = np.empty(len(nodes), np.int32), np.empty(len(inner_basins))
    listed = False
    for node in range(len(basins)):
        if contested[node] and parents[node] < 0:
            for r in range(-1 if listed else len(nodes) - 1, -1, -1):
                following[r], first[nodes[r]] = first[nodes[r]], r  # Lists by rising rank.
            listed, r = True, first[node]
            for other in range(len(flow)):
                flow[other] = 0
            while r >= 0:
                for k in range(
                    np.uint64(pointers[by_rank[r]]), np.uint64(pointers[by_rank[r] + 1])
                ):
                    there = np.uint32(min(ranks[k], len(inner) - 1))  # This spares a branch.
                    flow[np.uint32(inner[there])] += flows[k] * (ranks[k] < len(inner))
                r = following[r]
            r, most = first[node], -1.0
            while 0 <= r < len(inner):
                if flow[inner[r]] > most:
                    most, parents[node] = flow[inner[r]], inner[r]
                r = following[r]
        if contested[node]:
            basins[node] = inner_basins[parents[node]]


@kernel
def _found_and_label(
    by_rank: Ints, nodes: Ints, inner_size: int, basins: Ints, founded: int, labels: Ints
) -> int:
    """Give nodes with no basin a new one, and label the level's new states. Count the basins."""
    for node in range(len(basins)):
        if basins[node] < 0:
            basins[node] = founded
            founded += 1
    for r in range(inner_size, len(nodes)):
        labels[by_rank[r]] = basins[nodes[r]]
    return founded


@kernel
def _place_leftovers(
    pointers: Ints, columns: Ints, flows: Floats, labels: Ints, received: Floats
) -> None:
    """Give states labelled -1 the basin that gets most of their flow, in simultaneous rounds."""
    queue, choices = np.empty(len(labels), np.int32), np.empty(len(labels), np.int32)
    start, stop = 0, 0
    for i in range(len(labels)):
        if labels[i] < 0:
            for k in range(pointers[i], pointers[i + 1]):
                if labels[columns[k]] >= 0:
                    queue[stop], labels[i] = i, -2
                    stop += 1
                    break
    while start < stop:
        end = stop
        for position in range(start, end):
            state, most = queue[position], -1.0
            for k in range(pointers[state], pointers[state + 1]):
                basin = labels[columns[k]]
                if basin >= 0:
                    received[basin] += flows[k]
                    if received[basin] > most:
                        most = received[basin]
                        choices[position] = basin
                elif basin == -1:
                    queue[stop], labels[columns[k]] = columns[k], -2
                    stop += 1
            for k in range(pointers[state], pointers[state + 1]):
                received[max(labels[columns[k]], 0)] = 0
        for position in range(start, end):
            labels[queue[position]] = choices[position]
        start = end
