"""The current in each branch of a netlist, from the voltages of a run.

Ohm's law is enough for an ordinary resistor. Other branches magnify a small error of their
voltage: a diode by its exponential, a capacitor by its derivative, and a closed switch or a short
by its conductance. Their own laws therefore give only a first estimate. One step of Newton's method
on the nodes around them then corrects it, so that Kirchhoff's current law holds at every sample.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from hopwire.arrays import Bools, Floats, Ints
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.diode import Diodes
from hopwire.devices.parts import GROUND, Parts
from hopwire.devices.stray import Strays
from hopwire.devices.switch import Switches
from hopwire.devices.vendor import datasheet
from hopwire.errors import InputError
from hopwire.netlist.currents import passive_tables
from hopwire.netlist.netlist import Netlist

_ORDINARY_OHMS = 500
"""A smaller resistor is taken for a short, whose voltage is too small to give its current."""
_VOLTAGE_ERROR = 1e-6
"""How far a node's voltage may be out. It is ngspice's vntol, and single precision at 10 V."""
_LEAST_SIEMENS = 1e-12
"""Every node has this to ground, as with SPICE's gmin, so that none floats."""

Branch = tuple[type[Parts], int]
"""A part that drives no node, by its table and its row."""


class _Estimate(NamedTuple):
    """What a branch's own law gives at each sample."""

    amps: Floats
    siemens: Floats
    """How far that may be out, for each volt of `_VOLTAGE_ERROR`. At DC it is the conductance."""


class BranchCurrents:
    """The currents of one run, each of which is worked out when it is first asked for.

    Args:
        netlist: What was run.
        volts: A row for each sample, and a column for each node.
        time: The time of each sample in seconds, or None if each is a DC solution.
        jumps: The times at which a source changes at once. The charge that such an edge moves is
            an impulse, which no sample can show, so it is left out.
    """

    def __init__(
        self, netlist: Netlist, volts: Floats, time: Floats | None, jumps: Sequence[float] = ()
    ) -> None:
        self._netlist, self.volts = netlist, volts
        self._time = time if time is not None and len(time) > 2 else None
        self._jumps = jumps
        self._is_ordinary = netlist.resistors.value >= _ORDINARY_OHMS
        self._conductances = _conductance_matrix(netlist, self._is_ordinary)
        self._is_driven = _driven_nodes(netlist)
        self._bias_amps = _bias_amps(netlist)
        self._opaque_nodes = set(netlist.opaque_nodes.tolist())

        self._ends: dict[Branch, tuple[int, int]] = {}
        self._branches_on: list[list[Branch]] = [[] for _ in netlist.nodes]
        for parts in passive_tables(netlist):
            is_resistor = parts is netlist.resistors
            rows = np.flatnonzero(~self._is_ordinary).tolist() if is_resistor else range(len(parts))
            for row in rows:
                branch = type(parts), row
                self._ends[branch] = ends(parts, row)
                for node in set(self._ends[branch]):
                    self._branches_on[node].append(branch)
        self._cluster_of = self._clusters()
        self._corrections: dict[int, Floats] = {}

    def through(self, table: type[Parts], row: int) -> Floats:
        """Return the current that flows into a part at its first pin, in amperes."""
        a, b = ends(self._netlist.table(table), row)
        if (table, row) not in self._ends:
            ohms = float(self._netlist.resistors.value[row])
            return (self.volts[:, a] - self.volts[:, b]) / ohms
        return self._corrected((table, row)) + self._gate_amps((table, row), a)

    def taken_from(self, node: int) -> Floats:
        """Return the current that the branches and the amplifiers' inputs take from a node."""
        amps = self._known_amps(node)
        for branch in self._branches_on[node]:
            amps += self._direction(branch, node) * self._corrected(branch)
        return amps

    def slope(self, values: Floats) -> Floats:
        """Return a value's rate of change by Gear's second-order formula, which is 0 at DC."""
        if self._time is None:
            return np.zeros_like(values)
        steps = np.diff(self._time)
        chords = np.diff(values) / steps
        at_jump = np.flatnonzero(np.isin(self._time[:-2], self._jumps))
        chords[at_jump] = chords[at_jump + 1]
        slopes = np.append(chords[0], chords)
        slopes[2:] += np.diff(chords) * steps[1:] / (steps[1:] + steps[:-1])
        return np.asarray(slopes)

    def _clusters(self) -> Ints:
        """Number the groups of undriven nodes that sensitive branches join."""
        a, b = np.array(list(self._ends.values()), int).reshape(-1, 2).T
        joins, size = ~self._is_driven[a] & ~self._is_driven[b], len(self._is_driven)
        graph = sparse.coo_array((np.ones(joins.sum()), (a[joins], b[joins])), shape=(size, size))
        return np.asarray(connected_components(graph, directed=False)[1])

    def _direction(self, branch: Branch, node: int) -> int:
        """Return 1 if a branch's current leaves a node, −1 if it enters it, and otherwise 0."""
        a, b = self._ends[branch]
        return (a == node) - (b == node)

    def _known_amps(self, node: int) -> Floats:
        """Return the part of the current out of a node that needs no correction."""
        if node in self._opaque_nodes:
            raise InputError(
                f"this current depends on a black box on {self._netlist.nodes[node]}; "
                "probe a resistor beside it"
            )
        start, stop = self._conductances.indptr[node : node + 2]
        others, siemens = (
            self._conductances.indices[start:stop],
            self._conductances.data[start:stop],
        )
        amps = self.volts[:, others] @ siemens + self._bias_amps[node]
        for branch in self._branches_on[node]:
            amps += self._gate_amps(branch, node)
        return np.asarray(amps)

    def _gate_amps(self, branch: Branch, node: int) -> Floats | float:
        """Return what flows from a node to the gate of a real switch that ends on it."""
        (table, row), switches = branch, self._netlist.switches
        if table is not Switches or switches.part is None or not switches.is_real[row]:
            return 0.0
        switch = switches.take(np.array([row]))
        pushed = switch.gate_charge(self.volts[:, switch.control])[:, 0]
        return self.slope(switches.part.charge * self.volts[:, node] - pushed)

    def _estimate(self, branch: Branch) -> _Estimate:
        table, row = branch
        part = self._netlist.table(table).take(np.array([row]))
        first, second, *others = (self.volts[:, part.column(pin)] for pin in part.pins)
        amps = part.amps_at_rest(first, second, *others)[:, 0]
        nudged = part.amps_at_rest(first + _VOLTAGE_ERROR, second, *others)[:, 0]
        siemens = (nudged - amps) / _VOLTAGE_ERROR
        if self._time is None:
            return _Estimate(amps, siemens)
        farads, across = _farads(part), (first - second)[:, 0]
        # The more the waveform bends between samples, the less its slope can be trusted.
        bend = np.pad(np.abs(np.diff(np.diff(across) / np.diff(self._time))), 1, mode="edge")
        doubt = farads * (1 / np.gradient(self._time) + bend / _VOLTAGE_ERROR)
        return _Estimate(amps + farads * self.slope(across), siemens + doubt)

    def _corrected(self, branch: Branch) -> Floats:
        (a, b), (amps, siemens) = self._ends[branch], self._estimate(branch)
        return amps + siemens * (self._correction(a) - self._correction(b))

    def _correction(self, node: int) -> Floats | float:
        """Return the change of a node's voltage that makes the currents around it add up to 0."""
        if self._is_driven[node]:
            return 0.0
        if node not in self._corrections:
            cluster = np.flatnonzero(self._cluster_of == self._cluster_of[node]).tolist()
            self._corrections.update(zip(cluster, self._newton_step(cluster).T, strict=True))
        return self._corrections[node]

    def _newton_step(self, nodes: list[int]) -> Floats:
        """Return the correction of each of a cluster's nodes, with a row for each sample."""
        residual = np.column_stack([self._known_amps(node) for node in nodes])
        resistive = np.diag([self._conductances[node, node] + _LEAST_SIEMENS for node in nodes])
        jacobian = np.tile(resistive, (len(residual), 1, 1))
        for branch in dict.fromkeys(b for node in nodes for b in self._branches_on[node]):
            amps, siemens = self._estimate(branch)
            directions = np.array([self._direction(branch, node) for node in nodes])
            residual += amps[:, None] * directions
            jacobian += siemens[:, None, None] * np.outer(directions, directions)
        return np.asarray(-np.linalg.solve(jacobian, residual[..., None])[..., 0])


