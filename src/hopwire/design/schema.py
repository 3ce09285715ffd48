"""The sections of a design file. All but ``[problem]`` are the settings of the Python API."""

from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hopwire.campaigns.study import Campaign, Instances, Study
from hopwire.circuits.hardware import Hardware
from hopwire.design.user_code import Locate, blamed, problem_class
from hopwire.engines.trace import Simulation
from hopwire.errors import suggest
from hopwire.faults.variation import Corner
from hopwire.formats.options import TableOptions
from hopwire.networks.network import Network
from hopwire.problems.allocation import Allocation, Processors
from hopwire.problems.assignment import Assignment
from hopwire.problems.coloring import Coloring
from hopwire.problems.problem import Problem, Sense, Tuning
from hopwire.problems.qubo import Ising, MaxCut, Qubo
from hopwire.problems.tsp import TSP
from hopwire.settings import Number, Positive, Seed, SettingError, Settings


class Random(Settings):
    """Seeded instances, in place of a file."""

    size: Positive
    seed: Seed = 1
    instances: Annotated[Positive, Field(le=10**6)] = 1


class ProblemSection(Settings):
    """The keys of ``[problem]`` that every kind has."""

    needs_a_source: ClassVar[bool] = True

    kind: str
    file: str | None = None
    random: Random | None = None
    optimum: Number | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if not self.needs_a_source <= (self.file is not None) + bool(self.random) <= 1:
            raise SettingError(
                (), 'needs one source; give either file = "…" or random = { size = … }'
            )
        if self.random and self.optimum is not None:
            raise SettingError(("optimum",), "cannot be known for random instances; remove it")
        return self

    def load(self, locate: Locate) -> Problem | Network | Instances:
        """The problem or its instances."""
        return self._made(KINDS[self.kind][0], locate)

    def _made(self, kind: Any, locate: Locate) -> Problem | Instances:
        options = self._options()
        if self.random:
            make = partial(kind.random, self.random.size, self.random.seed, **options)
            return Instances(make, self.random.instances, endless=True)
        problem: Problem = (
            kind(**options) if self.file is None else kind.read(locate(self.file), **options)
        )
        return problem if self.optimum is None else problem.with_optimum(self.optimum)

    def _options(self) -> dict[str, Any]:
        return self.model_dump(exclude=set(ProblemSection.model_fields), exclude_none=True)


class _BuiltIn(ProblemSection, TableOptions):
    """A kind that Hopwire reads itself, with the keys that settle an ambiguous table."""

    @model_validator(mode="after")
    def _table_keys_need_a_file(self) -> Self:
        keys = list(self._table_options())
        if keys and self.random:
            raise SettingError((keys[0],), "says how to read a file, and there is none; remove it")
        return self

    def _table_options(self) -> dict[str, Any]:
        return self.model_dump(include=set(TableOptions.model_fields), exclude_none=True)


class _EitherSense(_BuiltIn):
    sense: Sense | None = None


class _Minimised(_BuiltIn):
    sense: Literal["min"] = Field("min", exclude=True)


class _Coloring(_Minimised):
    colors: Positive


class _Allocation(_Minimised, Processors):
    def _options(self) -> dict[str, Any]:
        system = Processors(**self.model_dump(include=set(Processors.model_fields)))
        return {"system": system, **self._table_options()}


class _Network(_BuiltIn):
    data: str | None = None

    def load(self, locate: Locate) -> Network:
        if self.file is None or self.optimum is not None:
            raise SettingError(
                ("problem",), 'a network takes only file = "….onnx" and data; correct it'
            )
        data = None if self.data is None else locate(self.data)
        return Network.read(locate(self.file), data, **self._table_options())


class _UsersOwn(ProblemSection):
    needs_a_source = False

    options: dict[str, Any] = Field(default_factory=dict)

    def load(self, locate: Locate) -> Problem | Instances:
        file, _, name = self.kind.rpartition(":")
        kind = problem_class(path := locate(file), name, trusted=locate.trusted)
        with blamed(path):
            made = self._made(kind, locate)
            (made.make(0) if isinstance(made, Instances) else made).energy()
        return made

    def _options(self) -> dict[str, Any]:
        return self.options


KINDS: dict[str, tuple[Any, type[ProblemSection]]] = {
    **{kind.kind: (kind, _EitherSense) for kind in (Assignment, TSP, Qubo, Ising, MaxCut)},
    Allocation.kind: (Allocation, _Allocation),
    Coloring.kind: (Coloring, _Coloring),
    Network.kind: (Network, _Network),
}


def _section_of_its_kind(values: object) -> object:
    if not isinstance(values, dict):
        return values
    if ".py:" in (kind := str(values.get("kind", ""))):
        return _UsersOwn(**values)
    if kind not in KINDS:
        wrong = f"unknown kind {kind!r:.60}" if kind else "this key is required"
        raise SettingError(("kind",), f"{wrong}; {suggest(kind, [*KINDS, 'FILE.py:CLASS'])}")
    return KINDS[kind][1](**values)


class DesignFile(Settings):
    """A whole design file."""

    problem: Annotated[ProblemSection, BeforeValidator(_section_of_its_kind)]
    energy: Tuning = Tuning()
    hardware: Hardware = Hardware()
    simulation: Simulation = Simulation()
    campaign: Campaign = Campaign()
    corners: dict[str, Corner] = Field(default_factory=dict)
    sweep: dict[str, Any] = Field(default_factory=dict)

    def study(self, locate: Locate) -> Study:
        """What the file describes but for its sweep. `locate` finds the files that it names."""
        problem, hardware = self.problem.load(locate), self.hardware.located(locate)
        return Study(problem, hardware, self.energy, self.simulation, self.campaign, self.corners)
