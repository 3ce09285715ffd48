"""What every problem provides: an energy, a read-out, a cost and a reference to score against."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from math import isclose
from types import MappingProxyType
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import sparse

from hopwire.arrays import Bools, Floats
from hopwire.errors import InputError, suggest
from hopwire.grid import Grid
from hopwire.limits import checked_numbers, require_neurons, require_scale, require_weights
from hopwire.problems.energy import Energy
from hopwire.settings import Number, SettingError, Settings

Sense = Literal["min", "max"]
Solution = dict[str, str] | dict[str, int] | dict[str, list[str]] | list[str]

_Weight = Annotated[Number, Field(ge=0, le=1e9)]


class Tuning(Settings):
    """The ``[energy]`` section: a row of the paper's tables, and overrides of single values."""

    preset: str | None = None
    A: _Weight | None = None
    B: _Weight | None = None
    C: _Weight | None = None
    D: _Weight | None = None
    gain: Annotated[Number, Field(ge=1e-6, le=1e9)] | None = None
    weights: dict[str, _Weight] = Field(default_factory=dict)

    @property
    def named(self) -> dict[str, float]:
        """The weights that it sets."""
        return self.weights | self.model_dump(include=set("ABCD"), exclude_none=True)


@dataclass(frozen=True)
class Parameters:
    """The paper's A to D, its gain λ and its threshold u_s."""

    A: float
    B: float
    C: float
    D: float
    gain: float
    threshold: float = 0.0

    def named(self, names: str = "ABCD") -> dict[str, float]:
        """Some of the weights."""
        return {name: getattr(self, name) for name in names}

    def overridden(self, tuning: Tuning, names: str = "ABCD") -> "Parameters":
        """These parameters, with those that `tuning` sets replaced. Its energy has only `names`."""
        for name in tuning.named.keys() - set(names):
            raise SettingError(
                ("energy", name), f"this energy has no {name}; set {', '.join(names)} or gain"
            )
        return replace(self, **tuning.named, gain=tuning.gain or self.gain)


class Source(StrEnum):
    """Where an optimum comes from."""

    EXACT = "exact"
    HEURISTIC = "heuristic"
    GIVEN = "given"


@dataclass(frozen=True)
class Reference:
    """The best cost and the mean cost over all answers, in the user's units."""

    optimum: float
    average: float
    source: Source = Source.EXACT

    @property
    def exact(self) -> bool:
        """Whether Hopwire has proved the optimum."""
        return self.source is Source.EXACT


