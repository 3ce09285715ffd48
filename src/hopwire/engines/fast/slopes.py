"""The right-hand side of a signal flow: how fast its capacitors' voltages change.

Most outputs of a Hopfield circuit are soon at 0 V, and the resistors on those are skipped.
"""

from math import isnan
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.devices import ideal_opamp, inverter, sigmoid
from hopwire.devices.ideal_opamp import transresistance
from hopwire.devices.inverter import GAIN as INVERTER_GAIN
from hopwire.devices.sigmoid import logistic, steepness
from hopwire.engines.fast.arrays import of_board, span
from hopwire.engines.fast.signal_flow import (
    CAPACITOR,
    INTEGRATOR,
    INVERTER,
    SIGMOID,
    SOURCE,
    SUMMER,
    Flow,
    FlowValues,
)
from hopwire.engines.fast.stamps import parameter_reader
from hopwire.jit import compiled, leaf

_read_sigmoid = parameter_reader(sigmoid.EQUATIONS)
_read_inverter = parameter_reader(inverter.EQUATIONS)
_read_opamp = parameter_reader(ideal_opamp.EQUATIONS)

_PROBE_FLOOR = 1e-3
"""Keeps every entry of the power iteration's vector positive, as its bound requires."""


class Units(NamedTuple):
    """The units of one board, and room to work.

    Unit k gives `base[k]` + `scale[k]` × its function of (its input + `shift[k]`). An amplifier
    that is stuck has a scale of 0.
    """

    base: Floats
    scale: Floats
    shift: Floats
    steepness: Floats
    per_farad: Floats
    siemens: Floats
    """The conductance of each edge."""
    total: Floats
    """The conductance of all the edges into each node."""
    volts: Floats
    amps: Floats
    """The current that the edges would carry into each node, if it were at 0 V."""


@compiled
def edge_conductances(flow: Flow, ohms: Floats) -> tuple[Floats, Floats]:
    """Return the conductance of each edge, and the total of those into each node."""
    siemens, total = np.empty(len(ohms)), np.zeros(flow.nodes)
    for edge, resistor in enumerate(flow.resistor):
        siemens[edge] = 1 / ohms[resistor]
        total[flow.target[edge]] += siemens[edge]
    return siemens, total


@leaf
def feedback_conductance(flow: Flow, siemens: Floats, unit: int) -> float:
    """Return the conductance from a unit's output back to its own inlet."""
    feedback = 0.0
    for edge in span(flow.first[unit], flow.first[unit + 1]):
        if flow.target[edge] == flow.inlet[unit]:
            feedback += siemens[edge]
    return feedback


@compiled
def units_of(flow: Flow, values: FlowValues, board: int) -> Units:
    """Return the units of one board."""
    siemens, total = edge_conductances(flow, of_board(values.ohms, board))
    parameters, count = of_board(values.parameters, board), len(flow.kind)
    base, scale, shift, steep = np.zeros(count), np.ones(count), np.zeros(count), np.zeros(count)
    for unit, kind in enumerate(flow.kind):
        held = np.nan
        if kind == SOURCE:
            base[unit] = of_board(values.source_volts, board)[flow.part[unit]]
        elif kind == SIGMOID:
            s = _read_sigmoid(parameters[flow.amplifier[unit]])
            scale[unit], shift[unit], held = s.swing, s.offset - s.threshold, s.held
            steep[unit] = steepness(s.gain, s.swing)
        elif kind == INVERTER:
            i = _read_inverter(parameters[flow.amplifier[unit]])
            scale[unit], shift[unit], held = INVERTER_GAIN, i.offset, i.held
        elif kind == INTEGRATOR:
            o = _read_opamp(parameters[flow.amplifier[unit]])
            base[unit], held = o.offset, o.held
        elif kind == SUMMER:
            o, on_inlet = _read_opamp(parameters[flow.amplifier[unit]]), total[flow.inlet[unit]]
            feedback = feedback_conductance(flow, siemens, unit)
            scale[unit] = transresistance(o.gain, on_inlet, feedback)
            shift[unit], held = -on_inlet * o.offset, o.held
        if not isnan(held):
            base[unit], scale[unit] = held, 0.0
    return Units(
        base=base,
        scale=scale,
        shift=shift,
        steepness=steep,
        per_farad=1 / of_board(values.farads, board),
        siemens=siemens,
        total=total,
        volts=np.zeros(flow.nodes),
        amps=np.zeros(flow.nodes),
    )


