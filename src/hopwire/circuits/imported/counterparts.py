"""Which part of a user's netlist stands for which of a compiled network's circuit."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import networkx as nx
import numpy as np

from hopwire.arrays import Bools, Ints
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
        rows = {}
        for table in KNOWN_BY:
            waiting = defaultdict(list)
            for row, ends in _by_value(compiled.table(table), np.arange(len(compiled.nodes))):
                waiting[ends].append(row)
            rows[table] = np.full(len(own.table(table)), NONE)
            for row, ends in _by_value(own.table(table), nodes):
                if waiting[ends]:
                    rows[table][row] = waiting[ends].pop(0)
        return cls(nodes, rows)


def _by_value(parts: Parts, nodes: Ints) -> list[tuple[int, tuple[int, ...]]]:
    """Return each row with its ends among `nodes`. Resistors go lowest first, either way round."""
    ends = np.column_stack([nodes[parts.column(pin)] for pin in KNOWN_BY[type(parts)]])
    order = np.arange(len(parts))
    if isinstance(parts, Resistors):
        ends, order = np.sort(ends), np.argsort(parts.value, kind="stable")
    return [(row, tuple(ends[row].tolist())) for row in order.tolist()]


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
