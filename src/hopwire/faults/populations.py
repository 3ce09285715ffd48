"""Named groups of parts, for faults and tolerances to fall on."""

import re
from collections.abc import Sequence

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import (
    TABLES,
    Amplifiers,
    Capacitors,
    Parts,
    Resistors,
    Role,
    Sources,
    Switches,
)
from hopwire.errors import at, suggest
from hopwire.faults.places import locate
from hopwire.settings import SettingError

ANY_ROLE = tuple(role for role in Role if role is not Role.FAULT)

POPULATIONS: dict[str, tuple[type[Parts], tuple[Role, ...]]] = {
    "connections": (Resistors, (Role.CONNECTION,)),
    "self": (Resistors, (Role.SELF,)),
    "bias": (Resistors, (Role.BIAS,)),
    "leak": (Resistors, (Role.LEAK,)),
    "gain": (Resistors, (Role.GAIN,)),
    "resistors": (Resistors, ANY_ROLE),
    "capacitors": (Capacitors, ANY_ROLE),
    "switches": (Switches, ANY_ROLE),
    "outputs": (Amplifiers, (Role.OUTPUT,)),
    "inverters": (Amplifiers, (Role.INVERTER,)),
    "integrators": (Amplifiers, (Role.INTEGRATOR,)),
    "summers": (Amplifiers, (Role.SUMMER,)),
    "amplifiers": (Amplifiers, ANY_ROLE),
    "sources": (Sources, ANY_ROLE),
    "supplies": (Sources, (Role.SUPPLY,)),
    "references": (Sources, (Role.REFERENCE,)),
    "inputs": (Sources, (Role.INPUT,)),
    "reset": (Sources, (Role.RESET,)),
}
"""For each table, the first is where its faults fall unless told otherwise."""


def table_of(key: str, tables: Sequence[type[Parts]]) -> type[Parts]:
    """The table of a population or a designator, which must be one of `tables`."""
    names = [name for name, (table, _) in POPULATIONS.items() if table in tables]
    if key in names:
        return POPULATIONS[key][0]
    for table in tables:
        if re.fullmatch(f"(?i){table.letter}[0-9]+", key):
            return table
    raise SettingError((key,), f"is no designator or class of part; {suggest(key, names)}")


def assigned(circuit: Circuit, table: type[Parts], keys: Sequence[str]) -> Ints:
    """For each part of a table, the index of the narrowest of `keys` that names it, or −1."""

    def breadth(index: int) -> int:
        return len(POPULATIONS[keys[index]][1]) if keys[index] in POPULATIONS else 0

    parts = circuit.table(table)
    chosen = np.full(len(parts), -1)
    for index in sorted(range(len(keys)), key=breadth, reverse=True):
        key = keys[index]
        if table_of(key, TABLES) is not table:
            continue
        with at(key):
            named = key in POPULATIONS
            chosen[
                parts.rows(*POPULATIONS[key][1]) if named else locate(circuit, key, (table,)).row
            ] = index
    return chosen
