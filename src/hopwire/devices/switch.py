"""The table of switches, and the ideal switch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.devices import analog_switch
from hopwire.devices.analog_switch import AnalogSwitch
from hopwire.devices.equations import Equations, InstanceGroup, Numbers, Stamp, kernel
from hopwire.devices.failures import FailureRate, open_resistance, shunt
from hopwire.devices.parts import GROUND, ROOM_TEMPERATURE, Product
from hopwire.devices.spice import DeckWriter, new_subcircuit, number
from hopwire.devices.units import GROUND_PIN, HIGH, LOW, NOT_CONNECTED, Pin, Units

CLOSED_VOLTS = 1.0
"""The control voltage that closes an ideal switch, whose conductance is in proportion to it."""
_LEAKAGE_SIEMENS = 1e-11

_A, _B, _C, _D = ((Pin("control", unit), Pin("a", unit), Pin("b", unit)) for unit in range(4))
_QUAD = (*_A, LOW, GROUND_PIN, *reversed(_B), *_C, NOT_CONNECTED, HIGH, *reversed(_D))
"""The pinout of the DG442 and the MAX4522, lettered as in KiCad. Pin `a` is the drain."""


class SwitchParameters(NamedTuple):
    value: float
    level: float
    off_siemens: float


@kernel
def _stamp(p: SwitchParameters, volts: Numbers, slopes: Numbers, rate: float) -> Stamp:
    a, b, control = volts
    amps = (a - b - p.level) * control / p.value + p.off_siemens * (a - b)
    siemens = control / p.value + p.off_siemens
    by_control = (a - b - p.level) / p.value
    return (amps, -amps, 0.0), (siemens, -siemens, by_control, -siemens, siemens, -by_control)


EQUATIONS = Equations(
    parameters=SwitchParameters,
    pins=("a", "b", "control"),
    couplings=tuple((end, pin) for end in ("a", "b") for pin in ("a", "b", "control")),
    stamp=_stamp,
)


def ideal_switch_definition() -> Any:
    """Return the subcircuit of an ideal switch, which takes the parameters `ron` and `level`."""
    switch = new_subcircuit("switch", *EQUATIONS.pins, ron=1, level=0)
    closed = "(V(a,b) - {level})*V(control)/{ron}"
    switch.B(1, "a", "b", i=f"{closed} + {number(_LEAKAGE_SIEMENS)}*V(a,b)")
    return switch


@dataclass(frozen=True, eq=False)
class Switches(Units):
    """Switches that pull node `a` to `level` volts above node `b`, through `value` ohms.

    One that has the supplies `high` and `low` is a unit of the real `part`, and node `control` is
    its logic input. Any other is ideal: closed with `closed_volts` there, and open at 0 V.
    """

    letter, noun, plural, unit, rank = "S", "switch", "switches", "Ω", 4
    pins = analog_switch.PINS
    defaults: ClassVar = {
        **Units.defaults,
        "level": 0.0,
        "high": GROUND,
        "low": GROUND,
        "temperature": ROOM_TEMPERATURE,
    }
    equations = EQUATIONS
    fault_modes: ClassVar = {"open": open_resistance, "short": shunt}
    failure_rate = FailureRate(5, {"open": 0.5, "short": 0.5})
    has_tolerance = False
    pinouts: ClassVar = {4: _QUAD}
    grounded_when_spare = ("a", "b", "control")
    without_power = open_resistance(None)

    a: Ints
    b: Ints
    control: Ints
    high: Ints
    low: Ints
    value: Floats
    level: Floats
    temperature: Floats
    part: AnalogSwitch | None = None
    closed_volts: float = CLOSED_VOLTS

    @property
    def is_real(self) -> Bools:
        """Whether each switch is a unit of `part`."""
        return np.asarray(self.high != GROUND)

    @property
    def _off_siemens(self) -> Floats:
        """The leakage of each ideal switch. One of infinite resistance is not on the board."""
        return np.where(np.isinf(self.value), 0.0, _LEAKAGE_SIEMENS)

    def chip_rows(self) -> Ints:
        return np.flatnonzero(self.is_real)

    def product(self, row: int) -> Product | None:
        part = self.part
        if part is None or not self.is_real[row]:
            return None
        return Product(part.name, None, part.channels, part.min_supply, part.max_supply)

    def bom_value(self, row: int) -> tuple[float | str, str]:
        return (self.part.name, "") if self.part and self.is_real[row] else super().bom_value(row)

    def amps_at_rest(self, *volts: Floats) -> Floats:
        a, b, control, _, _ = volts
        closed = (a - b - self.level) * control / (self.closed_volts * self.value)
        ideal = np.asarray(closed + self._off_siemens * (a - b))
        if self.part is None:
            return ideal
        leakage = self.part.leakage_at(self.temperature)
        real = analog_switch.amps_at_rest(a - b - self.level, control, self.value, leakage)
        return np.where(self.is_real, real, ideal)

    def gate_charge(self, control: Floats) -> Floats:
        """Return the coulombs that each gate has pushed onto either end, at these control volts."""
        charge = self.part.charge * self.is_real if self.part else 0.0
        return np.asarray(charge * analog_switch.gate_volts(control))

    def instances(self) -> Iterator[InstanceGroup]:
        ideal, real = np.flatnonzero(~self.is_real), np.flatnonzero(self.is_real)
        if ideal.size:
            values = {**self.values_of(ideal), "off_siemens": self._off_siemens[..., ideal]}
            values["value"] = self.closed_volts * values["value"]
            yield InstanceGroup(EQUATIONS, ideal, values)
        if self.part:
            leakage = self.part.leakage_at(self.temperature[real])
            values = {**self.values_of(real), "leakage": leakage, "charge": self.part.charge}
            yield InstanceGroup(analog_switch.EQUATIONS, real, values)

    def model_fingerprint(self) -> bytes:
        return self.part.name.encode() if self.part else b""

    def write_spice(self, deck: DeckWriter) -> None:
        if not self.is_real.all():
            deck.spice.subcircuit(ideal_switch_definition())
        if self.part:
            deck.spice.subcircuit(self.part.spice_definition("analog_switch"))
        super().write_spice(deck)

    def write_part(self, deck: DeckWriter, row: int) -> None:
        name, nodes = self.deck_name(row), deck.names(self.a[row], self.b[row], self.control[row])
        values = {"ron": number(self.value[row]), "level": number(self.level[row])}
        if self.part and self.high[row] != GROUND:
            nodes += deck.names(self.high[row], self.low[row])
            leakage = number(self.part.leakage_at(self.temperature)[row])
            deck.spice.X(name, "analog_switch", *nodes, **values, leakage=leakage)
        else:
            values["ron"] = number(self.closed_volts * self.value[row])
            deck.spice.X(name, "switch", *nodes, **values)
