"""The bench tests of an op-amp and of a whole neuron."""

from contextlib import suppress
from math import e, pi
from typing import NamedTuple

import numpy as np

from hopwire.devices.opamp import OpAmp
from hopwire.devices.sigmoid import Sigmoid
from hopwire.devices.spice import number
from hopwire.devices.vendor import VendorNeuron
from hopwire.engines.ngspice.process import Rejected
from hopwire.settings import SettingError, engineering
from hopwire.vendors.bench import Bench, Unfit
from hopwire.vendors.plausibility import absurd

OPAMP_PINS = ("plus", "minus", "high", "low", "out")
NEURON_PINS = ("plus", "out", "inverse", "high", "low")

_ONE_TIME_CONSTANT = [1 - 1 / e]
"""The share of a step that a first-order lag has made after one time constant."""
_MIN_SWING_SHARE = 0.1
"""An output that moves less than this share of the supply is not working."""
_SLACK = 0.05
"""A voltage may miss what it should be by this share, as a loaded or a coarse model's does."""

_OVERDRIVE = 0.2
"""This many volts between the inputs saturate any op-amp, and turn on no protection diode."""
_VOLTS_PAST_THE_RAIL = 0.3
"""A model that clamps its output with diodes may pass the rail by about this much."""
_INVERTER_ERROR_VOLTS = 0.2
"""This allows for the offset and the bias current of a poor op-amp."""
_SMALL_STEP = 1e-3
"""In volts. Even at a gain of 100 the output does not slew."""
_LARGE_STEP_SHARE = 0.7
"""The step that measures the slew rate spans this share of the swing."""
_SLEWING_FROM, _SLEWING_TO = 0.1, 0.3
"""Between these shares of a large step, the output is limited by its slew rate alone."""

_MAX_GAIN = 1e9
_MAX_GAIN_BANDWIDTH = 1e10
_MAX_SLEW_RATE = 1e11
_MAX_CURRENT = 10
"""These are the most that `OpAmp` takes. A model that lacks such a limit is given this figure."""

_FOLLOWER = "Rback out minus 10k"
"""Without the resistor, a step would reach the output through the diodes between the inputs."""
_GAIN_OF_2 = "Rin minus 0 10k\nRback out minus 10k"
_INVERTER = "Rin drive minus 10k\nRback out minus 10k"
_GAIN_OF_100 = "Rin minus 0 1k\nRback out minus 99k"

_INPUT_RANGE_SHARE = 1 / 3
"""A neuron must switch fully between plus and minus this share of the supply."""
_SLOPE_FROM, _SLOPE_TO = 0.4, 0.6
"""A neuron's gain is measured between these shares of its swing."""
_SWEEP_POINTS = 21
_MIN_TRANSITION_SHARE = 1 / 5
"""A transition that takes this share of a sweep's half-width spans two of its steps."""
_SWEEP_ZOOM = 4
_NARROWEST_SWEEP = 1e-7
"""In volts. A transition that even this sweep cannot resolve is a jump."""


class _DcFigures(NamedTuple):
    """What an op-amp shows as an inverter. `null` is the input at which its output is 0 V."""

    gain: float
    null: float
    bias_current: float
    supply_current: float


class MeasuredOpAmp(NamedTuple):
    """An op-amp's figures, and the volts that it adds to its + input, which have a sign."""

    figures: OpAmp
    offset: float


def probe_opamp(bench: Bench) -> None:
    """Raise `Unfit` unless either input drives the output to both ends of a plausible swing."""
    supply = bench.supply
    steps = {"plus": [_OVERDRIVE, -_OVERDRIVE, 0, 0], "minus": [0, 0, -_OVERDRIVE, _OVERDRIVE]}
    (out,) = bench.levels("Rload out 0 100k", steps, read=["v(out)"])
    farthest = out[np.abs(out).argmax()]
    if abs(farthest) > (1 + _SLACK) * supply + _VOLTS_PAST_THE_RAIL:
        raise Unfit(f"its output goes to {farthest:.3g} V on ±{supply:g} V")
    highs, lows = out[::2], out[1::2]
    if min(highs.min(), -lows.max()) < _MIN_SWING_SHARE * supply:
        raise Unfit(f"its output does not follow its inputs on ±{supply:g} V")


