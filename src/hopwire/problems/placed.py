"""An assignment on some of the lines of a square board that is larger than it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.problems.assignment import Assignment
from hopwire.problems.energy import Energy
from hopwire.problems.problem import Problem, Reference, Solution, Tuning
from hopwire.problems.programs import Program
from hopwire.settings import SettingError

Remap = tuple[tuple[int, int], ...]
"""The rows that a board's host sets aside, each with the column that it is paired with.

They are counted from 1. No problem is placed on those lines.
"""

_UNUSED = "(unused)"


class PlacedAssignment(Problem):
    """An assignment in the first rows and columns of a grid, other than those of a `remap`.

    The other neurons only pair the lines that are left over, so no answer is read from them.
    """

    kind, axes = Assignment.kind, Assignment.axes
    in_the_weights = Assignment.in_the_weights

    def __init__(self, problem: Assignment, size: int, remap: Remap = ()) -> None:
        self.problem, self.sense, self.reference = problem, problem.sense, problem.reference
        height, width = problem.costs.shape
        rows = _lines_in_order(size, [row for row, _ in remap])
        columns = _lines_in_order(size, [column for _, column in remap])
        self._square = np.ix_(rows, columns)
        self._cells = np.s_[..., rows[:height, None], columns[:width]]
        self._own = np.s_[:height, :width]
        self.rows = _labels(problem.rows[:height], rows)
        self.columns = _labels(problem.columns[:width], columns)

    @property
    def magnitude(self) -> float:
        return self.problem.magnitude

    def defining_numbers(self) -> tuple[object, ...]:
        return self.problem.defining_numbers()

    def energy(self, tuning: Tuning | None = None) -> Energy:
        return self.program(tuning).energy()

    def program(self, tuning: Tuning | None = None) -> Program:
        program = self.problem.program(tuning, size=len(self.rows))
        biases = np.empty(self.shape)
        biases[self._square] = program.biases.reshape(self.shape)
        return replace(program, biases=biases.ravel())

    def read_out(self, outputs: Floats) -> tuple[Bools, Floats]:
        state = np.zeros(outputs.shape, bool)
        state[self._cells], margins = super().read_out(outputs[self._cells])
        return state, margins

    def violation(self, state: Bools) -> str | None:
        return self.problem.violation(self._own_state(state))

    def cost(self, state: Bools) -> float:
        return self.problem.cost(self._own_state(state))

    def solution(self, state: Bools) -> Solution:
        return self.problem.solution(self._own_state(state))

    def reference_given(self, high: Bools, low: Bools) -> Reference | None:
        return self.problem.reference_given(self._own_cells(high), self._own_cells(low))

    def _own_cells(self, grid: Bools) -> Bools:
        """Return a grid of the problem's own shape, with nothing in its spare line."""
        own = np.zeros(self.problem.shape, bool)
        own[self._own] = grid[self._cells]
        return own

    def _own_state(self, state: Bools) -> Bools:
        """Return the state of the problem's own grid, whose spare line takes what is left over."""
        own, (height, width) = self._own_cells(state), self.problem.costs.shape
        if height < width:
            own[-1] = ~own.any(axis=0)
        elif width < height:
            own[:, -1] = ~own.any(axis=1)
        return own


def as_remap(pairs: Iterable[Iterable[int]]) -> Remap:
    """Return any pairs of a row and a column as a `Remap`."""
    return tuple((int(row), int(column)) for row, column in pairs)


def placed(problem: Problem, size: int | None, spares: int = 0, remap: Remap = ()) -> Problem:
    """Return a problem on the grid of a board.

    The board has `size` rows for problems, or as few as will do, and `spares` more.

    Raises:
        InputError: It does not fit, or it is of a kind that must fill its board.
    """
    if isinstance(problem, PlacedAssignment):
        problem = problem.problem
    if not isinstance(problem, Assignment):
        if spares:
            reason = (
                f"only an assignment can move to other lines, and not a {problem.kind}; remove it"
            )
            raise SettingError(("hardware", "spares"), reason)
        if size not in (None, problem.shape[0]):
            reason = f"the {problem.kind} has {problem.shape[0]} rows, and must fill its board"
            raise SettingError(("hardware", "inputs", "size"), f"{reason}; build one of its size")
        return problem
    height, width = problem.costs.shape
    size = size or max(height, width)
    if max(height, width) > size:
        board = f"{size} × {size}, without its spares," if spares else f"{size} × {size}"
        reason = f"a board of {board} cannot take {height} × {width} costs; raise it"
        raise SettingError(("hardware", "inputs", "size"), reason)
    if height == width == size + spares:
        return problem
    return PlacedAssignment(problem, size + spares, remap)


def _lines_in_order(size: int, set_aside: list[int]) -> Ints:
    """Return the indices of a board's lines in the order of their use, with some at the end."""
    last = np.array(set_aside, int) - 1
    return np.append(np.setdiff1d(np.arange(size), last), last)


def _labels(used: tuple[str, ...], lines: Ints) -> tuple[str, ...]:
    by_line = dict(zip(lines.tolist(), used, strict=False))
    return tuple(by_line.get(line, _UNUSED) for line in range(len(lines)))
