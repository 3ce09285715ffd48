"""Symbols as KiCad writes them, in their library and again in each sheet that uses them."""

from collections.abc import Iterable

from hopwire.exports.schematic.pages import GRID
from hopwire.exports.schematic.symbols import Body, Circle, Line, Shape, Symbol, SymbolPin
from hopwire.exports.sexpr import Expression, Quoted, file_text

_VERSION = 20241209
_SMALL_TEXT = 0.8
_BODY_LINE = 0.2
"""In millimetres."""


def library_text(symbols: Iterable[Symbol]) -> str:
    """Return the file of the project's symbols."""
    header: Expression = [["version", _VERSION], ["generator", Quoted("hopwire")]]
    return file_text(["kicad_symbol_lib", *header, *(definition(s, s.name) for s in symbols)])


def definition(symbol: Symbol, name: str) -> Expression:
    """Return a symbol under a name, which in a sheet begins with that of its library."""
    options: Expression = [["power"]] if symbol.is_power else []
    if not symbol.shows_pin_numbers:
        options.append(["pin_numbers", ["hide", "yes"]])
    top = min(y for body in symbol.units for _, y in body.extremes)
    return [
        "symbol",
        Quoted(name),
        *options,
        ["pin_names", ["hide", "yes"]],
        ["exclude_from_sim", "no"],
        ["in_bom", "yes"],
        ["on_board", "yes"],
        field("Reference", symbol.prefix, [*_at((0, top - 3)), 0], is_hidden=symbol.is_power),
        field("Value", symbol.name, [*_at((0, top - 1)), 0]),
        *(_unit(f"{symbol.name}_{k}_1", body) for k, body in enumerate(symbol.units, start=1)),
    ]


def field(
    name: str, text: str, at: list[float], *style: Expression, is_hidden: bool = False
) -> Expression:
    """Return a field, `at` a place in millimetres and an angle."""
    hidden: Expression = [["hide", "yes"]] if is_hidden else []
    return ["property", Quoted(name), Quoted(text), ["at", *at], [*effects(1, *style), *hidden]]


def effects(size: float, *style: Expression) -> Expression:
    """Return the look of a text that is `size` steps high."""
    return ["effects", ["font", ["size", size * GRID, size * GRID]], *style]


def polyline(points: Iterable[list[float]]) -> Expression:
    """Return the points of a line, which are in millimetres."""
    corners: list[Expression] = [["xy", *point] for point in points]
    return ["pts", *corners]


def _unit(name: str, body: Body) -> Expression:
    return ["symbol", Quoted(name), *map(_shape, body.shapes), *map(_pin, body.pins)]


def _shape(shape: Shape) -> Expression:
    stroke: Expression = ["stroke", ["width", _BODY_LINE], ["type", "default"]]
    if isinstance(shape, Line):
        points = polyline(map(_at, shape.points))
        return ["polyline", points, stroke, ["fill", ["type", shape.fill]]]
    if isinstance(shape, Circle):
        place: Expression = [["center", *_at(shape.centre)], ["radius", shape.radius * GRID]]
        return ["circle", *place, stroke, ["fill", ["type", "none"]]]
    return ["text", Quoted(shape.text), ["at", *_at(shape.centre), 0], effects(_SMALL_TEXT)]


def _pin(pin: SymbolPin) -> Expression:
    return [
        "pin",
        pin.electrical,
        "line",
        ["at", *_at(pin.at), pin.towards],
        ["length", pin.length * GRID],
        ["name", Quoted(pin.name), effects(_SMALL_TEXT)],
        ["number", Quoted(str(pin.number)), effects(_SMALL_TEXT)],
    ]


def _at(point: tuple[float, float]) -> list[float]:
    """In a library, y grows upwards."""
    return [point[0] * GRID, -point[1] * GRID]
