"""How users name a part: by designator, by a neuron's row and column, or by the node it drives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hopwire.circuits.circuit import BESIDE_THE_NETLIST, Circuit
from hopwire.circuits.interface import Comparators, Converters
from hopwire.circuits.packages import UNIT_TABLES, Packages
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.catalog import TABLES
from hopwire.devices.parts import Parts
from hopwire.devices.roles import Role
from hopwire.devices.source import Sources
from hopwire.devices.units import UNPACKED, Units
from hopwire.errors import InputError

Place = str | tuple[int, int]
"""A designator or the name of a node, or a neuron's row and column counted from 1."""

PART_TABLES: tuple[type[Parts], ...] = (
    *(table for table in TABLES if table.fault_modes),
    *BESIDE_THE_NETLIST,
)
"""Every kind of part that can fail, and that a user can therefore name."""

_DESIGNATOR = re.compile(
    r"(?P<letter>[A-Z])(?P<number>[0-9]+)(?:(?P<unit>[A-Z])|\.(?P<pin>[0-9]{1,9}))?",
    re.IGNORECASE | re.ASCII,
)
_MAX_DIGITS = 9
_EXAMPLES = 3
_TABLE_OF_LETTER = {table.letter: table for table in PART_TABLES if table is not Packages}


@dataclass(frozen=True)
class Site:
    """A row of one of a circuit's tables, and for a package perhaps one of its pins."""

    table: type[Parts]
    row: int
    pin: int | None = None

    def designator(self, circuit: Circuit) -> str:
        """Return the designator of its part."""
        return circuit.table(self.table).designator(self.row)


def parse_place(text: str) -> Place:
    """Read a place such as ``R12``, ``U3A``, ``2,6`` or ``vcc``."""
    if match := re.fullmatch(r"\(?([0-9]{1,9}) *, *([0-9]{1,9})\)?", text):
        return int(match[1]), int(match[2])
    return text.upper() if _DESIGNATOR.fullmatch(text) else text


def place_name(place: Place) -> str:
    """Return the text that `parse_place` reads as this place."""
    return place if isinstance(place, str) else "{},{}".format(*place)


def labelled(circuit: Circuit, name: str) -> Site | None:
    """Return the part that a user's own netlist gives a name to, if there is one."""
    for table in PART_TABLES:
        row = circuit.table(table).labels.row_of(name)
        if row is not None:
            return Site(table, row)
    return None


def tables_of_designator(text: str, circuit: Circuit | None = None) -> tuple[type[Parts], ...]:
    """Return the tables that a designator can be of. ``U3`` is an amplifier or a package.

    Only with a `circuit` are the designators of a user's own netlist known.
    """
    if circuit and (site := labelled(circuit, text)):
        return (site.table,)
    match = _DESIGNATOR.fullmatch(text)
    table = _TABLE_OF_LETTER.get(match["letter"].upper()) if match else None
    if match is None or table is None or match["pin"]:
        return ()
    if table in UNIT_TABLES.values():
        return (table,) if match["unit"] else (table, Packages)
    return () if match["unit"] else (table,)


def locate(circuit: Circuit, place: Place, tables: Sequence[type[Parts]]) -> Site:
    """Return the part at `place`. Raise `InputError` unless one of `tables` has it."""
    site = _by_position(circuit, *place) if isinstance(place, tuple) else _by_name(circuit, place)
    if site and site.table in tables and site.row < circuit.table(site.table).on_board:
        return site
    if site and site.table is Packages and circuit.packages.unit_table(site.row) in tables:
        name, units = site.designator(circuit), _units_of(circuit, site.row)
        raise InputError(f"{name} is a package; name one of its units: {', '.join(units)}")
    references = circuit.amplifiers.rows(Role.REFERENCE)
    if site and site.table is Amplifiers and site.row in references and Sources in tables:
        raise InputError(
            f"an op-amp drives {place} on this board; "
            f"name ref, the chip behind all references, or use dead:{place}"
        )

    ways = [way for table in tables for way in _designator_ranges(circuit.table(table))]
    if Amplifiers in tables:
        ways.append("a neuron's row and column, like 2,6")
    if list(tables) == [Sources]:
        ways.append(
            ", ".join(
                circuit.nodes[node] for node in circuit.sources.node[: circuit.sources.on_board]
            )
        )
    noun = site.table.noun if site and site.table in tables else tables[0].noun
    if not ways and tables[0] in (Converters, Comparators):
        raise InputError(f"this board has no {noun}; add inputs = {{ bits = 8 }} to [hardware]")
    if not ways:
        raise InputError(f"ideal parts come in no {noun}; set hardware.amplifier to a real op-amp")
    if site and site.table not in tables and site.row < circuit.table(site.table).on_board:
        wrong = f"this does not apply to {site.table.plural}"
        raise InputError(f"{wrong}; use {', or '.join(ways)}")
    raise InputError(f"there is no such {noun}; use {', or '.join(ways)}")


