"""The voltage source: a supply, a reference, a control line or an input.

It has no `Equations`. A source fixes its node's voltage, so solvers take that node as known.
"""

from dataclasses import dataclass
from math import inf
from textwrap import wrap
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats, Ints
from hopwire.devices.failures import Edit, FailureRate, drift
from hopwire.devices.parts import Parts
from hopwire.devices.spice import DeckWriter, Pulse, number

PATTERN_SOURCE = "Vpattern"
"""The source that a DC sweep steps through the numbers of the patterns, from 1."""

_EDGE = 1e-3
"""The rise and fall time of a pulse as a share of its width, or of its delay if it has no end."""
_PATTERN_EDGE = 1e-4
"""The time from one pattern to the next, as a share of the time that each is held."""
_PLATEAU = 0.25
"""In a DC sweep, an input is level this far on either side of each pattern's number.

Without that, Newton's first guess at the next pattern would be far out.
"""
_LINE_WIDTH = 90


def _lost(_: float | None) -> Edit:
    return Edit.to(0)


@dataclass(frozen=True, eq=False)
class Sources(Parts):
    """`value` volts from `node` to ground. A stimulus may pulse a source, or multiply it."""

    letter, noun, plural, unit, rank = "V", "source", "sources", "V", 3
    pins = ("node",)
    fault_modes: ClassVar = {"drift": drift, "lost": _lost}
    failure_rate = FailureRate(5, {"lost": 1})
    is_driver = True

    node: Ints
    value: Floats

    def write_part(self, deck: DeckWriter, row: int) -> None:
        node, volts = deck.nodes[self.node[row]], self.value[row]
        if row not in deck.patterns:
            deck.spice.V(row + 1, node, 0, _pulse(volts, deck.pulses.get(row, Pulse())))
            return
        count = len(deck.patterns[row])
        levels = np.repeat(volts * deck.patterns[row], 2)
        pattern_numbers = np.arange(1, count + 1)[:, None]
        if deck.stop is None:
            if row == min(deck.patterns):
                deck.spice.V(PATTERN_SOURCE.removeprefix("V"), "pattern", 0, 1)
            corners = np.ravel(pattern_numbers + np.array([-_PLATEAU, _PLATEAU]))
            table = _table(corners, levels, separator=", ")
            deck.spice.B(self.designator(row), node, 0, v=f"pwl(V(pattern), {table})")
        else:
            corners = np.ravel(pattern_numbers + np.array([_PATTERN_EDGE - 1, 0]))
            table = _table(corners * deck.stop / count, levels, separator=" ")
            deck.spice.V(row + 1, node, 0, f"PWL(0 0 {table})")


def _pulse(volts: float, pulse: Pulse) -> str:
    on, off = pulse
    if on == 0 and off == inf:
        return number(volts)
    edge = _EDGE * (on if off == inf else off - on)
    corners = [0, volts] if on == 0 else [on, 0, on + edge, volts]
    if off != inf:
        corners += [off - edge, volts, off, 0]
    return f"PWL({' '.join(map(number, corners))})"


def _table(xs: ArrayLike, ys: ArrayLike, separator: str) -> str:
    """Return pairs of numbers as text, wrapped with SPICE's continuation mark."""
    text = separator.join(map(number, np.column_stack([xs, ys]).ravel().tolist()))
    return "\n+ ".join(wrap(text, _LINE_WIDTH, break_on_hyphens=False))
