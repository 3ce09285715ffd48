"""Fold the tiles into bands, between the connectors, on a board that is nearly square."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from typing import NamedTuple

from hopwire.exports.components import Assembly, Connector
from hopwire.exports.layout.board import Label, Layout, Placed, Track
from hopwire.exports.layout.rules import GRID, RAIL, SIGNAL_LAYERS, SPINE, TEXT_WIDTH, TOP
from hopwire.exports.layout.tiles import Tile, loose_tile, section_tiles

# These are in steps of the grid, and are even so that pads and vias stay on even lines.
CORNER = 14
"""Each corner keeps a square of this size free for its screw."""
_SIDE = 34
"""The strip down each side, which has the connectors and the names of their pins."""
_SPINE_INSET = 4
_BETWEEN_BANDS = 2
_BETWEEN_SECTIONS = 4
"""Each section's title is printed in this gap."""
_ABOVE_A_CONNECTOR = 10
_HEADER_PITCH = 4
_HEADER_X = 14
_FOLDS_TRIED = 12

_PIN_TRACK = 0.6
"""From a supply pin to its rail, as wide as the pin's pad."""
_PIN_NAME_GAP = 1.6
_LONGEST_TITLE_ON_A_BAND = 14


class _Entry(NamedTuple):
    """A tile, and the title of the section that it begins."""

    tile: Tile
    title: str | None

    @property
    def width(self) -> int:
        return self.tile.width + (_BETWEEN_SECTIONS if self.title else 0)


_Band = list[_Entry]


def placed(assembly: Assembly) -> tuple[Layout, list[Track]]:
    """Return a board with all its parts, and apart from it the tracks of its two rails."""
    sections = [(assembly.power.name, [loose_tile(assembly.power)])]
    sections += [(s.title, section_tiles(s, assembly.rails)) for s in assembly.sections]
    entries = [
        [_Entry(tile, None if place else title) for place, tile in enumerate(tiles)]
        for title, tiles in sections
    ]
    sides = [
        [c for c in assembly.connectors if (c.purpose == "outputs") == is_right]
        for is_right in (False, True)
    ]
    least_height = max(sum(map(_connector_height, side)) for side in sides)

    def size(bands: list[_Band]) -> tuple[int, int]:
        core = sum(2 * _reach(band) + _BETWEEN_BANDS for band in bands)
        return max(map(_width, bands)) + 2 * _SIDE, max(core, least_height) + 2 * CORNER

    bands = min(_foldings(entries), key=lambda bands: (max(size(bands)), min(size(bands))))
    width, height = size(bands)

    parts, labels, tracks = _core(bands, width, assembly.rails)
    for side, x in zip(sides, (_HEADER_X, width - _HEADER_X - _HEADER_PITCH), strict=True):
        top = CORNER
        for connector in side:
            header, pin_names = _header(
                connector, x, top + _ABOVE_A_CONNECTOR, assembly.circuit.rails
            )
            parts.append(header)
            labels += pin_names
            top += _connector_height(connector)
    corners = [(x, y) for y in (0, height - CORNER) for x in (0, width - CORNER)]
    for hole, (x, y) in zip(assembly.holes, corners, strict=True):
        parts.append(Placed(hole, GRID * (x + CORNER / 2), GRID * (y + CORNER / 2), 0, None))
    room = int(GRID * (width - 2 * CORNER) / (2 * TEXT_WIDTH))  # a letter is at most twice as wide
    labels.append(Label(assembly.title[:room], GRID * width / 2, GRID * CORNER / 2))
    layout = Layout(
        width=GRID * width, height=GRID * height, parts=tuple(parts), labels=tuple(labels)
    )
    return layout, tracks


