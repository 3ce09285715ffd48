"""A netlist as units that can be worked out one after another, for the explicit solvers.

A unit sets one node: it is a capacitor to ground, an integrator, a source, an amplifier or a
divider. That describes a netlist only if each resistor runs from a node that a unit drives to one
that merely collects current. Every condition is checked here, and any other netlist is declined.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.devices.activation import BehaviouralActivation
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.ideal_opamp import IdealOpAmp
from hopwire.devices.inverter import Inverter
from hopwire.devices.opamp import OpAmp
from hopwire.devices.parts import GROUND
from hopwire.devices.resistor import Resistors
from hopwire.devices.sigmoid import Sigmoid
from hopwire.devices.source import Sources
from hopwire.devices.switch import Switches
from hopwire.engines.fast.arrays import Indices, by_board, indices
from hopwire.engines.fast.rectifiers import Rectifiers, without_diodes
from hopwire.engines.fast.stamps import pack_parameters
from hopwire.engines.fast.switching import grounded_nodes
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus

CAPACITOR, IDEAL_INTEGRATOR, INTEGRATOR, SOURCE = range(4)
SIGMOID, INVERTER, SUMMER, OPAMP, RECTIFIER, ACTIVATION, DIVIDER = range(4, 11)
"""The kinds of unit. The first three have a state. A `SUMMER` is ideal, and an `OPAMP` is real.

A `DIVIDER` is a node that only resistors touch, such as one that averages copies of an output.
"""

_LINEAR = {Inverter: INVERTER, IdealOpAmp: SUMMER, OpAmp: OPAMP}
IN_A_TRANSIENT = {**_LINEAR, Sigmoid: SIGMOID}
IN_A_SWEEP = {**_LINEAR, BehaviouralActivation: ACTIVATION}
"""The models that each solver takes."""

_KNOWN_TABLES = (Resistors, Capacitors, Amplifiers, Sources, Switches)
_FIRM, _DIVIDING, _SUMMING, _STORING = range(4)
"""What a node does. Current is taken to flow from the first two into any that comes later."""
_NOTHING = -1


class Flow(NamedTuple):
    """The units in the order of evaluation: those of the capacitors, the sources, and the rest.

    Unit k is row `part[k]` of its table, and sets `node[k]` from the current into node `inlet[k]`
    and the voltage of node `plus[k]`. It feeds the edges from `first[k]` to `first[k + 1]`. Edge e
    is `resistor[e]`, into node `target[e]`.
    """

    nodes: int
    states: int
    kind: Indices
    node: Indices
    inlet: Indices
    plus: Indices
    part: Indices
    amplifier: Indices
    """For a unit that has an amplifier, the index of its parameters."""
    supplies: Indices
    """The nodes of that amplifier's high and low supply."""
    first: Indices
    target: Indices
    resistor: Indices
    first_reader: Indices
    reader: Indices
    """The units whose `plus` is the node of unit k are those from `first_reader[k]` to the next."""
    unit_fed: Indices
    """By node, the unit whose inlet it is."""
    groups: Indices
    """Where each run of units of one kind begins, and where the last ends."""
    collectors: Indices
    """The nodes that edges run into."""
    rectifiers: Rectifiers
    has_switches: bool
    has_undriven_nodes: bool
    """Whether any unit can follow its loads, as a divider does, and a rectifier that is off."""


class FlowValues(NamedTuple):
    """The values of the parts. The first axis of each array is of boards, or has length 1."""

    ohms: Floats
    farads: Floats
    initial_volts: Floats
    parameters: Floats
    diode_parameters: Floats


class SignalFlow(NamedTuple):
    """A flow, its values, and for each board, or for all, whether it `holds`."""

    flow: Flow
    values: FlowValues
    holds: Bools


class _Edges(NamedTuple):
    """Some resistors, by their rows, with the node that each runs from and the one it runs into."""

    rows: Ints
    driver: Ints
    collector: Ints


