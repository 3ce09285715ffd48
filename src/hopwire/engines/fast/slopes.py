"""The right-hand side of a signal flow: how fast its capacitors' voltages change.

Most outputs of an ideal Hopfield circuit are soon at 0 V, and the resistors on those are skipped.
Each function works only in the lanes of its mask, and may leave anything in the others.
"""

from math import isnan
from typing import NamedTuple

from hopwire.devices.arithmetic import log, where
from hopwire.devices.sigmoid import SATURATED, logistic
from hopwire.engines.fast.arrays import span
from hopwire.engines.fast.lane_arrays import LaneArray, lane_zeros
from hopwire.engines.fast.lanes import Lanes, Mask, any_lane
from hopwire.engines.fast.signal_flow import (
    CAPACITOR,
    DIVIDER,
    INTEGRATOR,
    INVERTER,
    OPAMP,
    RECTIFIER,
    SIGMOID,
    SOURCE,
    SUMMER,
    Flow,
)
from hopwire.engines.fast.stages import Stage, Undriven, read_stage, read_undriven
from hopwire.engines.fast.units import Units
from hopwire.jit import inlined, leaf, subroutine


class Storage(NamedTuple):
    """Each capacitor, with the switches across it."""

    per_farad: LaneArray
    true_per_farad: LaneArray
    """They differ while `limit_relaxation` has enlarged it."""
    reset_siemens: LaneArray
    reset_amps: LaneArray


@subroutine
def new_storage(flow: Flow, zero: Lanes) -> Storage:
    """Return capacitors that have as many lanes as `zero`, and no boards yet."""
    return Storage(
        per_farad=lane_zeros(flow.states, zero),
        true_per_farad=lane_zeros(flow.states, zero),
        reset_siemens=lane_zeros(flow.states, zero),
        reset_amps=lane_zeros(flow.states, zero),
    )


@leaf
def slopes(
    flow: Flow, units: Units, storage: Storage, state: LaneArray, slope: LaneArray, wanted: Mask
) -> None:
    """Work out every driven node for these capacitor voltages, and how fast those change."""
    volts, amps = units.volts, units.amps
    for k in range(len(flow.collectors)):
        amps[flow.collectors[k]] = units.steady_amps[flow.collectors[k]]
    for group in range(len(flow.groups) - 1):
        members, kind = (
            span(flow.groups[group], flow.groups[group + 1]),
            flow.kind[flow.groups[group]],
        )
        if kind == CAPACITOR:
            for unit in members:
                volts[flow.node[unit]] = state[unit]
        elif kind == SIGMOID:
            for unit in members:
                _drive(flow, units, unit, _sigmoid(flow, units, unit, wanted), wanted)
        elif kind == INVERTER:
            for unit in members:
                stage = read_stage(units.stages[unit])
                _drive(
                    flow, units, unit, stage.base + stage.per_volt * volts[flow.plus[unit]], wanted
                )
        elif kind <= INTEGRATOR:
            for unit in members:
                stage = read_stage(units.stages[unit])
                out = _clipped(stage, stage.base + stage.per_volt * state[unit])
                volts[flow.inlet[unit]] = out - state[unit]
                _drive(flow, units, unit, out, wanted)
        elif kind != SOURCE:
            for unit in members:
                _drive(flow, units, unit, _output(flow, units, unit), wanted)

    for unit in range(flow.states):
        inlet = flow.inlet[unit]
        arriving = amps[inlet] - units.total[inlet] * volts[inlet]
        charging = arriving if flow.kind[unit] == CAPACITOR else -arriving
        if flow.has_switches:
            charging -= storage.reset_siemens[unit] * state[unit] + storage.reset_amps[unit]
        slope[unit] = charging * storage.per_farad[unit]


@inlined
def _sigmoid(flow: Flow, units: Units, unit: int, wanted: Mask) -> Lanes:
    stage = read_stage(units.stages[unit])
    argument = stage.base + stage.per_volt * units.volts[flow.plus[unit]]
    if any_lane(wanted & (argument >= -SATURATED)):
        return stage.lowest + (stage.highest - stage.lowest) * logistic(argument)
    return stage.lowest


@inlined
def _output(flow: Flow, units: Units, unit: int) -> Lanes:
    """Return the output of a summer, a rectifier or a divider."""
    stage, inlet_amps = read_stage(units.stages[unit]), units.amps[flow.inlet[unit]]
    if flow.kind[unit] == DIVIDER:
        return stage.per_amp * (inlet_amps + _outlet_amps(flow, units, unit))
    linear = stage.per_amp * inlet_amps + stage.per_volt * units.volts[flow.plus[unit]]
    if flow.kind[unit] == RECTIFIER:
        return _rectified(flow, units, unit, stage, stage.base + linear)
    return _clipped(stage, stage.base + linear)


@inlined
def _drive(flow: Flow, units: Units, unit: int, out: Lanes, wanted: Mask) -> None:
    units.volts[flow.node[unit]] = out
    if flow.first[unit] < flow.first[unit + 1] and any_lane(wanted & (out != 0)):
        feed(flow, units, unit, out, units.amps)


@inlined
def _clipped(stage: Stage, volts: Lanes) -> Lanes:
    return min(max(volts, stage.lowest), stage.highest)


