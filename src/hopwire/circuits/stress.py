"""The most that a healthy board can put on its resistors and capacitors.

The bounds hold at power-up and with saturated amplifiers, because they assume only that every node
stays between the supplies.
"""

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role

_HIGHEST_SUPPLY = 1.1
"""The supplies are taken to be up to 10% above their nominal voltage."""


def worst_volts(circuit: Circuit, a: Ints, b: Ints) -> Floats:
    """Return the greatest voltage between each of the nodes `a` and its partner in `b`."""
    lowest, highest = np.outer([-1, 1], np.full(len(circuit.nodes), circuit.supply))
    sources, rails = circuit.sources, circuit.sources.rows(Role.SUPPLY, Role.ORING, Role.FUSE)
    lowest[GROUND] = highest[GROUND] = 0
    lowest[sources.node[rails]] = np.minimum(sources.volts[rails], 0)
    highest[sources.node[rails]] = np.maximum(sources.volts[rails], 0)
    return np.asarray(_HIGHEST_SUPPLY * np.maximum(highest[a] - lowest[b], highest[b] - lowest[a]))


def worst_watts(circuit: Circuit) -> Floats:
    """Return the greatest power in each resistor.

    At a node that only resistors feed, such as a summing node, the others are in series with it.
    """
    resistors, nodes = circuit.resistors, len(circuit.nodes)
    siemens, ends = 1 / resistors.value, (resistors.a, resistors.b)
    on_node = sum(np.bincount(end, siemens, nodes) for end in ends)
    is_fed = np.isin(np.arange(nodes), _nodes_fed_by_other_parts(circuit))

    ohms = resistors.value.copy()
    for end in ends:
        others = np.asarray(on_node)[end] - siemens
        with np.errstate(divide="ignore"):
            ohms += np.where(is_fed[end], 0, 1 / np.maximum(others, 0))
    return np.asarray((worst_volts(circuit, *ends) / ohms) ** 2 * resistors.value)


def _nodes_fed_by_other_parts(circuit: Circuit) -> Ints:
    """Return the nodes into which something other than a resistor can put a current."""
    amplifiers = circuit.amplifiers
    found = [np.array([GROUND]), amplifiers.out, amplifiers.inverse]
    for parts in circuit.netlist.tables.values():
        if parts is not circuit.resistors and parts is not amplifiers:
            found += [parts.column(pin)[parts.role != Role.STRAY] for pin in parts.pins]
    return np.concatenate(found)
