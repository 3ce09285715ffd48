"""The current of a part that a user names, and the way in which it counts as positive."""

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.interface import Comparators, Converters
from hopwire.circuits.packages import Packages
from hopwire.circuits.places import PART_TABLES, Site, labelled, locate, tables_of_designator
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.opamp import OUTPUT_FARADS
from hopwire.devices.parts import GROUND, Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.source import Sources
from hopwire.devices.vendor import datasheet
from hopwire.errors import InputError, at
from hopwire.simulation.branches import BranchCurrents, ends

CARRYING_TABLES: tuple[type[Parts], ...] = tuple(
    table for table in PART_TABLES if table not in (Comparators, Packages)
)
"""The kinds of part that have a current."""


def is_designator(circuit: Circuit, name: str) -> bool:
    """Tell whether a probe names a part. Where a node has that name too, a capital decides."""
    is_node = name.lower() in circuit.nodes and not (name[:1].isupper() and labelled(circuit, name))
    return not is_node and bool(tables_of_designator(name, circuit))


def carrying_part(circuit: Circuit, designator: str) -> Site:
    """Return the part that a designator names. Raise `InputError` unless it has a current."""
    tables = tables_of_designator(designator, circuit)
    with at(f"{designator!r:.40}"):
        if not tables:
            raise InputError("this is no designator; name a part such as R12 or U3")
        if tables[0] is Comparators:
            raise InputError("a comparator takes no current; probe the output that it reads")
        if not circuit.table(tables[0]).on_board:
            raise InputError(f"this circuit has no {tables[0].plural}; name another part")
        return locate(circuit, designator.upper(), tables[:1])


def part_current(circuit: Circuit, branches: BranchCurrents, site: Site) -> Floats:
    """Return the amperes out of a part that drives a node, or through any other part."""
    if site.table is Amplifiers:
        return branches.taken_from(int(circuit.amplifiers.out[site.row]))
    if site.table is Sources:
        node = int(circuit.sources.node[site.row])
        return branches.taken_from(node) + _supply_amps(circuit, branches, node)
    if site.table is Converters:
        return -branches.through(Resistors, int(circuit.resistors.rows(Role.CONVERTER)[site.row]))
    amps = branches.through(site.table, site.row)
    for row in _shorts_across(circuit, site):
        amps = amps + branches.through(Resistors, row)
    return -amps if site.row in circuit.table(site.table).labels.turned else amps


def links_fed_by(circuit: Circuit, site: Site) -> dict[str, float]:
    """Return the fuses and diodes that a source feeds, with the share of their current it gives.

    The greater of two supplies gives all, and equal ones give half each. A broken link takes none.
    """
    sources, shares = circuit.sources, {}
    if site.table is not Sources:
        return {}
    volts = np.abs(sources.volts)
    for link in sources.links.tolist():
        ends = np.setdiff1d([sources.supply[link], sources.backup[link]], [GROUND])
        feeds = sources.rows_on(ends)
        greatest = feeds[volts[feeds] == volts[feeds].max()]
        if site.row in greatest and abs(sources.value[link]) > volts[link]:
            shares[sources.designator(link)] = 1 / len(greatest)
    return shares


def direction(circuit: Circuit, site: Site) -> str:
    """Say which way a part's positive current flows, such as ``u1_1 → v1_2``."""
    parts = circuit.table(site.table)
    if isinstance(parts, Amplifiers):
        return f"into {circuit.nodes[parts.out[site.row]]}"
    if isinstance(parts, Sources | Converters):
        return f"into {circuit.nodes[parts.node[site.row]]}"
    nodes = [circuit.nodes[node] for node in ends(parts, site.row)]
    return " → ".join(reversed(nodes) if site.row in parts.labels.turned else nodes)


def _shorts_across(circuit: Circuit, site: Site) -> list[int]:
    """Return the resistors that stand for a short within a part, and so carry its current."""
    if not any(fault.part == site.designator(circuit) for fault in circuit.faults):
        return []
    resistors, pins = circuit.resistors, ends(circuit.table(site.table), site.row)
    return [row for row in resistors.rows(Role.FAULT).tolist() if ends(resistors, row) == pins]


def _supply_amps(circuit: Circuit, branches: BranchCurrents, node: int) -> Floats | float:
    """Return what working amplifiers take from a rail: their idle current, and their loads'."""
    amplifiers = circuit.amplifiers
    is_supplied = (amplifiers.high == node) | (amplifiers.low == node)
    total: Floats | float = 0.0
    for row in np.flatnonzero(is_supplied & np.isnan(amplifiers.held)).tolist():
        sign = 1 if amplifiers.high[row] == node else -1
        model = amplifiers.model_of(row)
        total += sign * model.idle_current()
        for output in {int(amplifiers.out[row]), int(amplifiers.inverse[row])} - {GROUND}:
            load = branches.taken_from(output)
            if datasheet(model):
                load += OUTPUT_FARADS * branches.slope(branches.volts[:, output])
            total += sign * np.maximum(sign * load, 0)
    return total
