"""The mistakes in a netlist's wiring with which no simulation of it would mean anything."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np

from hopwire.arrays import Ints
from hopwire.devices.black_box import BlackBoxes
from hopwire.devices.parts import GROUND
from hopwire.errors import InputError, suggest
from hopwire.netlist.netlist import Netlist
from hopwire.vendors.netlists.keys import NetlistFile
from hopwire.vendors.netlists.rails import MAX_FILTER_OHMS
from hopwire.vendors.netlists.reader import Drawing, node_named
from hopwire.vendors.notes import note

_NOTED_ENDS = 5


def named_nodes(drawing: Drawing, keys: NetlistFile, key: str, names: Sequence[str]) -> Ints:
    """Return the nodes that a key names, or raise `InputError` for one that the netlist lacks."""
    netlist = drawing.netlist
    if len(set(names)) < len(names):
        raise InputError(
            f"hardware.netlist.{key}: two neurons get one name; use both {{row}} and {{column}}"
        )
    nodes = [node_named(netlist, name) for name in names]
    for name, node in zip(names, nodes, strict=True):
        if node is None or node == GROUND:
            others = [netlist.nodes[k] for k in range(1, len(netlist.nodes)) if k not in nodes]
            raise InputError(_not_found(drawing, keys, key, name, others))
    return np.array(nodes, int)


def _not_found(drawing: Drawing, keys: NetlistFile, key: str, name: str, others: list[str]) -> str:
    """Give the line of the node that is most like a missing one."""
    missing, remedy = f"there is no node {name!r:.60}", suggest(name, others)
    nearest = next((node for node in others if remedy == f"did you mean {node!r}?"), None)
    if nearest is None:
        return f"{keys.file}: {missing}; name one so, or correct hardware.netlist.{key}"
    return (
        f"{drawing.places[nearest]}: {missing}, and the nearest is {nearest!r} here; "
        f"rename that, or correct hardware.netlist.{key}"
    )


def require_sound_wiring(netlist: Netlist, places: Mapping[str, str]) -> None:
    """Raise `InputError` if two parts set one node, nothing sets one, or a chip has no supply."""
    _require_one_driver_each(netlist, places)
    _require_paths_to_ground(netlist, places)
    _require_supplies(netlist, places)
    _note_loose_ends(netlist, places)


def require_outputs_that_can_move(
    netlist: Netlist, places: Mapping[str, str], outputs: Ints
) -> None:
    """Raise `InputError` if a source holds one of `outputs`."""
    for node in outputs[np.isin(outputs, netlist.sources.node)].tolist():
        name = netlist.nodes[node]
        raise InputError(
            f"{places[name]}: a source holds the output {name!r:.60}; "
            "remove it, or correct hardware.netlist.outputs"
        )


def _require_one_driver_each(netlist: Netlist, places: Mapping[str, str]) -> None:
    amplifiers, sources = netlist.amplifiers, netlist.sources
    driver_of = {GROUND: "ground"}
    for parts, pin in ((sources, "node"), (amplifiers, "out")):
        for row, node in enumerate(parts.column(pin).tolist()):
            name = parts.designator(row)
            if node in driver_of:
                raise InputError(
                    f"{places.get(name, 'hardware.netlist')}: {name} drives "
                    f"{netlist.nodes[node]!r:.60}, and so does {driver_of[node]}; "
                    "move one to another node, or remove it"
                )
            driver_of[node] = name
    for row in np.flatnonzero(~np.isin(sources.supply, [GROUND, *sources.node])).tolist():
        name = sources.designator(row)
        raise InputError(f"{places[name]}: no source supplies {name}; put one on its first pin")


def _require_paths_to_ground(netlist: Netlist, places: Mapping[str, str]) -> None:
    """ngspice gives wrong voltages, and no error, for a netlist that has a floating node."""
    amplifiers, graph = netlist.amplifiers, nx.empty_graph(len(netlist.nodes))
    for parts in (netlist.resistors, netlist.diodes, netlist.switches):
        graph.add_edges_from(
            np.column_stack([parts.column(pin) for pin in parts.pins[:2]]).tolist()
        )
    driven = [*netlist.sources.node, *amplifiers.out, *amplifiers.inverse]
    driven += [node for box in netlist.table(BlackBoxes).boxes for node in box.conducting]
    graph.add_edges_from((GROUND, int(node)) for node in driven)

    floating = sorted(set(graph) - nx.node_connected_component(graph, GROUND))
    if not floating:
        return
    node, name = floating[0], netlist.nodes[floating[0]]
    remedy = "connect it, or correct its spelling"
    if node in netlist.switches.control:
        remedy = f'add its source, or reset = "{name}" and a reset_time to hardware.netlist'
    elif node in amplifiers.high or node in amplifiers.low:
        remedy = f'add its source, or rails = {{ "{name}" = "…V" }} to hardware.netlist'
    raise InputError(f"{places[name]}: the node {name!r:.60} has no DC path to ground; {remedy}")


def _require_supplies(netlist: Netlist, places: Mapping[str, str]) -> None:
    """The power and the ratings are worked out from the sources on a chip's supply pins."""
    sources = netlist.sources
    volts = {GROUND: 0.0} | dict(zip(sources.node.tolist(), sources.value.tolist(), strict=True))
    for parts in (netlist.amplifiers, netlist.switches):
        pins = np.column_stack([parts.column("high"), parts.column("low")])
        for row in np.flatnonzero((pins != GROUND).any(axis=1)).tolist():
            (high, low), name = pins[row].tolist(), parts.designator(row)
            for rail in (netlist.nodes[node] for node in (high, low) if node not in volts):
                raise InputError(
                    f"{places[name]}: the supply {rail!r:.60} of {name} is not on a source, or "
                    f"within {MAX_FILTER_OHMS:g} Ω of one; put a source in place of its regulator "
                    "or filter"
                )
            if volts[high] <= volts[low]:
                raise InputError(
                    f"{places[name]}: {name} has {volts[high]:g} V on its positive supply pin, and "
                    f"{volts[low]:g} V on its negative one; exchange them, or correct one"
                )


def _note_loose_ends(netlist: Netlist, places: Mapping[str, str]) -> None:
    """A resistor that leads nowhere does no harm to a run, but its node is usually misspelt."""
    resistors = netlist.resistors
    pins = [parts.column(pin) for parts in netlist.tables.values() for pin in parts.pins]
    pins += [np.array(box.nodes, int) for box in netlist.table(BlackBoxes).boxes]
    is_loose = np.bincount(np.concatenate(pins), minlength=len(netlist.nodes)) == 1
    is_loose[GROUND] = False
    others = [name for name, loose in zip(netlist.nodes, is_loose, strict=True) if not loose]
    for row in np.flatnonzero(is_loose[resistors.a] | is_loose[resistors.b])[:_NOTED_ENDS].tolist():
        a, b, name = resistors.a[row], resistors.b[row], resistors.designator(row)
        node = netlist.nodes[a if is_loose[a] else b]
        remedy = suggest(node, others, otherwise="connect it, or correct its spelling")
        place = places.get(name, "hardware.netlist")
        note(f"{place}: nothing but {name} is on the node {node!r:.60}; {remedy}")
