"""Boards side by side: a compiled number that has a *lane* for each of several boards.

One instruction then serves all of them, and the cost of following the netlist's indices is shared.
A solver is written once, and is compiled for each `Width` that it is called with. No operation
mixes lanes, and doubles round alike in one lane or in four. A board's result is therefore the same
to the last bit, whatever is beside it.

This file gives such numbers their arithmetic, and `lane_arrays` their place in memory. The
functions of both can be called only from compiled code.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

from hopwire.devices import arithmetic
from hopwire.jit import compiled_form_of, intrinsic

Lanes = Any
"""A number for each lane. It has the usual operators, `min`, `max`, `abs` and `isnan`."""
Mask = Any
"""A truth value for each lane, as comparing `Lanes` gives. It has the bitwise operators."""

Width = tuple[Any, ...]
"""A zero for each lane. A tuple's length is part of its type, so this picks the compiled code."""
ONE_DOUBLE: Width = (0.0,)
FOUR_DOUBLES: Width = (0.0,) * 4
EIGHT_SINGLES: Width = (np.float32(0),) * 8
"""Each of the last two fills a register of 256 bits."""


class _VectorType(types.Type):
    """Numba's type for `count` values of the type `item`."""

    def __init__(self, item: Any, count: int) -> None:
        self.item, self.count = item, count
        super().__init__(f"{item}x{count}")


class LanesType(_VectorType):
    """Numba's type of `Lanes` that are more than one lane wide. One lane is a plain double."""

    def unify(self, context: Any, other: Any) -> Any:
        """Let a variable begin as a plain number, such as a sum at 0.0."""
        return self if isinstance(other, types.Number) else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        """Let a plain number be stored in an array of lanes."""
        return context.can_convert(other, types.float64) if other in types.number_domain else None


class _MaskType(_VectorType):
    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Boolean) else None


@register_model(LanesType)
@register_model(_MaskType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        item = manager.lookup(kind.item).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, kind.count))


def item_of(number: Any) -> Any:
    """Return the type of one lane of a number or a mask."""
    return getattr(number, "item", number)


def count_of(number: Any) -> int:
    """Return how many lanes the type of a number has."""
    return number.count if isinstance(number, _VectorType) else 1


def shaped_like(item: Any, value: Any) -> Any:
    """Return LLVM's type that has an `item` for each lane of a value."""
    return ir.VectorType(item, value.type.count) if isinstance(value.type, ir.VectorType) else item


def _in_every_lane(builder: Any, value: Any, count: int) -> Any:
    vector = ir.Constant(ir.VectorType(value.type, count), ir.Undefined)
    first = builder.insert_element(vector, value, cgutils.int32_t(0))
    all_from_first = ir.Constant(ir.VectorType(cgutils.int32_t, count), None)
    return builder.shuffle_vector(first, vector, all_from_first)


@lower_cast(types.Number, LanesType)
@lower_cast(types.Boolean, _MaskType)
def _spread(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return _in_every_lane(builder, context.cast(builder, value, source, target.item), target.count)


def _define(
    functions: list[Any], kind: type, count: int, write: Callable[..., Any], *, test: bool = False
) -> None:
    """Extend some built-in functions of `count` operands to a kind of vector.

    A plain operand is put in every lane. The result is like the operands, or a `test`'s is a mask.
    """

    class Template(AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            vectors: list[Any] = [given for given in arguments if isinstance(given, kind)]
            if not vectors or len(arguments) != count:
                return None
            result = _MaskType(types.boolean, vectors[0].count) if test else vectors[0]
            return result(*[vectors[0]] * count)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return write(builder, *values)

    for function in functions:
        infer_global(function)(Template)
        lower_builtin(function, *[kind] * count)(lower)


def _fusible(instruction: Callable[..., Any]) -> Callable[..., Any]:
    """Let singles round a product and a sum as one. They have no narrow form to keep up with."""

    def write(builder: Any, a: Any, b: Any) -> Any:
        flags = ("contract",) if a.type.element == ir.FloatType() else ()
        return instruction(builder, a, b, flags=flags)

    return write


def _comparison(symbol: str) -> Callable[..., Any]:
    """Return the writer of a comparison. As in Python, only ``!=`` is true of a NaN."""
    compare = ir.IRBuilder.fcmp_unordered if symbol == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, a, b: compare(builder, symbol, a, b)


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, b, a), b, a)


