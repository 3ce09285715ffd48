"""The voltage source: a supply, a reference, a control line or an input.

Sources also stand for the diodes and the fuses in a supply line, since a solver must know the
voltage of every supply pin.

It has no `Equations`. A source fixes its node's voltage, so solvers take that node as known.
"""

from dataclasses import dataclass
from math import inf
from textwrap import wrap
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopwire.arrays import Floats, Ints
from hopwire.devices.failures import Edit, FailureRate, drift
from hopwire.devices.parts import GROUND, Parts, Product
from hopwire.devices.roles import Role
from hopwire.devices.spice import DeckWriter, Pulse, comment, new_subcircuit, number
from hopwire.settings import engineering

PATTERN_SOURCE = "Vpattern"
"""The source that a DC sweep steps through the numbers of the patterns, from 1."""

REFERENCE_CHIP = "LT6656-1.25"
REFERENCE_CHIP_VOLTS = 1.25
REFERENCE_CHIP_SUPPLY = 1.5, 18.0
"""The least and the most that it works on, in volts. Neither is confirmed by a datasheet."""
REFERENCE_CHIP_START = 10e-3
"""The seconds that it needs after power-up. Its datasheet gives typically under 8 ms."""

ORING_DIODE = "SS34"
ORING_DROP = 0.4
ORING_MAX_VOLTS = 40.0
"""The drop of that Schottky diode, which is taken as constant, and its reverse rating. Neither is
confirmed by a datasheet."""
FUSE_AMPS = 0.063
"""A standard rating, about twice what a quad op-amp takes with 5 mA on each output."""
NO_LIMIT_VOLTS = 1e6
"""The size of the `value` of a sound fuse or pair of diodes, which passes any voltage."""

_LINK_NOUNS = {Role.ORING: "pair of diodes", Role.FUSE: "fuse"}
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


def _oring_definition() -> Any:
    """Return the subcircuit of two diodes, which takes the rail's `sign` and the `most` volts."""
    pair = new_subcircuit("oring", "one", "other", "out", sign=1, most=0)
    comment(pair, f"Two {ORING_DIODE} with a constant drop, from two supplies to one rail")
    passed = f"uramp(max({{sign}}*V(one), {{sign}}*V(other)) - {number(ORING_DROP)})"
    pair.B(1, "out", 0, v=f"{{sign}}*min({{most}}, {passed})")
    return pair


def _lost(_: float | None) -> Edit:
    return Edit.to(0)


