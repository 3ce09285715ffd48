"""The explicit sweep solver: a signal flow at rest, one amplifier at a time for all patterns."""

from math import isnan
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.devices import activation, diode, ideal_opamp, inverter, opamp
from hopwire.devices.activation import output as activation_output
from hopwire.devices.ideal_opamp import transresistance
from hopwire.devices.inverter import output as inverter_output
from hopwire.devices.opamp import NEAR_LIMIT, loaded_rails, summer_at_rest
from hopwire.engines.fast.arrays import Indices, span
from hopwire.engines.fast.edges import conductances_of, echo_conductance, edge_conductances
from hopwire.engines.fast.lane_arrays import of_board
from hopwire.engines.fast.rectifier_at_rest import Rectifier, RectifierSignals, rectify
from hopwire.engines.fast.signal_flow import (
    ACTIVATION,
    DIVIDER,
    INVERTER,
    OPAMP,
    RECTIFIER,
    SOURCE,
    SUMMER,
    Flow,
    FlowValues,
)
from hopwire.engines.fast.stamps import tuple_reader
from hopwire.jit import compiled, leaf
from hopwire.netlist.currents import Loads

_read_inverter = tuple_reader(inverter.EQUATIONS.parameters)
_read_activation = tuple_reader(activation.EQUATIONS.parameters)
_read_ideal_opamp = tuple_reader(ideal_opamp.EQUATIONS.parameters)
_read_opamp = tuple_reader(opamp.EQUATIONS.parameters)
_read_diode = tuple_reader(diode.EQUATIONS.parameters)

_FOLLOWING_LOAD = 0.1
"""Past this share of an output's conductance, a resistor's far end follows it, and is no load."""
_MAX_PASSES = 40
_SETTLED_SHARE = 0.02
"""The passes end when the next would move no output by this share of the allowed error."""


class SweepGoal(NamedTuple):
    """A sweep, in the form that compiled code takes."""

    source_volts: Floats
    """By board, or for all boards, and then by source."""
    multipliers: Floats
    """A row for each source, with a column for each pattern. It is 1 for a constant source."""
    watched: Indices
    """The nodes to report for every pattern."""
    allowed_error: float
    """How far, in volts, an op-amp's output may be from what its equations would give."""


class SweepOutcomes(NamedTuple):
    """What the sweep of each board gave. It may be used only where it is `accurate`."""

    accurate: Bools
    readings: Floats
    """By board, pattern and watched node."""
    last_volts: Floats
    loads: Loads


class _Signals(NamedTuple):
    """One board's conductances, and a row of values for each node, by pattern."""

    siemens: Floats
    total: Floats
    volts: Floats
    amps: Floats
    """The current that the edges would carry into each node, if it were at 0 V."""
    outlet_amps: Floats
    """The current into a real op-amp's stage output because its loads do not end at 0 V."""
    drive_amps: Floats
    """On the own output of a rectifier's op-amp, the current that it gives."""


class _Board(NamedTuple):
    """The values of one board's sources, amplifiers and diodes."""

    source_volts: Floats
    parameters: Floats
    diode_parameters: Floats


def takes(flow: Flow) -> bool:
    """Tell whether every op-amp inverts, and no divider feeds a resistor."""
    is_opamp, has_edges = np.isin(flow.kind, (SUMMER, OPAMP, RECTIFIER)), np.diff(flow.first) > 0
    return not (flow.plus[is_opamp].any() or has_edges[flow.kind == DIVIDER].any())


@compiled
def solve(
    flow: Flow, values: FlowValues, goal: SweepGoal, boards: Ints, outcomes: SweepOutcomes
) -> None:
    """Sweep some boards and fill in their outcomes.

    A saturated op-amp and a rectifier that is off depend on the far ends of their loads, which come
    later in the flow. The passes over a board are therefore repeated until those no longer move. A
    board is not `accurate` if they go on moving, or if an op-amp comes near its current limit.
    """
    shape = flow.nodes, goal.multipliers.shape[1]
    volts, amps = np.zeros(shape), np.empty(shape)
    outlet_amps, drive_amps, scratch = np.empty(shape), np.empty(shape), np.empty(shape[1])
    for index in boards:
        siemens, total = edge_conductances(flow, of_board(values.ohms, index))
        signals = _Signals(siemens, total, volts, amps, outlet_amps, drive_amps)
        board = _Board(
            source_volts=of_board(goal.source_volts, index),
            parameters=of_board(values.parameters, index),
            diode_parameters=of_board(values.diode_parameters, index),
        )
        accurate = _settle(flow, goal, board, signals, scratch)

        for unit in range(len(flow.kind)):
            if flow.kind[unit] == RECTIFIER:
                node = flow.rectifiers.drive[flow.part[unit]]
                _record_load(outcomes.loads, index, node, volts[node], drive_amps[node])
            else:
                node = flow.node[unit]
                _output_current(flow, unit, signals, scratch)
                _record_load(outcomes.loads, index, node, volts[node], scratch)
            if flow.kind[unit] in (OPAMP, RECTIFIER):
                p = _read_opamp(board.parameters[flow.amplifier[unit]])
                is_light = outcomes.loads.peak[index, node] <= NEAR_LIMIT * p.current_limit
                accurate &= is_light or not isnan(p.held)
        outcomes.accurate[index] = accurate
        for node in range(flow.nodes):
            outcomes.last_volts[index, node] = volts[node, -1]
        for pattern in range(volts.shape[1]):
            for column in range(len(goal.watched)):
                outcomes.readings[index, pattern, column] = volts[goal.watched[column], pattern]


