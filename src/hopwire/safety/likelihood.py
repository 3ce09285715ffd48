"""How well what a simulated board gives for a vector matches what was measured.

A *span* has a row of the least and a row of the most of each reading. Arrays of them may have any
axes before those two.
"""

import numpy as np

from hopwire.arrays import Bools, Floats
from hopwire.safety.vectors import VectorSet

_TAIL = 3.0
"""A miss of size x has the likelihood (1 + x) to the power of minus this. The long tail keeps one
wrong reading from ruling the true fault out."""
_WIDTH_IN_SIGMAS = 10
"""The limits on a voltage or a count are about this far apart."""
_NEAR_SIGMAS = 5
"""A board with the same fault may be this far off."""
_LEAST_SIGMA = 1e-6
"""In volts. It stands in where a user has made both limits the same."""
_EFFECT_ERROR = 0.03
"""What a fault does to a voltage differs among boards by about this share of it."""
_TIMING_ERROR, _LEAST_POLLS = 0.2, 1.0
"""The time at which a neuron switches differs by about this share, and by this many polls."""
_COUNT_SIGMAS = 2
"""A count may be this far off, which is less than a voltage, since its σ is generous."""


def log_likelihood(tests: VectorSet, index: int, spans: Floats, readings: Floats) -> Floats:
    """Return how well each span explains a vector's readings. An unsolved run misses them all."""
    misses = np.nan_to_num(_misses(tests, index, spans, readings), nan=_WIDTH_IN_SIGMAS)
    if not tests.bits:
        return np.asarray(-_TAIL * np.log1p(misses**2).sum(axis=-1) / 2)
    # One wrong choice changes several neurons, so they count together.
    clear_misses = misses**2 / (misses**2 + _NEAR_SIGMAS**2)
    return np.asarray(-_TAIL * np.log1p(clear_misses.sum(axis=-1)))


def is_near(tests: VectorSet, index: int, spans: Floats, readings: Floats) -> Bools:
    """Tell which of a vector's readings a board with the fault of each span may well give."""
    return np.asarray(
        _misses(tests, index, spans, readings) <= (_COUNT_SIGMAS if tests.bits else _NEAR_SIGMAS)
    )


def _misses(tests: VectorSet, index: int, spans: Floats, readings: Floats) -> Floats:
    """Return by how many σ each reading is outside its span. A wrong bit is far outside."""
    vector, nearest = tests.vectors[index], np.clip(readings, spans[..., 0, :], spans[..., 1, :])
    healthy = (vector.high - vector.low) / _WIDTH_IN_SIGMAS
    if not tests.bits:
        sigma = np.hypot(healthy, _EFFECT_ERROR * (nearest - vector.expected)).clip(_LEAST_SIGMA)
        return np.asarray(np.abs(readings - nearest) / sigma)
    sigma = np.full(nearest.shape, 1 / _WIDTH_IN_SIGMAS)
    if tests.is_polled:
        polls, counts = vector.polls, nearest[..., tests.bits :]
        switched_after = np.minimum(counts, polls - counts)
        sigma[..., tests.bits :] = _LEAST_POLLS + _TIMING_ERROR * switched_after
    return np.asarray(np.abs(readings - nearest) / sigma)
