"""The assignment problem (Eqs. 5–8)."""

import logging
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from math import fsum
from os import PathLike
from types import MappingProxyType
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import maximum_bipartite_matching

from hopwire.arrays import Bools, Floats, shape_text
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
from hopwire.problems.problem import Parameters, Problem, Reference, Sense, Tuning
from hopwire.problems.programs import Program
from hopwire.problems.validation import checked_sense

_log = logging.getLogger(__name__)

_LEFT_OVER = "(none)"
"""The label of the spare row or column of a rectangular problem."""

_SINKHORN_ROUNDS = 500
"""How often the rows and the columns are each normalised to estimate an average."""

_ROUNDING = 1e-14
"""A reduced cost below this share of the largest cost is only a rounding error."""

# These set the default energy, and are the values in docs/problems.md.
_CHEAP_QUANTILE = 0.2
_RANGE_OVER_CHEAP = 7
"""Costs are clipped at this many times the cost at `_CHEAP_QUANTILE`."""
_RANGE_OVER_UNAVOIDABLE = 10
"""The clipping level is at least this many times the cost that some row must pay."""
_TIED_BELOW = 0.03
"""A conditioned cost below this ties with the cheapest of its row or column."""
_LEAST_GAIN = 20
_GAIN_PER_TIED_CELL = 5


