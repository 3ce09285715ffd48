"""Currents and power, from the node voltages of a run."""

import numpy as np

from hopwire.arrays import Bools, Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.currents import drawn, resistor_amps
from hopwire.circuits.models import VendorNeuron, figures
from hopwire.circuits.parts import GROUND, Role
from hopwire.engines.trace import Trace


def supplied(circuit: Circuit, volts: Floats, amps: Floats) -> Floats:
    """Watts from all sources, for each row of node `volts` and of the `amps` that loads take.

    Every amplifier counts as class B: its load current comes from the rail on that side.
    """
    parts, nodes = circuit.amplifiers, circuit.sources.node
    ideal, output = parts.high == GROUND, (parts.role == Role.OUTPUT) & (not circuit.feeds_forward)
    high = np.where(ideal, np.where(output, circuit.v_ref, circuit.supply), volts[:, parts.high])
    low = np.where(ideal, np.where(output, 0, -circuit.supply), volts[:, parts.low])
    watts = (high - low) * _idle_currents(circuit)[parts.model]
    for load in _loads(circuit, amps):
        watts += load * np.where(load > 0, high, low)
    # A running sum adds in one order, however many rows there are.
    return np.hstack([watts, volts[:, nodes] * amps[:, nodes]]).cumsum(axis=1)[:, -1]


def overloaded(circuit: Circuit, amps: Floats) -> Bools:
    """Whether each amplifier drives more than `max_load`, for each row of `amps`."""
    return np.asarray(np.abs(_loads(circuit, amps)).max(axis=0) > circuit.hardware.max_load)


def energy(trace: Trace, until: float) -> float:
    """Joules from the end of the reset to `until`."""
    circuit, capacitors = trace.circuit, trace.circuit.capacitors
    samples = max(int(np.searchsorted(trace.time, until)) + 1, 2)
    time, volts = trace.time[:samples], trace.volts[:samples]
    amps = resistor_amps(circuit, volts)
    amps += np.gradient(drawn(volts, capacitors.a, capacitors.b, capacitors.value), time, axis=0)
    ends = circuit.release, max(until, circuit.release)
    within = np.unique(np.append(time, ends).clip(*ends))
    return float(np.trapezoid(np.interp(within, time, supplied(circuit, volts, amps)), within))


def _loads(circuit: Circuit, amps: Floats) -> list[Floats]:
    pins = circuit.amplifiers.out, circuit.amplifiers.inverse
    return [amps[:, pin] * (pin != GROUND) for pin in pins if pin.any()]


def _idle_currents(circuit: Circuit) -> Floats:
    sheets = (m if isinstance(m, VendorNeuron) else figures(m) for m in circuit.models)
    return np.array([sheet.supply_current if sheet else 0.0 for sheet in sheets])
