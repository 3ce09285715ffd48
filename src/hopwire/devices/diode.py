"""The diode, by default a 1N4148, with Shockley's law and its dependence on temperature.

Newton's method overshoots on an exponential. The fast engine therefore moves along the curve by an
inner unknown s, which is the junction's voltage below a knee, and grows with its current above it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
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

MAX_DROP = 0.85
"""The forward voltage of a 1N4148 at 5 mA and −40 °C, rounded up."""
FARADS = 2e-12
"""Its junction's capacitance, which is taken as constant. It is that at a few volts in reverse."""

_SPICE_DEFAULTS = {"IS": 1e-14, "N": 1.0, "RS": 0.0, "EG": 1.11, "XTI": 3.0, "CJO": 0.0, "BV": inf}
_ONLY_OF_CHARGE = {"M", "VJ", "FC", "TT"}
"""These shape a few picofarads, which the fast engine takes as constant."""
_HARMLESS_BREAKDOWN_VOLTS = 50
_LEAST_SERIES_OHMS = 1e-3


@dataclass(frozen=True)
class DiodeModel:
    """A ``.model`` card of numbers, by their upper-case names in SPICE. They hold at 27 °C."""

    name: str
    card: tuple[tuple[str, float], ...]

    def __getitem__(self, key: str) -> float:
        return {**_SPICE_DEFAULTS, **dict(self.card)}[key]

    @property
    def series_ohms(self) -> float:
        """Its resistance, which Shockley's law cannot be solved without."""
        return max(self["RS"], _LEAST_SERIES_OHMS)

    @property
    def follows_shockley(self) -> bool:
        """Whether the equations in this file describe it."""
        others = dict(self.card).keys() - _SPICE_DEFAULTS.keys() - _ONLY_OF_CHARGE - {"IBV"}
        return not others and self["BV"] >= _HARMLESS_BREAKDOWN_VOLTS


# The first three are those of onsemi's model in LTspice's standard.dio.
_FIGURES = {"IS": 2.52e-9, "N": 1.752, "RS": 0.568, "EG": 1.11, "XTI": 3, "CJO": FARADS, "M": 0}
SIGNAL_DIODE = DiodeModel("1N4148", tuple(_FIGURES.items()))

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
    farads: float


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
    amps, siemens = junction_amps + p.farads * slopes[0], p.farads * rate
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
    """Instances of `models[model]`, with `value` ohms in series with the junction."""

    letter, noun, plural, unit, rank = "D", "diode", "diodes", "Ω", 5
    pins = ("anode", "cathode")
    defaults: ClassVar = {
        "model": 0,
        "value": SIGNAL_DIODE.series_ohms,
        "temperature": ROOM_TEMPERATURE,
    }
    equations = EQUATIONS
    fault_modes: ClassVar = {"open": open_resistance, "short": shunt}
    failure_rate = FailureRate(1, {"short": 0.5, "open": 0.35, "short=100k": 0.15})
    """The last of these is a junction that has begun to leak."""
    has_tolerance = False

    model: Ints
    anode: Ints
    cathode: Ints
    value: Floats
    temperature: Floats
    models: tuple[DiodeModel, ...] = (SIGNAL_DIODE,)

    def figure(self, key: str) -> Floats:
        """Return a number of each diode's model, by its name in SPICE."""
        return np.array([model[key] for model in self.models])[self.model]

    def describe(self, row: int, digits: int = 4) -> str:
        return self.models[int(self.model[row])].name

    def bom_value(self, row: int) -> tuple[float | str, str]:
        return self.describe(row), ""

    def product(self, row: int) -> Product:
        return Product(self.describe(row))

    def opaque_nodes(self) -> Ints:
        is_opaque = ~np.array([model.follows_shockley for model in self.models])[self.model]
        return np.append(self.anode[is_opaque], self.cathode[is_opaque])

    def model_fingerprint(self) -> bytes:
        cards = [model.card for model in self.models]
        return b"" if self.models == (SIGNAL_DIODE,) else f"{cards} {self.model.tolist()}".encode()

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
        derived |= {"knee": knee, "farads": self.figure("CJO")}
        equations = None if self.opaque_nodes().size else EQUATIONS
        for group in super().instances():
            yield group._replace(equations=equations, values={**group.values, **derived})

    def write_spice(self, deck: DeckWriter) -> None:
        for index in np.unique(self.model).tolist():
            card = {key: number(value) for key, value in self.models[index].card}
            deck.spice.model(_card_name(index), "D", **card)
        super().write_spice(deck)

    def write_part(self, deck: DeckWriter, row: int) -> None:
        anode, cathode = deck.names(self.anode[row], self.cathode[row])
        name, index = self.deck_name(row), int(self.model[row])
        added_ohms = self.value[row] - self.models[index].series_ohms
        if added_ohms > 0:  # a fault has opened it
            deck.spice.R(name, anode, f"{name}anode", number(added_ohms))
            anode = f"{name}anode"
        deck.spice.D(name[1:], anode, cathode, model=_card_name(index))

    def _at_temperature(self) -> tuple[Floats, Floats]:
        """Return the saturation current and the thermal voltage of each diode, as SPICE does."""
        kelvin, emission = self.temperature + constants.zero_Celsius, self.figure("N")
        ratio = kelvin / (ROOM_TEMPERATURE + constants.zero_Celsius)
        thermal = emission * constants.k * kelvin / constants.e
        growth = ratio ** (self.figure("XTI") / emission)
        saturation = self.figure("IS") * growth * np.exp((ratio - 1) * self.figure("EG") / thermal)
        return saturation, thermal


def _card_name(index: int) -> str:
    return f"signal_diode_{index}" if index else "signal_diode"
