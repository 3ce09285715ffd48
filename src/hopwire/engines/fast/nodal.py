"""A netlist as nodal equations, for the implicit solver.

The unknowns are the nodes, and then the inner unknowns of the devices. The equations are exact.
Their Jacobian leaves out how a light load moves an amplifier's output, which keeps its factors
sparse and costs Newton's method nothing but speed.
"""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.devices.catalog import EQUATIONS
from hopwire.devices.equations import Accuracy
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role
from hopwire.engines.fast.arrays import Indices, by_board, floats, indices
from hopwire.engines.fast.lu import Entries, Pattern, find_pattern
from hopwire.engines.fast.stamps import (
    MAX_COUPLINGS,
    MAX_STATES,
    MAX_TERMINALS,
    DeviceIndex,
    pack_parameters,
)
from hopwire.engines.unknowns import Device, number_unknowns
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus

_LIGHT_LOAD = 0.05
"""A resistor is a light load up to this share of the conductance of the output that drives it."""


class States(NamedTuple):
    """The quantities that are integrated. Each is unknown `plus` less unknown `minus`."""

    plus: Indices
    minus: Indices
    scale: Floats
    """What a step's error is measured against. It is infinite if the error is not controlled."""
    relative: Floats
    """1 if the state's own size is added to `scale`, and otherwise 0."""


class NodalSystem(NamedTuple):
    """The structure of the equations, which the boards of a batch share."""

    nodes: int
    a: Indices
    b: Indices
    """The ends of each resistor."""
    resistor_slots: Indices
    """The places in the matrix of each resistor's entries aa, bb, ab and ba."""
    light_ohms: Floats
    """For each of its ends, the value from which on a resistor is a light load there."""
    source: Indices
    """The node of each source."""
    devices: DeviceIndex
    states: States
    pattern: Pattern


class NodalValues(NamedTuple):
    """The values of the parts. The first axis of each array is of boards, or has length 1."""

    ohms: Floats
    parameters: Floats
    initial: Floats
    """The value of each state at t = 0."""


def nodal_equations(
    netlist: Netlist, stimulus: Stimulus, accuracy: Accuracy
) -> tuple[NodalSystem, NodalValues] | None:
    """Return the equations of a batch of boards, or None if the solver cannot take the netlist."""
    found = number_unknowns(netlist)
    if found is None:
        return None
    devices, size = found
    output_ohms = _output_resistances(netlist, devices)
    if output_ohms is None:
        return None

    resistors, sources = netlist.resistors, netlist.sources
    states, states_of_instances, initial = _states(devices, stimulus, accuracy)
    values = NodalValues(
        ohms=by_board(resistors.value),
        parameters=pack_parameters([device.instances for device in devices]),
        initial=initial,
    )
    free = ~np.isin(np.arange(size), [GROUND, *sources.node])
    terminals, couplings = _wiring(devices)
    counts = np.zeros(len(EQUATIONS), int)
    for device in devices:
        counts[EQUATIONS.index(device.equations)] += len(device.instances.rows)

    ends = np.column_stack([resistors.a, resistors.b])
    is_driven = ~np.isnan(output_ohms[ends])
    lightest_ohms = np.fmax(output_ohms[resistors.a], output_ohms[resistors.b]) / _LIGHT_LOAD
    light_ohms = np.where(is_driven, lightest_ohms[:, None], np.inf)
    in_any_board = _resistor_entries(ends, values.ohms.min(axis=0)[:, None] < light_ohms)
    in_every_board = _resistor_entries(ends, ~is_driven & (resistors.role != Role.FAULT)[:, None])
    pattern, (resistor_slots, device_slots) = find_pattern(
        [in_any_board, couplings], free, usual=[in_every_board, couplings]
    )
    index = DeviceIndex(
        first=indices(np.cumsum([0, *counts])),
        terminals=indices(terminals),
        slots=device_slots,
        states=states_of_instances,
    )
    system = NodalSystem(
        nodes=len(netlist.nodes),
        a=indices(resistors.a),
        b=indices(resistors.b),
        resistor_slots=resistor_slots,
        light_ohms=floats(light_ohms),
        source=indices(sources.node),
        devices=index,
        states=states,
        pattern=pattern,
    )
    return system, values


def _resistor_entries(ends: Ints, is_pulled: Bools) -> Entries:
    """Return the entries aa, bb, ab and ba, of which the last two go with an end that is pulled."""
    return np.hstack([ends, np.where(is_pulled, ends, GROUND)]), np.hstack([ends, ends[:, ::-1]])


def _output_resistances(netlist: Netlist, devices: list[Device]) -> Floats | None:
    """Return the resistance of the output on each node, with NaN where there is none.

    None declines the netlist: a supply pin is not on a source, or two ideal sources meet.
    """
    ohms = np.full(len(netlist.nodes), np.nan)
    known = np.append(netlist.sources.node, GROUND)
    fixed = [known]
    for instances, equations, unknowns, _ in devices:
        if not all(np.isin(unknowns[pin], known).all() for pin in equations.supplies):
            return None
        if equations.output:
            resistance = instances.values.get("output_resistance", 0.0)
            ohms[unknowns[equations.output]] = resistance
            if not np.any(resistance):
                fixed.append(unknowns[equations.output])
    if np.bincount(np.concatenate(fixed)).max() > 1:
        return None
    return ohms


def _wiring(devices: list[Device]) -> tuple[Ints, Entries]:
    """Return each instance's terminals, and the entries of its couplings."""
    count = sum(len(device.instances.rows) for device in devices)
    terminals = np.full((count, MAX_TERMINALS), GROUND)
    rows, columns = np.full((2, count, MAX_COUPLINGS), GROUND)
    start = 0
    for instances, equations, unknowns, _ in devices:
        own = slice(start, start + len(instances.rows))
        for place, name in enumerate(equations.terminals):
            terminals[own, place] = unknowns[name]
        for place, (row, column) in enumerate(equations.couplings):
            rows[own, place], columns[own, place] = unknowns[row], unknowns[column]
        start = own.stop
    return terminals, (rows, columns)


def _states(
    devices: list[Device], stimulus: Stimulus, accuracy: Accuracy
) -> tuple[States, Indices, Floats]:
    """Return the states, those of each instance, and each board's initial values."""
    per_instance = np.repeat(
        [len(device.equations.states) for device in devices],
        [len(device.instances.rows) for device in devices],
    ).astype(int)
    first_state = np.cumsum(per_instance) - per_instance
    count = per_instance.sum() + 1  # the spare one is read by devices that have no state
    plus, minus = np.full((2, count), GROUND)
    scale, relative = np.full(count, np.inf), np.zeros(count)
    given = [
        np.atleast_2d(stimulus.initial_state(device.parts)[..., device.instances.rows])
        for device in devices
    ]
    initial = np.zeros((max(map(len, given), default=1), count))

    start = 0
    for (instances, equations, unknowns, _), first_values in zip(devices, given, strict=True):
        firsts = first_state[start : start + len(instances.rows)]
        for place, state in enumerate(equations.states):
            own = firsts + place
            plus[own] = unknowns[state.terminal]
            if state.reference:
                minus[own] = unknowns[state.reference]
            if state.scale:
                scale[own], relative[own] = state.scale(accuracy), state.relative
        if equations.states:
            initial[:, firsts] = first_values
        start += len(instances.rows)
    of_instances = indices(first_state[:, None] + np.arange(MAX_STATES))
    return States(indices(plus), indices(minus), scale, relative), of_instances, initial
