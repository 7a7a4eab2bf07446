"""A few slow modes from scipy's Lanczos solver, which the block solver does not beat at that."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from ..trajectories import Floats
from .banded import is_narrow
from .chebyshev import is_long
from .spectrum import (
    DENSE_STATES,
    Spectrum,
    as_spectrum,
    inverse_at_one,
    slowest_modes,
    symmetric_form,
)

_FEW_MODES = 24
_MAX_RESTARTS = 300
_TOLERANCE = 1e-9


def leading_modes(flows: csr_array, count: int) -> Spectrum:
    """Return the same as `slowest_modes`, to which many modes and repeated ones are left.

    Lanczos finds one vector for each distinct eigenvalue, and may miss the copies without a word.
    So a second, rough solve looks for anything too slow among the modes that the first left.
    """
    from scipy.sparse.linalg import ArpackError

    if not 1 < count <= _FEW_MODES or flows.shape[0] <= DENSE_STATES:
        return slowest_modes(flows, count)
    if not (narrow := is_narrow(flows)) and is_long(flows):
        return slowest_modes(flows, count)  # Its products stay in the cache, and ARPACK's do not.
    matrix, stationary = symmetric_form(flows)
    apply = inverse_at_one(matrix) if narrow else matrix.dot
    try:
        gains, vectors = _largest(apply, stationary[None], count - 1, _TOLERANCE)
        values = np.einsum("ij,ij->j", vectors, matrix @ vectors)
        rough = 0.05 * (1 if narrow else max(1 - values[-1], _TOLERANCE))
        left = _largest(apply, np.vstack([stationary, vectors.T]), 1, rough)[0]
    except ArpackError:
        return slowest_modes(flows, count)
    # The modes that were taken out have a gain of 0, and so hide any below them.
    if left[0] > gains[-1] or (np.diff(np.r_[values, 0]) > -_TOLERANCE).any():
        return slowest_modes(flows, count)
    return as_spectrum(values, vectors, stationary)


def _largest(
    apply: Callable[[Floats], Floats], known: Floats, count: int, tolerance: float
) -> tuple[Floats, Floats]:
    """Return an operator's largest eigenpairs, falling, but for the rows of `known`."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    def without(vector: Floats) -> Floats:
        rest: Floats = vector - (known @ vector) @ known
        return rest

    n = known.shape[1]
    operator = LinearOperator((n, n), lambda x: without(apply(without(x))), dtype=float)
    start = without(np.random.default_rng(len(known)).random(len(known.T)) - 0.5)
    gains, vectors = eigsh(
        operator, count, which="LA", v0=start, tol=tolerance, maxiter=_MAX_RESTARTS
    )
    falling = np.argsort(-gains)
    return gains[falling], vectors[:, falling]
