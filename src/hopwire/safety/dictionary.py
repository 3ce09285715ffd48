"""What each single fault makes of a set of tests, simulated only when it is asked for."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from hopwire.arrays import Floats, Ints
from hopwire.campaigns.batches import SolvedBatch
from hopwire.safety.likelihood import is_near, log_likelihood
from hopwire.safety.tester import Tester
from hopwire.safety.vectors import VectorSet

EXACT = -1
"""The number of the board whose parts have no errors, at the nominal corner."""

_BEAM = 15.0
"""A fault is dropped once the log of its chance is this far below that of the likeliest."""
_REFINED_FAULTS, _DRAWN_BOARDS = 40, 5
"""The likeliest faults are also tried on drawn boards, since tolerances decide marginal tests."""
_SLOW_FAULTS = 12
"""This many of the likeliest that make the board oscillate are run to the end, which takes long."""


class Fits(NamedTuple):
    """The faults that may explain some readings, with the likeliest first."""

    entries: Ints
    """Their entries in the tester's universe."""
    chance: Floats
    """The probability of each, given that the board has exactly one of the universe's faults."""


class FaultDictionary:
    """Remembers every run, so that each further board is diagnosed with fewer of them.

    What a run gives is a *span*: the least and the most of each reading, as in `Fixture.span`.
    """

    def __init__(self, tester: Tester, tests: VectorSet) -> None:
        self.tester, self.tests = tester.for_tests(tests), tests
        self._hurried = self.tester.hurried()
        self._known: dict[tuple[int, int, int, bool], Floats] = {}
        """Spans by vector, entry, board, and whether a slow run was waited for."""

    def fits(self, measured: Floats) -> Fits:
        """Rank the faults by their rates, and by how well they match one board's readings."""
        prior = np.log(self.tester.universe.fit)
        entries = self._screened(measured, np.arange(len(prior)), waits=False)
        is_slow = np.array([self._is_slow(entry) for entry in entries.tolist()])
        entries = entries[~is_slow | (is_slow.cumsum() <= _SLOW_FAULTS)]
        entries = self._screened(measured, entries, waits=True)

        scores = prior[entries]
        for index, readings in enumerate(measured):
            for some, boards in (
                (slice(_REFINED_FAULTS), self._boards),
                (slice(_REFINED_FAULTS, None), [EXACT]),
            ):
                spans = self._spans(index, entries[some], boards)
                each = log_likelihood(self.tests, index, spans, readings)
                scores[some] += logsumexp(each, axis=1) - np.log(len(boards))
        order = np.argsort(-scores, kind="stable")
        return Fits(entries[order], np.exp(scores[order] - logsumexp(scores)))

    def groups(self, entries: Ints) -> list[int]:
        """Put each fault in the group of the first with the same readings on an exact board."""
        spans = [self._spans(index, entries, [EXACT])[:, 0] for index in range(len(self.tests))]
        groups = np.zeros(len(entries), int)
        for place in range(len(entries)):
            if groups[place]:
                continue
            is_alike = groups == 0
            for index, own in enumerate(spans):
                is_alike &= is_near(self.tests, index, own[place], own.swapaxes(0, 1)).all(axis=(0, 2))
            is_alike[place] = True  # even if it is unsolved
            groups[is_alike] = groups.max() + 1
        return list(groups.tolist())

    def unexplained(self, measured: Floats, entry: int) -> int:
        """Count the readings that a fault gives on none of the boards that are tried."""
        count = 0
        for index, readings in enumerate(measured):
            (spans,) = self._spans(index, np.array([entry]), self._boards)
            count += int((~is_near(self.tests, index, spans, readings).any(axis=0)).sum())
        return count

    @property
    def _boards(self) -> list[int]:
        return [EXACT, *range(_DRAWN_BOARDS)]

    def _screened(self, measured: Floats, entries: Ints, *, waits: bool) -> Ints:
        """Return the faults that keep up with the likeliest on an exact board, in order.

        Unless it `waits` for a slow run, that is taken to fit as well as any other.
        """
        order = np.argsort(-self.tests.outside(measured).sum(axis=1), kind="stable")
        scores, tried = np.log(self.tester.universe.fit[entries]), np.zeros(len(entries), int)
        best_fits = np.full(len(order), -np.inf)
        # A vector can only lower a score, so a fault that falls behind need not be run further.
        while (due := (tried < len(order)) & (scores >= scores.max() - _BEAM)).any():
            turn = tried[due].min()
            index, some = int(order[turn]), np.flatnonzero(due & (tried == turn))
            spans = self._runs(index, entries[some], EXACT, waits=waits)
            fit = log_likelihood(self.tests, index, spans, measured[index])
            best_fits[turn] = max(best_fits[turn], fit.max())
            if not waits:
                fit[np.isnan(spans).any(axis=(1, 2))] = best_fits[turn]
            scores[some] += fit
            tried[some] += 1
        kept = np.flatnonzero(tried == len(order))
        return entries[kept[np.argsort(-scores[kept], kind="stable")]]

    def _is_slow(self, entry: int) -> bool:
        runs = (self._known[index, entry, EXACT, False] for index in range(len(self.tests)))
        return any(np.isnan(span).any() for span in runs)

    def _spans(self, index: int, entries: Ints, boards: list[int]) -> Floats:
        """Return a vector's spans by fault and board. The exact board stands in for a slow one."""
        exact = self._runs(index, entries, EXACT, waits=True)
        spans = np.repeat(exact[:, None], len(boards), axis=1)
        is_quick = ~np.isnan(self._runs(index, entries, EXACT, waits=False)).any(axis=(1, 2))
        drawn = np.array(boards[1:], int)
        found = self._runs(index, np.repeat(entries[is_quick], len(drawn)), np.tile(drawn, is_quick.sum()), waits=False)
        found = found.reshape(is_quick.sum(), len(drawn), *exact.shape[1:])
        spans[is_quick, 1:] = np.where(np.isnan(found), exact[is_quick, None], found)
        return spans

    def _runs(self, index: int, entries: Ints, boards: Ints | int, *, waits: bool) -> Floats:
        """Return a vector's span for each fault on its board, or NaN if the run is unsolved."""
        numbers, width = np.broadcast_to(boards, len(entries)), len(self.tests.outputs)
        if waits:
            spans = self._runs(index, entries, numbers, waits=False)
            due = np.flatnonzero(np.isnan(spans).any(axis=(1, 2)))
        else:
            spans, due = np.empty((len(entries), 2, width)), np.arange(len(entries))
        keys = [(index, *pair, waits) for pair in zip(entries[due].tolist(), numbers[due].tolist())]
        if new := [key for key in keys if key not in self._known]:
            _, faults, own, _ = np.array(new).T
            tester, fixture = self.tester if waits else self._hurried, self.tester.fixture

            def read(batch: SolvedBatch) -> Floats:
                return np.hstack(fixture.span(batch.boards, batch.endings))

            lot = tester.lot(own.clip(min=0), faults, spread=0 if own[0] == EXACT else 1)
            circuit = fixture.applying(self.tests.vectors[index].applied)
            found, _ = tester.run(lot, circuit, 2 * width, read)
            self._known.update(zip(new, found.astype(np.float32).reshape(-1, 2, width), strict=True))
        if keys:
            spans[due] = [self._known[key] for key in keys]
        return spans
