"""Run a point's boards again with some of their parts made exact, and all else as it was drawn.

An exact part has its nominal value, no offset, and no drift with temperature. The boards have no
faults here, and each keeps its own problem and its own start noise.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.campaigns.trial import TrialRunner, batch_size
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.identities import PartIdentity, identities
from hopwire.circuits.naming import part_label
from hopwire.circuits.places import PART_TABLES
from hopwire.circuits.populations import POPULATIONS
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.parts import ROOM_TEMPERATURE, Parts
from hopwire.devices.roles import Role
from hopwire.engines.solve import Engine, solve_batch
from hopwire.faults.variation import at_corner
from hopwire.scoring.scores import score

_DRAWN_COLUMNS = ("value", "offset", "gain")
"""The columns in which tolerances and temperature make one healthy part differ from the next."""
_NOT_VARIED = -1


class VariedPart(NamedTuple):
    """A part that differs from board to board, as it is on the first problem's board to have it."""

    table: type[Parts]
    row: int
    instance: int
    population: str
    """The narrowest class of parts that it is in, as a design file names it."""


class ExactParts:
    """The boards of one point, and the list of their parts that vary.

    Where problems are soldered in, designators shift from one to the next. A part is therefore
    followed by what it does, and has one place in `parts` for all of them.
    """

    def __init__(
        self, runner: TrialRunner, point: int, trials: Ints, name: str, engine: Engine
    ) -> None:
        """Prepare to find the score `name` of any of these trials, by their indices in a point."""
        self._runner, self._point, self._name, self._engine = runner, point, name, engine
        self._task = runner.tasks[point]
        self.parts: list[VariedPart] = []
        self._known: dict[tuple[type[Parts], PartIdentity, int], int] = {}
        self._places: dict[int, dict[type[Parts], Ints]] = {}
        for instance, members in self._by_design(trials):
            self._places[instance] = self._list_parts(instance, trials[members[:1]])

    def names(self, part: int) -> tuple[str, str]:
        """Return the designator of one of `parts`, and a label that says what it does."""
        table, row, instance, population = self.parts[part]
        circuit = self._runner.nominal(self._task.study, instance)
        label = part_label(circuit, table, row)
        if table is Amplifiers:
            label += " (offset)"
        elif population != table.plural:
            label += f" ({population})"
        return circuit.table(table).designator(row), label

    def classes(self) -> dict[str, Ints]:
        """Return the places in `parts` of each class. No part is in two of them."""
        divided = {part.table for part in self.parts if part.population != part.table.plural}
        members = defaultdict(list)
        for place, part in enumerate(self.parts):
            is_rest = part.table in divided and part.population == part.table.plural
            members[f"other {part.population}" if is_rest else part.population].append(place)
        return {name: np.array(places) for name, places in members.items()}

    def scores(self, trials: Ints, groups: Sequence[Ints]) -> Floats:
        """Return a row of the trials' scores for each group of parts that is made exact.

        A run that has no such score gives NaN.
        """
        is_exact = np.zeros((len(groups), len(self.parts) + 1), bool)  # the last is `_NOT_VARIED`
        for row, group in zip(is_exact, groups, strict=True):
            row[group] = True
        found = np.full((len(groups), len(trials)), np.nan)
        for instance, members in self._by_design(trials):
            exact = self._exact_board(instance)
            size = batch_size(exact, self._engine)
            runs = np.arange(len(members) * len(groups))
            for first in range(0, len(runs), size):
                member, group = np.divmod(runs[first : first + size], len(groups))
                column = members[member]
                for alike, boards in self._runner.healthy_batches(self._point, trials[column]):
                    changed = _with_exact(
                        boards, exact, self._places[instance], is_exact[group[alike]]
                    )
                    values = self._run(changed, len(alike))
                    found[group[alike], column[alike]] = np.array(values, float)
        return found

    def _run(self, boards: Circuit, count: int) -> list[float | None]:
        settings = self._task.study.simulation
        analysis = boards.analysis(settings)
        endings = solve_batch(boards.netlist, boards.stimulus, analysis, self._engine, count)
        scores = score(boards, endings, settings, conditional=False)
        if self._name == "error":
            return [own.answer.error for own in scores]
        return [getattr(own, self._name) for own in scores]

    def _by_design(self, trials: Ints) -> Iterator[tuple[int, Ints]]:
        """Yield each instance that needs a board built for it, with its places among `trials`."""
        study = self._task.study
        built_for = trials % (1 if study.shares_boards else study.instances)
        for instance in np.unique(built_for).tolist():
            yield instance, np.flatnonzero(built_for == instance)

    def _exact_board(self, instance: int) -> Circuit:
        """Return a board whose parts are all exact, with the supplies of the point's corner."""
        study = self._task.study
        corner = study.corner(self._task.point.corner)
        without_drift = corner.model_copy(update={"temperature": ROOM_TEMPERATURE})
        return at_corner(self._runner.nominal(study, instance), without_drift)

    def _list_parts(self, instance: int, trial: Ints) -> dict[type[Parts], Ints]:
        """Add the parts that vary on one board to `parts`, and return each row's place there."""
        exact = self._exact_board(instance)
        ((_, drawn),) = self._runner.healthy_batches(self._point, trial)
        places = {}
        for table in PART_TABLES:
            varies = _differing_rows(exact.table(table), drawn.board(0).table(table))
            if not varies.any():
                continue
            places[table] = np.full(len(varies), _NOT_VARIED)
            seen: Counter[PartIdentity] = Counter()
            for row, identity in enumerate(identities(exact, table)):
                seen[identity] += 1
                if not varies[row]:
                    continue
                key = table, identity, seen[identity]
                if key not in self._known:
                    self._known[key] = len(self.parts)
                    population = _population(cast(type, table), identity.role)
                    self.parts.append(VariedPart(table, row, instance, population))
                places[table][row] = self._known[key]
        return places


def _drawn_columns(parts: Parts) -> list[str]:
    return [name for name in _DRAWN_COLUMNS if name in parts.columns()]


def _differing_rows(exact: Parts, drawn: Parts) -> Bools:
    differs = np.zeros(len(exact), bool)
    for name in _drawn_columns(exact):
        differs |= exact.column(name) != drawn.column(name)
    return differs


def _with_exact(
    boards: Circuit, exact: Circuit, places: dict[type[Parts], Ints], is_exact: Bools
) -> Circuit:
    """Give each board of a batch the exact values of the parts that its row of `is_exact` marks."""
    tables = []
    for table, place in places.items():
        drawn, nominal, marked = boards.table(table), exact.table(table), is_exact[:, place]
        columns = {
            name: np.where(marked, nominal.column(name), drawn.column(name))
            for name in _drawn_columns(drawn)
            if (nominal.column(name) != drawn.column(name)).any()
        }
        tables.append(drawn.changed(**columns))
    return boards.with_parts(*tables)


@cache
def _population(table: type, role: Role) -> str:
    """Return the name of the narrowest class of parts that holds those with this role."""
    holding = [
        name
        for name, population in POPULATIONS.items()
        if population.table is table and role in population.roles
    ]
    return min(holding, key=lambda name: len(POPULATIONS[name].roles))
