"""What an engine is asked to work out: a transient to rest, or a DC sweep over patterns."""

from dataclasses import dataclass

from hopwire.arrays import Floats, Ints

IdealRails = tuple[Floats | float, Floats | float]
"""The low and the high volts that each amplifier without supply pins is taken to draw from."""

_FIRST_STEPS_IN_A_RUN = 100
_USUAL_DECIDING_SHARE = 1e-3


@dataclass(frozen=True, eq=False, kw_only=True)
class Analysis:
    """What both kinds of analysis are given."""

    outputs: Ints
    """The nodes that are read, and that must come to rest."""
    full_scale: float
    """The swing of an output, in volts, against which its movement is measured."""
    time_limit: float | None = None
    """Wall-clock seconds for one call of ngspice. By default it follows from the netlist's size."""
    notes: tuple[str, ...] = ()
    """Comments for the head of a deck."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Transient(Analysis):
    """A run from the stimulus's initial state, until the outputs are at rest."""

    stops: tuple[float, ...]
    """When the run ends, in seconds, and then when each longer one does if it is still moving."""
    fastest_response: float
    """The time constant of the fastest loop, which the solver's first step must resolve."""
    resolution: float
    """The least change that matters on a capacitor, in volts."""
    start: float = 0.0
    """When a reset ends. Before then only the final state matters, and not the way there."""
    behind_outputs: Ints | None = None
    """For each output, the node that decides it, whose threshold is 0 V.

    A saturated output is not at rest while that node creeps towards the threshold. With None, the
    outputs alone count.
    """
    deciding_share: float | None = None
    """If tiny differences at the start decide the outcome, their size as a share of full scale.

    A solver's errors grow as those differences do, so its tolerance must stay well below them.
    """
    ideal_rails: IdealRails = (0.0, 0.0)
    """What the energy of a run counts on, for amplifiers that have no supply pins."""
    cycles: int = 1
    """A run to its only stop may be this many equal cycles, each with a reset as long as `start`.

    A solver's limits then hold for each cycle, and the run is judged by the last that it reaches.
    """

    @property
    def refinement(self) -> float:
        """How many times as many steps as usual a second-order method takes, for a small share."""
        share = min(self.deciding_share or _USUAL_DECIDING_SHARE, _USUAL_DECIDING_SHARE)
        return float((_USUAL_DECIDING_SHARE / share) ** (1 / 3))

    def first_step(self, stop: float) -> float:
        """Return the first step of a run to `stop`, whose error no solver checks."""
        return min(self.fastest_response, stop / self.cycles / _FIRST_STEPS_IN_A_RUN)

    def cycle_start(self, time: float) -> float:
        """Return when the cycle that is running at `time` began."""
        period = self.stops[0] / self.cycles
        return period * min(time // period, self.cycles - 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Sweep(Analysis):
    """The DC solution for each of the stimulus's patterns."""
