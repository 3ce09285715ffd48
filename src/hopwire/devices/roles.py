"""What a part is for, and what a resistor brings to the node that it feeds."""

from enum import IntEnum


class Role(IntEnum):
    """The purpose of a part. The parts of each table are numbered in this order."""

    CONNECTION = 0
    SELF = 1
    BIAS = 2
    LEAK = 3
    GAIN = 4
    TIMING = 5
    OUTPUT = 6
    INVERTER = 7
    INTEGRATOR = 8
    SUMMER = 9
    REFERENCE = 10
    SUPPLY = 11
    RESET = 12
    DISABLE = 13
    INPUT = 14
    """A source whose value multiplies the patterns of a stimulus."""
    READ_OUT = 15
    FAULT = 16
    """No part of the board: it stands for a fault."""


BOARD_ROLES: tuple[Role, ...] = tuple(role for role in Role if role is not Role.FAULT)

HEADINGS = {
    Role.CONNECTION: "Weights T_ij: from the true output if positive, the inverted one if negative",
    Role.SELF: "Self-connections T_ii",
    Role.BIAS: "Biases, from the positive or the negative reference",
    Role.LEAK: "Leaks r_i, which give all neurons one time constant",
    Role.GAIN: "Gain-setting resistors of the op-amps",
    Role.TIMING: "Capacitors C_i",
    Role.OUTPUT: "Neurons",
    Role.INVERTER: "Inverters",
    Role.INTEGRATOR: "Integrators",
    Role.SUMMER: "Summers, one for each squared term of the energy",
    Role.REFERENCE: "References",
    Role.SUPPLY: "Supplies",
    Role.RESET: "Reset, which empties the capacitors but for the start noise",
    Role.DISABLE: "Grounding of the neurons that are switched off",
    Role.INPUT: "Inputs",
    Role.READ_OUT: "Resistors that average the copies of an output",
    Role.FAULT: "Parts that stand for faults",
}
"""The comment that heads each role's parts in a deck."""


class Signal(IntEnum):
    """What a resistor carries, if that is not one of the numbered signals that weights act on."""

    NONE = -1
    REFERENCE = -2
    STAGE_INPUT = -3
    FEEDBACK = -4
    OUTPUT = -5
    """An ideal amplifier's own output, through the resistance that a fault has given it."""
