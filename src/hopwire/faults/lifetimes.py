"""Random draws from a universe of faults, in which each part has an exponential lifetime."""

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.draws import Draws, Purpose
from hopwire.faults.rates import FIT
from hopwire.faults.universe import NO_FAULT, Universe


class Lifetimes:
    """Draws of a universe's entries. Each method returns a row for each trial of its `draws`."""

    def __init__(self, universe: Universe) -> None:
        self.universe = universe
        self._cumulative_fit = np.append(0, np.cumsum(universe.fit))
        self._part_fit = np.bincount(universe.part, universe.fit).astype(float)

    def first(self, count: int, draws: Draws) -> Ints:
        """Return the faults of the first `count` parts to fail, in the order of their failing."""
        hours = self._hours(draws)
        earliest = np.argpartition(hours, count - 1, axis=-1)[:, :count]
        order = np.argsort(np.take_along_axis(hours, earliest, -1), axis=-1)
        return self._faults_of(np.take_along_axis(earliest, order, -1), draws)

    def first_on_own_lines(self, count: int, draws: Draws) -> Ints:
        """Do as `first`, but skip each part that shares a row or a column with an earlier one."""
        universe, hours, parts = self.universe, self._hours(draws), []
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
        failed = np.count_nonzero(self._hours(draws) < hours, axis=-1, keepdims=True)
        entries = self.first(max(int(failed.max()), 1), draws)
        return np.where(np.arange(entries.shape[1]) < failed, entries, NO_FAULT)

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

    def _hours(self, draws: Draws) -> Floats:
        """Return the time to the failure of each part."""
        chance = np.atleast_2d(draws.uniform(Purpose.FAULT_SITE, self.universe.part_keys))
        return np.asarray(np.log1p(-chance) / (-FIT * self._part_fit))

    def _faults_of(self, parts: Ints, draws: Draws) -> Ints:
        """Pick one of each part's entries, in proportion to their rates."""
        universe = self.universe
        first = universe.first_entries[parts]
        last = np.append(universe.first_entries, len(universe))[parts + 1] - 1
        chance = draws.uniform(Purpose.FAULT_MODE, universe.part_keys[parts])
        target = self._cumulative_fit[first] + chance * self._part_fit[parts]
        return np.asarray(np.clip(np.searchsorted(self._cumulative_fit, target) - 1, first, last))
