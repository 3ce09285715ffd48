"""Named nodes, and a table of parts for each kind of device."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from hopwire.arrays import Ints
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.black_box import BlackBoxes
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.diode import Diodes
from hopwire.devices.parts import GROUND, ROOM_TEMPERATURE, P, Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.source import Sources
from hopwire.devices.switch import Switches
from hopwire.devices.vendor import Subcircuit

_TAKEN = r"time|temper|hertz|frequency|all|gnd|pattern|o\d+|nc\d+_\d+|node_\d+|.*anode"
"""Names that mean something to ngspice, or that devices give to nodes of their own in a deck."""
_PLAIN_NODE = re.compile(rf"(?!({_TAKEN})$)[a-z][a-z0-9_]{{0,60}}")


class Block(NamedTuple):
    """A stage of a circuit, such as ``row 1 summer``, and the role of its main part."""

    name: str
    role: Role


@dataclass(frozen=True, eq=False)
class Netlist:
    """Parts on named nodes. It is immutable, so every change gives another netlist.

    Node 0 is ground. If some columns of values have a first axis of boards, the netlist stands for
    a batch of boards that share their wiring.
    """

    nodes: tuple[str, ...]
    tables: Mapping[type[Parts], Parts]
    """A table for every kind of part, which may be empty."""
    block_names: tuple[str, ...]
    block_roles: tuple[Role, ...]
    """These two are the columns of the table of blocks, which a part's `block` is a row of."""
    temperature: float = ROOM_TEMPERATURE
    """In °C. `at_temperature` changes it."""

    @property
    def resistors(self) -> Resistors:
        """The table of resistors."""
        return self.table(Resistors)

    @property
    def capacitors(self) -> Capacitors:
        """The table of capacitors."""
        return self.table(Capacitors)

    @property
    def amplifiers(self) -> Amplifiers:
        """The table of amplifiers."""
        return self.table(Amplifiers)

    @property
    def sources(self) -> Sources:
        """The table of sources."""
        return self.table(Sources)

    @property
    def switches(self) -> Switches:
        """The table of switches."""
        return self.table(Switches)

    @property
    def diodes(self) -> Diodes:
        """The table of diodes."""
        return self.table(Diodes)

    @property
    def subcircuits(self) -> list[Subcircuit]:
        """All the text from users' files that its deck has."""
        return [*self.amplifiers.imported, *self.table(BlackBoxes).subcircuits]

    @property
    def opaque_nodes(self) -> Ints:
        """The nodes but ground that have a part on them whose current only ngspice knows."""
        nodes = np.concatenate([parts.opaque_nodes() for parts in self.tables.values()])
        return np.setdiff1d(nodes, [GROUND])

    @property
    def deck_nodes(self) -> tuple[str, ...]:
        """What a deck calls each node. A user's name is replaced unless it is plain and free."""
        return _deck_nodes(self.nodes)

    def table(self, kind: type[P]) -> P:
        """Return the parts of one kind."""
        return cast(P, self.tables[kind])

    def block_of(self, kind: type[Parts], row: int) -> Block:
        """Return the block that a part is in."""
        index = int(self.table(kind).block[row])
        return Block(self.block_names[index], self.block_roles[index])

    def with_parts(self, *tables: Parts) -> "Netlist":
        """Return the netlist with these tables in place of those of their kinds."""
        return replace(self, tables={**self.tables, **{type(parts): parts for parts in tables}})

    def with_nodes(self, names: Iterable[str]) -> tuple["Netlist", Ints]:
        """Return the netlist with more nodes, and their indices. A taken name gets a suffix."""
        nodes = self.nodes
        for name in names:
            while name in nodes:
                name += "_"
            nodes += (name,)
        return replace(self, nodes=nodes), np.arange(len(self.nodes), len(nodes))

    def at_temperature(self, temperature: float) -> "Netlist":
        """Return the netlist at a temperature in °C, with every table that has such a column."""
        sensitive = [parts for parts in self.tables.values() if "temperature" in parts.columns()]
        warmed = self.with_parts(*(parts.changed(temperature=temperature) for parts in sensitive))
        return replace(warmed, temperature=temperature)

    def without_limits(self, *limits: str) -> "Netlist":
        """Return the netlist with the named limits of its amplifiers out of reach."""
        return self.with_parts(self.amplifiers.with_models(lambda m: m.without_limits(*limits)))

    def board(self, index: int) -> "Netlist":
        """Return the netlist of one board of a batch."""
        return self.with_parts(*(parts.board(index) for parts in self.tables.values()))


@lru_cache(maxsize=4)
def _deck_nodes(nodes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        name if index == GROUND or _PLAIN_NODE.fullmatch(name) else f"node_{index}"
        for index, name in enumerate(nodes)
    )
