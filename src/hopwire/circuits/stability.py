"""How slow the neurons must be for the amplifiers around their loops to keep up.

Along an eigenvector of T with the eigenvalue −μ, the neurons in their linear region form one loop
of negative feedback with the gain λ·μ, through the neuron's own pole and the amplifiers' lags.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from hopwire.arrays import Bools, Floats
from hopwire.draws import Draws, Purpose
from hopwire.problems.energy import START_NOISE, Energy

_STIRRED = 1.2
"""An oscillation stirs up neurons that are nearly on, so it starts a little early."""


@dataclass(frozen=True, eq=False)
class Loop:
    """The neurons of `energy` as built: with a slope of `gain`, and these `lags` in their loops."""

    energy: Energy
    gain: float
    lags: tuple[float, ...]
    slewing: float
    """The time that an output takes from off to on at its slew rate."""

    def limit_at_start(self) -> float:
        """The least τ at which the circuit is stable with every neuron in its linear region."""
        return self._least_time_constant(None)

    def limit_at_rest(self) -> float:
        """The τ under which it oscillates for good. By then most neurons have no gain left."""
        if not any(self.lags):
            return 0.0
        return _STIRRED * self._least_time_constant(self._unsaturated())

    def _least_time_constant(self, among: Bools | None) -> float:
        """Above it, (1 + sτ)·Π(1 + s·lag) + λ·μ has no root in the right half-plane."""
        if not (lags := [lag for lag in self.lags if lag]):
            return 0.0
        omega = np.geomspace(0.01 / max(lags), 100 / min(lags), 4000)
        # On the boundary a root is jω, so 1 + jωτ must equal this.
        needed = self.gain * self.energy.eigenvalue_range(among)[0]
        needed = needed / np.prod([1 + 1j * omega * lag for lag in lags], axis=0)
        crossings = np.flatnonzero(np.diff(np.sign(needed.real - 1)))
        return float(np.max(needed.imag[crossings] / omega[crossings], initial=0))

    def _unsaturated(self) -> Bools:
        """The neurons that are not off at a minimum of the energy, for a limiter of this gain."""
        energy, threshold = self.energy, self.energy.activation.threshold

        def with_slope(V: Floats) -> tuple[float, Floats]:
            pull, needed = energy.pull(V), threshold + (V - 0.5) / self.gain
            value = V @ (threshold + (V - 1) / (2 * self.gain) - pull / 2 - energy.I)
            return float(value), needed - pull - energy.I

        start = 0.5 + START_NOISE * Draws().signed(Purpose.SEARCH, np.arange(energy.size))
        rest = minimize(with_slope, start, jac=True, bounds=Bounds(0, 1.0 - energy.off), tol=1e-12)
        return np.asarray(rest.x > 0)
