"""A page as a sheet of a KiCad schematic."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hopwire.exports.components import Component, SymbolPlace
from hopwire.exports.footprints import LIBRARY
from hopwire.exports.project_files import NAME
from hopwire.exports.schematic.figure import Item, Label, Placed, SheetBox, Text, Wire, moved
from hopwire.exports.schematic.library_file import definition, effects, field, polyline
from hopwire.exports.schematic.models import simulation_fields
from hopwire.exports.schematic.pages import GRID, OWN_SIZE, Page
from hopwire.exports.schematic.symbols import LEFT, Point, Symbol
from hopwire.exports.sexpr import Expression, Quoted, file_text, identifier, uuid_of

_VERSION = 20250114
_THIN: Expression = ["stroke", ["width", 0], ["type", "default"]]
_TOP = identifier("sheet", 1)


class Sheet(NamedTuple):
    """A page with its name and its number. The top sheet is number 1."""

    name: str
    number: int
    page: Page

    @property
    def file(self) -> str:
        """The name of its file."""
        return file_name(self.name) if self.number > 1 else f"{NAME}.kicad_sch"

    @property
    def path(self) -> str:
        """The way to it from the top sheet."""
        return f"/{identifier('sheet', self.number)}" if self.number > 1 else ""

    @property
    def placed(self) -> list[Placed]:
        """The symbols on it."""
        return [item for item in self.page.figure.items if isinstance(item, Placed)]

    def place_of(self, component: Component) -> SymbolPlace:
        """Return what points to a component whose first unit is on this sheet."""
        path = f"{self.path}/{identifier('symbol', component.designator, 0)}"
        return SymbolPlace(path, f"/{self.name}/" if self.path else "/", self.file)


def file_name(sheet_name: str) -> str:
    """Return the file of a sheet below the top one."""
    return "-".join(re.findall("[a-z0-9]+", sheet_name.lower())) + ".kicad_sch"


def symbols_on(*sheets: Sheet) -> list[Symbol]:
    """Return the symbols that some sheets use, in the order of their names."""
    found = {placed.symbol.name: placed.symbol for sheet in sheets for placed in sheet.placed}
    return [found[name] for name in sorted(found)]


def sheet_text(sheet: Sheet, title: str, numbers: Mapping[str, int]) -> str:
    """Return a sheet's file. `numbers` has the number of each sheet by its name."""
    paper, items = sheet.page.paper, sheet.page.figure.items
    size: Expression = [paper.width, paper.height] if paper.name == OWN_SIZE else []
    as_top: Expression = [["sheet_instances", ["path", Quoted("/"), ["page", Quoted("1")]]]]
    return file_text(
        [
            "kicad_sch",
            ["version", _VERSION],
            ["generator", Quoted("hopwire")],
            uuid_of("file", sheet.number) if sheet.path else ["uuid", Quoted(_TOP)],
            ["paper", Quoted(paper.name), *size],
            [
                "title_block",
                ["title", Quoted(title)],
                ["comment", 1, Quoted(sheet.name)],
                ["comment", 2, Quoted("Drawn by Hopwire")],
            ],
            ["lib_symbols", *(definition(s, f"{LIBRARY}:{s.name}") for s in symbols_on(sheet))],
            *_junctions(sheet),
            *(_item(item, sheet, index, numbers) for index, item in enumerate(items)),
            *([] if sheet.path else as_top),
        ]
    )


def _junctions(sheet: Sheet) -> Iterator[Expression]:
    """Yield a dot wherever three or more wires and pins meet."""
    wires = [item for item in sheet.page.figure.items if isinstance(item, Wire)]
    ends = Counter(end for wire in wires for end in (wire.at, moved(wire.at, wire.span)))
    ends.update(pin for placed in sheet.placed for pin in placed.pins)
    for index, point in enumerate(point for point, count in ends.items() if count > 2):
        yield ["junction", ["at", *_at(point)], uuid_of("junction", sheet.number, index)]


def _item(item: Item, sheet: Sheet, index: int, numbers: Mapping[str, int]) -> Expression:
    own = uuid_of("item", sheet.number, index)
    if isinstance(item, Wire):
        ends = item.at, moved(item.at, item.span)
        return ["wire", polyline(map(_at, ends)), _THIN, own]
    if isinstance(item, Label):
        look = effects(1, ["justify", "right" if item.towards == LEFT else "left"])
        at: Expression = ["at", *_at(item.at), item.towards]
        return ["global_label", Quoted(item.net), ["shape", item.shape], at, look, own]
    if isinstance(item, Text):
        # KiCad would copy a text that looks like a directive into its SPICE netlist.
        inert: Expression = ["exclude_from_sim", "yes"]
        look = effects(item.size, ["justify", "left"])
        return ["text", Quoted(item.text), inert, ["at", *_at(item.at), 0], look, own]
    if isinstance(item, SheetBox):
        return _sheet_box(item, numbers[item.name])
    return _symbol(item, sheet, index)


def _symbol(placed: Placed, sheet: Sheet, index: int) -> Expression:
    component, hidden = placed.component, {}
    if component:
        reference, models = component.designator, simulation_fields(component)
        hidden = {
            "Footprint": component.footprint.link,
            "Specification": component.specification,
            "Part number": component.part_number,
            **(models or {}),
        }
        is_simulated, is_bought = models is not None, component.is_bought
    else:
        reference = f"{placed.symbol.prefix}{sheet.number}{index:05}"
        is_simulated = is_bought = True

    def text(name: str, words: str, offset: Point | None = None) -> Expression:
        """A field turns with its symbol, so it is turned back."""
        at = [*_at(moved(placed.at, offset or (0, 0))), placed.angle % 180]
        return field(name, words, at, is_hidden=offset is None)

    unit: Expression = ["unit", placed.unit + 1]
    pins: list[Expression] = [
        ["pin", Quoted(str(pin.number)), uuid_of("pin", reference, pin.number)]
        for pin in placed.symbol.units[placed.unit].pins
    ]
    mirror: Expression = [["mirror", "y"]] if placed.is_mirrored else []
    return [
        "symbol",
        ["lib_id", Quoted(f"{LIBRARY}:{placed.symbol.name}")],
        ["at", *_at(placed.at), placed.angle],
        *mirror,
        unit,
        ["exclude_from_sim", "no" if is_simulated else "yes"],
        ["in_bom", "yes" if is_bought else "no"],
        ["on_board", "yes"],
        uuid_of("symbol", reference, placed.unit),
        text("Reference", reference, placed.reference_at),
        text("Value", placed.value, placed.value_at),
        *(text(name, words) for name, words in hidden.items() if words),
        *pins,
        _instance(sheet.path, ["reference", Quoted(reference)], unit),
    ]


def _sheet_box(box: SheetBox, number: int) -> Expression:
    above, below = moved(box.at, (0, -1)), moved(box.at, (0, box.size[1] + 1))
    return [
        "sheet",
        ["at", *_at(box.at)],
        ["size", *_at(box.size)],
        _THIN,
        uuid_of("sheet", number),
        field("Sheetname", box.name, [*_at(above), 0], ["justify", "left"]),
        field("Sheetfile", file_name(box.name), [*_at(below), 0], ["justify", "left"]),
        _instance("", ["page", Quoted(str(number))]),
    ]


def _instance(sheet_path: str, *facts: Expression) -> Expression:
    return [
        "instances",
        ["project", Quoted(NAME), ["path", Quoted(f"/{_TOP}{sheet_path}"), *facts]],
    ]


def _at(point: Point) -> list[float]:
    return [point[0] * GRID, point[1] * GRID]
