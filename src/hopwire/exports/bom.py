"""The bill of materials."""

from collections.abc import Iterator
from typing import NamedTuple

import eseries
import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.decoupling import with_decoupling
from hopwire.circuits.populations import narrowest_key
from hopwire.circuits.ratings import RATING_UNITS, ratings, stated_ratings
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.parts import Parts, Product
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.units import Units
from hopwire.errors import InputError, at
from hopwire.faults.variation import Variation
from hopwire.outputs import Target, write_csv

_DECOUPLING_TOLERANCE = 0.2
_NOT_STATED = 0.0
"""Stands for a tolerance or a rating that a part does not have."""


class _Line(NamedTuple):
    """A line of the bill. Its fields are the columns, and None leaves a cell empty."""

    quantity: int
    part: str
    value: float | str
    unit: str
    purpose: str
    designators: str
    name: str | None = None
    package: str | None = None
    tolerance: str | None = None
    rating: float | None = None
    rating_unit: str | None = None
    min_supply: float | None = None
    max_supply: float | None = None
    spare_units: str | None = None


def write_bom(circuit: Circuit, path: Target, campaign: Variation | None = None) -> None:
    """Write a circuit's bill of materials as CSV.

    There is a line for each kind of part, value and purpose, and one for each kind of chip, whose
    ``quantity`` counts packages. Real op-amps bring their decoupling capacitors with them.

    The columns are ``quantity``, ``part``, ``value``, ``unit``, ``purpose``, ``designators``,
    ``name``, ``package``, ``tolerance``, ``rating``, ``rating_unit``, ``min_supply``,
    ``max_supply`` and ``spare_units``. A value is a plain number in SI units, or the type of an
    amplifier. A rating is a resistor's power or a capacitor's voltage.

    Args:
        circuit: What `build` returned.
        path: The file to write.
        campaign: Gives the tolerances. Parts that it has none for get that of their series.

    Raises:
        InputError: `path` is a file that must be kept, such as a design, a tolerance names a part
            that the circuit lacks, or the circuit is a user's netlist.

    Example:
        >>> hw.write_bom(hw.build(problem, hw.Hardware(series="E96")), "bom.csv")
    """
    if circuit.hardware.netlist:
        raise InputError("a netlist has no bill of materials; take that from its schematic")
    write_csv(path, _Line._fields, list(_lines(circuit, campaign or Variation())))


def _lines(circuit: Circuit, variation: Variation) -> Iterator[_Line]:
    board = with_decoupling(circuit)
    for table, parts in board.netlist.tables.items():
        rows = parts.bought_rows()
        if isinstance(parts, Units) and parts.chip_rows().size:
            yield _line_of_packages(board, parts)
            rows = np.setdiff1d(rows, parts.chip_rows())
        if not rows.size:
            continue
        tolerances = tolerances_as_bought(circuit, parts, variation)
        rated, stated = _ratings(board, table)
        for item in _items(parts, rows, tolerances, stated):
            first, rating = item[0], float(rated[item].max())
            yield _line(parts, first)._replace(
                quantity=len(item),
                designators=_designator_ranges(parts.letter, item),
                tolerance=f"{100 * tolerances[first]:g}%" if tolerances[first] else None,
                rating=rating or None,
                rating_unit=RATING_UNITS.get(table),
            )


def _line(parts: Parts, row: int) -> _Line:
    """Return the line of one part by itself."""
    value, unit = parts.bom_value(row)
    product = parts.product(row) or Product(name=None)
    return _Line(
        quantity=1,
        part=parts.noun_of(row),
        value=value,
        unit=unit,
        purpose=_purposes(parts.role[[row]]),
        designators=parts.designator(row),
        name=product.name,
        package=product.package,
        min_supply=product.min_supply,
        max_supply=product.max_supply,
    )


def _line_of_packages(circuit: Circuit, units: Units) -> _Line:
    packages, rows = circuit.packages, units.chip_rows()
    own = np.flatnonzero(packages.holds == units.rank)
    spares = [name for row in own.tolist() for name in packages.spare_units(row, circuit.netlist)]
    return _line(units, rows[0])._replace(
        quantity=len(own),
        purpose=_purposes(units.role[rows]),
        designators=_designator_ranges(units.letter, packages.number[own]),
        spare_units=" ".join(spares),
    )


def _items(parts: Parts, rows: Ints, tolerances: Floats, stated: Floats) -> list[Ints]:
    """Group the rows that have one purpose and are bought as one item."""
    keys = np.stack([stated[rows], tolerances[rows], parts.bom_groups()[rows], parts.role[rows]])
    order = np.lexsort(keys)
    differs_from_next = np.diff(keys[:, order]).any(axis=0)
    return np.split(rows[order], np.flatnonzero(differs_from_next) + 1)


def tolerances_as_bought(circuit: Circuit, parts: Parts, variation: Variation) -> Floats:
    """Return the tolerance of each of a circuit's `parts`, which include its decoupling.

    It is the campaign's, or else that of the series that the part is taken from.
    """
    table, series, usual = type(parts), circuit.hardware.series, _NOT_STATED
    if series != "exact" and table in (Resistors, Capacitors):
        usual = eseries.tolerance(eseries.ESeries[series if table is Resistors else "E12"])
    with at("campaign.tolerance"):
        chosen = narrowest_key(circuit, table, list(variation.tolerance))
    tolerances = np.full(len(parts), _DECOUPLING_TOLERANCE)
    tolerances[: len(chosen)] = np.array([*variation.tolerance.values(), usual])[chosen]
    return tolerances


def _ratings(board: Circuit, table: type[Parts]) -> tuple[Floats, Floats]:
    """Return the rating of each part, and the one that the design states for it."""
    if table not in RATING_UNITS:
        none = np.full(len(board.table(table)), _NOT_STATED)
        return none, none
    return ratings(board, table), np.nan_to_num(stated_ratings(board, table), nan=_NOT_STATED)


def _purposes(roles: Ints) -> str:
    return " ".join(Role(role).name.lower() for role in np.unique(roles))


def _designator_ranges(letter: str, indices: Ints) -> str:
    """Return the designators of ascending indices from 0 as text such as ``R1-R12 R20``."""
    ranges = []
    for run in np.split(indices + 1, np.flatnonzero(np.diff(indices) > 1) + 1):
        first, last = f"{letter}{run[0]}", f"{letter}{run[-1]}"
        ranges.append(first if first == last else f"{first}-{last}")
    return " ".join(ranges)
