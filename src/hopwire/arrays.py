"""The types of NumPy arrays, and small helpers for them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]


def frozen(values: ArrayLike, dtype: DTypeLike = float) -> NDArray[Any]:
    """Return a read-only copy of `values`."""
    array = np.array(values, dtype=dtype)
    array.flags.writeable = False
    return array


def distinct_rows(flags: Bools) -> tuple[Ints, Ints]:
    """Group equal rows. Return the index of each group's first row, and the group of each row."""
    # Each row is packed into one string of bytes, which sorts far faster than a row of flags.
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first_rows, group_of_row = np.unique(keys, return_index=True, return_inverse=True)
    return first_rows, group_of_row


def shape_text(shape: tuple[int, ...]) -> str:
    """Write a shape for a message, as in ``3 × 4``."""
    return " × ".join(map(str, shape))
