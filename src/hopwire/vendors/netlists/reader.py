"""From a netlist's file to Hopwire's tables, with the user's own names on parts and nodes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.black_box import BlackBoxes, Box
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.catalog import TABLES
from hopwire.devices.diode import Diodes
from hopwire.devices.labels import Labels
from hopwire.devices.opamp import OpAmp
from hopwire.devices.parts import GROUND, Parts
from hopwire.devices.roles import Role
from hopwire.devices.source import Sources
from hopwire.devices.spice import Pulse
from hopwire.devices.switch import Switches
from hopwire.errors import InputError, at
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus
from hopwire.vendors.netlists.chips import ChipBench
from hopwire.vendors.netlists.drawn import DrawnBox, DrawnPart
from hopwire.vendors.netlists.flattening import Flattener
from hopwire.vendors.netlists.hierarchy import GROUND_NAME, Instance
from hopwire.vendors.netlists.keys import NetlistFile
from hopwire.vendors.netlists.lines import read_statements
from hopwire.vendors.netlists.rails import with_direct_rails
from hopwire.vendors.netlists.spares import without_spares
from hopwire.vendors.netlists.words import split
from hopwire.vendors.notes import note
from hopwire.vendors.statements import Statement

_NOT_IN_A_NODE = re.compile(r"[^a-z0-9_+\-./#~]")
_NODE_AT_THE_START = re.compile(r"(?i)v ?\( ?([^\s()]+) ?\) ?= ?(\{[^{}]*\}|[^\s,]+)")
_NAMED_ANALYSES = 6


@dataclass(frozen=True, eq=False)
class Drawing:
    """A user's netlist as it was read. Its parts have no roles or blocks yet."""

    netlist: Netlist
    stimulus: Stimulus
    places: Mapping[str, str]
    """The file and the line of each designator, and of the first part on each node."""
    stop: float | None
    """The end of its own transient, if it has one."""
    last_change: float
    """The time from which on the sources in its black boxes are steady."""
    files: tuple[Path, ...]


def read_netlist(keys: NetlistFile, max_load: float, stated: OpAmp | None = None) -> Drawing:
    """Read, vet and unfold a netlist, and measure any vendors' models in it.

    Args:
        keys: The file, and what the design says about it.
        max_load: The most that an output should drive, in amperes, for the bench.
        stated: The op-amp that the design names, in case the netlist has its macromodel.

    Raises:
        InputError: The netlist is unreadable, unsafe or incomplete. The message has the line.
    """
    statements, files = read_statements(keys.file)
    top, flattener = Instance(), Flattener(ChipBench(keys.file, max_load), stated)
    flattener.add(*top.elements(statements))
    boxes = flattener.finish(outside=list(_outside_sources(keys, flattener.parts)))
    parts, boxes = with_direct_rails(without_spares(flattener.parts, boxes), boxes)
    parts.sort(key=lambda part: (not part.is_bought, _natural(part.name)))
    boxes.sort(key=lambda box: _natural(box.names[0]))
    if not parts and not boxes:
        raise InputError(f"{keys.file}: there are no parts in it; name the whole circuit's netlist")

    places = _places_of_names(parts, boxes)
    nodes = _node_names(parts, boxes)
    index = {name: number for number, name in enumerate(nodes)}
    tables = {table: _table(table, parts, index) for table in TABLES if table is not BlackBoxes}
    tables[BlackBoxes] = _black_boxes(boxes, index)
    netlist = Netlist(tuple(nodes.values()), tables, ("board",), (Role.FAULT,))
    netlist = netlist.with_parts(replace(netlist.switches, closed_volts=flattener.closed_volts))
    for place, used in _uses(parts, boxes):
        places.setdefault(nodes[used], place)

    stop = _stop(flattener.analyses, top)
    stimulus = _stimulus(parts, _stated_start(flattener.analyses, top))
    _note_left_out(flattener.analyses)
    return Drawing(netlist, stimulus, places, stop, flattener.last_change, files)


def node_named(netlist: Netlist, name: str) -> int | None:
    """Return the node that a design names as the netlist does, with or without KiCad's slash."""
    for spelling in (name.lower(), _plain_node(name.lower())):
        if spelling in netlist.nodes:
            return netlist.nodes.index(spelling)
    return None


def _outside_sources(keys: NetlistFile, parts: Sequence[DrawnPart]) -> Iterator[DrawnPart]:
    """Yield the sources that the design's keys add."""
    spelling = {_plain_node(node): node for part in parts for node in part.pins.values()}
    driven = {part.pins["node"] for part in parts if part.table is Sources}

    def source(name: str, volts: float, pulse: Pulse | None = None) -> DrawnPart:
        node = spelling.get(_plain_node(name.lower()), name.lower())
        designator = "V_" + re.sub(r"\W", "_", _plain_node(node).replace("-", "n"))
        place = "hardware.netlist"
        return DrawnPart(Sources, designator, place, {"node": node}, {"value": volts}, pulse=pulse)

    yield from (source(name, volts) for name, volts in keys.rails.items())
    if keys.reset and keys.reset_time:
        reset = source(keys.reset, keys.reset_level, Pulse(off=keys.reset_time))
        if reset.pins["node"] not in driven:
            yield reset


def _places_of_names(parts: Sequence[DrawnPart], boxes: Sequence[DrawnBox]) -> dict[str, str]:
    named = [(part.name, part.place) for part in parts]
    named += [(name, box.place) for box in boxes for name in box.names]
    first_places: dict[str, str] = {}
    for name, place in named:
        if name.lower() in first_places:
            other = first_places[name.lower()].rpartition(": ")[2]
            raise InputError(f"{place}: there is another {name:.60} at {other}; rename one")
        first_places[name.lower()] = place
    return dict(named)


