"""Numba intrinsics on lanes: vectors of eight 64-bit words, which hold 512 examples.

Lanes are plain LLVM vectors, so the same code becomes one AVX-512 register, two AVX2 registers or
four NEON registers. `load` and `store` take a contiguous array, or its address, and check nothing.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from ...common.intrinsics import broadcast, call, operation, pointer
from .bits import LANE_WORDS

_WORD = ir.IntType(64)
_LANE = ir.VectorType(_WORD, LANE_WORDS)


class _LaneType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lane")


lane = _LaneType()


@register_model(_LaneType)
class _LaneModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LANE)


@operation(types.int64)
def address(builder: Any, array: Any) -> Any:
    """Return the address of an array's data."""
    return array


@operation(lane)
def load(builder: Any, row: Any, word: Any) -> Any:
    """Return the lane of `row` that starts at `word`."""
    return builder.load(pointer(builder, row, word, _WORD, _LANE), align=8)


@operation(types.void)
def store(builder: Any, row: Any, word: Any, value: Any) -> None:
    """Write the lane of `row` that starts at `word`."""
    builder.store(value, pointer(builder, row, word, _WORD, _LANE), align=8)


@operation(lane)
def splat(builder: Any, word: Any) -> Any:
    """Return a lane of eight equal words."""
    return broadcast(builder, word, LANE_WORDS)


@operation(lane)
def lookup(builder: Any, table: Any, *inputs: Any) -> Any:
    """Apply a truth table to every example: input j is bit j of the table's row number."""
    bits = [builder.and_(builder.lshr(table, _WORD(r)), _WORD(1)) for r in range(2 ** len(inputs))]
    level = [broadcast(builder, builder.neg(bit), LANE_WORDS) for bit in bits]
    for choice in inputs:  # A tree of bitwise selects, each one vpternlog or one NEON bsl.
        level = [
            builder.xor(low, builder.and_(choice, builder.xor(low, high)))
            for low, high in zip(level[::2], level[1::2], strict=True)
        ]
    return level[0]


@operation(lane)
def popcounts(builder: Any, value: Any) -> Any:
    """Count the set bits of each word."""
    return call(builder, "llvm.ctpop.v8i64", _LANE, value)


@operation(types.int64)
def total(builder: Any, value: Any) -> Any:
    """Add up the words of a lane."""
    return call(builder, "llvm.vector.reduce.add.v8i64", _WORD, value)


@operation(types.uint64)
def at_least(builder: Any, values: Any, edge: Any) -> Any:
    """Return a word whose bit i says whether ``values[i] >= edge``, for 64 float32 values."""
    floats = ir.VectorType(ir.FloatType(), 64)
    loaded = builder.load(pointer(builder, values, _WORD(0), ir.FloatType(), floats), align=4)
    return builder.bitcast(builder.fcmp_ordered(">=", loaded, broadcast(builder, edge, 64)), _WORD)


@operation(types.uint64)
def flagged(builder: Any, values: Any, first: Any, flag: Any) -> Any:
    """Return a word whose bit i says whether ``values[first + i] & flag``, for int32 values."""
    item = ir.IntType(32)
    items = ir.VectorType(item, 64)
    loaded = builder.load(pointer(builder, values, first, item, items), align=4)
    masked = builder.and_(loaded, broadcast(builder, builder.trunc(flag, item), 64))
    return builder.bitcast(builder.icmp_unsigned("!=", masked, ir.Constant(items, None)), _WORD)


@operation(types.int64)
def trailing_zeros(builder: Any, word: Any) -> Any:
    """Return the place of a word's lowest set bit."""
    return builder.cttz(word, ir.IntType(1)(0))


def _overload_binary(symbol: Any, instruction: str) -> None:
    apply = operation(lane)(lambda builder, left, right: getattr(builder, instruction)(left, right))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == lane else None)


for _symbol, _instruction in [("and", "and_"), ("or", "or_"), ("xor", "xor"), ("add", "add")]:
    _overload_binary(getattr(operator, f"__{_symbol}__"), _instruction)
    _overload_binary(getattr(operator, f"__i{_symbol}__"), _instruction)
overload(operator.invert)(lambda a: (lambda a: a ^ splat(-1)) if a == lane else None)
