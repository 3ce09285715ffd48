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
"""The largest seed. It is the largest whole number that TOML and SQLite can hold."""

# These are the constants of SplitMix64 (Steele, Lea and Flood, 2014).
_GOLDEN_GAMMA = 0x9E3779B97F4A7C15
_SHIFTS_AND_FACTORS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_FINAL_SHIFT = 31

_FRACTION_BITS = 52
"""The bits of the hash that are kept. A double holds this many, plus one half, exactly."""
_HALF_A_STEP = 0.5 * 2.0**-_FRACTION_BITS
_BITS_OF_ONE = np.float64(1).view(np.uint64)
_BLOCK = 2**13
"""So many numbers at a time stay in the processor's cache through all the steps of the hash."""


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
    POISSON_FAULT = 11
    CAPACITOR = 12
    SOURCE = 13
    AUDIT = 14
    SPLIT = 15
    TRAINING = 16
    BATCH = 17
    CONVERTER_OFFSET = 18
    CONVERTER_GAIN = 19
    COMPARATOR_OFFSET = 20
    TEST_VECTOR = 21


@dataclass(frozen=True)
class Draws:
    """All the random numbers of one trial.

    Each method takes the `purpose` of the draw, and the indices of the `parts` that it is for.
    The same arguments always give the same numbers.

    Raises:
        InputError: The seed is out of range.

    Example:
        >>> hw.Draws(seed=1, trial=7)
        Draws(seed=1, trial=7)
    """

    seed: int = 0
    """The seed of the campaign, from 0 to 2⁶³ − 1."""
    trial: int | Ints = 0
    """The number of the trial. With a column of numbers, every draw has a row for each."""

    def __post_init__(self) -> None:
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"seed {self.seed} is out of range; use 0 to {MAX_SEED}")

    def uniform(self, purpose: int, parts: ArrayLike) -> Floats:
        """Return a uniform number strictly between 0 and 1 for each index in `parts`."""
        state = np.zeros(1, np.uint64)
        for counter in (self.seed, self.trial, purpose):
            state = _split_mix(state ^ np.asarray(counter).astype(np.uint64))
        states, indices = np.broadcast_arrays(state, np.asarray(parts).astype(np.uint64))
        numbers = np.empty(states.shape)
        rows = max(_BLOCK * len(numbers) // max(numbers.size, 1), 1)
        for block in (slice(first, first + rows) for first in range(0, len(numbers), rows)):
            bits = _split_mix(states[block] ^ indices[block])
            bits >>= np.uint64(64 - _FRACTION_BITS)
            bits |= _BITS_OF_ONE  # they are now the fraction of a number between 1 and 2
            np.subtract(bits.view(np.float64), 1 - _HALF_A_STEP, out=numbers[block])
        return numbers

    def signed(self, purpose: int, parts: ArrayLike) -> Floats:
        """Return a uniform number between −1 and 1 for each index in `parts`."""
        return 2 * self.uniform(purpose, parts) - 1

    def normal(self, purpose: int, parts: ArrayLike) -> Floats:
        """Return a standard normal number for each index in `parts`."""
        return np.asarray(ndtri(self.uniform(purpose, parts)))

    def shuffled(self, purpose: int, parts: Ints) -> Ints:
        """Return `parts` in random order. Two keep their order whichever others are present."""
        return parts[np.argsort(self.uniform(purpose, parts), kind="stable")]


def _split_mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Apply one SplitMix64 step to each element, in place."""
    x += np.uint64(_GOLDEN_GAMMA)
    for shift, factor in _SHIFTS_AND_FACTORS:
        x ^= x >> np.uint64(shift)
        x *= np.uint64(factor)
    x ^= x >> np.uint64(_FINAL_SHIFT)
    return x
