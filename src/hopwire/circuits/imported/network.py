"""From a user's own netlist of a network to a circuit, by way of the compiled one.

That gives the scales of the inputs and the outputs, and the role of each part that it has too.
"""

from dataclasses import replace

import networkx as nx
import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.circuits.imported.circuit import ImportedNetworkCircuit, supplies_of
from hopwire.circuits.imported.connections import (
    named_nodes,
    require_outputs_that_can_move,
    require_sound_wiring,
)
from hopwire.circuits.imported.counterparts import KNOWN_BY, Counterparts, acting_parts
from hopwire.circuits.imported.matching import paired_nodes
from hopwire.circuits.imported.network_inputs import with_input_sources
from hopwire.circuits.imported.packages import with_named_packages
from hopwire.circuits.imported.response import Neurons
from hopwire.circuits.imported.roles import in_order, turned, with_roles
from hopwire.circuits.imported.stages import NONE, Stages
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.parts import GROUND, Parts
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.errors import InputError
from hopwire.labels import first_few
from hopwire.netlist.netlist import Netlist
from hopwire.settings import SettingError
from hopwire.vendors.netlists.keys import NetlistFile, node_names
from hopwire.vendors.netlists.reader import Drawing
from hopwire.vendors.notes import note

MAX_NODES = 4000
"""Each node is compared with each of the compiled circuit's, in a dense matrix."""

_FEW_PARTS, _SMALL_SHARE = 6, 0.1
"""A netlist is drawn otherwise if more parts than both of these have no counterpart."""
_HOPFIELD_KEYS = ("high", "reset", "reset_time", "reset_level", "length")
_NAMED = 4


def compile_network_netlist(compiled: NetworkCircuit, drawing: Drawing) -> ImportedNetworkCircuit:
    """Return a netlist as a circuit that is driven, read and scored as the `compiled` one is.

    Raises:
        InputError: It lacks a node that the design names, or its wiring is unsound.
    """
    keys = compiled.hardware.netlist
    assert keys is not None
    _require_suitable(compiled, drawing, keys)
    compiled_inputs = compiled.sources.node[compiled.stimulus.inputs]
    inputs = _named(drawing, compiled, "inputs", compiled_inputs)
    outputs = _named(drawing, compiled, "outputs", compiled.output_nodes)
    netlist = with_input_sources(drawing, inputs)
    require_sound_wiring(netlist, drawing.places)
    require_outputs_that_can_move(netlist, drawing.places, outputs)
    stages = Stages(netlist, replace(drawing.stimulus, pulses={}))
    _require_feed_forward(stages, drawing)

    nobody = np.empty(0, int)
    neurons = Neurons(outputs=nobody, states=nobody, returns=nobody, cuts=nobody, paths=[])
    netlist, stimulus = with_roles(stages, neurons, compiled.problem.shape, reset=None)
    known = dict(zip([*inputs, *outputs], [*compiled_inputs, *compiled.outputs], strict=True))
    nodes, is_alike = _paired(netlist, compiled, known, outputs)
    netlist = _with_compiled_roles(netlist, compiled.netlist, nodes, outputs)

    node_of = {theirs: ours for ours, theirs in enumerate(nodes.tolist())}
    states = [node_of[node] for node in compiled.states.tolist() if node in node_of]
    supply, rail_shares = supplies_of(netlist, compiled.supply)
    if supply != compiled.supply:
        note(
            f"hardware.supply: the netlist runs on {supply:g} V, and gets the scales of a board "
            f"for {compiled.supply:g} V; give the supply that it was drawn for"
        )
    circuit = ImportedNetworkCircuit(
        problem=compiled.problem,
        hardware=compiled.hardware,
        netlist=netlist,
        stimulus=replace(
            stimulus, inputs=netlist.sources.rows_on(inputs), patterns=compiled.stimulus.patterns
        ),
        outputs=outputs,
        states=np.array(states, int) if states else outputs,
        v_ref=compiled.v_ref,
        v_ref_follows_reference=compiled.v_ref_follows_reference,
        supply=supply,
        rail_shares=rail_shares,
        time_constant=compiled.time_constant + _lag_of_capacitors(stages),
        scaling=compiled.scaling,
        compiled=compiled,
        compiled_nodes=nodes,
        is_alike=is_alike,
    )
    return with_named_packages(circuit)


def _require_suitable(compiled: NetworkCircuit, drawing: Drawing, keys: NetlistFile) -> None:
    if unused := [key for key in _HOPFIELD_KEYS if key in keys.model_dump(exclude_defaults=True)]:
        note(f"hardware.netlist: a network needs no {', '.join(unused)}")
    nodes = max(len(drawing.netlist.nodes), len(compiled.nodes))
    if nodes > MAX_NODES:
        reason = f"takes a network of up to {MAX_NODES:,} nodes, not {nodes:,}; use a smaller one"
        raise SettingError(("hardware", "netlist"), reason)
    if drawing.netlist.amplifiers.opamp and not compiled.opamp:
        reason = (
            "is ideal, and the netlist has real op-amps, with which a network has other scales; "
            "give the amplifier, the supply and the series that it was drawn for"
        )
        raise SettingError(("hardware", "amplifier"), reason)


