"""Waveforms made small enough for a page.

No sample is dropped, so no peak can be. Each is rounded to some significant decimal digits, and
the rounded values are numbered in order. A smooth waveform's numbers have small second differences,
which zlib stores in a few bits each. ``viewer_page/samples.js`` undoes this.
"""

import zlib
from math import floor, log10
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats

MOST_DIGITS, LEAST_DIGITS = 6, 3
_FULL_DECADES = 3
"""Values keep all their digits down to this many decades below that of the waveform's peak."""
_LEAST_PEAK = 1e-15
"""Anything smaller, in volts or in amperes, is a solver's rounding error."""
_NOT_A_NUMBER = 2**28
"""The number of a sample that has no value. It is beyond those of all others."""


class Packed(NamedTuple):
    """One waveform, in which every sample is a whole multiple of ``10 ** exponent``."""

    data: bytes
    digits: int
    exponent: int


def pack(values: Floats, digits: int) -> Packed:
    """Round each of `values` to `digits` significant digits, and compress them."""
    is_known = np.isfinite(values)
    sizes = np.where(is_known, np.abs(values), 0.0)
    exponent = floor(log10(max(sizes.max(), _LEAST_PEAK))) - _FULL_DECADES - (digits - 1)
    steps = sizes / 10.0**exponent
    dropped = np.maximum(np.floor(np.log10(np.maximum(steps, 1))) - (digits - 1), 0)
    values_in_a_decade = 9 * 10 ** (digits - 1)
    numbers = dropped * values_in_a_decade + np.rint(steps / 10.0**dropped)
    signed = np.where(is_known, np.copysign(numbers, values), _NOT_A_NUMBER).astype(np.int32)

    bends = np.diff(signed, n=2, prepend=np.zeros(2, np.int32))
    # With the sign in the lowest bit, the upper bytes of a small number are all 0.
    folded = ((bends << 1) ^ (bends >> 31)).astype("<i4")
    byte_planes = folded.view(np.uint8).reshape(-1, 4).T
    return Packed(zlib.compress(byte_planes.tobytes()), digits, exponent)
