"""The passes that add parts against faults. Each added part is like any other, and can fail too."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import C, Circuit
from hopwire.circuits.hardware import MAX_COPIES, CopiedStage
from hopwire.circuits.populations import narrowest_key, tables_of
from hopwire.circuits.values import stocked
from hopwire.devices.parts import GROUND, P
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.source import Sources
from hopwire.errors import InputError, at
from hopwire.limits import require_weights

_DIGITS = {
    "inverters": 0,
    "neurons": 1,
    "networks": 1,  # which are never copied together with their neurons
    "outputs": 2,
    "summers": 3,
    "parallel": 4,
    "in_series": 5,
    "references": 6,
}
"""Each pass counts its copies of a part in one digit of the part's `copy`, which has seven."""
_READ_OUT_OHMS = 100e3


def with_redundancy(circuit: C) -> C:
    """Return the circuit with the copied stages and split resistors of its hardware."""
    hardware = circuit.hardware
    circuit = with_copied_stages(circuit, hardware.copies)
    with at("hardware.parallel"):
        circuit = with_parallel_resistors(circuit, hardware.parallel)
    with at("hardware.in_series"):
        return with_series_resistors(circuit, hardware.in_series)


def with_copied_stages(circuit: C, copies: Mapping[CopiedStage, int]) -> C:
    """Return the circuit with that many copies of each kind of stage."""
    if "neurons" in copies and "outputs" in copies:
        overlap = circuit.amplifiers_of("neurons") & circuit.amplifiers_of("outputs")
        if overlap.any():
            raise InputError("hardware.copies: a neuron includes its output; keep one of the two")
    if copies.get("networks", 1) > 1 and sum(count > 1 for count in copies.values()) > 1:
        raise InputError("hardware.copies: networks includes every other stage; remove the others")
    for stage, count in sorted(copies.items()):
        if count > 1:
            with at(f"hardware.copies.{stage}"):
                circuit = _copied(circuit, stage, count)
    return circuit


def with_parallel_resistors(circuit: C, counts: Mapping[str, int]) -> C:
    """Return the circuit with each named resistor replaced by that many in parallel."""
    if not counts:
        return circuit
    resistors, count = _repeated_resistors(circuit, counts, "parallel")
    split = count > 1
    ohms = _stocked_or_larger(circuit, resistors.value[split] * count[split])
    return circuit.with_parts(resistors.changed(split, value=ohms))


def with_series_resistors(circuit: C, counts: Mapping[str, int]) -> C:
    """Return the circuit with each named resistor replaced by that many in series."""
    if not counts:
        return circuit
    resistors, count = _repeated_resistors(circuit, counts, "in_series")
    followers = np.flatnonzero(copy_number(resistors.copy, "in_series") > 0)
    circuit, joints = circuit.with_nodes(*(f"j{row}" for row in followers))
    resistors = resistors.changed(followers - 1, b=joints).changed(followers, a=joints)
    split = count > 1
    # A piece may be below min_resistance, since the whole chain is not.
    least = circuit.hardware.min_resistance / MAX_COPIES
    of_pieces = circuit.hardware.model_copy(update={"min_resistance": least})
    ohms = stocked(resistors.value[split] / count[split], of_pieces)
    return circuit.with_parts(resistors.changed(split, value=ohms))


def copy_number(copy: Ints, name: str) -> Ints:
    """Return which of the copies that one pass made each part is, from the parts' `copy` column."""
    return copy // _place_value(name) % MAX_COPIES


def _place_value(name: str) -> int:
    return int(MAX_COPIES ** _DIGITS[name])


def _repeated_resistors(
    circuit: Circuit, counts: Mapping[str, int], name: str
) -> tuple[Resistors, Ints]:
    """Return the table with each resistor repeated in place, and the count that each is one of."""
    for key in counts:
        tables_of(key, (Resistors,))
    each = np.array([*counts.values(), 1])[narrowest_key(circuit, Resistors, list(counts))]
    require_weights(int(each.sum()))
    rows = np.repeat(np.arange(len(each)), each)
    number = np.arange(len(rows)) - np.searchsorted(rows, rows)
    resistors = circuit.resistors.take(rows)
    return resistors.changed(copy=resistors.copy + number * _place_value(name)), each[rows]