def opamp(bench: Bench, max_load: float, supply_current: float | None = None) -> MeasuredOpAmp:
    """Measure an op-amp's datasheet figures, for a design whose outputs drive `max_load` amperes.

    The swing is measured as in a neuron's output stage, which is loaded when it is high and not
    when it is low. A `supply_current` in amperes takes the place of the measured one. Raises
    `Unfit` if the part does not behave as an op-amp, or has a figure that `OpAmp` does not take.
    """
    supply = bench.supply
    both_ways = {"plus": [_OVERDRIVE, -_OVERDRIVE], "minus": [0.0, 0.0]}
    half_load = f"Rload out low {number(4 * supply / max_load)}"  # It has both supplies across it.
    ((high, low),) = bench.levels(half_load, both_ways, read=["v(out)"])
    (short_circuit_amps,) = bench.levels("Rload out 0 1", both_ways, read=["v(out)"])
    swing = min(high, -low)
    if swing < _MIN_SWING_SHARE * supply:
        raise Unfit(
            f"it cannot drive half of max_load, {engineering(max_load / 2, 'A')}: "
            f"its output then spans {low:.3g} V to {high:.3g} V on ±{supply:g} V",
            "lower max_load, raise the supply, or use another model",
        )

    dc = _dc_figures(bench, swing)
    figures = {
        "gain": dc.gain,
        "gain_bandwidth": _gain_bandwidth(bench, dc.null),
        "slew_rate": _slew_rate(bench, swing),
        "offset": abs(dc.null),
        "bias_current": dc.bias_current,
        "current_limit": min(np.abs(short_circuit_amps).min(), _MAX_CURRENT),
        "headroom_high": round(max(supply - high, 0), 3),
        "headroom_low": round(max(supply + low, 0), 3),
        "supply_current": dc.supply_current if supply_current is None else supply_current,
    }
    try:
        return MeasuredOpAmp(OpAmp(**figures), offset=-float(dc.null))
    except SettingError as error:
        figure = str(error.path[0])
        raise absurd(figure, figures[figure]) from None


def _dc_figures(bench: Bench, swing: float) -> _DcFigures:
    """Drive an inverter to half of the swing in each direction, and then to 0 V."""
    drive = swing / 2 * np.array([-1, 1, 0])
    out, summing_node, into_plus_source, into_high_supply = bench.levels(
        _INVERTER,
        {"drive": drive, "plus": np.zeros_like(drive)},
        read=["v(out)", "v(minus)", "i(vplus)", "i(vhigh)"],
    )
    if np.abs(out + drive).max() > _SLACK * swing + _INVERTER_ERROR_VOLTS:
        raise Unfit("it does not work as an inverter")
    return _DcFigures(
        gain=np.ptp(out) / max(np.ptp(summing_node), np.ptp(out) / _MAX_GAIN),
        null=-summing_node[-1],
        bias_current=-into_plus_source[-1],
        supply_current=max(-into_high_supply[-1], 0),
    )


def _gain_bandwidth(bench: Bench, null: float) -> float:
    """Return the closed-loop gain of a small step, times the bandwidth that its lag shows."""
    (lag,), move = bench.step_response(
        _GAIN_OF_100, step=(null, null + _SMALL_STEP), read="v(out)", shares=_ONE_TIME_CONSTANT
    )
    return float(min(move / _SMALL_STEP / (2 * pi * lag), _MAX_GAIN_BANDWIDTH))


