"""The small-signal diode, a 1N4148, with Shockley's law and its dependence on temperature.

Newton's method overshoots on an exponential. The fast engine therefore moves along the curve by an
inner unknown s, which is the junction's voltage below a knee, and grows with its current above it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import constants
from scipy.special import wrightomega

from hopwire.arrays import Floats, Ints
from hopwire.devices.arithmetic import exp, log
from hopwire.devices.equations import Equations, InstanceGroup, Numbers, Stamp, State, kernel
from hopwire.devices.failures import FailureRate, open_resistance, shunt
from hopwire.devices.parts import ROOM_TEMPERATURE, Parts, Product
from hopwire.devices.spice import DeckWriter, number

NAME = "1N4148"
MAX_DROP = 0.85
"""The forward voltage at 5 mA and −40 °C, rounded up."""
FARADS = 2e-12
"""The junction's capacitance, which is taken as constant. It is that at a few volts in reverse."""

# At 27 °C. The first three are those of onsemi's model in LTspice's standard.dio, and the other two
# are SPICE's defaults for silicon.
_SATURATION_AMPS = 2.52e-9
_EMISSION = 1.752
_SERIES_OHMS = 0.568
_BAND_GAP_VOLTS = 1.11
_SATURATION_EXPONENT = 3

_KNEE_OHMS = 1e3
"""The knee is where the junction's slope is this resistance, which is near that of its circuit."""
_OFF_BELOW_THE_KNEE = 8
"""This many thermal voltages below the knee, the junction has no effect on the Jacobian."""
_BLOCKING = 50.0
"""This many below it, the junction passes its saturation current to the last bit."""


class DiodeParameters(NamedTuple):
    """The numbers of one diode on one board, at its temperature."""

    value: float
    saturation: float
    thermal: float
    """The thermal voltage, times the emission coefficient."""
    knee: float
    knee_amps: float


@kernel
def _junction(p: DiodeParameters, s: float) -> tuple[float, float, float, float]:
    """Return the junction's voltage and current, and then the derivative of each by s."""
    per_thermal = 1 / p.thermal
    past_knee = (s - p.knee) * per_thermal
    # Below the knee only `decay` differs from 1, and above it only `growth` does.
    decay, growth = exp(min(max(past_knee, -_BLOCKING), 0.0)), 1 + max(past_knee, 0.0)
    volts = min(s, p.knee) + p.thermal * log(growth)
    amps = p.knee_amps * decay
    return volts, amps * growth - p.saturation, 1 / growth, amps * per_thermal


@kernel
def forward_volts(p: DiodeParameters, amps: float) -> float:
    """Return the voltage across a diode that conducts `amps`."""
    return p.thermal * log(1 + amps / p.saturation) + p.value * amps


@kernel
def _stamp(p: DiodeParameters, volts: Numbers, slopes: Numbers, rate: float) -> Stamp:
    anode, cathode, s = volts
    junction_volts, junction_amps, volts_by_s, amps_by_s = _junction(p, s)
    amps, siemens = junction_amps + FARADS * slopes[0], FARADS * rate
    error = junction_volts + p.value * junction_amps - (anode - cathode)
    error_by_s = volts_by_s + p.value * amps_by_s
    return (
        (amps, -amps, error),
        (siemens, -siemens, amps_by_s, -siemens, siemens, -amps_by_s, -1.0, 1.0, error_by_s),
    )


@kernel
def _limit(p: DiodeParameters, before: Numbers, after: Numbers) -> tuple[float, bool]:
    """Leave the step as it is, and tell whether it has changed the junction's slope by much."""
    off = p.knee - _OFF_BELOW_THE_KNEE * p.thermal
    old, new = max(before[2], off), max(after[2], off)
    return after[2], abs(new - old) > (p.thermal + max(min(old, new) - p.knee, 0.0)) * 0.5


_TERMINALS = ("anode", "cathode", "s")

EQUATIONS = Equations(
    parameters=DiodeParameters,
    pins=("anode", "cathode"),
    inner=("s",),
    couplings=tuple((row, column) for row in _TERMINALS for column in _TERMINALS),
    stamp=_stamp,
    states=(State("anode", "cathode"),),
    limit=_limit,
)


@dataclass(frozen=True, eq=False)
class Diodes(Parts):
    """Diodes with `value` ohms in series with the junction."""

    letter, noun, plural, unit, rank = "D", "diode", "diodes", "Ω", 5
    pins = ("anode", "cathode")
    defaults: ClassVar = {"value": _SERIES_OHMS, "temperature": ROOM_TEMPERATURE}
    equations = EQUATIONS
    fault_modes: ClassVar = {"open": open_resistance, "short": shunt}
    failure_rate = FailureRate(1, {"short": 0.5, "open": 0.35, "short=100k": 0.15})
    """The last of these is a junction that has begun to leak."""
    has_tolerance = False

    anode: Ints
    cathode: Ints
    value: Floats
    temperature: Floats

    def describe(self, row: int, digits: int = 4) -> str:
        return NAME

    def bom_value(self, row: int) -> tuple[float | str, str]:
        return NAME, ""

    def product(self, row: int) -> Product:
        return Product(NAME)

    def amps_at_rest(self, *volts: Floats) -> Floats:
        """Solve Shockley's law with the series resistance, by Wright's omega function."""
        (anode, cathode), (saturation, thermal) = volts, self._at_temperature()
        least_drop = saturation * self.value / thermal
        omega = wrightomega(np.log(least_drop) + least_drop + (anode - cathode) / thermal)
        return np.asarray(omega * thermal / self.value - saturation)

    def instances(self) -> Iterator[InstanceGroup]:
        saturation, thermal = self._at_temperature()
        knee_amps = thermal / np.maximum(self.value, _KNEE_OHMS)
        knee = thermal * np.log(knee_amps / saturation)
        derived = {"saturation": saturation, "thermal": thermal, "knee_amps": knee_amps}
        for group in super().instances():
            yield group._replace(values={**group.values, **derived, "knee": knee})

    def write_spice(self, deck: DeckWriter) -> None:
        if len(self):
            figures = {
                "IS": _SATURATION_AMPS,
                "N": _EMISSION,
                "RS": _SERIES_OHMS,
                "EG": _BAND_GAP_VOLTS,
                "XTI": _SATURATION_EXPONENT,
                "CJO": FARADS,
                "M": 0,
            }
            deck.spice.model("signal_diode", "D", **{k: number(v) for k, v in figures.items()})
        super().write_spice(deck)

    def write_part(self, deck: DeckWriter, row: int) -> None:
        anode, cathode = deck.names(self.anode[row], self.cathode[row])
        name, added_ohms = self.designator(row), self.value[row] - _SERIES_OHMS
        if added_ohms > 0:  # a fault has opened it
            deck.spice.R(name, anode, f"{name}anode", number(added_ohms))
            anode = f"{name}anode"
        deck.spice.D(row + 1, anode, cathode, model="signal_diode")

    def _at_temperature(self) -> tuple[Floats, Floats]:
        """Return the saturation current and the thermal voltage of each diode, as SPICE does."""
        kelvin = self.temperature + constants.zero_Celsius
        ratio = kelvin / (ROOM_TEMPERATURE + constants.zero_Celsius)
        thermal = _EMISSION * constants.k * kelvin / constants.e
        growth = ratio ** (_SATURATION_EXPONENT / _EMISSION)
        return _SATURATION_AMPS * growth * np.exp((ratio - 1) * _BAND_GAP_VOLTS / thermal), thermal
