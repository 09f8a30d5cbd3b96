"""The few operations that Numba does not offer, written in portable LLVM."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
"""Kernels call an intrinsic without its first parameter, which Numba's own annotation misses."""


def _raw_type(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return types.CPointer(kind.dtype)
    if isinstance(kind, types.NamedTuple | types.NamedUniTuple):
        return types.BaseTuple.from_types([_raw_type(field) for field in kind], kind.instance_class)
    return kind


def _raw_value(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, value).data
    if isinstance(kind, types.NamedTuple | types.NamedUniTuple):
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
def is_unordered(_: Any, first: Any, second: Any) -> Any:
    """Whether either float is NaN, which the processor learns for free when it compares them."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        rare = builder.fcmp_unordered("uno", *arguments)
        expect = builder.module.declare_intrinsic(
            "llvm.expect.i1", fnty=ir.FunctionType(rare.type, [rare.type] * 2)
        )
        return builder.call(expect, [rare, cgutils.false_bit])

    return types.boolean(first, second), generate


@intrinsic
def moved(_: Any, pointer: Any, count: Any) -> Any:
    """A pointer to `pointer[count]`."""
    return pointer(pointer, types.int64), lambda _, builder, __, at: builder.gep(at[0], at[1:])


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
def count_bits(_: Any, bits: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda _, builder, __, given: builder.ctpop(given[0])


@intrinsic
def take_flags(_: Any, flags: Any, first: Any) -> Any:
    """Turn the 64 bytes from `flags[first]` on into one bit each, and clear them."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        zeros = ir.Constant(vector, None)
        pointer = builder.bitcast(builder.gep(arguments[0], [arguments[1]]), vector.as_pointer())
        is_set = builder.icmp_signed("<", builder.load(pointer, align=1, typ=vector), zeros)
        builder.store(zeros, pointer, align=1)
        return builder.bitcast(is_set, ir.IntType(64))

    return types.int64(flags, types.int64), generate