def signal_flow(
    netlist: Netlist, stimulus: Stimulus, models: Mapping[type, int], optional: Ints
) -> SignalFlow | None:
    """Return a batch of boards as a signal flow, or None unless it is one of these `models`.

    A board lacks one of the `optional` resistors if its value is infinite. They have no say in the
    order of the units, so that a board's flow does not depend on the rest of its batch.
    """
    diodes, found = netlist.diodes, without_diodes(netlist)
    if found is None or any(type(model) not in models for model in netlist.amplifiers.models):
        return None
    netlist, rectifiers = found
    if any(len(parts) for kind, parts in netlist.tables.items() if kind not in _KNOWN_TABLES):
        return None
    amplifiers, capacitors, resistors = netlist.amplifiers, netlist.capacitors, netlist.resistors
    kind = amplifiers.each(lambda model: models[type(model)]).astype(int)
    kind[rectifiers.sign != 0] = RECTIFIER
    integrator, grounded = _integrators(netlist, kind), grounded_nodes(netlist, stimulus)
    if integrator is None or grounded is None:
        return None
    duty = _duties(netlist, kind, integrator, np.append(grounded.nodes, rectifiers.inner_nodes))
    if duty is None:
        return None

    is_optional = np.isin(np.arange(len(resistors)), optional)
    is_forward = duty[resistors.a] < duty[resistors.b]
    driver = np.where(is_forward, resistors.a, resistors.b)
    collector = np.where(is_forward, resistors.b, resistors.a)
    is_edge = (duty[driver] <= _DIVIDING) & (duty[driver] < duty[collector])
    is_edge &= ~np.isin(driver, rectifiers.inner_nodes)
    is_edge &= ~is_optional | ((duty[driver] == _FIRM) & (duty[collector] == _STORING))
    is_fed = np.bincount(collector[is_edge & ~is_optional], minlength=len(duty)) > 0
    if not is_edge[~is_optional].all() or not is_fed[duty != _FIRM].all():
        return None

    rows = np.flatnonzero(is_edge)
    edges = _Edges(rows, driver[rows], collector[rows])
    flow = _flow(netlist, kind, integrator, duty, edges, rectifiers)
    if flow is None:
        return None
    values = FlowValues(
        ohms=by_board(resistors.value),
        farads=by_board(capacitors.value),
        initial_volts=by_board(stimulus.initial_state(capacitors)),
        parameters=pack_parameters(list(amplifiers.instances())),
        diode_parameters=pack_parameters(list(diodes.instances())),
    )
    return SignalFlow(flow, values, grounded.are_firm & np.isinf(values.ohms[:, ~is_edge]).all(1))


def _integrators(netlist: Netlist, kind: Ints) -> Ints | None:
    """Return the op-amp that each capacitor is the feedback of, or `_NOTHING` if it is grounded.

    The result is None if some capacitor is neither.
    """
    capacitors, amplifiers = netlist.capacitors, netlist.amplifiers
    opamps = np.flatnonzero(np.isin(kind, (SUMMER, OPAMP)) & (amplifiers.plus == GROUND))
    opamp_on = np.full(len(netlist.nodes), _NOTHING)
    opamp_on[amplifiers.out[opamps]] = opamps
    floating = capacitors.b != GROUND
    integrator = np.where(floating, opamp_on[capacitors.a], _NOTHING)
    own = integrator[floating]
    if (own == _NOTHING).any() or (amplifiers.minus[own] != capacitors.b[floating]).any():
        return None
    return integrator if len(set(own.tolist())) == len(own) else None


def _duties(netlist: Netlist, kind: Ints, integrator: Ints, fixed_nodes: Ints) -> Ints | None:
    """Return what each node does, or None if two parts set one, or a pin is on the wrong kind."""
    amplifiers, capacitors, sources = netlist.amplifiers, netlist.capacitors, netlist.sources
    firm = np.concatenate([[GROUND], fixed_nodes, sources.node, amplifiers.out]).astype(int)
    summing = amplifiers.minus[np.isin(kind, (SUMMER, OPAMP, RECTIFIER))]
    passive = capacitors.a[integrator == _NOTHING]
    if np.bincount(np.concatenate([firm, summing, passive])).max() > 1:
        return None
    supplies = np.append(amplifiers.high, amplifiers.low)
    if not np.isin(supplies, np.append(sources.node, GROUND)).all():
        return None
    duty = np.full(len(netlist.nodes), _DIVIDING)
    duty[firm], duty[summing] = _FIRM, _SUMMING
    duty[passive] = duty[capacitors.b[integrator != _NOTHING]] = _STORING
    return None if np.isin(amplifiers.plus, summing).any() else duty


