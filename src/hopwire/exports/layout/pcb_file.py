"""A layout as a KiCad board, and its footprints as a KiCad library."""

from collections.abc import Iterator, Mapping, Sequence

from hopwire.exports.components import GROUND_NET, SymbolPlace
from hopwire.exports.footprints import M3_HOLE, TEST_PAD, Box, Footprint, Pad, Point
from hopwire.exports.layout import rules
from hopwire.exports.layout.board import Label, Layout, Placed, turned
from hopwire.exports.layout.plane import plane_fill, plane_outline, spokes
from hopwire.exports.sexpr import Expression, Quoted, file_text, uuid_of

_FORMAT: Expression = [["version", 20241229], ["generator", Quoted("hopwire")]]
_ORIGIN = 25.4
"""Where the board's top left corner is on the page."""
_PAGES = {"A4": (297, 210), "A3": (420, 297), "A2": (594, 420), "A1": (841, 594), "A0": (1189, 841)}
_TITLE_BLOCK_HEIGHT = 50
_COURTYARD_MARGIN = 0.25
_THIN_LINE = 0.05
_FAB_TEXT = 0.4

_COPPER_LAYERS = {0: "F.Cu", 4: "In1.Cu", 6: "In2.Cu", 2: "B.Cu"}
_OTHER_LAYERS = {
    13: "F.Paste",
    15: "B.Paste",
    5: "F.SilkS",
    7: "B.SilkS",
    1: "F.Mask",
    3: "B.Mask",
    17: "Dwgs.User",
    19: "Cmts.User",
    25: "Edge.Cuts",
    27: "Margin",
    31: "F.CrtYd",
    29: "B.CrtYd",
    35: "F.Fab",
    33: "B.Fab",
}
"""By the numbers that KiCad 9 gives them."""


def pcb_text(layout: Layout, title: str, symbols: Mapping[str, SymbolPlace]) -> str:
    """Return the board's file. Each footprint points to its symbol in the schematic."""
    names = sorted({net for part in layout.parts for net in part.component.nets if net})
    nets = {name: number for number, name in enumerate(["", *names])}
    page = next(
        name
        for name, (width, height) in _PAGES.items()
        if layout.width + 2 * _ORIGIN < width
        and layout.height + _ORIGIN < height - _TITLE_BLOCK_HEIGHT
    )
    outline = Box(*on_page((0, 0)), *on_page((layout.width, layout.height)))
    return file_text(
        [
            "kicad_pcb",
            *_FORMAT,
            ["general", ["thickness", rules.THICKNESS]],
            ["paper", Quoted(page)],
            ["title_block", ["title", Quoted(title)]],
            [
                "layers",
                *([number, Quoted(name), "signal"] for number, name in _COPPER_LAYERS.items()),
                *([number, Quoted(name), "user"] for number, name in _OTHER_LAYERS.items()),
            ],
            ["setup", _stackup(), ["pad_to_mask_clearance", 0], ["tenting", "front", "back"]],
            *(_named_net(name, nets) for name in nets),
            *(_placed(part, nets, symbols[part.component.designator]) for part in layout.parts),
            ["gr_rect", *_rectangle(outline, "Edge.Cuts"), uuid_of("edge")],
            *(_label(label, number) for number, label in enumerate(layout.labels)),
            *_copper(layout, nets),
            _plane(layout, nets),
        ]
    )


def footprint_text(footprint: Footprint) -> str:
    """Return a footprint's file in the project's library."""
    above = 0.0, footprint.extent.top - rules.TEXT_HEIGHT
    return file_text(
        [
            "footprint",
            Quoted(footprint.name),
            *_FORMAT,
            _layer("F.Cu"),
            _field("Reference", "REF**", above, 0, "F.SilkS"),
            _field("Value", footprint.name, (0, 0), 0, None),
            *_drawing(footprint, footprint.name, 0),
            *(_pad(number, pad, 0) for number, pad in enumerate(footprint.pads, start=1)),
        ]
    )


