"""The packages of a user's netlist, which its designators tell, as those of U3A and U3B do."""

import re
from collections import defaultdict
from string import ascii_uppercase

from hopwire.circuits.circuit import C
from hopwire.circuits.packages import UNIT_TABLES
from hopwire.devices.units import Units


def with_named_packages(circuit: C) -> C:
    """Return the circuit with a package for each set of real units that are lettered from A on."""
    for table in UNIT_TABLES.values():
        units, packages = circuit.table(table), circuit.packages
        for number, rows in sorted(_lettered(units).items()):
            products = {units.product(row) for row in rows}
            chip = products.pop()
            if products or chip is None or len(rows) > chip.channels:
                continue
            units = units.changed(rows, package=number - 1, package_unit=range(len(rows)))
            first = {key: units.column(key)[rows[0]] for key in ("role", "neuron", "block")}
            packages = packages.extended(
                **first, holds=units.rank, number=number - 1, channels=chip.channels
            )
        circuit = circuit.with_parts(units, packages)
    return circuit


def _lettered(units: Units) -> dict[int, list[int]]:
    """Return the rows of each number's units, from A on, unless a letter is left out."""
    found: dict[int, dict[str, int]] = defaultdict(dict)
    for row in units.chip_rows().tolist() if len(units) else ():
        name = units.designator(row).upper()
        if unit := re.fullmatch(rf"{units.letter}([1-9]\d{{0,5}})([A-D])", name):
            found[int(unit[1])][unit[2]] = row
    return {
        number: [rows[letter] for letter in sorted(rows)]
        for number, rows in found.items()
        if "".join(sorted(rows)) == ascii_uppercase[: len(rows)]
    }
