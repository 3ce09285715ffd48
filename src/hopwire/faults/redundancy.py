"""Parts that are added against faults. Each is a part like any other, and can fail too."""

from dataclasses import replace
from typing import Any

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import (
    GROUND,
    Amplifiers,
    P,
    Parts,
    Resistors,
    Role,
)
from hopwire.circuits.values import stocked
from hopwire.errors import InputError, at
from hopwire.faults.populations import assigned, table_of
from hopwire.limits import require_weights

_READ_OUT_OHMS = 100e3


def with_redundancy(circuit: Circuit) -> Circuit:
    """With the copies of amplifiers, and then the split resistors, that its hardware asks for."""
    hardware = circuit.hardware
    if "neurons" in hardware.copies and "outputs" in hardware.copies and not circuit.feeds_forward:
        raise InputError("hardware.copies: a neuron includes its output; keep one of the two")
    for stage, count in sorted(hardware.copies.items()):
        with at(f"hardware.copies.{stage}"):
            circuit = _copied(circuit, *_stage(circuit, stage), count) if count > 1 else circuit
    for key, counts in (("parallel", hardware.parallel), ("in_series", hardware.in_series)):
        if counts:
            with at(f"hardware.{key}"):
                for name in counts:
                    table_of(name, (Resistors,))
                each = np.array([*counts.values(), 1])[assigned(circuit, Resistors, list(counts))]
                require_weights(int(each.sum()))
                circuit = _split(circuit, each, in_series=key == "in_series")
    return circuit


def _stage(circuit: Circuit, stage: str) -> tuple[Ints, Ints]:
    """The amplifiers of a stage, and the nodes that belong to it alone."""
    parts = circuit.amplifiers
    rows, columns = circuit.problem.shape
    last = (parts.neuron >= (rows - 1) * columns) & circuit.feeds_forward
    own = {
        "summers": (parts.role == Role.SUMMER) & (parts.neuron < 0),
        "inverters": parts.role == Role.INVERTER,
        "outputs": last if circuit.feeds_forward else parts.role == Role.OUTPUT,
        "neurons": (parts.neuron >= 0) & ~last,
    }[stage]
    if not own.any() or circuit.switches.rows(Role.DISABLE).size * (
        stage in ("outputs", "neurons")
    ):
        raise InputError(f"this circuit has no {stage} that can be copied; remove it")
    fed = np.isin(circuit.resistors.b, parts.out[own])
    follows = np.isin(parts.plus, parts.out[own]) | np.isin(parts.minus, circuit.resistors.a[fed])
    own |= (parts.role == Role.INVERTER) & follows  # each copy has its own inverter
    nodes: list[Any] = [
        parts.out[own],
        parts.inverse[own],
        parts.minus[own],
        circuit.capacitors.a if stage == "neurons" else [],
    ]
    return np.flatnonzero(own), np.setdiff1d(np.concatenate(nodes).astype(int), [GROUND])


def _copied(circuit: Circuit, rows: Ints, nodes: Ints, count: int) -> Circuit:
    """Whatever the stage fed takes an equal share from each copy, and so does the read-out."""
    size, names = len(circuit.nodes), list(circuit.nodes)
    moves = np.tile(np.arange(size), (count, 1))
    moves[1:, nodes] = size + np.arange((count - 1) * len(nodes)).reshape(count - 1, -1)
    names += (f"{names[node]}c{size + k}" for k in range(count - 1) for node in nodes)
    inside, resistors = np.isin(np.arange(size), nodes), circuit.resistors
    shared = np.flatnonzero(inside[resistors.b] & ~inside[resistors.a])
    resistors = resistors.changed(shared, value=_larger(circuit, resistors.value[shared] * count))
    tables: list[Parts] = [_repeated(circuit.amplifiers, rows, moves, Amplifiers.pins)]
    for parts in (resistors, circuit.capacitors, circuit.switches):
        tables.append(
            _repeated(parts, np.flatnonzero(inside[parts.a] | inside[parts.b]), moves, ("a", "b"))
        )
    for table in tables:
        circuit = circuit.having(table)
    if not inside[circuit.outputs].all():
        return replace(circuit, nodes=tuple(names))
    means = len(names) + np.arange(len(circuit.outputs))
    names += [f"{names[node]}m{size}" for node in circuit.outputs]
    neuron_on = np.zeros(len(names), int)
    neuron_on[circuit.amplifiers.out] = circuit.amplifiers.neuron
    owner = neuron_on[circuit.outputs]
    averaging = Resistors.of(
        role=Role.READ_OUT,
        neuron=np.tile(owner, count),
        a=np.tile(means, count),
        b=moves[:, circuit.outputs].ravel(),
        value=_READ_OUT_OHMS,
    )
    return replace(
        circuit,
        nodes=tuple(names),
        outputs=means,
        resistors=_by_role(Resistors.joined(circuit.resistors, averaging)),
    )


def _repeated(parts: P, rows: Ints, moves: Ints, pins: tuple[str, ...]) -> P:
    some = parts.take(rows)
    copies = (
        replace(some, **{pin: move[getattr(some, pin)] for pin in pins}) for move in moves[1:]
    )
    return _by_role(parts.joined(parts, *copies))


def _split(circuit: Circuit, counts: Ints, in_series: bool) -> Circuit:
    rows = np.repeat(np.arange(len(counts)), counts)
    parts, each = circuit.resistors.take(rows), counts[rows]
    if not in_series:
        return circuit.having(
            parts.changed(each > 1, value=_larger(circuit, (parts.value * each)[each > 1]))
        )
    joints = np.flatnonzero(rows[1:] == rows[:-1])
    between = len(circuit.nodes) + np.arange(len(joints))
    parts = parts.changed(joints, b=between).changed(joints + 1, a=between)
    parts = parts.changed(each > 1, value=stocked((parts.value / each)[each > 1], circuit.hardware))
    return replace(circuit, resistors=parts, nodes=(*circuit.nodes, *(f"j{k + 1}" for k in joints)))


def _larger(circuit: Circuit, ohms: Floats) -> Floats:
    """A value past the range stays as it is: it is too large to matter, or the design's own."""
    return np.where(ohms > circuit.hardware.max_resistance, ohms, stocked(ohms, circuit.hardware))


def _by_role(parts: P) -> P:
    return parts.take(np.argsort(parts.role, kind="stable"))
