"""Arrays of binary variables, to write an energy as the paper does.

`Linear` follows NumPy for sums, indexing and broadcasting. A product of two, or a square, is a
`Quadratic`. That stays a list of products until it is compiled, so the bus can find the squares.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from hopwire.arrays import Bools, Floats, Ints, frozen
from hopwire.errors import InputError
from hopwire.limits import require_neurons, require_weights
from hopwire.problems.energy import Activation, Energy, Squares

_NEGLIGIBLE = 1e-100
"""A weight below this share of the largest is dropped, since its resistance could overflow."""

_PENALTY_ROUNDING = 1e-9
"""A constraint holds if its penalty is within this of 0."""


class _Arithmetic:
    """The operators that follow from a subclass's addition and multiplication."""

    __array_ufunc__ = None  # This makes NumPy hand `array * V` to `__rmul__`.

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
        if not isinstance(other, _Arithmetic):
            other = _numbers(other)
        return self + (-other)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: ArrayLike) -> Any:
        return self * (1 / _numbers(other))


@dataclass(frozen=True, eq=False)
class Linear(_Arithmetic):
    """An array of linear expressions. Its entries, flattened, are `rows`·V + `constant`."""

    rows: sparse.csr_array
    constant: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array."""
        return self.constant.shape

    @property
    def T(self) -> "Linear":
        """The transpose."""
        return self._pick(self._indices.T)

    def __len__(self) -> int:
        return len(self.constant)

    def __getitem__(self, key: Any) -> "Linear":
        return self._pick(self._indices[key])

    def ravel(self) -> "Linear":
        """Return the entries in one dimension, as `numpy.ravel` does."""
        return Linear(self.rows, self.constant.ravel())

    def diagonal(self, offset: int = 0) -> "Linear":
        """Return the diagonal that is `offset` above the main one, as `numpy.diagonal` does."""
        return self._pick(self._indices.diagonal(offset))

    def roll(self, shift: int, axis: int) -> "Linear":
        """Return the entries moved cyclically by `shift` along `axis`, as `numpy.roll` does."""
        return self._pick(np.roll(self._indices, shift, axis))

    def sum(self, axis: int | None = None) -> "Linear":
        """Return the sums along one `axis`, or by default the sum of all entries."""
        sums = np.asarray(self.constant.sum(axis, keepdims=True))
        entries = np.arange(self.constant.size)
        sum_of_entry = np.broadcast_to(np.arange(sums.size).reshape(sums.shape), self.shape).ravel()
        adder = sparse.csr_array(
            (np.ones(entries.size), (sum_of_entry, entries)), shape=(sums.size, entries.size)
        )
        return Linear(adder @ self.rows, np.asarray(self.constant.sum(axis)))

    def __add__(self, other: Any) -> Any:
        if isinstance(other, Quadratic):
            return other + self
        if not isinstance(other, Linear):
            constant = np.asarray(self.constant + _numbers(other))
            return Linear(self.broadcast(constant.shape).rows, constant)
        a, b = self._broadcast_with(other)
        return Linear(a.rows + b.rows, np.asarray(a.constant + b.constant))

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Quadratic):
            return other * self
        if isinstance(other, Linear):
            a, b = self._broadcast_with(other)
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
        if len(self.shape) == 1 and len(other.shape) == 1:
            return (self * other).sum()
        return NotImplemented

    def __rmatmul__(self, other: ArrayLike) -> "Linear":
        return self.mixed(_numbers(other))

    def mixed(self, matrix: Floats | sparse.sparray) -> "Linear":
        """Return `matrix` @ self, for a matrix that may be sparse."""
        factors = sparse.csr_array(matrix if matrix.ndim == 2 else matrix[None])
        width = self.constant.size // len(self)
        require_weights(factors.nnz * width)
        mixer = sparse.kron(factors, sparse.eye_array(width), format="csr")
        return Linear(mixer @ self.rows, np.asarray(matrix @ self.constant))

    def __call__(self, V: Floats) -> Floats:
        """Return its value for each row of `V`, with its entries flattened along the last axis."""
        return np.asarray(V @ self.rows.T + self.constant.ravel())

    def broadcast(self, shape: tuple[int, ...]) -> "Linear":
        """Return the array repeated to fill `shape`, as `numpy.broadcast_to` does."""
        require_weights(prod(shape))
        return self if shape == self.shape else self._pick(np.broadcast_to(self._indices, shape))

    @property
    def _indices(self) -> Ints:
        """The row of `rows` that each entry has. NumPy rearranges this array on our behalf."""
        return np.arange(self.constant.size).reshape(self.shape)

    def _pick(self, indices: Ints) -> "Linear":
        return Linear(self.rows[np.ravel(indices)], np.asarray(self.constant.ravel()[indices]))

    def _broadcast_with(self, other: "Linear") -> tuple["Linear", "Linear"]:
        shape = np.broadcast_shapes(self.shape, other.shape)
        return self.broadcast(shape), other.broadcast(shape)


@dataclass(frozen=True, eq=False)
class _Products:
    """The array `weight`·`left`·`right`. In a square, `left` and `right` are the same object."""

    left: Linear
    right: Linear
    weight: Floats


class _Constraint(NamedTuple):
    name: str
    penalty: "Quadratic"
    weight: float


@dataclass(frozen=True, eq=False)
class Quadratic(_Arithmetic):
    """An array of quadratic expressions, each of which is a `linear` part plus some `products`.

    It has the shape of `linear`. If that is a scalar, all entries of the products are added up.
    A scalar may also hold `constraints`, which count in its energy but not in its value.
    """

    linear: Linear
    products: tuple[_Products, ...]
    constraints: tuple[_Constraint, ...] = ()

    def sum(self) -> "Quadratic":
        """Return the sum of all entries."""
        return replace(self, linear=self.linear.sum())

    def __add__(self, other: Any) -> "Quadratic":
        if isinstance(other, Quadratic):
            linear = self.linear + other.linear
            self._require_shape(linear.shape)
            other._require_shape(linear.shape)
            products = self.products + other.products
            return Quadratic(linear, products, self.constraints + other.constraints)
        linear = self.linear + other
        self._require_shape(linear.shape)
        return replace(self, linear=linear)

    def __mul__(self, other: Any) -> "Quadratic":
        if isinstance(other, _Arithmetic):
            raise InputError(
                "a product of three variables is not quadratic; add a variable for two"
            )
        factor = _numbers(other)
        linear = self.linear * factor
        self._require_shape(linear.shape)
        products = tuple(replace(p, weight=p.weight * factor) for p in self.products)
        constraints = tuple(
            _Constraint(name, penalty, weight * float(factor))
            for name, penalty, weight in self.constraints
        )
        return Quadratic(linear, products, constraints)

    def __call__(self, V: Floats) -> Floats:
        """Return its value for each row of `V`, with its entries flattened along the last axis."""
        is_scalar = self.linear.shape == ()
        total = self.linear(V)
        for product in self.products:
            values = product.weight.ravel() * product.left(V) * product.right(V)
            if is_scalar:
                values = values.sum(axis=-1, keepdims=True)
            total = total + values
        return total

    def merged(self) -> "Quadratic":
        """Return the expression with the penalties of its constraints as ordinary terms."""
        penalties = (penalty.sum() * weight for _, penalty, weight in self.constraints)
        return sum(penalties, replace(self, constraints=()))

    def broken(self, V: Floats) -> Iterator[tuple[str, Bools]]:
        """Yield each constraint's name, and which of its entries each row of `V` breaks."""
        for name, penalty, _ in self.constraints:
            is_broken = np.abs(penalty(V)) > _PENALTY_ROUNDING
            yield name, is_broken.reshape((*V.shape[:-1], *penalty.linear.shape))

    def energy(
        self,
        shape: tuple[int, int],
        activation: Activation,
        cost_signal: float = 0.0,
        off: ArrayLike = False,
    ) -> Energy:
        """Compile to squares, and to the T and I of all other terms. Constants are dropped.

        `off` says which neurons are grounded, and is broadcast over the grid. The other arguments
        are the fields of `Energy`. Raises `InputError` if there would be too many weights.
        """
        expression = self.merged()
        size = expression.linear.rows.shape[1]
        squares = Squares(sparse.csr_array((0, size)), target=np.empty(0), weight=np.empty(0))
        T = sparse.csr_array((size, size))
        I = -expression.linear.rows.sum(axis=0)
        for product in expression.products:
            # Each entry of the product is weight·(left·V + a)·(right·V + b).
            left, a = product.left.rows, product.left.constant.ravel()
            right, b = product.right.rows, product.right.constant.ravel()
            weight = product.weight.ravel()
            if product.left is product.right:
                # A positive square of several variables is kept whole, for a summing amplifier.
                kept = (weight > 0) & (np.diff(left.indptr) > 1)
                coefficients = _without_negligible(left[kept], _largest(left[kept].data))
                squares += Squares(coefficients, target=-a[kept], weight=2 * weight[kept])
                left = right = left[~kept]
                a, b, weight = a[~kept], b[~kept], weight[~kept]
            require_weights(int(np.diff(left.indptr).astype(np.int64) @ np.diff(right.indptr)))
            cross_terms = left.T @ sparse.diags_array(weight) @ right
            T = T - cross_terms - cross_terms.T
            I = I - left.T @ (weight * b) - right.T @ (weight * a)

        T = sparse.csr_array(T)
        largest = max(_largest(T.data), _largest(I))
        return Energy(
            shape=shape,
            squares=squares,
            direct_T=_without_negligible(T, largest),
            direct_I=frozen(np.where(_is_negligible(I, largest), 0, I)),
            activation=activation,
            cost_signal=cost_signal,
            switched_off=tuple(np.flatnonzero(np.broadcast_to(off, shape)).tolist()),
        )

    def _require_shape(self, shape: tuple[int, ...]) -> None:
        """Refuse a result of another shape, since products are not broadcast."""
        if self.linear.shape != shape:
            raise InputError("arrays of products differ in shape; call .sum() on each first")


