"""How users name a part: by designator, by a neuron's row and column, or by the node it drives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import TABLES, Amplifiers, Parts, Role, Sources
from hopwire.errors import InputError

Place = str | tuple[int, int]

_TABLES = {table.letter: table for table in TABLES}


@dataclass(frozen=True)
class Site:
    """A row of one of a circuit's tables."""

    table: type[Parts]
    row: int

    def __str__(self) -> str:
        return self.table.designator(self.row)


def parse_place(text: str) -> Place:
    """Read ``R12``, ``2,6`` or ``vcc``."""
    if match := re.fullmatch(r"\(?([0-9]{1,9}) *, *([0-9]{1,9})\)?", text):
        return int(match[1]), int(match[2])
    return text.upper() if re.fullmatch("(?i)[a-z][0-9]+", text) else text


def place_name(place: Place) -> str:
    """The text that `parse_place` reads."""
    return place if isinstance(place, str) else "{},{}".format(*place)


def locate(circuit: Circuit, place: Place, tables: Sequence[type[Parts]]) -> Site:
    """The part at `place`, which must be in one of `tables`."""
    site = _by_position(circuit, *place) if isinstance(place, tuple) else _by_name(circuit, place)
    if site and site.table in tables and site.row < circuit.table(site.table).on_board:
        return site
    there = [(table, count) for table in tables if (count := circuit.table(table).on_board)]
    ways = [f"{table.letter}1 to {table.designator(count - 1)}" for table, count in there]
    if Amplifiers in tables:
        ways.append("a neuron's row and column, like 2,6")
    if tables == (Sources,):
        ways.append(", ".join(circuit.nodes[node] for node in circuit.sources.node))
    raise InputError(f"there is no such {tables[0].noun}; use {', or '.join(ways)}")


def _by_position(circuit: Circuit, row: int, column: int) -> Site:
    rows, columns = circuit.problem.shape
    parts = circuit.amplifiers
    if 1 <= row <= rows and 1 <= column <= columns:
        own = (parts.neuron == (row - 1) * columns + column - 1) & (parts.role == Role.OUTPUT)
        for found in np.flatnonzero(own):
            return Site(Amplifiers, int(found))
    raise InputError(
        f"there is no such neuron; rows are 1 to {rows} and columns 1 to at most {columns}"
    )


def _by_name(circuit: Circuit, name: str) -> Site | None:
    if match := re.fullmatch("([A-Z])0*([1-9][0-9]{0,8})", name.upper()):
        return Site(_TABLES[match[1]], int(match[2]) - 1) if match[1] in _TABLES else None
    if name.lower() in circuit.nodes:
        node = circuit.nodes.index(name.lower())
        for table, driven in (
            (Amplifiers, circuit.amplifiers.out),
            (Sources, circuit.sources.node),
        ):
            for row in np.flatnonzero(driven == node):
                return Site(table, int(row))
    return None


def name_of(circuit: Circuit, site: Site) -> Place:
    """The most telling name: a neuron's position, a source's node, or else the designator."""
    parts = circuit.table(site.table)
    if parts.role[site.row] == Role.OUTPUT and not circuit.hardware.copies:
        return circuit.position(parts.neuron[site.row])
    return circuit.nodes[parts.node[site.row]] if isinstance(parts, Sources) else str(site)