class Assignment(Problem):
    """Pair rows with columns, such as workers with jobs, at the least or greatest total cost.

    If there are more of one than of the other, the grid of neurons gets a spare last row or
    column, labelled "(none)", for those that are left over.

    Args:
        costs: The cost of each pairing, in any unit. An infinite cost forbids the pairing.
        rows: A label for each row. By default they are numbered from 1.
        columns: A label for each column. By default they are numbered from 1.
        sense: "min" for the least total, or "max" for the greatest.
        as_drawn: Whether the costs are on the paper's scale of 0..1, so a preset leaves them alone.

    Raises:
        InputError: The costs are no matrix of at least 2 × 2 within the limits, the labels do not
            fit, or the forbidden pairings leave no complete assignment.

    Example:
        >>> hw.Assignment([[4, 1], [2, 5]], rows=["Ann", "Bo"]).reference.optimum
        3.0
    """

    kind = "assignment"
    in_the_weights = "constraints"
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
            raise InputError(
                f"the costs are {shape_text(self.costs.shape)}; give a matrix of at least 2 × 2"
            )
        require_scale(self.costs, "costs")
        height, width = self.costs.shape
        self.rows = checked_labels(rows, height, "row")
        self.columns = checked_labels(columns, width, "column")
        if height < width:
            self.rows += (_LEFT_OVER,)
        elif width < height:
            self.columns += (_LEFT_OVER,)
        require_neurons(len(self.rows) * len(self.columns))
        self.sense = checked_sense(sense)
        self.as_drawn = as_drawn

        self._grid_costs = np.zeros(self.shape)
        self._grid_costs[:height, :width] = self.costs
        self._forbidden = np.isinf(self._grid_costs)
        # The equivalent square problem repeats the spare line. These index its lines in the grid.
        lines = np.arange(max(self.shape))
        self._square_rows = lines.clip(max=len(self.rows) - 1)
        self._square_columns = lines.clip(max=len(self.columns) - 1)
        self._neurons_on = np.bincount(self._square_rows), np.bincount(self._square_columns)

        if self.sense == "min" and (self.costs == -np.inf).any():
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
        """Read the problem from a table of costs, an OR-Library file or a MatrixMarket file.

        Args:
            path: The file.
            sense: "min" for the least cost, or "max" for the greatest.
            **options: The keys that settle an ambiguous table, as in ``[problem]``: `decimal`,
                `header`, `row_labels` and `layout`.

        Raises:
            InputError: The file is unreadable, malformed or ambiguous.
        """
        with at(path):
            costs, rows, columns = cost_files.parse(read_grid(path), TableOptions(**options))
            return cls(costs, rows, columns, sense=sense)

    @classmethod
    def random(
        cls, size: int, seed: int = 0, instance: int = 0, *, sense: Sense = "min"
    ) -> "Assignment":
        """Draw a square problem with costs uniform in 0..1, as in the paper.

        Args:
            size: The number of rows.
            seed: Picks a series of instances.
            instance: Picks one instance of that series.
            sense: "min" for the least cost, or "max" for the greatest.

        Raises:
            InputError: The problem would be too small or too large.
        """
        require_neurons(size * size)
        costs = Draws(seed, instance).uniform(Purpose.INSTANCE, np.arange(size * size))
        return cls(costs.reshape(size, size), sense=sense, as_drawn=(sense == "min"))

    @cached_property
    def magnitude(self) -> float:
        return float(np.abs(self._finite_costs).max(axis=1).sum())

    def defining_numbers(self) -> tuple[object, ...]:
        """Return the sense and the costs."""
        return self.sense, self.costs

    def energy(self, tuning: Tuning | None = None) -> Energy:
        """Return the energy of Eq. 5. See `Problem.energy`."""
        tuning = tuning or Tuning()
        costs = self._scaled_costs(tuning)
        p = self._parameters(tuning, _tie_breaking_gain(costs))
        allowed = ~self._forbidden
        energy = _energy(np.where(allowed, costs, 1), p, self._neurons_on, off=self._forbidden)
        return replace(energy, cost_signal=p.D * costs[allowed].std())

    def program(self, tuning: Tuning | None = None, size: int | None = None) -> Program:
        """Make inputs of the costs, for a board of `size` rows and columns. See `Problem.program`.

        A forbidden cell gets the highest cost. The lines that the problem leaves over are paired
        with one another. The gain is enough for any number of ties.
        """
        tuning, lines = tuning or Tuning(), max(self.shape)
        size = size or lines
        p = self._parameters(tuning, _tie_breaking_gain(np.zeros((size, size))))
        scaled, allowed = self._scaled_costs(tuning), ~self._forbidden
        costs = 1 - np.eye(size)
        costs[:lines, :lines] = self._square(np.where(allowed, scaled, 1))
        soldered = _energy_without_costs(size, p)
        return Program(
            soldered=soldered,
            low=np.full(size * size, -p.D),
            high=np.zeros(size * size),
            biases=soldered.I - p.D * costs.ravel(),
            cost_signal=p.D * scaled[allowed].std(),
        )

    def _scaled_costs(self, tuning: Tuning) -> Floats:
        """Return the grid's costs to minimise, from 0 to 1. A forbidden cell's is 1 or more."""
        allowed = ~self._forbidden
        costs = np.where(allowed, self.sign * self._grid_costs, np.inf)
        if tuning.preset is None:
            return _conditioned(self._square(costs))[: len(self.rows), : len(self.columns)]
        if self.as_drawn:
            return costs
        return np.asarray((costs - costs.min()) / (np.ptp(costs[allowed]) or 1))

    def _parameters(self, tuning: Tuning, default_gain: float) -> Parameters:
        if tuning.preset is None:
            return Parameters(A=1, B=1, C=0.1, D=0.625, gain=default_gain).overridden(tuning)
        return self._preset(tuning.preset).overridden(tuning)

    def violation(self, state: Bools) -> str | None:
        forbidden = state & self._forbidden
        if forbidden.any():
            row, column = np.argwhere(forbidden)[0]
            return f"{self.rows[row]} and {self.columns[column]} must not be paired"
        return permutation_violation(self, state, self._neurons_on)

    def cost(self, state: Bools) -> float:
        return fsum(self._grid_costs[state])

    def solution(self, state: Bools) -> dict[str, str]:
        """Return the column that each row is paired with. Rows that are left over are omitted."""
        pairs = np.argwhere(state[: self.costs.shape[0], : self.costs.shape[1]])
        return {self.rows[row]: self.columns[column] for row, column in pairs}

    def reference_given(self, high: Bools, low: Bools) -> Reference | None:
        """Find the exact optimum with these neurons stuck. See `Problem.reference_given`."""
        height, width = self.costs.shape
        is_spare = np.ones(self.shape, bool)
        is_spare[:height, :width] = False
        # A cell of the spare line has several copies in the square problem, so it cannot be
        # forced on. Instead, the real cells of the line that it leaves over are forced off.
        is_left_over = (high & is_spare).any(axis=1 if width < height else 0, keepdims=True)
        low = self._square(low | self._forbidden | (is_left_over & ~is_spare))
        high = self._square(high & ~is_spare & ~self._forbidden)
        allowed = allowed_cells(high, low)
        if not _has_matching(allowed):
            return None

        costs = self._square(self._finite_costs)
        best_cells = linear_sum_assignment(np.where(allowed, self.sign * costs, np.inf))
        average = allowed_mean(high, low, partial(_mean_given, costs))
        if average is None:
            average = _sinkhorn_mean(costs, allowed)
        return Reference(fsum(costs[best_cells]), average)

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
    def _finite_costs(self) -> Floats:
        return np.where(self._forbidden, 0, self._grid_costs)

    def _square(self, grid: NDArray[Any]) -> NDArray[Any]:
        """Expand an array over the grid to the equivalent square problem."""
        return np.asarray(grid[np.ix_(self._square_rows, self._square_columns)])


