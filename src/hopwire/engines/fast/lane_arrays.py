"""Arrays of `Lanes`, and the ways between them and plain arrays, for compiled code."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from hopwire.engines.fast.lanes import Lanes, count_of, item_of, lane_count, shaped_like
from hopwire.jit import intrinsic, subroutine

LaneArray = Any
"""An array of `Lanes`."""

_ALIGNMENT = 4
"""In bytes. Nothing more is assumed of an address, although Numba's own are multiples of 32."""


@subroutine
def lane_zeros(length: int, zero: Lanes) -> LaneArray:
    """Return an array of zeros like `zero`."""
    return _side_by_side(np.zeros((length, lane_count(zero)), _precision(zero)), zero)


@subroutine
def lane_table(rows: int, columns: int, zero: Lanes) -> LaneArray:
    """Return a table of zeros like `zero`."""
    return _side_by_side(np.zeros((rows, columns, lane_count(zero)), _precision(zero)), zero)


@intrinsic
def _precision(typing: Any, like: Any) -> Any:
    return types.DType(item_of(like))(like), lambda context, *_: context.get_dummy_value()


@intrinsic
def _side_by_side(typing: Any, floats: Any, like: Any) -> Any:
    view = types.Array(like, floats.ndim - 1, "C", aligned=count_of(like) == 1)
    return view(floats, like), _view(floats, view, lambda shape: shape[:-1])


@intrinsic
def by_lane(typing: Any, array: Any) -> Any:
    """View a contiguous `LaneArray` as a plain one, with a last axis of lanes."""
    view = types.Array(item_of(array.dtype), array.ndim + 1, "C")
    lanes = cgutils.intp_t(count_of(array.dtype))
    return view(array), _view(array, view, lambda shape: [*shape, lanes])


def _view(source: Any, view: Any, reshape: Callable[[list[Any]], list[Any]]) -> Callable[..., Any]:
    """Return the writer of a view of a contiguous array, whose shape follows from the array's."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        old = context.make_array(source)(context, builder, values[0])
        new = context.make_array(view)(context, builder)
        shape = reshape(cgutils.unpack_tuple(builder, old.shape))
        item = context.get_data_type(view.dtype)
        strides = [cgutils.intp_t(context.get_abi_sizeof(item))]
        for length in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        data = builder.bitcast(old.data, item.as_pointer())
        populate_array(new, data, shape, strides, strides[-1], old.meminfo)
        if context.enable_nrt:
            context.nrt.incref(builder, view, new._getvalue())
        return new._getvalue()

    return write


@intrinsic
def across(typing: Any, doubles: Any, like: Any) -> Any:
    """Return a contiguous array with a double for each lane as one number of the type `like`."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(doubles)(context, builder, values[0]).data
        kind = shaped_like(ir.DoubleType(), values[1])
        number = builder.load(builder.bitcast(data, kind.as_pointer()), align=_ALIGNMENT)
        return builder.fptrunc(number, values[1].type)

    return like(doubles, like), write


@intrinsic
def as_tuple(typing: Any, array: Any, count: Any) -> Any:
    """Return the first entries of an array, up to a constant `count`.

    Numba's own `to_fixed_tuple` is a loop, which copies the whole tuple for each entry.
    """
    result = types.UniTuple(array.dtype, count.literal_value)

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        addresses = [
            cgutils.get_item_pointer(context, builder, array, view, [cgutils.intp_t(place)])
            for place in range(result.count)
        ]
        items = [builder.load(address, align=_ALIGNMENT) for address in addresses]
        return context.make_tuple(builder, result, items)

    return result(array, count), write


@intrinsic
def gather(typing: Any, array: Any, table: Any, row: Any, count: Any) -> Any:
    """Return the tuple of ``array[table[row, k]]`` for each k up to a constant `count`."""
    result = types.UniTuple(array.dtype, count.literal_value)

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, signature, values, result.count)
        items = [builder.load(address, align=_ALIGNMENT) for address in addresses]
        return context.make_tuple(builder, result, items)

    return result(array, table, types.intp, count), write


@intrinsic
def scatter_add(typing: Any, array: Any, table: Any, row: Any, items: Any) -> Any:
    """Add each ``items[k]`` to ``array[table[row, k]]``. Some of them may be plain numbers."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, signature, values, len(items))
        given = cgutils.unpack_tuple(builder, values[3])
        for address, item, kind in zip(addresses, given, items, strict=True):
            old = builder.load(address, align=_ALIGNMENT)
            total = builder.fadd(old, context.cast(builder, item, kind, array.dtype))
            builder.store(total, address, align=_ALIGNMENT)
        return context.get_dummy_value()

    return types.none(array, table, types.intp, items), write


def _addresses(context: Any, builder: Any, signature: Any, values: Any, count: int) -> list[Any]:
    """Return where an array has the entries that a row of a table of indices begins with."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    table = context.make_array(signature.args[1])(context, builder, values[1])
    first = builder.mul(values[2], builder.extract_value(table.shape, 1))
    places = (builder.add(first, cgutils.intp_t(column)) for column in range(count))
    indices = (builder.load(builder.gep(table.data, [place])) for place in places)
    return [builder.gep(array.data, [builder.zext(index, cgutils.intp_t)]) for index in indices]


@intrinsic
def of_board(typing: Any, values: Any, board: Any) -> Any:
    """Return one board's entry of an array whose first axis is of boards, or has length 1.

    A compiled function could not return such a view without counting references to it.
    """
    getitem = typing.resolve_function_type(operator.getitem, (values, types.intp), {})

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, index = arguments
        length = builder.extract_value(context.make_array(values)(context, builder, array).shape, 0)
        row = builder.select(builder.icmp_signed(">", length, length.type(1)), index, index.type(0))
        return context.get_function(operator.getitem, getitem)(builder, (array, row))

    return getitem, write
