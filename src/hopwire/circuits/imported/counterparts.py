"""Which part of a user's netlist stands for which of a compiled network's circuit."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import networkx as nx
import numpy as np

from hopwire.arrays import Bools, Ints
from hopwire.circuits.imported.matching import value_steps
from hopwire.circuits.imported.stages import NONE, Stages
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.diode import Diodes
from hopwire.devices.parts import Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.source import Sources
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus

KNOWN_BY: dict[type[Parts], tuple[str, ...]] = {
    Resistors: ("a", "b"),
    Diodes: ("anode", "cathode"),
    Amplifiers: ("out",),
    Sources: ("node",),
}
"""The tables that decide a network's outputs, with the pins that tell which part is which."""


@dataclass(frozen=True, eq=False)
class Counterparts:
    """A netlist beside the compiled circuit. `NONE` stands for no counterpart."""

    nodes: Ints
    """The compiled node of each of the netlist's."""
    rows: dict[type[Parts], Ints]
    """The compiled row of each part that is on the same nodes as that, whatever its value."""

    @classmethod
    def of(cls, own: Netlist, compiled: Netlist, nodes: Ints) -> Self:
        """Pair the parts of two netlists whose nodes have been paired."""
        return cls(
            nodes, {t: _paired_rows(own.table(t), compiled.table(t), nodes) for t in KNOWN_BY}
        )


def _paired_rows(own: Parts, compiled: Parts, nodes: Ints) -> Ints:
    """Pair the parts that have the same ends. Of several resistors, those of one value go first."""
    pins = KNOWN_BY[type(own)]
    ours, theirs = (
        np.column_stack([parts.column(pin) for pin in pins]) for parts in (own, compiled)
    )
    keys = [(nodes[ours], theirs)]
    if isinstance(own, Resistors) and isinstance(compiled, Resistors):
        ours, theirs = np.sort(nodes[ours]), np.sort(theirs)
        valued = (
            np.column_stack([ours, value_steps(own)]),
            np.column_stack([theirs, value_steps(compiled)]),
        )
        keys = [valued, (ours, theirs)]

    rows = np.full(len(own), NONE)
    for own_keys, compiled_keys in keys:
        waiting = defaultdict(list)
        for row in np.setdiff1d(np.arange(len(compiled)), rows).tolist():
            waiting[tuple(compiled_keys[row])].append(row)
        for row in np.flatnonzero(rows == NONE).tolist():
            if alike := waiting[tuple(own_keys[row])]:
                rows[row] = alike.pop(0)
    return rows


def acting_parts(netlist: Netlist, outputs: Ints) -> dict[type[Parts], Bools]:
    """Tell which parts act on some outputs. A spare op-amp does not, nor does an op-amp's load."""
    stages = Stages(netlist, Stimulus())
    resistors, diodes, amplifiers = netlist.resistors, netlist.diodes, netlist.amplifiers
    acts = np.zeros(len(netlist.nodes), bool)
    for layer in nx.bfs_layers(stages.flow.reverse(copy=False), outputs.tolist()):
        acts[layer] = True
    acts[amplifiers.out[acts[stages.outs]]] = True
    is_fed, moves = acts & stages.is_free, acts & ~stages.is_fixed
    return {
        Resistors: is_fed[resistors.a] | is_fed[resistors.b],
        Diodes: moves[diodes.anode] | moves[diodes.cathode],
        Amplifiers: acts[amplifiers.out],
        Sources: acts[netlist.sources.node],
    }
