"""Writing numba intrinsics in LLVM vectors, which compile for any processor."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)


def operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from ``emit(builder, *values)``, which writes its LLVM instructions.

    Integers reach `emit` as 64-bit words, and arrays as the address of their data.
    """

    def plain(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            return builder.ptrtoint(context.make_array(kind)(context, builder, value).data, _WORD)
        if isinstance(kind, types.Integer):
            return context.cast(builder, value, kind, types.int64)
        return value

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            pairs = zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
            value = emit(builder, *(plain(context, builder, *pair) for pair in pairs))
            return context.get_dummy_value() if result == types.void else value

        def declare(typing_context: Any, *arguments: Any) -> Any:
            return result(types.StarArgTuple.from_types(arguments)), generate

        declare.__name__, declare.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(declare)

    return decorate


def pointer(builder: Any, address: Any, index: Any, element: Any, vector: Any) -> Any:
    """Emit a pointer to the `vector` that starts at `element` number `index` from `address`."""
    first = builder.gep(builder.inttoptr(address, element.as_pointer()), [index])
    return builder.bitcast(first, vector.as_pointer())


def broadcast(builder: Any, value: Any, count: int) -> Any:
    """Emit a vector of `count` copies of `value`."""
    empty = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    single = builder.insert_element(empty, value, ir.IntType(32)(0))
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), count), None)
    return builder.shuffle_vector(single, empty, zeros)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's own intrinsics."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


@operation(types.void)
def prefetch(builder: Any, array: Any, byte: Any) -> None:
    """Prefetch a byte of `array` into the CPU cache. An index beyond its end is harmless."""
    place = pointer(builder, array, byte, ir.IntType(8), ir.IntType(8))
    options = [ir.IntType(32)(option) for option in (0, 2, 1)]  # to read, into level 2, as data
    kind = ir.FunctionType(ir.VoidType(), [place.type, *(option.type for option in options)])
    builder.call(builder.module.declare_intrinsic("llvm.prefetch", fnty=kind), [place, *options])
