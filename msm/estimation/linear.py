"""Sparse, symmetric positive definite systems."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from ..trajectories import Floats
from .banded import band_solver, is_narrow


def solve_definite(matrix: csr_array, right: Floats, tolerance: float) -> Floats:
    """Solve ``matrix @ x = right`` for one column or several, to this relative residual."""
    from scipy.sparse.linalg import cg

    if is_narrow(matrix):
        return band_solver(matrix)(right)
    scaling = diags_array(1 / matrix.diagonal())
    columns = right.reshape(len(right), -1).T
    solutions = [cg(matrix, column, rtol=tolerance, M=scaling)[0] for column in columns]
    return np.transpose(solutions).reshape(right.shape)


def laplacian_of(weights: csr_array) -> csr_array:
    """Return ``diag(row sums) - weights``. Self-loops go first, as they would only cancel."""
    loops = weights.diagonal()
    links = weights - diags_array(loops) if loops.any() else weights
    return csr_array(diags_array(links.sum(axis=1)) - links)


def solve_laplacian(weights: csr_array, right: Floats, tolerance: float) -> Floats:
    """Solve ``laplacian_of(weights) @ x = right`` up to a constant; `right` sums to zero."""
    laplacian = laplacian_of(weights)
    degree = laplacian.diagonal()
    degree[degree.argmax()] *= 2  # Ties one state down, which removes the free constant.
    laplacian.setdiag(degree)
    return solve_definite(laplacian, right, tolerance)
