"""The sections of a design file. All but ``[problem]`` are the settings of the Python API."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hopwire.campaigns.study import Campaign, Instances, Study
from hopwire.circuits.hardware import Hardware
from hopwire.engines.trace import Simulation
from hopwire.errors import suggest
from hopwire.faults.variation import Corner
from hopwire.problems.allocation import Allocation, Processors
from hopwire.problems.assignment import Assignment
from hopwire.problems.problem import Problem, Sense, Tuning
from hopwire.problems.tsp import TSP
from hopwire.settings import Positive, Seed, SettingError, Settings


class Random(Settings):
    """Seeded instances, in place of a file."""

    size: Positive
    seed: Seed = 1
    instances: Annotated[Positive, Field(le=10**6)] = 1


class ProblemSection(Settings):
    """The keys of ``[problem]`` that every kind has."""

    kind: str
    file: str | None = None
    random: Random | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.random is None):
            raise SettingError(
                (), 'needs one source; give either file = "…" or random = { size = … }'
            )
        return self

    def load(self, locate: Callable[[str], Path]) -> Problem | Instances:
        """The problem or its instances."""
        kind, options = self._recipe()
        if self.random:
            make = partial(kind.random, self.random.size, self.random.seed, **options)
            return Instances(make, self.random.instances)
        return kind.read(locate(str(self.file)), **options)

    def _recipe(self) -> tuple[type[Assignment | TSP | Allocation], dict[str, Any]]:
        raise NotImplementedError


class _MatrixSection(ProblemSection):
    sense: Sense = "min"

    def _recipe(self) -> tuple[type[Assignment | TSP], dict[str, Any]]:
        return TSP if self.kind == TSP.kind else Assignment, {"sense": self.sense}


class _AllocationSection(ProblemSection, Processors):
    sense: Literal["min"] = "min"

    def _recipe(self) -> tuple[type[Allocation], dict[str, Any]]:
        system = Processors(**self.model_dump(include=set(Processors.model_fields)))
        return Allocation, {"system": system}


KINDS: dict[str, type[ProblemSection]] = {
    Assignment.kind: _MatrixSection,
    TSP.kind: _MatrixSection,
    Allocation.kind: _AllocationSection,
}


def _section_of_its_kind(values: object) -> object:
    if not isinstance(values, dict):
        return values
    if (kind := str(values.get("kind", ""))) not in KINDS:
        wrong = f"unknown kind {kind!r:.60}" if kind else "this key is required"
        raise SettingError(("kind",), f"{wrong}; {suggest(kind, KINDS)}")
    return KINDS[kind](**values)


class DesignFile(Settings):
    """A whole design file."""

    problem: Annotated[ProblemSection, BeforeValidator(_section_of_its_kind)]
    energy: Tuning = Tuning()
    hardware: Hardware = Hardware()
    simulation: Simulation = Simulation()
    campaign: Campaign = Campaign()
    corners: dict[str, Corner] = Field(default_factory=dict)
    sweep: dict[str, Any] = Field(default_factory=dict)

    def study(self, locate: Callable[[str], Path]) -> Study:
        """What the file describes but for its sweep. `locate` finds the files that it names."""
        problem, hardware = self.problem.load(locate), self.hardware.located(locate)
        return Study(problem, hardware, self.energy, self.simulation, self.campaign, self.corners)
