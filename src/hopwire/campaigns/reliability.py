"""R(t): the chance that a board which works when new still works at the time t."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, pdtrc, xlogy

from hopwire.arrays import Floats

MAX_FAULTS = 30
_NEGLIGIBLE_CHANCE = 1e-5


def faults_to_try(expected: float) -> int:
    """Return the count past which faults are too rare to sample, when this many are expected."""
    for count in range(1, MAX_FAULTS):
        if pdtrc(count, expected) < _NEGLIGIBLE_CHANCE:
            return count
    return MAX_FAULTS


@dataclass(frozen=True)
class Reliability:
    """R(t) = Σ P(k faults by t) · S_k, where faults arrive as a Poisson process."""

    rate: float
    """Faults an hour."""
    mission: float
    """In hours."""
    survival: tuple[tuple[float, float, float], ...]
    """S_k from k = 1: the share of boards that survive k faults, and its lower and upper bound."""

    def __call__(self, hours: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """Return R with its lower and upper bound. Only the upper has untried counts surviving."""
        expected = self.rate * np.asarray(hours, float)[..., None]
        count = np.arange(len(self.survival) + 1)
        chance = np.exp(xlogy(count, expected) - expected - gammaln(count + 1))
        without_faults = (1, 1, 1)
        estimate, low, high = (chance @ s for s in np.transpose([without_faults, *self.survival]))
        return estimate, low, np.minimum(high + self.tail(hours), 1)

    def tail(self, hours: ArrayLike) -> Floats:
        """Return the chance of more faults than were tried."""
        return np.asarray(pdtrc(len(self.survival), self.rate * np.asarray(hours, float)))
