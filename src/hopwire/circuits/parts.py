"""Tables of parts: one array for each property, so a million resistors are not a million objects.

A part's designator is its table's letter and its row, counted from 1. Faults change rows and add
rows but never remove one, so a designator means the same part in every trial.
"""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats, Ints, frozen

GROUND = 0
"""The index of the ground node."""

SHARED = -1
"""The `neuron` of a part that belongs to no single neuron."""


class Role(IntEnum):
    """What a part is for. Parts are numbered in this order."""

    CONNECTION = 0
    SELF = 1
    BIAS = 2
    LEAK = 3
    GAIN = 4
    TIMING = 5
    OUTPUT = 6
    INVERTER = 7
    REFERENCE = 8
    DISABLE = 9


@dataclass(frozen=True, eq=False)
class Parts:
    """The columns that every table has. Subclasses add nodes, as indices, and values, in SI."""

    letter: ClassVar[str]
    defaults: ClassVar[dict[str, float]] = {}

    role: Ints
    neuron: Ints

    @classmethod
    def of(cls, **columns: ArrayLike) -> Self:
        """A table from columns, where a single value stands for a whole column."""
        given = {"neuron": SHARED, **cls.defaults, **columns}
        arrays = np.broadcast_arrays(*(np.atleast_1d(given[field.name]) for field in fields(cls)))
        return cls(
            *(
                frozen(array, np.int32 if field.type is Ints else float)
                for field, array in zip(fields(cls), arrays, strict=True)
            )
        )

    @classmethod
    def joined(cls, *tables: Self) -> Self:
        """The rows of `tables`, one after another."""
        return cls.of(
            **{
                field.name: np.concatenate([[], *(getattr(table, field.name) for table in tables)])
                for field in fields(cls)
            }
        )

    def __len__(self) -> int:
        return len(self.role)

    def designator(self, row: int) -> str:
        """Such as ``R12``."""
        return f"{self.letter}{row + 1}"

    def rows(self, *roles: Role) -> Ints:
        """The rows that have one of `roles`."""
        return np.flatnonzero(np.isin(self.role, roles))

    def take(self, rows: Ints) -> Self:
        """A table of just these rows, in this order."""
        return self.of(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    def changed(self, rows: Any, **columns: ArrayLike) -> Self:
        """A copy with new values in some rows."""
        updated = {}
        for name, values in columns.items():
            updated[name] = column = getattr(self, name).copy()
            column[rows] = values
            column.flags.writeable = False
        return replace(self, **updated)

    def extended(self, **columns: ArrayLike) -> Self:
        """A copy with more rows at the end."""
        return self.joined(self, self.of(**columns))


@dataclass(frozen=True, eq=False)
class Resistors(Parts):
    """`value` ohms from node `a`, the driven end, to node `b`."""

    letter = "R"
    a: Ints
    b: Ints
    value: Floats


@dataclass(frozen=True, eq=False)
class Capacitors(Parts):
    """`value` farads, with node `a` at `start` volts above node `b` at t = 0."""

    letter = "C"
    defaults: ClassVar = {"start": 0.0}
    a: Ints
    b: Ints
    value: Floats
    start: Floats


@dataclass(frozen=True, eq=False)
class Sources(Parts):
    """`value` volts from `node` to ground."""

    letter = "V"
    node: Ints
    value: Floats


@dataclass(frozen=True, eq=False)
class Amplifiers(Parts):
    """Instances of `Circuit.models[model]`.

    An amplifier whose `held` is not NaN has failed, and its output stays at that voltage.
    """

    letter = "U"
    defaults: ClassVar = {"held": np.nan}
    model: Ints
    plus: Ints
    out: Ints
    held: Floats


@dataclass(frozen=True, eq=False)
class Switches(Parts):
    """`value` ohms between `a` and `b` while node `control` is at 1 V, and open at 0 V."""

    letter = "S"
    a: Ints
    b: Ints
    control: Ints
    value: Floats
