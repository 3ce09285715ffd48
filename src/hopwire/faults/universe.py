"""Every fault that a circuit can have, with its rate, and random draws from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import TABLES, Parts, Role, Sources
from hopwire.draws import Draws, Purpose
from hopwire.faults.fault import Fault, edited
from hopwire.faults.kinds import Drift, Offset
from hopwire.faults.places import Site, name_of
from hopwire.faults.populations import POPULATIONS, assigned
from hopwire.faults.rates import FIT, ILLUSTRATIVE, Rate, parse_mode

NONE = -1
"""Fills the places of a draw that hold no fault."""


@dataclass(frozen=True)
class Mode:
    """A way in which the parts of one table fail."""

    table: type[Parts]
    kind: type[Fault]
    value: float | str | None = None
    start: float | str | None = None

    def both_ways(self) -> list["Mode"]:
        """A drift or an offset of no stated size goes up or down."""
        if issubclass(self.kind, Drift | Offset) and self.value is None:
            return [Mode(self.table, self.kind, sign * self.kind.usual) for sign in (1, -1)]
        return [self]


_Block = tuple[Mode, Ints, Floats | float, float]
"""A mode, the rows that have it, their parts' FIT, and its share of that."""


class Universe:
    """Entry e is the fault `modes[mode[e]]` on `row[e]`, at `fit[e]`. Sorted by part.

    A draw is an array of entries with a row for each trial of its `Draws`.
    """

    def __init__(self, circuit: Circuit, blocks: list[_Block]) -> None:
        self.circuit, self.modes = circuit, [block[0] for block in blocks]
        columns = [np.empty((4, 0))]
        for index, (mode, rows, fit, share) in enumerate(blocks):
            table = np.stack(np.broadcast_arrays(index, rows, fit, share))
            columns.append(table[:, self._fits(mode, rows) & (table[2] * share > 0)])
        mode_index, row, fit, share = np.concatenate(columns, axis=1)
        tables = np.array([TABLES.index(mode.table) for mode in self.modes], np.int64)
        key = (tables[mode_index.astype(int)] << 32) + row.astype(int)
        order = np.argsort(key, kind="stable")
        self._keys, self._first, self.part = np.unique(
            key[order], return_index=True, return_inverse=True
        )
        self.mode, self.row = mode_index[order].astype(np.int32), row[order].astype(np.int32)
        self.fit: Floats = (fit * share)[order] / np.bincount(self.part, share[order])[self.part]

        self.name = lru_cache(maxsize=2**16)(lambda entry: str(self.fault(entry)))
        """The name of an entry's fault."""

    @classmethod
    def of_mode(cls, circuit: Circuit, mode: Mode, roles: tuple[Role, ...]) -> "Universe":
        """One kind of fault, equally likely on each part of some roles."""
        rows = circuit.table(mode.table).rows(*roles)
        return cls(circuit, [(way, rows, 1.0, 1.0) for way in mode.both_ways()])

    @classmethod
    def of_rates(cls, circuit: Circuit, rates: Mapping[str, Rate], on: str = "all") -> "Universe":
        """Every mode of every part of a population. `rates` replace the illustrative ones."""
        table, roles = POPULATIONS.get(on, (None, tuple(Role)))
        tables = [table] if table else TABLES
        return cls(circuit, [block for t in tables for block in _blocks(circuit, t, roles, rates)])

    def __len__(self) -> int:
        return len(self.row)

    def __iter__(self) -> Iterator[tuple[Fault, float]]:
        """Each fault with its FIT."""
        return ((self.fault(entry), fit) for entry, fit in enumerate(self.fit.tolist()))

    @property
    def parts(self) -> int:
        """How many parts can fail."""
        return len(self._keys)

    @cached_property
    def neuron(self) -> Ints:
        """The neuron of each entry's part."""
        neurons = np.empty(len(self), int)
        for index, mode in enumerate(self.modes):
            chosen = self.mode == index
            neurons[chosen] = self.circuit.table(mode.table).neuron[self.row[chosen]]
        return neurons

    def site(self, entry: int) -> Site:
        """The part of an entry."""
        return Site(self.modes[self.mode[entry]].table, int(self.row[entry]))

    def fault(self, entry: int) -> Fault:
        """An entry as a fault. A bridge goes to the next part of the same role that can take it."""
        mode, sites = self.modes[int(self.mode[entry])], [self.site(entry)]
        if mode.kind.ends == 2:
            parts, row = self.circuit.table(mode.table), sites[0].row
            alike = parts.rows(Role(parts.role[row]))
            alike = alike[mode.kind.fits(self.circuit, alike)]
            sites.append(
                Site(mode.table, int(alike[(np.searchsorted(alike, row) + 1) % len(alike)]))
            )
        places = (name_of(self.circuit, site) for site in sites)
        return mode.kind(*places, value=mode.value, start=mode.start)

    def changes_only_values(self, entries: Ints) -> Bools:
        """Whether each board of a draw keeps the healthy circuit's parts and timing."""
        return np.asarray(self._only_values[entries].all(axis=1))

    def damaged(self, boards: Circuit, entries: Ints) -> Circuit:
        """A batch of boards with a draw of such faults in them."""
        board, place = np.nonzero(entries != NONE)
        entry = entries[board, place]
        for mode in np.unique(self.mode[entry]):
            chosen, table = self.mode[entry] == mode, self.modes[mode].table
            parts, rows = boards.table(table), self.row[entry[chosen]]
            # An edit depends on nothing of a part but its role, and an amplifier's model.
            sort = parts.role + len(Role) * getattr(parts, "model", 0)
            _, sample, alike = np.unique(sort[rows], return_index=True, return_inverse=True)
            edits = [self.fault(k).edit(boards, self.site(k)) for k in entry[chosen][sample]]
            (name, *_), scale, shift = zip(*filter(None, edits), strict=True)
            values = np.array(
                np.broadcast_to(getattr(parts, name), (len(entries), len(parts))), order="C"
            )
            cells = board[chosen], rows
            values[cells] = edited(values[cells], np.array(scale)[alike], np.array(shift)[alike])
            boards = boards.having(replace(parts, **{name: values}))
        return boards

    def first(self, count: int, draws: Draws) -> Ints:
        """The first `count` parts to fail."""
        lives = self._lives(draws)
        earliest = np.argpartition(lives, count - 1, axis=-1)[:, :count]
        order = np.argsort(np.take_along_axis(lives, earliest, -1), axis=-1)
        return self._modes_of(np.take_along_axis(earliest, order, -1), draws)

    def first_on_own_lines(self, count: int, draws: Draws) -> Ints:
        """As `first`, but passing over each that shares a row or a column with an earlier one."""
        lives, parts = self._lives(draws), []
        lines = np.divmod(self.neuron[self._first], self.circuit.problem.shape[1])
        for _ in range(count):
            parts.append(part := lives.argmin(axis=-1))
            for line in lines:
                lives[line == line[part, None]] = np.inf
        return self._modes_of(np.stack(parts, axis=-1), draws)

    def within(self, hours: float, draws: Draws) -> Ints:
        """The parts that fail in this time."""
        failed = np.count_nonzero(self._lives(draws) < hours, axis=-1, keepdims=True)
        entries = self.first(max(int(failed.max()), 1), draws)
        return np.where(np.arange(entries.shape[1]) < failed, entries, NONE)

    def strikes(self, count: int, draws: Draws) -> Ints:
        """`count` independent picks by rate. A part that is struck again keeps its first fault.

        The number of strikes in a time is exactly Poisson, and what they hit does not depend on it.
        """
        chance = np.atleast_2d(draws.uniform(Purpose.STRIKE, np.arange(count)))
        entries = np.searchsorted(self._cumulative, chance * self._cumulative[-1]) - 1
        parts = self.part[entries]
        again = np.tril(parts[:, :, None] == parts[:, None, :], -1).any(axis=-1)
        return np.where(again, NONE, entries)

    @cached_property
    def _cumulative(self) -> Floats:
        return np.append(0, np.cumsum(self.fit))

    @cached_property
    def _part_fit(self) -> Floats:
        return np.bincount(self.part, self.fit).astype(float)

    @cached_property
    def _only_values(self) -> Bools:
        """For each entry, and last for `NONE`. A control line decides which switches are closed."""
        plain = np.ones(len(self) + 1, bool)
        for index, mode in enumerate(self.modes):
            if (entries := np.flatnonzero(self.mode == index)).size:
                role = self.circuit.table(mode.table).role[self.row[entries]]
                control = (role == Role.DISABLE) | ((role == Role.RESET) & (mode.table is Sources))
                edit = self.fault(entries[0]).edit(self.circuit, self.site(entries[0]))
                plain[entries] = ~control & bool(edit)
        return plain

    def _lives(self, draws: Draws) -> Floats:
        """Hours to the failure of each part."""
        chance = np.atleast_2d(draws.uniform(Purpose.FAULT_SITE, self._keys))
        return np.asarray(np.log1p(-chance) / (-FIT * self._part_fit))

    def _modes_of(self, parts: Ints, draws: Draws) -> Ints:
        first, last = self._first[parts], np.append(self._first, len(self))[parts + 1] - 1
        along = draws.uniform(Purpose.FAULT_MODE, self._keys[parts]) * self._part_fit[parts]
        return (np.searchsorted(self._cumulative, self._cumulative[first] + along) - 1).clip(
            first, last
        )

    def _fits(self, mode: Mode, rows: Ints) -> Bools:
        roles = self.circuit.table(mode.table).role
        fits = mode.kind.fits(self.circuit, np.arange(len(roles)))
        partners = np.bincount(roles[fits], minlength=len(Role))
        return np.asarray(fits[rows] & (partners[roles[rows]] >= mode.kind.ends))


def _blocks(
    circuit: Circuit, table: type[Parts], roles: tuple[Role, ...], rates: Mapping[str, Rate]
) -> Iterator[_Block]:
    rows = circuit.table(table).rows(*roles)
    fits, fit_index = _resolved(circuit, table, rates, "fit")
    mixes, mix_index = _resolved(circuit, table, rates, "modes")
    for index in np.unique(mix_index[rows]):
        alike = rows[mix_index[rows] == index]
        for text, share in mixes[index].items():
            ways = Mode(table, *parse_mode(text, table)).both_ways()
            for way in ways:
                yield way, alike, np.array(fits)[fit_index[alike]], share / len(ways)


def _resolved(
    circuit: Circuit, table: type[Parts], rates: Mapping[str, Rate], field: str
) -> tuple[list[Any], Ints]:
    """The values that a field is given, and for each part the index of the one that holds."""
    own = {key: value for key, rate in rates.items() if (value := getattr(rate, field)) is not None}
    usual, chosen = (assigned(circuit, table, list(keys)) for keys in (ILLUSTRATIVE, own))
    values = [*own.values(), *(getattr(rate, field) for rate in ILLUSTRATIVE.values())]
    return values, np.where(chosen < 0, len(own) + usual, chosen)
