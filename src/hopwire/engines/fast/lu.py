"""Sparse LU factors without pivoting, on a pattern that is found once for many matrices."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from hopwire.arrays import Bools, Ints
from hopwire.engines.fast.arrays import Indices, indices, span
from hopwire.engines.fast.lane_arrays import LaneArray
from hopwire.engines.fast.lanes import any_lane
from hopwire.jit import inlined, leaf

Entries = tuple[Ints, Ints]
"""The rows and the columns of some entries of a matrix."""

_MOST_LISTED_PRODUCTS = 400
"""From the first pivot that takes more than this, the rest of the matrix is taken to be full."""


class Pattern(NamedTuple):
    """The entries of L + U, by columns and within each by rows. An entry's index is its slot."""

    order: Indices
    """The place of each unknown in the order of elimination."""
    first: Indices
    """The first slot of each column, and one past the last."""
    diagonal: Indices
    first_product: Indices
    products: Indices
    """For each sparse pivot in turn, the slots that it changes, each with those of two factors."""
    substitutions: Indices
    """The slot, row and column of each entry of L from the left, then of U from the right."""


def find_pattern(
    entries: list[Entries], free: Bools, usual: list[Entries]
) -> tuple[Pattern, list[Indices]]:
    """Return the pattern for some arrays of entries, and the slots of each array.

    Entries in the row or the column of an unknown that is not `free` go to one spare slot, which
    comes after the pattern's own. The order of elimination depends on the `usual` entries alone.
    Any others add only exact zeros for a board that lacks them, and so do not change its rounding.
    """
    size, fixed = len(free), np.count_nonzero(~free)
    place_among_free = np.cumsum(free) - 1
    links, usual_links = (_links(group, free, place_among_free) for group in (entries, usual))
    order_of_free, filled = _fill(usual_links, "MMD_AT_PLUS_A")
    if links.nnz > usual_links.nnz:
        in_order = np.argsort(order_of_free)
        _, filled = _fill(links[in_order][:, in_order], "NATURAL")
    order = np.empty(size, np.int64)
    order[~free], order[free] = np.arange(fixed), fixed + order_of_free
    filled, sparse_pivots = _with_full_tail(sparse.block_diag([sparse.eye_array(fixed), filled]))

    slot_column = np.repeat(np.arange(size), np.diff(filled.indptr))
    keys = slot_column * size + filled.indices  # ascending, so a search finds an entry's slot
    slots = []
    for r, c in entries:
        found = np.searchsorted(keys, order[c] * size + order[r])
        slots.append(indices(np.where(free[r] & free[c], found, len(keys))))

    table = np.column_stack([np.arange(len(keys)), filled.indices, slot_column])
    lower, upper = table[filled.indices > slot_column], table[filled.indices < slot_column]
    first_product, products = _products(lower, upper, keys, size, sparse_pivots)
    pattern = Pattern(
        order=indices(order),
        first=indices(filled.indptr),
        diagonal=indices(np.flatnonzero(filled.indices == slot_column)),
        first_product=indices(first_product),
        products=indices(products),
        substitutions=indices(np.vstack([lower, upper[::-1]])),
    )
    return pattern, slots


def _links(entries: list[Entries], free: Bools, place: Ints) -> sparse.csc_array:
    """Return the entries between two free unknowns, as a matrix of only those unknowns."""
    rows = np.concatenate([r.ravel() for r, _ in entries])
    columns = np.concatenate([c.ravel() for _, c in entries])
    kept, size = free[rows] & free[columns] & (rows != columns), np.count_nonzero(free)
    places = place[rows[kept]], place[columns[kept]]
    return sparse.csc_array((np.ones(kept.sum()), places), shape=(size, size))


