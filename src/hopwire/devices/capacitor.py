"""The capacitor."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.devices.equations import Equations, Numbers, Stamp, State, kernel
from hopwire.devices.failures import Edit, FailureRate, drift, shunt
from hopwire.devices.parts import Parts
from hopwire.devices.spice import DeckWriter, number
from hopwire.errors import InputError

_STRAY_FARADS = 1e-12
"""What the pads and tracks leave when a capacitor is open."""


class CapacitorParameters(NamedTuple):
    value: float


@kernel
def _stamp(p: CapacitorParameters, volts: Numbers, slopes: Numbers, rate: float) -> Stamp:
    amps, siemens = p.value * slopes[0], p.value * rate
    return (amps, -amps), (siemens, -siemens, -siemens, siemens)


EQUATIONS = Equations(
    parameters=CapacitorParameters,
    pins=("a", "b"),
    couplings=(("a", "a"), ("a", "b"), ("b", "a"), ("b", "b")),
    stamp=_stamp,
    states=(State("a", "b", scale=lambda accuracy: accuracy.resolution),),
)


def _open(ohms: float | None) -> Edit:
    if ohms:
        raise InputError("an open capacitor has no resistance; drop the value")
    return Edit.to(_STRAY_FARADS)


@dataclass(frozen=True, eq=False)
class Capacitors(Parts):
    """`value` farads. The state of a capacitor is the voltage of node `a` above node `b`."""

    letter, noun, plural, unit, rank = "C", "capacitor", "capacitors", "F", 1
    pins = ("a", "b")
    equations = EQUATIONS
    fault_modes: ClassVar = {"open": _open, "short": shunt, "drift": drift}
    failure_rate = FailureRate(1, {"short": 0.5, "open": 0.2, "drift": 0.3})

    a: Ints
    b: Ints
    value: Floats

    def amps_at_rest(self, *volts: Floats) -> Floats:
        return np.zeros_like(volts[0])

    def write_part(self, deck: DeckWriter, row: int) -> None:
        ends = deck.names(self.a[row], self.b[row])
        name, farads = self.deck_name(row)[1:], number(self.value[row])
        deck.spice.C(name, *ends, farads, ic=deck.initial_state(row))
