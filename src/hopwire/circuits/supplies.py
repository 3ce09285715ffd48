"""The passes that keep a board's rails up: a second supply for each, and fuses for each package."""

import numpy as np

from hopwire.circuits.circuit import C, Circuit
from hopwire.devices.roles import Role
from hopwire.devices.source import NO_LIMIT_VOLTS, ORING_DROP, Sources
from hopwire.devices.units import HIGH, LOW
from hopwire.settings import SettingError


def with_protected_supplies(circuit: C) -> C:
    """Return a packed circuit with the backup supplies and the fuses of its hardware."""
    if circuit.hardware.backup_supplies:
        circuit = _with_backup_supplies(circuit)
    return _with_fuses(circuit) if circuit.hardware.fuses else circuit


def _with_backup_supplies(circuit: C) -> C:
    """Feed each rail from two supplies through diodes. Those are higher by the diodes' drop."""
    sources = circuit.sources
    rows = sources.rows(Role.SUPPLY)
    if not rows.size:
        reason = "ideal amplifiers have no supply pins; choose a real amplifier, or remove it"
        raise SettingError(("hardware", "backup_supplies"), reason)
    rails, signs = sources.take(rows), np.sign(sources.value[rows])
    circuit, first = circuit.with_nodes(*(f"{circuit.nodes[node]}_a" for node in rails.node))
    circuit, second = circuit.with_nodes(*(f"{circuit.nodes[node]}_b" for node in rails.node))
    volts = rails.value + signs * ORING_DROP
    backups = rails.changed(node=second, value=volts, copy=1)
    diodes = rails.changed(
        role=Role.ORING, supply=first, backup=second, value=signs * NO_LIMIT_VOLTS
    )
    circuit = circuit.with_parts(sources.changed(rows, node=first, value=volts))
    return circuit.with_added_sources(backups.joined(diodes))


def _with_fuses(circuit: C) -> C:
    """Give each supply pin of each package a fuse, and a node of its own behind that."""
    packages = circuit.packages
    if not len(packages):
        reason = "only real op-amps come in packages; choose a real amplifier, or remove it"
        raise SettingError(("hardware", "fuses"), reason)
    pins = [(row, pin.column) for row in range(len(packages)) for pin in (HIGH, LOW)]
    owners = np.array([row for row, _ in pins])
    rails = [_rail(circuit, row, column) for row, column in pins]
    names = [
        f"{circuit.nodes[rail]}_{packages.designator(row).lower()}"
        for row, rail in zip(owners.tolist(), rails, strict=True)
    ]
    circuit, nodes = circuit.with_nodes(*names)
    for (row, column), node in zip(pins, nodes.tolist(), strict=True):
        units = circuit.table(packages.unit_table(row))
        rows = packages.unit_rows(row, circuit.netlist)
        circuit = circuit.with_parts(units.changed(rows, **{column: node}))
    fuses = Sources.of(
        role=Role.FUSE,
        neuron=packages.neuron[owners],
        block=packages.block[owners],
        copy=packages.copy[owners],
        node=nodes,
        supply=rails,
        value=[NO_LIMIT_VOLTS if column == HIGH.column else -NO_LIMIT_VOLTS for _, column in pins],
    )
    return circuit.with_added_sources(fuses)


def _rail(circuit: Circuit, package: int, column: str) -> int:
    """Return the node on one supply pin of a package."""
    packages = circuit.packages
    units = circuit.table(packages.unit_table(package))
    return int(units.column(column)[packages.unit_rows(package, circuit.netlist)[0]])
