"""The bill of materials."""

from collections.abc import Iterator

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.circuit import Circuit
from hopwire.devices.parts import Parts
from hopwire.devices.roles import Role
from hopwire.outputs import Target
from hopwire.reports.exports import write_csv

_HEADER = "quantity", "part", "value", "unit", "purpose", "designators"
_NOT_BOUGHT = Role.INPUT, Role.FAULT
"""These rows stand for the user's input signals and for faults, and are not on the board."""


def write_bom(circuit: Circuit, path: Target) -> None:
    """Write a circuit's bill of materials as CSV.

    There is a line for each kind of part, value and purpose. The columns are ``quantity``,
    ``part``, ``value``, ``unit``, ``purpose`` and ``designators``. A value is a plain number in SI
    units, or the type of an amplifier.

    Args:
        circuit: What `build` returned.
        path: The file to write.

    Raises:
        InputError: `path` is a file that must be kept, such as a design.

    Example:
        >>> hw.write_bom(hw.build(problem, hw.Hardware(series="E96")), "bom.csv")
    """
    write_csv(path, _HEADER, _lines(circuit))


def _lines(circuit: Circuit) -> Iterator[tuple[object, ...]]:
    for parts in circuit.netlist.tables.values():
        for rows in _items(parts):
            value, unit = parts.bom_value(rows[0])
            purpose = Role(parts.role[rows[0]]).name.lower()
            yield len(rows), parts.noun, value, unit, purpose, _designator_ranges(parts, rows)


def _items(parts: Parts) -> list[Ints]:
    """Group the rows that have one purpose and are bought as one item."""
    groups = parts.bom_groups()
    rows = np.lexsort((groups, parts.role))
    rows = rows[~np.isin(parts.role[rows], _NOT_BOUGHT)]
    if not rows.size:
        return []
    differs_from_next = (np.diff(groups[rows]) != 0) | (np.diff(parts.role[rows]) != 0)
    return np.split(rows, np.flatnonzero(differs_from_next) + 1)


def _designator_ranges(parts: Parts, rows: Ints) -> str:
    """Return the designators of ascending rows as text such as ``R1-R12 R20``."""
    ranges = []
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
        first, last = parts.designator(run[0]), parts.designator(run[-1])
        ranges.append(first if first == last else f"{first}-{last}")
    return " ".join(ranges)
