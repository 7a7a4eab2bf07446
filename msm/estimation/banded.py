"""Direct solves for long, thin chains, on which iterative methods crawl."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from ..trajectories import Floats
from .counts import row_of_entries

_MAX_FILL = 8


def bandwidth(matrix: csr_array) -> int:
    """Return how far from the diagonal a symmetric matrix has entries."""
    rows = np.flatnonzero(np.diff(matrix.indptr))
    return int((np.maximum.reduceat(matrix.indices, matrix.indptr[rows]) - rows).max())


def is_narrow(matrix: csr_array) -> bool:
    """Tell whether the band of a symmetric matrix holds only a few times its non-zeros."""
    width = bandwidth(matrix) + 1
    return bool(width * matrix.shape[0] <= _MAX_FILL * matrix.nnz and 20 * width < matrix.shape[0])


def band_solver(matrix: csr_array) -> Callable[[Floats], Floats]:
    """Factorise a positive definite matrix, and return the function that applies its inverse."""
    from scipy.linalg import cho_solve_banded, cholesky_banded

    below = row_of_entries(matrix) - matrix.indices
    lower = below >= 0
    band = np.zeros((below.max() + 1, matrix.shape[0]))
    band[below[lower], matrix.indices[lower]] = matrix.data[lower]
    factor = cholesky_banded(band, lower=True)
    return lambda right: cho_solve_banded((factor, True), right, check_finite=False)
