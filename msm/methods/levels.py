"""HNEG's levels: ever larger sets of the most populated states, each clustered by PCCA."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..estimation.counts import components
from ..estimation.model import MarkovModel
from ..estimation.spectrum import Spectrum, modes_and_spares
from ..lumping import compact
from ..trajectories import Floats, Ints
from .pcca import split_by_signs

_TOLERANCE = 1e-5
_RUNGS = 10


class PopulationRanks(NamedTuple):
    """The states by falling population, each state's rank, and the running population."""

    by_rank: Ints
    rank: Ints
    running: Floats


def ranking(model: MarkovModel) -> PopulationRanks:
    """Rank the states of the model's chain."""

    def rank() -> list[Ints]:
        by_rank = np.argsort(-model.chain.populations, kind="stable")
        running = np.cumsum(model.chain.populations[by_rank])
        return [by_rank.astype(np.int32), np.argsort(by_rank).astype(np.int32), running]

    return PopulationRanks(*model.once("ranking", rank))


def level_sizes(model: MarkovModel, levels: Sequence[float]) -> list[int]:
    """Return how many of the most populated states fit in each level, without repeats."""
    sizes = np.searchsorted(ranking(model).running, np.add(levels, 1e-12), side="right")
    return sorted(set(sizes.clip(min=1).tolist()))


def ladders(sizes: Sequence[int]) -> list[list[int]]:
    """Group levels, largest first. Each starts from the eigenvectors of the one above it."""
    falling = sorted(sizes, reverse=True)
    return [falling[top : top + _RUNGS] for top in range(0, len(falling), _RUNGS)]


@dataclass(frozen=True)
class Clustering:
    """A connected part of a level gets a cluster per eigenvalue above `cut`, up to `most`."""

    cut: float
    most: int

    def nodes(self, model: MarkovModel, sizes: Sequence[int]) -> list[Ints]:
        """Return the clusters of the levels of these sizes, each in order of population."""
        known, names = model.memo.arrays, {x: f"level {x} {self.cut} {self.most}" for x in sizes}
        for ladder in ladders(sizes):
            # A checkpoint holds no eigenvectors, so a ladder is done whole or not at all.
            if any(names[size] not in known for size in ladder):
                for size, nodes in zip(ladder, self._descend(model, ladder), strict=True):
                    known.setdefault(names[size], [nodes])
                model.on_progress()
        return [known[names[size]][0] for size in sizes]

    def _descend(self, model: MarkovModel, ladder: list[int]) -> Iterator[Ints]:
        rank = ranking(model).rank
        above: list[tuple[Ints, Spectrum]] = []
        part_above = np.zeros(len(rank), np.int32)
        for size in ladder:
            nodes, solved, count = np.empty(size, np.int32), list[tuple[Ints, Spectrum]](), 0
            for members, flows in _parts(model.chain.flows, np.flatnonzero(rank < size)):
                if flows is None:
                    nodes[rank[members]], count = count, count + 1
                    continue
                guess = _narrowed(members, *above[int(part_above[members[0]])]) if above else None
                modes, wanted = modes_and_spares(flows, self.most, self.cut, _TOLERANCE, guess)
                found = split_by_signs(modes.vectors[:, :wanted], 10 * _TOLERANCE)
                nodes[rank[members]], count = count + found, count + wanted
                part_above[members] = len(solved)
                solved.append((members, modes))
            above = solved
            yield compact(nodes)


def _parts(flows: csr_array, members: Ints) -> Iterator[tuple[Ints, csr_array | None]]:
    """Yield the connected parts of a level, with their flows unless they are a single state."""
    level = flows[members][:, members]
    count, part = components(level, directed=False)
    if count == 1:
        yield members, level if len(members) > 1 else None
        return
    grouped = np.argsort(part, kind="stable")
    members, level, sizes = members[grouped], level[grouped], np.bincount(part)
    # No flow leaves a part, so its rows only need their columns numbered again.
    place = (np.argsort(grouped) - (sizes.cumsum() - sizes)[part]).astype(np.int32)
    for start, stop in pairwise([0, *sizes.cumsum().tolist()]):
        inside = None
        if (size := stop - start) > 1:
            pointers = level.indptr[start : stop + 1]
            entries = slice(pointers[0], pointers[-1])
            rows = level.data[entries], place[level.indices[entries]], pointers - pointers[0]
            inside = csr_array(rows, shape=(size, size))
        yield members[start:stop], inside


def _narrowed(members: Ints, states: Ints, modes: Spectrum) -> Spectrum | None:
    """Return a part's modes on `members` of its `states`, if those are most of it."""
    if 2 * len(members) < len(states):
        return None
    return Spectrum(modes.values, modes.vectors[np.searchsorted(states, members)])