@dataclass(frozen=True, eq=False)
class Sources(Parts):
    """`value` volts from `node` to ground. A stimulus may pulse a source, or multiply it.

    One that has a `supply` is on the board, and that node must be on a steady source. It is a
    reference chip, whose output stays below its supply, unless its role makes it a *link*: a fuse,
    or a pair of diodes from its `supply` and its `backup`. A link passes on what it is fed with,
    up to its `value`, which only a fault brings within reach.
    """

    letter, noun, plural, unit, rank = "V", "source", "sources", "V", 3
    pins = ("node", "supply")
    defaults: ClassVar = {"supply": GROUND, "backup": GROUND}
    fault_modes: ClassVar = {"drift": drift, "lost": _lost}
    failure_rate = FailureRate(5, {"lost": 1})
    is_driver = True

    node: Ints
    supply: Ints
    backup: Ints
    """A node. It is not among the `pins`, because stored fingerprints cover all of those."""
    value: Floats

    @property
    def chips(self) -> Ints:
        """The rows of the reference chips."""
        return np.setdiff1d(np.flatnonzero(self.supply != GROUND), self.links)

    @property
    def links(self) -> Ints:
        """The rows of the fuses and of the pairs of diodes."""
        return self.rows(*_LINK_NOUNS)

    def rows_on(self, nodes: Ints) -> Ints:
        """Return the row of the source that holds each of some nodes."""
        return np.asarray((nodes[:, None] == self.node).argmax(axis=1))

    @property
    def volts(self) -> Floats:
        """What each source gives, which is less than its value if it lacks the supply for that."""
        if not self.supply.any():
            return self.value
        volts = np.array(self.value, order="C")
        pairs, fuses, chips = self.rows(Role.ORING), self.rows(Role.FUSE), self.chips

        sign = np.sign(volts[..., pairs])
        one, other = (volts[..., self.rows_on(ends[pairs])] for ends in (self.supply, self.backup))
        passed = np.maximum(np.maximum(sign * one, sign * other) - ORING_DROP, 0)
        volts[..., pairs] = sign * np.minimum(np.abs(volts[..., pairs]), passed)

        most = np.abs(volts[..., fuses])
        volts[..., fuses] = np.clip(volts[..., self.rows_on(self.supply[fuses])], -most, most)

        most = np.maximum(volts[..., self.rows_on(self.supply[chips])] - _DROPOUT_VOLTS, 0)
        volts[..., chips] = np.minimum(volts[..., chips], most)
        volts.flags.writeable = False
        return volts

    def noun_of(self, row: int) -> str:
        return _LINK_NOUNS.get(Role(self.role[row]), self.noun)

    def describe(self, row: int, digits: int = 4) -> str:
        if self.role[row] == Role.ORING:
            return f"2 × {ORING_DIODE}"
        if self.role[row] == Role.FUSE:
            return engineering(FUSE_AMPS, "A", digits)
        return super().describe(row, digits)

    def bought_rows(self) -> Ints:
        """Return the references and the links. All the others come from off the board."""
        return self.rows(Role.REFERENCE, *_LINK_NOUNS)

    def product(self, row: int) -> Product | None:
        if self.role[row] == Role.ORING:
            return Product(ORING_DIODE, max_supply=ORING_MAX_VOLTS)
        if self.role[row] == Role.FUSE or self.supply[row] == GROUND:
            return None
        least, most = REFERENCE_CHIP_SUPPLY
        return Product(REFERENCE_CHIP, min_supply=least, max_supply=most)

    def bom_groups(self) -> NDArray[Any]:
        return np.where(np.isin(self.role, list(_LINK_NOUNS)), 0, super().bom_groups())

    def bom_value(self, row: int) -> tuple[float | str, str]:
        if self.role[row] == Role.ORING:
            return self.describe(row), ""
        if self.role[row] == Role.FUSE:
            return FUSE_AMPS, "A"
        return (REFERENCE_CHIP, "") if self.supply[row] != GROUND else super().bom_value(row)

    def model_fingerprint(self) -> bytes:
        return self.backup.astype("<i4").tobytes() if self.backup.any() else b""

    def write_spice(self, deck: DeckWriter) -> None:
        if self.chips.size:
            deck.spice.subcircuit(reference_chip_definition())
        if self.backup.any():
            deck.spice.subcircuit(_oring_definition())
        super().write_spice(deck)

    def write_part(self, deck: DeckWriter, row: int) -> None:
        name, node, volts = self.deck_name(row), deck.nodes[self.node[row]], self.value[row]
        if self.role[row] in _LINK_NOUNS:
            self._write_link(deck, row)
            return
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

    def _write_link(self, deck: DeckWriter, row: int) -> None:
        """Write a link with a source of 0 V in its line, which measures its current."""
        name, limit = self.deck_name(row), self.value[row]
        node, supply, backup = deck.names(self.node[row], self.supply[row], self.backup[row])
        if self.role[row] == Role.ORING:
            sign, joint = number(np.sign(limit)), f"{name}joint"
            deck.spice.X(name, "oring", supply, backup, joint, sign=sign, most=number(abs(limit)))
            deck.spice.V(name[1:], node, joint, 0)
        elif abs(limit) > abs(self.volts[row]):
            deck.spice.V(name[1:], node, supply, 0)
        else:  # the fuse has blown
            deck.spice.V(name[1:], node, 0, number(self.volts[row]))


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
