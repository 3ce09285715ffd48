"""Phase and gain margins, read from a loop gain that is sampled on a logarithmic axis."""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats

HALF_TURN, TURN = 180.0, 360.0


class Crossing(NamedTuple):
    """A frequency in hertz, and the margin there: a phase margin in degrees, or a gain's in dB."""

    frequency: float
    margin: float


def gain_crossings(frequency: Floats, decibels: Floats, degrees: Floats) -> tuple[Crossing, ...]:
    """Return where the gain passes 0 dB, with 180° plus the phase there, within ±180°."""
    found = []
    for before in np.flatnonzero(np.diff(decibels > 0)).tolist():
        hertz, phase = _between(frequency, decibels, degrees, before, level=0.0)
        found.append(Crossing(hertz, phase % TURN - HALF_TURN))
    return tuple(found)


def phase_crossings(frequency: Floats, decibels: Floats, degrees: Floats) -> tuple[Crossing, ...]:
    """Return where the unwrapped phase passes ±180°, with how far the gain is below 1."""
    turns = np.floor((degrees + HALF_TURN) / TURN)
    found = []
    for before in np.flatnonzero(np.diff(turns)).tolist():
        level = TURN * max(turns[before], turns[before + 1]) - HALF_TURN
        hertz, gain = _between(frequency, degrees, decibels, before, level)
        found.append(Crossing(hertz, -gain))
    return tuple(found)


def tightest(crossings: tuple[Crossing, ...]) -> Crossing | None:
    """Return the crossing that passes nearest to T = −1, on whichever side."""
    return min(crossings, key=lambda crossing: abs(crossing.margin), default=None)


def _between(
    frequency: Floats, crossing: Floats, other: Floats, before: int, level: float
) -> tuple[float, float]:
    """Return the frequency and `other` where `crossing` is at `level`, just after a sample."""
    after = before + 1
    share = (level - crossing[before]) / (crossing[after] - crossing[before])
    hertz = frequency[before] * (frequency[after] / frequency[before]) ** share
    return float(hertz), float(other[before] + share * (other[after] - other[before]))