def _llvm_function(name: str) -> Callable[..., Any]:
    """Return the writer of a call to one of LLVM's own functions of a vector."""

    def write(builder: Any, x: Any) -> Any:
        full_name = f"llvm.{name}.v{x.type.count}{x.type.element.intrinsic_name}"
        kind = ir.FunctionType(x.type, [x.type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [x])

    return write


_define([operator.add, operator.iadd], LanesType, 2, _fusible(ir.IRBuilder.fadd))
_define([operator.sub, operator.isub], LanesType, 2, _fusible(ir.IRBuilder.fsub))
_define([operator.mul, operator.imul], LanesType, 2, _fusible(ir.IRBuilder.fmul))
_define([operator.truediv, operator.itruediv], LanesType, 2, ir.IRBuilder.fdiv)
_define([operator.neg], LanesType, 1, ir.IRBuilder.fneg)
_define([abs], LanesType, 1, _llvm_function("fabs"))
_define([min], LanesType, 2, _extreme("<"))
_define([max], LanesType, 2, _extreme(">"))
_define([operator.lt], LanesType, 2, _comparison("<"), test=True)
_define([operator.le], LanesType, 2, _comparison("<="), test=True)
_define([operator.gt], LanesType, 2, _comparison(">"), test=True)
_define([operator.ge], LanesType, 2, _comparison(">="), test=True)
_define([operator.eq], LanesType, 2, _comparison("=="), test=True)
_define([operator.ne], LanesType, 2, _comparison("!="), test=True)
_define([math.isnan], LanesType, 1, lambda builder, x: _comparison("!=")(builder, x, x), test=True)
_define([operator.and_, operator.iand], _MaskType, 2, ir.IRBuilder.and_)
_define([operator.or_, operator.ior], _MaskType, 2, ir.IRBuilder.or_)
_define([operator.ne], _MaskType, 2, ir.IRBuilder.xor)
_define([operator.invert], _MaskType, 1, ir.IRBuilder.not_)

_NUMBER_WITH = {
    1: types.float64,
    len(FOUR_DOUBLES): LanesType(types.float64, len(FOUR_DOUBLES)),
    len(EIGHT_SINGLES): LanesType(types.float32, len(EIGHT_SINGLES)),
}
"""The type of the numbers that have each count of lanes."""


@intrinsic
def _select(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    number = _NUMBER_WITH[max(map(count_of, (condition, if_true, if_false)))]

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = builder.select(*values)
        if count_of(number) == 1:
            return chosen
        # Without the fence, LLVM turns ``x[k] = where(mask, new, x[k])`` into a masked store, which
        # takes AMD's processors ten times as long as a plain one.
        return _llvm_function("arithmetic.fence")(builder, chosen)

    return number(types.unliteral(condition), number, number), write


@compiled_form_of(arithmetic.where)
def _where(condition: Mask, if_true: Lanes, if_false: Lanes) -> Lanes:
    return _select(condition, if_true, if_false)


@intrinsic
def zero_of(typing: Any, width: Any) -> Any:
    """Return 0 in every lane of a `Width`."""
    number = _NUMBER_WITH[width.count]
    return number(width), lambda context, *_: ir.Constant(context.get_value_type(number), None)


@intrinsic
def lane_count(typing: Any, like: Any) -> Any:
    """Return how many lanes a number has."""
    return types.intp(like), lambda *_: cgutils.intp_t(count_of(like))


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    """Tell whether a mask is true in any lane."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(count_of(mask)))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), write


@intrinsic
def in_lane(typing: Any, value: Any, lane: Any) -> Any:
    """Return one lane of a number as a double, or of a mask as a truth value."""
    result = types.boolean if item_of(value) == types.boolean else types.float64

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = builder.extract_element(*values) if count_of(value) > 1 else values[0]
        return context.cast(builder, item, item_of(value), result)

    return result(value, lane), write


@intrinsic
def float_format(typing: Any, x: Any) -> Any:
    """Return how many bits of a number are its fraction, and the bias of its exponent."""
    facts = np.finfo(str(item_of(x)))
    result, constants = types.UniTuple(types.intp, 2), (facts.nmant, facts.maxexp - 1)

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, result, [cgutils.intp_t(int(c)) for c in constants])

    return result(x), write


def _on_the_bits(instruction: Callable[..., Any]) -> Any:
    """Return a function that applies an instruction on integers to a number's bits and a value."""

    def typed(typing: Any, x: Any, operand: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            number, integer = values
            if count_of(x) > 1:
                integer = _in_every_lane(builder, integer, x.count)
            bits = instruction(builder, builder.bitcast(number, integer.type), integer)
            return builder.bitcast(bits, number.type)

        return x(x, types.Integer.from_bitwidth(item_of(x).bitwidth)), write

    return intrinsic(typed)


bits_left = _on_the_bits(ir.IRBuilder.shl)
bits_right = _on_the_bits(ir.IRBuilder.lshr)
bits_and = _on_the_bits(ir.IRBuilder.and_)
bits_or = _on_the_bits(ir.IRBuilder.or_)
