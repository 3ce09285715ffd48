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
    LIMITER = 16
    """An amplifier that comes before a neuron's last, in an output stage that has several."""
    RECTIFIER = 17
    """The diode through which an op-amp drives the output of its stage."""
    CATCH = 18
    """The diode that closes a rectifier's loop while its output is off."""
    CLAMP = 19
    """A diode that keeps an op-amp's input near ground while the op-amp is saturated."""
    DECOUPLING = 20
    ORING = 21
    """A source that stands for the two diodes through which two supplies feed one rail."""
    FUSE = 22
    """A source that stands for the fuse between a rail and one supply pin of a package."""
    STRAY = 23
    CONVERTER = 24
    """A source or a resistor that stands for a converter's channel."""
    FAULT = 25
    """No part of the board: it stands for a fault."""


BOARD_ROLES: tuple[Role, ...] = tuple(role for role in Role if role < Role.STRAY)
"""The roles of parts that are bought, and can fail."""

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
    Role.LIMITER: "Stages that bound the outputs",
    Role.RECTIFIER: "Rectifiers: the diodes that the outputs are driven through",
    Role.CATCH: "Rectifiers: the diodes that close the loops while the outputs are off",
    Role.CLAMP: "Diodes that keep the inputs of saturated op-amps near ground",
    Role.DECOUPLING: "Decoupling of the supplies",
    Role.ORING: "Rails, each fed by the greater of two supplies through a pair of diodes",
    Role.FUSE: "Fuses of the packages",
    Role.STRAY: "Stray capacitance",
    Role.CONVERTER: "The converters, which are off the board",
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
    TRIM = -6
    """The reference, through the second of two resistors that make up one bias."""
    INPUT = -7
    """The voltage of a converter's channel."""
