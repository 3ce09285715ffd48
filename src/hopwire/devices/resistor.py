"""The resistor.

It has no `Equations`. Resistors outnumber all other parts a hundredfold, so every solver takes them
as its constant linear network.
"""

from dataclasses import dataclass
from typing import ClassVar

from hopwire.arrays import Floats, Ints
from hopwire.devices.failures import SHORT_OHMS, Edit, FailureRate, drift, open_resistance
from hopwire.devices.parts import Parts
from hopwire.devices.roles import Signal
from hopwire.devices.spice import DeckWriter, number


def _short(ohms: float | None) -> Edit:
    return Edit.to(ohms or SHORT_OHMS)


@dataclass(frozen=True, eq=False)
class Resistors(Parts):
    """`value` ohms from node `a`, which the resistor feeds, to node `b`, which drives it."""

    letter, noun, plural, unit, rank = "R", "resistor", "resistors", "Ω", 0
    pins = ("a", "b")
    defaults: ClassVar = {"signal": Signal.NONE, "sign": 0}
    fault_modes: ClassVar = {"open": open_resistance, "short": _short, "drift": drift}
    failure_rate = FailureRate(0.5, {"open": 0.6, "short": 0.05, "drift": 0.35})

    a: Ints
    b: Ints
    value: Floats
    signal: Ints
    """The index of the signal whose weight it implements in its block, or else a `Signal`."""
    sign: Ints
    """For a weight, 1 if it hangs on the signal itself, and −1 if on the signal's inverse."""

    def amps_at_rest(self, *volts: Floats) -> Floats:
        a, b = volts
        return (a - b) / self.value

    def write_part(self, deck: DeckWriter, row: int) -> None:
        ends = deck.names(self.a[row], self.b[row])
        deck.spice.R(self.deck_name(row)[1:], *ends, number(self.value[row]))
