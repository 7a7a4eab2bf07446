"""Numba intrinsics on vectors of words, each of which holds one episode's network states.

A vector is 128 bytes of 32-bit or 64-bit words. As a plain LLVM vector it suits any processor.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from ...common.intrinsics import broadcast, call, operation, pointer
from .genes import CHANCE_BITS

VECTOR_BYTES = 128
_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, bits: int) -> None:
        super().__init__(f"Episodes{bits}")
        self.bits = bits


def _llvm_type(bits: int) -> Any:
    return ir.VectorType(ir.IntType(bits), 8 * VECTOR_BYTES // bits)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _llvm_type(numba_type.bits))


def _address(context: Any, builder: Any, kind: Any, array: Any, first: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [first]), _llvm_type(kind.dtype.bitwidth).as_pointer())


def _spread(builder: Any, value: Any, vector: Any) -> Any:
    """Emit `value` as a vector, if it is one integer."""
    if value.type == vector:
        return value
    resize = builder.trunc if value.type.width > vector.element.width else builder.zext
    return broadcast(builder, resize(value, vector.element), vector.count)


@_intrinsic
def load(typing: Any, words: Any, first: Any) -> Any:
    """Return the vector of `words` that starts at `first`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, words, *values), align=4)

    return _VectorType(words.dtype.bitwidth)(words, types.int64), emit


@_intrinsic
def store(typing: Any, words: Any, first: Any, vector: Any) -> Any:
    """Write the vector of `words` that starts at `first`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, words, *values[:2]), align=4)

    return types.void(words, types.int64, vector), emit


@_intrinsic
def zeros_like(typing: Any, vector: Any) -> Any:
    return vector(vector), lambda *_: ir.Constant(_llvm_type(vector.bits), None)


@_intrinsic
def pick(typing: Any, into: Any, source: Any, rotation: Any, mask: Any) -> Any:
    """Return `into`, ORed with the bits `mask` of `source` rotated right by `rotation`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0].type
        old, word, amount, bits = (_spread(builder, value, vector) for value in values)
        rotated = call(
            builder, f"llvm.fshr.v{vector.count}i{into.bits}", vector, word, word, amount
        )
        return builder.or_(old, builder.and_(rotated, bits))

    return into(into, source, rotation, mask), emit


@_intrinsic
def fire(typing: Any, into: Any, chances: Any, counter: Any, mask: Any) -> Any:
    """Return `into`, with the bits `mask` set in word i with probability ``chances[i] / 128``.

    The random number for word i is a hash (Wellons's lowbias32) of ``counter + i``.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0].type
        narrow = ir.VectorType(ir.IntType(32), vector.count)
        noise = _spread(builder, values[2], narrow)
        noise = builder.add(noise, ir.Constant(narrow, list(range(vector.count))))
        for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
            noise = builder.xor(noise, builder.lshr(noise, ir.Constant(narrow, shift)))
            noise = builder.mul(noise, ir.Constant(narrow, factor))
        noise = builder.lshr(noise, ir.Constant(narrow, 32 - CHANCE_BITS))
        fired = builder.icmp_unsigned("<", noise, builder.trunc(values[1], narrow))
        raised = builder.or_(values[0], _spread(builder, values[3], vector))
        return builder.select(fired, raised, values[0])

    return into(into, chances, counter, mask), emit


@operation(types.uint64)
def bit_plane(builder: Any, sites: Any, first: Any, bit: Any) -> Any:
    """Return a word whose bit i is bit `bit` of ``sites[first + i]``, for 16 sites."""
    site = ir.IntType(16)
    vector = ir.VectorType(site, 16)
    loaded = builder.load(pointer(builder, sites, first, site, vector), align=2)
    masked = builder.and_(loaded, _spread(builder, builder.shl(bit.type(1), bit), vector))
    flags = builder.icmp_unsigned("!=", masked, ir.Constant(vector, None))
    return builder.zext(builder.bitcast(flags, site), ir.IntType(64))


@operation(types.int64)
def call_address(builder: Any, address: Any, *arguments: Any) -> Any:
    """Call the C function at `address`, which takes integers and pointers."""
    signature = ir.FunctionType(address.type, [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(address, signature.as_pointer()), arguments)
