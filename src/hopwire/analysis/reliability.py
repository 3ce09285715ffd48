"""R(t): the chance that a board which works when new still works at the time t."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, pdtrc, xlogy

from hopwire.arrays import Floats

MAX_FAULTS = 30
_TAIL = 1e-5


def faults_to_try(expected: float) -> int:
    """The count past which faults are too rare to sample, when this many are expected."""
    return next((k for k in range(1, MAX_FAULTS) if pdtrc(k, expected) < _TAIL), MAX_FAULTS)


@dataclass(frozen=True)
class Reliability:
    """Faults strike at `rate` an hour. `survival[k - 1]` has the estimate and bounds for k."""

    rate: float
    mission: float
    survival: tuple[tuple[float, float, float], ...]

    def __call__(self, hours: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """R with its lower and upper bound. Only the upper has the unsampled counts surviving."""
        expected, k = (
            self.rate * np.asarray(hours, float)[..., None],
            np.arange(len(self.survival) + 1),
        )
        chance = np.exp(xlogy(k, expected) - expected - gammaln(k + 1))
        estimate, low, high = (
            chance @ column for column in np.transpose([(1, 1, 1), *self.survival])
        )
        return estimate, low, np.minimum(high + self.tail(hours), 1)

    def tail(self, hours: ArrayLike) -> Floats:
        """The chance of more faults than were sampled."""
        return np.asarray(pdtrc(len(self.survival), self.rate * np.asarray(hours, float)))