class Problem(Grid, ABC):
    """An instance, laid out as a grid of yes-or-no decisions with one neuron for each.

    A *state* is that grid as Booleans.
    """

    presets: ClassVar[Mapping[str, Parameters]] = MappingProxyType({})
    sense: Sense

    @property
    def sign(self) -> int:
        """The factor that turns the user's costs into costs to minimise."""
        return 1 if self.sense == "min" else -1

    @cached_property
    def reference(self) -> Reference:
        """The optimum and the average over all answers."""
        nowhere = np.zeros(self.shape, bool)
        reference = self.reference_given(nowhere, nowhere)
        if reference is None:
            raise InputError(
                "no valid answer was found; check the constraints, or raise their weights"
            )
        return reference

    def with_optimum(self, optimum: float) -> Self:
        """The same problem, scored against a cost that the user knows to be the best."""
        checked_numbers([optimum], "optimum")
        known, found = copy(self), self.reference
        if self.sign * (optimum - found.optimum) > 1e-9 * self.magnitude or (
            found.exact and not isclose(optimum, found.optimum)
        ):
            raise InputError(
                f"optimum: Hopwire finds {found.optimum:.10g}, and not {optimum:.10g}; "
                "check it and the sense, or remove it"
            )
        known.reference = found if found.exact else Reference(optimum, found.average, Source.GIVEN)
        return known

    def defining_numbers(self) -> tuple[object, ...]:
        """Return the sense, and the arrays of the default energy in single precision."""
        energy = self.energy()
        squares = energy.squares
        arrays = (
            energy.direct_T,
            energy.direct_I,
            squares.coefficients,
            squares.target,
            squares.weight,
        )
        return (self.sense, *(array.astype(np.float32) for array in arrays))

    def read_out(self, outputs: Floats) -> tuple[Bools, Floats]:
        """The state that each grid of outputs shows, and how far an output is from changing it."""
        return outputs > 0.5, np.abs(outputs - 0.5).min(axis=(-2, -1))

    @property
    @abstractmethod
    def magnitude(self) -> float:
        """A bound on the size of the terms of a cost, from which its rounding error follows."""

    @abstractmethod
    def energy(self, tuning: Tuning | None = None) -> Energy:
        """The energy whose minima are this problem's answers."""

    @abstractmethod
    def violation(self, state: Bools) -> str | None:
        """The first constraint that `state` breaks, in words, or None if it is valid."""

    @abstractmethod
    def cost(self, state: Bools) -> float:
        """The cost of a valid state, in the user's units."""

    @abstractmethod
    def solution(self, state: Bools) -> Solution:
        """A valid state in the user's labels."""

    @abstractmethod
    def reference_given(self, high: Bools, low: Bools) -> Reference | None:
        """The reference over answers with all of `high` on and all of `low` off.

        None where there is no such answer, or where finding out would cost too much.
        """

    def _preset(self, name: str) -> Parameters:
        if name not in self.presets:
            remedy = f"use one of {', '.join(self.presets)}" if self.presets else "remove it"
            reason = f"{self.kind} has no preset {name!r}; {remedy}"
            raise SettingError(("energy", "preset"), reason)
        return self.presets[name]


def checked_square(values: ArrayLike, what: str, smallest: int) -> Floats:
    """A read-only square matrix of finite numbers, of a size that Hopwire can build."""
    matrix = checked_numbers(values, what)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or len(matrix) < smallest:
        raise InputError(
            f"the {what} are {' × '.join(map(str, matrix.shape))}; "
            f"give a square matrix of at least {smallest} × {smallest}"
        )
    require_neurons(matrix.size)
    return matrix


def checked_weights(
    matrix: ArrayLike, vector: ArrayLike | None, what: str
) -> tuple[sparse.csr_array, Floats]:
    """A square matrix, which may be sparse, and a number for each of its rows."""
    given = (
        sparse.csr_array(matrix, dtype=float)
        if sparse.issparse(matrix)
        else checked_numbers(matrix, what)
    )
    if given.ndim != 2 or not given.shape[0] == given.shape[1] > 0:
        raise InputError(
            f"the {what} are {' × '.join(map(str, given.shape))}; give a square matrix"
        )
    size = given.shape[0]
    require_neurons(size)
    square = sparse.csr_array(given)
    require_weights(square.nnz)
    checked_numbers(square.data, what)
    numbers = checked_numbers(np.zeros(size) if vector is None else vector, "linear terms")
    if numbers.shape != (size,):
        raise InputError(
            f"there are {numbers.size} linear terms for {size} variables; give one each"
        )
    require_scale(np.concatenate([square.data, numbers]), what)
    return square, numbers


def largest_of_each_row(outputs: Floats) -> tuple[Bools, Floats]:
    """A read-out in which each row takes its largest output, with half its lead as the margin."""
    ranked = np.sort(outputs, axis=-1)
    state = np.eye(outputs.shape[-1], dtype=bool)[outputs.argmax(axis=-1)]
    return state, (ranked[..., -1] - ranked[..., -2]).min(axis=-1) / 2


def checked_sense(sense: Sense) -> Sense:
    """`sense`, if it is one."""
    if sense not in ("min", "max"):
        raise InputError(f"unknown sense {sense!r}; {suggest(str(sense), ('min', 'max'))}")
    return sense
