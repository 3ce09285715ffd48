"""The pass that puts real op-amps and analog switches into packages.

A package can fail as a whole, so its units serve one row of neurons, or one layer of a network, and
never a part together with its redundant copy.
"""

from dataclasses import replace

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.circuit import C, Circuit
from hopwire.circuits.packages import UNIT_TABLES
from hopwire.devices.parts import SHARED, Parts
from hopwire.devices.units import Units


def with_packages(circuit: C) -> C:
    """Return the circuit with its real op-amps and switches packed, and the rest as it was."""
    for table in UNIT_TABLES.values():
        units = circuit.table(table)
        rows = units.chip_rows()
        if rows.size and (chip := units.product(rows[0])):
            circuit = _packed(circuit, units, chip.channels)
    return circuit


def _packed(circuit: C, units: Units, channels: int) -> C:
    rows, place_in_group = _in_groups(circuit, units)
    package_unit = place_in_group % channels
    is_first = package_unit == 0
    firsts = rows[is_first]

    # A part that is in no package keeps its designator, so the packages take the other numbers.
    numbers = np.sort(rows)[: len(firsts)]
    packed = units.changed(rows, package=numbers[is_first.cumsum() - 1], package_unit=package_unit)
    packages = circuit.packages.extended(
        role=units.role[firsts],
        neuron=units.neuron[firsts],
        block=units.block[firsts],
        copy=units.copy[firsts],
        holds=units.rank,
        number=numbers,
        channels=channels,
    )
    return replace(circuit.with_parts(packed), packages=packages)


def _in_groups(circuit: Circuit, units: Units) -> tuple[Ints, Ints]:
    """Return the rows to pack, group by group, and the place of each within its group.

    Only the units of one group may share a package. Within a group they go neuron by neuron.
    """
    rows = units.chip_rows()
    neuron, grid_row = units.neuron[rows], served_rows(circuit, units)[rows]
    own_kind = np.where(grid_row == SHARED, units.role[rows], SHARED)
    keys = np.column_stack([units.copy[rows], own_kind, grid_row])
    _, group = np.unique(keys, axis=0, return_inverse=True)

    order = np.lexsort((neuron, neuron == SHARED, group))
    group = group[order]
    return rows[order], np.arange(len(rows)) - np.searchsorted(group, group)


def served_rows(circuit: Circuit, parts: Parts) -> Ints:
    """Return the row of neurons that each part serves, or `SHARED` if it serves several."""
    of_block = _grid_row_of_blocks(circuit)[parts.block]
    return np.where(parts.neuron == SHARED, of_block, _grid_row(circuit, parts.neuron))


def _grid_row_of_blocks(circuit: Circuit) -> Ints:
    """Return the row that each block serves, going by its resistors, or else `SHARED`."""
    resistors, blocks = circuit.resistors, len(circuit.netlist.block_names)
    of_a_neuron = resistors.neuron != SHARED
    block = resistors.block[of_a_neuron]
    grid_row = _grid_row(circuit, resistors.neuron[of_a_neuron])
    lowest, highest = np.full(blocks, circuit.problem.shape[0]), np.full(blocks, SHARED)
    np.minimum.at(lowest, block, grid_row)
    np.maximum.at(highest, block, grid_row)
    return np.where(lowest == highest, lowest, SHARED)


def _grid_row(circuit: Circuit, neurons: Ints) -> Ints:
    """Return the row of each neuron. A grid of one column counts as one row."""
    _, width = circuit.problem.shape
    return neurons // width if width > 1 else np.zeros_like(neurons)