def _flow(
    netlist: Netlist,
    kind: Ints,
    integrator: Ints,
    duty: Ints,
    edges: _Edges,
    rectifiers: Rectifiers,
) -> Flow | None:
    """List the units in the order of evaluation, or return None if there is none."""
    capacitors, amplifiers, sources = netlist.capacitors, netlist.amplifiers, netlist.sources
    stateless = np.setdiff1d(np.arange(len(amplifiers)), integrator)
    dividers, is_integrating = np.flatnonzero(duty == _DIVIDING), integrator != _NOTHING
    state_kind = np.full(len(capacitors), CAPACITOR)
    state_kind[is_integrating] = np.where(
        kind[integrator[is_integrating]] == OPAMP, INTEGRATOR, IDEAL_INTEGRATOR
    )
    state_inlet = np.where(is_integrating, capacitors.b, capacitors.a)

    # A column for each unit, with its kind, its node, its inlet, its part and its amplifier.
    groups = (
        (state_kind, capacitors.a, state_inlet, np.arange(len(capacitors)), integrator),
        (SOURCE, sources.node, GROUND, np.arange(len(sources)), _NOTHING),
        (kind[stateless], amplifiers.out[stateless], amplifiers.minus[stateless], *[stateless] * 2),
        (DIVIDER, dividers, dividers, 0, _NOTHING),
    )
    units = np.hstack([np.array(np.broadcast_arrays(*group), int) for group in groups])
    _, node, inlet, _, row = units
    plus = np.append(amplifiers.plus, GROUND)[row]
    order = _evaluation_order(node, inlet, plus, len(capacitors) + len(sources), edges, len(duty))
    if order is None:
        return None
    unit_kind, node, inlet, part, row = units[:, order]

    # Resistors from 0 V come after the edges of every unit. Short integers sort much faster.
    unit_of = np.full(len(duty), len(node), np.min_scalar_type(len(node)))
    unit_of[node] = np.arange(len(node))
    feeding_unit = unit_of[edges.driver]
    by_unit = np.argsort(feeding_unit, kind="stable")
    read_unit, unit_fed = unit_of[plus[order]], np.zeros(len(duty), int)
    readers, unit_fed[inlet] = np.argsort(read_unit, kind="stable"), np.arange(len(node))
    packed_index = np.argsort(np.argsort(amplifiers.model, kind="stable"))
    supplies = np.vstack([np.column_stack([amplifiers.high, amplifiers.low]), [GROUND, GROUND]])
    return Flow(
        nodes=len(duty),
        states=len(capacitors),
        kind=indices(unit_kind),
        node=indices(node),
        inlet=indices(inlet),
        plus=indices(plus[order]),
        part=indices(part),
        amplifier=indices(np.append(packed_index, 0)[row]),
        supplies=indices(supplies[row]),
        first=indices(np.searchsorted(feeding_unit[by_unit], np.arange(len(node) + 1))),
        target=indices(edges.collector[by_unit]),
        resistor=indices(edges.rows[by_unit]),
        first_reader=indices(np.searchsorted(read_unit[readers], np.arange(len(node) + 1))),
        reader=indices(readers),
        unit_fed=indices(unit_fed),
        groups=indices(np.flatnonzero(np.diff(unit_kind, prepend=_NOTHING, append=_NOTHING))),
        collectors=indices(np.flatnonzero(duty != _FIRM)),
        rectifiers=rectifiers,
        has_undriven_nodes=bool(np.isin(unit_kind, (RECTIFIER, DIVIDER)).any()),
        has_switches=len(netlist.switches) > 0,
    )


def _evaluation_order(
    node: Ints, inlet: Ints, plus: Ints, known: int, edges: _Edges, size: int
) -> Ints | None:
    """Put each unit behind the `known` ones and those that feed it, or return None."""
    rest = np.arange(known, len(node))
    setter, reader = np.full((2, size), _NOTHING)
    setter[node[rest]] = reader[inlet[rest]] = rest
    tails, heads = setter[edges.driver], reader[edges.collector]
    is_feedback = tails == heads
    tails = np.append(tails[~is_feedback], setter[plus[rest]])
    heads = np.append(heads[~is_feedback], rest)
    links = np.column_stack([tails, heads])[(tails != _NOTHING) & (heads != _NOTHING)]
    order = _topological_order(rest.astype(np.int64).tobytes(), links.astype(np.int64).tobytes())
    return None if order is None else np.append(np.arange(known), order)


@lru_cache(maxsize=8)
def _topological_order(rows: bytes, links: bytes) -> Ints | None:
    """Sort a graph, given as bytes so that the batches of a campaign can share the result."""
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_nodes_from(np.frombuffer(rows, np.int64).tolist())
    graph.add_edges_from(np.frombuffer(links, np.int64).reshape(-1, 2).tolist())
    try:
        return np.array(
            [row for layer in nx.topological_generations(graph) for row in sorted(layer)], int
        )
    except nx.NetworkXUnfeasible:  # amplifiers in a loop with no capacitor
        return None
