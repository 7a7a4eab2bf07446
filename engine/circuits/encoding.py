"""How feature values become the bits that networks read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import ArrayLike, NDArray

from ...common.arrays import aligned_zeros
from ...common.compiled import kernel
from ...common.intrinsics import operation, pointer, prefetch
from .bits import LANE_WORDS, Bits, bit_rows, read_only, words_for
from .simd import address, at_least, load, store

_SIDE = 16  # Values are transposed in square blocks of this size.


@dataclass(frozen=True)
class Encoding:
    """Turns feature values into bits. Each bit is one test on one feature.

    A bit is set when an odd number of its edges are at or below the value. So one edge makes a
    threshold, two make a bin or a category, and more make a digit of a bin's binary number.

    Attributes
    ----------
    features : ndarray of int32, shape (bits,)
        The column of the table that each bit tests.
    edges : ndarray of float32, shape (bits, most edges)
        Each bit's edges, in the feature's own units, in ascending order and padded with NaN.
    missing : ndarray of bool, shape (bits,)
        The bit's value when the feature is missing.
    """

    features: NDArray[np.int32]  # [bits]
    edges: NDArray[np.float32]  # [bits, most edges], ascending and then NaN
    missing: NDArray[np.bool_]  # [bits], what NaN gives

    def __len__(self) -> int:
        return len(self.features)

    def take(self, bits: ArrayLike) -> Self:
        """Select some bits.

        Parameters
        ----------
        bits : array_like of int
            Their indices.

        Returns
        -------
        Encoding
            The encoding of those bits, in that order.
        """
        chosen = np.asarray(bits, np.intp)
        return type(self)(self.features[chosen], self.edges[chosen], self.missing[chosen])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Concatenate encodings.

        Parameters
        ----------
        parts : sequence of Encoding
            Encodings of the same table.

        Returns
        -------
        Encoding
            All of their bits, in order.
        """
        width = max(part.edges.shape[1] for part in parts)
        edges = [
            np.pad(part.edges, ((0, 0), (0, width - part.edges.shape[1])), constant_values=np.nan)
            for part in parts
        ]
        return cls(
            np.concatenate([part.features for part in parts]),
            np.concatenate(edges),
            np.concatenate([part.missing for part in parts]),
        )

    def encode(self, values: ArrayLike) -> Bits:
        """Turn feature values into bits.

        Parameters
        ----------
        values : array_like, shape (rows, features)
            NaN is a missing value.

        Returns
        -------
        ndarray of uint64, shape (bits, words)
            A word holds one bit of 64 rows. The last words are padded with zeros.
        """
        table = np.asarray(values, np.float32)
        if len(self) and not 0 <= self.features.min() <= self.features.max() < table.shape[1]:
            raise ValueError(f"the encoding reads more than these {table.shape[1]} features")
        if not len(self) == len(self.edges) == len(self.missing):
            raise ValueError("the encoding's arrays differ in length")
        if not (table.flags.c_contiguous or table.flags.f_contiguous):
            table = np.ascontiguousarray(table)
        bits = bit_rows(len(self), words_for(len(table)))
        _encode(
            read_only(table.ravel(order="K")),
            len(table),
            table.shape[1] if table.flags.c_contiguous else 1,
            1 if table.flags.c_contiguous else len(table),
            read_only(np.ascontiguousarray(self.features, np.int32)),
            read_only(np.ascontiguousarray(self.edges, np.float32)),
            read_only(np.ascontiguousarray(self.missing, np.bool_)),
            aligned_zeros((_SIDE, 64), np.float32),
            bit_rows(len(self), LANE_WORDS),
            bits,
        )
        return bits


@operation(types.void)
def _transpose_block(
    builder: Any, values: Any, first: Any, stride: Any, columns: Any, row: Any
) -> None:
    """Copy 16 rows of 16 values into the 16 rows of `columns`, transposed, from `row` on."""
    real, index = ir.FloatType(), ir.IntType(64)
    vector = ir.VectorType(real, _SIDE)
    starts = [builder.add(first, builder.mul(stride, index(i))) for i in range(_SIDE)]
    lines = [builder.load(pointer(builder, values, at, real, vector), align=4) for at in starts]
    zips = [
        ir.Constant(
            ir.VectorType(ir.IntType(32), _SIDE),
            [half + i // 2 + i % 2 * _SIDE for i in range(_SIDE)],
        )
        for half in (0, _SIDE // 2)
    ]
    for _ in range(4):  # Four perfect shuffles are a transposition.
        pairs = zip(lines[: _SIDE // 2], lines[_SIDE // 2 :], strict=True)
        lines = [builder.shuffle_vector(a, b, order) for a, b in pairs for order in zips]
    for i, line in enumerate(lines):
        place = pointer(builder, columns, builder.add(row, index(64 * i)), real, vector)
        builder.store(line, place, align=4)


@kernel(_nrt=False)
def _encode(
    values: NDArray[np.float32],
    examples: int,
    row_stride: int,
    feature_stride: int,
    features: NDArray[np.int32],
    edges: NDArray[np.float32],
    missing: NDArray[np.bool_],
    columns: NDArray[np.float32],
    lanes: Bits,
    bits: Bits,
) -> None:
    """Work on 64 examples at a time, and gather whole `lanes` before writing to `bits`."""
    for word in range(bits.shape[1]):
        count = max(0, min(64, examples - 64 * word))
        real = ~np.uint64(0) >> np.uint64(64 - count) if count else np.uint64(0)
        by_squares = count == 64 and feature_stride == 1 and row_stride >= _SIDE
        first = 64 * word * row_stride
        low = high = 0  # `columns` holds these features.
        ahead = first + 64 * row_stride
        pace = 4 * row_stride // max(len(features), 1) + 1 if by_squares else 0
        for bit in range(len(features)):
            feature = features[bit]
            # The processor cannot predict the order in which blocks are read, so prefetch them.
            for _ in range(min(pace, 4)):
                prefetch(values, 4 * ahead)
                ahead += _SIDE
            if low <= feature < high:
                pass
            elif by_squares:
                low = min(feature, row_stride - _SIDE)
                high = low + _SIDE
                for row in range(0, 64, _SIDE):
                    _transpose_block(
                        values, first + row * row_stride + low, row_stride, columns, row
                    )
            else:
                low, high = feature, feature + 1
                for row in range(count):
                    columns[0, row] = values[
                        np.uint64(first + low * feature_stride + row * row_stride)
                    ]
            column = address(columns) + 256 * (feature - low)
            result = ~at_least(column, np.float32(-np.inf)) if missing[bit] else np.uint64(0)
            for edge in range(edges.shape[1]):
                if np.isnan(edges[bit, edge]):
                    break
                result ^= at_least(column, edges[bit, edge])
            lanes[bit, word % LANE_WORDS] = result & real
        if (word + 1) % LANE_WORDS == 0:
            for bit in range(len(features)):
                start = bit * bits.shape[1] + word + 1 - LANE_WORDS
                store(bits, start, load(lanes, bit * LANE_WORDS))
