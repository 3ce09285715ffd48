"""A circuit as units that are worked out in order, each driving one node."""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.models import IdealOpAmp, Inverter, OpAmp, Sigmoid, Transfer
from hopwire.circuits.parts import GROUND, Role
from hopwire.engines.fast.kernel import Indices, floats, indices
from hopwire.engines.fast.transfer import numbers_of

NODE, INTEGRATOR, SOURCE, SIGMOID, INVERTER, SUMMER, OPAMP, TRANSFER = range(8)

_KINDS = {
    Sigmoid: SIGMOID,
    Inverter: INVERTER,
    IdealOpAmp: SUMMER,
    OpAmp: OPAMP,
    Transfer: TRANSFER,
}
_MAX_DEPTH = 200
_FIRM_SWITCH = 10.0


class Flow(NamedTuple):
    """Unit k drives `node[k]` from node `inlet[k]`. The first units are the capacitors', in order.

    It is row `part[k]` of its table, and feeds the edges from `first[k]` to `first[k + 1]`. Edge e
    is `resistor[e]`, into `target[e]`.
    """

    nodes: int
    kind: Indices
    node: Indices
    inlet: Indices
    part: Indices
    model: Floats
    rails: Indices
    first: Indices
    target: Indices
    resistor: Indices
    a: Indices
    b: Indices
    means: Indices
    """The nodes that average the copies of an output."""


def signal_flow(circuit: Circuit) -> Flow | None:
    """None unless every resistor runs from a driven node to one that only takes current.

    A real op-amp counts only where there is no loop, so that its speed does not matter.
    """
    sources, capacitors, parts = circuit.sources, circuit.capacitors, circuit.amplifiers
    if (circuit.opamp and not circuit.feeds_forward) or not _switches_only_ground(circuit):
        return None
    kind = np.array([_KINDS[type(model)] for model in circuit.models])[parts.model]
    summing, integrating = parts.minus != GROUND, capacitors.b != GROUND
    inlet = np.where(summing, parts.minus, parts.plus)
    owner = np.full(len(circuit.nodes), -1)
    owner[parts.out] = np.arange(len(parts))
    rest = np.setdiff1d(np.arange(len(parts)), owner[capacitors.a])

    a, b = circuit.resistors.a, circuit.resistors.b
    means = np.unique(a[circuit.resistors.role == Role.READ_OUT])
    takes, drives = np.zeros(len(circuit.nodes), bool), owner >= 0
    takes[np.concatenate([capacitors.a[~integrating], parts.minus[summing], means])] = True
    drives[np.concatenate([[GROUND], sources.node, circuit.switches.a])] = True
    a, b = np.where(takes[a], a, b), np.where(takes[a], b, a)
    if not (takes[a] & drives[b]).all() or (depth := _depths(circuit, rest, inlet, a, b)) is None:
        return None

    rest = rest[np.argsort(depth, kind="stable")]
    node = np.concatenate([capacitors.a, sources.node, parts.out[rest]])
    unit = np.full(len(circuit.nodes), len(node))  # grounded resistors come after every unit's
    unit[node] = np.arange(len(node))
    edges = np.argsort(unit[b], kind="stable")
    kinds = np.where(integrating, INTEGRATOR, NODE), np.full(len(sources), SOURCE), kind[rest]
    inlets = np.where(integrating, capacitors.b, capacitors.a), sources.node, inlet[rest]
    part = np.concatenate([owner[capacitors.a].clip(0), np.arange(len(sources)), rest])
    amplifier = part.clip(max=len(parts) - 1)  # a source reads some amplifier's, and ignores it
    return Flow(
        len(circuit.nodes),
        indices(np.concatenate(kinds)),
        indices(node),
        indices(np.concatenate(inlets)),
        indices(part),
        floats(np.array([numbers_of(model) for model in circuit.models])[parts.model[amplifier]]),
        indices(np.column_stack([parts.high, parts.low])[amplifier]),
        indices(np.searchsorted(unit[b][edges], np.arange(len(node) + 1))),
        indices(a[edges]),
        indices(edges),
        indices(a),
        indices(b),
        indices(means),
    )


def _switches_only_ground(circuit: Circuit) -> bool:
    switches, sources = circuit.switches, circuit.sources
    return bool(
        (switches.role == Role.DISABLE).all()
        and (switches.value <= _FIRM_SWITCH).all()
        and (sources.value[..., sources.rows(Role.DISABLE)] > 0.5).all()
        and not circuit.last_event
    )


def _depths(circuit: Circuit, rows: Ints, inlet: Ints, a: Ints, b: Ints) -> Ints | None:
    """How many amplifiers lie before each of `rows`, back to a capacitor. None if they loop."""
    outs, inlets = circuit.amplifiers.out[rows], inlet[rows]
    closes = np.full(len(circuit.nodes), -1)
    summing = inlets == circuit.amplifiers.minus[rows]
    closes[inlets[summing]] = outs[summing]
    forward = np.flatnonzero((closes[a] >= 0) & (closes[a] != b))
    depth = np.zeros(len(circuit.nodes), int)
    for _ in range(_MAX_DEPTH):
        np.maximum.at(depth, a[forward], depth[b[forward]])
        if (depth[outs] > depth[inlets]).all():
            return depth[outs]
        depth[outs] = depth[inlets] + 1
    return None
