"""The schematic's own files, traced and measured without KiCad."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from exports.kicad import assembly_of, child, children, design_file, parsed, simulated_pins

import hopwire as hw
from hopwire.exports.assembly import assembled
from hopwire.exports.components import Stage
from hopwire.exports.schematic.read_back import netlist_keys
from hopwire.exports.schematic.sheets import draw_schematic
from hopwire.faults.variation import Variation
from hopwire.vendors.netlists.keys import node_names

LARGER = "max-cut", "passive", "dual", "single", "forbidden", "protected", "copies"
DESIGNS = [
    "3x3",
    *(pytest.param(name, marks=pytest.mark.slow) for name in (*LARGER, "passive copies", "wide")),
]
PAPERS = {"A4": (297, 210), "A3": (420, 297)}
FRAME, TITLE_BLOCK = 12, (120, 44)
LETTER_WIDTH = 0.95
"""That of a digit in KiCad's font, as a share of its height. Most letters are narrower."""


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    @cache
    def draw(name):
        if name == "wide":
            assembly = wide_network()
        else:
            assembly = assembly_of(design_file(name, tmp_path_factory.mktemp("design")))
        return assembly, sheets_of(assembly)

    return draw


def wide_network():
    """Its summers have more inputs than fit above each other on a sheet."""
    weights = np.random.default_rng(1).uniform(0.5, 1, (2, 70))
    network = hw.Network([hw.Layer(weights, np.zeros(2), "linear")])
    hardware = hw.Hardware(amplifier="TL074", supply="12V", series="E96")
    return assembled(hw.build(network, hardware), Variation(), "wide")


def sheets_of(assembly):
    files = draw_schematic(assembly).files
    return {name: parsed(text) for name, text in files.items() if name.endswith(".kicad_sch")}


def point(numbers):
    return round(float(numbers[0]), 2), round(float(numbers[1]), 2)


def fields(symbol):
    return {field[1]: field[2] for field in children(symbol, "property")}


def units(sheet):
    """Yield each symbol with its unit in the sheet's library."""
    library = {symbol[1]: symbol for symbol in child(sheet, "lib_symbols")}
    for symbol in children(sheet, "symbol"):
        bodies = children(library[child(symbol, "lib_id")[0]], "symbol")
        yield symbol, bodies[int(child(symbol, "unit")[0]) - 1]


def on_sheet(symbol, numbers):
    x, y, degrees = map(float, child(symbol, "at"))
    offset = complex(*point(numbers)) * 1j ** round(degrees / 90)
    return point((x + (-offset.real if child(symbol, "mirror") else offset.real), y - offset.imag))


def wires(sheet):
    return [[point(end[1:]) for end in child(wire, "pts")] for wire in children(sheet, "wire")]


def traced(sheets):
    """Return the net on each pin. Wires join at their ends, and every piece must have one name."""
    nets = {}
    for sheet in sheets.values():
        graph = nx.Graph(wires(sheet))
        for label in children(sheet, "global_label"):
            graph.add_edge(point(child(label, "at")), label[1])
        pins = []
        for symbol, body in units(sheet):
            name = fields(symbol)["Reference"]
            for pin in children(body, "pin"):
                at = on_sheet(symbol, child(pin, "at"))
                if name.startswith("#PWR"):
                    graph.add_edge(at, fields(symbol)["Value"])
                elif not name.startswith("#"):
                    pins.append((name, int(child(pin, "number")[0]), at))
        net_at = {}
        for piece in nx.connected_components(graph):
            (net,) = (node for node in piece if isinstance(node, str))
            net_at |= dict.fromkeys(piece, net)
        for name, number, at in pins:
            assert (name, number) not in nets
            nets[name, number] = net_at[at]
    return nets


def assembled_pins(assembly):
    return {
        (name, number): net
        for name, component in assembly.components.items()
        for number, net in enumerate(component.nets, start=1)
        if net
    }


def box_round(points):
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def text_box(item, text, lead=0.0):
    (x, y), effects = point(child(item, "at")), child(item, "effects")
    size = float(child(child(effects, "font"), "size")[0])
    width = size * LETTER_WIDTH * (len(text) - 0.3 * sum(map(text.count, " .,ijlrtf_")))
    justify = "".join(child(effects, "justify"))
    left = {"left": x + lead, "right": x - lead - width, "": x - width / 2}[justify]
    return left, y - size / 2, left + width, y + size / 2


def texts(sheet):
    found = [(text[1], text_box(text, text[1])) for text in children(sheet, "text")]
    found += [(label[1], text_box(label, label[1], 1)) for label in children(sheet, "global_label")]
    for owner in (*children(sheet, "symbol"), *children(sheet, "sheet")):
        for field in children(owner, "property"):
            if not child(child(field, "effects"), "hide"):
                is_unit = field[1] == "Reference" and field[2][0] in "US"
                found.append((field[2], text_box(field, field[2] + "A" * is_unit)))
    return found