def _stackup() -> Expression:
    def copper(name: str) -> Expression:
        return ["layer", Quoted(name), ["type", Quoted("copper")], ["thickness", rules.COPPER]]

    def dielectric(number: int, kind: str, thickness: float) -> Expression:
        return [
            "layer",
            Quoted(f"dielectric {number}"),
            ["type", Quoted(kind)],
            ["thickness", thickness],
            ["material", Quoted("FR4")],
            ["epsilon_r", rules.PERMITTIVITY],
        ]

    top, plane, inner, bottom = map(copper, _COPPER_LAYERS.values())
    upper, lower = (dielectric(number, "prepreg", rules.PREPREG) for number in (1, 3))
    return ["stackup", top, upper, plane, dielectric(2, "core", rules.CORE), inner, lower, bottom]


def _placed(part: Placed, nets: Mapping[str, int], symbol: SymbolPlace) -> Expression:
    """In a footprint, places are relative to it and turn with it, but angles are the board's."""
    component, label = part.component, part.label
    name, footprint = component.designator, component.footprint
    reference = _field("Reference", name, (0, 0), 0, None)
    if label:
        offset = turned((label.x - part.x, label.y - part.y), -part.angle)
        reference = _field("Reference", name, offset, label.angle, "F.SilkS")
    pads: list[Expression] = []
    for number, (net, pad) in enumerate(zip(component.nets, footprint.pads, strict=True), start=1):
        connection: Expression = [_named_net(net, nets)] if net else []
        pads.append([*_pad(number, pad, part.angle), *connection, uuid_of("pad", name, number)])
    fields = [reference, _field("Value", component.value, (0, 0), 0, None)]
    return [
        "footprint",
        Quoted(footprint.link),
        _layer("F.Cu"),
        uuid_of("footprint", name),
        ["at", *on_page((part.x, part.y)), part.angle],
        *([*field, uuid_of("field", name, place)] for place, field in enumerate(fields)),
        ["path", Quoted(symbol.path)],
        ["sheetname", Quoted(symbol.sheet_name)],
        ["sheetfile", Quoted(symbol.sheet_file)],
        *_drawing(footprint, name, part.angle),
        *pads,
    ]


def _drawing(footprint: Footprint, owner: str, angle: int) -> Iterator[Expression]:
    """Yield all of a footprint but its fields and its numbered pads."""
    if footprint in (TEST_PAD, M3_HOLE):
        yield ["attr", "exclude_from_pos_files", "exclude_from_bom"]
    else:
        yield ["attr", "through_hole" if footprint.pads[0].drill else "smd"]
    for number, (start, end) in enumerate(footprint.marks):
        line: Expression = [["start", *start], ["end", *end], _stroke(rules.TEXT_STROKE)]
        yield ["fp_line", *line, _layer("F.SilkS"), uuid_of("mark", owner, number)]
    courtyard = footprint.extent.grown(_COURTYARD_MARGIN)
    yield ["fp_rect", *_rectangle(courtyard, "F.CrtYd"), uuid_of("courtyard", owner)]
    yield ["fp_rect", *_rectangle(footprint.body, "F.Fab"), uuid_of("body", owner)]
    yield [
        "fp_text",
        "user",
        Quoted("${REFERENCE}"),
        ["at", 0, 0, angle],
        _layer("F.Fab"),
        uuid_of("name", owner),
        ["effects", ["font", ["size", _FAB_TEXT, _FAB_TEXT], ["thickness", _THIN_LINE]]],
    ]
    if footprint.hole:
        size: Expression = [["size", footprint.hole, footprint.hole], ["drill", footprint.hole]]
        hole: Expression = [Quoted(""), "np_thru_hole", "circle", ["at", 0, 0], *size]
        yield ["pad", *hole, _layers("*.Cu", "*.Mask"), uuid_of("hole", owner)]
    if footprint.model_folder:
        model = f"${{KICAD9_3DMODEL_DIR}}/{footprint.model_folder}.3dshapes/{footprint.name}.step"
        yield ["model", Quoted(model)]


