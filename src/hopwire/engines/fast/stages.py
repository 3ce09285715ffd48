"""Each kind of unit as a static stage, for the explicit transient solver.

A real op-amp is taken to follow its inputs at once, so that a summer is a clipped straight line,
and a precision rectifier is the larger of two. That holds only while the board's loops are slow
beside its amplifiers, and no output nears its current limit.
"""

from math import inf, isnan, nan
from typing import NamedTuple

from hopwire.arrays import Floats
from hopwire.devices import ideal_opamp, inverter, sigmoid
from hopwire.devices.diode import DiodeParameters, forward_volts
from hopwire.devices.ideal_opamp import transresistance
from hopwire.devices.inverter import GAIN as INVERTER_GAIN
from hopwire.devices.opamp import OpAmpParameters, loaded_rails
from hopwire.devices.sigmoid import steepness
from hopwire.engines.fast.edges import Conductances
from hopwire.engines.fast.signal_flow import (
    CAPACITOR,
    DIVIDER,
    IDEAL_INTEGRATOR,
    INTEGRATOR,
    INVERTER,
    SIGMOID,
    SUMMER,
)
from hopwire.engines.fast.stamps import tuple_reader
from hopwire.jit import leaf

_read_sigmoid = tuple_reader(sigmoid.EQUATIONS.parameters)
_read_inverter = tuple_reader(inverter.EQUATIONS.parameters)
_read_ideal_opamp = tuple_reader(ideal_opamp.EQUATIONS.parameters)

_LIGHT_LOAD = 0.4
"""Up to this share of its current limit, an op-amp's output resistance is constant to 6%."""
_MAX_DIODE_OHMS = 100
"""A diode with more in series is taken to be open, which leaves its op-amp without feedback."""
_MAX_DROP_ERROR = 0.01
"""The share of a diode's drop that an op-amp's finite gain may leave on its stage's output."""
_LEAST_DRIVE_VOLTS = 0.5
"""A diode's drop is worked out for at least the current that this drives through its load."""


class Stage(NamedTuple):
    """An output of `base` + `per_amp` × the inlet's current + `per_volt` × the plus node's volts.

    It is clipped to `lowest` and `highest`, which are equal if it is stuck. A sigmoid runs from one
    to the other with that sum as its argument. An integrator has its state in place of the volts.
    """

    base: float
    per_amp: float
    per_volt: float
    lowest: float
    highest: float
    most_amps: float
    """Past this load, the stage does not hold."""


class Undriven(NamedTuple):
    """A rectifier that does not regulate, so that its output follows its loads."""

    feedback: float
    per_load: float
    leak: float
    """What the series diode takes from the output, in amperes."""
    clipped_ohms: float
    """What its loads see while it clips, by which they lift its limit unless they end at 0 V."""
    offset: float
    lowest: float
    highest: float
    """The catch diode holds the summing node at the plus node and `offset`, within this range."""
    per_inlet_amp: float
    per_outlet_amp: float
    """With both diodes off, these give the summing node from the currents into the two nodes."""
    held: float
    saturation: float
    thermal: float
    diode_ohms: float
    """These four serve only to show the op-amp's own output."""


read_stage, read_undriven = tuple_reader(Stage), tuple_reader(Undriven)


@leaf
def ideal_stage(parameters: Floats, amplifier: int, kind: int, g: Conductances) -> Stage:
    """Return the stage of any unit that has no real op-amp."""
    base, per_amp, per_volt, lowest, highest, held = 0.0, 0.0, 0.0, -inf, inf, nan
    if kind == CAPACITOR:
        per_volt = 1.0
    elif kind == DIVIDER:
        per_amp = 1 / (g.total + g.load)
    elif kind == SIGMOID:
        s = _read_sigmoid(parameters[amplifier])
        per_volt, held = steepness(s.gain, s.swing), s.held
        base, lowest, highest = per_volt * (s.offset - s.threshold), 0.0, s.swing
    elif kind == INVERTER:
        i = _read_inverter(parameters[amplifier])
        base, per_volt = (
            (INVERTER_GAIN * i.offset, INVERTER_GAIN) if isnan(i.held) else (i.held, 0.0)
        )
    elif kind in (SUMMER, IDEAL_INTEGRATOR):
        o = _read_ideal_opamp(parameters[amplifier])
        (base, per_amp, per_volt), held = (
            _with_feedback(kind == SUMMER, o.gain, o.offset, g),
            o.held,
        )
    if not isnan(held):
        lowest = highest = held
    return Stage(base, per_amp, per_volt, lowest, highest, most_amps=inf)