def strokes(sheet):
    """Return a box round each wire, and round each straight line of a symbol that is not aslant."""
    lines = wires(sheet)
    for symbol, body in units(sheet):
        for shape in children(body, "polyline"):
            corners = [on_sheet(symbol, corner[1:]) for corner in child(shape, "pts")]
            lines += pairwise(corners)
    return [box_round([a, b]) for a, b in lines if a[0] == b[0] or a[1] == b[1]]


def overlaps(boxes, others, gap):
    a, b = np.array(boxes)[:, None], np.array(others)[None]
    return ((a[..., :2] < b[..., 2:] + gap) & (b[..., :2] < a[..., 2:] + gap)).all(axis=2)


@pytest.mark.parametrize("name", DESIGNS)
def test_the_wires_and_labels_give_every_pin_its_net(drawn, name):
    assembly, sheets = drawn(name)
    nets = traced(sheets)
    assert nets == assembled_pins(assembly)
    assert simulated_pins(assembly.circuit).items() <= nets.items()


@pytest.mark.parametrize("name", DESIGNS)
def test_no_text_is_on_a_line_or_on_other_text(drawn, name):
    for sheet in drawn(name)[1].values():
        words, boxes = zip(*texts(sheet), strict=True)
        on_lines = overlaps(boxes, strokes(sheet), gap=0.2).any(axis=1)
        on_texts = overlaps(boxes, boxes, gap=0.2).sum(axis=1) > 1
        assert [words[index] for index in np.flatnonzero(on_lines | on_texts)] == []


@pytest.mark.parametrize("name", DESIGNS)
def test_wires_meet_only_at_their_ends_and_three_have_a_dot(drawn, name):
    for sheet in drawn(name)[1].values():
        own = wires(sheet)
        assert all(a[0] == b[0] or a[1] == b[1] for a, b in own)
        boxes = [box_round(wire) for wire in own]
        for one, other in np.argwhere(np.triu(overlaps(boxes, boxes, gap=0.01), 1)):
            assert len(set(own[one]) & set(own[other])) == 1
        dots = {point(child(dot, "at")) for dot in children(sheet, "junction")}
        ends = Counter(end for wire in own for end in wire)
        assert {end for end, count in ends.items() if count > 2} <= dots


@pytest.mark.parametrize("name", DESIGNS)
def test_all_is_within_the_frame_and_off_the_title_block(drawn, name):
    for sheet in drawn(name)[1].values():
        width, height = PAPERS[child(sheet, "paper")[0]]
        boxes = np.array([box for _, box in texts(sheet)] + strokes(sheet))
        assert (boxes[:, :2] > FRAME).all()
        assert (boxes[:, 2:] < (width - FRAME, height - FRAME)).all()
        assert (boxes[:, 2:] < np.subtract((width, height), TITLE_BLOCK)).any(axis=1).all()


@pytest.mark.slow
def test_a_stage_of_no_known_shape_is_still_drawn_right(drawn):
    assembly, _ = drawn("protected")
    section = assembly.sections[1]
    parts = [part for stage in section.stages for part in stage.parts]
    switches = tuple(unit for stage in section.stages for unit in stage.switches)
    bare = [stage._replace(parts=(), switches=()) for stage in section.stages]
    heaps = Stage("odd", None, tuple(parts[::2]), switches), Stage("even", None, tuple(parts[1::2]))
    sections = list(assembly.sections)
    sections[1] = section._replace(stages=(*bare, *heaps))
    assert traced(sheets_of(replace(assembly, sections=tuple(sections)))) == assembled_pins(
        assembly
    )


@pytest.mark.slow
def test_a_neurons_stages_are_in_one_line_along_the_signal(drawn):
    sheet = drawn("passive")[1]["row-1.kicad_sch"]
    at = {text[1]: point(child(text, "at")) for text in children(sheet, "text")}
    captions = [at[f"neuron 1,2 {stage}"] for stage in ("input", "output stage", "inverter")]
    for one, other in pairwise(captions):
        assert one[0] < other[0]
        assert one[1] == other[1]


def test_each_footprint_can_point_to_its_symbol_and_the_bytes_repeat(drawn):
    assembly, sheets = drawn("3x3")
    schematic = draw_schematic(assembly)
    assert schematic == draw_schematic(assembly)
    assert schematic.symbols.keys() == assembly.components.keys()
    paths = {"board.kicad_sch": ""}
    for box in children(sheets["board.kicad_sch"], "sheet"):
        paths[fields(box)["Sheetfile"]] = "/" + child(box, "uuid")[0]
    owners = {
        (file, f"{paths[file]}/{child(symbol, 'uuid')[0]}"): fields(symbol)["Reference"]
        for file, sheet in sheets.items()
        for symbol in children(sheet, "symbol")
    }
    for name, place in schematic.symbols.items():
        assert owners[place.sheet_file, place.path] == name


def test_the_keys_name_the_nodes_that_come_in_and_go_out(drawn):
    assembly, _ = drawn("3x3")
    keys, circuit = netlist_keys(assembly), assembly.circuit
    for key, nodes in (("outputs", circuit.outputs), ("inputs", circuit.converters.node)):
        assert node_names(keys[key], (3, 3)) == [circuit.nodes[node] for node in nodes]
    assert hw.NetlistFile(**keys).rails == {"vcc": 12, "vee": -12}
