"""Amplifier stages, each either ideal or made of an op-amp and resistors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Ints
from hopwire.circuits.draft import Draft
from hopwire.circuits.models import Inverter, OpAmp, Sigmoid, VendorOpAmp
from hopwire.circuits.parts import GROUND, Role
from hopwire.circuits.values import preferred_above


@dataclass(frozen=True)
class Stage:
    """The gain that a stage came out with, and its time constant."""

    gain: float
    lag: float = 0.0


def virtual_grounds(draft: Draft, role: Role, neuron: ArrayLike, sums: Ints, outs: Ints) -> None:
    """Op-amps that hold `sums` at ground. The caller adds the feedback from `outs`."""
    if opamp := draft.library.opamp:
        draft.amplifiers(role, neuron, opamp, minus=sums, out=outs, **draft.supplies())
    else:
        draft.amplifiers(role, neuron, draft.ideal_opamp, minus=sums, out=outs)


def inverters(draft: Draft, neuron: Ints, inputs: Ints, names: Sequence[str]) -> Ints:
    """Gains of −1. Gives their outputs."""
    outs = draft.nodes("n", names)
    if draft.opamp is None:
        draft.amplifiers(Role.INVERTER, neuron, Inverter(), plus=inputs, out=outs)
        return outs
    sums, ohms = draft.nodes("i", names), light_load(draft)
    virtual_grounds(draft, Role.INVERTER, neuron, sums, outs)
    for ends in (inputs, outs):
        draft.resistors(Role.GAIN, neuron, sums, ends, ohms)
    return outs


def light_load(draft: Draft) -> float:
    """A resistor that takes a tenth of what an output may drive."""
    hardware = draft.hardware
    return preferred_above(
        max(hardware.min_resistance, 10 * draft.v_ref / hardware.max_load), hardware
    )


def output_stages(
    draft: Draft, wanted: Sigmoid, inputs: Ints, outs: Ints, names: Sequence[str]
) -> Stage:
    """One for each neuron: the ideal sigmoid, or an op-amp with its slope that saturates."""
    if draft.library.opamp is None:
        draft.amplifiers(Role.OUTPUT, np.arange(len(outs)), wanted, plus=inputs, out=outs)
        return Stage(abs(wanted.gain))
    assert draft.opamp is not None
    return _limiters(draft, draft.library.opamp, draft.opamp, wanted, inputs, outs, names)


def _limiters(
    draft: Draft,
    model: OpAmp | VendorOpAmp,
    opamp: OpAmp,
    wanted: Sigmoid,
    inputs: Ints,
    outs: Ints,
    names: Sequence[str],
) -> Stage:
    """Op-amps on supplies of their own, shifted by the headroom so that they clip at 0 and V_ref.

    Three resistors meet at the inverting input: the feedback, one to a reference that sets the
    threshold, and one to the signal if the stage inverts, or else to ground.
    """
    hardware, neurons, gain = draft.hardware, np.arange(len(outs)), abs(wanted.gain)
    inverting, taps = wanted.gain < 0, draft.nodes("f", names)
    draft.amplifiers(
        Role.OUTPUT,
        neurons,
        model,
        plus=GROUND if inverting else inputs,
        minus=taps,
        out=outs,
        high=draft.source("out_high", Role.SUPPLY, wanted.swing + opamp.headroom_high),
        low=draft.source("out_low", Role.SUPPLY, -opamp.headroom_low),
    )
    # Conductances, as shares of the third resistor's.
    idle = 0.5 - wanted.gain * wanted.threshold / wanted.swing  # the output for 0 V in, unclipped
    scale = gain if inverting else max(gain - 1 - abs(idle), 1)
    shift = abs(idle) / scale
    feedback = max(1 / scale - (1 + shift + 1 / scale) / opamp.gain, 0.1 / scale)

    third = hardware.min_resistance
    if inverting:
        third = max(third, min(light_load(draft), feedback * hardware.max_resistance / 2))
    third = preferred_above(third, hardware)
    back = min(third / feedback, hardware.max_resistance)
    draft.resistors(Role.GAIN, neurons, taps, inputs if inverting else GROUND, third)
    feedback = third / float(draft.resistors(Role.GAIN, neurons, taps, outs, back))
    if shift:
        ohms = min(third / shift, hardware.max_resistance)
        shift = third / float(
            draft.resistors(Role.GAIN, neurons, taps, draft.reference(-idle), ohms)
        )
    total = 1 + shift + feedback
    achieved = (1 if inverting else total) / (feedback + total / opamp.gain)
    return Stage(achieved, opamp.lag(total / feedback))
