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
from hopwire.vendors.netlists.reader import Drawing, node_named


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
    """Raise `InputError` if two parts set one node, or nothing sets some node."""
    _require_one_driver_each(netlist, places)
    _require_paths_to_ground(netlist, places)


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
