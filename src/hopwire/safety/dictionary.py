"""What each single fault makes of a set of tests, simulated only when it is asked for."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from hopwire.arrays import Floats, Ints
from hopwire.safety.tester import Tester
from hopwire.safety.vectors import VectorSet

EXACT = -1
"""The number of the board whose parts have no errors, at the nominal corner."""

_BEAM = 15.0
"""A fault is dropped once the log of its chance is this far below that of the likeliest."""
_REFINED_FAULTS, _DRAWN_BOARDS = 40, 5
"""The likeliest faults are also tried on drawn boards, since tolerances decide marginal tests."""
_TAIL = 3.0
"""A miss of size x has the likelihood (1 + x) to the power of minus this. The long tail keeps one
wrong reading from ruling the true fault out."""
_WIDTH_IN_SIGMAS = 10
"""The limits on a voltage are about this far apart."""
_LEAST_SIGMA = 1e-6
"""In volts. It stands in where a user has made both limits the same."""
_EFFECT_ERROR = 0.03
"""What a fault does to a voltage differs among boards by about this share of it."""


class Fits(NamedTuple):
    """The faults that may explain some readings, with the likeliest first."""

    entries: Ints
    """Their entries in the tester's universe."""
    chance: Floats
    """The probability of each, given that the board has exactly one of the universe's faults."""


class FaultDictionary:
    """Remembers every run, so that each further board is diagnosed with fewer of them."""

    def __init__(self, tester: Tester, tests: VectorSet) -> None:
        tester.fixture.require_own(tests)
        self.tester, self.tests = tester.hurried(), tests
        self._known: dict[tuple[int, int, int], Floats] = {}
        """Readings by vector, entry and board."""

    def fits(self, measured: Floats) -> Fits:
        """Rank the faults by their rates, and by how well they match one board's readings."""
        prior, vectors = np.log(self.tester.universe.fit), len(self.tests)
        scores, tried = prior.copy(), np.zeros(len(prior), int)
        # A vector can only lower a score, so a fault that falls behind need not be run further.
        while (due := (tried < vectors) & (scores >= scores.max() - _BEAM)).any():
            vector = int(tried[due].min())
            entries = np.flatnonzero(due & (tried == vector))
            scores[entries] += self._log_likelihood(measured, vector, entries, [EXACT])
            tried[entries] += 1

        entries = np.flatnonzero(tried == vectors)
        best = entries[np.argsort(-scores[entries], kind="stable")[:_REFINED_FAULTS]]
        scores[best] = prior[best]
        for vector in range(vectors):
            scores[best] += self._log_likelihood(measured, vector, best, self._boards)
        entries = entries[np.argsort(-scores[entries], kind="stable")]
        return Fits(entries, np.exp(scores[entries] - logsumexp(scores[entries])))

    def signatures(self, entries: Ints) -> Floats:
        """Return the readings of exact boards with some faults, by fault, vector and output."""
        return np.hstack([self._readings(k, entries, [EXACT]) for k in range(len(self.tests))])

    def unexplained(self, measured: Floats, entry: int) -> int:
        """Count the readings that a fault gives on none of the boards that are tried."""
        count = 0
        for index in range(len(self.tests)):
            (simulated,) = self._readings(index, np.array([entry]), self._boards)
            is_near = np.abs(simulated - measured[index]) <= self.resolution(index, simulated)
            count += int((~is_near.any(axis=0)).sum())
        return count

    def resolution(self, index: int, simulated: Floats) -> Floats:
        """Return how far from these readings of a vector a board with the same fault may be."""
        return _WIDTH_IN_SIGMAS / 2 * self._sigma(index, simulated)

    @property
    def _boards(self) -> list[int]:
        return [EXACT, *range(_DRAWN_BOARDS)]

    def _sigma(self, index: int, simulated: Floats) -> Floats:
        vector = self.tests.vectors[index]
        healthy = (vector.high - vector.low) / _WIDTH_IN_SIGMAS
        sigma = np.hypot(healthy, _EFFECT_ERROR * (simulated - vector.expected))
        return np.asarray(np.maximum(sigma, _LEAST_SIGMA))

    def _log_likelihood(
        self, measured: Floats, index: int, entries: Ints, boards: list[int]
    ) -> Floats:
        """Return how well each fault explains one vector's readings, on average over boards."""
        simulated = self._readings(index, entries, boards)
        misses = np.abs(simulated - measured[index])
        # An unsolved run counts as a clear miss on each output.
        if self.tests.reads_bits:  # one wrong choice changes several bits, so they count together
            surprise = np.log1p(np.nan_to_num(misses, nan=1).sum(axis=-1))
        else:
            squares = (
                np.nan_to_num(misses / self._sigma(index, simulated), nan=_WIDTH_IN_SIGMAS) ** 2
            )
            surprise = np.log1p(squares).sum(axis=-1) / 2
        return np.asarray(logsumexp(-_TAIL * surprise, axis=1) - np.log(len(boards)))

    def _readings(self, index: int, entries: Ints, boards: list[int]) -> Floats:
        """Return the readings for one vector, by fault, board and output."""
        keys = [(index, entry, board) for entry in entries.tolist() for board in boards]
        for is_exact in (True, False):
            new = [k for k in keys if k not in self._known and (k[-1] == EXACT) == is_exact]
            if new:
                _, faults, numbers = np.array(new).T
                lot = self.tester.lot(numbers.clip(min=0), faults, spread=0 if is_exact else 1)
                response = self.tester.response(lot, self.tests.vectors[index].applied)
                self._known.update(zip(new, response.readings, strict=True))
        return np.array([self._known[key] for key in keys]).reshape(len(entries), len(boards), -1)
