"""The ground plane, filled as KiCad would fill it, since its command line cannot.

KiCad stores a fill as one outline without holes. Each row of holes is therefore reached by a slit
of no width from the left edge.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import pi, tan
from typing import NamedTuple

from hopwire.exports.components import GROUND_NET
from hopwire.exports.footprints import Point
from hopwire.exports.layout import rules
from hopwire.exports.layout.board import Layout, Track
from hopwire.exports.layout.placement import CORNER
from hopwire.exports.layout.rules import EDGE_CLEARANCE, GRID, PLANE_CLEARANCE

_OCTAGON = tan(pi / 8)
"""Half a side of a regular octagon, over the radius of the circle within it."""
_MARGIN = 0.01
"""Holes are this much larger than the rule asks, for the rounding of their corners."""


class _Hole(NamedTuple):
    x: float
    radius: float
    is_square: bool = False

    def half(self, y: float, sign: int) -> list[Point]:
        """Return its lower half from left to right, or with −1 its upper from right to left."""
        full = sign * (self.radius + PLANE_CLEARANCE + _MARGIN)
        side = full if self.is_square else full * _OCTAGON
        steps = [(-full, 0), (-full, side), (-side, full), (side, full), (full, side), (full, 0)]
        return [(self.x + across, y + down) for across, down in dict.fromkeys(steps)]


def plane_outline(layout: Layout) -> list[Point]:
    """Return the plane's edge, clockwise from its top left. It leaves out the screws' corners."""
    corner = GRID * (CORNER + 1)  # on an odd line, where no slit can be
    edge = EDGE_CLEARANCE + _MARGIN
    left, right = (edge, corner), (layout.width - corner, layout.width - edge)
    top, bottom = (edge, corner), (layout.height - corner, layout.height - edge)
    return [
        *((left[1], top[0]), (right[0], top[0]), (right[0], top[1]), (right[1], top[1])),
        *(
            (right[1], bottom[0]),
            (right[0], bottom[0]),
            (right[0], bottom[1]),
            (left[1], bottom[1]),
        ),
        *((left[1], bottom[0]), (left[0], bottom[0]), (left[0], top[1]), (left[1], top[1])),
    ]


def plane_fill(layout: Layout) -> list[Point]:
    """Return the plane's copper, with a hole for each header's pin and each other net's via."""
    rows: dict[int, list[_Hole]] = defaultdict(list)
    for via in layout.vias:
        if via.net != GROUND_NET:
            rows[round(via.y / GRID)].append(_Hole(via.x, rules.VIA / 2))
    for part in layout.parts:
        for _, pad in part.pads():
            if pad.drill:
                rows[round(pad.y / GRID)].append(_Hole(pad.x, pad.width / 2, pad.shape == "rect"))

    outline, points = plane_outline(layout), []
    for (x, y), (next_x, next_y) in zip(outline, [*outline[1:], outline[0]], strict=True):
        points.append((x, y))
        if x == next_x < layout.width / 2:  # it goes up the left side
            for row in sorted((row for row in rows if next_y < GRID * row < y), reverse=True):
                points += _slit(x, GRID * row, sorted(rows[row]))
    return points


def spokes(layout: Layout) -> Iterator[Track]:
    """Yield the tracks that join each header's ground pins to the plane."""
    for part in layout.parts:
        for net, pad in part.pads():
            if pad.drill and net == GROUND_NET:
                for across, down in ((2, 0), (0, 2), (-2, 0), (0, -2)):
                    end = pad.x + GRID * across, pad.y + GRID * down
                    yield Track(net, rules.PLANE_LAYER, (pad.x, pad.y), end, rules.SPOKE)


def _slit(edge: float, y: float, holes: list[_Hole]) -> list[Point]:
    out = [point for hole in holes for point in hole.half(y, 1)]
    back = [point for hole in reversed(holes) for point in hole.half(y, -1)]
    return [(edge, y), *out, *back[1:], (edge, y)]
