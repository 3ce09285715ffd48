"""What assignment and TSP share: their answers are permutation matrices."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import islice
from math import factorial

import numpy as np
from scipy import sparse

from hopwire.arrays import Bools, Floats
from hopwire.problems.energy import Activation, Energy, Squares, column_sums, row_sums
from hopwire.problems.problem import Parameters, Problem

Cells = Sequence[tuple[int, int]]

_MAX_TERMS = 2**16


def permutation_energy(
    p: Parameters, activation: Activation, cost_T: sparse.csr_array | None, cost_I: Floats
) -> Energy:
    """The A, B and C terms of Eqs. 5 and 9, and a cost weighted by D. `cost_I` is n × n."""
    shape = len(cost_I), len(cost_I)
    T = p.C * sparse.eye_array(cost_I.size, format="csr")
    return Energy(
        shape,
        Squares.of(row_sums(shape), 1, p.A) + Squares.of(column_sums(shape), 1, p.B),
        direct_T=T if cost_T is None else T - p.D * cost_T,
        direct_I=-p.C / 2 - p.D * cost_I.ravel(),
        activation=activation,
        cost_signal=p.D * (float(cost_I.std()) + (0 if cost_T is None else spread(cost_T))),
    )


def spread(weights: sparse.csr_array) -> float:
    """The standard deviation of the weights that are there."""
    return float(weights.data.std()) if weights.nnz else 0.0


def permutation_violation(problem: Problem, state: Bools) -> str | None:
    """The first row or column that does not have exactly one neuron on."""
    lines = zip(problem.axes, (problem.rows, problem.columns), (state, state.T), strict=True)
    for axis, labels, grid in lines:
        for label, count in zip(labels, grid.sum(axis=1), strict=True):
            if count != 1:
                return f"{axis} {label} has {count} neurons on, not 1"
    return None


def allowed_cells(high: Bools, low: Bools) -> Bools:
    """The cells that a permutation with all of `high` and none of `low` could still use."""
    rivals = high.sum(axis=0) + high.sum(axis=1)[:, None] - 2 * high
    return np.asarray((rivals == 0) & ~low)


def allowed_mean(high: Bools, low: Bools, mean_given: Callable[[Cells], float]) -> float | None:
    """The mean cost of the permutations with all of `high` and none of `low`; one must exist.

    `mean_given` is the mean over all permutations that contain some cells. Inclusion–exclusion
    over the cells of `low` does the rest. None where that would take too many terms.
    """
    forced = _cells(high)
    banned = _cells(low & allowed_cells(high, np.zeros_like(low)))
    terms = list(islice(_compatible_subsets(banned), _MAX_TERMS + 1))
    if len(terms) > _MAX_TERMS:
        return None
    free = len(high) - len(forced)
    count, total = 0, Fraction()
    for subset in terms:
        permutations = (-1) ** len(subset) * factorial(free - len(subset))
        count += permutations
        total += permutations * Fraction(mean_given([*forced, *subset]))
    return float(total / count)


def _cells(mask: Bools) -> Cells:
    return [(row, column) for row, column in np.argwhere(mask).tolist()]


def _compatible_subsets(cells: Cells) -> Iterator[Cells]:
    """Every subset with no two cells in one row or column."""
    yield ()
    for index, (row, column) in enumerate(cells):
        rest = [(r, c) for r, c in cells[index + 1 :] if r != row and c != column]
        for subset in _compatible_subsets(rest):
            yield ((row, column), *subset)
