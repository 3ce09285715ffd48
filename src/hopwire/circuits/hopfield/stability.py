"""How slow the neurons must be for the amplifiers around their loops to keep up.

Along an eigenvector of T with the eigenvalue −μ, the neurons in their linear region form one loop
of negative feedback with the gain λ·μ, through the neuron's own pole and the amplifiers' lags.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import Bounds, minimize

from hopwire.arrays import Bools, Floats
from hopwire.draws import Draws, Purpose
from hopwire.problems.energy import START_NOISE, Energy

_EARLY_ONSET = 1.2
"""An oscillation stirs up neurons that are nearly on, so it starts early. Fitted to four boards."""
_DECADES_AROUND_THE_POLES = 2
_FREQUENCIES = 4000


@dataclass(frozen=True, eq=False, kw_only=True)
class Loop:
    """The feedback loops of an energy's neurons, as they were built."""

    energy: Energy
    gain: float
    """The slope λ of a neuron's transfer function."""
    lags: tuple[float, ...]
    """The time constants of the amplifiers round a loop, in seconds."""
    slew_time: float
    """The time that an output takes from off to on at its slew rate."""

    @cached_property
    def largest_gain(self) -> float:
        """A bound on the gain around any loop, as designed."""
        energy = self.energy
        a = abs(energy.squares.coefficients)
        weights = abs(energy.direct_T).sum(axis=1) + a.T @ (energy.squares.weight * a.sum(axis=1))
        return float(energy.activation.gain * weights.max())

    def limit_at_start(self) -> float:
        """Return the least τ at which it is stable with all neurons in the linear region."""
        return self._least_time_constant(among=None)

    def limit_at_rest(self) -> float:
        """Return the τ under which it oscillates for good, when most neurons have no gain left."""
        if not any(self.lags):
            return 0.0
        return _EARLY_ONSET * self._least_time_constant(among=self._unsaturated())

    def _least_time_constant(self, among: Bools | None) -> float:
        """Return the τ above which (1 + sτ)·Π(1 + s·lag) + λ·μ has only stable roots."""
        lags = [lag for lag in self.lags if lag]
        if not lags:
            return 0.0
        reach = 10**_DECADES_AROUND_THE_POLES
        omega = np.geomspace((1 / reach) / max(lags), reach / min(lags), _FREQUENCIES)
        most_negative, _ = self.energy.eigenvalue_range(among)
        # On the boundary a root is jω, so 1 + jωτ must equal this.
        needed = self.gain * most_negative / np.prod([1 + 1j * omega * lag for lag in lags], axis=0)
        crossings = np.flatnonzero(np.diff(np.sign(needed.real - 1)))
        return float(np.max(needed.imag[crossings] / omega[crossings], initial=0))

    def _unsaturated(self) -> Bools:
        """Tell which neurons are not off at a minimum of the energy, for a limiter of this gain."""
        energy, threshold = self.energy, self.energy.activation.threshold

        def value_and_gradient(V: Floats) -> tuple[float, Floats]:
            pull = energy.pull(V)
            value = V @ (threshold + (V - 1) / (2 * self.gain) - pull / 2 - energy.I)
            needed_state = threshold + (V - 0.5) / self.gain
            return float(value), needed_state - pull - energy.I

        start = 0.5 + START_NOISE * Draws().signed(Purpose.SEARCH, np.arange(energy.size))
        bounds = Bounds(0, np.where(energy.off, 0.0, 1.0))
        rest = minimize(value_and_gradient, start, jac=True, bounds=bounds, tol=1e-12)
        return np.asarray(rest.x > 0)
