"""The bill of materials."""

from collections.abc import Iterator

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import Amplifiers, Capacitors, Parts, Resistors, Role, Sources, Switches
from hopwire.outputs import Target
from hopwire.reports.exports import write_csv
from hopwire.reports.parts import UNITS, model_name


def write_bom(circuit: Circuit, path: Target) -> None:
    """A CSV with a line for each value and purpose. Values are plain numbers, in SI units."""
    header = "quantity", "part", "value", "unit", "purpose", "designators"
    write_csv(path, header, _lines(circuit))


def _lines(circuit: Circuit) -> Iterator[tuple[object, ...]]:
    tables: tuple[Resistors | Capacitors | Amplifiers | Switches | Sources, ...]
    tables = (
        circuit.resistors,
        circuit.capacitors,
        circuit.amplifiers,
        circuit.switches,
        circuit.sources,
    )
    for parts in tables:
        kinds = parts.model if isinstance(parts, Amplifiers) else parts.value.astype(np.float32)
        order = np.lexsort((kinds, parts.role))
        order = order[~np.isin(parts.role[order], (Role.INPUT, Role.FAULT))]
        changes = np.flatnonzero((np.diff(kinds[order]) != 0) | (np.diff(parts.role[order]) != 0))
        for rows in np.split(order, changes + 1) if order.size else ():
            value: tuple[object, str]
            if isinstance(parts, Amplifiers):
                value = model_name(circuit.models[parts.model[rows[0]]]), ""
            else:
                value = float(f"{parts.value[rows[0]] + 0.0:.7g}"), UNITS[type(parts)]
            purpose = Role(parts.role[rows[0]]).name.lower()
            yield len(rows), parts.noun, *value, purpose, _ranges(parts, rows)


def _ranges(parts: Parts, rows: Ints) -> str:
    """Such as ``R1-R12 R20``."""
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    return " ".join("-".join(map(parts.designator, np.unique(run[[0, -1]]))) for run in runs)
