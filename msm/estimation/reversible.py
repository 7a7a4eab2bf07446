"""The reversible maximum-likelihood estimate, by Newton's method.

The optimum has flows ``x_ij = (c_ij + c_ji) / (exp(u_i) + exp(u_j))``, where `u` minimises the
convex ``sum_ij c_ij ln(1 + exp(u_j - u_i))``. Its Hessian is a sparse graph Laplacian, so a few
Newton steps replace the thousands of fixed-point sweeps that slow processes otherwise need.
"""

import numpy as np
from scipy.sparse import csr_array

from ..trajectories import Floats, Ints
from .counts import row_of_entries, tidy
from .failures import NumericalError
from .linear import solve_laplacian

# The relative residual of each linear solve, and the square of a Newton step that ends the search.
_TOLERANCES, _QUICK_TOLERANCES = (1e-6, 1e-10), (1e-3, 1e-6)
_MAX_STEPS = 200
_LONGEST_STEP = 30.0


def reversible_flows(counts: csr_array, groups: Ints | None = None) -> csr_array:
    """Return the symmetric ``pi_i T_ij`` of strongly connected `counts`; it sums to 1.

    The chain's `linked_groups` ask for a quicker solve, which is good to about six digits.
    """
    residual, tolerance = _TOLERANCES if groups is None else _QUICK_TOLERANCES
    rows, columns = row_of_entries(counts), counts.indices
    n = counts.shape[0]
    moves = np.where(rows == columns, 0, counts.data)

    def like_counts(values: Floats) -> csr_array:
        return csr_array((values, columns, counts.indptr), shape=counts.shape)

    def loss(u: Floats) -> float:
        return float(moves @ np.log1p(np.exp((u[columns] - u[rows]).clip(max=700))))

    u = np.zeros(n)
    for _ in range(_MAX_STEPS):
        share = 1 / (1 + np.exp((u[rows] - u[columns]).clip(max=700)))
        pull = like_counts(moves * share)
        inward, outward = pull.sum(axis=0), pull.sum(axis=1)
        if np.all(np.abs(outward - inward) <= 1e-14 * outward):
            break
        weights = like_counts(pull.data * (1 - share + 1e-12))
        step = solve_laplacian(weights + weights.T, outward - inward, residual, groups)
        length = float(np.abs(step).max())
        scale = min(1.0, _LONGEST_STEP / length) if length else 1.0
        if length > 0.1:  # Shorter steps are inside the region where Newton's method descends.
            before = loss(u)
            while scale * length > 0.1 and loss(u + scale * step) > before:
                scale /= 2
        u += scale * step
        if length**2 < tolerance:  # The error left is about the square of the last step.
            break
    else:
        raise NumericalError("the reversible estimate did not converge")
    growth = np.exp((u - u.min()).clip(max=600))
    half = like_counts(counts.data / (growth[rows] + growth[columns]))
    return symmetrised_flows(half)


def symmetrised_flows(counts: csr_array) -> csr_array:
    """Return ``C + C^T``, scaled to sum to 1."""
    return tidy((counts + counts.T) / (2 * counts.sum()))
