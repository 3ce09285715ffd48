"""A tile is a package with the parts of its stages beside it.

The package lies along the tile's centre line, and the two rails run beneath it. Each stage's parts
stand in a row on the side where its pins are, with their summing ends towards them.
"""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from hopwire.devices.units import HIGH, LOW, Pin
from hopwire.exports.components import Component, Kind, Package, Section, Stage
from hopwire.exports.layout.board import Label, Placed, turned, turned_box
from hopwire.exports.layout.rules import CLEARANCE, GRID, TEXT_HEIGHT, TEXT_STROKE, VIA

# These are in steps of the grid.
_PIN_VIAS = 7
"""From the centre line to the first place for a via beyond a package's pads."""
_AISLE = 2
"""Between the vias of one row of parts and those of the next."""
_BESIDE_A_PACKAGE = 10
"""The room that the decoupling and the designators take, on both sides together."""
_OVERHANG = 0.8
"""A part may reach this far to the left of its slot, so that the smallest has a slot of 4."""
_LEAST_HALF_HEIGHT = 4
"""A designator needs this much, however short its part is."""

_MOST_IN_A_ROW = 16
_LABEL_ROOM = TEXT_HEIGHT + TEXT_STROKE + 2 * CLEARANCE
_DECOUPLING_Y = 1.75
"""This far from the centre line, a capacitor has its first pad on its rail."""
_DECOUPLING_LABEL_Y = 2.2


class Tile(NamedTuple):
    """Parts round an origin, which is the left end of the centre line."""

    parts: tuple[Placed, ...]
    width: int
    reach: int
    """How far it extends above and below the centre line. Both are in steps of the grid."""
    on_rails: tuple[Placed, ...] = ()
    """The parts whose supply pads join the rails directly."""


class _Standing(NamedTuple):
    """A part in a row, and the net that is to face the package."""

    component: Component
    inwards: str | None = None


def section_tiles(section: Section, rails: tuple[str, str]) -> list[Tile]:
    """Return a section's tiles, with each package of switches among the stages that it serves."""
    opamps = [p for p in section.packages if p.component.kind is Kind.OPAMP]
    place_of = {package.component: float(place) for place, package in enumerate(opamps)}
    tiles: list[tuple[float, Tile]] = []
    for package in section.packages:
        chip = package.component
        stages = [s for s in section.stages if s.opamp and s.opamp.package is chip]
        served = [
            place_of[stage.opamp.package]
            for stage in section.stages
            if stage.opamp and any(switch.package is chip for switch in stage.switches)
        ]
        place = place_of.get(chip, sum(served) / len(served) if served else len(opamps))
        tiles.append((place, _package_tile(package, stages, rails)))
    tiles.sort(key=lambda pair: pair[0])
    loose = [loose_tile(stage) for stage in section.stages if not stage.opamp and stage.parts]
    return [*loose, *(tile for _, tile in tiles)]


def loose_tile(stage: Stage) -> Tile:
    """Return the tile of some parts that have no op-amp."""
    return _with_rows({1: [_Standing(part) for part in stage.parts]}, least_width=0)


