"""A piece of a schematic, which knows how much room it takes. Lengths are in steps of the grid."""

from collections.abc import Iterable
from itertools import pairwise
from math import ceil, floor, inf
from typing import NamedTuple

from hopwire.exports.components import GROUND_NET, Component
from hopwire.exports.schematic import symbols
from hopwire.exports.schematic.symbols import DOWN, LEFT, RIGHT, UP, Point, Symbol, symbol_of

LINE_PITCH = 1.7
"""From one line of text to the next. Ordinary letters are one step high."""
CAPTION_SIZE = 1.4

_WIDE_LETTERS, _NARROW_LETTERS = "mMW+-", " .,'ijlrtfI()_"
_WIDE, _USUAL, _NARROW = 1.3, 1.0, 0.75
"""The widths of the letters of KiCad's font, rounded up."""
_LABEL_FRAME = 2.5


class Wire(NamedTuple):
    """A straight wire from `at`, over the distance `span`."""

    at: Point
    span: Point


class Label(NamedTuple):
    """A global label. Its `shape` is ``input``, ``output`` or ``passive``."""

    at: Point
    net: str
    towards: int
    shape: str


class Text(NamedTuple):
    """A line of text, `at` the middle of its left end."""

    at: Point
    text: str
    size: float


class SheetBox(NamedTuple):
    """The symbol of a sheet, `at` its top left corner."""

    at: Point
    size: Point
    name: str


class Placed(NamedTuple):
    """One unit of a symbol. A power symbol has no component, and its `value` is its net."""

    at: Point
    symbol: Symbol
    value: str
    component: Component | None = None
    unit: int = 0
    angle: int = 0
    is_mirrored: bool = False
    """Whether its left and its right are exchanged. Such a symbol has no angle."""
    reference_at: Point | None = None
    value_at: Point | None = None
    """The middles of its two texts, from `at`. None hides one."""

    @classmethod
    def of(cls, component: Component, at: Point = (0, 0), unit: int = 0) -> "Placed":
        """Return a unit of a component, upright and with its texts hidden."""
        return cls(at, symbol_of(component), component.value, component, unit)

    @property
    def reference(self) -> str:
        """Its designator, with the letter of its unit."""
        assert self.component
        letter = chr(ord("A") + self.unit) if len(self.symbol.units) > 1 else ""
        return self.component.designator + letter

    @property
    def pins(self) -> list[Point]:
        """Where its pins take their wires, in the order of its symbol."""
        return [self._located(pin.at) for pin in self.symbol.units[self.unit].pins]

    @property
    def nets(self) -> list[str]:
        """The net on each of its `pins`."""
        assert self.component
        nets = self.component.nets
        return [str(nets[pin.number - 1]) for pin in self.symbol.units[self.unit].pins]

    @property
    def extremes(self) -> list[Point]:
        """Points that no part of its body lies outside of."""
        return [self._located(point) for point in self.symbol.units[self.unit].extremes]

    def with_texts_from(self, left: float, y: float) -> "Placed":
        """Return it with its designator at `y` and its value below, both starting at `left`."""
        return self._replace(
            reference_at=(left + text_width(self.reference) / 2, y),
            value_at=(left + text_width(self.value) / 2, y + LINE_PITCH),
        )

    def _located(self, point: Point) -> Point:
        x, y = (-point[0], point[1]) if self.is_mirrored else point
        return moved(
            self.at, {RIGHT: (x, y), UP: (y, -x), LEFT: (-x, -y), DOWN: (-y, x)}[self.angle]
        )


Item = Wire | Label | Text | SheetBox | Placed


def moved(point: Point, by: Point) -> Point:
    """Return the sum of two points."""
    return point[0] + by[0], point[1] + by[1]


def text_width(text: str) -> float:
    """Return how wide a text of the ordinary size is, at most."""
    return sum(
        _WIDE if letter in _WIDE_LETTERS else _NARROW if letter in _NARROW_LETTERS else _USUAL
        for letter in text
    )


def label_length(net: str) -> int:
    """Return how long a net's label is, with its frame."""
    return ceil(text_width(net) + _LABEL_FRAME)


class Figure:
    """Symbols, wires and texts, and the box of whole steps round them."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.left = self.top = inf
        self.right = self.bottom = -inf

    @property
    def width(self) -> float:
        """That of its box."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """That of its box."""
        return self.bottom - self.top

    def add(self, other: "Figure", at: Point) -> None:
        """Add a copy of another figure, with its origin `at` a point of this one."""
        self.items += [item._replace(at=moved(item.at, at)) for item in other.items]
        self._cover([moved(at, (other.left, other.top)), moved(at, (other.right, other.bottom))])

    def wire(self, *points: Point) -> None:
        """Draw a wire through some points. Other wires and pins join it only at those."""
        for start, end in pairwise(points):
            if start != end:
                self.items.append(Wire(start, (end[0] - start[0], end[1] - start[1])))
        self._cover(points)

    def place(self, placed: Placed) -> list[Point]:
        """Draw a symbol, and return where its pins are."""
        self.items.append(placed)
        self._cover(placed.extremes)
        if placed.reference_at:
            self._cover_text(moved(placed.at, placed.reference_at), placed.reference)
        if placed.value_at:
            self._cover_text(moved(placed.at, placed.value_at), placed.value)
        return placed.pins

    def label(self, net: str, at: Point, towards: int, shape: str = "passive") -> None:
        """Name a net by a label that reaches to the left or to the right."""
        self.items.append(Label(at, net, towards, shape))
        length = label_length(net) if towards == RIGHT else -label_length(net)
        self._cover([moved(at, (0, -1)), moved(at, (length, 1))])

    def ground(self, at: Point) -> None:
        """Hang a ground symbol from a point."""
        self.place(Placed(at, symbols.GROUND, GROUND_NET))

    def end(self, net: str, at: Point, towards: int, shape: str = "passive") -> None:
        """End a wire in its net's label, or in ground."""
        if net == GROUND_NET:
            self.ground(at)
        else:
            self.label(net, at, towards, shape)

    def rail(self, net: str, at: Point, is_positive: bool) -> None:
        """End a wire in a rail's arrow, which points up for the positive one."""
        angle, y = (0, -3) if is_positive else (180, 3)
        self.place(Placed(at, symbols.RAIL, net, angle=angle, value_at=(0, y)))

    def text(self, text: str, at: Point, size: float = 1) -> None:
        """Write a line of text."""
        self.items.append(Text(at, text, size))
        self._cover([moved(at, (0, -size / 2)), moved(at, (size * text_width(text), size / 2))])

    def sheet(self, name: str, size: Point) -> None:
        """Draw a sheet's symbol at the origin, with room for a line above it and one below."""
        self.items.append(SheetBox((0, 0), size, name))
        self._cover([(0, -LINE_PITCH), moved(size, (0, LINE_PITCH))])

    def captioned(self, caption: str) -> "Figure":
        """Write a caption above the figure, and return the figure."""
        self.text(caption, (self.left, self.top - 2), CAPTION_SIZE)
        return self

    def _cover_text(self, middle: Point, text: str) -> None:
        half = text_width(text) / 2
        self._cover([moved(middle, (-half, -0.5)), moved(middle, (half, 0.5))])

    def _cover(self, points: Iterable[Point]) -> None:
        for x, y in points:
            self.left, self.right = min(self.left, floor(x)), max(self.right, ceil(x))
            self.top, self.bottom = min(self.top, floor(y)), max(self.bottom, ceil(y))
