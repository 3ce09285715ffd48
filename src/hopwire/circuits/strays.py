"""The pass that adds the capacitance of a board's pads and tracks."""

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.circuit import C
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role
from hopwire.devices.stray import Strays


def with_strays(circuit: C) -> C:
    """Return the circuit with its hardware's `stray` on every node that no source holds."""
    if not circuit.hardware.stray:
        return circuit
    return with_node_capacitances(circuit, np.full(len(circuit.nodes), circuit.hardware.stray))


def with_node_capacitances(circuit: C, farads: Floats) -> C:
    """Return the circuit with these strays, by node, in place of any that it has."""
    nodes = np.setdiff1d(np.flatnonzero(farads), [GROUND, *circuit.sources.node])
    return circuit.with_parts(Strays.of(role=Role.STRAY, a=nodes, b=GROUND, value=farads[nodes]))