def _pad(number: int, pad: Pad, angle: int) -> Expression:
    kind = "thru_hole" if pad.drill else "smd"
    shape: Expression = [pad.shape, ["at", pad.x, pad.y, angle], ["size", pad.width, pad.height]]
    if pad.drill:
        shape += [["drill", pad.drill], _layers("*.Cu", "*.Mask")]
    elif pad.shape == "circle":  # it is a test point, which gets no solder
        shape.append(_layers("F.Cu", "F.Mask"))
    else:
        shape += [_layers("F.Cu", "F.Mask", "F.Paste"), ["roundrect_rratio", 0.25]]
    return ["pad", Quoted(str(number)), kind, *shape]


def _field(name: str, text: str, at: Point, angle: int, layer: str | None) -> Expression:
    """Return a field of a footprint. One without a `layer` is hidden."""
    shown: Expression = [_layer(layer)] if layer else [_layer("F.Fab"), ["hide", "yes"]]
    return ["property", Quoted(name), Quoted(text), ["at", *at, angle], *shown, _effects(None)]


def _label(label: Label, number: int) -> Expression:
    at: Expression = ["at", *on_page((label.x, label.y)), label.angle]
    place: Expression = [at, _layer("F.SilkS"), uuid_of("label", number)]
    return ["gr_text", Quoted(label.text), *place, _effects(label.justify)]


def _effects(justify: str | None) -> Expression:
    size: Expression = ["size", rules.TEXT_HEIGHT, rules.TEXT_WIDTH]
    font: Expression = ["font", size, ["thickness", rules.TEXT_STROKE]]
    return ["effects", font, ["justify", justify]] if justify else ["effects", font]


def _copper(layout: Layout, nets: Mapping[str, int]) -> Iterator[Expression]:
    for number, track in enumerate((*layout.tracks, *spokes(layout))):
        yield [
            "segment",
            ["start", *on_page(track.start)],
            ["end", *on_page(track.end)],
            ["width", track.width],
            _layer(track.layer),
            ["net", nets[track.net]],
            uuid_of("track", number),
        ]
    for number, via in enumerate(layout.vias):
        yield [
            "via",
            ["at", *on_page((via.x, via.y))],
            ["size", rules.VIA],
            ["drill", rules.VIA_DRILL],
            _layers("F.Cu", "B.Cu"),
            ["net", nets[via.net]],
            uuid_of("via", number),
        ]


def _plane(layout: Layout, nets: Mapping[str, int]) -> Expression:
    gap = rules.PLANE_CLEARANCE
    return [
        "zone",
        ["net", nets[GROUND_NET]],
        ["net_name", Quoted(GROUND_NET)],
        _layer(rules.PLANE_LAYER),
        uuid_of("plane"),
        ["name", Quoted("ground plane")],
        ["hatch", "edge", 0.5],
        ["connect_pads", ["clearance", gap]],
        ["min_thickness", rules.TRACK],
        ["filled_areas_thickness", "no"],
        ["fill", "yes", ["thermal_gap", gap], ["thermal_bridge_width", rules.SPOKE]],
        ["polygon", _points(plane_outline(layout))],
        ["filled_polygon", _layer(rules.PLANE_LAYER), _points(plane_fill(layout))],
    ]


def _named_net(name: str, nets: Mapping[str, int]) -> Expression:
    return ["net", nets[name], Quoted(name)]


def _points(points: Sequence[Point]) -> Expression:
    corners: Expression = [["xy", *on_page(point)] for point in points]
    return ["pts", *corners]


def _rectangle(box: Box, layer: str) -> Expression:
    corners: Expression = [["start", *box[:2]], ["end", *box[2:]]]
    return [*corners, _stroke(_THIN_LINE), ["fill", "no"], _layer(layer)]


def _stroke(width: float) -> Expression:
    return ["stroke", ["width", width], ["type", "solid"]]


def _layer(name: str) -> Expression:
    return ["layer", Quoted(name)]


def _layers(*names: str) -> Expression:
    return ["layers", *map(Quoted, names)]


def on_page(point: Point) -> Point:
    """Return where a point of the board is in the file."""
    return _ORIGIN + point[0], _ORIGIN + point[1]
