"""Find the faults whose signatures match a board's readings, with as few runs as will do."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from hopwire.arrays import Bools, Floats, Ints
from hopwire.safety.likelihood import is_near, log_likelihood
from hopwire.safety.signatures import Signatures, is_unsolved
from hopwire.safety.tester import Tester
from hopwire.safety.vectors import VectorSet

_BEAM = 10.0
"""A case is dropped once the log of its chance is this far below that of the likeliest."""
_SLOW_CASES = 32
"""Of the cases that make the board oscillate, this many of the likeliest are run to the end."""
_REFINED_CASES = 40
"""Unless the tests are polled, this many of the likeliest are also tried on drawn boards."""


class Fits(NamedTuple):
    """The faults that may explain some readings, with the likeliest first.

    A short between pins may come twice, once for each sign of its op-amps' offsets.
    """

    entries: Ints
    """Their entries in the tester's universe."""
    chance: Floats
    """The probability of each, given that the board has exactly one of the universe's faults."""
    cases: Ints
    """What the dictionary's other methods know them by."""


class _Screened(NamedTuple):
    """Cases with the likeliest first, the logs of their chances, and which have unsolved runs."""

    cases: Ints
    scores: Floats
    is_open: Bools


class FaultDictionary:
    """The signatures of a design's faults for some tests. It serves any number of boards."""

    def __init__(self, tester: Tester, tests: VectorSet) -> None:
        self.tester, self.tests = tester.for_tests(tests), tests
        self._signatures = Signatures(self.tester, tests)

    def fits(self, measured: Floats) -> Fits:
        """Rank the faults by their rates, and by how well they match one board's readings."""
        every_case = np.arange(len(self._signatures.entry))
        cases, _, is_slow = self._screened(measured, every_case, waits=False)
        affordable = cases[~is_slow | (is_slow.cumsum() <= _SLOW_CASES)]
        cases, scores, _ = self._screened(measured, affordable, waits=True)
        # Polled tests tell so much that the errors of a few drawn boards would only blur them.
        if not self.tests.is_polled:
            scores[:_REFINED_CASES] = self._over_boards(measured, cases[:_REFINED_CASES])
        order = np.argsort(-scores, kind="stable")
        chance = np.exp(scores[order] - logsumexp(scores))
        return Fits(self._signatures.entry[cases[order]], chance, cases[order])

    def groups(self, cases: Ints) -> list[int]:
        """Put each case in the group of the first with the same readings on an exact board."""
        spans = [self._signatures.exact(index, cases) for index in range(len(self.tests))]
        groups = np.zeros(len(cases), int)
        for place in range(len(cases)):
            if groups[place]:
                continue
            alike = np.flatnonzero(groups == 0)
            for index, own in enumerate(spans):
                alike = alike[is_near(self.tests, index, own[place], own[alike]).all(axis=(1, 2))]
            groups[[place, *alike]] = groups.max() + 1
        return list(groups.tolist())

    def unexplained(self, measured: Floats, case: int) -> int:
        """Count the readings that a case gives on none of the boards that are tried."""
        cases, count = np.array([case]), 0
        for index, readings in enumerate(measured):
            if not is_near(self.tests, index, self._signatures.exact(index, cases), readings).all():
                (spans,) = self._signatures.on_several_boards(index, cases)
                count += int((~is_near(self.tests, index, spans, readings).any(axis=0)).sum())
        return count

    def _screened(self, measured: Floats, cases: Ints, *, waits: bool) -> _Screened:
        """Return the cases that keep up with the likeliest through all vectors, on an exact board.

        Unless it `waits`, a slow run is given the benefit of the doubt.
        """
        signatures = self._signatures.exact if waits else self._signatures.quick
        worst_first = np.argsort(-self.tests.outside(measured).sum(axis=1), kind="stable").tolist()
        scores, tried = np.log(self._signatures.fit[cases]), np.zeros(len(cases), int)
        is_open = np.zeros(len(cases), bool)
        # A vector can only lower a score, so a case that falls behind need not be run further.
        while True:
            keeps_up = scores >= scores.max(where=~is_open, initial=-np.inf) - _BEAM
            due = keeps_up & (tried < len(worst_first))
            if not due.any():
                break
            turn = tried[due].min()
            index, some = worst_first[turn], np.flatnonzero(due & (tried == turn))
            spans = signatures(index, cases[some])
            is_put_off = is_unsolved(spans) & (not waits)
            matches = log_likelihood(self.tests, index, spans, measured[index])
            scores[some] += np.where(is_put_off, 0, matches)
            is_open[some] |= is_put_off
            tried[some] += 1
        kept = np.flatnonzero(tried == len(worst_first))
        kept = kept[np.argsort(-scores[kept], kind="stable")]
        return _Screened(cases[kept], scores[kept], is_open[kept])

    def _over_boards(self, measured: Floats, cases: Ints) -> Floats:
        """Return the scores of some cases, on average over boards with their own tolerances."""
        scores = np.log(self._signatures.fit[cases])
        for index, readings in enumerate(measured):
            spans = self._signatures.on_several_boards(index, cases)
            matches = log_likelihood(self.tests, index, spans, readings)
            scores += logsumexp(matches, axis=1) - np.log(matches.shape[1])
        return np.asarray(scores)
