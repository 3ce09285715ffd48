"""The pass that adds decoupling. Simulations leave it out, since their supplies are ideal."""

import numpy as np

from hopwire.circuits.circuit import C
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role
from hopwire.devices.units import HIGH, LOW

_PIN_FARADS = 100e-9
_BULK_FARADS = 10e-6
_REFERENCE_FARADS = 1e-6
"""The load capacitor that the reference chip's datasheet specifies it with."""


def with_decoupling(circuit: C) -> C:
    """Return the circuit with a capacitor at each supply pin of each chip, and one for each rail.

    The reference chip gets one on its output too. They are numbered after the other capacitors,
    and each is in the block of its chip or its rail.
    """
    packages, sources = circuit.packages, circuit.sources
    nodes, blocks = [], []
    for row in range(len(packages)):
        units = circuit.table(packages.unit_table(row))
        first = packages.unit_rows(row, circuit.netlist)[0]
        nodes += [units.column(pin.column)[first] for pin in (HIGH, LOW)]
        blocks += [packages.block[row]] * 2
    chips = sources.chips
    nodes += sources.supply[chips].tolist()
    blocks += sources.block[chips].tolist()

    fuses = sources.rows(Role.FUSE)
    rails = np.isin(sources.node, [*nodes, *sources.supply[fuses]]) & (sources.role != Role.FUSE)
    columns = {"role": Role.DECOUPLING, "b": GROUND}
    capacitors = circuit.capacitors.extended(a=nodes, block=blocks, value=_PIN_FARADS, **columns)
    capacitors = capacitors.extended(
        a=sources.node[rails], block=sources.block[rails], value=_BULK_FARADS, **columns
    )
    capacitors = capacitors.extended(
        a=sources.node[chips], block=sources.block[chips], value=_REFERENCE_FARADS, **columns
    )
    return circuit.with_parts(capacitors)