@leaf
def slopes(flow: Flow, units: Units, state: Floats, slope: Floats) -> None:
    """Work out every driven node for these capacitor voltages, and how fast those change."""
    volts, amps, siemens, target = units.volts, units.amps, units.siemens, flow.target
    amps[:] = 0
    for unit in range(len(flow.kind)):
        kind = flow.kind[unit]
        if kind <= INTEGRATOR:
            x = state[unit]
        elif kind == SIGMOID:
            x = logistic((volts[flow.inlet[unit]] + units.shift[unit]) * units.steepness[unit])
        elif kind == INVERTER:
            x = volts[flow.inlet[unit]] + units.shift[unit]
        elif kind == SUMMER:
            x = amps[flow.inlet[unit]] + units.shift[unit]
        else:
            x = 0.0
        out = units.base[unit] + units.scale[unit] * x
        volts[flow.node[unit]] = out
        if out:
            for edge in span(flow.first[unit], flow.first[unit + 1]):
                amps[target[edge]] += siemens[edge] * out
    for unit in range(len(state)):
        inlet = flow.inlet[unit]
        if flow.kind[unit] == CAPACITOR:
            slope[unit] = (amps[inlet] - units.total[inlet] * state[unit]) * units.per_farad[unit]
        else:
            net = units.total[inlet] * units.base[unit] - amps[inlet]
            slope[unit] = net * units.per_farad[unit] * units.scale[unit]


@leaf
def complete_nodes(flow: Flow, units: Units) -> None:
    """Work out the dividers and the summing nodes, which no unit reads, after `slopes`."""
    for node in flow.dividers:
        units.volts[node] = units.amps[node] / units.total[node]
    for unit in range(len(flow.kind)):
        kind, inlet = flow.kind[unit], flow.inlet[unit]
        if kind == INTEGRATOR and units.scale[unit]:
            units.volts[inlet] = units.base[unit]
        elif kind in (INTEGRATOR, SUMMER):  # behind a stuck op-amp, this is a plain divider
            units.volts[inlet] = units.amps[inlet] / units.total[inlet]


@leaf
def limit_relaxation(
    flow: Flow, units: Units, true_per_farad: Floats, slope: Floats, rate: float
) -> None:
    """Let no node relax faster than `rate`, by enlarging its capacitor for now.

    A node with a short or almost no capacitor just follows its inputs. It still does, a small part
    of a step later, and no longer sets the number of stages.
    """
    for unit in range(len(slope)):
        if flow.kind[unit] == CAPACITOR:
            slowed = min(true_per_farad[unit], rate / units.total[flow.inlet[unit]])
            slope[unit] *= slowed / units.per_farad[unit]
            units.per_farad[unit] = slowed


@leaf
def spectral_radius(flow: Flow, units: Units, probe: Floats, node_gains: Floats) -> float:
    """Return a bound on the spectral radius of the Jacobian J, at the last call of `slopes`.

    For any positive vector x, the radius is at most the largest (|J|·x)ᵢ/xᵢ. `probe` is that x, and
    each call is a step of the power iteration that brings it nearer to making the bound tight.
    """
    amps, siemens, target = units.amps, units.siemens, flow.target
    amps[:] = 0
    for unit in range(len(flow.kind)):
        kind, inlet, scale = flow.kind[unit], flow.inlet[unit], abs(units.scale[unit])
        if kind <= INTEGRATOR:
            x = scale * probe[unit]
        elif kind == SIGMOID and scale:
            out = units.volts[flow.node[unit]]
            x = node_gains[inlet] * abs(units.steepness[unit]) * out * (1 - out / scale)
        elif kind == INVERTER:
            x = scale * node_gains[inlet]
        elif kind == SUMMER:
            x = scale * amps[inlet]
        else:
            x = 0.0
        node_gains[flow.node[unit]] = x
        if x:
            for edge in span(flow.first[unit], flow.first[unit + 1]):
                amps[target[edge]] += siemens[edge] * x

    bound, largest = 0.0, 1e-300
    for unit in range(len(probe)):
        inlet = flow.inlet[unit]
        own = units.total[inlet] * probe[unit] if flow.kind[unit] == CAPACITOR else 0.0
        image = (amps[inlet] + own) * units.per_farad[unit] * units.scale[unit]
        bound, largest = max(bound, image / probe[unit]), max(largest, image)
        probe[unit] = image
    for unit in range(len(probe)):
        probe[unit] = probe[unit] / largest + _PROBE_FLOOR
    return bound
