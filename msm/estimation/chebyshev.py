"""Chebyshev polynomials of a sparse matrix, applied to many vectors at once in vector registers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from scipy.sparse import csr_array

from ...common.arrays import aligned_zeros
from ...common.compiled import kernel
from ...common.intrinsics import broadcast, operation, pointer
from ..trajectories import Floats, Ints
from .banded import bandwidth

PANEL = 16
_CACHED_STATES = 6_000
_FRONT_ROWS = 256


def is_long(matrix: csr_array) -> bool:
    """Tell whether a matrix is too large for the cache, while several of its bandwidths fit."""
    return bool(matrix.shape[0] > _CACHED_STATES > 4 * bandwidth(matrix))


class PanelMatrix:
    """A sparse matrix that multiplies blocks of vectors, a multiple of 16 at a time."""

    def __init__(self, matrix: csr_array) -> None:
        self.matrix = matrix
        self._rows = matrix.indptr, matrix.indices.astype(np.int32, copy=False), matrix.data
        self._band = bandwidth(matrix) if is_long(matrix) else 0
        # Twice the vectors at a time keep the adders busy, if the cache can hold them.
        self._lanes = PANEL * (2 if self._band or matrix.shape[0] <= _CACHED_STATES else 1)
        self._panels = aligned_zeros((2, matrix.shape[0] * self._lanes), np.float64)

    def apply_chebyshev(
        self, vectors: Floats, out: Floats, degree: int, centre: float = 0.0, radius: float = 1.0
    ) -> None:
        """Write ``T_degree((matrix - centre) / radius) @ vectors`` to `out`, which may be them."""
        n, width = vectors.shape
        depth = max(_CACHED_STATES // (self._band + _FRONT_ROWS), 1) if self._band else 1
        for first in range(0, width, self._lanes):
            lanes = min(self._lanes, width - first)
            even, odd = panels = self._panels[:, : n * lanes].reshape(2, n, lanes)
            even[:], odd[:] = vectors[:, first : first + lanes], 0
            for order in range(0, degree, depth):
                orders = order, min(order + depth, degree)
                _recur(*self._rows, even, odd, *orders, self._band, centre, radius)
            out[:, first : first + lanes] = panels[degree % 2]


def _row_step(lanes: int) -> Any:
    """Make the recurrence for one row of so many vectors: numba would keep its sums in memory."""

    @operation(types.void)
    def step(builder: Any, *arguments: Any) -> None:
        """Set ``previous[i] = scale * ((matrix - centre) @ current)[i] - previous[i]``."""
        columns, values, start, stop, current, previous, i, scale, centre = arguments
        real, index = ir.DoubleType(), ir.IntType(32)
        vector = ir.VectorType(real, lanes)

        def times(number: Any, row: Any) -> Any:
            loaded = builder.load(pointer(builder, current, row, vector, vector), align=8)
            return builder.fmul(broadcast(builder, number, lanes), loaded)

        total = cgutils.alloca_once_value(builder, vector([0.0] * lanes))
        with cgutils.for_range(builder, stop, start=start) as loop:
            column = builder.load(pointer(builder, columns, loop.index, index, index))
            value = builder.load(pointer(builder, values, loop.index, real, real))
            builder.store(builder.fadd(builder.load(total), times(value, column)), total)
        shifted = builder.fsub(builder.load(total), times(centre, i))
        scaled = builder.fmul(broadcast(builder, scale, lanes), shifted)
        place = pointer(builder, previous, i, vector, vector)
        builder.store(builder.fsub(scaled, builder.load(place, align=8)), place, align=8)

    return step


_single_step, _double_step = _row_step(PANEL), _row_step(2 * PANEL)


@kernel(_nrt=False)
def _recur(
    pointers: Ints,
    columns: Ints,
    values: Floats,
    even: Floats,
    odd: Floats,
    first: int,
    last: int,
    band: int,
    centre: float,
    radius: float,
) -> None:
    """Raise the polynomial from order `first` to `last`. Each order overwrites the last but one.

    The orders go down the rows together, each `band` rows behind the one before, so that all but
    the first find the matrix and the vectors in the cache.
    """
    n = len(even)
    for front in range(0, n + (last - first - 1) * band, _FRONT_ROWS):
        for order in range(first, last):
            current, previous = (odd, even) if order % 2 else (even, odd)
            scale, top = (2 if order else 1) / radius, front - (order - first) * band
            for i in range(max(top, 0), min(top + _FRONT_ROWS, n)):
                start, stop = pointers[i], pointers[i + 1]
                if even.shape[1] == PANEL:
                    _single_step(columns, values, start, stop, current, previous, i, scale, centre)
                else:
                    _double_step(columns, values, start, stop, current, previous, i, scale, centre)