@leaf
def _with_feedback(
    is_resistive: bool, gain: float, offset: float, g: Conductances
) -> tuple[float, float, float]:
    """Return the line of an op-amp whose feedback is its resistors, or else its capacitor."""
    per_amp = transresistance(gain, g.total, g.feedback) if is_resistive else 0.0
    per_volt = -per_amp * g.total if is_resistive else gain / (gain + 1)
    return per_volt * offset, per_amp, per_volt


@leaf
def opamp_stage(p: OpAmpParameters, kind: int, g: Conductances, high: float, low: float) -> Stage:
    """Return the stage of a real op-amp on these supplies, leaving out any diodes."""
    gain = p.gain / (1 + p.output_resistance * g.load)
    base, per_amp, per_volt = _with_feedback(kind != INTEGRATOR, gain, p.offset, g)
    if not isnan(p.held):
        return Stage(base, per_amp, per_volt, p.held, p.held, most_amps=inf)
    lowest, highest = loaded_rails(p, high, low, g.load)
    return Stage(base, per_amp, per_volt, lowest, highest, _LIGHT_LOAD * p.current_limit)


@leaf
def opamp_lag(p: OpAmpParameters, kind: int, g: Conductances, high: float, low: float) -> float:
    """Return the time constant of an op-amp's stage, or its time to slew to a rail."""
    bottom, top = loaded_rails(p, high, low, 0.0)
    if not bottom < 0 < top:  # it has lost a supply
        return inf
    if kind == INTEGRATOR:  # it moves no faster than its capacitor charges
        return 1 / p.omega
    return max(g.total / g.feedback / p.omega, max(top, -bottom) / p.slew_rate)


@leaf
def own_rails(p: OpAmpParameters, high: float, low: float) -> tuple[float, float]:
    """Return the range of an op-amp's own output without a load."""
    return loaded_rails(p, high, low, 0.0) if isnan(p.held) else (p.held, p.held)


@leaf
def rectifier_on(
    plain: Stage,
    p: OpAmpParameters,
    g: Conductances,
    sign: float,
    series: DiodeParameters,
    rails: tuple[float, float],
) -> Stage:
    """Return the stage of a rectifier that is on, given what it would be without its diodes."""
    rail = sign * (rails[1] if sign > 0 else rails[0])
    divider = 1 / (1 + p.output_resistance * g.load) if isnan(p.held) else 1.0
    ceiling = rail
    for _ in range(2):
        drop = forward_volts(series, max(ceiling, _LEAST_DRIVE_VOLTS) * g.load)
        ceiling = (rail - drop) * divider
    floor = -inf if isnan(p.held) else ceiling
    return Stage(
        base=plain.base + plain.per_amp * sign * series.saturation,
        per_amp=plain.per_amp,
        per_volt=plain.per_volt,
        lowest=floor if sign > 0 else -ceiling,
        highest=ceiling if sign > 0 else -floor,
        most_amps=plain.most_amps,
    )


@leaf
def rectifier_off(
    p: OpAmpParameters,
    g: Conductances,
    sign: float,
    series: DiodeParameters,
    rails: tuple[float, float],
) -> Undriven:
    """Return a rectifier that is off. Its two diodes are alike."""
    bottom, top = rails
    drop = sign * forward_volts(series, max(abs(bottom), _LEAST_DRIVE_VOLTS) * g.total)
    ohms = series.thermal / (max(abs(top), _LEAST_DRIVE_VOLTS) * g.load)
    if isnan(p.held):
        ohms += p.output_resistance
    per_determinant = 1 / (g.total * g.load - g.feedback * g.feedback)
    return Undriven(
        feedback=g.feedback,
        per_load=1 / g.load,
        leak=sign * series.saturation,
        clipped_ohms=ohms / (1 + ohms * g.load),
        offset=p.offset,
        lowest=bottom + drop,
        highest=top + drop,
        per_inlet_amp=g.load * per_determinant,
        per_outlet_amp=g.feedback * per_determinant,
        held=p.held,
        saturation=series.saturation,
        thermal=series.thermal,
        diode_ohms=series.value,
    )


@leaf
def rectifier_lag(
    p: OpAmpParameters, g: Conductances, series: DiodeParameters, catch: DiodeParameters
) -> float:
    """Return what its diodes add to a rectifier's lag, which is infinite if they are not ideal."""
    is_open = max(series.value, catch.value) > _MAX_DIODE_OHMS
    if is_open or g.total > _MAX_DROP_ERROR * p.gain * g.feedback:
        return inf
    return catch.farads / g.feedback
