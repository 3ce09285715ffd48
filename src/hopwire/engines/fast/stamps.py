"""The bridge from the devices' equations to compiled code.

Each device gives plain functions for one instance of itself. They are compiled here, put in a loop
over all its instances, and chained into one function that covers every device in the catalog.
"""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple, cast

import numpy as np

from hopwire.arrays import Floats
from hopwire.devices.catalog import EQUATIONS
from hopwire.devices.equations import KERNELS, Equations, InstanceGroup
from hopwire.engines.fast import exponentials  # noqa: F401  (the kernels call its functions)
from hopwire.engines.fast.arrays import Indices, span
from hopwire.engines.fast.lane_arrays import LaneArray, as_tuple, gather, scatter_add
from hopwire.engines.fast.lanes import Lanes, Mask
from hopwire.jit import inlined

for _kernel in KERNELS:
    inlined(_kernel)

MAX_PARAMETERS = max(len(equations.parameters._fields) for equations in EQUATIONS)
MAX_TERMINALS = max(len(equations.terminals) for equations in EQUATIONS)
MAX_STATES = max(len(equations.states) for equations in EQUATIONS)
MAX_COUPLINGS = max(len(equations.couplings) for equations in EQUATIONS)


class DeviceIndex(NamedTuple):
    """Where each instance of a device is wired, with a row for each in the catalog's order."""

    first: Indices
    """The instances of `EQUATIONS[e]` are the rows from `first[e]` to `first[e + 1]`."""
    terminals: Indices
    """The unknown of each terminal."""
    slots: Indices
    """The place in the matrix of each coupling."""
    states: Indices
    """The index of each of its states."""


def pack_parameters(groups: Sequence[InstanceGroup]) -> Floats:
    """Return the parameters of some instances by board, instance and place in their tuple."""
    columns = [
        [np.asarray(group.values[name]) for name in group.equations.parameters._fields]
        if group.equations
        else []
        for group in groups
    ]
    boards = max((len(c) for group in columns for c in group if c.ndim > 1), default=1)
    packed = np.zeros((boards, sum(len(group.rows) for group in groups), MAX_PARAMETERS))
    start = 0
    for group, values in zip(groups, columns, strict=True):
        for place, column in enumerate(values):
            packed[:, start : start + len(group.rows), place] = column
        start += len(group.rows)
    return packed


@cache
def tuple_reader(make: Any) -> Callable[[LaneArray], Any]:
    """Return a function for compiled code that turns the start of a row into a named tuple."""
    count = len(make._fields)

    def read(row: LaneArray) -> Any:
        return make(*as_tuple(row, count))

    return inlined(read, suffix=make.__name__)


Stamper = Callable[
    [DeviceIndex, LaneArray, LaneArray, LaneArray, Lanes, LaneArray, LaneArray], None
]
Limiter = Callable[[DeviceIndex, LaneArray, LaneArray, LaneArray], Mask]


@inlined
def _stamp_nothing(
    devices: DeviceIndex,
    parameters: LaneArray,
    y: LaneArray,
    slopes: LaneArray,
    rate: Lanes,
    residual: LaneArray,
    matrix: LaneArray,
) -> None:
    """End a chain of stampers."""


def _with_stamper(earlier: Stamper, equations: Equations) -> Stamper:
    """Return a function that calls `earlier`, and then stamps the instances of one device."""
    number, read, stamp = (
        EQUATIONS.index(equations),
        tuple_reader(equations.parameters),
        equations.stamp,
    )
    terminals = len(equations.terminals)
    states = max(len(equations.states), 1)  # a device with none ignores the one that it is given

    def stamp_instances(
        devices: DeviceIndex,
        parameters: LaneArray,
        y: LaneArray,
        slopes: LaneArray,
        rate: Lanes,
        residual: LaneArray,
        matrix: LaneArray,
    ) -> None:
        earlier(devices, parameters, y, slopes, rate, residual, matrix)
        for k in span(devices.first[number], devices.first[number + 1]):
            residuals, derivatives = stamp(
                read(parameters[k]),
                gather(y, devices.terminals, k, terminals),
                gather(slopes, devices.states, k, states),
                rate,
            )
            scatter_add(residual, devices.terminals, k, residuals)
            scatter_add(matrix, devices.slots, k, derivatives)

    return inlined(stamp_instances, suffix=number)


@inlined
def _limit_nothing(
    devices: DeviceIndex, parameters: LaneArray, before: LaneArray, y: LaneArray
) -> Mask:
    """End the chain of limiters."""
    return False


def _with_limiter(earlier: Limiter, equations: Equations) -> Limiter:
    """Return a function that calls `earlier`, and then limits the instances of one device."""
    if equations.limit is None:
        return earlier
    number, read, limit = (
        EQUATIONS.index(equations),
        tuple_reader(equations.parameters),
        equations.limit,
    )
    terminals, first_inner = len(equations.terminals), len(equations.pins)

    def limit_instances(
        devices: DeviceIndex, parameters: LaneArray, before: LaneArray, y: LaneArray
    ) -> Mask:
        any_crossed = earlier(devices, parameters, before, y)
        for k in span(devices.first[number], devices.first[number + 1]):
            old = gather(before, devices.terminals, k, terminals)
            new = gather(y, devices.terminals, k, terminals)
            y[devices.terminals[k, first_inner]], crossed = limit(read(parameters[k]), old, new)
            any_crossed = any_crossed | crossed
        return any_crossed

    return inlined(limit_instances, suffix=number)


_PASSIVE = [equations for equations in EQUATIONS if not equations.output]
_DRIVING = [equations for equations in EQUATIONS if equations.output]

stamp_passive_parts = reduce(_with_stamper, _PASSIVE, cast(Stamper, _stamp_nothing))
"""Adds the residuals and the derivatives of the devices that drive no node."""

stamp_drivers = reduce(_with_stamper, _DRIVING, cast(Stamper, _stamp_nothing))
"""Adds those of the others."""

limit_devices = reduce(_with_limiter, EQUATIONS, cast(Limiter, _limit_nothing))
"""Reins in the step from `before` to `y`, in place, and tells in which lanes it crossed a knee."""