def _uses(parts: Sequence[DrawnPart], boxes: Sequence[DrawnBox]) -> list[tuple[str, str]]:
    """Return the place and the node of every pin."""
    uses = [(part.place, node) for part in parts for node in part.pins.values()]
    return uses + [(box.place, node) for box in boxes for node in box.nodes]


def _node_names(parts: Sequence[DrawnPart], boxes: Sequence[DrawnBox]) -> dict[str, str]:
    """Return what each node is to be called, in an order that the file's own does not affect."""
    used = {node for _, node in _uses(parts, boxes)} - {GROUND_NAME}
    names, taken = {GROUND_NAME: GROUND_NAME}, {*used, GROUND_NAME}
    for node in sorted(used, key=_natural):
        name = _plain_node(node)
        while name != node and name in taken:
            name += "_"
        names[node] = name
        taken.add(name)
    return names


def _plain_node(name: str) -> str:
    return _NOT_IN_A_NODE.sub("_", name.removeprefix("/")) or "_"


def _natural(name: str) -> list[tuple[int, str]]:
    """Return a key that puts R2 before R10."""
    pieces = re.split("([0-9]+)", name.lower())
    return [(len(piece) if place % 2 else 0, piece) for place, piece in enumerate(pieces)]


def _table(table: type[Parts], parts: Sequence[DrawnPart], nodes: Mapping[str, int]) -> Parts:
    own = [part for part in parts if part.table is table]
    if not own:
        return table.empty()
    columns: dict[str, Any] = {
        pin: [nodes[part.pins[pin]] if pin in part.pins else GROUND for part in own]
        for pin in table.pins
    }
    for key in {key for part in own for key in part.values}:
        columns[key] = [part.values.get(key, table.defaults.get(key)) for part in own]
    columns["role"] = [Role.CONNECTION if part.is_bought else Role.STRAY for part in own]

    models = list(dict.fromkeys(part.model for part in own if part.model))
    fields: dict[str, Any] = {"labels": Labels(tuple(part.name for part in own))}
    if table in (Amplifiers, Diodes):
        columns["model"] = [models.index(part.model) for part in own if part.model]
        fields["models"] = tuple(models)
    elif table is Switches and models:
        if len(models) > 1:
            raise InputError(f"{own[0].place}: there are two kinds of analog switch; use one")
        fields["part"] = models[0]
    for part in own:
        if table is Switches and part.values["value"] <= 0:
            raise InputError(f"{part.place}: {part.name} has no resistance; give it a ron above 0")
    return replace(table.of(**columns), **fields)


def _black_boxes(boxes: Sequence[DrawnBox], index: Mapping[str, int]) -> BlackBoxes:
    def numbers(names: Sequence[str]) -> tuple[int, ...]:
        return tuple(index[name] for name in names)

    return replace(
        BlackBoxes.of(role=np.full(len(boxes), Role.STRAY)),
        boxes=tuple(
            Box(box.subcircuit, numbers(box.nodes), numbers(box.conducting), box.names)
            for box in boxes
        ),
        labels=Labels(tuple(box.names[0] for box in boxes)),
    )


def _stimulus(parts: Sequence[DrawnPart], start: Mapping[str, float]) -> Stimulus:
    """Start each capacitor at its own ``ic``, or else at what ``.ic`` and the sources give it."""
    sources = [part for part in parts if part.table is Sources]
    pulses = {row: part.pulse for row, part in enumerate(sources) if part.pulse}
    held = {part.pins["node"]: part.values["value"] for part in sources if not part.pulse}
    held[GROUND_NAME] = 0.0
    initial = []
    for part in (part for part in parts if part.table is Capacitors):
        a, b = part.pins.values()
        if part.initial is not None:
            initial.append(part.initial)
        elif {a, b} <= held.keys() or {a, b} & start.keys():
            volts = {**start, **held}
            initial.append(volts.get(a, 0.0) - volts.get(b, 0.0))
        else:
            initial.append(0.0)
    return Stimulus(pulses=pulses, initial={Capacitors: np.array(initial, float)})


def _stated_start(analyses: Sequence[Statement], top: Instance) -> dict[str, float]:
    start = {}
    for statement in analyses:
        if statement.keyword == ".ic":
            with at(statement.place):
                for node, text in _NODE_AT_THE_START.findall(statement.text):
                    inner = re.sub(r"(?i)(^|[.:])x(?=[a-z])(?=.*[.:])", r"\1", node)
                    start[top.node(inner.replace(":", "."))] = top.scope.number(text)
    return start


def _stop(analyses: Sequence[Statement], top: Instance) -> float | None:
    """Return the end of the netlist's own transient. LTspice may give nothing else."""
    for statement in analyses:
        if statement.keyword == ".tran":
            with at(statement.place):
                times = [word for word in split(statement.text)[1:3] if word[0] in "0123456789.{'"]
                stop = top.scope.number(times[-1]) if times else 0.0
            return stop if stop > 0 else None
    return None


def _note_left_out(analyses: Sequence[Statement]) -> None:
    left_out = [statement for statement in analyses if statement.keyword != ".ic"]
    if left_out:
        kinds = list(dict.fromkeys(statement.keyword for statement in left_out))[:_NAMED_ANALYSES]
        note(f"{left_out[0].place}: Hopwire sets up each run, and leaves out {', '.join(kinds)}")
