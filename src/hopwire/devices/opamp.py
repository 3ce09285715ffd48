"""Hopwire's op-amp: a single-pole macromodel that is set from a datasheet.

An inner node x has the open-loop gain and its pole, and the output follows it through a resistance:

    dx/dt = slew·tanh(ω·(V₊ + offset − V₋)/slew) − ω·x/gain − clamp(x)
    I_out = limit·tanh((x − V_out)/(R_out·limit))

ω is 2π times the gain-bandwidth product. The clamp holds x within the rails, which are the supplies
less the headroom. The SPICE subcircuit and `_stamp` are both exactly these equations, and
`summer_at_rest` is their DC solution for an inverting summer.
"""

import re
from math import isnan, pi
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BeforeValidator, Field

from hopwire.devices.arithmetic import exp, where
from hopwire.devices.equations import Equations, Numbers, Stamp, State, kernel
from hopwire.devices.ideal_opamp import transresistance
from hopwire.devices.model import FIRM_SIEMENS, AmplifierModel
from hopwire.devices.ratings import Channels, DriftSpread, OffsetSpread, Ratings
from hopwire.devices.spice import comment, new_subcircuit, number
from hopwire.errors import InputError
from hopwire.settings import (
    Amps,
    Number,
    Ohms,
    Volts,
    engineering,
    measured_in,
    quantity,
)

NEAR_LIMIT = 0.7
"""Up to this share of its current limit, an op-amp behaves as if it had none."""

_PINS = ("plus", "minus", "high", "low", "out")
POLE_FARADS = 1e-9
"""The capacitor of the inner node in SPICE. Its value only scales the currents there."""
OUTPUT_FARADS = 10e-12
"""Without it, Newton's method jumps between the two current limits however short the step."""
_CLAMP_VOLTS = 2e-3
"""How far past a rail full drive pushes the inner node."""
_AT_THE_KNEE_VOLTS = 1e-6
"""A smaller Newton step does not count as crossing a rail, or it might never stop doing so."""
_FLAT_EXPONENT = 50.0
"""Past half of this, tanh is ±1 to the last bit."""
_OUT_OF_REACH = 1e4
"""The factor by which `without_limits` raises a limit."""

_MIN_GAIN = 200
_MIN_SLEW_RATE = 1e3
_MAX_DECIBELS = 1000
"""Any more would overflow. The field's own bound refuses far less."""

FIGURES = {
    "gain": "",
    "gain_bandwidth": "Hz",
    "slew_rate": "V/s",
    "offset": "V",
    "offset_drift": "V/K",
    "bias_current": "A",
    "output_resistance": "Ω",
    "current_limit": "A",
    "headroom_high": "V",
    "headroom_low": "V",
    "supply_current": "A",
    "min_supply": "V",
    "max_supply": "V",
    "input_headroom_high": "V",
    "input_headroom_low": "V",
    "max_differential": "V",
    "min_temperature": "°C",
    "max_temperature": "°C",
    "voltage_noise": "V/√Hz",
    "current_noise": "A/√Hz",
}
"""The unit of each electrical figure of an `OpAmp`."""
_MODEL_FIGURES = FIGURES.keys() - {"offset", "offset_drift", *Ratings.model_fields}
"""The figures that the macromodel is made from."""


class OpAmpParameters(NamedTuple):
    """The numbers of one op-amp on one board."""

    gain: float
    omega: float
    slew_rate: float
    output_resistance: float
    current_limit: float
    headroom_high: float
    headroom_low: float
    bias_current: float
    offset: float
    held: float
    pole: float
    drive_per_volt: float
    load_per_volt: float
    """These three are quotients of the others. They spare each Newton iteration its divisions."""


@kernel
def _tanh(x: float) -> float:
    growth = exp(min(max(2 * x, -_FLAT_EXPONENT), _FLAT_EXPONENT))
    return (growth - 1) / (growth + 1)


@kernel
def _rails(p: OpAmpParameters, high: float, low: float) -> tuple[float, float]:
    return low + p.headroom_low, high - p.headroom_high


