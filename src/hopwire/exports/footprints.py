"""The land patterns of the parts, in millimetres, with y downwards.

Each has the name and the orientation of its counterpart in KiCad's library, so that an assembly
house's rotations and KiCad's 3D models fit it.
"""

from typing import NamedTuple

LIBRARY = "hopwire"

_SOIC_PITCH, _SOIC_ROW, _SOIC_PAD = 1.27, 2.475, (1.95, 0.6)
_HEADER_PITCH, _HEADER_PAD, _HEADER_DRILL = 2.54, 1.6, 1.0
_MARK_GAP = 0.3
"""From a pad to the middle of the line that marks a cathode or a first pin."""
_END_MARK = 0.8
"""Half the line at each end of a SOIC. It stops well short of the mark of the first pin."""

Point = tuple[float, float]
Line = tuple[Point, Point]


class Pad(NamedTuple):
    """A pad. The first of a footprint is its pin 1."""

    x: float
    y: float
    width: float
    height: float
    shape: str = "roundrect"
    drill: float = 0.0


class Box(NamedTuple):
    """An upright rectangle."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> "Box":
        """Return the box of some size that has a given middle."""
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    def grown(self, margin: float) -> "Box":
        """Return the box with a margin on every side."""
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)


class Footprint(NamedTuple):
    """A part's pads, and the outline of its body."""

    name: str
    package: str
    """What a bill of materials calls it."""
    pads: tuple[Pad, ...]
    body: Box
    marks: tuple[Line, ...] = ()
    """The lines of its silkscreen."""
    model_folder: str | None = None
    """Where KiCad keeps the 3D model of the same name."""
    hole: float = 0.0
    """The diameter of a plain hole at its origin."""

    @property
    def extent(self) -> Box:
        """The least box that holds its body and its pads."""
        boxes = [self.body, *(Box.around(*pad[:4]) for pad in self.pads)]
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return Box(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def link(self) -> str:
        """Its name with that of its library."""
        return f"{LIBRARY}:{self.name}"


class _ChipSize(NamedTuple):
    metric: str
    body: Point
    pad_x: float
    pad: Point


_CHIP_SIZES = {
    "0603": _ChipSize("1608", (1.6, 0.8), 0.8, (0.85, 0.95)),
    "0805": _ChipSize("2012", (2.0, 1.25), 0.93, (1.0, 1.4)),
    "1206": _ChipSize("3216", (3.2, 1.6), 1.47, (1.14, 1.8)),
    "2010": _ChipSize("5025", (5.0, 2.5), 2.3, (1.25, 2.65)),
    "2512": _ChipSize("6332", (6.3, 3.2), 2.95, (1.25, 3.35)),
}
_CHIP_FOLDERS = {"R": "Resistor_SMD", "C": "Capacitor_SMD", "Fuse": "Fuse"}
_SOIC_LENGTHS = {8: 4.9, 14: 8.7, 16: 9.9}


def chip(kind: str, size: str) -> Footprint:
    """Return the footprint of a chip ``R``, ``C`` or ``Fuse``, in a size such as 0603."""
    metric, body, x, pad = _CHIP_SIZES[size]
    pads = Pad(-x, 0, *pad), Pad(x, 0, *pad)
    name = f"{kind}_{size}_{metric}Metric"
    return Footprint(name, size, pads, Box.around(0, 0, *body), (), _CHIP_FOLDERS[kind])


def _diode(package: str, body: Point, x: float, pad: Point, mark: float) -> Footprint:
    """Pin 1 is the cathode, which has a bar of the length `mark` behind it."""
    pads, behind = (Pad(-x, 0, *pad), Pad(x, 0, *pad)), -x - pad[0] / 2 - _MARK_GAP
    bar = (behind, -mark / 2), (behind, mark / 2)
    return Footprint(f"D_{package}", package, pads, Box.around(0, 0, *body), (bar,), "Diode_SMD")


def _two_rows(count: int, pitch: float, row: float, pad: Point) -> tuple[Pad, ...]:
    """Return pads that count down the left side, and up the right."""
    heights = [pitch * (place - (count / 2 - 1) / 2) for place in range(count // 2)]
    return *(Pad(-row, y, *pad) for y in heights), *(Pad(row, -y, *pad) for y in heights)


def _first_pin_mark(pad: Pad) -> Line:
    above = pad.y - pad.height / 2 - _MARK_GAP
    return (pad.x - pad.width / 2, above), (pad.x + pad.width / 2, above)


def soic(pins: int) -> Footprint:
    """Return the footprint of a narrow SOIC."""
    pads, length = _two_rows(pins, _SOIC_PITCH, _SOIC_ROW, _SOIC_PAD), _SOIC_LENGTHS[pins]
    body = Box.around(0, 0, 3.9, length)
    ends = [((-_END_MARK, y), (_END_MARK, y)) for y in (body.top, body.bottom)]
    name = f"SOIC-{pins}_3.9x{length}mm_P1.27mm"
    return Footprint(
        name, f"SOIC-{pins}", pads, body, (_first_pin_mark(pads[0]), *ends), "Package_SO"
    )


def header(columns: int, rows: int) -> Footprint:
    """Return the footprint of a pin header, whose pins count along each row in turn."""
    pads = tuple(
        Pad(
            _HEADER_PITCH * column,
            _HEADER_PITCH * row,
            _HEADER_PAD,
            _HEADER_PAD,
            "circle" if row or column else "rect",
            _HEADER_DRILL,
        )
        for row in range(rows)
        for column in range(columns)
    )
    body = Box(0, 0, pads[-1].x, pads[-1].y).grown(_HEADER_PITCH / 2)
    corners = [(body.left, body.top), (body.right, body.top)]
    corners += [(body.right, body.bottom), (body.left, body.bottom)]
    outline = tuple(zip(corners, [*corners[1:], corners[0]], strict=True))
    name = f"PinHeader_{columns}x{rows:02}_P2.54mm_Vertical"
    package = f"header {columns}x{rows} 2.54 mm"
    return Footprint(name, package, pads, body, outline, "Connector_PinHeader_2.54mm")


_TSOT_PADS = _two_rows(6, 0.95, 1.14, (1.32, 0.6))
TSOT_23_6 = Footprint(
    "TSOT-23-6",
    "TSOT-23-6",
    _TSOT_PADS,
    Box.around(0, 0, 1.6, 2.9),
    (_first_pin_mark(_TSOT_PADS[0]),),
    "Package_TO_SOT_SMD",
)
SOD_323 = _diode("SOD-323", (1.7, 1.25), 1.05, (0.6, 0.5), mark=0.8)
SMA = _diode("SMA", (4.3, 2.6), 2.0, (2.5, 1.8), mark=2.4)
TEST_PAD = Footprint(
    "TestPoint_Pad_D1.0mm", "pad", (Pad(0, 0, 1.0, 1.0, "circle"),), Box.around(0, 0, 1.0, 1.0)
)
M3_HOLE = Footprint("MountingHole_3.2mm_M3", "M3", (), Box.around(0, 0, 6.4, 6.4), hole=3.2)