def _slew_rate(bench: Bench, swing: float) -> float:
    """Return the slower of the output's rising and falling edges, in volts a second."""
    end = _LARGE_STEP_SHARE * swing
    with suppress(Rejected):
        return _slew_rate_in(bench, _GAIN_OF_2, start=-end / 2, end=end / 2)
    # Some models find an operating point only with their inputs at 0 V, or only as followers.
    # The follower comes last, since many fast op-amps oscillate in it.
    with suppress(Rejected):
        return _slew_rate_in(bench, _GAIN_OF_2, start=0, end=end / 2)
    return _slew_rate_in(bench, _FOLLOWER, start=-end, end=end)


def _slew_rate_in(bench: Bench, fixture: str, *, start: float, end: float) -> float:
    rates = []
    for step in ((start, end), (-start, -end)):
        times, move = bench.step_response(
            fixture, step=step, read="v(out)", shares=[_SLEWING_FROM, _SLEWING_TO]
        )
        rates.append((_SLEWING_TO - _SLEWING_FROM) * abs(move) / float(np.ptp(times)))
    return min(*rates, _MAX_SLEW_RATE)


def probe_neuron(bench: Bench) -> None:
    """Raise `Unfit` unless the output rises from 0 V to a plausible level, and is mirrored."""
    supply, reach = bench.supply, _INPUT_RANGE_SHARE * bench.supply
    out, inverse = bench.levels(
        "Ra out 0 100k\nRb inverse 0 100k", {"plus": [-reach, reach]}, read=["v(out)", "v(inverse)"]
    )
    off, on = out
    if not _MIN_SWING_SHARE * supply < on < (1 + _SLACK) * supply or abs(off) > _SLACK * on:
        raise Unfit(f"its output goes from {off:.3g} V to {on:.3g} V, and not up from 0")
    if np.abs(out + inverse).max() > _SLACK * on:
        raise Unfit("its inverse is not minus its output")


def neuron(bench: Bench, max_load: float) -> VendorNeuron:
    """Measure a neuron's swing, threshold, gain and lags, while it drives half of `max_load`.

    Raises `Unfit` if its output jumps, or does not follow a step.
    """
    ohms, reach = number(2 * bench.supply / max_load), _INPUT_RANGE_SHARE * bench.supply
    load = f"Ra out 0 {ohms}\nRb inverse 0 {ohms}"
    (_, swing), (into_supply_when_off, _) = bench.levels(
        load, {"plus": [-reach, reach]}, read=["v(out)", "i(vhigh)"]
    ).tolist()
    below, threshold, above = _transition(bench, load, swing)
    gain = (_SLOPE_TO - _SLOPE_FROM) * swing / (above - below)

    lags = {}
    for output in ("out", "inverse"):
        (lag,), _ = bench.step_response(
            load, step=(below, above), read=f"v({output})", shares=_ONE_TIME_CONSTANT
        )
        lags[output] = float(lag)
    return VendorNeuron(
        subcircuit=bench.part,
        measured=Sigmoid(gain=gain, threshold=threshold, swing=swing),
        lags=(lags["out"], max(lags["inverse"] - lags["out"], 0)),
        supply_current=max(-into_supply_when_off, 0),
    )


def _transition(bench: Bench, load: str, swing: float) -> tuple[float, float, float]:
    """Return the inputs at which a neuron's output is at 40%, 50% and 60% of its swing.

    Each sweep is narrower than the one before, and is centred on the threshold that it found.
    """
    half_width, threshold = _INPUT_RANGE_SHARE * bench.supply, 0.0
    while half_width >= _NARROWEST_SWEEP:
        volts = threshold + half_width * np.linspace(-1, 1, _SWEEP_POINTS)
        (out,) = bench.levels(load, {"plus": volts}, read=["v(out)"])
        rising = np.maximum.accumulate(out / swing)
        below, threshold, above = np.interp([_SLOPE_FROM, 0.5, _SLOPE_TO], rising, volts).tolist()
        if above - below > _MIN_TRANSITION_SHARE * half_width:
            return below, threshold, above
        half_width /= _SWEEP_ZOOM
    raise Unfit("its output jumps, so it has no gain to design with")
