"""Random draws from a universe of faults, in which each part has an exponential lifetime."""

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.draws import Draws, Purpose
from hopwire.faults.rates import FIT
from hopwire.faults.universe import NO_FAULT, Universe

_SPARE_FAILURES = 20
"""A draw first looks as far ahead as brings this many more failures than it needs."""


class Lifetimes:
    """Draws of a universe's entries. Each method returns a row for each trial of its `draws`."""

    def __init__(self, universe: Universe) -> None:
        self.universe = universe
        self._cumulative_fit = np.append(0, np.cumsum(universe.fit))
        self._part_fit = np.bincount(universe.part, universe.fit).astype(float)

    def first(self, count: int, draws: Draws) -> Ints:
        """Return the faults of the first `count` parts to fail, in the order of their failing."""
        horizon = (count + _SPARE_FAILURES) / (FIT * self._cumulative_fit[-1])
        while True:
            parts = self._failed_within(horizon, draws)
            if parts.shape[1] >= count and (parts[:, count - 1] != NO_FAULT).all():
                return self._faults_of(parts[:, :count], draws)
            horizon *= 2

    def first_on_own_lines(self, count: int, draws: Draws) -> Ints:
        """Do as `first`, but skip each part that shares a row or a column with an earlier one."""
        universe, hours, parts = self.universe, _hours(self._chances(draws), self._part_fit), []
        width = universe.circuit.problem.shape[1]
        rows_and_columns = np.divmod(universe.neuron[universe.first_entries], width)
        for _ in range(count):
            part = hours.argmin(axis=-1)
            parts.append(part)
            for line in rows_and_columns:
                hours[line == line[part, None]] = np.inf
        return self._faults_of(np.stack(parts, axis=-1), draws)

    def within(self, hours: float, draws: Draws) -> Ints:
        """Return the faults of all the parts that fail within this time."""
        parts = self._failed_within(hours, draws)
        return np.where(parts == NO_FAULT, NO_FAULT, self._faults_of(np.maximum(parts, 0), draws))

    def poisson_faults(self, count: int, draws: Draws) -> Ints:
        """Return `count` independent picks by rate. A part picked twice keeps its first fault.

        The number of such picks in a given time follows a Poisson distribution exactly, and where
        they fall does not depend on that number.
        """
        chance = np.atleast_2d(draws.uniform(Purpose.POISSON_FAULT, np.arange(count)))
        entries = np.searchsorted(self._cumulative_fit, chance * self._cumulative_fit[-1]) - 1
        parts = self.universe.part[entries]
        is_repeat = np.tril(parts[:, :, None] == parts[:, None, :], -1).any(axis=-1)
        return np.where(is_repeat, NO_FAULT, entries)

    def _chances(self, draws: Draws) -> Floats:
        """Return the share of all parts like it that each part outlives."""
        return np.atleast_2d(draws.uniform(Purpose.FAULT_SITE, self.universe.part_keys))

    def _failed_within(self, horizon: float, draws: Draws) -> Ints:
        """Return the parts that fail within some hours, in order, and then `NO_FAULT`."""
        chance = self._chances(draws)
        is_soon = chance < -np.expm1(-FIT * self._part_fit * horizon)
        trial, part = np.divmod(np.flatnonzero(is_soon), chance.shape[1])
        order = np.lexsort((_hours(chance[trial, part], self._part_fit[part]), trial))
        place = np.arange(len(trial)) - np.searchsorted(trial, trial)
        parts = np.full((len(chance), place.max(initial=0) + 1), NO_FAULT)
        parts[trial, place] = part[order]
        return parts

    def _faults_of(self, parts: Ints, draws: Draws) -> Ints:
        """Pick one of each part's entries, in proportion to their rates."""
        universe = self.universe
        first = universe.first_entries[parts]
        last = np.append(universe.first_entries, len(universe))[parts + 1] - 1
        chance = draws.uniform(Purpose.FAULT_MODE, universe.part_keys[parts])
        target = self._cumulative_fit[first] + chance * self._part_fit[parts]
        return np.asarray(np.clip(np.searchsorted(self._cumulative_fit, target) - 1, first, last))


def _hours(chance: Floats, fit: Floats) -> Floats:
    """Return the lifetimes of parts that fail at these rates."""
    return np.asarray(np.log1p(-chance) / (-FIT * fit))
