"""Arithmetic on `LANES` doubles at once.

Most rows have a handful of outcomes, too few for the compiler's own vectoriser, whose set-up
and remainder loops then cost more than they save. A `Lanes` value takes the usual operators,
mixes with floats, and compiles to whatever vector instructions the processor has.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 4
Lanes = Any  # To a type checker. The values exist only in compiled code.

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_LONGS = ir.VectorType(_INT64, LANES)
_BITS = ir.VectorType(ir.IntType(1), LANES)


class _Vector(types.Type):
    def __init__(self, name: str, layout: ir.VectorType) -> None:
        self.layout = layout
        super().__init__(name)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.layout)


_lanes, _mask = _Vector("Lanes", _DOUBLES), _Vector("Mask", _BITS)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, LANES)(order))


def _spread(builder: Any, value: Any) -> Any:
    """Repeat a scalar in every lane, and leave a vector as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.VectorType(value.type, LANES)(None)
    return _shuffle(builder, builder.insert_element(empty, value, _INT32(0)), [0] * LANES)


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=["contract"])


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _binary(function: Any, emit: Callable[..., Any], result: _Vector = _lanes) -> None:
    operands = [(_lanes, _lanes), (_lanes, types.float64), (types.float64, _lanes)]

    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: result if (a, b) in operands else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *(_spread(builder, argument) for argument in arguments))

    for pair in operands:
        lower_builtin(function, *pair)(generate)


def minimum(a: Lanes, b: Lanes) -> Lanes:
    """Return the lesser in each lane."""


def maximum(a: Lanes, b: Lanes) -> Lanes:
    """Return the greater in each lane."""


_binary(minimum, _lesser)
_binary(maximum, _greater)
_binary(operator.add, _add)
_binary(operator.iadd, _add)
_binary(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_binary(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_binary(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _binary(getattr(operator, _name), lambda ir, a, b, s=_sign: ir.fcmp_ordered(s, a, b), _mask)


def _reduction(combine: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (vector,), half = arguments, LANES // 2
        while half:
            other = _shuffle(builder, vector, [lane ^ half for lane in range(LANES)])
            vector, half = combine(builder, vector, other), half // 2
        return builder.extract_element(vector, _INT32(0))

    return intrinsic(lambda context, lanes: (types.float64(_lanes), generate))


total, least, greatest = _reduction(_add), _reduction(_lesser), _reduction(_greater)


@intrinsic
def repeat(context: Any, value: Any) -> Any:
    """Return `value` in every lane."""
    return _lanes(types.float64), lambda _, builder, __, given: _spread(builder, given[0])


@intrinsic
def repeat_first(context: Any, lanes: Any) -> Any:
    """Return the first lane's value in every lane."""
    return _lanes(_lanes), lambda _, builder, __, given: _shuffle(builder, given[0], [0] * LANES)


@intrinsic
def counting(context: Any) -> Any:
    """Return 0, 1, 2 and so on."""
    return _lanes(), lambda *_: _DOUBLES([float(lane) for lane in range(LANES)])


def _first(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _LONGS(list(range(LANES))), _spread(builder, count))


@intrinsic
def first(context: Any, count: Any) -> Any:
    """Return a mask of the first `count` lanes."""
    return _mask(types.int64), lambda _, builder, __, given: _first(builder, given[0])


@intrinsic
def where(context: Any, mask: Any, a: Any, b: Any) -> Any:
    """Return `a` in the lanes of `mask`, and `b` in the others."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.select(given[0], _spread(builder, given[1]), _spread(builder, given[2]))

    return _lanes(_mask, a, b), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: int = 1) -> Any:
    """Point at `array[at]`. Under NUMBA_BOUNDSCHECK, check `count` items from there."""
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, view.nitems)
    return builder.gep(view.data, [at])


@intrinsic
def load(context: Any, array: Any, at: Any) -> Any:
    """Return `array[at : at + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        address = _address(context, builder, array, given[0], given[1], LANES)
        return builder.load(builder.bitcast(address, _DOUBLES.as_pointer()), align=8, typ=_DOUBLES)

    return _lanes(array, types.int64), generate


@intrinsic
def store(context: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Set `array[at : at + LANES]`."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        address = _address(context, builder, array, given[0], given[1], LANES)
        builder.store(given[2], builder.bitcast(address, _DOUBLES.as_pointer()), align=8)

    return types.void(array, types.int64, _lanes), generate


@intrinsic
def copy(context: Any, source: Any, at: Any, target: Any, to: Any, count: Any) -> Any:
    """Copy up to `LANES` items, and write nothing past the `count`-th."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        item = context.get_data_type(source.dtype)
        vector, pointer = ir.VectorType(item, LANES), ir.VectorType(item, LANES).as_pointer()
        origin = _address(context, builder, source, given[0], given[1], LANES)
        items = builder.load(builder.bitcast(origin, pointer), align=4, typ=vector)
        address = builder.bitcast(_address(context, builder, target, given[2], given[3]), pointer)
        kind = ir.FunctionType(ir.VoidType(), [vector, pointer, _INT32, _BITS])
        name = f"llvm.masked.store.v{LANES}{item.intrinsic_name}.p0"
        masked_store = cgutils.get_or_insert_function(builder.module, kind, name)
        builder.call(masked_store, [items, address, _INT32(4), _first(builder, given[4])])

    return types.void(source, types.int64, target, types.int64, types.int64), generate


@intrinsic
def take(context: Any, array: Any, indices: Any, at: Any) -> Any:
    """Return `array[indices[at : at + LANES]]`."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        # Plain loads beat the gather instruction on most processors.
        where_from = _address(context, builder, indices, given[1], given[2], LANES)
        vector = _DOUBLES(None)
        for lane in range(LANES):
            index = builder.zext(builder.load(builder.gep(where_from, [_INT64(lane)])), _INT64)
            item = builder.load(_address(context, builder, array, given[0], index))
            vector = builder.insert_element(vector, item, _INT32(lane))
        return vector

    return _lanes(array, indices, types.int64), generate


@intrinsic
def prefetch(context: Any, array: Any, at: Any) -> Any:
    """Start loading `array[at]` into the cache. `at` may be out of range."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        address = builder.gep(
            context.make_array(array)(context, builder, given[0]).data, [given[1]]
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(
            hint, [builder.bitcast(address, cgutils.voidptr_t), _INT32(0), _INT32(3), _INT32(1)]
        )

    return types.void(array, types.int64), generate


@intrinsic
def low_bits_to_exponent(context: Any, lanes: Any) -> Any:
    """Return the power of two whose biased exponent is in each lane's lowest bits."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        shifted = builder.shl(builder.bitcast(given[0], _LONGS), _LONGS([52] * LANES))
        return builder.bitcast(shifted, _DOUBLES)

    return _lanes(_lanes), generate
