"""A transient whose outputs are also read on the way, as by a host that polls them."""

from dataclasses import dataclass

import numpy as np

from hopwire.arrays import Floats
from hopwire.netlist.analysis import Transient


@dataclass(frozen=True, eq=False, kw_only=True)
class SampledTransient(Transient):
    """A run whose endings have a reading for each of some times."""

    times: Floats
    """In seconds and in rising order. The last is the run's only stop."""

    def sampled(self, time: Floats, outputs: Floats) -> Floats:
        """Return a row of `outputs` for each of the `times`, from their rows at a solver's steps.

        A run that was cut short, because it oscillates, keeps its last values.
        """
        step = np.interp(self.times, time, np.arange(len(time)))
        before = step.astype(int)
        after, share = np.minimum(before + 1, len(time) - 1), (step - before)[:, None]
        return np.asarray((1 - share) * outputs[before] + share * outputs[after])
