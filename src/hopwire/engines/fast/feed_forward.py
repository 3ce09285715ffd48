"""The explicit sweep solver: a signal flow at rest, one amplifier at a time for all patterns."""

from math import isnan
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.devices import activation, ideal_opamp, inverter, opamp
from hopwire.devices.activation import output as activation_output
from hopwire.devices.ideal_opamp import transresistance
from hopwire.devices.inverter import output as inverter_output
from hopwire.devices.opamp import NEAR_LIMIT, loaded_rails, summer_at_rest
from hopwire.engines.fast.arrays import Indices, of_board, span
from hopwire.engines.fast.signal_flow import ACTIVATION, INVERTER, OPAMP, SOURCE, Flow, FlowValues
from hopwire.engines.fast.slopes import edge_conductances, feedback_conductance
from hopwire.engines.fast.stamps import parameter_reader
from hopwire.jit import compiled, leaf
from hopwire.netlist.currents import Loads

_read_inverter = parameter_reader(inverter.EQUATIONS)
_read_activation = parameter_reader(activation.EQUATIONS)
_read_ideal_opamp = parameter_reader(ideal_opamp.EQUATIONS)
_read_opamp = parameter_reader(opamp.EQUATIONS)

_FOLLOWING_LOAD = 0.1
"""Past this share of an output's conductance, a resistor's far end follows it, and is no load."""


class SweepGoal(NamedTuple):
    """A sweep, in the form that compiled code takes."""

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


@compiled
def solve(
    flow: Flow, values: FlowValues, goal: SweepGoal, boards: Ints, outcomes: SweepOutcomes
) -> None:
    """Sweep some boards and fill in their outcomes.

    Each op-amp is taken to be far from its current limit, with loads that end at 0 V. That is
    checked afterwards, and a board on which it does not hold is not `accurate`.
    """
    patterns = goal.multipliers.shape[1]
    volts, amps = np.zeros((flow.nodes, patterns)), np.empty((flow.nodes, patterns))
    output_amps = np.empty(patterns)
    for board in boards:
        siemens, total = edge_conductances(flow, of_board(values.ohms, board))
        signals, parameters = (
            _Signals(siemens, total, volts, amps),
            of_board(values.parameters, board),
        )
        amps[:] = 0
        for unit in range(len(flow.kind)):
            out = volts[flow.node[unit]]
            if flow.kind[unit] == SOURCE:
                source = flow.part[unit]
                out[:] = of_board(values.source_volts, board)[source] * goal.multipliers[source]
            else:
                _amplify(flow, unit, parameters[flow.amplifier[unit]], signals)
            for edge in span(flow.first[unit], flow.first[unit + 1]):
                into, conductance = amps[flow.target[edge]], siemens[edge]
                for k in range(patterns):
                    into[k] += conductance * out[k]
        for node in np.flatnonzero(total):
            volts[node] = amps[node] / total[node]

        outcomes.accurate[board] = True
        for unit in range(len(flow.kind)):
            _output_current(flow, unit, signals, output_amps)
            _record_load(
                outcomes.loads, board, flow.node[unit], volts[flow.node[unit]], output_amps
            )
            if flow.kind[unit] == OPAMP:
                p = _read_opamp(parameters[flow.amplifier[unit]])
                if not _is_as_assumed(flow, unit, p, signals, output_amps, goal.allowed_error):
                    outcomes.accurate[board] = False
        outcomes.last_volts[board] = volts[:, -1]
        for column, node in enumerate(goal.watched):
            outcomes.readings[board, :, column] = volts[node]


@leaf
def _amplify(flow: Flow, unit: int, packed: Floats, signals: _Signals) -> None:
    """Work out one amplifier's output for every pattern."""
    kind, inlet = flow.kind[unit], flow.inlet[unit]
    out, inlet_volts, inlet_amps = (
        signals.volts[flow.node[unit]],
        signals.volts[inlet],
        signals.amps[inlet],
    )
    total, feedback = signals.total[inlet], feedback_conductance(flow, signals.siemens, unit)
    if kind == INVERTER:
        i = _read_inverter(packed)
        held = i.held
        for k in range(len(out)):
            out[k] = inverter_output(i, inlet_volts[k])
    elif kind == ACTIVATION:
        a = _read_activation(packed)
        held = a.held
        for k in range(len(out)):
            out[k] = activation_output(a, inlet_volts[k])[0]
    elif kind == OPAMP:
        p = _read_opamp(packed)
        held, load = p.held, _load_conductance(flow, unit, p, signals)
        high, low = signals.volts[flow.supplies[unit, 0]], signals.volts[flow.supplies[unit, 1]]
        for k in range(len(out)):
            out[k] = summer_at_rest(p, high[k], low[k], total, feedback, load, inlet_amps[k])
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


@leaf
def _is_as_assumed(
    flow: Flow, unit: int, p: opamp.OpAmpParameters, signals: _Signals, amps: Floats, allowed: float
) -> bool:
    """Tell whether an op-amp's real load leaves its output where it was worked out to be."""
    if not isnan(p.held):
        return True
    out, load = signals.volts[flow.node[unit]], _load_conductance(flow, unit, p, signals)
    high, low = signals.volts[flow.supplies[unit, 0]], signals.volts[flow.supplies[unit, 1]]
    for k in range(len(out)):
        if abs(amps[k]) > NEAR_LIMIT * p.current_limit:
            return False
        # Feedback corrects for a wrong load, except at a rail or within that error of one.
        error = p.output_resistance * abs(amps[k] - load * out[k])
        lowest, highest = loaded_rails(p, high[k], low[k], load)
        if error > allowed and not lowest + error < out[k] < highest - error:
            return False
    return True
