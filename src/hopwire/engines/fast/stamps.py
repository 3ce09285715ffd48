"""The bridge from the devices' equations to compiled code.

Each device gives plain functions for one instance of itself. They are compiled here, put in a loop
over all its instances, and chained into one function that covers every device in the catalog.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.devices.catalog import EQUATIONS
from hopwire.devices.equations import KERNELS, Equations, InstanceGroup
from hopwire.engines.fast.arrays import Indices, span
from hopwire.jit import as_tuple, inlined

for _kernel in KERNELS:
    inlined(_kernel)

MAX_PARAMETERS = max(len(equations.parameters._fields) for equations in EQUATIONS)
MAX_TERMINALS = max(len(equations.terminals) for equations in EQUATIONS)
MAX_COUPLINGS = max(len(equations.couplings) for equations in EQUATIONS)


class DeviceIndex(NamedTuple):
    """Where each instance of a device is wired, with a row for each in the catalog's order."""

    first: Indices
    """The instances of `EQUATIONS[e]` are the rows from `first[e]` to `first[e + 1]`."""
    terminals: Indices
    """The unknown of each terminal."""
    slots: Indices
    """The place in the matrix of each coupling."""
    first_state: Indices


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


def parameter_reader(equations: Equations) -> Callable[[Floats], Any]:
    """Return a function for compiled code that turns packed parameters into the device's tuple."""
    make, count = equations.parameters, len(equations.parameters._fields)

    def read(packed: Floats) -> Any:
        return make(*as_tuple(packed, count))

    return inlined(read, suffix=EQUATIONS.index(equations))


Stamper = Callable[[DeviceIndex, Floats, Floats, Floats, float, Floats, Floats, Floats], None]
Limiter = Callable[[DeviceIndex, Floats, Floats, Floats, Floats], bool]


def _stamp_nothing(
    devices: DeviceIndex,
    parameters: Floats,
    y: Floats,
    slopes: Floats,
    rate: float,
    residual: Floats,
    matrix: Floats,
    scratch: Floats,
) -> None:
    """End the chain of stampers."""


def _with_stamper(earlier: Stamper, number: int, equations: Equations) -> Stamper:
    """Return a function that calls `earlier`, and then stamps the instances of one device."""
    read, stamp = parameter_reader(equations), equations.stamp
    terminals, couplings = len(equations.terminals), len(equations.couplings)
    states = max(len(equations.states), 1)  # a device with none ignores the one that it is given

    def stamp_instances(
        devices: DeviceIndex,
        parameters: Floats,
        y: Floats,
        slopes: Floats,
        rate: float,
        residual: Floats,
        matrix: Floats,
        scratch: Floats,
    ) -> None:
        earlier(devices, parameters, y, slopes, rate, residual, matrix, scratch)
        for k in span(devices.first[number], devices.first[number + 1]):
            for terminal in range(terminals):
                scratch[terminal] = y[devices.terminals[k, terminal]]
            own_slopes = as_tuple(slopes[devices.first_state[k] :], states)
            residuals, derivatives = stamp(
                read(parameters[k]), as_tuple(scratch, terminals), own_slopes, rate
            )
            for terminal in range(terminals):
                residual[devices.terminals[k, terminal]] += residuals[terminal]
            for coupling in range(couplings):
                matrix[devices.slots[k, coupling]] += derivatives[coupling]

    return inlined(stamp_instances, suffix=number)


def _limit_nothing(
    devices: DeviceIndex, parameters: Floats, before: Floats, y: Floats, scratch: Floats
) -> bool:
    """End the chain of limiters."""
    return False


def _with_limiter(earlier: Limiter, number: int, equations: Equations) -> Limiter:
    """Return a function that calls `earlier`, and then limits the instances of one device."""
    if equations.limit is None:
        return earlier
    read, limit = parameter_reader(equations), equations.limit
    terminals, first_inner = len(equations.terminals), len(equations.pins)

    def limit_instances(
        devices: DeviceIndex, parameters: Floats, before: Floats, y: Floats, scratch: Floats
    ) -> bool:
        any_crossed = earlier(devices, parameters, before, y, scratch)
        for k in span(devices.first[number], devices.first[number + 1]):
            for terminal in range(terminals):
                scratch[terminal] = before[devices.terminals[k, terminal]]
            old = as_tuple(scratch, terminals)
            for terminal in range(terminals):
                scratch[terminal] = y[devices.terminals[k, terminal]]
            limited, crossed = limit(read(parameters[k]), old, as_tuple(scratch, terminals))
            y[devices.terminals[k, first_inner]] = limited
            any_crossed |= crossed
        return any_crossed

    return inlined(limit_instances, suffix=number)


stamp_devices: Stamper = inlined(_stamp_nothing)
"""Adds every device's residuals to `residual`, and its derivatives to `matrix`."""

limit_devices: Limiter = inlined(_limit_nothing)
"""Reins in the step from `before` to `y`, in place, and tells whether it crossed a knee."""

for _number, _equations in enumerate(EQUATIONS):
    stamp_devices = _with_stamper(stamp_devices, _number, _equations)
    limit_devices = _with_limiter(limit_devices, _number, _equations)
