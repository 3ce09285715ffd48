"""Arrays of binary variables, to write an energy as the paper does.

`Linear` follows NumPy for sums, indexing and broadcasting. A product of two, or a square, is a
`Quadratic`. That stays a list of products until it is compiled, so the bus can find the squares.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from hopwire.arrays import Floats, Ints, frozen
from hopwire.errors import InputError
from hopwire.limits import require_neurons, require_weights
from hopwire.problems.energy import Activation, Energy, Squares

_NEGLIGIBLE = 1e-100
"""A weight below this share of the largest is dropped, since its resistance could overflow."""


class _Arithmetic:
    __array_ufunc__ = None  # NumPy then leaves `array * V` to us

    def __add__(self, other: Any) -> Any:
        raise NotImplementedError

    def __mul__(self, other: Any) -> Any:
        raise NotImplementedError

    def __radd__(self, other: Any) -> Any:
        return self + other

    def __rmul__(self, other: Any) -> Any:
        return self * other

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + (-other if isinstance(other, _Arithmetic) else -_numbers(other))

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: ArrayLike) -> Any:
        return self * (1 / _numbers(other))


@dataclass(frozen=True, eq=False)
class Linear(_Arithmetic):
    """An array of sums of variables. Its entries, row by row, are `rows`·V + `constant`."""

    rows: sparse.csr_array
    constant: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        """As of an array."""
        return self.constant.shape

    @property
    def T(self) -> "Linear":
        """The transpose."""
        return self._pick(self._places.T)

    def __len__(self) -> int:
        return len(self.constant)

    def __getitem__(self, key: Any) -> "Linear":
        return self._pick(self._places[key])

    def ravel(self) -> "Linear":
        """As `numpy.ravel`."""
        return Linear(self.rows, self.constant.ravel())

    def diagonal(self, offset: int = 0) -> "Linear":
        """As `numpy.diagonal`."""
        return self._pick(self._places.diagonal(offset))

    def roll(self, shift: int, axis: int) -> "Linear":
        """As `numpy.roll`."""
        return self._pick(np.roll(self._places, shift, axis))

    def sum(self, axis: int | None = None) -> "Linear":
        """Along one axis, or of everything."""
        total = np.asarray(self.constant.sum(axis, keepdims=True))
        into = np.broadcast_to(np.arange(total.size).reshape(total.shape), self.shape).ravel()
        adder = sparse.csr_array(
            (np.ones(into.size), (into, np.arange(into.size))), (total.size, into.size)
        )
        return Linear(adder @ self.rows, np.asarray(self.constant.sum(axis)))

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Quadratic):
            return other + self
        if not isinstance(other, Linear):
            constant = np.asarray(self.constant + _numbers(other))
            return Linear(self.broadcast(constant.shape).rows, constant)
        a, b = self._with(other)
        return Linear(a.rows + b.rows, np.asarray(a.constant + b.constant))

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Quadratic):
            return other * self
        if isinstance(other, Linear):
            a, b = self._with(other)
            return Quadratic(a * 0, (_Products(a, b, np.ones(a.shape)),))
        constant = np.asarray(self.constant * _numbers(other))
        factors = sparse.diags_array(np.broadcast_to(_numbers(other), constant.shape).ravel())
        return Linear(sparse.csr_array(factors @ self.broadcast(constant.shape).rows), constant)

    def __pow__(self, power: int) -> "Quadratic":
        if power != 2:
            raise InputError(f"a power of {power} is not quadratic; a circuit can only square")
        return Quadratic(self * 0, (_Products(self, self, np.ones(self.shape)),))

    def __matmul__(self, other: Any) -> Any:
        if not isinstance(other, Linear):
            return self.T.mixed(_numbers(other).T).T
        return (self * other).sum() if len(self.shape) == len(other.shape) == 1 else NotImplemented

    def __rmatmul__(self, other: ArrayLike) -> "Linear":
        return self.mixed(_numbers(other))

    def mixed(self, matrix: Floats | sparse.sparray) -> "Linear":
        """`matrix` @ self, for a matrix that may be sparse."""
        factors = sparse.csr_array(matrix if matrix.ndim == 2 else matrix[None])
        width = self.constant.size // len(self)
        require_weights(factors.nnz * width)
        mixer = sparse.kron(factors, sparse.eye_array(width), format="csr")
        return Linear(mixer @ self.rows, np.asarray(matrix @ self.constant))

    def __call__(self, V: Floats) -> Floats:
        """Its value for each row of `V`, with its own entries flattened along the last axis."""
        return np.asarray(V @ self.rows.T + self.constant.ravel())

    def broadcast(self, shape: tuple[int, ...]) -> "Linear":
        """As `numpy.broadcast_to`."""
        require_weights(prod(shape))
        return self if shape == self.shape else self._pick(np.broadcast_to(self._places, shape))

    @property
    def _places(self) -> Ints:
        return np.arange(self.constant.size).reshape(self.shape)

    def _pick(self, places: Ints) -> "Linear":
        return Linear(self.rows[np.ravel(places)], np.asarray(self.constant.ravel()[places]))

    def _with(self, other: "Linear") -> tuple["Linear", "Linear"]:
        shape = np.broadcast_shapes(self.shape, other.shape)
        return self.broadcast(shape), other.broadcast(shape)


@dataclass(frozen=True, eq=False)
class _Products:
    left: Linear
    right: Linear
    weight: Floats


@dataclass(frozen=True, eq=False)
class Quadratic(_Arithmetic):
    """`linear`, plus some products: entry by entry in an array, and all added up in a scalar.

    A scalar may also hold constraints. They count in its energy, but not in its value.
    """

    linear: Linear
    products: tuple[_Products, ...]
    constraints: tuple[tuple[str, "Quadratic", float], ...] = ()
    """Each with its name and its weight."""

    def sum(self) -> "Quadratic":
        """Of everything."""
        return replace(self, linear=self.linear.sum())

    def __add__(self, other: Any) -> "Quadratic":
        added = other if isinstance(other, Quadratic) else Quadratic(other, ())
        total = Quadratic(
            self.linear + added.linear,
            self.products + added.products,
            self.constraints + added.constraints,
        )
        return total._like(self, *[added] * isinstance(other, Quadratic))

    def __mul__(self, other: Any) -> "Quadratic":
        if isinstance(other, _Arithmetic):
            raise InputError(
                "a product of three variables is not quadratic; add a variable for two"
            )
        factor = _numbers(other)
        scaled = Quadratic(self.linear * factor, ())._like(self)
        products = tuple(replace(p, weight=p.weight * factor) for p in self.products)
        constraints = tuple(
            (name, c, weight * float(factor)) for name, c, weight in self.constraints
        )
        return replace(scaled, products=products, constraints=constraints)

    def __call__(self, V: Floats) -> Floats:
        """Its value for each row of `V`, with its own entries flattened along the last axis."""
        terms = (p.weight.ravel() * p.left(V) * p.right(V) for p in self.products)
        return np.asarray(
            sum(
                (t if self.linear.shape else t.sum(-1, keepdims=True) for t in terms),
                self.linear(V),
            )
        )

    def merged(self) -> "Quadratic":
        """With its constraints as ordinary terms."""
        penalties = (penalty.sum() * weight for _, penalty, weight in self.constraints)
        return sum(penalties, replace(self, constraints=()))

    def broken(self, V: Floats) -> Iterator[tuple[str, Floats]]:
        """Each constraint's name, and for each row of `V` which of its entries are not 0."""
        for name, penalty, _ in self.constraints:
            yield (
                name,
                np.reshape(np.abs(penalty(V)) > 1e-9, (*V.shape[:-1], *penalty.linear.shape)),
            )

    def energy(
        self,
        shape: tuple[int, int],
        activation: Activation,
        cost_signal: float = 0.0,
        off: ArrayLike = False,
    ) -> Energy:
        """Compiled to its squares, and the T and I of all the rest. Constants are dropped."""
        whole = self.merged()
        size = whole.linear.rows.shape[1]
        squares = Squares(sparse.csr_array((0, size)), np.empty(0), np.empty(0))
        T, I = sparse.csr_array((size, size)), -whole.linear.rows.sum(axis=0)
        for product in whole.products:
            left, right, weight = product.left.rows, product.right.rows, product.weight.ravel()
            a, b = product.left.constant.ravel(), product.right.constant.ravel()
            if product.left is product.right:
                summed = (weight > 0) & (np.diff(left.indptr) > 1)
                coefficients = _without_negligible(left[summed], _largest(left[summed].data))
                squares += Squares(coefficients, -a[summed], 2 * weight[summed])
                left = right = left[~summed]
                a, b, weight = a[~summed], b[~summed], weight[~summed]
            require_weights(int(np.diff(left.indptr).astype(np.int64) @ np.diff(right.indptr)))
            half = left.T @ sparse.diags_array(weight) @ right
            T, I = T - half - half.T, I - left.T @ (weight * b) - right.T @ (weight * a)
        grounded = tuple(np.flatnonzero(np.broadcast_to(off, shape)).tolist())
        T = sparse.csr_array(T)
        largest = max(_largest(T.data), _largest(I))
        T, I = _without_negligible(T, largest), np.where(abs(I) < _NEGLIGIBLE * largest, 0, I)
        return Energy(shape, squares, T, frozen(I), activation, cost_signal, grounded)

    def _like(self, *parts: "Quadratic") -> "Quadratic":
        if any(part.linear.shape != self.linear.shape for part in parts):
            raise InputError("arrays of products differ in shape; call .sum() on each first")
        return self


