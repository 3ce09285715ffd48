"""The output side of a neuron, which turns its state into a voltage from 0 to V_ref."""

from typing import Any, NamedTuple

from hopwire.arrays import Ints
from hopwire.circuits.builder import BoardBuilder, Channels
from hopwire.circuits.stages import light_load
from hopwire.circuits.values import preferred_above
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role, Signal
from hopwire.devices.sigmoid import Sigmoid

_LEAST_FEEDBACK = 0.1
"""To make up for a finite open-loop gain, the feedback is cut to no less than this share."""


class OutputStage(NamedTuple):
    """The voltage gain that the output stages came out with, and their time constant."""

    gain: float
    lag: float = 0.0


def add_output_stages(
    board: BoardBuilder,
    channels: Channels,
    wanted: Sigmoid,
    inputs: Ints,
    outs: Ints,
    inverses: Ints,
) -> OutputStage:
    """Add the user's neuron, the ideal sigmoid, or an op-amp of its slope, to each channel.

    `inverses` are the nodes of the inverted outputs, which only a user's neuron drives itself.
    """
    stage = board.stage("output stage", Role.OUTPUT, channels)
    neuron = board.library.neuron
    if neuron:
        pins = {"plus": inputs, "out": outs, "inverse": inverses, **board.supplies()}
        board.add_amplifiers(neuron, role=Role.OUTPUT, **pins, **stage)
        return OutputStage(neuron.measured.gain, lag=neuron.lags[0])
    if board.opamp is None:
        board.add_amplifiers(wanted, role=Role.OUTPUT, plus=inputs, out=outs, **stage)
        return OutputStage(abs(wanted.gain))
    return _add_limiters(board, stage, wanted, inputs, outs, board.channel_nodes("f", channels))


def _add_limiters(
    board: BoardBuilder,
    stage: dict[str, Any],
    wanted: Sigmoid,
    inputs: Ints,
    outs: Ints,
    taps: Ints,
) -> OutputStage:
    """Add op-amps on supplies of their own, shifted by the headroom to clip at 0 and V_ref.

    Three resistors meet at the inverting input. The first goes to the signal if the stage inverts,
    and otherwise to ground. The others are the feedback, and one to a reference for the threshold.
    """
    model, opamp, hardware = board.library.opamp, board.opamp, board.hardware
    assert model is not None
    assert opamp is not None
    inverting, gain = wanted.gain < 0, abs(wanted.gain)
    board.add_amplifiers(
        model,
        role=Role.OUTPUT,
        plus=GROUND if inverting else inputs,
        minus=taps,
        out=outs,
        high=board.source("out_high", Role.SUPPLY, wanted.swing + opamp.headroom_high),
        low=board.source("out_low", Role.SUPPLY, -opamp.headroom_low),
        **stage,
    )

    def add_resistor(signal: Signal, far_end: Ints | int, ohms: float) -> float:
        columns = {"role": Role.GAIN, "a": taps, "b": far_end, "signal": signal, **stage}
        return float(board.add_resistors(ohms, **columns))

    # `threshold` and `feedback` are conductances, as shares of the first resistor's.
    idle_output = 0.5 - wanted.gain * wanted.threshold / wanted.swing  # for 0 V in, unclipped
    ratio = gain if inverting else max(gain - 1 - abs(idle_output), 1)
    threshold = abs(idle_output) / ratio
    feedback = max(1 / ratio - (1 + threshold + 1 / ratio) / opamp.gain, _LEAST_FEEDBACK / ratio)

    first_ohms = hardware.min_resistance
    if inverting:  # it then loads the integrator
        first_ohms = max(first_ohms, min(light_load(board), feedback * hardware.max_resistance / 2))
    first_ohms = preferred_above(first_ohms, hardware)
    add_resistor(Signal.STAGE_INPUT, inputs if inverting else GROUND, first_ohms)
    feedback_ohms = min(first_ohms / feedback, hardware.max_resistance)
    feedback = first_ohms / add_resistor(Signal.FEEDBACK, outs, feedback_ohms)
    if threshold:
        threshold_ohms = min(first_ohms / threshold, hardware.max_resistance)
        reference = board.reference(-idle_output)
        threshold = first_ohms / add_resistor(Signal.REFERENCE, reference, threshold_ohms)

    total = 1 + threshold + feedback
    built_gain = (1 if inverting else total) / (feedback + total / opamp.gain)
    return OutputStage(built_gain, lag=opamp.lag(total / feedback))
