"""Chebyshev polynomials of a sparse matrix, applied to 16 vectors at a time in vector registers."""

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

PANEL = 16
_CACHED_STATES = 12_000


class PanelMatrix:
    """A sparse matrix that multiplies blocks of vectors, a multiple of 16 at a time."""

    def __init__(self, matrix: csr_array) -> None:
        self.matrix = matrix
        self._rows = matrix.indptr, matrix.indices.astype(np.int32, copy=False), matrix.data
        self._order: Ints | slice = slice(None)
        self._panels = [aligned_zeros((matrix.shape[0], PANEL), np.float64) for _ in range(2)]

    def localise(self, modes: Floats) -> None:
        """Store together the states on which rough slow `modes` agree in sign.

        Most links are among those, so a product then reads from the cache. Each row keeps the
        order of its entries, and so no result changes by a bit.
        """
        if len(modes) > _CACHED_STATES and isinstance(self._order, slice):
            signs = (modes[:, :PANEL] > 0) @ (1 << np.arange(PANEL)[::-1])
            self._order = np.argsort(signs.astype(np.uint16), kind="stable")
            rows, places = self.matrix[self._order], np.argsort(self._order).astype(np.int32)
            self._rows = rows.indptr.astype(self._rows[0].dtype), places[rows.indices], rows.data

    def apply_chebyshev(
        self, vectors: Floats, out: Floats, degree: int, centre: float = 0.0, radius: float = 1.0
    ) -> None:
        """Write ``T_degree((matrix - centre) / radius) @ vectors`` to `out`, which may be them."""
        current, previous = self._panels
        for first in range(0, vectors.shape[1], PANEL):
            current[:], previous[:] = vectors[self._order, first : first + PANEL], 0
            for order in range(degree):
                _recur(*self._rows, current, previous, (2 if order else 1) / radius, centre)
                current, previous = previous, current
            out[self._order, first : first + PANEL] = current


@operation(types.UniTuple(types.float64, PANEL))
def _row_times_panel(
    builder: Any, columns: Any, values: Any, start: Any, stop: Any, panel: Any
) -> Any:
    """Return the tuple ``values[start:stop] @ panel[columns[start:stop]]``, for int32 columns.

    numba itself would keep the 16 sums in memory.
    """
    real, index = ir.DoubleType(), ir.IntType(32)
    vector = ir.VectorType(real, PANEL)
    total = cgutils.alloca_once_value(builder, vector([0.0] * PANEL))
    with cgutils.for_range(builder, stop, start=start) as loop:
        column = builder.load(pointer(builder, columns, loop.index, index, index))
        value = builder.load(pointer(builder, values, loop.index, real, real))
        row = builder.load(pointer(builder, panel, column, vector, vector), align=8)
        term = builder.fmul(broadcast(builder, value, PANEL), row)
        builder.store(builder.fadd(builder.load(total), term), total)
    sums = [builder.extract_element(builder.load(total), index(lane)) for lane in range(PANEL)]
    return cgutils.pack_array(builder, sums)


@kernel
def _recur(
    pointers: Ints,
    columns: Ints,
    values: Floats,
    current: Floats,
    previous: Floats,
    scale: float,
    centre: float,
) -> None:
    """Overwrite `previous` with ``scale * (matrix - centre) @ current - previous``."""
    for i in range(len(current)):
        sums = _row_times_panel(columns, values, pointers[i], pointers[i + 1], current)
        for lane in range(PANEL):
            previous[i, lane] = scale * (sums[lane] - centre * current[i, lane]) - previous[i, lane]
