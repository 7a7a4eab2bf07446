"""Statistics of an alignment's columns: profiles, sequence weights and mutual information."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..common.compiled import kernel
from .residues import GAP, LETTERS, Codes, Floats32, Indices, pair_table

_SAME_FAMILY = 0.8  # Sequences at least this identical share one unit of weight.
_LOG_2, _ROOT_HALF_BITS = np.float32(np.log(2)), 0x3F3504F3
# Amino-acid frequencies of the BLOSUM62 blocks.
BACKGROUND = np.array(
    [74, 25, 54, 54, 47, 74, 26, 68, 58, 99, 25, 45, 39, 34, 52, 57, 51, 73, 13, 32], np.float32
) / np.float32(1000)


@dataclass(frozen=True)
class States:
    """The (column, letter) combinations that occur in an alignment, numbered column by column."""

    of_cell: NDArray[np.uint16]  # (sequences, length)
    letters: Indices  # Of each state.
    starts: Indices  # Each column's first state, then the number of states.

    @classmethod
    def of(cls, rows: Codes) -> "States":
        """Number the states of an alignment."""
        cells = rows + LETTERS * np.arange(rows.shape[1])
        seen = np.bincount(cells.ravel(), minlength=LETTERS * rows.shape[1]) > 0
        before = np.concatenate([[0], np.cumsum(seen)])
        letters = np.flatnonzero(seen) % LETTERS
        return cls(before.astype(np.uint16)[cells], letters, before[::LETTERS].copy())


def frequencies(rows: Codes, weights: Floats32 | None = None) -> Floats32:
    """Return each column's letter frequencies as (length, 21), gaps last."""
    cells = (rows + LETTERS * np.arange(rows.shape[1])).ravel()
    repeated = None if weights is None else np.repeat(weights, rows.shape[1])
    counts = np.bincount(cells, repeated, LETTERS * rows.shape[1]).reshape(-1, LETTERS)
    return np.asarray(counts / counts.sum(1, keepdims=True), np.float32)


def entropy(profile: Floats32) -> Floats32:
    """Return the entropy of each row in nats."""
    return np.asarray(0 - (profile * np.log(np.maximum(profile, 1e-30))).sum(1))


def log_odds(profile: Floats32, depth: float) -> Floats32:
    """Return (length, 20) scores in half bits; BLOSUM62 stands in for what few sequences hide."""
    residues = profile[:, :GAP] + 1e-6 * BACKGROUND
    residues /= residues.sum(1, keepdims=True)
    substitution = BACKGROUND * 2 ** (pair_table("blosum62")[:GAP, :GAP] / 2)
    expected = residues @ (substitution / substitution.sum(1, keepdims=True))
    trust = np.clip(depth * (1 - profile[:, GAP:]) - 1, 0, 30)
    return np.asarray(
        2 * np.log2((trust * residues + 8 * expected) / (trust + 8) / BACKGROUND), np.float32
    )


def shared_letters(rows: Codes) -> Floats32:
    """Return, for each pair of sequences, the number of columns in which they agree."""
    shared = np.empty((len(rows), len(rows)), np.float32)
    _count_shared(rows.T.copy(), np.empty(len(rows), np.uint16), shared)
    return shared


def sequence_weights(rows: Codes) -> Floats32:
    """Weigh each sequence by one over the number that are 80% identical to it, itself included.

    Parameters
    ----------
    rows : ndarray of uint8, shape (sequences, length)
        An alignment's `rows`.

    Returns
    -------
    ndarray of float32, shape (sequences,)
    """
    near = shared_letters(rows) >= _SAME_FAMILY * rows.shape[1]
    return np.asarray(1 / near.sum(1), np.float32)


def mutual_information(rows: Codes, weights: Floats32 | None = None) -> Floats32:
    """Return the mutual information of each pair of columns, with the gap as a 21st letter.

    Parameters
    ----------
    rows : ndarray of uint8, shape (sequences, length)
        An alignment's `rows`.
    weights : ndarray of float, shape (sequences,), optional
        Each sequence's weight. By default they are equal.

    Returns
    -------
    ndarray of float32, shape (length, length)
        In nats, with zeros on the diagonal.
    """
    length = rows.shape[1]
    joint = np.zeros((length, length), np.float32)
    if len(rows) == 1:
        return joint
    weights = np.ones(len(rows), np.float32) if weights is None else weights
    states = States.of(rows)
    counts = np.zeros((LETTERS + 1, states.starts[-1]), np.float32)
    _joint_entropy(states.of_cell, states.starts, weights / weights.sum(), counts, joint)
    single = entropy(frequencies(rows, weights))
    information = np.triu(np.maximum(single[:, None] + single - joint, 0), 1)
    # A constant column shares nothing: keep rounding noise from looking like signal.
    information *= np.outer(single > 0, single > 0)
    return np.asarray(information + information.T)


@kernel
def _count_shared(columns: Codes, counts: NDArray[np.uint16], shared: Floats32) -> None:
    for a in range(columns.shape[1]):
        for b in range(a + 1):
            counts[b] = 0
        for column in range(len(columns)):
            letter = columns[column, a]
            for b in range(a + 1):
                counts[b] += columns[column, b] == letter
        for b in range(a + 1):
            shared[a, b] = shared[b, a] = counts[b]


@kernel(inline="always")
def _log(value: np.float32) -> np.float32:
    """Return the logarithm in plain arithmetic, which vectorises. That of 0 is merely finite."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32((bits - _ROOT_HALF_BITS) >> 23)
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    z = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    series = np.float32(2 / 3) + z * z * (np.float32(2 / 5) + z * z * np.float32(2 / 7))
    return np.float32(np.float32(exponent) * _LOG_2 + z * (np.float32(2) + z * z * series))


@kernel
def _joint_entropy(
    states: NDArray[np.uint16],
    starts: Indices,
    weights: Floats32,
    counts: Floats32,
    joint: Floats32,
) -> None:
    """Fill the upper triangle. `counts` has a row for each letter, and one more for their sum."""
    for i in range(states.shape[1]):
        for row in range(len(states)):
            tally, weight = counts[states[row, i] - starts[i]], weights[row]
            for state in states[row, i + 1 :]:
                tally[state] += weight
        totals = counts[-1, starts[i + 1] :]
        for letter in range(starts[i + 1] - starts[i]):
            shares = counts[letter, starts[i + 1] :]
            for at in range(len(shares)):
                totals[at] -= shares[at] * _log(shares[at])
                shares[at] = 0
        for j in range(i + 1, states.shape[1]):
            total = np.float32(0)
            for at in range(starts[j], starts[j + 1]):
                total += counts[-1, at]
                counts[-1, at] = 0
            joint[i, j] = total
