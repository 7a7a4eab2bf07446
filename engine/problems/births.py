"""The random choices of a birth, which depend only on the island's key and the birth's number.

There is therefore no generator state to save. An island can be checkpointed while a user's function
is running, and a birth that failed can be repeated exactly.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from ...common.compiled import inner_kernel, kernel
from ..islands.random_numbers import draw, happens
from ..islands.tournament import tournament

#: Indices into the array `words` of `choose`. Item 0 is the state of its random numbers.
_KEY, _TOURNAMENT, _CROSSOVER = 1, 2, 3
_CERTAIN = 1 << 53


@inner_kernel(forceinline=True)
def restart(random: NDArray[np.uint64], key: int, event: int) -> None:
    """Seed `random` for an event. Birth n is event 2n, and the nth other scoring is 2n + 1."""
    random[0] = np.uint64(key) ^ np.uint64(event)
    random[0] = draw(random) + np.uint64(key)


def choice_settings(key: int, tournament: int, crossover_rate: float) -> NDArray[np.uint64]:
    """Pack the settings of `choose` into one array, which makes each call from Python faster."""
    return np.array([0, key, tournament, round(crossover_rate * _CERTAIN)], np.uint64)


def seedable_generator() -> tuple[np.random.Generator, NDArray[np.uint64]]:
    """Return a generator and its state, which a kernel sets 50 times faster than NumPy can."""
    bits = np.random.SFC64(0)
    # SFC64 keeps four words, and then half a word that it has drawn but not used.
    state = (ctypes.c_uint64 * 5).from_address(bits.ctypes.state_address)
    return np.random.Generator(bits), np.ctypeslib.as_array(state)


@kernel(_nrt=False, nogil=False)
def choose(
    fitness: NDArray[np.float64], words: NDArray[np.uint64], seed: NDArray[np.uint64], event: int
) -> tuple[int, int, int]:
    """Seed the user's generator. Return a parent, its mate or -1, and the member that dies."""
    restart(words, words[_KEY], event)
    for word in range(4):
        seed[word] = draw(words)
    seed[4] = 0
    size = int(np.int64(words[_TOURNAMENT]))
    parent, loser = tournament(fitness, size, words, 1.0), tournament(fitness, size, words, -1.0)
    crosses = happens(words, words[_CROSSOVER] / _CERTAIN)
    return parent, tournament(fitness, size, words, 1.0) if crosses else -1, loser


def unchecked_choose(*arguments: Any) -> Callable[..., tuple[int, int, int]]:
    """Return `choose` for arguments of just these types. Not checking them halves a call's time."""
    function: Any = choose
    if hasattr(function, "compile"):  # It is plain Python under NUMBA_DISABLE_JIT.
        function = function.compile(tuple(map(numba.typeof, arguments)))
    return function  # type: ignore[no-any-return]
