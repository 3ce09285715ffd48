"""Currents, from the voltages of the nodes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hopwire.arrays import Floats, Ints
from hopwire.devices.parts import Parts
from hopwire.netlist.netlist import Netlist


class Loads(NamedTuple):
    """What the parts on each node take from whatever drives it, over the samples of a run.

    Each array has a column for each node, and a row for each board or each instant.
    """

    sourced: Floats
    """The mean of the current that flows out of the driver, in amperes."""
    sunk: Floats
    """The mean of the current that flows into it, which is negative."""
    peak: Floats
    """The largest current either way."""
    watts: Floats

    @classmethod
    def at_instants(cls, volts: Floats, amps: Floats) -> "Loads":
        """Return the loads of single samples, with a row for each."""
        return cls(np.maximum(amps, 0), np.minimum(amps, 0), np.abs(amps), volts * amps)

    def over_all(self) -> "Loads":
        """Return the loads of all rows together, as one row."""
        return Loads(
            sourced=self.sourced.mean(axis=0, keepdims=True),
            sunk=self.sunk.mean(axis=0, keepdims=True),
            peak=self.peak.max(axis=0, keepdims=True),
            watts=self.watts.mean(axis=0, keepdims=True),
        )


def steady_amps(netlist: Netlist, volts: Floats) -> Floats:
    """Return the current that the parts take from each node at rest, for each row of `volts`."""
    resistors = netlist.resistors
    total = _drawn(volts, resistors.a, resistors.b, 1 / resistors.value)
    for parts in passive_tables(netlist):
        if parts is netlist.resistors or parts is netlist.capacitors:
            continue
        pins = [parts.column(pin) for pin in parts.pins]
        amps = parts.amps_at_rest(*(volts[:, nodes] for nodes in pins))
        np.add.at(total.T, pins[0], amps.T)
        np.subtract.at(total.T, pins[1], amps.T)
    return total


def passive_tables(netlist: Netlist) -> list[Parts]:
    """Return the tables that have parts, but for those that drive their nodes."""
    return [parts for parts in netlist.tables.values() if len(parts) and not parts.is_driver]


def capacitor_amps(netlist: Netlist, time: Floats, volts: Floats) -> Floats:
    """Return the current that the capacitors take from each node, at each time of a transient."""
    capacitors = netlist.capacitors
    charge = _drawn(volts, capacitors.a, capacitors.b, capacitors.value)
    return np.asarray(np.gradient(charge, time, axis=0))


def _drawn(volts: Floats, a: Ints, b: Ints, admittance: Floats) -> Floats:
    """Return, for each node, the sum of admittance times voltage over the branches on it."""
    size, by_node = volts.shape[1], np.ascontiguousarray(volts.T)
    between = sparse.coo_array((admittance, (a, b)), shape=(size, size))
    total = np.bincount(a, admittance, size) + np.bincount(b, admittance, size)
    return np.asarray(volts * total - (between @ by_node + between.T @ by_node).T)
