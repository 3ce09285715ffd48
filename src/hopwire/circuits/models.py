"""What an amplifier does. The deck turns each model into a subcircuit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sigmoid:
    """The ideal amplifier of Eq. 1, from 0 to `swing` volts.

    It is steepest, at `gain` volts for each volt, where its input is `threshold`.
    """

    gain: float
    threshold: float
    swing: float


@dataclass(frozen=True)
class Inverter:
    """An ideal gain of −1."""


Model = Sigmoid | Inverter
