"""Random numbers as a pure function of (seed, trial, purpose, part).

Nothing here has state, so workers and order change no result, any trial replays alone, and two
designs can be compared on the same draws. The hash is the SplitMix64 step, applied once for each
of the four counters.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from hopwire.arrays import Floats, Ints
from hopwire.errors import InputError

MAX_SEED = 2**63 - 1


class Purpose(IntEnum):
    """What a draw is for. Stored results depend on these numbers: add, but never renumber."""

    INSTANCE = 1
    START = 2
    RESISTOR = 3
    FAULT_SITE = 4
    SEARCH = 5
    POWER_UP = 6
    OFFSET = 7
    RESISTOR_DRIFT = 8
    OFFSET_DRIFT = 9
    FAULT_MODE = 10
    STRIKE = 11
    CAPACITOR = 12
    SOURCE = 13
    AUDIT = 14
    SPLIT = 15
    TRAINING = 16
    BATCH = 17


@dataclass(frozen=True)
class Draws:
    """All the randomness of one trial. With a column of trials, every draw has a row for each."""

    seed: int = 0
    trial: int | Ints = 0

    def __post_init__(self) -> None:
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"seed {self.seed} is out of range; use 0 to {MAX_SEED}")

    def uniform(self, purpose: Purpose, parts: ArrayLike) -> Floats:
        """One number strictly between 0 and 1 for each part index."""
        state = np.zeros(1, np.uint64)
        for counter in (self.seed, self.trial, purpose, parts):
            state = _split_mix(state ^ np.asarray(counter).astype(np.uint64))
        state >>= np.uint64(12)
        return np.asarray((state.view(np.int64) + 0.5) / 2**52)

    def signed(self, purpose: Purpose, parts: ArrayLike) -> Floats:
        """One number between −1 and 1 for each part index."""
        return 2 * self.uniform(purpose, parts) - 1

    def normal(self, purpose: Purpose, parts: ArrayLike) -> Floats:
        """One standard normal number for each part index."""
        return np.asarray(ndtri(self.uniform(purpose, parts)))

    def shuffled(self, purpose: Purpose, parts: Ints) -> Ints:
        """`parts` in random order. Two parts keep their order whichever others are present."""
        return parts[np.argsort(self.uniform(purpose, parts), kind="stable")]


def _split_mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """In place."""
    x += np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x ^= x >> np.uint64(shift)
        x *= np.uint64(factor)
    x ^= x >> np.uint64(31)
    return x