def _largest(values: Floats) -> float:
    return float(np.abs(values).max(initial=0))


def _is_negligible(values: Floats, largest: float) -> Bools:
    """Tell which values are mere rounding. Zeros are not, so that they keep their sign."""
    return np.asarray((values != 0) & (np.abs(values) < _NEGLIGIBLE * largest))


def _without_negligible(matrix: sparse.csr_array, largest: float) -> sparse.csr_array:
    negligible = _is_negligible(matrix.data, largest)
    if not negligible.any():
        return matrix
    kept = matrix.copy()
    kept.data[negligible] = 0
    kept.eliminate_zeros()
    return kept


def binary(*shape: int) -> Linear:
    """Return an array of binary variables, with one for each neuron.

    It can be indexed, summed and multiplied as a NumPy array can, up to products of two variables.

    Args:
        *shape: The length of each axis.

    Raises:
        InputError: There would be more neurons than the limit.

    Example:
        >>> V = hw.binary(3, 3)
        >>> one_in_each_row = ((V.sum(1) - 1) ** 2).sum()
    """
    size = prod(shape)
    require_neurons(size)
    return Linear(sparse.eye_array(size, format="csr"), np.zeros(shape))


def constraint(name: str, penalty: Linear | Quadratic) -> Quadratic:
    """Mark penalties as a constraint, so that they decide validity and are no part of the cost.

    Args:
        name: What a verdict calls the constraint when it is broken.
        penalty: An expression, or an array of them. Each must be 0 in a valid answer, and
            positive in any other state.

    Returns:
        The sum of the penalties, to be weighted and added to the energy.

    Raises:
        InputError: `penalty` has no variable in it.

    Example:
        >>> V = hw.binary(3, 3)
        >>> rows = hw.constraint("one in each row", (V.sum(1) - 1) ** 2)
    """
    penalty = quadratic(penalty)
    zero = penalty.linear.sum() * 0
    return Quadratic(zero, products=(), constraints=(_Constraint(name, penalty.merged(), 1.0),))


def quadratic(expression: Linear | Quadratic) -> Quadratic:
    """Return either kind of expression as a `Quadratic`, or raise `InputError` if it is neither."""
    if not isinstance(expression, Linear | Quadratic):
        raise InputError(f"{expression!r:.40} has no variable in it; build the energy from V")
    return Quadratic(expression, ()) if isinstance(expression, Linear) else expression


def _numbers(values: ArrayLike) -> Floats:
    numbers = np.asarray(values, float)
    if not np.isfinite(numbers).all():
        raise InputError("the energy holds a number that is not finite; correct it")
    return numbers
