"""Everything that decides a campaign's results, and the trials that follow from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import Field

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.hopfield import compile_energy
from hopwire.circuits.models import Library
from hopwire.draws import Draws
from hopwire.engines.trace import Simulation
from hopwire.errors import InputError, suggest
from hopwire.faults.sampling import RandomFaults
from hopwire.faults.variation import Corner
from hopwire.problems.problem import Problem, Tuning
from hopwire.settings import Number, Positive, Seed, Settings, Share
from hopwire.vendors.library import library

MAX_TRIALS = 10**9
NOMINAL = "nominal"


class Campaign(Settings):
    """The ``[campaign]`` section."""

    trials: Annotated[Positive, Field(le=MAX_TRIALS)] = 200
    seed: Seed = 1
    tolerance: Share = 0.0
    min_quality: Annotated[Number, Field(le=1)] = 0.8
    conditional_quality: bool = False
    faults: tuple[RandomFaults, ...] = ()


@dataclass(frozen=True)
class Instances:
    """`count` problems, each made when it is needed by `make(index)`."""

    make: Callable[[int], Problem]
    count: int


@dataclass(frozen=True)
class Point:
    """One row of a campaign's table: `count` random faults of one entry, or none at all."""

    faults: RandomFaults | None
    count: int
    corner: str = NOMINAL


@dataclass(frozen=True)
class Trial:
    """One run. Trials are numbered from 1 across the points, so more of them renumber none."""

    number: int
    point: int
    instance: int
    draws: Draws


@dataclass(frozen=True)
class Study:
    """A problem, or many instances of one, with all the settings of a design file."""

    problem: Problem | Instances
    hardware: Hardware = field(default_factory=Hardware)
    tuning: Tuning = field(default_factory=Tuning)
    simulation: Simulation = field(default_factory=Simulation)
    campaign: Campaign = field(default_factory=Campaign)
    corners: Mapping[str, Corner] = field(default_factory=dict)
    sources: tuple[Path, ...] = ()
    """The design file and its problem file, if the study was loaded."""

    @cached_property
    def library(self) -> Library:
        """Measured once, so that every worker designs for the same figures."""
        return library(self.hardware)

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that it was read from."""
        return (*self.sources, *self.library.files)

    def corner(self, name: str) -> Corner:
        """One of `corners`, or the nominal one."""
        known = {NOMINAL: Corner(), **self.corners}
        if name not in known:
            raise InputError(f"there is no corner {name!r:.60}; {suggest(name, known)}")
        return known[name]

    @property
    def instances(self) -> int:
        """How many problems the trials take turns with."""
        return self.problem.count if isinstance(self.problem, Instances) else 1

    @cached_property
    def points(self) -> tuple[Point, ...]:
        """One for each count of each entry of faults, at each corner."""
        plans: list[tuple[RandomFaults | None, int]]
        plans = [(entry, count) for entry in self.campaign.faults for count in entry.counts]
        corners = dict.fromkeys([NOMINAL, *self.corners])
        return tuple(Point(*plan, corner) for corner in corners for plan in plans or [(None, 0)])

    @property
    def total_trials(self) -> int:
        """Over all points."""
        return self.campaign.trials * len(self.points)

    def circuit(self, instance: int = 0, seed: int = 0) -> Circuit:
        """The healthy circuit, with nominal values."""
        problem = (
            self.problem.make(instance) if isinstance(self.problem, Instances) else self.problem
        )
        circuit = compile_energy(problem, problem.energy(self.tuning), self.hardware, self.library)
        return circuit.restarted(Draws(seed))

    def trial(self, number: int) -> Trial:
        """All points see the same boards: the same instances, tolerances and start noise."""
        board, point = divmod(number - 1, len(self.points))
        return Trial(number, point, board % self.instances, Draws(self.campaign.seed, board))
