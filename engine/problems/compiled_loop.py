"""The loop of births for a problem whose functions are all compiled."""

import functools
import math
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.numpy_support import as_dtype

from ...common.intrinsics import operation
from .births import choose
from .island import BORN
from .problem import Problem


@operation(types.void)
def _copy_bytes(builder: Any, target: Any, source: Any, count: Any) -> None:
    """Copy memory. Assigning to a slice instead would add two seconds of compiling to each run."""
    pointers = (builder.inttoptr(at, ir.IntType(8).as_pointer()) for at in (target, source))
    cgutils.raw_memcpy(builder, *pointers, count, 1)


@functools.lru_cache(maxsize=32)
def compiled_loop(problem: Problem) -> Callable[..., None] | None:
    """Return a compiled loop that gives the same births as the Python one, or None.

    The loop keeps the genomes as padded rows of one table. It returns early at any unusual birth,
    such as a child too long for its row, and leaves that birth to Python. The result is None if the
    user's functions do not compile, or return the wrong types.
    """
    item_shape, crosses = problem.item_shape, problem.crosses
    try:
        genome = types.Array(numba.from_dtype(problem.dtype), 1 + len(item_shape), "C")
        mutate = _returning_genome(problem, "mutate", genome)
        cross = _returning_genome(problem, "cross", genome, genome) if crosses else None
        fitness = problem.functions["fitness"]
        if not isinstance(
            _return_type(fitness, genome), types.Float | types.Integer | types.Boolean
        ):
            return None
    except Exception:
        return None

    @numba.njit(nogil=True, no_cfunc_wrapper=True)
    def breed(table, lengths, scores, marks, counters, words, seed, rng, until):  # type: ignore[no-untyped-def]
        while counters[BORN] < until:
            parent, mate, loser = choose(scores, words, seed, 2 * counters[BORN])
            child = table[parent, : lengths[parent]].copy()
            if cross is not None and mate >= 0:
                child = cross(child, table[mate, : lengths[mate]].copy(), rng)
                if child.shape[1:] != item_shape:
                    return
            child = mutate(child, rng)
            if len(child) > table.shape[1] or child.shape[1:] != item_shape:
                return
            score = fitness(child.copy(), rng)
            if not score < math.inf:
                return
            _copy_bytes(table[loser], child, child.nbytes)
            lengths[loser], scores[loser], marks[loser] = len(child), score, marks[parent] + 1
            counters[BORN] += 1

    return cast(Callable[..., None], breed)


def _return_type(function: Any, *genomes: Any) -> Any:
    """Compile `function` for these genomes and a generator, and return the type of its result."""
    arguments = (*genomes, numba.typeof(np.random.default_rng(0)))
    function.compile(arguments)
    return function.overloads[arguments].signature.return_type


def _returning_genome(problem: Problem, name: str, *genomes: Any) -> Any:
    """Return the function `name`, made to return a contiguous array of the genomes' own type."""
    function, dtype = problem.functions[name], problem.dtype
    result = _return_type(function, *genomes)
    if result == genomes[0]:
        return function
    if result.ndim != genomes[0].ndim or not problem.accepts(as_dtype(result.dtype)):
        raise TypeError(f"{name} does not return a genome")
    is_whole = dtype.kind in "iu"

    def converted(*arguments: Any) -> Any:
        child = function(*arguments).copy()
        genome = child.astype(dtype)
        if is_whole and (genome != child).any():
            raise OverflowError
        return genome

    return numba.njit(converted)
