"""Columns from ESM-2: each attention head at the pair, and its contact head around the pair."""

import numpy as np
from numpy.typing import NDArray

from ..language_model import LanguageModel
from ..language_model.attention import HEAD_PARTS
from ..query import Query
from ..residues import MIN_SEPARATION, Floats32, Indices
from .neighbourhoods import MapStandings, Neighbourhoods
from .svmcon import place

_MAPS = (
    *(f"esm {part} layers" for part in HEAD_PARTS),
    "esm logit",
    "esm contact",
    "esm shared partners",
)
_NETWORK = ("resistance", "motion correlation", *(f"walks of {steps}" for steps in (2, 3, 4)))
_STEPS = [(a, b) for a in range(-2, 3) for b in range(-2, 3) if a or b]
_STEPS += [(a, b) for k in (-4, -3, 3, 4) for a, b in ((k, 0), (0, k), (k, k), (k, -k))]
_CELLS = {f" at {place('i', a)} {place('j', b)}": [(a, b)] for a, b in _STEPS}
_RESIDUE = (
    "esm partners",
    "esm best partner",
    "esm logit 2 on",
    "esm logit 3 on",
    "esm logit 4 on",
)


def names(layers: int, heads: int) -> list[str]:
    """Name the columns; layers and heads count from 1."""
    return [
        *(f"esm layer {a + 1} head {b + 1}" for a in range(layers) for b in range(heads)),
        *Neighbourhoods.names(_MAPS),
        *Neighbourhoods.names(["esm logit"], _CELLS),
        *MapStandings.names("esm logit"),
        *(f"esm {name}" for name in _NETWORK),
        *(f"{anchor} {value}" for anchor in "ij" for value in _RESIDUE),
        "esm contacts per residue",
    ]


class EsmColumns:
    """The `names` columns of one protein."""

    def __init__(self, query: Query, model: LanguageModel) -> None:
        length = query.length
        table = model.attention(query.alignment.sequence)
        self._heads = table[:, : -len(HEAD_PARTS) - 1]
        i, j = np.triu_indices(length, 1)
        maps = np.zeros((len(HEAD_PARTS) + 1, length, length), np.float32)
        maps[:, i, j] = maps[:, j, i] = table[:, -len(maps) :].T
        logit = maps[-1]
        contact = _sigmoid(logit)
        index = np.arange(length)
        apart = abs(index[:, None] - index)
        distant = contact * (apart >= MIN_SEPARATION)
        # Residues that touch the same third residue, or its neighbour, lie close together.
        reach = np.where(apart <= 2, np.float32(0.5), contact)
        shared = distant @ reach
        # Cells off the map read as zero, which should mean "no contact".
        self._around = Neighbourhoods([*maps[:-1], logit + 8, distant, shared + shared.T])
        self._cells = Neighbourhoods([logit + 8], _CELLS)
        self._standings = MapStandings(logit)
        self._network = _elastic_network(logit, apart)
        local = [
            logit[
                np.maximum(index - step // 2, 0), np.minimum(index + step - step // 2, length - 1)
            ]
            for step in (2, 3, 4)
        ]
        self._residues = np.stack([distant.sum(1), distant.max(1), *local], axis=1)
        self._density = distant.sum() / length

    def __call__(self, i: Indices, j: Indices) -> Floats32:
        parts: list[NDArray[np.floating]] = [
            self._heads[i * (2 * len(self._residues) - i - 1) // 2 + j - i - 1],
            self._around(i, j),
            self._cells(i, j),
            self._standings(i, j),
            self._network[i, j],
            self._residues[i],
            self._residues[j],
            np.full((len(i), 1), self._density),
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)


def _sigmoid(logit: Floats32) -> Floats32:
    return np.asarray((1 + np.tanh(logit / 2)) / 2)


def _elastic_network(logit: Floats32, apart: Indices) -> Floats32:
    """Join residues by springs as stiff as their contact is likely; return the `_NETWORK` maps.

    They tell how near a pair is held by all the other contacts.
    """
    springs = np.where(apart == 1, 1, _sigmoid(logit + 1.5).astype(np.float64) ** 2) * (apart > 0)
    degree, mean = np.maximum(springs.sum(1), 1), 1 / len(springs)
    covariance = np.linalg.inv(np.diag(degree) - springs + mean) - mean
    variance = np.maximum(np.diag(covariance), 1e-9)
    step = springs / np.sqrt(np.outer(degree, degree))
    two_steps = step @ step
    maps = [
        variance[:, None] + variance - 2 * covariance,
        covariance / np.sqrt(np.outer(variance, variance)),
        two_steps,
        two_steps @ step,
        two_steps @ two_steps,
    ]
    return np.stack(maps, axis=2, dtype=np.float32)
