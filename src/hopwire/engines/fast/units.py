"""The board in each lane as static stages, and the longest lag that those leave out.

What can be told from a board's values about whether they hold is checked here. `explicit` checks
the rest at every step.
"""

from math import inf, isnan
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.devices import diode, opamp
from hopwire.engines.fast.arrays import span
from hopwire.engines.fast.edges import conductances_of, echo_conductance, edge_conductances
from hopwire.engines.fast.lane_arrays import LaneArray, by_lane, lane_table, lane_zeros, of_board
from hopwire.engines.fast.lanes import Lanes
from hopwire.engines.fast.signal_flow import DIVIDER, INTEGRATOR, OPAMP, RECTIFIER, Flow, FlowValues
from hopwire.engines.fast.stages import (
    Stage,
    Undriven,
    ideal_stage,
    opamp_lag,
    opamp_stage,
    own_rails,
    rectifier_lag,
    rectifier_off,
    rectifier_on,
)
from hopwire.engines.fast.stamps import tuple_reader
from hopwire.jit import leaf, subroutine

_read_opamp = tuple_reader(opamp.EQUATIONS.parameters)
_read_diode = tuple_reader(diode.EQUATIONS.parameters)
_MAX_ECHO = 0.9
"""The most of a change on an undriven node that may come back to it through its loads."""
_NO_LAG = 1e-300
"""Marks the nodes that a capacitor affects at once."""
_STAGE_FIELDS, _UNDRIVEN_FIELDS = len(Stage._fields), len(Undriven._fields)


class Units(NamedTuple):
    """The board in each lane."""

    stages: LaneArray
    undriven: LaneArray
    """These two have a row for each unit. They are kept by columns, as a loop reads only a few."""
    siemens: LaneArray
    """The conductance of each edge."""
    total: LaneArray
    """The conductance of all the edges into each node."""
    steady_amps: LaneArray
    """What the sources' edges would carry into each node at 0 V, less the op-amps' bias."""
    volts: LaneArray
    amps: LaneArray
    """The current that all edges would carry into each node, if it were at 0 V."""


@subroutine
def new_units(flow: Flow, zero: Lanes) -> Units:
    """Return units that have as many lanes as `zero`, and no boards yet."""
    return Units(
        stages=lane_table(_STAGE_FIELDS, len(flow.kind), zero).T,
        undriven=lane_table(_UNDRIVEN_FIELDS, len(flow.kind), zero).T,
        siemens=lane_zeros(len(flow.target), zero),
        total=lane_zeros(flow.nodes, zero),
        steady_amps=lane_zeros(flow.nodes, zero),
        volts=lane_zeros(flow.nodes, zero),
        amps=lane_zeros(flow.nodes, zero),
    )


@subroutine
def load_units(
    flow: Flow, values: FlowValues, board: int, source_volts: Floats, units: Units, lane: int
) -> float:
    """Put a board in a lane, with its sources at these volts.

    Returns:
        The longest lag of the real amplifiers on any way from one capacitor to another, in seconds.
        It is infinite if static stages do not describe the board.
    """
    siemens, total = edge_conductances(flow, of_board(values.ohms, board))
    parameters = of_board(values.parameters, board)
    diodes = of_board(values.diode_parameters, board)
    volts, steady_amps = np.zeros(flow.nodes), np.zeros(flow.nodes)
    for source in range(len(source_volts)):
        unit = flow.states + source
        volts[flow.node[unit]] = by_lane(units.volts)[flow.node[unit], lane] = source_volts[source]
        for edge in span(flow.first[unit], flow.first[unit + 1]):
            steady_amps[flow.target[edge]] += siemens[edge] * source_volts[source]

    # These are 0 on a node that no capacitor affects, such as a reference.
    lag_into, lag_of = np.zeros(flow.nodes), np.zeros(flow.nodes)
    longest_lag = 0.0
    for unit in range(len(flow.kind)):
        kind, inlet, plus = flow.kind[unit], flow.inlet[unit], flow.plus[unit]
        g, lag = conductances_of(flow, siemens, total, unit), 0.0
        if kind in (INTEGRATOR, OPAMP, RECTIFIER):
            p = _read_opamp(parameters[flow.amplifier[unit]])
            high, low = volts[flow.supplies[unit, 0]], volts[flow.supplies[unit, 1]]
            stage, lag = opamp_stage(p, kind, g, high, low), opamp_lag(p, kind, g, high, low)
            if kind == RECTIFIER:
                rectifiers, row = flow.rectifiers, flow.part[unit]
                series = _read_diode(diodes[rectifiers.series[row]])
                catch = _read_diode(diodes[rectifiers.catch[row]])
                sign, rails = rectifiers.sign[row], own_rails(p, high, low)
                stage = rectifier_on(stage, p, g, sign, series, rails)
                _put(rectifier_off(p, g, sign, series, rails), units.undriven, unit, lane)
                lag += rectifier_lag(p, g, series, catch)
            if isnan(p.held):
                steady_amps[inlet] -= p.bias_current
                steady_amps[plus] -= p.bias_current
        else:
            stage = ideal_stage(parameters, flow.amplifier[unit], kind, g)
        _put(stage, units.stages, unit, lane)

        if kind in (RECTIFIER, DIVIDER):
            on_node = g.load + g.total if kind == DIVIDER else g.load
            if echo_conductance(flow, siemens, total, unit) > _MAX_ECHO * on_node:
                lag = inf
        earlier = _NO_LAG if unit < flow.states else max(lag_into[inlet], lag_of[plus])
        longest_lag = max(longest_lag, earlier + lag)
        if earlier:
            lag = lag_of[flow.node[unit]] = earlier + lag
            for edge in span(flow.first[unit], flow.first[unit + 1]):
                lag_into[flow.target[edge]] = max(lag_into[flow.target[edge]], lag)

    for edge in range(len(siemens)):
        by_lane(units.siemens)[edge, lane] = siemens[edge]
    for node in range(flow.nodes):
        by_lane(units.total)[node, lane] = total[node]
        by_lane(units.steady_amps)[node, lane] = steady_amps[node]
    return longest_lag - _NO_LAG


@leaf
def _put(fields: Stage | Undriven, table: LaneArray, unit: int, lane: int) -> None:
    for place in range(len(fields)):
        by_lane(table.T)[place, unit, lane] = fields[place]
