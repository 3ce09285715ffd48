"""The assignment problem (Eqs. 5–8)."""

import logging
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import fsum
from os import PathLike
from types import MappingProxyType
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import maximum_bipartite_matching

from hopwire.arrays import Bools, Floats
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError, at
from hopwire.formats import costs as cost_files
from hopwire.formats.options import TableKeywords, TableOptions
from hopwire.formats.text import read_grid
from hopwire.labels import checked_labels
from hopwire.limits import checked_numbers, require_neurons, require_scale
from hopwire.problems.algebra import Quadratic, binary
from hopwire.problems.energy import Activation, Energy
from hopwire.problems.permutations import (
    Cells,
    allowed_cells,
    allowed_mean,
    permutation_terms,
    permutation_violation,
)
from hopwire.problems.problem import Parameters, Problem, Reference, Sense, Tuning, checked_sense

_log = logging.getLogger(__name__)

_NONE = "(none)"


class Assignment(Problem):
    """Pair rows with columns, at the least (or greatest) total cost. An infinite cost is forbidden.

    If there are more of one than of the other, the grid gets a last line, "(none)", for those left
    over. `as_drawn` says that the costs are on the paper's scale, so a preset leaves them alone.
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
        self.costs = checked_numbers(costs, "costs", infinite=True)
        if self.costs.ndim != 2 or min(self.costs.shape) < 2:
            size = " × ".join(map(str, self.costs.shape))
            raise InputError(f"the costs are {size}; give a matrix of at least 2 × 2")
        require_scale(self.costs, "costs")
        spare = [int(count < max(self.costs.shape)) for count in self.costs.shape]
        self._grid = np.pad(self.costs, [(0, extra) for extra in spare])
        require_neurons(self._grid.size)
        self.rows, self.columns = (
            checked_labels(labels, count, axis) + (_NONE,) * extra
            for labels, count, axis, extra in zip(
                (rows, columns), self.costs.shape, self.axes, spare, strict=True
            )
        )
        self.sense, self.as_drawn = checked_sense(sense), as_drawn
        # The line for those left over stands for as many lines of a square problem.
        self._lines = tuple(np.arange(max(self.shape)).clip(max=count - 1) for count in self.shape)
        self._counts = np.bincount(self._lines[0]), np.bincount(self._lines[1])
        self._forbidden = np.isinf(self._grid)
        if self.sense == "min" and (self._grid == -np.inf).any():
            raise InputError("a cost of -inf would always win; use inf to forbid a pairing")
        self._check_forbidden_lines()
        if not _has_matching(~self._square(self._forbidden)):
            raise InputError(
                "the forbidden cells leave no complete assignment; allow more pairings"
            )

    @classmethod
    def read(
        cls, path: str | PathLike[str], *, sense: Sense = "min", **options: Unpack[TableKeywords]
    ) -> "Assignment":
        """Return the problem in a table of costs, an OR-Library file or a MatrixMarket file.

        `options` settle an ambiguous table, as the keys of ``[problem]`` do: `decimal`, `header`,
        `row_labels` and `layout`. Raises `InputError` if the file is malformed or ambiguous.
        """
        with at(path):
            return cls(*cost_files.parse(read_grid(path), TableOptions(**options)), sense=sense)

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
        return float(np.abs(self._finite).max(axis=1).sum())

    def defining_numbers(self) -> tuple[object, ...]:
        """Return the sense and the costs."""
        return self.sense, self.costs

    def energy(self, tuning: Tuning | None = None) -> Energy:
        tuning, allowed = tuning or Tuning(), ~self._forbidden
        costs = np.where(allowed, self.sign * self._grid, np.inf)
        if tuning.preset is None:
            costs = _conditioned(self._square(costs))[: self.shape[0], : self.shape[1]]
            p = Parameters(A=1, B=1, C=0.1, D=0.625, gain=_tie_breaking_gain(costs))
        else:
            p = self._preset(tuning.preset)
            if not self.as_drawn:
                costs = (costs - costs.min()) / (np.ptp(costs[allowed]) or 1)
        p, V, costs = p.overridden(tuning), binary(*self.shape), np.where(allowed, costs, 1)
        terms: Quadratic = permutation_terms(V, p, *self._counts) + p.D * (costs * V).sum()
        activation = replace(Activation.centred(p.gain, p.threshold), start=0.0)
        energy = terms.energy(self.shape, activation, p.D * costs[allowed].std(), off=~allowed)
        return energy.tuned_by(p.named())

    def violation(self, state: Bools) -> str | None:
        forbidden = np.argwhere(state & self._forbidden)
        if len(forbidden):
            row, column = forbidden[0]
            return f"{self.rows[row]} and {self.columns[column]} must not be paired"
        return permutation_violation(self, state, self._counts)

    def cost(self, state: Bools) -> float:
        return fsum(self._grid[state])

    def solution(self, state: Bools) -> dict[str, str]:
        pairs = np.argwhere(state[: self.costs.shape[0], : self.costs.shape[1]])
        return {self.rows[row]: self.columns[column] for row, column in pairs}

    def reference_given(self, high: Bools, low: Bools) -> Reference | None:
        # A cell of the spare line is held on by holding off its rivals.
        spare = np.ones(self.shape, bool)
        spare[: self.costs.shape[0], : self.costs.shape[1]] = False
        rivals = (high & spare).any(axis=int(self.shape[1] > self.costs.shape[1]), keepdims=True)
        low = self._square(low | self._forbidden | (rivals & ~spare))
        high, costs = self._square(high & ~spare & ~self._forbidden), self._square(self._finite)
        allowed = allowed_cells(high, low)
        if not _has_matching(allowed):
            return None
        average = allowed_mean(high, low, partial(_mean_given, costs))
        best = linear_sum_assignment(np.where(allowed, self.sign * costs, np.inf))
        return Reference(
            fsum(costs[best]), _balanced_mean(costs, allowed) if average is None else average
        )

    def _check_forbidden_lines(self) -> None:
        """Name the rows and columns that allow no pairing, and refuse too many to leave over."""
        forbidden = np.isinf(self.costs)
        for axis, labels in enumerate((self.rows, self.columns)):
            closed = np.flatnonzero(forbidden.all(axis=1 - axis))
            if not closed.size:
                continue
            fault = f"every cell of {self.axes[axis]} {labels[closed[0]]} is empty or forbidden"
            if closed.size > 1:
                fault += f", as in {closed.size - 1} more"
            if closed.size > forbidden.shape[axis] - min(forbidden.shape):
                raise InputError(
                    f"{fault}, so the forbidden cells leave no complete assignment; "
                    "give it a cost, or remove it"
                )
            _log.warning("%s, so it is always left over", fault)

    @property
    def _finite(self) -> Floats:
        return np.where(self._forbidden, 0, self._grid)

    def _square(self, grid: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(grid[np.ix_(*self._lines)])


def _mean_given(costs: Floats, cells: Cells) -> float:
    rows, columns = [row for row, _ in cells], [column for _, column in cells]
    rest = np.delete(np.delete(costs, rows, axis=0), columns, axis=1)
    return float(costs[rows, columns].sum() + rest.sum() / max(len(rest), 1))


def _balanced_mean(costs: Floats, allowed: Bools) -> float:
    """Nearly the mean of the allowed assignments: Sinkhorn's scaling gives each cell its chance."""
    chance = 1.0 * allowed
    for axis in (0, 1) * 500:
        chance /= chance.sum(axis, keepdims=True)
    return float(np.sum(chance * costs))


def _conditioned(costs: Floats) -> Floats:
    """Costs in 0..1, with the range spent on the cells that compete for the optimum.

    Taking a constant from a row or a column changes no choice. The scale then follows the cheap
    cells, so that outliers and forbidden cells are merely clipped. It is at least ten times the
    cost that some row must pay, or the circuit would rather break a constraint than pay it.
    """
    reduced = costs - costs.min(axis=1, keepdims=True)
    reduced -= reduced.min(axis=0)
    finite = np.isfinite(costs)
    positive = reduced[finite & (reduced > 1e-14 * np.abs(costs[finite]).max())]
    if not positive.size:
        return 1.0 * ~finite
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
