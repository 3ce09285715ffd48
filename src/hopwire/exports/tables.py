"""The tables of an export: what to buy, where to put it, and what is on each pin and net."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from math import dist

import numpy as np

from hopwire.circuits.circuit import Circuit
from hopwire.devices.roles import Role
from hopwire.exports.components import GROUND_NET, Assembly, Component, Kind
from hopwire.exports.layout.board import Layout, turned
from hopwire.exports.layout.pcb_file import on_page
from hopwire.networks.network import Network
from hopwire.outputs import csv_text

_PICOFARAD = 1e-12


def bill_text(assembly: Assembly) -> str:
    """Return the bill of materials, with a line for each item to be ordered."""
    items: dict[tuple[str, ...], list[Component]] = defaultdict(list)
    for component in sorted(assembly.components.values(), key=_by_designator):
        if component.is_bought:
            items[_item(component)].append(component)
    header = "Comment", "Designator", "Footprint", "Quantity", "MPN", "Description"
    rows = [
        (comment, ",".join(c.designator for c in alike), package, len(alike), number, description)
        for (comment, package, number, description), alike in items.items()
    ]
    return csv_text(header, rows)


def _item(component: Component) -> tuple[str, ...]:
    value = component.value
    if component.kind is Kind.CONNECTOR:
        value = component.footprint.package
    elif component.kind is Kind.CAPACITOR:
        value += "F"
    comment = f"{value} {component.specification}".strip()
    return comment, component.footprint.package, component.part_number, component.kind.value


def _by_designator(component: Component) -> tuple[str, int]:
    letters = component.designator.rstrip("0123456789")
    return letters, int(component.designator.removeprefix(letters))


def positions_text(layout: Layout) -> str:
    """Return the middle and the angle of each part, in the coordinates of KiCad's Gerber files."""
    rows = []
    for part in sorted(layout.parts, key=lambda part: _by_designator(part.component)):
        if part.component.is_bought:
            left, top, right, bottom = part.component.footprint.body
            across, down = turned(((left + right) / 2, (top + bottom) / 2), part.angle)
            x, y = on_page((part.x + across, part.y + down))
            rows.append((part.component.designator, round(x, 3), round(-y, 3), "Top", part.angle))
    return csv_text(("Designator", "Mid X", "Mid Y", "Layer", "Rotation"), rows)


def pins_text(assembly: Assembly, volts: Mapping[str, float]) -> str:
    """Return a line for each pin of each connector and for each test point, with its `volts`."""
    known = dict(_meanings(assembly.circuit))
    stage_of = {
        part.designator: stage.name
        for stage in (assembly.power, *(s for each in assembly.sections for s in each.stages))
        for part in stage.parts
    }
    rows = []
    for component in sorted(assembly.components.values(), key=_by_designator):
        if component.kind not in (Kind.CONNECTOR, Kind.TEST_POINT):
            continue
        for pin, net in enumerate(map(str, component.nets), start=1):
            direction, meaning, channel = known.get(net, ("", "", ""))
            if component.kind is Kind.TEST_POINT:
                direction, meaning, channel = "test", stage_of[component.designator], ""
            level = round(volts.get(net, 0.0), 2) + 0.0
            rows.append((component.designator, pin, net, direction, meaning, channel, level))
    header = "designator", "pin", "net", "direction", "meaning", "channel", "volts"
    return csv_text(header, rows)


def _meanings(circuit: Circuit) -> Iterator[tuple[str, tuple[str, str, str]]]:
    """Yield each net that leaves the board, with its direction, its meaning and its channel."""
    nodes, sources = circuit.nodes, circuit.sources
    yield GROUND_NET, ("power", "ground", "")
    for name, volts in circuit.rails.items():
        yield name, ("power", f"supply of {volts:+.4g} V", "")
    for role, meaning in ((Role.RESET, "reset while high"), (Role.DISABLE, "hold high")):
        for node in sources.node[sources.rows(role)]:
            yield nodes[node], ("in", meaning, "")
    inputs, outputs = _labels(circuit)
    converters, comparators = circuit.converters, circuit.comparators
    input_nodes = [*converters.node, *sources.node[sources.rows(Role.INPUT)]]
    for row, (node, label) in enumerate(zip(input_nodes, inputs, strict=True)):
        yield nodes[node], ("in", label, converters.designator(row) if len(converters) else "")
    for row, (node, label) in enumerate(zip(circuit.outputs, outputs, strict=True)):
        yield nodes[node], ("out", label, comparators.designator(row) if len(comparators) else "")


def _labels(circuit: Circuit) -> tuple[list[str], list[str]]:
    """Return what each input and each output stands for, in the user's words."""
    problem = circuit.problem
    if isinstance(problem, Network):
        count = len(circuit.stimulus.inputs)
        inputs = list(problem.input_names or (f"input {k + 1}" for k in range(count)))
        meanings = _output_meanings(problem)
        return inputs, [meanings[k % len(meanings)] for k in range(len(circuit.outputs))]
    if circuit.hardware.inputs:  # its problems have labels of their own
        cells = [f"row {row + 1}, column {column + 1}" for row, column in np.ndindex(problem.shape)]
        return cells, cells
    pairs = product(problem.rows, problem.columns)
    return [], [", ".join(filter(None, pair)) for pair in pairs]


def _output_meanings(network: Network) -> list[str]:
    names = [f"output {k + 1}" for k in range(len(network.layers[-1].bias))]
    if not network.classifies:
        return names
    if len(names) == 1:
        below, above = network.classes
        return [f"output 1, for class {above} against {below}"]
    pairs = zip(names, network.classes, strict=True)
    return [f"{name}, for class {label}" for name, label in pairs]


def nets_text(layout: Layout, farads: Mapping[str, float]) -> str:
    """Return each net's length of track, its vias and its capacitance."""
    length: dict[str, float] = defaultdict(float)
    vias: dict[str, int] = defaultdict(int)
    for track in layout.tracks:
        length[track.net] += dist(track.start, track.end)
    for via in layout.vias:
        vias[via.net] += 1
    rows = [
        (net, round(length[net], 1), vias[net], round(each / _PICOFARAD, 1))
        for net, each in sorted(farads.items())
    ]
    return csv_text(("net", "track_mm", "vias", "capacitance_pF"), rows)
