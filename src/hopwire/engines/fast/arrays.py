"""Arrays in the one form that the solvers are compiled for, so that they are compiled only once."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopwire.arrays import Floats
from hopwire.jit import inlined

Indices = NDArray[np.uint32]
"""Indices are unsigned, so that compiled code need not allow for negative ones."""


def indices(values: ArrayLike) -> Indices:
    """Return a contiguous array of unsigned indices."""
    return np.array(values, np.uint32, order="C")


def floats(values: ArrayLike) -> Floats:
    """Return a contiguous, writable array of doubles."""
    return np.require(values, float, ["C", "W"])


def by_board(column: ArrayLike) -> Floats:
    """Return a column of values with a row for each board, or with one row for all."""
    return floats(np.atleast_2d(column))


@inlined
def span(start: Any, stop: Any) -> range:
    """Return a range of unsigned indices."""
    return range(np.uint64(start), np.uint64(stop))
