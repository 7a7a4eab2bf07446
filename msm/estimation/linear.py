"""Sparse, symmetric positive definite systems."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array, diags_array

from ..trajectories import Floats, Ints
from .banded import band_solver, is_narrow
from .counts import components, row_of_entries

_LEAST_STATES, _MOST_GROUPS = 1500, 3000


def solve_definite(
    matrix: csr_array, right: Floats, tolerance: float, groups: Ints | None = None
) -> Floats:
    """Solve ``matrix @ x = right`` for one column or several, to this relative residual.

    With the `linked_groups` of a chain, its slow processes no longer slow the solver down.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    if is_narrow(matrix):
        return band_solver(matrix)(right)
    scale = partial(np.multiply, 1 / matrix.diagonal())
    # Given matrices, cg would spend most of a small solve on wrapping each product.
    product, guess = (
        LinearOperator(matrix.shape, apply, dtype=float)
        for apply in (matrix.__matmul__, scale if groups is None else _two_level(matrix, groups))
    )
    columns = right.reshape(len(right), -1).T
    solutions = [cg(product, column, rtol=tolerance, M=guess)[0] for column in columns]
    return np.transpose(solutions).reshape(right.shape)


def laplacian_of(weights: csr_array) -> csr_array:
    """Return ``diag(row sums) - weights``. Self-loops go first, as they would only cancel."""
    loops = weights.diagonal()
    links = weights - diags_array(loops) if loops.any() else weights
    return csr_array(diags_array(links.sum(axis=1)) - links)


def solve_laplacian(
    weights: csr_array, right: Floats, tolerance: float, groups: Ints | None = None
) -> Floats:
    """Solve ``laplacian_of(weights) @ x = right`` up to a constant; `right` sums to zero."""
    laplacian = laplacian_of(weights)
    degree = laplacian.diagonal()
    degree[degree.argmax()] *= 2  # Ties one state down, which removes the free constant.
    laplacian.setdiag(degree)
    return solve_definite(laplacian, right, tolerance, groups)


def linked_groups(weights: csr_array) -> Ints | None:
    """Put the states of a large, connected chain into a few hundred groups that mix quickly.

    Each state joins the neighbour to which it is most strongly linked, and then so does each group.
    A small chain needs no groups, and gets None.
    """
    if weights.shape[0] < _LEAST_STATES:
        return None
    # A dense solve between so many groups costs about as much as one product with the chain.
    groups, most = None, min(weights.nnz**0.5, _MOST_GROUPS)
    while (n := weights.shape[0]) > most:
        rows, columns = row_of_entries(weights), weights.indices
        # Dividing by the neighbour's total keeps a busy state from gathering all the others.
        strength = weights.data * (rows != columns) / np.sqrt(weights.sum(axis=1))[columns]
        strongest = np.flatnonzero(
            strength == np.maximum.reduceat(strength, weights.indptr[:-1])[rows]
        )
        partners = columns[strongest[np.searchsorted(strongest, weights.indptr[:-1])]]
        joined = components(_one_per_row(partners, n), directed=False)[1]
        groups = joined if groups is None else joined[groups]
        weights = _summed(weights, joined)
    return groups


def _one_per_row(columns: Ints, width: int) -> csr_array:
    rows = len(columns)
    return csr_array((np.ones(rows), columns, np.arange(rows + 1, dtype=np.int32)), (rows, width))


def _summed(matrix: csr_array, groups: Ints) -> csr_array:
    members = _one_per_row(groups, groups.max() + 1)
    return members.T.tocsr() @ matrix @ members


def _two_level(matrix: csr_array, groups: Ints) -> Callable[[Floats], Floats]:
    """Return a preconditioner that solves exactly between the groups, and scales within them."""
    from scipy.linalg import cho_factor, cho_solve

    diagonal, between = matrix.diagonal(), _summed(matrix, groups).toarray()
    # The sums cancel within a group, and their rounding errors must not make this indefinite.
    factor = cho_factor(between + np.diag(1e-12 * np.bincount(groups, diagonal)))

    def apply(residual: Floats) -> Floats:
        coarse = cho_solve(factor, np.bincount(groups, residual), check_finite=False)
        guess: Floats = residual / diagonal + coarse[groups]
        return guess

    return apply
