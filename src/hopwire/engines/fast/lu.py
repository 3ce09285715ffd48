"""Sparse LU factors without pivoting, on a pattern that is found once for many matrices."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from hopwire.arrays import Bools, Floats, Ints
from hopwire.engines.fast.arrays import Indices, indices, span
from hopwire.jit import leaf


class Pattern(NamedTuple):
    """The entries of L + U, by columns and within each by rows. An entry's index is its slot."""

    order: Indices
    """The place of each unknown in the order of elimination."""
    first: Indices
    """The first slot of each column, and one past the last."""
    diagonal: Indices
    rows: Indices
    substitutions: Indices
    """The slot, row and column of each entry of L from the left, then of U from the right."""


def find_pattern(entries: list[tuple[Ints, Ints]], free: Bools) -> tuple[Pattern, list[Indices]]:
    """Return the pattern for some arrays of (rows, columns), and the slots of each array.

    Entries in the row or the column of an unknown that is not `free` go to one spare slot, which
    comes after the pattern's own.
    """
    size = len(free)
    rows = np.concatenate([r.ravel() for r, _ in entries])
    columns = np.concatenate([c.ravel() for _, c in entries])
    kept = free[rows] & free[columns] & (rows != columns)
    links = sparse.csc_array((np.ones(kept.sum()), (rows[kept], columns[kept])), shape=(size, size))

    # SuperLU finds the order and the fill, on a diagonally dominant matrix where nothing cancels.
    matrix = sparse.diags_array(1.01 * links.sum(axis=0) + 0.01) - links
    lu = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    filled = sparse.csc_array(abs(lu.L) + abs(lu.U))
    filled.sort_indices()
    order = lu.perm_c.astype(np.int64)

    slot_column = np.repeat(np.arange(size), np.diff(filled.indptr))
    keys = slot_column * size + filled.indices  # ascending, so a search finds an entry's slot
    slots = []
    for r, c in entries:
        found = np.searchsorted(keys, order[c] * size + order[r])
        slots.append(indices(np.where(free[r] & free[c], found, len(keys))))

    table = np.column_stack([np.arange(len(keys)), filled.indices, slot_column])
    lower, upper = table[filled.indices > slot_column], table[filled.indices < slot_column]
    pattern = Pattern(
        order=indices(order),
        first=indices(filled.indptr),
        diagonal=indices(np.flatnonzero(filled.indices == slot_column)),
        rows=indices(filled.indices),
        substitutions=indices(np.vstack([lower, upper[::-1]])),
    )
    return pattern, slots


@leaf
def factor(pattern: Pattern, matrix: Floats, column: Floats) -> None:
    """Factor in place by left-looking LU, skipping zeros. `column` is room to work in.

    Each column ends up divided by its pivot, and holds the pivot's reciprocal on the diagonal.
    """
    first, diagonal, rows = pattern.first, pattern.diagonal, pattern.rows
    for j in range(len(diagonal)):
        if first[j] < diagonal[j]:
            for slot in span(first[j], first[j + 1]):
                column[rows[slot]] = matrix[slot]
            for slot in span(first[j], diagonal[j]):
                k = rows[slot]
                above = column[k]
                if not above:
                    continue
                start, stop = diagonal[k] + 1, first[k + 1]
                if stop - start == len(diagonal) - 1 - k:  # a full column needs no indices
                    rest, below = column[k + 1 :], matrix[start:stop]
                    for i in range(len(below)):
                        rest[i] -= below[i] * above
                else:
                    for entry in span(start, stop):
                        column[rows[entry]] -= matrix[entry] * above
            for slot in span(first[j], first[j + 1]):
                matrix[slot] = column[rows[slot]]
        reciprocal = 1 / matrix[diagonal[j]]
        for slot in span(first[j], first[j + 1]):
            matrix[slot] *= reciprocal
        matrix[diagonal[j]] = reciprocal


@leaf
def substitute(pattern: Pattern, factors: Floats, x: Floats) -> None:
    """Turn a right-hand side, in the order of elimination, into the solution."""
    steps = pattern.substitutions
    for k in range(len(steps)):
        slot, row, column = steps[k, 0], steps[k, 1], steps[k, 2]
        x[row] -= factors[slot] * x[column]
    for j in range(len(x)):
        x[j] *= factors[pattern.diagonal[j]]