def name_of(circuit: Circuit, site: Site) -> Place:
    """Return a part's most telling name: a neuron's position, a source's node, or a designator."""
    parts = circuit.table(site.table)
    is_output = site.table is Amplifiers and parts.role[site.row] == Role.OUTPUT
    if is_output and not circuit.hardware.copies:
        return circuit.position(parts.neuron[site.row])
    if isinstance(parts, Sources) and not parts.labels.names:
        return circuit.nodes[int(parts.node[site.row])]
    name = site.designator(circuit)
    return name if site.pin is None else f"{name}.{site.pin}"


def _designator_ranges(parts: Parts) -> list[str]:
    """Return text such as ``R1 to R12`` for each series of designators in a table."""
    if names := parts.labels.names:
        return [f"a designator from the netlist, such as {', '.join(names[:_EXAMPLES])}"]
    rows = np.arange(parts.on_board)
    series = [rows]
    if isinstance(parts, Packages):
        series = [rows[parts.holds == rank] for rank in UNIT_TABLES]
    elif isinstance(parts, Units):
        rows = rows[np.lexsort((parts.package_unit[rows], parts.package[rows]))]
        is_unpacked = parts.package[rows] == UNPACKED
        series = [rows[is_unpacked], rows[~is_unpacked]]
    return [
        f"{parts.designator(some[0])} to {parts.designator(some[-1])}"
        for some in series
        if some.size
    ]


def _units_of(circuit: Circuit, package: int) -> dict[str, Site]:
    """Return the units that a package has in use, by their designators."""
    table = circuit.packages.unit_table(package)
    sites = (Site(table, int(row)) for row in circuit.packages.unit_rows(package, circuit.netlist))
    return {site.designator(circuit): site for site in sites}


def _by_position(circuit: Circuit, row: int, column: int) -> Site:
    rows, columns = circuit.problem.shape
    if 1 <= row <= rows and 1 <= column <= columns:
        parts, neuron = circuit.amplifiers, (row - 1) * columns + column - 1
        outputs = np.flatnonzero((parts.neuron == neuron) & (parts.role == Role.OUTPUT))
        if outputs.size:
            return Site(Amplifiers, int(outputs[0]))
    raise InputError(
        f"there is no such neuron; rows are 1 to {rows}, and the longest has {columns} columns"
    )


def _by_name(circuit: Circuit, name: str) -> Site | None:
    if site := labelled(circuit, name):
        return site
    is_designator = tables_of_designator(name) and not circuit.resistors.labels.names
    if name.lower() not in circuit.nodes or is_designator:
        match = _DESIGNATOR.fullmatch(name.upper())
        return _by_designator(circuit, match) if match else None
    node = circuit.nodes.index(name.lower())
    for kind, driven in (
        (Amplifiers, circuit.amplifiers.out),
        (Amplifiers, circuit.stage_outputs),
        (Sources, circuit.sources.node),
        (Converters, circuit.converters.node),
    ):
        rows = np.flatnonzero(driven == node)
        if rows.size:
            return Site(kind, int(rows[0]))
    return None


def _by_designator(circuit: Circuit, match: re.Match[str]) -> Site | None:
    table, digits = _TABLE_OF_LETTER.get(match["letter"]), match["number"].lstrip("0")
    if table is None or not 0 < len(digits) <= _MAX_DIGITS:
        return None
    index, parts, packages = int(digits) - 1, circuit.table(table), circuit.packages
    found = np.flatnonzero((packages.holds == table.rank) & (packages.number == index))
    if found.size:
        return _in_package(circuit, int(found[0]), match["unit"], match["pin"])
    is_packed = isinstance(parts, Units) and np.any(parts.package[index : index + 1] != UNPACKED)
    if is_packed or parts.labels.names or match["unit"] or match["pin"]:
        return None
    return Site(table, index)


def _in_package(circuit: Circuit, package: int, unit: str | None, pin: str | None) -> Site:
    """Return a package, or the unit or the pin of it that a designator's suffix names."""
    name = circuit.packages.designator(package)
    if unit:
        units = _units_of(circuit, package)
        if name + unit not in units:
            raise InputError(f"{name} has no unit {unit} in use; name one of {', '.join(units)}")
        return units[name + unit]
    pins = len(circuit.packages.pinout(package))
    if pin and not 1 <= int(pin) <= pins:
        raise InputError(f"{name} has no pin {pin}; use {name}.1 to {name}.{pins}")
    return Site(Packages, package, int(pin) if pin else None)