def ends(parts: Parts, row: int) -> tuple[int, int]:
    """Return the nodes on the first two pins of a part, between which its current flows."""
    first, second = parts.pins[:2]
    return int(parts.column(first)[row]), int(parts.column(second)[row])


def _farads(part: Parts) -> float:
    """Return the capacitance across the only part of a table."""
    if isinstance(part, Capacitors | Strays):
        return float(part.value[0])
    if isinstance(part, Diodes) and part.value[0] < _ORDINARY_OHMS:
        return float(part.figure("CJO")[0])  # an open one's is behind the resistance of the fault
    return 0.0


def _conductance_matrix(netlist: Netlist, chosen: Bools) -> sparse.csr_array:
    """Return the nodal conductance matrix of some of the resistors."""
    resistors, size = netlist.resistors, len(netlist.nodes)
    a, b, siemens = resistors.a[chosen], resistors.b[chosen], 1 / resistors.value[chosen]
    entries = np.concatenate([siemens, siemens, -siemens, -siemens])
    places = np.concatenate([a, b, a, b]), np.concatenate([a, b, b, a])
    return sparse.csr_array((entries, places), shape=(size, size))


def _driven_nodes(netlist: Netlist) -> Bools:
    """Tell which nodes have a source or an amplifier that supplies whatever they need."""
    amplifiers, is_driven = netlist.amplifiers, np.zeros(len(netlist.nodes), bool)
    for nodes in (GROUND, netlist.sources.node, amplifiers.out, amplifiers.inverse):
        is_driven[nodes] = True
    return is_driven


def _bias_amps(netlist: Netlist) -> Floats:
    """Return what the inputs of the working op-amps take from each node."""
    amplifiers, amps = netlist.amplifiers, np.zeros(len(netlist.nodes))
    opamps = map(datasheet, amplifiers.models)
    bias = np.array([opamp.bias_current if opamp else 0.0 for opamp in opamps])[amplifiers.model]
    for inputs in (amplifiers.plus, amplifiers.minus):
        np.add.at(amps, inputs, bias * np.isnan(amplifiers.held))
    return amps
