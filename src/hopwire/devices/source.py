"""The voltage source: a supply, a reference, a control line or an input.

It has no `Equations`. A source fixes its node's voltage, so solvers take that node as known.
"""

from dataclasses import dataclass
from math import inf
from textwrap import wrap
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats, Ints
from hopwire.devices.failures import Edit, FailureRate, drift
from hopwire.devices.parts import GROUND, Parts, Product
from hopwire.devices.roles import Role
from hopwire.devices.spice import DeckWriter, Pulse, comment, new_subcircuit, number

PATTERN_SOURCE = "Vpattern"
"""The source that a DC sweep steps through the numbers of the patterns, from 1."""

REFERENCE_CHIP = "LT6656-1.25"
REFERENCE_CHIP_VOLTS = 1.25
REFERENCE_CHIP_SUPPLY = 1.5, 18.0
"""The least and the most that it works on, in volts. Neither is confirmed by a datasheet."""
REFERENCE_CHIP_START = 10e-3
"""The seconds that it needs after power-up. Its datasheet gives typically under 8 ms."""

_DROPOUT_VOLTS = REFERENCE_CHIP_SUPPLY[0] - REFERENCE_CHIP_VOLTS
_EDGE = 1e-3
"""The rise and fall time of a pulse as a share of its width, or of its delay if it has no end."""
_PATTERN_EDGE = 1e-4
"""The time from one pattern to the next, as a share of the time that each is held."""
_PLATEAU = 0.25
"""In a DC sweep, an input is level this far on either side of each pattern's number.

Without that, Newton's first guess at the next pattern would be far out.
"""
_LINE_WIDTH = 90


def reference_chip_definition() -> Any:
    """Return the subcircuit of the reference chip, which takes the parameter `volts`."""
    chip = new_subcircuit("reference", "supply", "out", volts=0)
    comment(chip, f"{REFERENCE_CHIP}, which falls with its supply")
    chip.B(1, "out", 0, v=f"min({{volts}}, uramp(V(supply) - {number(_DROPOUT_VOLTS)}))")
    return chip


def _lost(_: float | None) -> Edit:
    return Edit.to(0)


@dataclass(frozen=True, eq=False)
class Sources(Parts):
    """`value` volts from `node` to ground. A stimulus may pulse a source, or multiply it.

    One that has a `supply` is a reference chip on the board. That node must be on a steady source,
    and the chip's output stays below it.
    """

    letter, noun, plural, unit, rank = "V", "source", "sources", "V", 3
    pins = ("node", "supply")
    defaults: ClassVar = {"supply": GROUND}
    fault_modes: ClassVar = {"drift": drift, "lost": _lost}
    failure_rate = FailureRate(5, {"lost": 1})
    is_driver = True

    node: Ints
    supply: Ints
    value: Floats

    @property
    def volts(self) -> Floats:
        """What each source gives, which is less than its value if it lacks the supply for that."""
        chips = np.flatnonzero(self.supply != GROUND)
        if not chips.size:
            return self.value
        feeding = (self.supply[chips, None] == self.node).argmax(axis=1)
        most = np.maximum(self.value[..., feeding] - _DROPOUT_VOLTS, 0)
        return self.changed(chips, value=np.minimum(self.value[..., chips], most)).value

    def bought_rows(self) -> Ints:
        """Return the references. The supplies, logic lines and inputs come from off the board."""
        return self.rows(Role.REFERENCE)

    def product(self, row: int) -> Product | None:
        if self.supply[row] == GROUND:
            return None
        least, most = REFERENCE_CHIP_SUPPLY
        return Product(REFERENCE_CHIP, min_supply=least, max_supply=most)

    def bom_value(self, row: int) -> tuple[float | str, str]:
        return (REFERENCE_CHIP, "") if self.supply[row] != GROUND else super().bom_value(row)

    def write_spice(self, deck: DeckWriter) -> None:
        if self.supply.any():
            deck.spice.subcircuit(reference_chip_definition())
        super().write_spice(deck)

    def write_part(self, deck: DeckWriter, row: int) -> None:
        name, node, volts = self.deck_name(row), deck.nodes[self.node[row]], self.value[row]
        if self.supply[row] != GROUND:
            supply = deck.nodes[self.supply[row]]
            deck.spice.X(name, "reference", supply, node, volts=number(volts))
            return
        if row in deck.preludes:
            ends, earlier = deck.preludes[row]
            pulse = deck.pulses.get(row, Pulse())
            deck.spice.V(name[1:], node, 0, _staircase(ends, np.append(earlier, volts), pulse))
            return
        if row not in deck.patterns:
            deck.spice.V(name[1:], node, 0, _pulse(volts, deck.pulses.get(row, Pulse())))
            return
        count = len(deck.patterns[row])
        levels = np.repeat(volts * deck.patterns[row], 2)
        pattern_numbers = np.arange(1, count + 1)[:, None]
        if deck.stop is None:
            if row == min(deck.patterns):
                deck.spice.V(PATTERN_SOURCE.removeprefix("V"), "pattern", 0, 1)
            corners = np.ravel(pattern_numbers + np.array([-_PLATEAU, _PLATEAU]))
            table = _table(corners, levels, separator=", ")
            deck.spice.B(name, node, 0, v=f"pwl(V(pattern), {table})")
        else:
            corners = np.ravel(pattern_numbers + np.array([_PATTERN_EDGE - 1, 0]))
            table = _table(corners * deck.stop / count, levels, separator=" ")
            deck.spice.V(name[1:], node, 0, f"PWL(0 0 {table})")


def _pulse(volts: float, pulse: Pulse) -> str:
    on, off = pulse
    if on == 0 and off == inf:
        return number(volts)
    edge = _EDGE * (on if off == inf else off - on)
    corners = [0, volts] if on == 0 else [on, 0, on + edge, volts]
    if off != inf:
        corners += [off - edge, volts, off, 0]
    return f"PWL({' '.join(map(number, corners))})"


def _staircase(ends: Floats, levels: Floats, pulse: Pulse) -> str:
    """Return a source that has each level until its end, and the last for good, within a pulse."""
    starts = np.unique([0.0, *ends, *(time for time in pulse if time < inf)])
    is_on = (pulse.on <= starts) & (starts < pulse.off)
    volts = np.where(is_on, levels[np.searchsorted(ends, starts, side="right")], 0.0)
    times = np.column_stack([starts, starts + _EDGE * np.diff(starts).min()]).ravel()
    return f"PWL({_table(times, np.append(volts[0], np.repeat(volts, 2)[:-1]), separator=' ')})"


def _table(xs: ArrayLike, ys: ArrayLike, separator: str) -> str:
    """Return pairs of numbers as text, wrapped with SPICE's continuation mark."""
    text = separator.join(map(number, np.column_stack([xs, ys]).ravel().tolist()))
    return "\n+ ".join(wrap(text, _LINE_WIDTH, break_on_hyphens=False))
