"""The analog switch."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.devices.equations import Equations, Numbers, Stamp, kernel
from hopwire.devices.failures import FailureRate, open_resistance, shunt
from hopwire.devices.parts import Parts
from hopwire.devices.spice import DeckWriter, new_subcircuit, number

CLOSED_VOLTS = 1.0
"""The control voltage that closes a switch. Its conductance is in proportion to the control."""
_LEAKAGE_SIEMENS = 1e-11


class SwitchParameters(NamedTuple):
    value: float
    level: float


@kernel
def _amps(across: Any, control: Any, ohms: Any, level: Any) -> Any:
    """Return the current through a switch, for numbers or for arrays of them."""
    return (across - level) * control / ohms + _LEAKAGE_SIEMENS * across


@kernel
def _stamp(p: SwitchParameters, volts: Numbers, slopes: Numbers, rate: float) -> Stamp:
    a, b, control = volts
    amps = _amps(a - b, control, p.value, p.level)
    siemens = control / p.value + _LEAKAGE_SIEMENS
    by_control = (a - b - p.level) / p.value
    return (amps, -amps, 0.0), (siemens, -siemens, by_control, -siemens, siemens, -by_control)


EQUATIONS = Equations(
    parameters=SwitchParameters,
    pins=("a", "b", "control"),
    couplings=tuple((end, pin) for end in ("a", "b") for pin in ("a", "b", "control")),
    stamp=_stamp,
)


@dataclass(frozen=True, eq=False)
class Switches(Parts):
    """Switches that are closed while node `control` is at 1 V, and open at 0 V.

    A closed switch pulls node `a` to `level` volts above node `b`, through `value` ohms.
    """

    letter, noun, plural, unit, rank = "S", "switch", "switches", "Ω", 4
    pins = ("a", "b", "control")
    defaults: ClassVar = {"level": 0.0}
    equations = EQUATIONS
    fault_modes: ClassVar = {"open": open_resistance, "short": shunt}
    failure_rate = FailureRate(5, {"open": 0.5, "short": 0.5})
    has_tolerance = False

    a: Ints
    b: Ints
    control: Ints
    value: Floats
    level: Floats

    def amps_at_rest(self, *volts: Floats) -> Floats:
        a, b, control = volts
        return np.asarray(_amps(a - b, control, self.value, self.level))

    def write_spice(self, deck: DeckWriter) -> None:
        if len(self):
            switch = new_subcircuit("switch", *self.pins, ron=1, level=0)
            closed = "(V(a,b) - {level})*V(control)/{ron}"
            switch.B(1, "a", "b", i=f"{closed} + {number(_LEAKAGE_SIEMENS)}*V(a,b)")
            deck.spice.subcircuit(switch)
        super().write_spice(deck)

    def write_part(self, deck: DeckWriter, row: int) -> None:
        nodes = deck.names(self.a[row], self.b[row], self.control[row])
        values = {"ron": number(self.value[row]), "level": number(self.level[row])}
        deck.spice.X(self.designator(row), "switch", *nodes, **values)
