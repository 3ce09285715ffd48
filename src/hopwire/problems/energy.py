"""The quadratic energy that a Hopfield circuit descends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator, eigsh

from hopwire.arrays import Bools, Floats, frozen
from hopwire.draws import Draws, Purpose
from hopwire.limits import require_weights

_DENSE_EIGENVALUES = 200

START_NOISE = 1e-3
"""How far outputs start from one another. SPICE's tolerances would lose the paper's 1e-6."""


@dataclass(frozen=True, eq=False)
class Squares:
    """The terms Σₖ weightₖ/2 · (coefficientsₖ·V − targetₖ)²."""

    coefficients: sparse.csr_array
    target: Floats
    weight: Floats

    def __add__(self, other: "Squares") -> "Squares":
        return Squares(
            sparse.vstack([self.coefficients, other.coefficients], format="csr"),
            frozen(np.concatenate([self.target, other.target])),
            frozen(np.concatenate([self.weight, other.weight])),
        )


@dataclass(frozen=True)
class Activation:
    """The transfer function V = 1/(1 + exp(−4·gain·(u − threshold))) of Eq. 1, and its start.

    Every u starts at `start` ± `noise`.
    """

    gain: float
    threshold: float
    start: float
    noise: float

    @classmethod
    def centred(cls, gain: float, threshold: float = 0.0) -> "Activation":
        """Starts at V = 0.5 ± `START_NOISE`."""
        return cls(gain, threshold, start=threshold, noise=START_NOISE / gain)


@dataclass(frozen=True, eq=False)
class Energy:
    """E = −½·VᵀTV − IᵀV (Eq. 4), kept as its squares and the direct terms left beside them.

    Neurons form a grid of `shape` and are numbered row by row. Those in `switched_off` have their
    outputs grounded from outside. `cost_signal` is how much the cost term typically adds to one
    neuron's drive over another's; errors in a circuit are small or large against it.
    """

    shape: tuple[int, int]
    squares: Squares
    direct_T: sparse.csr_array
    direct_I: Floats
    activation: Activation
    cost_signal: float
    switched_off: Sequence[int] = ()
    parameters: Mapping[str, float] = field(default_factory=dict)
    """The values in force of what a `Tuning` can set, with the gain last."""

    @property
    def size(self) -> int:
        """The number of neurons."""
        return self.shape[0] * self.shape[1]

    @property
    def off(self) -> Bools:
        """Whether each neuron is switched off."""
        return np.isin(np.arange(self.size), self.switched_off)

    @cached_property
    def T(self) -> sparse.csr_array:
        """The weights. Row i holds the inputs of neuron i."""
        a = self.squares.coefficients
        require_weights(int(np.sum(np.diff(a.indptr).astype(np.int64) ** 2)) + self.direct_T.nnz)
        T = sparse.csr_array(self.direct_T - a.T @ sparse.diags_array(self.squares.weight) @ a)
        T.eliminate_zeros()
        T.sort_indices()
        return T

    @cached_property
    def I(self) -> Floats:
        """The bias of each neuron."""
        squares = self.squares
        return frozen(self.direct_I + squares.coefficients.T @ (squares.weight * squares.target))

    @property
    def diagonal(self) -> Floats:
        """That of T, without making T."""
        squares = self.squares
        return np.asarray(
            self.direct_T.diagonal() - squares.coefficients.power(2).T @ squares.weight
        )

    def tuned_by(self, weights: Mapping[str, float]) -> "Energy":
        """With a record of the named weights that it was written with."""
        return replace(self, parameters={**weights, "gain": self.activation.gain})

    def pushed(self, push: Floats) -> "Energy":
        """With Σ push/2·V·(1 − V) added, which drives outputs to 0 or 1 and is 0 there."""
        T = sparse.csr_array(self.direct_T + sparse.diags_array(push))
        T.eliminate_zeros()
        return replace(self, direct_T=T, direct_I=frozen(self.direct_I - push / 2))

    def pull(self, outputs: Floats) -> Floats:
        """T·V, without making T."""
        a = self.squares.coefficients
        return np.asarray(self.direct_T @ outputs - a.T @ (self.squares.weight * (a @ outputs)))

    @cached_property
    def noise_driven(self) -> bool:
        """Whether whole rows or columns start with one drive, so only noise tells them apart."""
        drive = np.ma.array(self.pull(0.5 * ~self.off) + self.I, mask=self.off).reshape(self.shape)
        alike = 1e-9 * np.abs(self.I).max()
        return any(drive.ptp(axis).max() <= alike for axis in (0, 1) if self.shape[axis] > 1)

    def eigenvalue_range(self, among: Bools | None = None) -> tuple[float, float]:
        """The least and the greatest eigenvalue of T, or of its part between some neurons."""
        chosen = np.arange(self.size) if among is None else np.flatnonzero(among)
        a = aslinearoperator(self.squares.coefficients[:, chosen])
        weights = aslinearoperator(sparse.diags_array(self.squares.weight))
        T = aslinearoperator(self.direct_T[chosen][:, chosen]) - a.T @ weights @ a
        if len(chosen) <= _DENSE_EIGENVALUES:
            values = np.linalg.eigvalsh(T @ np.eye(len(chosen))) if chosen.size else np.zeros(1)
        else:
            start = Draws().signed(Purpose.SEARCH, chosen)
            values = eigsh(T, 2, which="BE", v0=start, tol=1e-4, return_eigenvectors=False)
        return float(values.min()), float(values.max())

    @cached_property
    def resting_state(self) -> Floats:
        """A typical answer, to size voltages by: where steepest descent from all zeros ends."""
        own, V = self.diagonal, np.zeros(self.size)
        own[self.off] = -np.inf
        drive, a = self.I.copy(), self.squares.coefficients
        of_neuron = sparse.csr_array(a.T @ sparse.diags_array(self.squares.weight))
        for _ in range(self.size):
            gain = (1 - 2 * V) * drive + own / 2
            if gain[k := int(gain.argmax())] <= 0:
                break
            row = sparse.csr_array(self.direct_T[[k]] - of_neuron[[k]] @ a)
            drive[row.indices] += (1 - 2 * V[k]) * row.data
            V[k] = 1 - V[k]
        return frozen(V)

    def __call__(self, outputs: ArrayLike) -> Floats:
        """E for one vector of outputs, or for each row of a matrix of them."""
        V, squares = np.asarray(outputs, dtype=float), self.squares
        residual = V @ squares.coefficients.T - squares.target
        penalty = (residual**2 - squares.target**2) @ squares.weight / 2
        return np.asarray(penalty - np.sum((V @ self.direct_T / 2 + self.direct_I) * V, axis=-1))
