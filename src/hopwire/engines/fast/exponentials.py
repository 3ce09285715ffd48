"""The compiled forms of `exp` and `log`. Unlike the C library's, they work on lanes.

Both use the number `whole`, from which on all floats are integers, and their low bits count on.
"""

import math

from hopwire.devices import arithmetic
from hopwire.devices.arithmetic import where
from hopwire.engines.fast.lanes import Lanes, bits_and, bits_left, bits_or, bits_right, float_format
from hopwire.jit import compiled_form_of

_LN_2, _LOG2_E, _ROOT_2 = math.log(2), math.log2(math.e), math.sqrt(2)


@compiled_form_of(arithmetic.exp)
def _exp(x: Lanes) -> Lanes:
    """Split x into k·ln 2 and a remainder r under 0.35, whose Taylor series is right to 3e-10."""
    fraction_bits, bias = float_format(x)
    whole = 1 << fraction_bits
    biased = x * _LOG2_E + (whole + bias)
    r = x - (biased - (whole + bias)) * _LN_2
    square = r * r
    low = (1 + r) + square * (1 / 2 + r * (1 / 6))
    high = (1 / 24 + r * (1 / 120)) + square * (1 / 720 + r * (1 / 5040) + square * (1 / 40320))
    return (low + square * square * high) * bits_left(biased, fraction_bits)


@compiled_form_of(arithmetic.log)
def _log(x: Lanes) -> Lanes:
    """Split x into 2ᵏ and a factor m near 1, and sum the series of ln m = 2·atanh(s) to 1e-9."""
    fraction_bits, bias = float_format(x)
    whole = 1 << fraction_bits
    k = bits_or(bits_right(x, fraction_bits), (bias + fraction_bits) * whole) - (whole + bias)
    m = bits_or(bits_and(x, whole - 1), bias * whole)
    k, m = where(m > _ROOT_2, k + 1, k), where(m > _ROOT_2, 0.5 * m, m)
    s = (m - 1) / (m + 1)
    square = s * s
    series = 2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9))))
    return k * _LN_2 + s * series
