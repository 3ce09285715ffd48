"""The assignment problem (Eqs. 5–8)."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from math import fsum
from os import PathLike
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import maximum_bipartite_matching

from hopwire.arrays import Bools, Floats
from hopwire.draws import Draws, Purpose
from hopwire.errors import at
from hopwire.problems.energy import Activation, Energy, require_neurons
from hopwire.problems.formats import orlib
from hopwire.problems.formats.table import parse_table
from hopwire.problems.formats.text import read_text
from hopwire.problems.permutations import (
    Cells,
    allowed_cells,
    allowed_mean,
    permutation_energy,
    permutation_violation,
)
from hopwire.problems.problem import (
    Parameters,
    Problem,
    Reference,
    Sense,
    Tuning,
    checked_labels,
    checked_sense,
    checked_square,
)


class Assignment(Problem):
    """Pair each row with one column, at the least (or greatest) total cost.

    `as_drawn` says that the costs are already on the paper's scale, so a preset leaves them alone.
    """

    kind = "assignment"
    axes = ("row", "column")
    presets = MappingProxyType(
        {
            "protzel-1": Parameters(A=2, B=2, C=2, D=1, gain=2.5, threshold=0.5),
            "protzel-2": Parameters(A=200, B=200, C=20, D=50, gain=25),
            "protzel-3": Parameters(A=200, B=200, C=3, D=50, gain=25),
        }
    )

    def __init__(
        self,
        costs: ArrayLike,
        rows: Sequence[str] | None = None,
        columns: Sequence[str] | None = None,
        *,
        sense: Sense = "min",
        as_drawn: bool = False,
    ) -> None:
        self.costs = checked_square(costs, "costs", smallest=2)
        self.rows = checked_labels(rows, len(self.costs), "row")
        self.columns = checked_labels(columns, len(self.costs), "column")
        self.sense = checked_sense(sense)
        self.as_drawn = as_drawn

    @classmethod
    def read(cls, path: str | PathLike[str], *, sense: Sense = "min") -> "Assignment":
        """Read a CSV matrix, with or without labels, or an OR-Library file."""
        with at(path):
            text = read_text(path)
            if orlib.recognises(text):
                return cls(orlib.parse(text), sense=sense)
            table = parse_table(text).squared()
            return cls(table.numbers(), table.row_labels, table.column_labels, sense=sense)

    @classmethod
    def random(
        cls, size: int, seed: int = 0, instance: int = 0, *, sense: Sense = "min"
    ) -> "Assignment":
        """Costs uniform in 0..1, as in the paper."""
        require_neurons(size * size)
        costs = Draws(seed, instance).uniform(Purpose.INSTANCE, np.arange(size * size))
        return cls(costs.reshape(size, size), sense=sense, as_drawn=sense == "min")

    @property
    def magnitude(self) -> float:
        return float(np.abs(self.costs).max(axis=1).sum())

    def energy(self, tuning: Tuning | None = None) -> Energy:
        tuning = tuning or Tuning()
        costs = self.sign * self.costs
        if tuning.preset is None:
            costs = _conditioned(costs)
            p = Parameters(A=1, B=1, C=0.1, D=0.625, gain=_tie_breaking_gain(costs))
        else:
            p = self._preset(tuning.preset)
            if not self.as_drawn:
                costs = (costs - costs.min()) / (np.ptp(costs) or 1)
        p = p.overridden(tuning)
        activation = replace(Activation.centred(p.gain, p.threshold), start=0.0)
        return permutation_energy(p, activation, None, costs)

    def violation(self, state: Bools) -> str | None:
        return permutation_violation(self, state)

    def cost(self, state: Bools) -> float:
        return fsum(self.costs[state])

    def solution(self, state: Bools) -> dict[str, str]:
        return {self.rows[row]: self.columns[column] for row, column in np.argwhere(state)}

    def reference_given(self, high: Bools, low: Bools) -> Reference | None:
        allowed = allowed_cells(high, low)
        if not _has_matching(allowed):
            return None
        average = allowed_mean(high, low, self._mean_given)
        if average is None:
            return None
        best = linear_sum_assignment(np.where(allowed, self.sign * self.costs, np.inf))
        return Reference(fsum(self.costs[best]), average)

    def _mean_given(self, cells: Cells) -> float:
        rows, columns = [row for row, _ in cells], [column for _, column in cells]
        rest = np.delete(np.delete(self.costs, rows, axis=0), columns, axis=1)
        return float(self.costs[rows, columns].sum() + rest.sum() / max(len(rest), 1))


def _conditioned(costs: Floats) -> Floats:
    """Costs in 0..1, with the range spent on the cells that compete for the optimum.

    Taking a constant from a row or a column changes no choice. The scale then follows the cheap
    cells, so that outliers and forbidden cells are merely clipped. It is at least ten times the
    cost that some row must pay, or the circuit would rather break a constraint than pay it.
    """
    reduced = costs - costs.min(axis=1, keepdims=True)
    reduced -= reduced.min(axis=0)
    positive = reduced[reduced > 1e-14 * np.abs(costs).max()]
    if not positive.size:
        return np.zeros_like(costs)
    levels = np.unique(reduced)
    unavoidable = levels[bisect_left(levels, True, key=lambda x: _has_matching(reduced <= x))]
    cheap = min(positive.max(), 7 * np.quantile(positive, 0.2, method="lower"))
    return np.asarray(np.minimum(reduced / max(cheap, 10 * unavoidable), 1))


def _tie_breaking_gain(costs: Floats) -> float:
    """20, or more where many cells tie.

    k tied cells share an output of 1/k, and that state is stable unless 4·gain·C/k exceeds 1.
    """
    tied = costs < 0.03
    return float(max(20, 5 * tied.sum(axis=0).max(), 5 * tied.sum(axis=1).max()))


def _has_matching(allowed: Bools) -> bool:
    return bool((maximum_bipartite_matching(sparse.csr_array(allowed)) >= 0).all())
