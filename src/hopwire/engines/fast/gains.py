"""The small-signal gains of a signal flow, and the bound on its stiffness that follows."""

from typing import NamedTuple

from hopwire.devices.arithmetic import where
from hopwire.engines.fast.arrays import span
from hopwire.engines.fast.lane_arrays import LaneArray
from hopwire.engines.fast.lanes import Lanes, Mask, any_lane
from hopwire.engines.fast.signal_flow import CAPACITOR, INVERTER, RECTIFIER, SIGMOID, SUMMER, Flow
from hopwire.engines.fast.slopes import Storage, feed
from hopwire.engines.fast.stages import read_stage
from hopwire.engines.fast.units import Units
from hopwire.jit import inlined, leaf

_CLEAR_OF_ITS_LIMIT = 0.99
"""A rectifier's loads move its limit a little, so that it may clip from this share of it on."""
_PROBE_FLOOR = 1e-3
"""Keeps every entry of the power iteration's vector positive, as its bound requires."""


class Gains(NamedTuple):
    """How a small change passes through each unit, as the board stands. It is 0 where one clips."""

    per_volt: LaneArray
    per_amp: LaneArray
    own_siemens: LaneArray
    """What discharges each capacitor without passing through an amplifier."""


class PowerIteration(NamedTuple):
    """A positive vector over the states, and the size of its effect on each node."""

    probe: LaneArray
    volts: LaneArray
    amps: LaneArray


@leaf
def find_gains(flow: Flow, units: Units, storage: Storage, gains: Gains, wanted: Mask) -> None:
    """Work out the gains after `complete_nodes`. Those of the other lanes stay as they are."""
    for group in range(len(flow.groups) - 1):
        first, last = flow.groups[group], flow.groups[group + 1]
        if flow.kind[first] in (CAPACITOR, INVERTER):
            for unit in span(first, last):
                gains.per_volt[unit] = read_stage(units.stages[unit]).per_volt
        elif flow.kind[first] == SIGMOID:
            for unit in span(first, last):
                stage, out = read_stage(units.stages[unit]), units.volts[flow.node[unit]]
                gain = where(
                    stage.lowest < out, stage.per_volt * out * (1 - out / stage.highest), 0.0
                )
                gains.per_volt[unit] = where(wanted, gain, gains.per_volt[unit])
        else:
            for unit in span(first, last):
                stage, share = (
                    read_stage(units.stages[unit]),
                    where(_is_linear(flow, units, unit), 1.0, 0.0),
                )
                gains.per_volt[unit] = where(wanted, share * stage.per_volt, gains.per_volt[unit])
                gains.per_amp[unit] = where(wanted, share * stage.per_amp, gains.per_amp[unit])

    for unit in range(flow.states):
        own = units.total[flow.inlet[unit]]
        if flow.kind[unit] != CAPACITOR:  # only once it has clipped does its summing node move
            own = where(gains.per_volt[unit] == 0, own, 0.0)
        gains.own_siemens[unit] = own + storage.reset_siemens[unit]


@inlined
def _is_linear(flow: Flow, units: Units, unit: int) -> Mask:
    """Tell where a unit has not clipped and, if it is a rectifier, is on."""
    stage, out = read_stage(units.stages[unit]), units.volts[flow.node[unit]]
    if flow.kind[unit] != RECTIFIER:
        return (stage.lowest < out) & (out < stage.highest)
    drive = units.volts[flow.rectifiers.drive[flow.part[unit]]]
    is_on = flow.rectifiers.sign[flow.part[unit]] * (drive - out) > 0
    limit = min(abs(stage.lowest), abs(stage.highest))
    return is_on & (stage.lowest < stage.highest) & (abs(out) < _CLEAR_OF_ITS_LIMIT * limit)


@leaf
def spectral_radius(
    flow: Flow, units: Units, storage: Storage, gains: Gains, power: PowerIteration, wanted: Mask
) -> Lanes:
    """Return a bound on the spectral radius of the Jacobian J.

    For any positive vector x, the radius is at most the largest (|J|·x)ᵢ/xᵢ. The probe is that x,
    and each call is a step of the power iteration that brings it nearer to making the bound tight.
    """
    probe, amps = power.probe, power.amps
    for k in range(len(flow.collectors)):
        amps[flow.collectors[k]] = 0.0
    for unit in range(len(flow.kind)):
        x = probe[unit] if unit < flow.states else power.volts[flow.plus[unit]]
        x *= abs(gains.per_volt[unit])
        if flow.kind[unit] >= SUMMER:
            x += abs(gains.per_amp[unit]) * amps[flow.inlet[unit]]
        power.volts[flow.node[unit]] = x
        if flow.first[unit] < flow.first[unit + 1] and any_lane(wanted & (x != 0)):
            feed(flow, units, unit, x, amps)

    bound, largest = 0.0, 1e-30
    for unit in range(flow.states):
        inlet = flow.inlet[unit]
        amps[inlet] = (amps[inlet] + gains.own_siemens[unit] * probe[unit]) * storage.per_farad[
            unit
        ]
        bound, largest = max(bound, amps[inlet] / probe[unit]), max(largest, amps[inlet])
    per_largest = 1 / largest
    for unit in range(flow.states):
        probe[unit] = where(
            wanted, amps[flow.inlet[unit]] * per_largest + _PROBE_FLOOR, probe[unit]
        )
    return bound
