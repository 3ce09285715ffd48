"""Everything that decides a campaign's results."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import Field

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.models import Library
from hopwire.compiler import build
from hopwire.engines.trace import Simulation
from hopwire.errors import InputError, suggest
from hopwire.faults.rates import Rates
from hopwire.faults.sampling import RandomFaults
from hopwire.faults.variation import Corner, Variation
from hopwire.networks.network import Network
from hopwire.problems.problem import Problem, Tuning
from hopwire.settings import Growth, Hours, Number, Positive, Seed, Share
from hopwire.vendors.library import library

MAX_TRIALS = 10**9
NOMINAL = "nominal"


class Campaign(Variation):
    """The ``[campaign]`` section."""

    trials: Annotated[Positive, Field(le=MAX_TRIALS)] = 200
    seed: Seed = 1
    min_quality: Annotated[Number, Field(le=1)] = 0.8
    max_gap: Annotated[Growth, Field(ge=0)] | None = None
    conditional_quality: bool = False
    faults: tuple[RandomFaults, ...] = ()
    rates: Rates = Field(default_factory=dict)
    mission: Hours | None = None
    precision: Annotated[Share, Field(ge=1e-5, le=0.25)] | None = None
    require: Share | None = None


@dataclass(frozen=True)
class Instances:
    """`count` problems, each made when it is needed by `make(index)`."""

    make: Callable[[int], Problem]
    count: int
    endless: bool = False
    """Whether any higher index gives a fresh one of the same kind."""


@dataclass(frozen=True)
class Origin:
    """A design file as it was read, with all that is needed to read it again elsewhere."""

    name: str
    text: str
    inputs: Mapping[tuple[str, str], bytes]
    """By the name that the design gives a file, and the path from that file's folder."""
    paths: tuple[Path, ...] = ()
    """Where they all were."""


@dataclass(frozen=True, eq=False)
class Study:
    """A problem, or many instances of one, with all the settings of a design file.

    With `variants`, a campaign runs each of those under its name, in place of this study.
    """

    problem: Problem | Network | Instances
    hardware: Hardware = field(default_factory=Hardware)
    tuning: Tuning = field(default_factory=Tuning)
    simulation: Simulation = field(default_factory=Simulation)
    campaign: Campaign = field(default_factory=Campaign)
    corners: Mapping[str, Corner] = field(default_factory=dict)
    variants: Mapping[str, "Study"] = field(default_factory=dict)
    origin: Origin | None = None

    @cached_property
    def library(self) -> Library:
        """Measured once, so that every worker designs for the same figures."""
        return library(self.hardware)

    @property
    def designs(self) -> Mapping[str, "Study"]:
        """What a campaign runs, by name: its variants, or else itself."""
        return self.variants or {"": self}

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that it was read from."""
        return self.origin.paths if self.origin else ()

    @property
    def file_sets(self) -> list[tuple[Path, ...]]:
        """Groups of files that belong together, such as a model and the files that it includes."""
        if isinstance(self.problem, Network):
            return [self.library.files, self.problem.files]
        return [self.library.files]

    @property
    def instances(self) -> int:
        """How many problems the trials take turns with."""
        return self.problem.count if isinstance(self.problem, Instances) else 1

    def corner(self, name: str) -> Corner:
        """One of `corners`, or the nominal one."""
        known = {NOMINAL: Corner(), **self.corners}
        if name not in known:
            raise InputError(f"there is no corner {name!r:.60}; {suggest(name, known)}")
        return known[name]

    def circuit(self, instance: int = 0, seed: int = 0) -> Circuit:
        """The healthy circuit, with nominal values."""
        problem = (
            self.problem.make(instance) if isinstance(self.problem, Instances) else self.problem
        )
        return build(problem, self.hardware, self.tuning, seed, measured=self.library)