def _fill(links: sparse.csc_array, ordering: str) -> tuple[Ints, sparse.csc_array]:
    """Let SuperLU find an order and its fill, on a dominant matrix in which nothing cancels."""
    matrix = sparse.diags_array(1.01 * links.sum(axis=0) + 0.01) - links
    lu = splu(matrix.tocsc(), ordering, diag_pivot_thresh=0, options={"SymmetricMode": True})
    return lu.perm_c.astype(np.int64), sparse.csc_array(abs(lu.L) + abs(lu.U))


def _with_full_tail(filled: sparse.coo_array) -> tuple[sparse.csc_array, int]:
    """Return a pattern whose last rows and columns are full, and how many come before those."""
    size, row, column = filled.shape[0], filled.row, filled.col
    below, beside = (
        np.bincount(column[row > column], minlength=size),
        np.bincount(row[row < column], minlength=size),
    )
    dear = np.flatnonzero(below * beside > _MOST_LISTED_PRODUCTS)
    leading = int(dear[0]) if dear.size else size
    tail = sparse.block_diag([sparse.eye_array(leading), np.ones((size - leading,) * 2)])
    pattern = sparse.csc_array(filled + tail)
    pattern.sort_indices()
    return pattern, leading


def _products(lower: Ints, upper: Ints, keys: Ints, size: int, pivots: int) -> tuple[Ints, Ints]:
    """List the products of the first `pivots`, from the slot, row and column of each entry."""
    lower, upper = lower[lower[:, 2] < pivots], upper[upper[:, 1] < pivots]
    upper = upper[np.argsort(upper[:, 1], kind="stable")]
    first_in_row = np.searchsorted(upper[:, 1], np.arange(pivots + 1))
    partners = np.diff(first_in_row)[lower[:, 2]]
    left = np.repeat(lower, partners, axis=0)
    nth = np.arange(len(left)) - np.repeat(np.cumsum(partners) - partners, partners)
    right = upper[first_in_row[left[:, 2]] + nth]
    changed = np.searchsorted(keys, right[:, 2] * size + left[:, 1])
    first = np.searchsorted(left[:, 2], np.arange(pivots + 1))
    return first, np.column_stack([changed, left[:, 0], right[:, 0]])


@leaf
def factor(pattern: Pattern, matrix: LaneArray) -> None:
    """Factor in place. The full tail goes column by column, and skips the zeros of idle neurons.

    Each column ends up divided by its pivot, and holds the pivot's reciprocal on the diagonal.
    """
    products, sparse_pivots = pattern.products, len(pattern.first_product) - 1
    for j in range(sparse_pivots):
        _divide_column(pattern, matrix, j)
        for k in span(pattern.first_product[j], pattern.first_product[j + 1]):
            matrix[products[k, 0]] -= matrix[products[k, 1]] * matrix[products[k, 2]]

    size, ends = len(pattern.diagonal), pattern.first[1:]
    for j in range(sparse_pivots, size):
        for k in range(sparse_pivots, j):
            above = matrix[ends[j] - (size - k)]
            if any_lane(above != 0):
                rest = matrix[ends[j] - (size - k - 1) : ends[j]]
                below = matrix[ends[k] - (size - k - 1) : ends[k]]
                for i in range(len(below)):
                    rest[i] -= below[i] * above
        _divide_column(pattern, matrix, j)


@inlined
def _divide_column(pattern: Pattern, matrix: LaneArray, j: int) -> None:
    reciprocal = 1 / matrix[pattern.diagonal[j]]
    for slot in span(pattern.first[j], pattern.first[j + 1]):
        matrix[slot] *= reciprocal
    matrix[pattern.diagonal[j]] = reciprocal


@leaf
def substitute(pattern: Pattern, factors: LaneArray, x: LaneArray) -> None:
    """Turn a right-hand side, in the order of elimination, into the solution."""
    steps = pattern.substitutions
    for k in range(len(steps)):
        slot, row, column = steps[k, 0], steps[k, 1], steps[k, 2]
        x[row] -= factors[slot] * x[column]
    for j in range(len(x)):
        x[j] *= factors[pattern.diagonal[j]]
