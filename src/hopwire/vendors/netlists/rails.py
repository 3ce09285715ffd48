"""Supplies that reach their chips through a filter's resistor, a link or their own ``Rser``.

Hopwire counts what a chip takes from its rails at their sources, so each rail must be a source's
node. Such small resistors are therefore taken for wires.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import networkx as nx

from hopwire.devices.resistor import Resistors
from hopwire.devices.source import Sources
from hopwire.vendors.netlists.drawn import DrawnBox, DrawnPart
from hopwire.vendors.netlists.hierarchy import GROUND_NAME
from hopwire.vendors.notes import note

MAX_FILTER_OHMS = 10.0

_SUPPLY_PINS = ("high", "low", "supply")


def steady_volts(parts: Sequence[DrawnPart]) -> dict[str, float]:
    """Return the voltage of each steady source's node, and of the nodes that it feeds by wires."""
    volts = {part.pins["node"]: part.values["value"] for part in _steady_sources(parts)}
    return volts | {node: volts[source] for node, source in _sources_behind(parts).items()}


def with_direct_rails(
    parts: Sequence[DrawnPart], boxes: Sequence[DrawnBox]
) -> tuple[list[DrawnPart], list[DrawnBox]]:
    """Join each filtered rail and its source into one node, which has the rail's name."""
    source_of = _sources_behind(parts)
    pins = {part.pins[pin] for part in parts for pin in _SUPPLY_PINS if pin in part.pins}
    filtered = sorted(node for node in pins & source_of.keys() if source_of[node] != node)
    rail_of = {source_of[node]: node for node in reversed(filtered)}
    names = {node: rail_of[source] for node, source in source_of.items() if source in rail_of}
    if not names:
        return list(parts), list(boxes)

    kept = []
    for part in parts:
        if _is_a_wire(part) and part.pins["a"] in names:
            rail = names[part.pins["a"]]
            note(f"{part.place}: {part.name} is taken for a wire, and {rail} has no drop")
        else:
            nodes = _renamed(part.pins.values(), names)
            kept.append(replace(part, pins=dict(zip(part.pins, nodes, strict=True))))
    return kept, [
        replace(box, nodes=_renamed(box.nodes, names), conducting=_renamed(box.conducting, names))
        for box in boxes
    ]


def _sources_behind(parts: Sequence[DrawnPart]) -> dict[str, str]:
    """Return the source's node for each node that small resistors join to just one source."""
    sources = {part.pins["node"] for part in _steady_sources(parts)}
    wires = nx.Graph(tuple(part.pins.values()) for part in parts if _is_a_wire(part))
    source_of: dict[str, str] = {}
    for nodes in nx.connected_components(wires):
        if len(feeding := nodes & sources) == 1:
            source_of |= dict.fromkeys(nodes, feeding.pop())
    return source_of


def _steady_sources(parts: Sequence[DrawnPart]) -> list[DrawnPart]:
    return [part for part in parts if part.table is Sources and not part.pulse]


def _is_a_wire(part: DrawnPart) -> bool:
    is_small = part.table is Resistors and part.values["value"] <= MAX_FILTER_OHMS
    return is_small and GROUND_NAME not in part.pins.values()


def _renamed(nodes: Iterable[str], names: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(names.get(node, node) for node in nodes)
