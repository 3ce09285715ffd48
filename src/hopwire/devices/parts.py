"""Tables of parts: one array for each property, so a million resistors are not a million objects.

A part's designator is its table's letter and its row, counted from 1, unless it is a unit of a
package or a user has named it. Faults change rows and add rows but never remove one, so a
designator means the same part in every trial. A column of values may have a first axis of boards,
and the table then describes a whole batch of them.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopwire.arrays import Floats, Ints
from hopwire.devices.equations import Equations, InstanceGroup
from hopwire.devices.failures import FailureRate, FaultMode
from hopwire.devices.labels import Labels
from hopwire.devices.roles import BOARD_ROLES, Role
from hopwire.devices.spice import DeckWriter
from hopwire.draws import Purpose
from hopwire.settings import engineering

GROUND = 0
"""The index of the ground node."""

SHARED = -1
"""The `neuron` of a part that belongs to no single neuron."""

ROOM_TEMPERATURE = 27.0
"""In °C, as in SPICE."""

_COMMON_DEFAULTS = {"neuron": SHARED, "block": 0, "copy": 0}
_FIRST_FREE_PURPOSE = 100
"""Tables that name no purpose for their tolerance draws count on from here, clear of `Purpose`."""


class Product(NamedTuple):
    """What is ordered for a part that is bought by its name. None stands for what is not known."""

    name: str | None
    package: str | None = None
    """Such as ``SOIC-14``."""
    channels: int = 1
    """How many units one package holds."""
    min_supply: float | None = None
    max_supply: float | None = None
    """These two are the range of volts across its supply pins."""


@dataclass(frozen=True, eq=False)
class Parts:
    """A table of parts of one kind. Each kind of part is a subclass in a file of its own.

    A subclass sets the class attributes, and adds a column of `Ints` for each pin and a column of
    `Floats`, in SI units, for each value. The main value is called `value`. A column called
    `temperature` is kept at that of the netlist, in °C.
    """

    letter: ClassVar[str]
    """The first letter of its designators."""
    noun: ClassVar[str]
    plural: ClassVar[str]
    """What a design file calls the whole class."""
    unit: ClassVar[str]
    """The unit of `value`."""
    rank: ClassVar[int]
    """A unique number that keys its random draws, so it must never change."""
    pins: ClassVar[tuple[str, ...]]
    """The columns that hold nodes."""
    defaults: ClassVar[Mapping[str, float]] = MappingProxyType({})
    equations: ClassVar[Equations | None] = None
    """Without them, the fast engine leaves any netlist that has such a part to ngspice."""
    fault_modes: ClassVar[Mapping[str, FaultMode]]
    """What each kind of fault does to such a part, by the kind's name."""
    failure_rate: ClassVar[FailureRate]
    """A table that has no `fault_modes` needs none."""
    has_tolerance: ClassVar[bool] = True
    is_driver: ClassVar[bool] = False
    """Whether it supplies the current that the other parts on its node take."""

    role: Ints
    neuron: Ints
    """The neuron that the part belongs to, or `SHARED`."""
    block: Ints
    """The index of its stage among the netlist's blocks."""
    copy: Ints
    """0 for a part of the plain circuit. Each part that redundancy adds beside it has another."""
    labels: Labels = field(default=Labels(), kw_only=True)

    @classmethod
    def of(cls, **columns: ArrayLike) -> Self:
        """Make a table from columns, in which a single value stands for a whole column."""
        given = {**_COMMON_DEFAULTS, **cls.defaults, **columns}
        types = cls.columns()
        arrays: dict[str, NDArray[Any]] = {
            name: np.array(given.pop(name), types[name], ndmin=1) for name in types
        }
        if given:
            raise TypeError(f"{cls.plural} have no column {', '.join(given)}")
        shape = np.broadcast_shapes(*(array.shape for array in arrays.values()))
        full: dict[str, Any] = {name: _filled(array, shape) for name, array in arrays.items()}
        return cls(**full)

    @classmethod
    def empty(cls) -> Self:
        """Make a table with no parts."""
        return cls.of(**{name: [] for name in cls.columns()})

    @classmethod
    def columns(cls) -> Mapping[str, type]:
        """Return the name and the NumPy type of each column."""
        return _column_types(cast(type, cls))

    @classmethod
    def tolerance_purpose(cls) -> int:
        """Return the purpose under which the tolerances of these parts are drawn."""
        return Purpose.__members__.get(cls.noun.upper(), _FIRST_FREE_PURPOSE + cls.rank)

    def __len__(self) -> int:
        return len(self.role)

    @property
    def on_board(self) -> int:
        """How many rows are real parts. Those that stand for something else come after them."""
        return int(np.count_nonzero(self.role <= max(BOARD_ROLES)))

    def designator(self, row: int) -> str:
        """Return the designator of a row, such as ``R12``."""
        names = self.labels.names
        if row < len(names):
            return names[row]
        return f"{self.letter}_{row + 1}" if names else f"{self.letter}{row + 1}"

    def deck_name(self, row: int) -> str:
        """Return what a deck calls a row. A user's designator comes last, as in ``R3_Rload``."""
        if not self.labels.names:
            return self.designator(row)
        return f"{self.letter}{row + 1}_{re.sub('[^A-Za-z0-9]', '_', self.designator(row))}"

    def column(self, name: str) -> NDArray[Any]:
        """Return a column by its name."""
        return np.asarray(getattr(self, name))

    def rows(self, *roles: Role) -> Ints:
        """Return the rows that have one of `roles`."""
        if len(roles) == 1:
            return np.flatnonzero(self.role == roles[0])
        return np.flatnonzero(np.isin(self.role, roles))

    def take(self, rows: Ints) -> Self:
        """Return a table of just these rows, in this order, without any labels."""
        return replace(self._with(self.values_of(rows)), labels=Labels())

    def values_of(self, rows: Ints) -> dict[str, Any]:
        """Return every column for just these rows, by name."""
        return {name: self.column(name)[..., rows] for name in self.columns()}

    def joined(self, *others: Self) -> Self:
        """Return a table of these rows, followed by those of `others`."""
        tables = self, *others
        return self._with(
            {name: np.concatenate([t.column(name) for t in tables]) for name in self.columns()}
        )

    def extended(self, **columns: ArrayLike) -> Self:
        """Return a copy with more rows at the end."""
        return self.joined(self.of(**columns))

    def sorted_by_role(self) -> Self:
        """Return the same parts in the order of their designators: by role, and then as now."""
        if (np.diff(self.role) >= 0).all():
            return self
        return self.take(np.argsort(self.role, kind="stable"))

    def changed(self, rows: Any = slice(None), **columns: ArrayLike) -> Self:
        """Return a copy with new values in some rows. Values with an axis of boards give it one."""
        updated = {}
        for name, values in columns.items():
            old = self.column(name)
            boards = np.broadcast_shapes(old.shape[:-1], np.shape(values)[:-1])
            updated[name] = np.array(np.broadcast_to(old, (*boards, len(self))), order="C")
            updated[name][..., rows] = values
        return self._with(updated)

    def board(self, index: int) -> Self:
        """Return the table of one board of a batch."""
        varying = (name for name in self.columns() if self.column(name).ndim > 1)
        return self._with({name: self.column(name)[index] for name in varying})

    def describe(self, row: int, digits: int = 4) -> str:
        """Return a part's value for a person to read, such as ``4.7 kΩ``."""
        return engineering(self.column("value")[row], self.unit, digits)

    def noun_of(self, row: int) -> str:
        """Return what one part is called, which is the table's `noun` unless it has another."""
        return self.noun

    def bought_rows(self) -> Ints:
        """Return the rows that the bill of materials lists."""
        return self.rows(*BOARD_ROLES)

    def product(self, row: int) -> Product | None:
        """Return what is ordered for a part, unless it is bought by its value or is ideal."""
        return None

    def bom_groups(self) -> NDArray[Any]:
        """Return a number for each part that is equal for parts which are bought as one item."""
        return self.column("value").astype(np.float32)

    def bom_value(self, row: int) -> tuple[float | str, str]:
        """Return the value and the unit of a part for the bill of materials."""
        return float(f"{self.column('value')[row] + 0.0:.7g}"), self.unit

    def amps_at_rest(self, *volts: Floats) -> Floats:
        """Return the steady current from each part's first pin to its second, in amperes.

        There is an array of `volts` for each of `pins`, with a column for each part. Power,
        overcurrent and the design rules rest on this. A driver needs none.
        """
        raise NotImplementedError

    def opaque_nodes(self) -> Ints:
        """Return the nodes of the parts whose currents do not follow from `amps_at_rest`."""
        return np.empty(0, int)

    def write_spice(self, deck: DeckWriter) -> None:
        """Add every part to a deck."""
        for row in deck.under_headings(self.role):
            self.write_part(deck, row)

    def write_part(self, deck: DeckWriter, row: int) -> None:
        """Add one part to a deck."""
        raise NotImplementedError

    def instances(self) -> Iterator[InstanceGroup]:
        """Yield the parts in groups that share their equations."""
        if len(self):
            columns = {name: self.column(name) for name in self.columns()}
            yield InstanceGroup(self.equations, np.arange(len(self)), columns)

    def model_fingerprint(self) -> bytes:
        """Return whatever else than its columns decides how the parts behave."""
        return b""

    def _with(self, columns: dict[str, Any]) -> Self:
        for array in columns.values():
            array.flags.writeable = False
        return replace(self, **columns)


P = TypeVar("P", bound=Parts)


@cache
def _column_types(table: type) -> Mapping[str, type]:
    types: dict[object, type] = {Ints: np.int32, Floats: np.float64}
    return {each.name: types[each.type] for each in fields(table) if each.type in types}


def _filled(array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    if array.shape != shape:
        array = np.full(shape, array)
    array.flags.writeable = False
    return array
