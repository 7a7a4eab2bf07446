"""How many of some rows have each input set, for 512 inputs at a time.

Rows are added up in vertical binary counters: plane k holds bit k of all 512 counts. So a row
costs a few logic instructions, however many of its inputs are set.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from ...common.compiled import inner_kernel, kernel
from ...common.intrinsics import broadcast, operation, pointer
from ..circuits.bits import LANE_WORDS, Bits, bit_rows, read_only
from ..circuits.simd import load, splat, store

CHUNK = 64 * LANE_WORDS  # Inputs counted at a time.
GROUP = 16  # Rows added at a time.
PLANES = 16


def by_row(bits: Bits) -> Bits:
    """Turn bit rows into shape (chunks, examples + 1, 8). The extra example has no bit set.

    Place p of chunk c holds bit ``p * chunks + c``, so each chunk samples all the features.
    """
    chunks, rows = -(-len(bits) // CHUNK), 64 * bits.shape[1] + 1
    turned = bit_rows(chunks * rows, LANE_WORDS).reshape(chunks, rows, LANE_WORDS)
    _transpose(read_only(bits), turned, bit_rows(64, LANE_WORDS))
    return turned


def _where_set(builder: Any, word: Any, amount: Any, element: Any) -> Any:
    """Emit 64 elements: `amount` for each bit that is set in `word`, and 0 for the others."""
    chosen = builder.bitcast(word, ir.VectorType(ir.IntType(1), 64))
    amounts = broadcast(builder, builder.trunc(amount, element), 64)
    return builder.select(chosen, amounts, amounts.type(None))


@operation(types.void)
def add_to_bytes(builder: Any, array: Any, start: Any, word: Any, amount: Any) -> None:
    """Add `amount` to ``array[start + i]`` for each bit i that is set in `word`."""
    byte = ir.IntType(8)
    place = pointer(builder, array, start, byte, ir.VectorType(byte, 64))
    added = builder.add(builder.load(place, align=1), _where_set(builder, word, amount, byte))
    builder.store(added, place, align=1)


@operation(types.void)
def _read_counters(builder: Any, planes: Any, depth: Any, word: Any, counts: Any) -> None:
    """Write out the 64 counts that one `word` of the first `depth` planes holds."""
    whole, count = ir.IntType(64), ir.IntType(16)
    vector = ir.VectorType(count, 64)
    total = cgutils.alloca_once_value(builder, vector(None))
    with cgutils.for_range(builder, depth) as loop:
        at = builder.add(builder.mul(loop.index, whole(LANE_WORDS)), word)
        digits = builder.load(pointer(builder, planes, at, whole, whole))
        value = _where_set(builder, digits, builder.shl(whole(1), loop.index), count)
        builder.store(builder.or_(builder.load(total), value), total)
    builder.store(builder.load(total), pointer(builder, counts, word, vector, vector), align=2)


@operation(types.void)
def _swap_blocks(builder: Any, square: Any, upper: Any, half: Any, low: Any) -> None:
    """Do one step of eight 64 x 64 bit transpositions, on lanes `upper` and ``upper + half``."""
    word = ir.IntType(64)
    lane = ir.VectorType(word, LANE_WORDS)
    places = [pointer(builder, square, i, lane, lane) for i in (upper, builder.add(upper, half))]
    a, b = (builder.load(place, align=8) for place in places)
    shift, mask = (broadcast(builder, value, LANE_WORDS) for value in (half, low))
    swapped = builder.and_(builder.xor(builder.lshr(a, shift), b), mask)
    builder.store(builder.xor(a, builder.shl(swapped, shift)), places[0], align=8)
    builder.store(builder.xor(b, swapped), places[1], align=8)


@kernel(_nrt=False)
def _transpose(bits: Bits, turned: Bits, square: Bits) -> None:
    chunks, words = len(turned), bits.shape[1]
    for chunk in range(chunks):
        for word in range(0, words, LANE_WORDS):
            for part in range(LANE_WORDS):
                for i in range(64):
                    bit = (64 * part + i) * chunks + chunk
                    lane = load(bits, bit * words + word) if bit < len(bits) else splat(0)
                    store(square, i * LANE_WORDS, lane)
                half, low = 32, 0xFFFFFFFF
                while half:
                    for pair in range(32):
                        _swap_blocks(square, pair + (pair & -half), half, low)
                    half //= 2
                    low ^= low << half
                for w in range(LANE_WORDS):
                    for i in range(64):
                        turned[chunk, 64 * (word + w) + i, part] = square[i, w]


@inner_kernel()
def _add(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """Return the sum and the carry of a full adder."""
    return a ^ b ^ c, (a & b) | ((a ^ b) & c)


@kernel(_nrt=False)
def count_inputs(
    chunk: Bits, offsets: NDArray[np.uint32], planes: Bits, counts: NDArray[np.uint16]
) -> None:
    """Count inputs over the rows of `chunk` at word `offsets`, a multiple of 16 of them.

    `counts` takes the first inputs, a multiple of 64 of them.
    """
    depth = 4
    while len(offsets) >> depth:
        depth += 1
    ones = twos = fours = eights = splat(0)
    for plane in range(4, depth):
        store(planes, plane * LANE_WORDS, ones)
    for start in range(0, len(offsets), GROUP):
        at = offsets[start:]
        ones, a = _add(ones, load(chunk, at[0]), load(chunk, at[1]))
        ones, b = _add(ones, load(chunk, at[2]), load(chunk, at[3]))
        twos, c = _add(twos, a, b)
        ones, a = _add(ones, load(chunk, at[4]), load(chunk, at[5]))
        ones, b = _add(ones, load(chunk, at[6]), load(chunk, at[7]))
        twos, d = _add(twos, a, b)
        fours, e = _add(fours, c, d)
        ones, a = _add(ones, load(chunk, at[8]), load(chunk, at[9]))
        ones, b = _add(ones, load(chunk, at[10]), load(chunk, at[11]))
        twos, c = _add(twos, a, b)
        ones, a = _add(ones, load(chunk, at[12]), load(chunk, at[13]))
        ones, b = _add(ones, load(chunk, at[14]), load(chunk, at[15]))
        twos, d = _add(twos, a, b)
        fours, f = _add(fours, c, d)
        eights, carry = _add(eights, e, f)
        for plane in range(4, depth):
            digits = load(planes, plane * LANE_WORDS)
            store(planes, plane * LANE_WORDS, digits ^ carry)
            carry &= digits
    store(planes, 0, ones)
    store(planes, LANE_WORDS, twos)
    store(planes, 2 * LANE_WORDS, fours)
    store(planes, 3 * LANE_WORDS, eights)
    for word in range(len(counts) // 64):
        _read_counters(planes, depth, word, counts)