def _package_tile(package: Package, stages: Sequence[Stage], rails: tuple[str, str]) -> Tile:
    chip = package.component
    is_high_on_the_left = chip.footprint.pads[chip.pinout.index(HIGH)].x < 0
    angle = 90 if is_high_on_the_left else 270  # so that the positive rail is always the lower one

    def position(pin: Pin) -> tuple[float, float]:
        return turned(chip.footprint.pads[chip.pinout.index(pin)][:2], angle)

    sides: dict[int, list[_Standing]] = {-1: [], 1: []}
    summing = [(position(Pin("minus", s.opamp.index)), s) for s in stages if s.opamp]
    for (x, y), stage in sorted(summing, key=lambda pair: pair[0]):
        assert stage.opamp
        node = stage.opamp.net("minus")
        outer_first = sorted(stage.parts, key=lambda part: node in part.nets)
        parts = outer_first if x < 0 else reversed(outer_first)
        sides[1 if y > 0 else -1] += [_Standing(part, node) for part in parts]

    is_on_rails = (chip.net_on(HIGH), chip.net_on(LOW)) == rails
    if not is_on_rails:  # it has fuses, so its own supply parts stand beside their pins
        for side, pin in ((1, HIGH), (-1, LOW)):
            net, middle = chip.net_on(pin), len(sides[side]) // 2
            own = [_Standing(part, net) for part in package.supply_parts if net in part.nets]
            sides[side][middle:middle] = own

    length = chip.footprint.extent.bottom - chip.footprint.extent.top
    tile = _with_rows(sides, least_width=_even(length / GRID) + _BESIDE_A_PACKAGE)
    is_between_pins = len(chip.nets) % 4 == 0  # its pads are to be on even lines
    x = GRID * (_even(tile.width / 2) + is_between_pins)
    label = Label(chip.designator, x + length / 2 + _LABEL_ROOM / 2 + CLEARANCE, 0, 90)
    on_the_line = [Placed(chip, x, 0, angle, label)]
    if is_on_rails:
        beside = GRID * ((x - length / 2) // GRID - 2)
        for side, capacitor in zip((1, -1), package.supply_parts, strict=True):
            label = Label(capacitor.designator, beside - 2 * GRID, side * _DECOUPLING_LABEL_Y, 90)
            on_the_line.append(
                Placed(capacitor, beside, side * _DECOUPLING_Y, 180 + 90 * side, label)
            )
    return tile._replace(
        parts=(*on_the_line, *tile.parts), on_rails=tuple(on_the_line) if is_on_rails else ()
    )


def _with_rows(sides: dict[int, list[_Standing]], least_width: int) -> Tile:
    """Return a tile with rows of parts above and below its centre line, which are −1 and 1."""
    rows = {side: list(_folded(parts)) for side, parts in sides.items()}
    widths = [_row_width(row) for own in rows.values() for row in own]
    width, reach, placed = max([least_width, *widths]) + _AISLE, _PIN_VIAS, []
    for side, own in rows.items():
        edge = _PIN_VIAS
        for row in own:
            half_height = max(_half_height(standing.component) for standing in row)
            middle, left = edge + _AISLE + half_height, _even((width - _row_width(row)) / 2)
            for standing in row:
                placed.append(_stood(standing, side).moved(GRID * left, GRID * side * middle))
                left += _slot_width(standing.component)
            edge = middle + half_height
        reach = max(reach, edge)
    return Tile(tuple(placed), width, reach)


def _folded(parts: Sequence[_Standing]) -> Iterator[Sequence[_Standing]]:
    """Deal parts out into rows, so that neighbours stay near one another."""
    count = ceil(len(parts) / _MOST_IN_A_ROW)
    return (parts[first::count] for first in range(count))


def _stood(standing: _Standing, side: int) -> Placed:
    """Return a part upright at the left of its slot, with its designator to the right of it."""
    component = standing.component
    first_pad_inwards = standing.inwards not in component.nets[1:]
    angle = 270 if first_pad_inwards == (side > 0) else 90
    half_width = _half_width(component)
    x = GRID * _even(half_width / GRID - _OVERHANG)
    label = Label(component.designator, x + half_width + _LABEL_ROOM / 2, 0, 90)
    return Placed(component, x, 0, angle, label)


def _half_width(component: Component) -> float:
    """Return how far an upright part's pads and marks reach to either side."""
    footprint = component.footprint
    marks = [abs(y) + TEXT_STROKE / 2 for line in footprint.marks for _, y in line]
    pads = [abs(pad.y) + pad.height / 2 for pad in footprint.pads]
    return max([*marks, *pads, footprint.body.bottom - CLEARANCE])


def _slot_width(component: Component) -> int:
    half_width = _half_width(component)
    return _even(half_width / GRID - _OVERHANG) + _even(
        (half_width + _LABEL_ROOM) / GRID + _OVERHANG
    )


def _row_width(row: Sequence[_Standing]) -> int:
    return sum(_slot_width(standing.component) for standing in row)


def _half_height(component: Component) -> int:
    """Return the steps from an upright part's middle to the first via beyond its pads."""
    end = turned_box(component.footprint.extent, 90).bottom
    return max(_even((end + CLEARANCE + VIA / 2) / GRID), _LEAST_HALF_HEIGHT)


def _even(steps: float) -> int:
    """Round up to an even number."""
    return 2 * ceil(steps / 2)
