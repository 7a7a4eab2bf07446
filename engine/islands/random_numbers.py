"""An island's random numbers: SplitMix64 (Steele, Lea and Flood 2014), whose state is one word."""

import numpy as np
from numpy.typing import NDArray

from ...common.compiled import inner_kernel


@inner_kernel(forceinline=True)
def draw(state: NDArray[np.uint64]) -> np.uint64:
    """Return 64 random bits."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed: np.uint64 = state[0]
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@inner_kernel(forceinline=True)
def below(state: NDArray[np.uint64], limit: int) -> int:
    """Return one of 0 to `limit` - 1, for a limit far below 2^32."""
    return int(np.int64((draw(state) >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32)))


@inner_kernel(forceinline=True)
def happens(state: NDArray[np.uint64], probability: float) -> bool:
    """Return True with this probability."""
    return bool(np.int64(draw(state) >> np.uint64(11)) * 2.0**-53 < probability)
