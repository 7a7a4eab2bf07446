"""An order of the microstates that follows from their counts alone, never from their labels.

Working in this order makes every rounding error and every tie fall the same way however the user
numbered the states. Only states that the counts cannot tell apart keep their given order.
"""

import numpy as np
from scipy.sparse import csr_array

from ..trajectories import Ints
from .counts import row_of_entries, submatrix

_MAX_ROUNDS = 50


def canonical_order(matrix: csr_array) -> Ints:
    """Sort states by a hash of their surroundings, then bring neighbours close in memory."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    n = matrix.shape[0]
    weights = _scramble(matrix.data.view(np.uint64))
    weights[row_of_entries(matrix) == matrix.indices] += np.uint64(1)
    graph = csr_array((weights, matrix.indices, matrix.indptr), shape=matrix.shape)
    colours, distinct = _scramble(np.ones(n, np.uint64)), 1
    for _ in range(_MAX_ROUNDS):  # Colour refinement; integer sums are the same in any order.
        colours = _scramble(colours + _scramble(graph @ colours + _scramble(graph.T @ colours)))
        before, distinct = distinct, 1 + int(np.count_nonzero(np.diff(np.sort(colours))))
        if distinct in (before, n):
            break
    order = np.argsort(colours, kind="stable")
    result: Ints = order[reverse_cuthill_mckee(submatrix(matrix, order))]
    return result


def _scramble(values: Ints) -> Ints:
    """The finaliser of SplitMix64."""
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    scrambled: Ints = values ^ (values >> 31)
    return scrambled
