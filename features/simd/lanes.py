"""Sixteen float32 values that kernels treat as one number.

A kernel loads one value from each of 16 frames (or contours), and then reads like scalar code
while every operation is a vector instruction. This does not depend on the compiler choosing to
vectorise a loop, and LLVM splits it to fit narrower processors. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
Lanes = Any  # what compiled code knows as _LANES

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_MANTISSA_BITS = 23


class _Vector(types.Type):  # type: ignore[misc]
    pass


_LANES, _MASK = _Vector("lanes"), _Vector("mask")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        mask = ir.VectorType(ir.IntType(1), WIDTH)
        super().__init__(manager, kind, _FLOATS if kind == _LANES else mask)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Emit instructions for arguments among which plain numbers stand for 16 copies."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    return lower


def _define(function: Any, emit: Callable[..., Any], result: _Vector = _LANES) -> None:
    """Teach numba a Python operator or built-in of two arguments."""

    def result_type(left: Any, right: Any) -> _Vector | None:
        return result if _LANES in (left, right) else None

    type_callable(function)(lambda context: result_type)
    for kinds in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(function, *kinds)(_lowering(emit))


def _instruction(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _call(name: str, builder: Any, value: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, [value])


for _name, _method in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _define(getattr(operator, _name), _instruction(_method))
    _define(getattr(operator, f"i{_name}"), _instruction(_method))
_define(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), _MASK)
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), _MASK)


def _primitive(definition: Callable[..., Any]) -> Callable[..., Lanes]:
    """numba's `intrinsic`, typed as kernels call it: without the first argument."""
    return cast(Callable[..., Lanes], intrinsic(definition))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    index = [context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _is_table(kind: Any) -> bool:
    return (kind.dtype, kind.ndim, kind.layout) == (types.float32, 2, "C")


@_primitive
def load(_: Any, table: Any, row: Any, column: Any) -> Any:
    """`table[row, column : column + 16]`"""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (_LANES(table, row, column), lower) if _is_table(table) else None


@_primitive
def store(_: Any, table: Any, row: Any, column: Any, value: Any) -> Any:
    """`table[row, column : column + 16] = value`"""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _as_vector(context, builder, values[3], signature.args[3])
        builder.store(vector, _address(context, builder, signature, values), align=4)

    return (types.void(table, row, column, value), lower) if _is_table(table) else None


@_primitive
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _LANES(number), _lowering(lambda builder, value: value)


@_primitive
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return _LANES(mask, chosen, otherwise), _lowering(ir.IRBuilder.select)


@_primitive
def lesser(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _lowering(lambda ops, x, y: ops.select(ops.fcmp_ordered("<", x, y), x, y))


@_primitive
def greater(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _lowering(lambda ops, x, y: ops.select(ops.fcmp_ordered(">", x, y), x, y))


@_primitive
def sqrt(_: Any, value: Any) -> Any:
    return _LANES(value), _lowering(lambda builder, x: _call("sqrt", builder, x))


@_primitive
def floor(_: Any, value: Any) -> Any:
    return _LANES(value), _lowering(lambda builder, x: _call("floor", builder, x))


@_primitive
def exponent(_: Any, value: Any) -> Any:
    """floor(log2(value)) of a positive value, read from its bits."""

    def emit(builder: Any, x: Any) -> Any:
        biased = builder.lshr(builder.bitcast(x, _INTEGERS), _INTEGERS([_MANTISSA_BITS] * WIDTH))
        return builder.sitofp(builder.sub(biased, _INTEGERS([127] * WIDTH)), _FLOATS)

    return _LANES(value), _lowering(emit)


@_primitive
def power_of_two(_: Any, whole: Any) -> Any:
    """2 ** whole, for whole numbers from -126 to 127."""

    def emit(builder: Any, x: Any) -> Any:
        biased = builder.add(builder.fptosi(x, _INTEGERS), _INTEGERS([127] * WIDTH))
        return builder.bitcast(builder.shl(biased, _INTEGERS([_MANTISSA_BITS] * WIDTH)), _FLOATS)

    return _LANES(whole), _lowering(emit)
