"""Currents and power, from the node voltages of a run."""

import numpy as np
from scipy import sparse
from scipy.integrate import trapezoid

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.models import VendorNeuron, figures
from hopwire.circuits.parts import GROUND, Role
from hopwire.engines.trace import Trace


class Meter:
    """Every amplifier counts as class B: its load current comes from the rail on that side."""

    def __init__(self, trace: Trace, until: float) -> None:
        """Only the samples up to the time `until`, and the last one, are looked at."""
        self._circuit = circuit = trace.circuit
        last = len(trace.time) - 1
        kept = [*range(min(int(np.searchsorted(trace.time, until)) + 1, last)), last]
        self._time, self._volts, self._until = trace.time[kept], trace.volts[kept], until
        resistors, capacitors = circuit.resistors, circuit.capacitors
        self._amps = self._drawn(resistors.a, resistors.b, 1 / resistors.value)
        if len(kept) > 2:  # the last sample is at rest
            charge = self._drawn(capacitors.a, capacitors.b, capacitors.value)[:-1]
            self._amps[:-1] += np.gradient(charge, self._time[:-1], axis=0)
        self._watts = self._supplied()

    @property
    def power(self) -> float:
        """Watts from all supplies and references at the end of the run."""
        return float(self._watts[-1])

    @property
    def energy(self) -> float:
        """Joules from the end of the reset to `until`."""
        ends = self._circuit.release, max(self._until, self._circuit.release)
        time = np.unique(np.append(self._time, ends).clip(*ends))
        return float(trapezoid(np.interp(time, self._time, self._watts), time))

    @property
    def overloaded(self) -> tuple[str, ...]:
        """The amplifiers that end the run driving more than `max_load`."""
        parts = self._circuit.amplifiers
        amps = np.abs(self._amps[-1]) * (np.arange(self._amps.shape[1]) != GROUND)
        over = np.maximum(amps[parts.out], amps[parts.inverse]) > self._circuit.hardware.max_load
        return tuple(map(parts.designator, np.flatnonzero(over).tolist()))

    def _drawn(self, a: Ints, b: Ints, admittance: Floats) -> Floats:
        """What two-terminal parts take from each node."""
        size = self._volts.shape[1]
        between = sparse.csr_array((admittance, (a, b)), shape=(size, size))
        between += between.T
        return np.asarray(self._volts * between.sum(axis=0) - (between @ self._volts.T).T)

    def _supplied(self) -> Floats:
        circuit, volts, amps = self._circuit, self._volts, self._amps
        parts, nodes = circuit.amplifiers, circuit.sources.node
        ideal, output = parts.high == GROUND, parts.role == Role.OUTPUT
        high = np.where(
            ideal, np.where(output, circuit.v_ref, circuit.supply), volts[:, parts.high]
        )
        low = np.where(ideal, np.where(output, 0, -circuit.supply), volts[:, parts.low])
        watts = (high - low) * _idle_currents(circuit)[parts.model]
        for pin in (parts.out, parts.inverse):
            load = amps[:, pin] * (pin != GROUND)
            watts += load * np.where(load > 0, high, low)
        return np.asarray(watts.sum(axis=1) + (volts[:, nodes] * amps[:, nodes]).sum(axis=1))


def _idle_currents(circuit: Circuit) -> Floats:
    sheets = (m if isinstance(m, VendorNeuron) else figures(m) for m in circuit.models)
    return np.array([sheet.supply_current if sheet else 0.0 for sheet in sheets])
