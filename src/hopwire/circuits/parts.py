"""Tables of parts: one array for each property, so a million resistors are not a million objects.

A part's designator is its table's letter and its row, counted from 1. Faults change rows and add
rows but never remove one, so a designator means the same part in every trial.
"""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any, ClassVar, Self, TypeVar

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
    INTEGRATOR = 8
    SUMMER = 9
    REFERENCE = 10
    SUPPLY = 11
    RESET = 12
    DISABLE = 13
    INPUT = 14
    """A source whose value multiplies the patterns."""
    READ_OUT = 15
    FAULT = 16
    """No part of the board: it stands for a fault."""


@dataclass(frozen=True, eq=False)
class Parts:
    """The columns that every table has. Subclasses add nodes, as indices, and values, in SI."""

    letter: ClassVar[str]
    noun: ClassVar[str]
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

    @property
    def on_board(self) -> int:
        """How many rows are real parts. Those that stand for faults come after them."""
        return int(np.searchsorted(self.role, Role.FAULT))

    @classmethod
    def designator(cls, row: int) -> str:
        """Such as ``R12``."""
        return f"{cls.letter}{row + 1}"

    def rows(self, *roles: Role) -> Ints:
        """The rows that have one of `roles`."""
        return np.flatnonzero(np.isin(self.role, roles))

    def take(self, rows: Ints) -> Self:
        """A table of just these rows, in this order."""
        return self.of(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    def changed(self, rows: Any = slice(None), **columns: ArrayLike) -> Self:
        """A copy with new values in some rows. Values with a first axis of boards give it one."""
        updated = {}
        for name, values in columns.items():
            old = getattr(self, name)
            boards = np.broadcast_shapes(old.shape[:-1], np.shape(values)[:-1])
            updated[name] = column = np.array(np.broadcast_to(old, (*boards, len(self))), order="C")
            column[..., rows] = values
            column.flags.writeable = False
        return replace(self, **updated)

    def extended(self, **columns: ArrayLike) -> Self:
        """A copy with more rows at the end."""
        return self.joined(self, self.of(**columns))


P = TypeVar("P", bound=Parts)


@dataclass(frozen=True, eq=False)
class Resistors(Parts):
    """`value` ohms from node `a`, which it feeds, to node `b`, which drives it."""

    letter, noun = "R", "resistor"
    a: Ints
    b: Ints
    value: Floats


@dataclass(frozen=True, eq=False)
class Capacitors(Parts):
    """`value` farads, with node `a` at `start` volts above node `b` at t = 0."""

    letter, noun = "C", "capacitor"
    defaults: ClassVar = {"start": 0.0}
    a: Ints
    b: Ints
    value: Floats
    start: Floats


@dataclass(frozen=True, eq=False)
class Sources(Parts):
    """`value` volts from `node` to ground between the times `on` and `off`, and else 0."""

    letter, noun = "V", "source"
    defaults: ClassVar = {"on": 0.0, "off": np.inf}
    node: Ints
    value: Floats
    on: Floats
    off: Floats


@dataclass(frozen=True, eq=False)
class Amplifiers(Parts):
    """Instances of `Circuit.models[model]`, with pins that a model lacks left at ground.

    `high` and `low` are the supplies, and `inverse` is the second output of a whole neuron.
    `offset` volts are added to the `plus` input. An amplifier whose `held` is not NaN has failed,
    and its output stays at that voltage.
    """

    letter, noun = "U", "amplifier"
    pins: ClassVar = ("plus", "minus", "high", "low", "out", "inverse")
    defaults: ClassVar = {**dict.fromkeys(pins, GROUND), "offset": 0.0, "held": np.nan}
    model: Ints
    plus: Ints
    minus: Ints
    high: Ints
    low: Ints
    out: Ints
    inverse: Ints
    offset: Floats
    held: Floats


@dataclass(frozen=True, eq=False)
class Switches(Parts):
    """Closed while node `control` is at 1 V, and open at 0 V.

    A closed switch pulls node `a` to `level` volts above node `b`, through `value` ohms.
    """

    letter, noun = "S", "switch"
    defaults: ClassVar = {"level": 0.0}
    a: Ints
    b: Ints
    control: Ints
    value: Floats
    level: Floats


TABLES: tuple[type[Parts], ...] = Resistors, Capacitors, Amplifiers, Sources, Switches
"""Random draws depend on this order."""
