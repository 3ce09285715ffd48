"""Problems that are given by their energy alone: the user's own, and raw T and I."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from hopwire.arrays import Bools, Floats, Ints
from hopwire.errors import InputError, suggest
from hopwire.labels import checked_labels
from hopwire.limits import require_scale
from hopwire.problems import search
from hopwire.problems.algebra import Linear, Quadratic, binary, quadratic
from hopwire.problems.energy import Activation, Energy
from hopwire.problems.problem import (
    Problem,
    Reference,
    Sense,
    Solution,
    Source,
    Tuning,
    checked_weights,
)
from hopwire.settings import SettingError

GAIN = 4.0
"""Times the gain at which the outputs first part from one half."""
PUSH = 1.1
"""Times the self-connection at which an output with no drive leaves one half."""


class WrittenProblem(Problem):
    """Subclass this, set `shape`, and write `terms`. All else follows from those.

    What `constraint` marks must be 0 in a valid answer. The rest, with the default weights, is the
    cost. `rows`, `columns`, `axes` and `optimum` may be set too.
    """

    kind = "custom"
    axes = ("row", "column")
    sense: Sense = "min"
    shape: tuple[int, int] = (0, 0)
    terms: Callable[..., Linear | Quadratic]
    """Takes the variables, of `shape`, and any named weights as keywords with defaults."""

    @cached_property
    def rows(self) -> tuple[str, ...]:  # type: ignore[override]
        return checked_labels(None, self.shape[0], "row")

    @cached_property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        return checked_labels(None, self.shape[1], "column")

    @cached_property
    def magnitude(self) -> float:
        T, I, _ = self._cost_weights
        return float(abs(T).sum() / 2 + np.abs(I).sum())

    def energy(self, tuning: Tuning | None = None) -> Energy:
        tuning = tuning or Tuning()
        if tuning.preset:
            self._preset(tuning.preset)
        _, *keywords = inspect.signature(self.terms).parameters.values()
        known = {keyword.name: keyword.default for keyword in keywords}
        for name in tuning.named.keys() - known:
            remedy = suggest(name, [*known, "gain"])
            raise SettingError(
                ("energy", name), f"this {self.kind} problem has no such weight; {remedy}"
            )
        written = self._to_minimise(self._written(**tuning.named))
        T, I, _ = self._cost_weights
        signal = float(np.sqrt(np.mean(T.power(2).sum(axis=1) / 4) + np.var(I + T.sum(axis=1) / 2)))
        energy = self._tuned(written.energy(self.shape, Activation.centred(1), signal), tuning.gain)
        return energy.tuned_by(known | tuning.named)

    def violation(self, state: Bools) -> str | None:
        for name, broken in self._default.broken(1.0 * state.ravel()):
            if not broken.any():
                continue
            if broken.ndim == 0:
                return f"{name!r} is broken"
            place = ",".join(str(index + 1) for index in np.argwhere(broken)[0])
            return f"{name!r} is broken at {place}"
        return None

    def cost(self, state: Bools) -> float:
        return float(self._costs(1.0 * state.reshape(1, -1))[0])

    def solution(self, state: Bools) -> Solution:
        return {
            row: [self.columns[k] for k in np.flatnonzero(on)]
            for row, on in zip(self.rows, state, strict=True)
        }

    def reference_given(self, high: Bools, low: Bools) -> Reference | None:
        options = np.column_stack([~high.ravel(), ~low.ravel()])
        if not self.magnitude:
            constant = self._cost_weights[2]
            return Reference(constant, constant)
        every = search.every_choice(options)
        whole = self._to_minimise(self._default)
        costs = np.concatenate(
            [self._valid_costs(states) for states in every or [_annealed(whole, options)]]
        )
        if not costs.size:
            return None
        best = float(self.sign * (self.sign * costs).min())
        if every:
            return Reference(best, float(costs.mean()))
        if self._default.constraints:  # valid answers found with no regard to their cost
            rules = replace(self._default * 0, constraints=self._default.constraints)
            typical = self._valid_costs(_annealed(rules, options))
            return Reference(
                best, float(np.mean(typical if typical.size else costs)), Source.HEURISTIC
            )
        return Reference(
            best,
            float(self._costs((options[:, 1] / options.sum(axis=1))[None])[0]),
            Source.HEURISTIC,
        )

    def _tuned(self, energy: Energy, gain: float | None) -> Energy:
        """With a gain, and unless it has one, a push towards 0 or 1. No state's energy changes."""
        own = energy.direct_T.diagonal()
        pushed = (own > 0).any()
        energy = energy.pushed(np.maximum(-own, 0) if pushed else -energy.diagonal)
        decay, growth = energy.eigenvalue_range()
        if growth <= 1e-9 * abs(decay):  # nothing to choose between, so the biases set the scale
            growth = np.abs(energy.pull(np.full(energy.size, 0.5)) + energy.I).max() / 10 or 1.0
        chosen = GAIN / growth
        energy = energy if pushed else energy.pushed(np.full(energy.size, PUSH / chosen))
        return replace(energy, activation=Activation.centred(gain or chosen))

    def _to_minimise(self, written: Quadratic) -> Quadratic:
        """A cost that is to be greatest changes its sign, and the penalties keep theirs."""
        return replace(written * self.sign, constraints=written.constraints)

    def _written(self, **weights: float) -> Quadratic:
        if len(self.shape) != 2 or min(self.shape) < 1:
            raise InputError(
                f"{type(self).__name__} has no grid of neurons; set shape = rows, columns"
            )
        return quadratic(self.terms(binary(*self.shape), **weights)).sum()

    @cached_property
    def _default(self) -> Quadratic:
        return self._written()

    @cached_property
    def _cost_weights(self) -> tuple[sparse.csr_array, Floats, float]:
        T, I, constant = _weights(replace(self._default, constraints=()))
        require_scale(np.concatenate([T.data, I]), "terms of the cost")
        return T, I, constant

    def _costs(self, states: Floats) -> Floats:
        T, I, constant = self._cost_weights
        return np.asarray(constant - ((states @ T / 2 + I) * states).sum(axis=1))

    def _valid_costs(self, states: Ints) -> Floats:
        V, valid = 1.0 * states, np.ones(len(states), bool)
        for _, broken in self._default.broken(V):
            valid &= ~broken.reshape(len(V), -1).any(axis=1)
        return self._costs(V[valid])


