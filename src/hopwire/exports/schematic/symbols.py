"""The symbols that a schematic is drawn with.

Lengths are in steps of KiCad's grid of 50 mil, and y grows downwards. A pin that is not connected
inside its package is left out, since KiCad would give its pad a net of its own.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from hopwire.devices.units import GROUND_PIN, HIGH, LOW, Pin
from hopwire.exports.components import GROUND_NET, Component, Kind

Point = tuple[float, float]

RIGHT, UP, LEFT, DOWN = 0, 90, 180, 270
"""Directions, as KiCad's angles."""


class Line(NamedTuple):
    """Straight lines through some points. `fill` is ``none``, ``outline`` or ``background``."""

    points: tuple[Point, ...]
    fill: str = "none"


class Circle(NamedTuple):
    """A circle that is not filled."""

    centre: Point
    radius: float


class Lettering(NamedTuple):
    """A word inside a symbol."""

    centre: Point
    text: str


Shape = Line | Circle | Lettering


class SymbolPin(NamedTuple):
    """A pin, which takes its wire `at` one end and runs `towards` the symbol's body."""

    number: int
    name: str
    at: Point
    towards: int
    length: float = 2
    electrical: str = "passive"


class Body(NamedTuple):
    """One unit of a symbol."""

    shapes: tuple[Shape, ...]
    pins: tuple[SymbolPin, ...] = ()

    @property
    def extremes(self) -> list[Point]:
        """Points that no part of it lies outside of."""
        points = [pin.at for pin in self.pins]
        for shape in self.shapes:
            if isinstance(shape, Line):
                points += shape.points
            elif isinstance(shape, Circle):
                (x, y), radius = shape
                points += [(x - radius, y - radius), (x + radius, y + radius)]
        return points


@dataclass(frozen=True)
class Symbol:
    """A symbol of the library. The last unit of a package has its supply pins."""

    name: str
    prefix: str
    """The letters of its designators. KiCad keeps those that begin with # off the board."""
    units: tuple[Body, ...]
    shows_pin_numbers: bool = False

    @property
    def is_power(self) -> bool:
        """Whether it stands for a net, and not for a component."""
        return self.prefix.startswith("#")


def _line(*points: Point, fill: str = "none") -> Line:
    return Line(points, fill)


def _box(left: float, top: float, right: float, bottom: float, fill: str = "background") -> Line:
    return _line((left, top), (right, top), (right, bottom), (left, bottom), (left, top), fill=fill)


def _two_pins(name: str, prefix: str, lead: float, *shapes: Shape, ends: str = "~~") -> Symbol:
    """Return a symbol that lies along x, with pin 1 at the left."""
    pins = SymbolPin(1, ends[0], (-3, 0), RIGHT, lead), SymbolPin(2, ends[1], (3, 0), LEFT, lead)
    return Symbol(name, prefix, (Body(shapes, pins),))


def _one_pin(name: str, prefix: str, electrical: str, *shapes: Shape) -> Symbol:
    return Symbol(name, prefix, (Body(shapes, (SymbolPin(1, "~", (0, 0), UP, 0, electrical),)),))


_OUTLINE = _box(-2, -0.8, 2, 0.8, fill="none")
_PLATES = [_line((x, -1.5), (x, 1.5)) for x in (-0.5, 0.5)]
_ANODE = _line((1, -1), (1, 1), (-1, 0), (1, -1), fill="outline")
_BAR = _line((-1, -1), (-1, 1))
_HOOKED_BAR = _line((-1.5, -0.6), (-1.5, -1), (-1, -1), (-1, 1), (-0.5, 1), (-0.5, 0.6))
_STEM = _line((0, 0), (0, -2))

GROUND = _one_pin(
    GROUND_NET, "#PWR", "power_in", _line((0, 0), (0, 1), (1, 1), (0, 2), (-1, 1), (0, 1))
)
RAIL = _one_pin("Rail", "#PWR", "power_in", _STEM, _line((-0.6, -1), (0, -2), (0.6, -1)))
FLAG = _one_pin(
    "PWR_FLAG",
    "#FLG",
    "power_out",
    _line((0, 0), (0, -1), (-0.8, -1.5), (0, -2), (0.8, -1.5), (0, -1)),
)
"""It tells KiCad's electrical rules that a net is supplied."""

_PLAIN = {
    Kind.RESISTOR: _two_pins("Resistor", "R", 1, _OUTLINE),
    Kind.CAPACITOR: _two_pins("Capacitor", "C", 2.5, *_PLATES),
    Kind.DIODE: _two_pins("Diode", "D", 2, _ANODE, _BAR, ends="KA"),
    Kind.SCHOTTKY: _two_pins("Schottky", "D", 2, _ANODE, _HOOKED_BAR, ends="KA"),
    Kind.FUSE: _two_pins("Fuse", "V", 1, _OUTLINE, _line((-2, 0), (2, 0))),
    Kind.TEST_POINT: _one_pin("Test_point", "TP", "passive", _STEM, Circle((0, -2.6), 0.6)),
    Kind.MOUNTING_HOLE: Symbol("Hole", "H", (Body((Circle((0, 0), 1), Circle((0, 0), 1.8))),)),
}

