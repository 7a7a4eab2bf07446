"""Direct couplings between alignment columns, from a regularised inverse covariance."""

from itertools import pairwise

import numpy as np

from .profiles import States
from .residues import GAP, Codes, Floats32, properties

_RIDGE = 4.5  # Over the square root of the effective depth.
_BLOCK = 32  # Columns whose couplings are held at once.


def correct_background(scores: Floats32) -> Floats32:
    """Subtract the average product (Dunn et al. 2008) from a symmetric map; zero its diagonal."""
    scores = scores - np.diag(np.diag(scores))
    totals = scores.sum(1)
    corrected: Floats32 = scores - np.outer(totals, totals) / max(totals.sum(), np.float32(1e-20))
    np.fill_diagonal(corrected, 0)
    return corrected


def direct_couplings(rows: Codes, weights: Floats32) -> tuple[Floats32, Floats32]:
    """Return the direct couplings between an alignment's columns.

    The couplings are minus the inverse of (one-hot covariance + ridge), where the ridge is
    4.5 / sqrt(effective depth). Woodbury's identity inverts a matrix over sequences in its place,
    so shallow alignments cost little and long chains need no (21 length)^2 array.

    Parameters
    ----------
    rows : ndarray of uint8, shape (sequences, length)
        An alignment's `rows`.
    weights : ndarray of float, shape (sequences,)
        Each sequence's weight, from `sequence_weights`.

    Returns
    -------
    strength : ndarray of float32, shape (length, length)
        Each coupling's Frobenius norm, less the average product.
    signed : ndarray of float32, shape (3, length, length)
        Its part along hydropathy, charge and volume.
    """
    length = rows.shape[1]
    strength = np.zeros((length, length), np.float32)
    if len(rows) == 1:
        return strength, np.zeros((properties().shape[1], length, length), np.float32)
    states = States.of(rows)
    white = _whitened(states, weights)
    white[states.letters == GAP] = 0
    starts = states.starts
    for first in range(0, length, _BLOCK):
        edges = starts[first : first + _BLOCK + 1]
        block = white[edges[0] :] @ white[edges[0] : edges[-1]].T
        block *= block
        own = np.repeat(np.eye(len(edges) - 1, dtype=np.float32), np.diff(edges), axis=0)
        strength[first:, first : first + _BLOCK] = np.add.reduceat(
            block @ own, starts[first:-1] - edges[0]
        )
    strength = np.sqrt(np.tril(strength, -1))
    values = properties()[states.letters].T
    along = np.stack([values[:, a:b] @ white[a:b] for a, b in pairwise(starts)], axis=1)
    return correct_background(strength + strength.T), along @ along.transpose(0, 2, 1)


def _whitened(states: States, weights: Floats32) -> Floats32:
    """Return Z (states, sequences) such that Z Z' equals the couplings off the diagonal."""
    from scipy.linalg import blas, cholesky

    depth = weights.sum()
    ridge = _RIDGE / np.sqrt(depth)
    centred = np.zeros((states.starts[-1], len(weights)), np.float32)
    centred[states.of_cell, np.arange(len(weights))[:, None]] = 1
    constant = states.starts[:-1][np.diff(states.starts) == 1]
    centred -= (centred @ (weights / depth))[:, None]
    centred[constant] = 0
    centred *= np.sqrt(weights / depth)
    gram = centred.T @ centred
    gram[np.diag_indices_from(gram)] += ridge
    factor = cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(blas.strsm(ridge**-0.5, factor, centred.T, lower=1, overwrite_b=1).T)
