"""The limits on the size of a problem and of its numbers, and the checks that enforce them.

Sizes are checked before any memory is spent on them. docs/limits.md lists the limits for users.
"""

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats, frozen
from hopwire.errors import InputError

MAX_NEURONS = 16_384
"""The most neurons in a circuit. This is a grid of 128 × 128."""

MAX_WEIGHTS = 10_000_000
"""The most weights in a circuit, each of which is a resistor."""

LARGEST_NUMBER = 1e100
"""Sums and squares of numbers up to this stay finite."""

SMALLEST_SCALE = 1e-100
"""The largest number of a problem must reach this, so that squares and reciprocals stay normal."""


def require_neurons(count: int) -> None:
    """Raise `InputError` if a circuit would need more than `MAX_NEURONS` neurons."""
    if count > MAX_NEURONS:
        raise InputError(
            f"this needs {count:,} neurons and the limit is {MAX_NEURONS:,}; use a smaller problem"
        )


def require_weights(count: int) -> None:
    """Raise `InputError` if a circuit would need more than `MAX_WEIGHTS` weights."""
    if count > MAX_WEIGHTS:
        raise InputError(
            f"this needs about {count:,} resistors and the limit is {MAX_WEIGHTS:,}; "
            "use a smaller problem"
        )


def checked_numbers(values: ArrayLike, what: str, *, infinite: bool = False) -> Floats:
    """Return `values` as a read-only array of numbers, which messages call the `what`.

    Raises `InputError` unless each is within ±`LARGEST_NUMBER`, or is infinite and may be.
    """
    try:
        with np.errstate(over="raise"):
            array = frozen(values)
    except (OverflowError, FloatingPointError):
        raise InputError(
            f"a number in the {what} is too large; give numbers within ±{LARGEST_NUMBER:g}"
        ) from None
    except (TypeError, ValueError):
        raise InputError(
            f"the {what} are not a table of numbers; give rows of equal length"
        ) from None
    usable = (np.abs(array) <= LARGEST_NUMBER) | (infinite & np.isinf(array))
    bad = np.argwhere(~usable)
    if len(bad):
        position = ", ".join(str(index + 1) for index in bad[0])
        raise InputError(
            f"entry ({position}) of the {what} is {array[tuple(bad[0])]}; "
            f"give a finite number within ±{LARGEST_NUMBER:g}"
        )
    return array


def require_scale(values: Floats, what: str) -> None:
    """Raise `InputError` if the finite `values` are all too small to work with, yet not all 0."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    if 0 < largest < SMALLEST_SCALE:
        raise InputError(
            f"the {what} are too small to work with, as the largest is {largest:.3g}; "
            f"use units in which it is at least {SMALLEST_SCALE:g}"
        )