_TRIANGLE = (
    _line((-4, -4), (4, 0), (-4, 4), (-4, -4), fill="background"),
    *(_line((-3.4, y), (-2.4, y)) for y in (-2, 2)),
    _line((-2.9, 1.5), (-2.9, 2.5)),
)
_CONTACTS: tuple[Shape, ...] = (
    *(Circle((x, 0), 0.3) for x in (-1.7, 1.7)),
    _line((-1.4, -0.1), (1.6, -1.3)),
    *(_line((0, y), (0, y + 0.4)) for y in (-0.6, 0.2)),
)
_SUPPLY_BOX = (_box(-3, -4, 3, 4), Lettering((0, -3), "V+"), Lettering((0, 3), "V-"))

_OPAMP_PINS = {
    "minus": SymbolPin(0, "-", (-6, -2), RIGHT, electrical="input"),
    "plus": SymbolPin(0, "+", (-6, 2), RIGHT, electrical="input"),
    "out": SymbolPin(0, "OUT", (6, 0), LEFT, electrical="output"),
}
_SWITCH_PINS = {
    "a": SymbolPin(0, "D", (-4, 0), RIGHT),
    "b": SymbolPin(0, "S", (4, 0), LEFT),
    "control": SymbolPin(0, "IN", (0, 3), UP, electrical="input"),
}
_SUPPLY_PINS = {
    HIGH: SymbolPin(0, "V+", (0, -6), DOWN, electrical="power_in"),
    LOW: SymbolPin(0, "V-", (0, 6), UP, electrical="power_in"),
    GROUND_PIN: SymbolPin(0, GROUND_NET, (5, 1), LEFT, electrical="power_in"),
}
"""Each pin gets its number from a package's pinout."""
_PACKAGE_NAMES = {1: "Single", 2: "Dual", 4: "Quad"}


def symbol_of(component: Component) -> Symbol:
    """Return the symbol that stands for a component."""
    if component.kind is Kind.CONNECTOR:
        columns = len({pad.x for pad in component.footprint.pads})
        return _header(columns, len(component.nets) // columns)
    if component.kind is Kind.REFERENCE:
        return _reference(component.pinout)
    if component.pinout:
        return _package(component.kind, component.pinout)
    return _PLAIN[component.kind]


@cache
def _package(kind: Kind, pinout: tuple[Pin, ...]) -> Symbol:
    def numbered(drawn: SymbolPin, pin: Pin) -> SymbolPin:
        return drawn._replace(number=pinout.index(pin) + 1)

    shapes: tuple[Shape, ...]
    if kind is Kind.OPAMP:
        noun, prefix, shapes, pins = "opamp", "U", _TRIANGLE, _OPAMP_PINS
    else:
        noun, prefix, shapes, pins = "switch", "S", _CONTACTS, _SWITCH_PINS
    channels = max(pin.unit for pin in pinout) + 1
    units = [
        Body(shapes, tuple(numbered(drawn, Pin(column, unit)) for column, drawn in pins.items()))
        for unit in range(channels)
    ]
    supplies = tuple(numbered(drawn, pin) for pin, drawn in _SUPPLY_PINS.items() if pin in pinout)
    ground = [Lettering((1.2, 1), GROUND_NET)] if GROUND_PIN in pinout else []
    units.append(Body((*_SUPPLY_BOX, *ground), supplies))
    name = f"{_PACKAGE_NAMES[channels]}_{noun}"
    return Symbol(name, prefix, tuple(units), shows_pin_numbers=True)


@cache
def _reference(pinout: tuple[Pin, ...]) -> Symbol:
    """Return the reference chip, with its input, its output and then its grounds."""
    grounds = [number for number, pin in enumerate(pinout, start=1) if pin == GROUND_PIN]
    pins = (
        SymbolPin(pinout.index(HIGH) + 1, "IN", (-7, 0), RIGHT, electrical="power_in"),
        SymbolPin(pinout.index(Pin("out")) + 1, "OUT", (7, 0), LEFT, electrical="output"),
        *(
            SymbolPin(number, GROUND_NET, (x, 6), UP, electrical="power_in")
            for number, x in zip(grounds, (-1, 1), strict=True)
        ),
    )
    words = Lettering((-3.6, 0), "IN"), Lettering((3, 0), "OUT"), Lettering((0, 3), GROUND_NET)
    body = Body((_box(-5, -2, 5, 4), *words), pins)
    return Symbol("Reference", "V", (body,), shows_pin_numbers=True)


@cache
def _header(columns: int, rows: int) -> Symbol:
    """Return a header as it is seen from above. One column has its pins at the right."""
    sides = [(-4, RIGHT), (4, LEFT)][-columns:]
    pins = tuple(
        SymbolPin(row * columns + column + 1, "~", (x, 2 * row), towards)
        for row in range(rows)
        for column, (x, towards) in enumerate(sides)
    )
    contacts = (Circle((pin.at[0] / 4, pin.at[1]), 0.4) for pin in pins)
    body = Body((_box(-2 if columns > 1 else 0, -1, 2, 2 * rows - 1), *contacts), pins)
    return Symbol(f"Header_{columns}x{rows:02}", "J", (body,), shows_pin_numbers=True)
