"""The resistors that faults add, and what a short does to the sources at its ends."""

import numpy as np

from hopwire.circuits.circuit import C
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role

_SOURCE_AMPS = 0.1
"""What a source can put into a short before its voltage collapses, as on a small bench supply."""
_STRENGTH = {Role.FUSE: 1, Role.ORING: 2, Role.SUPPLY: 2}
"""Of two sources that are shorted together, the stronger keeps its voltage. Any other has 0."""


def with_fault_resistor(circuit: C, a: int, b: int, ohms: float, **columns: int) -> C:
    """Return the circuit with a resistor between two nodes, which stands for a fault."""
    resistors = circuit.resistors.extended(role=Role.FAULT, a=a, b=b, value=ohms, **columns)
    return circuit.with_parts(resistors)


def with_short(circuit: C, a: int, b: int, ohms: float) -> C:
    """Return the circuit with a short between two nodes, which may pull a source down."""
    return with_fault_resistor(_with_current_limit(circuit, a, b, ohms), a, b, ohms)


def _with_current_limit(circuit: C, a: int, b: int, ohms: float) -> C:
    """If a short joins two fixed voltages, pull the weaker source towards the other voltage."""
    sources = circuit.sources
    rows = np.flatnonzero(np.isin(sources.node, (a, b)))
    if len(rows) + (GROUND in (a, b)) < 2:
        return circuit
    roles = sources.role.tolist()
    weaker, *stronger = sorted(rows.tolist(), key=lambda row: _STRENGTH.get(roles[row], 0))
    towards, most = sources.volts[stronger].sum(), _SOURCE_AMPS * ohms
    volts = np.clip(sources.value[weaker], towards - most, towards + most)
    return circuit.with_parts(sources.changed(weaker, value=volts))
