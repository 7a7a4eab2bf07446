"""Columns that read L x L maps at a pair and around it."""

from collections.abc import Sequence

import numpy as np

from ...common.compiled import kernel
from ..residues import MIN_SEPARATION, Floats32, Indices

Stencils = dict[str, list[tuple[int, int]]]

_MARGIN = 5
_HELICAL = (-4, -3, 0, 3, 4)


def _square(steps: Sequence[int]) -> list[tuple[int, int]]:
    return [(a, b) for a in steps for b in steps if a or b]


# Paired strands run along a diagonal of the map; helices touch every three or four residues.
AROUND: Stencils = {
    "": [(0, 0)],
    " 3x3": _square(range(-1, 2)),
    " 5x5": _square(range(-2, 3)),
    " 9x9": _square(range(-4, 5)),
    " diagonal": [(k, k) for k in range(-2, 3)],
    " antidiagonal": [(k, -k) for k in range(-2, 3)],
    " long diagonal": [(k, k) for k in range(-5, 6)],
    " long antidiagonal": [(k, -k) for k in range(-5, 6)],
    " alternate": _square((-2, 0, 2)),
    " helical": _square(_HELICAL),
}
_STANDINGS = (" z-score", " rank", " lead in row", " lead in both rows")


class Neighbourhoods:
    """The mean of each map over each stencil; cells off the map count as zero."""

    def __init__(self, maps: Sequence[Floats32], stencils: Stencils = AROUND) -> None:
        length = len(maps[0])
        self._maps = np.zeros((length + 2 * _MARGIN, length + 2 * _MARGIN, len(maps)), np.float32)
        for layer, scores in enumerate(maps):
            self._maps[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN, layer] = scores
        cells = np.array([cell for stencil in stencils.values() for cell in stencil]) + _MARGIN
        self._offsets = cells[:, 0] * len(self._maps) + cells[:, 1]
        self._starts = np.cumsum([0, *map(len, stencils.values())])

    @staticmethod
    def names(maps: Sequence[str], stencils: Stencils = AROUND) -> list[str]:
        """Name the columns."""
        return [name + stencil for stencil in stencils for name in maps]

    def __call__(self, i: Indices, j: Indices) -> Floats32:
        side, _, layers = self._maps.shape
        out = np.zeros((len(i), len(self._starts) - 1, layers), np.float32)
        _average(self._maps.reshape(-1, layers), i * side + j, self._offsets, self._starts, out)
        return out.reshape(len(i), out.shape[1] * layers)


class MapStandings:
    """How a cell compares with the rest of its map, which makes proteins comparable."""

    def __init__(self, scores: Floats32) -> None:
        distant = ~np.tri(len(scores), k=MIN_SEPARATION - 1, dtype=np.bool_)
        self._scores = scores
        self._sorted = np.sort(scores[distant]) if distant.any() else np.zeros(1, np.float32)
        self._mean, self._spread = self._sorted.mean(), max(self._sorted.std(), 1e-6)
        self._row_best = np.where(distant | distant.T, scores, self._sorted[0]).max(1)

    @staticmethod
    def names(name: str) -> list[str]:
        """Name the columns."""
        return [name + standing for standing in _STANDINGS]

    def __call__(self, i: Indices, j: Indices) -> Floats32:
        cell, best_i, best_j = self._scores[i, j], self._row_best[i], self._row_best[j]
        as_high = len(self._sorted) - np.searchsorted(self._sorted, cell)
        columns = [
            (cell - self._mean) / self._spread,
            as_high / len(self._scores),
            (cell - np.minimum(best_i, best_j)) / self._spread,
            (cell - np.maximum(best_i, best_j)) / self._spread,
        ]
        return np.stack(columns, axis=1, dtype=np.float32)


@kernel
def _average(
    maps: Floats32, cells: Indices, offsets: Indices, starts: Indices, out: Floats32
) -> None:
    for pair in range(len(cells)):
        for stencil in range(len(starts) - 1):
            share = np.float32(1 / (starts[stencil + 1] - starts[stencil]))
            for layer in range(maps.shape[1]):
                total = np.float32(0)
                for at in range(starts[stencil], starts[stencil + 1]):
                    total += maps[np.uint64(cells[pair] + offsets[at]), layer]
                out[pair, stencil, layer] = total * share
