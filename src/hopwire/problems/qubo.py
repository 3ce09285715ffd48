"""QUBO, Ising and max-cut: quadratic costs with no constraint."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, ClassVar, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from hopwire.arrays import Bools
from hopwire.draws import Draws, Purpose
from hopwire.errors import at
from hopwire.formats import coefficients, graphs
from hopwire.formats.graphs import Graph
from hopwire.formats.options import TableKeywords, TableOptions
from hopwire.labels import checked_labels
from hopwire.limits import checked_numbers, require_scale, require_weights
from hopwire.problems.algebra import Linear, Quadratic
from hopwire.problems.problem import Sense, checked_sense, checked_weights
from hopwire.problems.written import WrittenProblem


class _Unconstrained(WrittenProblem):
    """`offset` + Σ linearᵢ·xᵢ + Σ quadraticᵢⱼ·xᵢ·xⱼ, in which every entry counts once."""

    axes = ("variable", "")
    off: ClassVar[int]
    """The value of a variable whose neuron is off. On is 1."""
    vartype: ClassVar[str]

    def __init__(
        self,
        quadratic: ArrayLike,
        linear: ArrayLike | None = None,
        offset: float = 0.0,
        labels: Sequence[str] | None = None,
        *,
        sense: Sense = "min",
    ) -> None:
        matrix, self.linear = checked_weights(quadratic, linear, "couplings")
        self.linear = self.linear + matrix.diagonal()  # as in a file, the diagonal is linear
        self.quadratic = sparse.triu(matrix + matrix.T, 1, format="csr")
        self.offset, self.sense = float(checked_numbers(offset, "offset")), checked_sense(sense)
        self.shape, self.columns = (len(self.linear), 1), ("on",)
        self.rows = checked_labels(labels, len(self.linear), "variable")

    @classmethod
    def read(
        cls, path: str | PathLike[str], *, sense: Sense = "min", **options: Unpack[TableKeywords]
    ) -> Self:
        """Return the problem in a qbsolv or MatrixMarket file, a list of entries or a table.

        `options` settle an ambiguous table, as the keys of ``[problem]`` do: `decimal`, `header`,
        `row_labels` and `layout`. Raises `InputError` if the file is malformed or ambiguous.
        """
        with at(path):
            matrix, labels = coefficients.read(path, cls.vartype, TableOptions(**options))
            return cls(matrix, labels=labels, sense=sense)

    @classmethod
    def random(cls, size: int, seed: int = 0, instance: int = 0, *, sense: Sense = "min") -> Self:
        """Every coefficient uniform in −1..1."""
        require_weights(size * size)
        values = Draws(seed, instance).signed(Purpose.INSTANCE, np.arange(size * size))
        return cls(np.triu(values.reshape(size, size)), sense=sense)

    @classmethod
    def from_dimod(cls, model: Any, *, sense: Sense = "min") -> Self:
        """From a `dimod.BinaryQuadraticModel` of either vartype."""
        variables = list(model.variables)
        vectors = model.change_vartype(cls.vartype, inplace=False).to_numpy_vectors(variables)
        linear, (rows, columns, values), offset = vectors
        matrix = sparse.coo_array((values, (rows, columns)), shape=(len(variables),) * 2)
        return cls(matrix, linear, offset, variables, sense=sense)

    def terms(self, V: Linear) -> Quadratic:
        x = self.off + (1 - self.off) * V[:, 0]
        return self.offset + self.linear @ x + x @ x.mixed(self.quadratic)  # type: ignore[no-any-return]

    def solution(self, state: Bools) -> dict[str, int]:
        return dict(zip(self.rows, np.where(state.ravel(), 1, self.off).tolist(), strict=True))

    def _substituted(self, scale: float, shift: float) -> tuple[Any, Any, float, Sequence[str]]:
        """The coefficients for y, where x = scale·y + shift."""
        linear = self.linear + shift * (self.quadratic + self.quadratic.T).sum(axis=1)
        offset = self.offset + shift * self.linear.sum() + shift**2 * self.quadratic.sum()
        return scale**2 * self.quadratic, scale * linear, offset, self.rows


class Qubo(_Unconstrained):
    """The least, or greatest, xᵀQx over x of 0 and 1."""

    kind, off, vartype = "qubo", 0, "BINARY"

    def to_ising(self) -> "Ising":
        """With the same cost in every state."""
        return Ising(*self._substituted(0.5, 0.5), sense=self.sense)


class Ising(_Unconstrained):
    """The least, or greatest, Σ Jᵢⱼ·sᵢ·sⱼ + Σ hᵢ·sᵢ over s of −1 and 1. The signs are dimod's."""

    kind, off, vartype = "ising", -1, "SPIN"

    def to_qubo(self) -> Qubo:
        """With the same cost in every state."""
        return Qubo(*self._substituted(2, -1), sense=self.sense)


class MaxCut(WrittenProblem):
    """Put the nodes on two sides, with the most weight on the edges between them."""

    kind = "maxcut"
    axes = ("node", "")

    def __init__(self, graph: Any, *, sense: Sense = "max") -> None:
        """`graph` is networkx's, or a list of (node, node) or (node, node, weight)."""
        self.graph, self.sense = Graph.of(graph), checked_sense(sense)
        require_scale(self.graph.weight, "weights")
        self.rows, self.columns = self.graph.labels, ("on",)
        self.shape = len(self.rows), 1

    @classmethod
    def read(
        cls, path: str | PathLike[str], *, sense: Sense = "max", **options: Unpack[TableKeywords]
    ) -> "MaxCut":
        """Return the problem in a rudy, Gset, DIMACS or MatrixMarket file, or a list of edges.

        `options` settle an ambiguous table, as the keys of ``[problem]`` do: `decimal`, `header`,
        `row_labels` and `layout`. Raises `InputError` if the file is malformed or ambiguous.
        """
        with at(path):
            return cls(graphs.read(path, TableOptions(**options)), sense=sense)

    @classmethod
    def random(
        cls, size: int, seed: int = 0, instance: int = 0, *, sense: Sense = "max"
    ) -> "MaxCut":
        """Each edge is there with a chance of one half."""
        return cls(Graph.random(size, 0.5, Draws(seed, instance)), sense=sense)

    def terms(self, V: Linear) -> Quadratic:
        one, other = V[self.graph.one, 0], V[self.graph.other, 0]
        return self.graph.weight * (one + other - 2 * one * other)  # type: ignore[no-any-return]

    def solution(self, state: Bools) -> dict[str, int]:
        return dict(zip(self.rows, state.ravel().astype(int).tolist(), strict=True))