@leaf
def _settle(flow: Flow, goal: SweepGoal, board: _Board, signals: _Signals, scratch: Floats) -> bool:
    """Work out every node, and tell whether the rectifiers have come out accurately."""
    signals.volts[:] = 0
    signals.outlet_amps[:] = 0
    for unit in range(len(flow.kind)):
        if flow.kind[unit] in (OPAMP, RECTIFIER):
            offset = _read_opamp(board.parameters[flow.amplifier[unit]]).offset
            signals.volts[flow.inlet[unit]] = offset
    for unit in range(len(flow.kind)):
        if flow.kind[unit] == RECTIFIER:
            _update_rectifier_load(flow, unit, signals, scratch)

    for _ in range(_MAX_PASSES):
        accurate, movement = _pass_forward(flow, goal, board, signals), 0.0
        for unit in range(len(flow.kind)):
            if flow.kind[unit] == RECTIFIER:
                movement = max(movement, _update_rectifier_load(flow, unit, signals, scratch))
            elif flow.kind[unit] == OPAMP:
                p = _read_opamp(board.parameters[flow.amplifier[unit]])
                movement = max(movement, _update_opamp_load(flow, unit, p, signals, scratch))
        if movement < _SETTLED_SHARE * goal.allowed_error:
            return accurate
    return False


@leaf
def _pass_forward(flow: Flow, goal: SweepGoal, board: _Board, signals: _Signals) -> bool:
    """Work out each unit in turn, and tell whether the rectifiers have come out accurately."""
    volts, amps, accurate = signals.volts, signals.amps, True
    amps[:] = 0
    for unit in range(len(flow.kind)):
        out = volts[flow.node[unit]]
        if flow.kind[unit] == SOURCE:
            source = flow.part[unit]
            for k in range(len(out)):
                out[k] = board.source_volts[source] * goal.multipliers[source, k]
        elif flow.kind[unit] == RECTIFIER:
            accurate &= _rectify(flow, unit, board, signals, goal.allowed_error)
        elif flow.kind[unit] == DIVIDER:
            _divide(flow.node[unit], signals)
        else:
            _amplify(flow, unit, board.parameters[flow.amplifier[unit]], signals)
        for edge in span(flow.first[unit], flow.first[unit + 1]):
            into, conductance = amps[flow.target[edge]], signals.siemens[edge]
            for k in range(len(out)):
                into[k] += conductance * out[k]
        if flow.kind[unit] in (SUMMER, OPAMP):
            _divide(flow.inlet[unit], signals)
    return accurate


@leaf
def _divide(node: int, signals: _Signals) -> None:
    """Work out a node that only resistors feed, once all of them have been added up."""
    volts, amps, total = signals.volts[node], signals.amps[node], signals.total[node]
    for k in range(len(volts)):
        volts[k] = amps[k] / total


@leaf
def _rectify(flow: Flow, unit: int, board: _Board, signals: _Signals, allowed: float) -> bool:
    """Work out one rectifier for every pattern, and tell whether that was accurate.

    It is not if nearly all of a change of the output can come back to it through its loads. The
    output could then creep from pass to pass, and seem to have settled.
    """
    rectifiers, row, inlet, node = (
        flow.rectifiers,
        flow.part[unit],
        flow.inlet[unit],
        flow.node[unit],
    )
    total, load, feedback = conductances_of(flow, signals.siemens, signals.total, unit)
    echo = echo_conductance(flow, signals.siemens, signals.total, unit)
    stage = Rectifier(
        sign=rectifiers.sign[row],
        opamp=_read_opamp(board.parameters[flow.amplifier[unit]]),
        series=_read_diode(board.diode_parameters[rectifiers.series[row]]),
        catch=_read_diode(board.diode_parameters[rectifiers.catch[row]]),
        total=total,
        feedback=feedback,
        load=load,
    )
    rows = RectifierSignals(
        high=signals.volts[flow.supplies[unit, 0]],
        low=signals.volts[flow.supplies[unit, 1]],
        inlet_amps=signals.amps[inlet],
        outlet_amps=signals.outlet_amps[node],
        summing=signals.volts[inlet],
        out=signals.volts[node],
        drive=signals.volts[rectifiers.drive[row]],
        drive_amps=signals.drive_amps[rectifiers.drive[row]],
    )
    return rectify(stage, rows, allowed) and echo < (1 - _SETTLED_SHARE) * load