@inlined
def feed(flow: Flow, units: Units, unit: int, volts: Lanes, amps: LaneArray) -> None:
    """Add what some volts on a unit's output carry along its edges to `amps`."""
    for edge in span(flow.first[unit], flow.first[unit + 1]):
        amps[flow.target[edge]] += units.siemens[edge] * volts


@inlined
def _outlet_amps(flow: Flow, units: Units, unit: int) -> Lanes:
    """Return what a unit's loads would carry into its output at 0 V, leaving out its feedback.

    The summing node of a later stage counts as it was at the end of the last step.
    """
    amps = 0.0
    for edge in span(flow.first[unit], flow.first[unit + 1]):
        if flow.target[edge] != flow.inlet[unit]:
            amps += units.siemens[edge] * units.volts[flow.target[edge]]
    return amps


@inlined
def _rectified(flow: Flow, units: Units, unit: int, stage: Stage, linear: Lanes) -> Lanes:
    """Return a rectifier's output, given what it would be if it had no limits."""
    off, sign = read_undriven(units.undriven[unit]), flow.rectifiers.sign[flow.part[unit]]
    outlet_amps = _outlet_amps(flow, units, unit) - off.leak
    lift = off.clipped_ohms * outlet_amps
    driven = min(max(linear, stage.lowest + lift), stage.highest + lift)
    floating = off.per_inlet_amp * units.amps[flow.inlet[unit]] + off.per_outlet_amp * outlet_amps
    summing = _caught(off, sign, floating, units.volts[flow.plus[unit]])
    undriven = (outlet_amps + off.feedback * summing) * off.per_load
    return max(driven, undriven) if sign > 0 else min(driven, undriven)


@inlined
def _caught(off: Undriven, sign: float, floating: Lanes, plus: Lanes) -> Lanes:
    """Return a rectifier's summing node, given where it would be without its catch diode."""
    held = min(max(plus + off.offset, off.lowest), off.highest)
    return min(floating, held) if sign > 0 else max(floating, held)


@leaf
def complete_nodes(flow: Flow, units: Units, taken: LaneArray, wanted: Mask) -> tuple[Mask, Mask]:
    """Work out the nodes that `slopes` has left, and the current that is `taken` from each driver.

    Returns:
        The lanes in which some op-amp has too heavy a load to be a static stage, and those in which
        some summer has clipped or is stuck.
    """
    volts, amps, total, has_clipped = units.volts, units.amps, units.total, False
    for unit in range(flow.states, len(flow.kind)):
        kind, inlet = flow.kind[unit], flow.inlet[unit]
        if kind in (SUMMER, OPAMP, RECTIFIER):
            summing = amps[inlet] / total[inlet]
            if kind == RECTIFIER:
                off, sign = (
                    read_undriven(units.undriven[unit]),
                    flow.rectifiers.sign[flow.part[unit]],
                )
                summing = _caught(off, sign, summing, volts[flow.plus[unit]])
            else:
                stage, out = read_stage(units.stages[unit]), volts[flow.node[unit]]
                has_clipped = has_clipped | (out <= stage.lowest) | (out >= stage.highest)
            volts[inlet] = where(wanted, summing, volts[inlet])

    overloaded = False
    for unit in range(len(flow.kind)):
        kind, node, inlet, load = flow.kind[unit], flow.node[unit], flow.inlet[unit], 0.0
        if kind in (CAPACITOR, DIVIDER):
            continue
        out = volts[node]
        for edge in span(flow.first[unit], flow.first[unit + 1]):
            load += units.siemens[edge] * (out - volts[flow.target[edge]])
        if kind <= INTEGRATOR or kind == RECTIFIER:  # through its capacitor, or its catch diode
            load += total[inlet] * volts[inlet] - amps[inlet]
        if kind == RECTIFIER:
            node = flow.rectifiers.drive[flow.part[unit]]
            volts[node] = _drive_volts(flow, units, unit, load)
        taken[node] = load
        overloaded = overloaded | (abs(load) > read_stage(units.stages[unit]).most_amps)
    return overloaded, has_clipped


@inlined
def _drive_volts(flow: Flow, units: Units, unit: int, amps: Lanes) -> Lanes:
    """Return the own output of a rectifier's op-amp, which gives `amps` through one diode."""
    off, sign = read_undriven(units.undriven[unit]), flow.rectifiers.sign[flow.part[unit]]
    drop = sign * (off.thermal * log(1 + abs(amps) / off.saturation) + off.diode_ohms * abs(amps))
    out, summing = units.volts[flow.node[unit]], units.volts[flow.inlet[unit]]
    return where(isnan(off.held), where(sign * amps > 0, out + drop, summing - drop), off.held)


@leaf
def limit_relaxation(
    flow: Flow, units: Units, storage: Storage, slope: LaneArray, rate: Lanes, wanted: Mask
) -> None:
    """Let no node relax faster than `rate`, by enlarging its capacitor for now.

    A node with a short or almost no capacitor just follows its inputs. It still does, a small part
    of a step later, and no longer sets the number of stages.
    """
    for unit in range(flow.states):
        total, true_per_farad = units.total[flow.inlet[unit]], storage.true_per_farad[unit]
        is_too_quick = wanted & (total * true_per_farad > rate)
        if flow.kind[unit] == CAPACITOR and any_lane(is_too_quick):
            slowed = where(is_too_quick, rate / total, storage.per_farad[unit])
            slope[unit] *= slowed / storage.per_farad[unit]
            storage.per_farad[unit] = slowed