def _largest(values: Floats) -> float:
    return float(np.abs(values).max(initial=0))


def _without_negligible(matrix: sparse.csr_array, largest: float) -> sparse.csr_array:
    negligible = (matrix.data != 0) & (np.abs(matrix.data) < _NEGLIGIBLE * largest)
    if not negligible.any():
        return matrix
    kept = matrix.copy()
    kept.data[negligible] = 0
    kept.eliminate_zeros()
    return kept


def binary(*shape: int) -> Linear:
    """An array of variables, one for each neuron."""
    size = prod(shape)
    require_neurons(size)
    return Linear(sparse.eye_array(size, format="csr"), np.zeros(shape))


def constraint(name: str, penalty: Linear | Quadratic) -> Quadratic:
    """The sum of some penalties, each of which is 0 in a valid answer and else above it."""
    penalty = quadratic(penalty)
    return Quadratic(penalty.linear.sum() * 0, (), ((name, penalty.merged(), 1.0),))


def quadratic(expression: Linear | Quadratic) -> Quadratic:
    """Either kind of expression, as the more general."""
    if not isinstance(expression, Linear | Quadratic):
        raise InputError(f"{expression!r:.40} has no variable in it; build the energy from V")
    return Quadratic(expression, ()) if isinstance(expression, Linear) else expression


def _numbers(values: ArrayLike) -> Floats:
    if not np.isfinite(numbers := np.asarray(values, float)).all():
        raise InputError("the energy holds a number that is not finite; correct it")
    return numbers