@leaf
def _update_rectifier_load(flow: Flow, unit: int, signals: _Signals, scratch: Floats) -> float:
    """Update the current from a rectifier's loads, and return how far that can move its output."""
    outlet_amps, load, change = signals.outlet_amps[flow.node[unit]], 0.0, 0.0
    scratch[:] = 0
    for edge in span(flow.first[unit], flow.first[unit + 1]):
        far, conductance = signals.volts[flow.target[edge]], signals.siemens[edge]
        load += conductance
        if flow.target[edge] != flow.inlet[unit]:
            for k in range(len(scratch)):
                scratch[k] += conductance * far[k]
    for k in range(len(scratch)):
        change = max(change, abs(scratch[k] - outlet_amps[k]))
        outlet_amps[k] = scratch[k]
    return change / load


@leaf
def _update_opamp_load(
    flow: Flow, unit: int, p: opamp.OpAmpParameters, signals: _Signals, scratch: Floats
) -> float:
    """Update the current from a plain op-amp's loads, and return how far that moves its output."""
    if not isnan(p.held):
        return 0.0
    _output_current(flow, unit, signals, scratch)
    out, outlet_amps = signals.volts[flow.node[unit]], signals.outlet_amps[flow.node[unit]]
    high, low = signals.volts[flow.supplies[unit, 0]], signals.volts[flow.supplies[unit, 1]]
    load, movement = _load_conductance(flow, unit, p, signals), 0.0
    for k in range(len(out)):
        amps = load * out[k] - scratch[k]
        change = p.output_resistance * abs(amps - outlet_amps[k])
        # Feedback corrects for a wrong load, except at a rail or within that change of one.
        lift = p.output_resistance * outlet_amps[k]
        lowest, highest = loaded_rails(p, high[k] + lift, low[k] + lift, load)
        if not lowest + change < out[k] < highest - change:
            movement = max(movement, change)
        outlet_amps[k] = amps
    return movement


@leaf
def _amplify(flow: Flow, unit: int, packed: Floats, signals: _Signals) -> None:
    """Work out one amplifier's output for every pattern."""
    kind, inlet = flow.kind[unit], flow.inlet[unit]
    out, plus_volts, inlet_amps = (
        signals.volts[flow.node[unit]],
        signals.volts[flow.plus[unit]],
        signals.amps[inlet],
    )
    total, _, feedback = conductances_of(flow, signals.siemens, signals.total, unit)
    if kind == INVERTER:
        i = _read_inverter(packed)
        held = i.held
        for k in range(len(out)):
            out[k] = inverter_output(i, plus_volts[k])
    elif kind == ACTIVATION:
        a = _read_activation(packed)
        held = a.held
        for k in range(len(out)):
            out[k] = activation_output(a, plus_volts[k])[0]
    elif kind == OPAMP:
        p = _read_opamp(packed)
        held, load = p.held, _load_conductance(flow, unit, p, signals)
        high, low = signals.volts[flow.supplies[unit, 0]], signals.volts[flow.supplies[unit, 1]]
        outlet_amps = signals.outlet_amps[flow.node[unit]]
        for k in range(len(out)):
            lift = p.output_resistance * outlet_amps[k]
            top, bottom = high[k] + lift, low[k] + lift
            out[k] = summer_at_rest(p, top, bottom, total, feedback, load, inlet_amps[k])
    else:
        o = _read_ideal_opamp(packed)
        held, ohms = o.held, transresistance(o.gain, total, feedback)
        for k in range(len(out)):
            out[k] = ohms * (inlet_amps[k] - total * o.offset)
    if not isnan(held):
        out[:] = held


@leaf
def _load_conductance(flow: Flow, unit: int, p: opamp.OpAmpParameters, signals: _Signals) -> float:
    load = 0.0
    for edge in span(flow.first[unit], flow.first[unit + 1]):
        if signals.siemens[edge] * p.output_resistance < _FOLLOWING_LOAD:
            load += signals.siemens[edge]
    return load


@leaf
def _output_current(flow: Flow, unit: int, signals: _Signals, amps: Floats) -> None:
    """Put the current that a unit drives for each pattern in `amps`."""
    out = signals.volts[flow.node[unit]]
    amps[:] = 0
    for edge in span(flow.first[unit], flow.first[unit + 1]):
        far, conductance = signals.volts[flow.target[edge]], signals.siemens[edge]
        for k in range(len(out)):
            amps[k] += conductance * (out[k] - far[k])


@leaf
def _record_load(loads: Loads, board: int, node: int, volts: Floats, amps: Floats) -> None:
    sourced = sunk = peak = watts = 0.0
    for k in range(len(amps)):
        sourced += max(amps[k], 0.0)
        sunk += min(amps[k], 0.0)
        peak = max(peak, abs(amps[k]))
        watts += volts[k] * amps[k]
    loads.sourced[board, node], loads.sunk[board, node] = sourced / len(amps), sunk / len(amps)
    loads.peak[board, node], loads.watts[board, node] = peak, watts / len(amps)
