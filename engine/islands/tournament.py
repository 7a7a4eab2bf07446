"""Tournament selection."""

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import inner_kernel
from .random_numbers import below


@inner_kernel(forceinline=True)
def tournament(
    fitness: NDArray[np.float64], size: int, random: NDArray[np.uint64], sign: float
) -> int:
    """Return the best (or, with sign -1, the worst) of `size` random members; the first if tied."""
    chosen, best = 0, -np.inf
    for _ in range(size):
        member = below(random, len(fitness))
        score = sign * fitness[np.uint64(member)]
        chosen, best = member if score > best else chosen, max(score, best)
    return chosen
