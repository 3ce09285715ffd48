"""Amplifier stages that both kinds of circuit use. Each is ideal, or an op-amp with resistors."""

from typing import Any

from hopwire.arrays import Ints
from hopwire.circuits.builder import BoardBuilder, Channels
from hopwire.circuits.values import preferred_above
from hopwire.devices.inverter import Inverter
from hopwire.devices.roles import Role, Signal

INVERTER_NOISE_GAIN = 2
"""An inverter's two equal resistors feed back half of its output."""

_LIGHT_LOAD_DIVISOR = 10


def add_virtual_grounds(
    board: BoardBuilder, role: Role, stage: dict[str, Any], sums: Ints, outs: Ints
) -> None:
    """Add op-amps that hold the nodes `sums` at ground. The caller adds their feedback."""
    if board.library.opamp:
        model, supplies = board.library.opamp, board.supplies()
        board.add_amplifiers(model, role=role, minus=sums, out=outs, **supplies, **stage)
    else:
        board.add_amplifiers(board.ideal_opamp, role=role, minus=sums, out=outs, **stage)


def add_inverters(board: BoardBuilder, channels: Channels, inputs: Ints) -> Ints:
    """Add a gain of −1 behind each of `inputs`, and return the nodes of their outputs."""
    stage, outs = (
        board.stage("inverter", Role.INVERTER, channels),
        board.channel_nodes("n", channels),
    )
    if board.opamp is None:
        board.add_amplifiers(Inverter(), role=Role.INVERTER, plus=inputs, out=outs, **stage)
        return outs
    sums, ohms = board.channel_nodes("i", channels), light_load(board)
    add_virtual_grounds(board, Role.INVERTER, stage, sums, outs)
    board.add_resistors(ohms, role=Role.GAIN, a=sums, b=inputs, signal=Signal.STAGE_INPUT, **stage)
    board.add_resistors(ohms, role=Role.GAIN, a=sums, b=outs, signal=Signal.FEEDBACK, **stage)
    return outs


def light_load(board: BoardBuilder) -> float:
    """Return a resistor that takes a tenth of what an output may drive, in ohms."""
    hardware = board.hardware
    ohms = _LIGHT_LOAD_DIVISOR * board.v_ref / hardware.max_load
    return preferred_above(max(hardware.min_resistance, ohms), hardware)
