"""Whole rows of int16 units as single values in a kernel, so that they stay in SIMD registers.

LLVM turns each operation into the instructions of whichever CPU runs it. Integers give the same
result on all of them.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, register_model

from slide_env._utils.jit import inline

# numba's own annotation keeps the first argument, which callers omit.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _intrinsic
_SUMS = 8  # the int32 lanes in which products are added up


class Vector(types.Type):  # type: ignore[misc,unused-ignore]
    def __init__(self, bits: int, count: int) -> None:
        super().__init__(f"Vector(int{bits}, {count})")  # type: ignore[no-untyped-call,unused-ignore]
        self.llvm = ir.VectorType(ir.IntType(bits), count)


@register_model(Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc,unused-ignore]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)  # type: ignore[no-untyped-call,unused-ignore]


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    array = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    start = builder.gep(array.data, [builder.mul(row, row.type(kind.count))])
    return builder.bitcast(start, kind.as_pointer())


def _lanes(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, Vector(32, len(lanes)).llvm([*lanes]))


@intrinsic
def load(typing: Any, table: Any, row: Any, blocks: Any) -> Any:
    """`table[row]`. The compiler learns its width from `blocks`, a tuple with an item for 16."""
    kind = Vector(16, 2 * _SUMS * len(blocks))

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, kind.llvm), align=2)

    return kind(table, row, blocks), build


@intrinsic
def store(typing: Any, table: Any, row: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, vector.llvm)
        builder.store(arguments[2], address, 2)

    return types.void(table, row, vector), build


@intrinsic
def add(typing: Any, one: Any, other: Any) -> Any:
    return one(one, other), lambda context, builder, signature, both: builder.add(*both)


@intrinsic
def subtract(typing: Any, one: Any, other: Any) -> Any:
    return one(one, other), lambda context, builder, signature, both: builder.sub(*both)


@intrinsic
def where_positive(typing: Any, signs: Any, vector: Any) -> Any:
    """`vector`, with a zero wherever `signs` is not above zero."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = vector.llvm(None)
        return builder.select(builder.icmp_signed(">", arguments[0], zeros), arguments[1], zeros)

    return vector(signs, vector), build


@inline
def relu(vector: Any) -> Any:
    return where_positive(vector, vector)


@intrinsic
def accumulate(typing: Any, table: Any, row: Any, vector: Any, factor: Any) -> Any:
    """`table[row] += vector * factor`, in a table of float32."""
    floats = ir.VectorType(ir.FloatType(), vector.llvm.count)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        factors = builder.insert_element(floats(None), arguments[3], ir.IntType(32)(0))
        terms = builder.sitofp(arguments[2], floats)
        terms = builder.fmul(terms, _lanes(builder, factors, [0] * floats.count))
        address = _address(context, builder, signature, arguments, floats)
        builder.store(builder.fadd(builder.load(address, align=4), terms), address, 4)

    return types.void(table, row, vector, types.float32), build


@intrinsic
def dot(typing: Any, one: Any, other: Any) -> Any:
    """The dot product as a few partial sums. `total` finishes it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, step = signature.return_type.llvm(None), 2 * _SUMS
        for first in range(0, one.llvm.count, step):
            parts = [_lanes(builder, each, range(first, first + step)) for each in arguments]
            products = builder.mul(*(builder.sext(part, Vector(32, step).llvm) for part in parts))
            # x86 multiplies and adds each two neighbours in one instruction.
            evens, odds = (_lanes(builder, products, range(odd, step, 2)) for odd in (0, 1))
            sums = builder.add(sums, builder.add(evens, odds))
        return sums

    return Vector(32, _SUMS)(one, other), build


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [sums] = arguments
        while (count := sums.type.count) > 1:
            halves = range(count // 2), range(count // 2, count)
            sums = builder.add(*(_lanes(builder, sums, half) for half in halves))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.int32(vector), build
