"""Which part each node belongs to, and which resistors drive each neuron."""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.places import Site
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.parts import GROUND, SHARED, Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role, Signal
from hopwire.devices.source import Sources


class Owner(NamedTuple):
    """The part whose stage a node is in, and whether that part drives the node."""

    site: Site
    drives: bool


def block_neurons(circuit: Circuit) -> Ints:
    """Return the neuron that each block is a stage of, or `SHARED`.

    A resistor's own `neuron` does not tell: one that feeds a summer has that of its signal.
    """
    neurons = np.full(len(circuit.netlist.block_names), SHARED)
    for parts in (circuit.capacitors, circuit.amplifiers):
        neurons[parts.block[: parts.on_board]] = parts.neuron[: parts.on_board]
    return neurons


def node_owners(circuit: Circuit) -> list[Owner | None]:
    """Return the owner of each node: what drives it, or else a resistor that feeds it."""
    resistors, amplifiers, sources = circuit.resistors, circuit.amplifiers, circuit.sources
    owners: list[Owner | None] = [None] * len(circuit.nodes)
    claims: list[tuple[type[Parts], Ints]] = [
        (Resistors, resistors.a[: resistors.on_board]),
        (Amplifiers, amplifiers.out),
        (Amplifiers, amplifiers.inverse),
        (Amplifiers, driven_nodes(circuit)),
        (Sources, sources.node),
    ]
    for table, nodes in claims:  # a later claim overrules an earlier one
        distinct, rows = np.unique(nodes, return_index=True)
        for node, row in zip(distinct.tolist(), rows.tolist(), strict=True):
            owners[node] = Owner(Site(table, row), drives=table is not Resistors)
    owners[GROUND] = None
    return owners


def driven_nodes(circuit: Circuit) -> Ints:
    """Return the node that each amplifier's stage drives, beyond any resistance of a fault."""
    resistors, beyond = circuit.resistors, np.arange(len(circuit.nodes))
    rows = np.flatnonzero(resistors.signal == Signal.OUTPUT)
    beyond[resistors.b[rows]] = resistors.a[rows]
    return beyond[circuit.stage_outputs]


def driving_resistors(circuit: Circuit) -> Ints:
    """Return the rows of the resistors that bring the neurons their weights and their biases.

    Of resistors in series, it gives the one that touches the signal.
    """
    resistors = circuit.resistors
    rows = resistors.rows(Role.CONNECTION, Role.SELF, Role.BIAS)
    is_joint = np.isin(resistors.b[rows], resistors.a[rows])
    feeds_a_neuron = block_neurons(circuit)[resistors.block[rows]] != SHARED
    return np.asarray(rows[feeds_a_neuron & ~is_joint])
