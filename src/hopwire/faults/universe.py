"""Every fault that a circuit can have, with its rate."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.circuit import Circuit, InjectedFault
from hopwire.circuits.places import PART_TABLES, Site, name_of
from hopwire.circuits.populations import POPULATIONS
from hopwire.devices.failures import Edit, edited
from hopwire.devices.parts import Parts
from hopwire.devices.roles import BOARD_ROLES, Role
from hopwire.devices.source import Sources
from hopwire.faults.fault import Fault
from hopwire.faults.part_rates import ILLUSTRATIVE, PartRates, narrowest_rates, part_rates
from hopwire.faults.prediction import Prediction
from hopwire.faults.rates import Rate, parse_mode, with_packages_divided

NO_FAULT = -1
"""Fills the places of a draw that hold no fault."""

_ROWS_PER_TABLE = 2**32
"""A part's key is its table's rank times this, plus its row. Random draws depend on the keys."""
_CACHED_FAULTS = 2**16


@dataclass(frozen=True)
class Mode:
    """A way in which the parts of one table fail."""

    table: type[Parts]
    kind: type[Fault]
    value: float | str | None = None
    start: float | str | None = None

    def both_ways(self) -> list["Mode"]:
        """Return the mode, or one up and one down for a drift or offset of no given size."""
        size = self.kind.usual_size
        if size is None or self.value is not None:
            return [self]
        return [replace(self, value=size), replace(self, value=-size)]


class _ModeOnParts(NamedTuple):
    """A mode, the rows that can have it, their parts' FIT, and the mode's share of that."""

    mode: Mode
    rows: Ints
    fit: Floats | float
    share: float


class Universe:
    """All the single faults of a circuit. Iterating over it gives each fault with its rate in FIT.

    Its *entries* are numbered from 0, part by part. A *draw* is an array of entries that has a row
    for each trial.

    Example:
        >>> next(iter(hw.Universe.of_rates(circuit, {})))
        (<open:R1>, 0.3)
    """

    def __init__(
        self,
        circuit: Circuit,
        groups: list[_ModeOnParts],
        rates: Mapping[type[Parts], PartRates] | None = None,
    ) -> None:
        self.circuit = circuit
        self.rates = rates or {}
        """The rate of each part and its source, by table, if the faults are drawn by rates."""
        self._modes = [group.mode for group in groups]
        columns = [np.empty((6, 0))]
        for index, (mode, rows, fit, share) in enumerate(groups):
            counts = mode.kind.counts(circuit, mode.table, rows) * (np.multiply(fit, share) > 0)
            each = share / np.maximum(counts, 1)
            first = counts.cumsum() - counts
            table = np.broadcast_arrays(index, mode.table.rank, rows, fit, each, -first)
            entries = np.repeat(np.stack(table), counts, axis=1)
            entries[-1] += np.arange(counts.sum())
            columns.append(entries)
        mode_index, rank, row, fit, share, index_on_part = np.concatenate(columns, axis=1)

        key = rank.astype(np.int64) * _ROWS_PER_TABLE + row.astype(np.int64)
        order = np.argsort(key, kind="stable")
        keys, first_entries, parts = np.unique(key[order], return_index=True, return_inverse=True)
        self.part_keys: Ints = keys
        self.first_entries: Ints = first_entries
        """For each part that can fail, its first entry."""
        self.part: Ints = parts
        """For each entry, the index of its part among those that can fail."""
        self._mode, self._row = mode_index[order].astype(np.int32), row[order].astype(np.int32)
        self._index_on_part = index_on_part[order].astype(np.int32)
        # The modes that a part cannot have give their share to its others.
        self.fit: Floats = (fit * share)[order] / np.bincount(parts, share[order])[parts]
        """For each entry, its failures in 10⁹ hours."""
        self.record = lru_cache(maxsize=_CACHED_FAULTS)(self._record)

    @classmethod
    def of_mode(cls, circuit: Circuit, mode: Mode, roles: tuple[Role, ...]) -> "Universe":
        """Return one kind of fault, equally likely on each part that has one of `roles`."""
        rows = circuit.table(mode.table).rows(*roles)
        return cls(circuit, [_ModeOnParts(way, rows, 1.0, 1.0) for way in mode.both_ways()])

    @classmethod
    def of_rates(
        cls,
        circuit: Circuit,
        rates: Mapping[str, Rate],
        on: str = "all",
        prediction: Prediction | None = None,
    ) -> "Universe":
        """Return every way in which the parts of a circuit fail.

        Args:
            circuit: The healthy circuit.
            rates: Rates by class of part or by designator, which replace the illustrative ones.
            on: A class of parts, such as ``"connections"``, or ``"all"``.
            prediction: The handbook's rates, for the parts that `rates` gives none.
                `Study.universe` passes both.
        """
        tables, roles = PART_TABLES, BOARD_ROLES
        if on in POPULATIONS:
            tables, roles = (POPULATIONS[on].table,), POPULATIONS[on].roles
        rates = with_packages_divided(circuit, rates)
        rated = {table: part_rates(circuit, table, rates, prediction) for table in tables}
        groups = [
            group
            for table in tables
            for group in _rated_modes(circuit, table, roles, rates, rated[table].fit)
        ]
        return cls(circuit, groups, rated)

    def __len__(self) -> int:
        return len(self._row)

    def __iter__(self) -> Iterator[tuple[Fault, float]]:
        return ((self.fault(entry), fit) for entry, fit in enumerate(self.fit.tolist()))

    @property
    def parts(self) -> int:
        """How many parts can fail."""
        return len(self.part_keys)

    @cached_property
    def neuron(self) -> Ints:
        """For each entry, the neuron of its part."""
        neurons = np.empty(len(self), int)
        for index, mode in enumerate(self._modes):
            chosen = self._mode == index
            neurons[chosen] = self.circuit.table(mode.table).neuron[self._row[chosen]]
        return neurons

    def fit_by_part(self, table: type[Parts]) -> tuple[Ints, Floats]:
        """Return the rows of a table whose parts can fail, and the total FIT of each."""
        rank, rows = np.divmod(self.part_keys, _ROWS_PER_TABLE)
        fit = np.bincount(self.part, self.fit, self.parts).astype(float)
        return rows[rank == table.rank], fit[rank == table.rank]

    def site(self, entry: int) -> Site:
        """Return the part of an entry."""
        return Site(self._modes[self._mode[entry]].table, int(self._row[entry]))

    def source(self, entry: int) -> str:
        """Return where the rate of an entry's part comes from, such as ``illustrative``."""
        site = self.site(entry)
        return self.rates[site.table].source(site.row) if self.rates else ILLUSTRATIVE

    def fault(self, entry: int) -> Fault:
        """Return an entry as a fault."""
        mode = self._modes[int(self._mode[entry])]
        places = [name_of(self.circuit, site) for site in self._sites(entry)]
        return mode.kind(*places, value=mode.value, start=mode.start)

    def is_of_kind(self, kind: type[Fault]) -> Bools:
        """Tell for each entry whether it is a fault of one kind."""
        return np.isin(self._mode, [k for k, mode in enumerate(self._modes) if mode.kind is kind])

    def keeps_wiring(self, draw: Ints) -> Bools:
        """Tell for each trial of a draw whether its faults change nothing but values."""
        return np.asarray(self._is_edit[draw].all(axis=1))

    def edit_boards(self, boards: Circuit, draw: Ints) -> Circuit:
        """Return a batch of boards with the faults of a draw, which must keep the wiring."""
        board, place = np.nonzero(draw != NO_FAULT)
        entries = draw[board, place]
        for index in np.unique(self._mode[entries]):
            chosen = self._mode[entries] == index
            parts, rows = boards.table(self._modes[index].table), self._row[entries[chosen]]
            # An edit depends on nothing of a part but its role, and an amplifier's model.
            sort = parts.role + len(Role) * getattr(parts, "model", 0)
            _, examples, sort_of = np.unique(sort[rows], return_index=True, return_inverse=True)
            edits = [self._effect(boards, entry) for entry in entries[chosen][examples]]
            scale, shift = np.array([(edit.scale, edit.shift) for edit in edits])[sort_of].T

            name, cells = edits[0].column, (board[chosen], rows)
            values = np.array(
                np.broadcast_to(parts.column(name), (len(draw), len(parts))), order="C"
            )
            values[cells] = edited(values[cells], scale, shift)
            columns: dict[str, Any] = {name: values}
            boards = boards.with_parts(replace(parts, **columns))
        return boards

    def _record(self, entry: int) -> InjectedFault:
        return self.fault(entry).record(self.circuit, self._sites(entry))

    def _sites(self, entry: int) -> list[Site]:
        kind = self._modes[int(self._mode[entry])].kind
        return kind.sites(self.circuit, self.site(entry), int(self._index_on_part[entry]))

    def _effect(self, circuit: Circuit, entry: int) -> Any:
        return self.fault(entry).effect(circuit, self.site(entry))

    @cached_property
    def _is_edit(self) -> Bools:
        """For each entry, and last for `NO_FAULT`, whether it is no more than a change of value."""
        is_edit = np.ones(len(self) + 1, bool)
        for index, mode in enumerate(self._modes):
            entries = np.flatnonzero(self._mode == index)
            if not entries.size:
                continue
            is_edit[entries] = isinstance(self._effect(self.circuit, entries[0]), Edit)
            if mode.table is Sources:  # losing a pulse changes when the run starts and ends
                is_edit[entries] &= ~np.isin(self._row[entries], list(self.circuit.stimulus.pulses))
        return is_edit


def _rated_modes(
    circuit: Circuit,
    table: type[Parts],
    roles: tuple[Role, ...],
    rates: Mapping[str, Rate],
    fit: Floats,
) -> Iterator[_ModeOnParts]:
    rows = circuit.table(table).rows(*roles)
    mixes, mix_of, _ = narrowest_rates(circuit, table, rates, "modes")
    for mix in np.unique(mix_of[rows]):
        alike = rows[mix_of[rows] == mix]
        for text, share in (mixes[mix].modes or {}).items():
            ways = Mode(table, *parse_mode(text, (table,))).both_ways()
            for way in ways:
                yield _ModeOnParts(way, alike, fit[alike], share / len(ways))
