"""Newton's method on the nodal equations of the board in each lane, for a step in time or DC."""

from math import inf, isnan
from typing import NamedTuple

from hopwire.arrays import Floats
from hopwire.devices.arithmetic import where
from hopwire.engines.fast.lane_arrays import LaneArray, by_lane, lane_table, lane_zeros, of_board
from hopwire.engines.fast.lanes import Lanes, Mask
from hopwire.engines.fast.lu import factor, substitute
from hopwire.engines.fast.nodal import NodalSystem, NodalValues
from hopwire.engines.fast.stamps import (
    MAX_PARAMETERS,
    limit_devices,
    stamp_drivers,
    stamp_passive_parts,
)
from hopwire.jit import leaf, subroutine


class Workspace(NamedTuple):
    """The boards' values, and room to work."""

    siemens: LaneArray
    parameters: LaneArray
    linear: LaneArray
    """The Jacobian of the resistors and the sources."""
    past: LaneArray
    """The slope of each state is the `rate` times its value, plus this."""
    per_allowed: LaneArray
    """The reciprocal of the error that each unknown may be left with."""
    amps: LaneArray
    """What the parts took from whatever drives each node, as the last step began."""
    factors: LaneArray
    residual: LaneArray
    change: LaneArray
    before: LaneArray
    slopes: LaneArray


@subroutine
def new_workspace(system: NodalSystem, zero: Lanes) -> Workspace:
    """Return a workspace that has as many lanes as `zero`, and no boards yet."""
    size, slots = len(system.pattern.order), int(system.pattern.first[-1]) + 1
    states = len(system.states.plus)
    return Workspace(
        siemens=lane_zeros(len(system.a), zero),
        parameters=lane_table(len(system.devices.terminals), MAX_PARAMETERS, zero),
        linear=lane_zeros(slots, zero),
        past=lane_zeros(states, zero),
        per_allowed=lane_zeros(size, zero),
        amps=lane_zeros(system.nodes, zero),
        factors=lane_zeros(slots, zero),
        residual=lane_zeros(size, zero),
        change=lane_zeros(size, zero),
        before=lane_zeros(size, zero),
        slopes=lane_zeros(states, zero),
    )


@leaf
def load_board(
    system: NodalSystem, values: NodalValues, board: int, work: Workspace, lane: int
) -> None:
    """Put a board's values in a lane."""
    pattern, slots, linear = system.pattern, system.resistor_slots, by_lane(work.linear)
    for slot in range(len(linear)):
        linear[slot, lane] = 0.0
    ohms = of_board(values.ohms, board)
    for resistor in range(len(ohms)):
        siemens = by_lane(work.siemens)[resistor, lane] = 1 / ohms[resistor]
        for end in range(2):
            linear[slots[resistor, end], lane] += siemens
            if ohms[resistor] < system.light_ohms[resistor, end]:
                linear[slots[resistor, 2 + end], lane] -= siemens
    linear[pattern.diagonal[pattern.order[0]], lane] = 1
    for source in range(len(system.source)):
        linear[pattern.diagonal[pattern.order[system.source[source]]], lane] = 1

    parameters = of_board(values.parameters, board)
    for device in range(len(parameters)):
        for place in range(MAX_PARAMETERS):
            by_lane(work.parameters)[device, place, lane] = parameters[device, place]


@leaf
def set_sources(system: NodalSystem, volts: Floats, y: LaneArray, lane: int) -> bool:
    """Put the sources' nodes in one lane at these voltages, and tell whether any has changed."""
    changed, nodes = False, by_lane(y)
    for source in range(len(volts)):
        before = nodes[system.source[source], lane]
        nodes[system.source[source], lane] = volts[source]
        changed |= nodes[system.source[source], lane] != before  # both as the lane rounds them
    return changed


@leaf
def rein_in(system: NodalSystem, work: Workspace, before: LaneArray, y: LaneArray) -> Mask:
    """Bring `y` within the devices' ranges, and tell in which lanes the step has crossed a knee."""
    return limit_devices(system.devices, work.parameters, before, y)


@leaf
def iterate(system: NodalSystem, work: Workspace, y: LaneArray, rate: Lanes) -> Lanes:
    """Take one step of Newton's method from `y`, in place.

    Returns:
        Its largest change, over the error that is allowed. That is infinite if the step has crossed
        a device's knee, or is not a number.
    """
    order, change, residual = system.pattern.order, work.change, work.residual
    _load(system, work, y, rate)
    factor(system.pattern, work.factors)
    for k in range(len(y)):
        change[order[k]] = residual[k]
    substitute(system.pattern, work.factors, change)

    largest = total = 0.0
    for k in range(len(y)):
        work.before[k] = y[k]
        y[k] -= change[order[k]]
        size = abs(change[order[k]]) * work.per_allowed[k]
        largest, total = max(largest, size), total + size  # unlike `max`, a sum keeps a NaN
    return where(rein_in(system, work, work.before, y) | isnan(total), inf, largest)


@leaf
def _load(system: NodalSystem, work: Workspace, y: LaneArray, rate: Lanes) -> None:
    """Work out the current that leaves each node, and the Jacobian."""
    residual, matrix, a, b, states = work.residual, work.factors, system.a, system.b, system.states
    for slot in range(len(matrix)):
        matrix[slot] = work.linear[slot]
    for k in range(len(residual)):
        residual[k] = 0.0
    for resistor in range(len(work.siemens)):
        amps = work.siemens[resistor] * (y[a[resistor]] - y[b[resistor]])
        residual[a[resistor]] += amps
        residual[b[resistor]] -= amps
    for k in range(len(work.past)):
        work.slopes[k] = rate * (y[states.plus[k]] - y[states.minus[k]]) + work.past[k]
    stamp_passive_parts(system.devices, work.parameters, y, work.slopes, rate, residual, matrix)
    for node in range(system.nodes):
        work.amps[node] = residual[node]
    stamp_drivers(system.devices, work.parameters, y, work.slopes, rate, residual, matrix)
    residual[0] = 0.0
    for source in range(len(system.source)):
        residual[system.source[source]] = 0.0