def _foldings(sections: Sequence[_Band]) -> Iterator[list[_Band]]:
    """Yield ways to fill bands of various widths. A section is split only if it is wider."""
    total = sum(map(_width, sections))
    widest_tile = max(entry.width for section in sections for entry in section)
    tallest = max(2 * _reach(section) for section in sections)
    square = (total * tallest) ** 0.5
    widths = {ceil(square * (0.5 + fold / _FOLDS_TRIED)) for fold in range(_FOLDS_TRIED)}
    for width in sorted(widths | set(map(_width, sections))):
        bands: list[_Band] = [[]]
        for section in sections:
            pieces = [section] if _width(section) <= width else [[entry] for entry in section]
            for piece in pieces:
                if _width(bands[-1]) + _width(piece) > max(width, widest_tile):
                    bands.append([])
                bands[-1] += piece
        yield bands


def _width(band: _Band) -> int:
    return sum(entry.width for entry in band)


def _reach(band: _Band) -> int:
    return max(entry.tile.reach for entry in band)


def _core(
    bands: Sequence[_Band], width: int, rails: tuple[str, str]
) -> tuple[list[Placed], list[Label], list[Track]]:
    """Place the bands. Each rail is a comb, whose spine runs down one side of them."""
    parts: list[Placed] = []
    labels, tracks = [], []
    spines = GRID * (_SIDE - _SPINE_INSET), GRID * (width - _SIDE + _SPINE_INSET)
    teeth: tuple[list[float], list[float]] = [], []
    top, layer = CORNER, SIGNAL_LAYERS[TOP]
    for band in bands:
        left, y = _SIDE + 2 * ((width - 2 * _SIDE - _width(band)) // 4), GRID * (top + _reach(band))
        on_rails: list[Placed] = []
        for entry in band:
            if entry.title:
                labels.append(
                    Label(entry.title[:_LONGEST_TITLE_ON_A_BAND], GRID * (left + 1), y, 90)
                )
            left += entry.width
            x = GRID * (left - entry.tile.width)
            parts += [part.moved(x, y) for part in entry.tile.parts]
            on_rails += [part.moved(x, y) for part in entry.tile.on_rails]
        top += 2 * _reach(band) + _BETWEEN_BANDS

        for rail, spine, ys, rail_y in zip(rails, spines, teeth, (y + GRID, y - GRID), strict=True):
            taps = [pad for part in on_rails for net, pad in part.pads() if net == rail]
            if taps:
                farthest = max((pad.x for pad in taps), key=lambda x: abs(x - spine))
                tracks.append(Track(rail, layer, (spine, rail_y), (farthest, rail_y), RAIL))
                tracks += [Track(rail, layer, p[:2], (p.x, rail_y), _PIN_TRACK) for p in taps]
                ys.append(rail_y)
    for rail, spine, ys in zip(rails, spines, teeth, strict=True):
        if len(ys) > 1:
            tracks.append(Track(rail, layer, (spine, ys[0]), (spine, ys[-1]), SPINE))
    return parts, labels, tracks


def _connector_height(connector: Connector) -> int:
    rows = len({pad.y for pad in connector.component.footprint.pads})
    return _ABOVE_A_CONNECTOR + _HEADER_PITCH * rows


def _header(
    connector: Connector, x: int, y: int, supplies: Mapping[str, float]
) -> tuple[Placed, list[Label]]:
    """Place a header by its pin 1, and label it with its purpose, its nets and supply voltages."""
    component, left, top = connector.component, GRID * x, GRID * y
    middle = left + component.footprint.pads[-1].x / 2
    header = Placed(component, left, top, 0, Label(component.designator, middle, top - 7 * GRID))
    labels = [Label(connector.purpose, middle, top - 4 * GRID)]
    for net, pad in header.pads():
        if pad.x == left:
            labels.append(Label(str(net), pad.x - _PIN_NAME_GAP, pad.y, justify="right"))
        else:
            labels.append(Label(str(net), pad.x + _PIN_NAME_GAP, pad.y, justify="left"))
        if net and net in supplies:
            volts = f"{supplies[net]:+.4g}V"
            labels.append(Label(volts, pad.x + _PIN_NAME_GAP, pad.y, justify="left"))
    return header, labels
