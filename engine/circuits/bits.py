"""Bit rows: one row of 64-bit words for each bit, with example r at bit r % 64 of word r // 64."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import aligned_zeros

Bits = NDArray[np.uint64]
Array = TypeVar("Array", bound=NDArray[Any])

LANE_WORDS = 8  # Rows are whole lanes: 512 bits, a cache line.


def words_for(examples: int) -> int:
    """Return the length of a row that holds this many examples."""
    return -(-examples // (64 * LANE_WORDS)) * LANE_WORDS


def bit_rows(rows: int, words: int) -> Bits:
    """Return rows of zeros that start on a cache line."""
    return aligned_zeros((rows, words), np.uint64)


def pack(flags: NDArray[np.bool_]) -> Bits:
    """Turn booleans of shape (rows, examples) into bit rows, padded with zeros."""
    bits = bit_rows(len(flags), words_for(flags.shape[1]))
    packed = np.packbits(flags, axis=1, bitorder="little")
    bits.view(np.uint8)[:, : packed.shape[1]] = packed
    return bits


def unpack(bits: Bits, examples: int) -> NDArray[np.bool_]:
    """Undo `pack` along the last axis."""
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=examples, bitorder="little").view(bool)


def read_only(array: Array) -> Array:
    """Return a read-only view, so that stored and fresh arrays share one compiled kernel."""
    view = array.view()
    view.flags.writeable = False
    return view