@kernel
def _stamp(p: OpAmpParameters, volts: Numbers, slopes: Numbers, rate: float) -> Stamp:
    plus, minus, high, low, out, inner = volts
    inner_slope, out_slope = slopes
    works = isnan(p.held)

    drive = _tanh(p.drive_per_volt * (plus + p.offset - minus))
    bottom, top = _rails(p, high, low)
    clamp = p.slew_rate * (1 / _CLAMP_VOLTS)
    past_rails = max(inner - top, 0.0) + min(inner - bottom, 0.0)
    inner_error = inner_slope + p.pole * inner - p.slew_rate * drive + clamp * past_rails
    # A slight drive pushes x past a rail by less than rounds off, so the rail itself is clamped.
    clamping = where(inner >= top, clamp, 0.0) + where(inner <= bottom, clamp, 0.0)
    by_inner = rate + p.pole + clamping
    # While x is clamped, leaving its inputs out of the Jacobian keeps the factors sparse.
    by_input = where(works & (clamping == 0), p.omega * (1 - drive * drive), 0.0)

    load = _tanh(p.load_per_volt * (inner - out))
    out_amps = OUTPUT_FARADS * out_slope - p.current_limit * load
    siemens = (1 - load * load) * p.current_limit * p.load_per_volt
    by_out = siemens + OUTPUT_FARADS * rate

    # An op-amp that is stuck is no more than a firm source on its output.
    bias, inner_error = where(works, p.bias_current, 0.0), where(works, inner_error, 0.0)
    out_amps = where(works, out_amps, FIRM_SIEMENS * (out - p.held))
    siemens, by_out = where(works, siemens, 0.0), where(works, by_out, FIRM_SIEMENS)
    return (
        (bias, bias, 0.0, 0.0, out_amps, inner_error),
        (-by_input, by_input, by_inner, -siemens, by_out),
    )


@kernel
def _limit(p: OpAmpParameters, before: Numbers, after: Numbers) -> tuple[float, bool]:
    _, _, _, _, _, old = before
    _, _, high, low, _, new = after
    bottom, top = _rails(p, high, low)
    changed_region = ((bottom < old) & (old < top)) != ((bottom < new) & (new < top))
    lowest, highest = min(bottom, top) - _CLAMP_VOLTS, max(bottom, top) + _CLAMP_VOLTS
    return min(max(new, lowest), highest), changed_region & (abs(new - old) > _AT_THE_KNEE_VOLTS)


@kernel
def loaded_rails(p: OpAmpParameters, high: float, low: float, load: float) -> tuple[float, float]:
    """Return the lowest and the highest output on these supplies, into `load` siemens to 0 V."""
    bottom, top = _rails(p, high, low)
    divider = 1 / (1 + p.output_resistance * load)
    return bottom * divider, top * divider


@kernel
def summer_at_rest(
    p: OpAmpParameters,
    high: float,
    low: float,
    total: float,
    feedback: float,
    load: float,
    amps: float,
) -> float:
    """Return the DC output of a healthy inverting summer that is well within its current limit.

    Args:
        p: The op-amp.
        high: Its positive supply, in volts.
        low: Its negative supply.
        total: The conductance of all resistors on the summing node, in siemens.
        feedback: The conductance of those among them that come from the output.
        load: The conductance of all resistors on the output, which are taken to end at 0 V.
        amps: The current that the other resistors would carry into the summing node at 0 V.
    """
    loaded_gain = p.gain / (1 + p.output_resistance * load)
    net_amps = amps - total * p.offset - p.bias_current
    lowest, highest = loaded_rails(p, high, low, load)
    return min(max(net_amps * transresistance(loaded_gain, total, feedback), lowest), highest)


EQUATIONS = Equations(
    parameters=OpAmpParameters,
    pins=_PINS,
    inner=("inner",),
    couplings=(
        ("inner", "plus"),
        ("inner", "minus"),
        ("inner", "inner"),
        ("out", "inner"),
        ("out", "out"),
    ),
    stamp=_stamp,
    states=(
        State("inner", scale=lambda accuracy: 2 * accuracy.full_scale, relative=False),
        State("out"),
    ),
    output="out",
    supplies=("high", "low"),
    limit=_limit,
)


def _volts_a_second(value: object) -> object:
    if isinstance(value, str) and (match := re.fullmatch(r"(.+)/ *([nuµμm]?s)", value.strip())):
        return quantity(match[1], "V") / quantity(f"1{match[2]}", "s")
    if isinstance(value, int | float) and 0 < value < _MIN_SLEW_RATE:
        raise InputError(f'{value:g} would be in V/s; write "{value:g}V/us"')
    return value


def _plain_gain(value: object) -> object:
    if isinstance(value, str) and value.strip().lower().endswith("db"):
        return 10 ** (min(quantity(value, "dB"), _MAX_DECIBELS) / 20)
    if isinstance(value, int | float) and 0 < value < _MIN_GAIN:
        raise InputError(f'{value:g} is too low for a ratio; write "{value:g}dB"')
    return value


