"""Array types, and small helpers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]


def frozen(values: ArrayLike, dtype: DTypeLike = float) -> NDArray[Any]:
    """A read-only copy."""
    array = np.array(values, dtype=dtype)
    array.flags.writeable = False
    return array


def distinct_rows(flags: Bools) -> tuple[Ints, Ints]:
    """The first row of each kind, and the kind of each row."""
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return first, kind


def shape_text(shape: tuple[int, ...]) -> str:
    """Write a shape for a message, as in ``3 × 4``."""
    return " × ".join(map(str, shape))