def _copied(circuit: C, stage: CopiedStage, count: int) -> C:
    """Copy a stage. Whatever it fed takes an equal share from each copy, as does the read-out."""
    amplifiers, nodes = _extent(circuit, stage)
    size = len(circuit.nodes)
    names = [f"{circuit.nodes[node]}c{size + k}" for k in range(count - 1) for node in nodes]
    circuit, added = circuit.with_nodes(*names)
    moves = np.tile(np.arange(size), (count, 1))  # for each copy, the node that stands for each
    moves[1:, nodes] = added.reshape(count - 1, -1)
    is_inside = np.isin(np.arange(size), nodes)

    resistors = circuit.resistors
    leaving = np.flatnonzero(is_inside[resistors.b] & ~is_inside[resistors.a])
    shared_ohms = _stocked_or_larger(circuit, resistors.value[leaving] * count)
    circuit = circuit.with_parts(resistors.changed(leaving, value=shared_ohms))
    for parts in circuit.netlist.tables.values():
        if parts is circuit.amplifiers:
            rows = amplifiers
        else:
            rows = np.flatnonzero(np.any([is_inside[parts.column(p)] for p in parts.pins], axis=0))
        copies = _copies(parts.take(rows), moves, stage)
        if isinstance(copies, Sources):
            circuit = circuit.with_added_sources(copies)
        else:
            circuit = circuit.with_parts(parts.joined(copies).sorted_by_role())

    if not is_inside[circuit.outputs].all():
        return circuit
    if circuit.hardware.read_out == "median":
        return replace(circuit, outputs=moves[:, circuit.outputs].ravel())
    return _with_averaged_outputs(circuit, moves, stage)


def _extent(circuit: Circuit, stage: CopiedStage) -> tuple[Ints, Ints]:
    """Return the amplifiers of a kind of stage, and the nodes that belong to it alone."""
    parts, resistors = circuit.amplifiers, circuit.resistors
    own = circuit.amplifiers_of(stage)
    references = circuit.sources.node[circuit.sources.rows(Role.REFERENCE)]
    is_there = references.size > 0 if stage == "references" else own.any()
    has_grounded_outputs = circuit.switches.rows(Role.DISABLE).size > 0
    if not is_there or (has_grounded_outputs and stage in ("outputs", "neurons")):
        raise InputError(f"this circuit has no {stage} that can be copied; remove it")

    # Each copy gets an inverter of its own.
    outputs = circuit.stage_outputs
    fed_nodes = resistors.a[np.isin(resistors.b, outputs[own])]
    follows = np.isin(parts.plus, outputs[own]) | np.isin(parts.minus, fed_nodes)
    own = own | ((parts.role == Role.INVERTER) & follows)

    nodes = [parts.out[own], outputs[own], parts.inverse[own], parts.minus[own]]
    if stage == "neurons":
        nodes.append(circuit.capacitors.a[circuit.capacitors.rows(Role.TIMING)])
    if stage in ("references", "networks"):
        nodes.append(references)
    return np.flatnonzero(own), np.setdiff1d(np.concatenate(nodes), [GROUND])


def _copies(some: P, moves: Ints, stage: CopiedStage) -> P:
    """Return all the further copies of some parts, each on its own nodes."""
    copies = []
    for number in range(1, len(moves)):
        pins = {pin: moves[number, some.column(pin)] for pin in some.pins}
        copies.append(some.changed(copy=some.copy + number * _place_value(stage), **pins))
    return copies[0].joined(*copies[1:])


def _with_averaged_outputs(circuit: C, moves: Ints, stage: CopiedStage) -> C:
    """Read each output as the mean of its copies, through equal resistors."""
    count, size = moves.shape
    outputs, amplifiers = circuit.outputs, circuit.amplifiers
    circuit, means = circuit.with_nodes(*(f"{circuit.nodes[node]}m{size}" for node in outputs))
    driver_of = np.zeros(len(circuit.nodes), int)
    driver_of[circuit.stage_outputs] = np.arange(len(amplifiers))
    drivers = np.tile(driver_of[outputs], count)
    resistors = circuit.resistors.extended(
        role=Role.READ_OUT,
        neuron=amplifiers.neuron[drivers],
        block=amplifiers.block[drivers],
        copy=np.repeat(np.arange(count), len(outputs)) * _place_value(stage),
        a=np.tile(means, count),
        b=moves[:, outputs].ravel(),
        value=_READ_OUT_OHMS,
    )
    return replace(circuit.with_parts(resistors.sorted_by_role()), outputs=means)


def _stocked_or_larger(circuit: Circuit, ohms: Floats) -> Floats:
    """Return stocked values. One past the range stays as it is, since it is too large to matter."""
    return np.where(ohms > circuit.hardware.max_resistance, ohms, stocked(ohms, circuit.hardware))
