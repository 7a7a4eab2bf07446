"""The algebra of truth tables: which inputs matter, and short sums of products."""

import functools
import itertools
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .networks import MAX_ARITY, Networks

#: For each input, the rows of a table in which it is set.
_ROWS_WITH = [sum(1 << row for row in range(64) if row >> j & 1) for j in range(MAX_ARITY)]

Term = tuple[tuple[int, bool], ...]  # (input, the value that it must have)


def without_idle_inputs(networks: Networks) -> Networks:
    """Return equivalent networks in which each input that has no effect reads an unused state.

    That includes a repeated input, and any state that a network of one step reads.
    """
    inputs, tables = networks.inputs, networks.tables
    whole = np.uint64(2**2 ** inputs.shape[1] - 1)
    single_step = networks.steps[networks.owners] == 1

    def fixed(j: int, value: bool) -> NDArray[np.uint64]:
        half = (tables >> np.uint64(value << j)) & ~np.uint64(_ROWS_WITH[j]) & whole
        return np.asarray(half | half << np.uint64(1 << j))

    for j in range(inputs.shape[1]):
        tables = np.where(single_step & (inputs[:, j] < 0), fixed(j, False), tables & whole)
        for earlier in range(j):
            rows = np.uint64(_ROWS_WITH[earlier])
            tied = fixed(j, True) & rows | fixed(j, False) & ~rows
            tables = np.where(inputs[:, j] == inputs[:, earlier], tied, tables)
    idle = np.column_stack([fixed(j, False) == tables for j in range(inputs.shape[1])])
    return replace(
        networks,
        inputs=np.where(idle, ~(networks.targets.max(initial=0) + 1), inputs),
        tables=tables,
    )


@functools.cache
def terms_of(table: int, arity: int) -> list[Term]:
    """Cover a table's set rows with few and short products, greedily."""
    fitting = [cube for cube in _cubes(arity) if not cube[0] & ~table]
    terms = []
    while table:
        rows, term = max(fitting, key=lambda cube: (cube[0] & table).bit_count())
        terms.append(term)
        table &= ~rows
    return terms


@functools.cache
def _cubes(arity: int) -> list[tuple[int, Term]]:
    """List every product and the rows that it covers, shortest first."""
    cubes = []
    for values in itertools.product((None, True, False), repeat=arity):
        term = tuple((j, value) for j, value in enumerate(values) if value is not None)
        rows = 2**2**arity - 1
        for j, value in term:
            rows &= _ROWS_WITH[j] if value else ~_ROWS_WITH[j]
        cubes.append((rows, term))
    return sorted(cubes, key=lambda cube: len(cube[1]))
