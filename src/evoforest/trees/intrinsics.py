"""The few operations that Numba does not offer, written in portable LLVM."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16
"""How many keys `count_smaller` ranks in one call."""


def _raw_type(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return types.CPointer(kind.dtype)
    if isinstance(kind, types.BaseNamedTuple):
        return types.BaseTuple.from_types([_raw_type(field) for field in kind], kind.instance_class)
    return kind


def _raw_value(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, value).data
    if isinstance(kind, types.BaseNamedTuple):
        fields = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        raws = [_raw_value(context, builder, *field) for field in fields]
        return context.make_tuple(builder, _raw_type(kind), raws)
    return value


@intrinsic
def raw(_: Any, value: Any) -> Any:
    """A C-ordered array as a flat pointer, or a named tuple with each of its arrays so replaced.

    Pointers need no reference counts and no test for negative indices. The caller of the kernel
    keeps the arrays alive.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _raw_value(context, builder, value, arguments[0])

    return _raw_type(value)(value), generate


@intrinsic
def bits_of(_: Any, value: Any) -> Any:
    """A float's bits, which order non-negative floats as integers."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(64))

    return types.int64(types.float64), generate


@intrinsic
def float_of(_: Any, bits: Any) -> Any:
    """The inverse of `bits_of`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.DoubleType())

    return types.float64(types.int64), generate


@intrinsic
def pick(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional expression that stays free of branches, for conditions that look random."""
    kind = typing_context.unify_types(types.unliteral(if_true), types.unliteral(if_false))

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return kind(types.boolean, kind, kind), generate


@intrinsic
def count_smaller(_: Any, keys: Any, size: Any, first: Any, counts: Any) -> Any:
    """For `LANES` int32 keys from `first` on, count the smaller ones among the first `size`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        keys, size, first, counts = arguments
        vector = ir.VectorType(ir.IntType(32), LANES)
        zeros = ir.Constant(vector, None)

        def lanes_of(pointer: Any) -> Any:
            return builder.bitcast(builder.gep(pointer, [first]), vector.as_pointer())

        own = builder.load(lanes_of(keys), align=4, typ=vector)
        total = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range(builder, size) as loop:
            key = builder.load(builder.gep(keys, [loop.index]))
            other = builder.insert_element(zeros, key, ir.IntType(32)(0))
            smaller = builder.icmp_signed("<", builder.shuffle_vector(other, zeros, zeros), own)
            builder.store(builder.sub(builder.load(total), builder.sext(smaller, vector)), total)
        builder.store(builder.load(total), lanes_of(counts), align=4)
        return context.get_dummy_value()

    return types.none(keys, types.int64, types.int64, counts), generate
