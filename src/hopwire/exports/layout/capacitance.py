"""Each net's capacitance, from its tracks, its vias and its pins.

It is the sum of that to the plane and that to every neighbour, as if all were ground and every line
of the grid were taken. It is thus too high where a track runs by itself.
"""

from collections import defaultdict
from math import dist

from hopwire.exports.layout.board import Layout
from hopwire.exports.layout.rules import SIGNAL_LAYERS

FARADS_PER_MM = dict(zip(SIGNAL_LAYERS, (0.11e-12, 0.14e-12, 0.11e-12), strict=True))
"""For a signal's track. A test solves Laplace's equation for the stack-up, and confirms these."""
_VIA_FARADS = 0.3e-12
_PAD_FARADS = 0.4e-12
_CHIP_PIN_FARADS = 2e-12
"""An allowance for the inside of a chip, which the op-amps' models leave out."""
_HEADER_PIN_FARADS = 1e-12


def net_capacitances(layout: Layout) -> dict[str, float]:
    """Return the farads of each net. Cables, and what is on their far ends, come on top."""
    farads: dict[str, float] = defaultdict(float)
    for track in layout.tracks:
        farads[track.net] += FARADS_PER_MM[track.layer] * dist(track.start, track.end)
    for via in layout.vias:
        farads[via.net] += _VIA_FARADS
    for part in layout.parts:
        inside = _CHIP_PIN_FARADS if part.component.pinout else 0.0
        for net, pad in part.pads():
            if net:
                farads[net] += inside + (_HEADER_PIN_FARADS if pad.drill else _PAD_FARADS)
    return dict(farads)
