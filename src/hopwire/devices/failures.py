"""The words in which a device says how it fails. `hopwire.faults` injects what they describe."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats

OPEN_OHMS = 1e9
"""An open must leave a DC path, or ngspice gives wrong voltages without a warning."""
SHORT_OHMS = 1.0
USUAL_DRIFT = 0.2


class FailureRate(NamedTuple):
    """A part's default failures in 10⁹ hours, and the share of each kind of fault among them.

    Defaults are illustrative: plausible in their order of size, and taken from no handbook.
    """

    fit: float
    modes: Mapping[str, float]


class Edit(NamedTuple):
    """A fault that multiplies the part's value in `column` by `scale`, and then adds `shift`."""

    column: str
    scale: float
    shift: float

    @classmethod
    def to(cls, value: float, column: str = "value") -> "Edit":
        """Return the edit that replaces a value."""
        return cls(column, scale=0, shift=value)


class Shunt(NamedTuple):
    """A fault that puts a resistance across the part's first two pins."""

    ohms: float


FaultMode = Callable[[float | None], Edit | Shunt]
"""Takes the value in a fault's name, if there is one, and says what the fault does."""


def edited(old: ArrayLike, scale: ArrayLike, shift: ArrayLike) -> Floats:
    """Return values after some edits. A scale of 0 replaces even a NaN."""
    return np.asarray(np.where(scale, np.multiply(old, scale), 0) + shift)


def drift(share: float | None) -> Edit:
    """Change the main value by a share of itself."""
    return Edit("value", scale=1 + (USUAL_DRIFT if share is None else share), shift=0)


def shunt(ohms: float | None) -> Shunt:
    """Short the part, and leave it in place."""
    return Shunt(ohms or SHORT_OHMS)


def open_resistance(ohms: float | None) -> Edit:
    """Open a part whose main value is a resistance."""
    return Edit.to(ohms or OPEN_OHMS)
