"""What a laid-out board consists of. Lengths are in millimetres, from its top left corner."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hopwire.exports.components import Component
from hopwire.exports.footprints import Box, Pad, Point
from hopwire.exports.layout.rules import TEXT_HEIGHT, TEXT_WIDTH

_TURNS = {0: (1, 0), 90: (0, 1), 180: (-1, 0), 270: (0, -1)}
"""The cosine and the sine of each angle."""


def turned(point: Point, angle: int) -> Point:
    """Return a point turned anticlockwise about the origin, as it is seen from above."""
    (x, y), (cosine, sine) = point, _TURNS[angle % 360]
    return x * cosine + y * sine, y * cosine - x * sine


def turned_box(box: Box, angle: int) -> Box:
    """Return a box turned about the origin."""
    xs, ys = zip(turned(box[:2], angle), turned(box[2:], angle), strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


class Label(NamedTuple):
    """Text on the silkscreen."""

    text: str
    x: float
    y: float
    angle: int = 0
    justify: str | None = None
    """``left`` or ``right``. By default the place is the middle of the text."""

    @property
    def box(self) -> Box:
        """Roughly what it covers."""
        length = TEXT_WIDTH * len(self.text)
        shift = {"left": length / 2, "right": -length / 2, None: 0.0}[self.justify]
        left, top, right, bottom = turned_box(Box.around(shift, 0, length, TEXT_HEIGHT), self.angle)
        return Box(self.x + left, self.y + top, self.x + right, self.y + bottom)


class Placed(NamedTuple):
    """A component on the board, and where its designator is printed."""

    component: Component
    x: float
    y: float
    angle: int
    label: Label | None

    def pads(self) -> Iterator[tuple[str | None, Pad]]:
        """Yield the net of each pad, and the pad as it lies on the board."""
        for net, pad in zip(self.component.nets, self.component.footprint.pads, strict=True):
            x, y = turned((pad.x, pad.y), self.angle)
            width, height = map(abs, turned((pad.width, pad.height), self.angle))
            yield net, pad._replace(x=self.x + x, y=self.y + y, width=width, height=height)

    def moved(self, right: float, down: float) -> "Placed":
        """Return it somewhere else."""
        label = self.label and self.label._replace(x=self.label.x + right, y=self.label.y + down)
        return self._replace(x=self.x + right, y=self.y + down, label=label)


class Track(NamedTuple):
    """A straight piece of copper."""

    net: str
    layer: str
    start: Point
    end: Point
    width: float


class Via(NamedTuple):
    """A plated hole through all the layers."""

    net: str
    x: float
    y: float


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A board. One that is not routed has its parts and its plane, and no tracks."""

    width: float
    height: float
    parts: tuple[Placed, ...]
    labels: tuple[Label, ...]
    tracks: tuple[Track, ...] = ()
    vias: tuple[Via, ...] = ()
