"""A real analog switch: a logic input, an on-resistance, leakage and charge injection.

As the logic input falls, the channel opens first, and then the gate falls. The gate's charge thus
stays on both ends of the open switch, however quick the edge is.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.devices.equations import Equations, Numbers, Stamp, State, kernel
from hopwire.devices.parts import ROOM_TEMPERATURE
from hopwire.devices.spice import comment, new_subcircuit, number

PINS = ("a", "b", "control", "high", "low")

_LOGIC_LOW, _LOGIC_THRESHOLD, _LOGIC_HIGH = 0.8, 1.4, 2.4
"""TTL levels, in volts. The gate moves between the first two, and the channel between the last."""
_USUAL_LOGIC_SUPPLY = 3.3
_VOLTS_PAST_THE_SUPPLY = 0.3
"""A logic input may be this far above the switch's supply before its protection conducts."""
_LEAKAGE_DOUBLES_EVERY = 10
"""In kelvins."""


@dataclass(frozen=True)
class AnalogSwitch:
    """A quad switch, by its datasheet figures. Each of its units is closed by a logic high."""

    name: str
    resistance: float
    """The on-resistance in ohms, towards the low end of the supplies that it is chosen for."""
    leakage: float
    """The most that flows through an open switch at room temperature, in amperes."""
    charge: float
    """What opening takes from each end, in coulombs."""
    min_supply: float
    max_supply: float
    """The operating range, in volts across the supply pins."""
    channels: int = 4

    def leakage_at(self, temperature: Floats) -> Floats:
        """Return the leakage at some temperatures in °C."""
        doublings = (temperature - ROOM_TEMPERATURE) / _LEAKAGE_DOUBLES_EVERY
        return np.asarray(self.leakage * 2**doublings)

    def spice_definition(self, name: str) -> Any:
        """Return its subcircuit, which takes the parameters `ron`, `level` and `leakage`."""
        sub = new_subcircuit(name, *PINS, ron=1, level=0, leakage=0)
        comment(sub, f"{self.name}: the channel, and the gate that injects its charge")
        closed = _spice_ramp(_LOGIC_THRESHOLD, _LOGIC_HIGH)
        sub.B("channel", "a", "b", i=f"(V(a,b) - {{level}})*{closed}/{{ron}} + {{leakage}}")
        sub.B("gate", "gate", 0, v=_spice_ramp(_LOGIC_LOW, _LOGIC_THRESHOLD))
        for end in ("a", "b"):
            sub.C(end, "gate", end, number(self.charge))
        return sub


# Vishay's datasheet 70053, Rev. H, gives a typical 50 Ω, 80 pA and −1 pC, and logic limits of 0.8 V
# and 2.4 V. The resistance on low supplies, the most leakage and the supply range are unconfirmed.
_DG442 = AnalogSwitch(
    "DG442", resistance=100, leakage=0.5e-9, charge=1e-12, min_supply=9, max_supply=40
)
# Maxim's datasheet 19-1136, Rev. 6, gives the leakage, the supply range, at most 100 Ω on ±5 V, and
# the same logic limits there. The resistance on lower supplies and the charge are unconfirmed.
_MAX4522 = AnalogSwitch(
    "MAX4522", resistance=200, leakage=1e-9, charge=1e-12, min_supply=4, max_supply=12
)
SWITCHES = _DG442, _MAX4522
_HIGH_VOLTAGE_FROM = 5.5
"""In volts either side of ground. Both parts have room for their supplies' tolerance there."""


def switch_for(supply: float) -> AnalogSwitch:
    """Return the part that suits supplies of ± `supply` volts. Both have the same pinout."""
    return _DG442 if supply > _HIGH_VOLTAGE_FROM else _MAX4522


def logic_volts(supply: float) -> float:
    """Return the level of a logic high for a switch on ± `supply` volts."""
    usual = min(_USUAL_LOGIC_SUPPLY, supply)
    return max(usual, min(_LOGIC_HIGH, supply + _VOLTS_PAST_THE_SUPPLY))


def amps_at_rest(across: Floats, control: Floats, ohms: Floats, leakage: Floats) -> Floats:
    """Return the current through switches that have `across` volts beyond their `level`."""
    return across * np.interp(control, [_LOGIC_THRESHOLD, _LOGIC_HIGH], [0, 1]) / ohms + leakage


def gate_volts(control: Floats) -> Floats:
    """Return the voltage of the gate, with the logic input at `control` volts."""
    return np.interp(control, [_LOGIC_LOW, _LOGIC_THRESHOLD], [0, 1])


def _spice_ramp(start: float, end: float) -> str:
    return f"min(uramp(V(control) - {number(start)})/{number(end - start)}, 1)"


class AnalogSwitchParameters(NamedTuple):
    """The numbers of one switch on one board, at its temperature."""

    value: float
    level: float
    leakage: float
    charge: float


@kernel
def _ramp(control: float, start: float, end: float) -> float:
    return min(max((control - start) * (1 / (end - start)), 0.0), 1.0)


@kernel
def _stamp(p: AnalogSwitchParameters, volts: Numbers, slopes: Numbers, rate: float) -> Stamp:
    a, b, control, gate = volts
    a_slope, b_slope = slopes
    siemens = _ramp(control, _LOGIC_THRESHOLD, _LOGIC_HIGH) / p.value
    amps = (a - b - p.level) * siemens + p.leakage
    gate_error = gate - _ramp(control, _LOGIC_LOW, _LOGIC_THRESHOLD)
    to_gate = p.charge * rate  # the gate swings by 1 V, so its capacitance equals its charge
    return (
        (amps + p.charge * a_slope, -amps + p.charge * b_slope, 0.0, gate_error),
        (siemens + to_gate, -siemens, -to_gate, -siemens, siemens + to_gate, -to_gate, 1.0),
    )


EQUATIONS = Equations(
    parameters=AnalogSwitchParameters,
    pins=("a", "b", "control"),
    inner=("gate",),
    couplings=(
        *((end, terminal) for end in ("a", "b") for terminal in ("a", "b", "gate")),
        ("gate", "gate"),
    ),
    stamp=_stamp,
    states=(State("a", "gate"), State("b", "gate")),
)