class OpAmp(Ratings, AmplifierModel):
    """An op-amp by its datasheet figures, from which Hopwire makes a single-pole macromodel.

    Each figure is a number in SI units, or text such as ``"3MHz"``, ``"106dB"`` or ``"10V/us"``.
    `offset` and `offset_drift` are standard deviations, so a nominal run has neither. The limits
    and the noise serve the design rules, and are no part of the model. Each is None if not known.

    Raises:
        InputError: A figure is unknown, or out of its range.
    """

    equations: ClassVar = EQUATIONS
    is_ideal: ClassVar = False

    gain: Annotated[Number, BeforeValidator(_plain_gain), Field(ge=_MIN_GAIN, le=1e9)] = 2e5
    """The open-loop gain at DC."""
    gain_bandwidth: Annotated[float, measured_in("Hz"), Field(ge=1e3, le=1e10)] = 3e6
    """In hertz."""
    slew_rate: Annotated[
        float, BeforeValidator(_volts_a_second), Field(ge=_MIN_SLEW_RATE, le=1e11)
    ] = 1e7
    """In volts a second."""
    offset: OffsetSpread = 1e-3
    """The σ of the input offset, in volts."""
    offset_drift: DriftSpread = 2e-6
    """The σ of its drift, in volts a kelvin."""
    bias_current: Annotated[Amps, Field(ge=-1e-4, le=1e-4)] = 10e-12
    """The current into each input, in amperes."""
    output_resistance: Annotated[Ohms, Field(ge=0.01, le=1e5)] = 25.0
    """The open-loop output resistance, in ohms."""
    current_limit: Annotated[Amps, Field(ge=1e-5, le=10)] = 25e-3
    """The most that the output gives or takes, in amperes."""
    headroom_high: Annotated[Volts, Field(ge=0)] = 0.0
    """How far the output stays below the positive supply, in volts."""
    headroom_low: Annotated[Volts, Field(ge=0)] = 0.0
    """How far the output stays above the negative supply, in volts."""
    supply_current: Annotated[Amps, Field(ge=0, le=0.2)] = 0.5e-3
    """What it takes from its supplies with no load, in amperes."""
    channels: Channels = 4
    """How many op-amps share a package: 1, 2 or 4."""
    unconfirmed: tuple[str, ...] = ()
    """The names of the figures that are neither the user's nor from a recorded source."""
    offset_is_assumed: bool = False
    """Whether `offset` only stands in for a spread that nobody has stated."""

    @property
    def has_known_spread(self) -> bool:
        """Whether `offset` is a stated spread, and not an assumption."""
        return not self.offset_is_assumed

    def lag(self, noise_gain: float) -> float:
        """Return the time constant of a stage whose feedback divides its output by `noise_gain`."""
        return 1 / (1 / noise_gain + 1 / self.gain) / (2 * pi * self.gain_bandwidth)

    def swing(self, supply: float) -> float:
        """Return how far the output can go in either direction on ± `supply` volts."""
        return supply - max(self.headroom_high, self.headroom_low)

    def spice_name(self) -> str:
        return "opamp"

    def spice_definition(self, name: str) -> Any:
        sub = new_subcircuit(name, *_PINS)
        gm, slewing = 2 * pi * self.gain_bandwidth * POLE_FARADS, self.slew_rate * POLE_FARADS

        comment(sub, "Input stage: bias currents, and a transconductance that limits the slew rate")
        for pin in ("plus", "minus"):
            sub.I(pin, pin, 0, number(self.bias_current))
        sub.B("input", 0, "x", i=f"{number(slewing)}*tanh({number(gm / slewing)}*V(plus,minus))")

        comment(sub, "The open-loop gain and its pole, clamped inside the rails")
        sub.R("pole", "x", 0, number(self.gain / gm))
        sub.C("pole", "x", 0, number(POLE_FARADS))
        over = f"uramp(V(x,high) + {number(self.headroom_high)})"
        under = f"uramp(V(low,x) + {number(self.headroom_low)})"
        sub.B("clamp", "x", 0, i=f"{number(slewing / _CLAMP_VOLTS)}*({over} - {under})")

        comment(sub, "Output stage: its resistance and current limit, fed from the supplies")
        knee = number(self.output_resistance * self.current_limit)
        current = f"{number(self.current_limit)}*tanh(V(x,out)/{knee})"
        sub.B("output", "low", "out", i=current)
        sub.C("output", "out", 0, number(OUTPUT_FARADS))
        sub.B("supply", "high", "low", i=f"{number(self.supply_current)} + uramp({current})")
        return sub

    def describe(self) -> str:
        return self.name or f"op-amp, {engineering(self.gain_bandwidth, 'Hz')}"

    def parameters(self) -> dict[str, float]:
        omega = 2 * pi * self.gain_bandwidth
        return {
            **self.model_dump(include=_MODEL_FIGURES),
            "omega": omega,
            "pole": omega / self.gain,
            "drive_per_volt": omega / self.slew_rate,
            "load_per_volt": 1 / (self.output_resistance * self.current_limit),
        }

    def idle_current(self) -> float:
        return self.supply_current

    def output_range(self, supply: float) -> tuple[float, float]:
        return self.headroom_low - supply, supply - self.headroom_high

    def without_limits(self, *limits: str) -> Self:
        return self.model_copy(
            update={name: _OUT_OF_REACH * getattr(self, name) for name in limits}
        )