def _named(drawing: Drawing, compiled: NetworkCircuit, key: str, nodes: Ints) -> Ints:
    """Return the nodes that a key names, or by default those that are named as these compiled ones.

    If a pattern gives the first copy of a median's outputs its usual names, so have the others.
    """
    keys, usual = compiled.hardware.netlist, [compiled.nodes[node] for node in nodes.ravel()]
    assert keys is not None
    width = nodes.shape[-1]
    pattern = getattr(keys, key)
    if pattern is None:
        return named_nodes(drawing, keys, key, usual)
    if "{row}" in pattern or "{column}" in pattern:
        reason = f"a network's {key} have no rows or columns; number them with {{index}}"
        raise SettingError(("hardware", "netlist", key), reason)
    names = node_names(pattern, (1, len(usual)))
    is_as_usual = [name.lower() for name in names[:width]] == usual[:width]
    return named_nodes(drawing, keys, key, usual if is_as_usual else names)


def _require_feed_forward(stages: Stages, drawing: Drawing) -> None:
    """A DC solution does not show that a circuit would latch, and may even look right."""
    amplifiers, places = stages.netlist.amplifiers, drawing.places
    for loop in nx.strongly_connected_components(stages.flow):
        rows = sorted(set(stages.driver[list(loop)].tolist()) - {NONE})
        names = [amplifiers.designator(row) for row in rows]
        if len(rows) > 1:
            raise InputError(
                f"{places[names[0]]}: {first_few(names, _NAMED)} feed each other in a loop, and a "
                "network's signals only go forward; look for a resistor on the wrong node"
            )
        if rows and amplifiers.plus[rows[0]] in loop and amplifiers.minus[rows[0]] not in loop:
            raise InputError(
                f"{places[names[0]]}: {names[0]} is fed back to its + input alone, so it would "
                "latch; exchange its inputs"
            )


def _lag_of_capacitors(stages: Stages) -> float:
    """Return roughly the longest RC in a netlist, which a run for its latency must allow for."""
    resistors, capacitors = stages.netlist.resistors, stages.netlist.capacitors
    ends = np.append(resistors.a, resistors.b)
    siemens = np.bincount(ends, np.tile(1 / resistors.value, 2), len(stages.is_free))
    ohms = np.divide(1, siemens, out=np.zeros(len(siemens)), where=~stages.is_fixed & (siemens > 0))
    is_filter = stages.is_free[capacitors.a] | stages.is_free[capacitors.b]
    lags = capacitors.value * np.maximum(ohms[capacitors.a], ohms[capacitors.b])
    return float(lags[is_filter].max(initial=0))


def _paired(
    netlist: Netlist, compiled: NetworkCircuit, known: dict[int, int], outputs: Ints
) -> tuple[Ints, bool]:
    """Return the compiled node of each node, and whether the two circuits are alike.

    If they are not, the pairs would be guesses, so only the `known` ones are kept.
    """
    nodes = paired_nodes(netlist, compiled.netlist, known)
    rows = Counterparts.of(netlist, compiled.netlist, nodes).rows
    acts = acting_parts(netlist, outputs)
    strangers = [
        netlist.table(table).designator(row)
        for table in KNOWN_BY
        for row in np.flatnonzero(acts[table] & (rows[table] == NONE)).tolist()
    ]
    acting = sum(np.count_nonzero(flags) for flags in acts.values())
    if len(strangers) > max(_FEW_PARTS, _SMALL_SHARE * acting):
        note(
            "hardware.netlist: it is not drawn as the board that [hardware] compiles to, but is "
            "driven and read with that board's scales; name its parts by their designators"
        )
        return np.where(np.isin(np.arange(len(nodes)), [GROUND, *known]), nodes, NONE), False
    if strangers:
        note(
            f"hardware.netlist: {first_few(strangers, _NAMED)} cannot be found on the compiled "
            "board, and will count as part of no neuron or weight; run hopwire check"
        )
    return nodes, True


def _with_compiled_roles(
    netlist: Netlist, compiled: Netlist, nodes: Ints, outputs: Ints
) -> Netlist:
    """Give each part the role, the block and the place in its table that its counterpart has."""
    counterparts = Counterparts.of(netlist, compiled, nodes).rows
    # Any other amplifier keeps the role of a steady one, unless it acts on the outputs.
    acting = acting_parts(netlist, outputs)[Amplifiers]
    netlist = netlist.with_parts(netlist.amplifiers.changed(acting, role=Role.SUMMER))
    tables: list[Parts] = []
    for table, theirs in counterparts.items():
        parts, rows = netlist.table(table), np.flatnonzero(theirs != NONE)
        found = compiled.table(table).take(theirs[rows])
        blocks = found.block + len(netlist.block_names)
        parts = parts.changed(rows, role=found.role, neuron=found.neuron, copy=found.copy)
        parts = parts.changed(rows, block=blocks)
        if isinstance(parts, Resistors) and isinstance(found, Resistors):
            is_turned = np.isin(np.arange(len(parts)), rows[nodes[parts.a[rows]] != found.a])
            parts = turned(parts.changed(rows, signal=found.signal, sign=found.sign), is_turned)
        tables.append(in_order(parts, np.lexsort((theirs, theirs == NONE, parts.role))))
    return replace(
        netlist.with_parts(*tables),
        block_names=netlist.block_names + compiled.block_names,
        block_roles=netlist.block_roles + compiled.block_roles,
    )
