"""What assignment and TSP share: their answers are permutation matrices."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import islice
from math import factorial

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Bools
from hopwire.problems.algebra import Linear, Quadratic
from hopwire.problems.problem import Parameters, Problem

Cells = Sequence[tuple[int, int]]
"""Some cells of a grid, each as its row and its column."""

_MAX_TERMS = 2**16
"""The most terms of an inclusion–exclusion sum. Sixteen cells in different lines give this many."""


def permutation_terms(
    V: Linear, p: Parameters, rows: ArrayLike = 1, columns: ArrayLike = 1
) -> Quadratic:
    """Return the A, B and C terms of Eqs. 5 and 9.

    `rows` and `columns` say how many neurons must be on in each row and in each column.
    """
    return (  # type: ignore[no-any-return]
        p.A / 2 * ((V.sum(1) - rows) ** 2).sum()
        + p.B / 2 * ((V.sum(0) - columns) ** 2).sum()
        + p.C / 2 * (V * (1 - V)).sum()
    )


def permutation_violation(
    problem: Problem, state: Bools, counts: tuple[ArrayLike, ArrayLike] = (1, 1)
) -> str | None:
    """Describe the first row or column that does not have its `counts` of neurons on, if any."""
    for axis, labels in enumerate((problem.rows, problem.columns)):
        found = state.sum(axis=1 - axis)
        excess = found - counts[axis]
        if excess.any():
            k = excess.nonzero()[0][0]
            wanted = found[k] - excess[k]
            return f"{problem.axes[axis]} {labels[k]} has {found[k]} neurons on, not {wanted}"
    return None


def allowed_cells(high: Bools, low: Bools) -> Bools:
    """Return the cells that a permutation with all of `high` and none of `low` could still use."""
    # A rival is another cell of the same row or column that is forced on.
    rivals = high.sum(axis=0) + high.sum(axis=1)[:, None] - 2 * high
    return np.asarray((rivals == 0) & ~low)


def allowed_mean(high: Bools, low: Bools, mean_given: Callable[[Cells], float]) -> float | None:
    """Return the mean cost of the permutations with all of `high` and none of `low`.

    At least one must exist. `mean_given` gives the mean over all permutations that contain some
    cells, and inclusion–exclusion over the cells of `low` does the rest. Returns None if that
    would take too many terms.
    """
    forced = _cells(high)
    banned = _cells(low & allowed_cells(high, np.zeros_like(low)))
    terms = list(islice(_compatible_subsets(banned), _MAX_TERMS + 1))
    if len(terms) > _MAX_TERMS:
        return None
    free = len(high) - len(forced)
    count = 0
    total = Fraction()  # The terms are huge and nearly cancel, so the sum must be exact.
    for subset in terms:
        permutations = (-1) ** len(subset) * factorial(free - len(subset))
        count += permutations
        total += permutations * Fraction(mean_given([*forced, *subset]))
    return float(total / count)


def _cells(mask: Bools) -> Cells:
    return [(row, column) for row, column in np.argwhere(mask).tolist()]


def _compatible_subsets(cells: Cells) -> Iterator[Cells]:
    """Yield every subset that has no two cells in one row or column."""
    yield ()
    for index, (row, column) in enumerate(cells):
        rest = [(r, c) for r, c in cells[index + 1 :] if r != row and c != column]
        for subset in _compatible_subsets(rest):
            yield ((row, column), *subset)
