"""Named classes of parts, for faults, tolerances and redundancy to fall on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.packages import Packages
from hopwire.circuits.places import PART_TABLES, Site, locate, tables_of_designator
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.parts import Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import BOARD_ROLES, Role
from hopwire.devices.source import Sources
from hopwire.errors import at, suggest
from hopwire.settings import SettingError

UNNAMED = -1


class Population(NamedTuple):
    """The parts of one table that have one of some roles."""

    table: type[Parts]
    roles: tuple[Role, ...]


POPULATIONS = {
    "connections": Population(Resistors, (Role.CONNECTION,)),
    "self": Population(Resistors, (Role.SELF,)),
    "bias": Population(Resistors, (Role.BIAS,)),
    "leak": Population(Resistors, (Role.LEAK,)),
    "gain": Population(Resistors, (Role.GAIN,)),
    "outputs": Population(Amplifiers, (Role.OUTPUT,)),
    "inverters": Population(Amplifiers, (Role.INVERTER,)),
    "integrators": Population(Amplifiers, (Role.INTEGRATOR,)),
    "summers": Population(Amplifiers, (Role.SUMMER,)),
    "limiters": Population(Amplifiers, (Role.LIMITER,)),
    **{table.plural: Population(table, BOARD_ROLES) for table in PART_TABLES},
    "supplies": Population(Sources, (Role.SUPPLY,)),
    "references": Population(Sources, (Role.REFERENCE,)),
    "oring": Population(Sources, (Role.ORING,)),
    "fuses": Population(Sources, (Role.FUSE,)),
    "inputs": Population(Sources, (Role.INPUT,)),
    "reset": Population(Sources, (Role.RESET,)),
}
"""Unless told otherwise, a kind of fault falls on the first of these that can have it."""


def part_class(circuit: Circuit, site: Site) -> str:
    """Return words such as ``bias resistor``, or ``switch package``."""
    parts = circuit.table(site.table)
    if isinstance(parts, Packages):
        return f"{parts.unit_table(site.row).noun} {parts.noun}"
    if isinstance(parts, Sources) and site.row in parts.links:
        return parts.noun_of(site.row)
    return f"{Role(parts.role[site.row]).name.lower().replace('_', '-')} {parts.noun}"


def tables_of(
    key: str, tables: Sequence[type[Parts]] = PART_TABLES, circuit: Circuit | None = None
) -> tuple[type[Parts], ...]:
    """Return those of `tables` that a class or a designator can be of, or raise `InputError`.

    Without a `circuit`, any word with a capital may yet be a designator of a user's netlist.
    """
    names = [name for name, population in POPULATIONS.items() if population.table in tables]
    if key in names:
        return (POPULATIONS[key].table,)
    possible = tables_of_designator(key, circuit)
    if found := tuple(table for table in possible if table in tables):
        return found
    if circuit is None and not possible and key[:1].isupper() and key.lower() not in POPULATIONS:
        return tuple(tables)
    raise SettingError((key,), f"is no designator or class of part; {suggest(key, names)}")


def narrowest_key(circuit: Circuit, table: type[Parts], keys: Sequence[str]) -> Ints:
    """Return, for each part of a table, the index of the narrowest of `keys` that names it.

    A part that no key names gets `UNNAMED`, which picks the last entry of an array.
    """

    def breadth(index: int) -> int:
        return len(POPULATIONS[keys[index]].roles) if keys[index] in POPULATIONS else 0

    parts = circuit.table(table)
    chosen = np.full(len(parts), UNNAMED)
    for index in sorted(range(len(keys)), key=breadth, reverse=True):
        key = keys[index]
        tables = tables_of(key, circuit=circuit)
        if table not in tables:
            continue
        if key in POPULATIONS:
            chosen[parts.rows(*POPULATIONS[key].roles)] = index
        else:
            with at(key):
                site = locate(circuit, key, tables)
            if site.table is table:
                chosen[site.row] = index
    return chosen
