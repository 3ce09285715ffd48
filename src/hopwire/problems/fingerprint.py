"""Digests that tell one problem from another. Stored results hold them, so they must not change."""

from hashlib import sha256

import numpy as np
from scipy import sparse

from hopwire.grid import Grid


def fingerprint(*values: object) -> str:
    """Return a digest of arrays, sparse matrices, bytes, and other values by their `repr`."""
    digest = sha256()
    for value in values:
        if sparse.issparse(value):
            matrix = sparse.coo_array(value)
            matrix.sum_duplicates()
            rows, columns = matrix.row.astype(np.int64), matrix.col.astype(np.int64)
            data = fingerprint(matrix.shape, rows, columns, matrix.data).encode()
        elif isinstance(value, np.ndarray):
            data = repr(value.shape).encode() + value.tobytes()
        elif isinstance(value, bytes):
            data = value
        else:
            data = repr(value).encode()
        digest.update(sha256(data).digest())
    return digest.hexdigest()


def problem_fingerprint(problem: Grid) -> str:
    """Return a digest of the numbers that define a problem or a network, without its labels."""
    return fingerprint(problem.kind, problem.shape, *problem.defining_numbers())