def _energy(
    costs: Floats, p: Parameters, neurons_on: tuple[ArrayLike, ArrayLike], off: ArrayLike = False
) -> Energy:
    """Return the energy of some scaled costs, with that many neurons on in each row and column."""
    rows, columns = costs.shape
    V = binary(rows, columns)
    terms: Quadratic = permutation_terms(V, p, *neurons_on) + p.D * (costs * V).sum()
    activation = replace(Activation.centred(p.gain, p.threshold), start=0.0)
    return terms.energy((rows, columns), activation, off=off).tuned_by(p.named())


@lru_cache(maxsize=4)
def _energy_without_costs(size: int, p: Parameters) -> Energy:
    """Return what a square board has soldered. Every problem that it is given asks for this."""
    require_neurons(size * size)
    return _energy(np.zeros((size, size)), p, neurons_on=(1, 1))


def _mean_given(costs: Floats, cells: Cells) -> float:
    """Return the mean cost of all the assignments that contain `cells`."""
    rows = [row for row, _ in cells]
    columns = [column for _, column in cells]
    rest = np.delete(np.delete(costs, rows, axis=0), columns, axis=1)
    return float(costs[rows, columns].sum() + rest.sum() / max(len(rest), 1))


def _sinkhorn_mean(costs: Floats, allowed: Bools) -> float:
    """Estimate the mean allowed assignment, with each cell's chance from Sinkhorn's scaling."""
    chance = allowed.astype(float)
    for _ in range(_SINKHORN_ROUNDS):
        chance /= chance.sum(axis=0, keepdims=True)
        chance /= chance.sum(axis=1, keepdims=True)
    return float(np.sum(chance * costs))


def _conditioned(costs: Floats) -> Floats:
    """Scale costs into 0..1, with that range spent on the cells that compete for the optimum.

    Subtracting a constant from a row or a column changes no choice. The scale then follows the
    cheap cells, so that outliers and forbidden cells are merely clipped. It is well above the cost
    that some row must pay, or the circuit would rather break a constraint than pay it.
    """
    reduced = costs - costs.min(axis=1, keepdims=True)
    reduced -= reduced.min(axis=0)
    finite = np.isfinite(costs)
    positive = reduced[finite & (reduced > _ROUNDING * np.abs(costs[finite]).max())]
    if not positive.size:
        return np.where(finite, 0.0, 1.0)
    cheap = np.quantile(positive, _CHEAP_QUANTILE, method="lower")
    full_scale = min(positive.max(), _RANGE_OVER_CHEAP * cheap)
    full_scale = max(full_scale, _RANGE_OVER_UNAVOIDABLE * _bottleneck_cost(reduced))
    return np.asarray(np.minimum(reduced / full_scale, 1))


def _bottleneck_cost(costs: Floats) -> float:
    """Return the least cost such that a complete assignment needs no dearer cell."""
    levels = np.unique(costs)
    first_enough = bisect_left(levels, True, key=lambda level: _has_matching(costs <= level))
    return float(levels[first_enough])


def _tie_breaking_gain(costs: Floats) -> float:
    """Return the default gain, which is raised where many cells tie.

    k tied cells share an output of 1/k, and that state is stable unless 4·gain·C/k exceeds 1.
    """
    tied = costs < _TIED_BELOW
    most_tied = max(tied.sum(axis=0).max(), tied.sum(axis=1).max())
    return float(max(_LEAST_GAIN, _GAIN_PER_TIED_CELL * most_tied))


def _has_matching(allowed: Bools) -> bool:
    """Return whether the `allowed` cells of a square matrix hold a complete assignment."""
    # This runs for every trial with a stuck neuron, and SciPy needs no graph to be built.
    return bool((maximum_bipartite_matching(sparse.csr_array(allowed)) >= 0).all())
