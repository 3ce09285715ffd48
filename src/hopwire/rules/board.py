"""The rules that hold for any circuit."""

import networkx as nx
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.devices.failures import OPEN_OHMS
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role
from hopwire.netlist.currents import passive_tables
from hopwire.rules.finding import Finding
from hopwire.simulation.durations import expected_seconds

UNKNOWN_SPREAD_REMEDY = "give the amplifier's part, or the σ of its offset"

_SHARE_OF_CURRENT_LIMIT = 0.8
"""An op-amp's current limit sets in gradually, so a load must stay this far under it."""
_LONGEST_RUN_SECONDS = 600.0
_OPEN_SIEMENS = 1.001 / OPEN_OHMS
"""An open part has no more than this, however its current is rounded."""


def load(circuit: Circuit) -> Finding:
    """Compare the current from the most loaded output, when it is on, with what it may give."""
    amplifiers, (a, b, forward, reverse) = circuit.amplifiers, _branches(circuit)
    either_way = np.minimum(forward, reverse)  # a clamp is no load until a run shows that it is
    if circuit.hardware.in_series:
        either_way = _of_whole_chains(circuit, a, b, either_way)
    siemens = np.bincount(np.append(a, b), np.tile(either_way, 2), len(circuit.nodes))
    siemens[GROUND] = 0
    loaded_nodes = amplifiers.out, circuit.stage_outputs, amplifiers.inverse
    amps = circuit.v_ref * np.max([siemens[nodes] for nodes in loaded_nodes], axis=0)
    limit, most_loaded = circuit.hardware.max_load, amplifiers.designator(int(amps.argmax()))
    most = float(amps.max())
    if circuit.opamp:
        limit = min(limit, _SHARE_OF_CURRENT_LIMIT * circuit.opamp.current_limit)
        most = min(most, circuit.opamp.current_limit)
    return Finding(
        rule="load",
        what=f"current from {most_loaded}, the most loaded output",
        value=most,
        limit=limit,
        unit="A",
        remedy=(
            "keep max_load under the op-amp's current limit, and raise max_resistance to suit it"
        ),
        parts=(most_loaded,),
    )


def _of_whole_chains(circuit: Circuit, a: Ints, b: Ints, siemens: Floats) -> Floats:
    """Give each of some branches in series the conductance of them all."""
    amplifiers, ends = circuit.amplifiers, np.append(a, b)
    is_between = np.bincount(ends, np.tile(siemens > 0, 2), len(circuit.nodes)) == 2
    for nodes in (*map(amplifiers.column, amplifiers.pins), circuit.sources.node, circuit.outputs):
        is_between[nodes] = False
    is_link = is_between[ends] & np.tile(siemens > 0, 2)
    branch = np.tile(np.arange(len(a)), 2)[is_link]
    meeting = coo_array((np.ones(len(branch)), (branch, ends[is_link])), (len(a), len(is_between)))
    _, chain = connected_components(meeting @ meeting.T, directed=False)
    with np.errstate(divide="ignore"):
        return np.asarray(1 / np.bincount(chain, 1 / siemens)[chain])


def floating(circuit: Circuit) -> Finding:
    """Count the nodes that have no DC path to ground, to a source or to an output."""
    amplifiers, switches = circuit.amplifiers, circuit.switches
    a, b, forward, reverse = _branches(circuit)
    conducts = np.maximum(forward, reverse) > _OPEN_SIEMENS
    closed = switches.role == Role.DISABLE
    a, b = np.append(a[conducts], switches.a[closed]), np.append(b[conducts], switches.b[closed])

    # With every driven node taken for ground, a million resistors leave few distinct edges.
    size = len(circuit.nodes)
    merged = np.arange(size)
    merged[np.concatenate([amplifiers.out, amplifiers.inverse, circuit.sources.node])] = GROUND
    edges = np.divmod(np.unique(merged[a] * size + merged[b]), size)
    graph = nx.empty_graph(np.unique(merged).tolist())
    graph.add_edges_from(np.transpose(edges).tolist())
    lost = sorted(set(graph) - nx.node_connected_component(graph, GROUND))

    what = "nodes with no DC path"
    if lost:
        what += f", such as {circuit.nodes[lost[0]]}"
    return Finding(
        rule="floating",
        what=what,
        value=len(lost),
        limit=0,
        unit="",
        remedy="raise max_resistance, or mend the open",
    )


def run_time(circuit: Circuit) -> Finding:
    """Compare the forecast for one run of ngspice with what a designer will wait for."""
    return Finding(
        rule="run-time",
        what="rough time of one ngspice run",
        value=expected_seconds(circuit),
        limit=_LONGEST_RUN_SECONDS,
        unit="s",
        remedy='use wiring = "bus", ideal amplifiers or a smaller problem',
    )


def _branches(circuit: Circuit) -> tuple[Ints, Ints, Floats, Floats]:
    """Return the two ends of every passive part, and its conductance with V_ref on either end."""
    found = []
    for parts in passive_tables(circuit.netlist):
        on, off = np.full(len(parts), circuit.v_ref), np.zeros(len(parts))
        other_pins = [off] * (len(parts.pins) - 2)
        forward = parts.amps_at_rest(on, off, *other_pins) / circuit.v_ref
        reverse = -parts.amps_at_rest(off, on, *other_pins) / circuit.v_ref
        found.append((parts.column(parts.pins[0]), parts.column(parts.pins[1]), forward, reverse))
    a, b, forward, reverse = map(np.concatenate, zip(*found, strict=True))
    return a, b, forward, reverse