class Weights(WrittenProblem):
    """Raw T and I, wired as they are. The cost is the energy, −½·VᵀTV − IᵀV."""

    kind = "weights"

    def __init__(self, T: ArrayLike, I: ArrayLike, shape: tuple[int, int] | None = None) -> None:
        self.T, self.I = checked_weights(T, I, "weights T")
        self.shape = shape or (len(self.I), 1)
        if self.shape[0] * self.shape[1] != len(self.I):
            raise InputError(
                f"a grid of {self.shape} does not hold {len(self.I)} neurons; correct it"
            )
        apart = abs(self.T - self.T.T).tocoo()
        if apart.nnz and apart.max() > 1e-9 * abs(self.T).max():
            i, j = apart.row[apart.data.argmax()], apart.col[apart.data.argmax()]
            raise InputError(
                f"T is not symmetric: T[{i}, {j}] is {self.T[i, j]:g} and T[{j}, {i}] is "
                f"{self.T[j, i]:g}, so it has no energy and may oscillate; use (T + T.T) / 2"
            )

    def terms(self, V: Linear) -> Quadratic:
        V = V.ravel()
        return -(V @ V.mixed(self.T)) / 2 - self.I @ V  # type: ignore[no-any-return]

    def _tuned(self, energy: Energy, gain: float | None) -> Energy:
        return replace(energy, activation=super()._tuned(energy, gain).activation)


def _weights(expression: Quadratic) -> tuple[sparse.csr_array, Floats, float]:
    """T with no diagonal, I and a constant, which give its value in every state."""
    size = expression.linear.rows.shape[1]
    energy = expression.energy((size, 1), Activation.centred(1))
    energy = energy.pushed(-energy.diagonal)
    return energy.T, energy.I, float(expression(np.zeros(size))[0])


def _annealed(expression: Quadratic, options: Bools) -> Ints:
    T, I, _ = _weights(expression)
    return search.annealed(-T, np.column_stack([0 * I, -I]), options)
