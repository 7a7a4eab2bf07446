"""The 688 features of SVMcon (Cheng and Baldi 2007)."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..conformation import BURIED
from ..profiles import entropy, frequencies, mutual_information
from ..query import Query
from ..residues import AMINO_ACIDS, LETTERS, Floats32, Indices, encode, pair_table

STATES = ("helix", "strand", "coil")
SEPARATIONS = (
    "under 6", *map(str, range(6, 15)), "15-18", "19-23", "24-29", "30-39", "40-49", "50 and up",
)  # fmt: skip
_SEPARATION_EDGES = (*range(6, 16), 19, 24, 30, 40, 50)
_LENGTHS = ("up to 50", "51-100", "101-150", "over 150")
_TYPES = {"nonpolar": "GAVLIPMFW", "polar": "STNQCY", "acidic": "DE", "basic": "KRH"}
_TYPE_PAIRS = [(a, b) for at, a in enumerate(_TYPES) for b in list(_TYPES)[at:]]
_POTENTIALS = ("levitt", "jernigan", "braun")
_STRUCTURE = (*STATES, "buried", "exposed")
_COMPOSITION = (*(f"profile {letter}" for letter in (*AMINO_ACIDS, "gap")), *_STRUCTURE)
_REACH = 4
_WINDOWS = (("i", _REACH), ("j", _REACH), ("mid", 2))


def place(anchor: str, offset: int) -> str:
    """Name a window position: ``i``, ``j-2``, ``mid+1``."""
    return f"{anchor}{offset:+}" if offset else anchor


WINDOW_NAMES = [
    f"{place(anchor, offset)} {value}"
    for anchor, reach in _WINDOWS
    for offset in range(-reach, reach + 1)
    for value in (*_COMPOSITION, "entropy")
]
PAIR_NAMES = [
    "profile cosine", "profile correlation", "mutual information",
    *(f"pair {a}-{b}" for a, b in _TYPE_PAIRS),
    *(f"{name} potential" for name in _POTENTIALS),
    *(f"between {value}" for value in _COMPOSITION),
    *(f"separation {span}" for span in SEPARATIONS),
    *(f"chain {value}" for value in _STRUCTURE),
    *(f"length {span}" for span in _LENGTHS),
]  # fmt: skip


def residue_table(query: Query, traits: Floats32) -> Floats32:
    """Return the 27 values of each residue, with four rows of zeros beyond either end."""
    profile = frequencies(query.alignment.rows)
    buried = traits[:, BURIED] > 0.5
    state = np.eye(len(STATES))[traits[:, :BURIED].argmax(1)]
    table = np.column_stack([profile, state, buried, ~buried, entropy(profile)])
    return np.pad(table, ((_REACH, _REACH), (0, 0))).astype(np.float32)


def fill_windows(table: Floats32, i: Indices, j: Indices, out: Floats32) -> None:
    """Write the `WINDOW_NAMES` columns of the pairs (i, j) into `out`."""
    values, first = table.shape[1], 0
    for centres, (_, reach) in zip((i, j, (i + j) // 2), _WINDOWS, strict=True):
        width = (2 * reach + 1) * values
        windows = sliding_window_view(table.ravel(), width)[::values]
        out[:, first : first + width] = windows[centres + _REACH - reach]
        first += width


class PairColumns:
    """The 67 features that are not windows."""

    def __init__(self, query: Query, table: Floats32) -> None:
        self._positions = query.positions
        self._letters = query.alignment.rows[0]
        composition = table[_REACH:-_REACH, : len(_COMPOSITION)]
        profile = composition[:, :LETTERS]
        self._maps = [
            _cosines(profile),
            _cosines(profile - profile.mean(1, keepdims=True)),
            mutual_information(query.alignment.rows),
        ]
        self._totals = np.cumsum(np.pad(composition, ((1, 0), (0, 0))), axis=0, dtype=np.float64)
        length = np.eye(len(_LENGTHS))[np.searchsorted((50, 100, 150), query.length)]
        self._chain = np.concatenate([composition[:, LETTERS:].mean(0), length])

    def __call__(self, i: Indices, j: Indices) -> Floats32:
        between = (self._totals[j] - self._totals[i + 1]) / np.maximum(j - i - 1, 1)[:, None]
        apart = self._positions[j] - self._positions[i]
        separation = np.searchsorted(_SEPARATION_EDGES, apart, side="right")
        parts = [
            np.stack([scores[i, j] for scores in self._maps], axis=1),
            _letter_pairs()[self._letters[i], self._letters[j]],
            between,
            np.eye(len(SEPARATIONS), dtype=np.float32)[separation],
            np.broadcast_to(self._chain, (len(i), len(self._chain))),
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)


def _cosines(vectors: Floats32) -> Floats32:
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
    return np.asarray(unit @ unit.T)


@functools.cache
def _letter_pairs() -> Floats32:
    """Return (21, 21, 13): the pair's type and its potentials."""
    types = np.zeros((LETTERS, LETTERS, len(_TYPE_PAIRS)), np.float32)
    for column, (a, b) in enumerate(_TYPE_PAIRS):
        first, second = np.ix_(encode(_TYPES[a]), encode(_TYPES[b]))
        types[first, second, column] = types[second, first, column] = 1
    return np.dstack([types, *map(pair_table, _POTENTIALS)])
