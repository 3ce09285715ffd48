"""The sections of a design file. All but ``[problem]`` are the settings of the Python API."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from hopwire.campaigns.safety_settings import Safety
from hopwire.campaigns.study import Campaign, Instances, Study
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.simulation_settings import Simulation
from hopwire.design.folders import fitted, read_instances
from hopwire.design.user_code import FileLocator, as_input_errors, problem_class
from hopwire.errors import suggest
from hopwire.faults.rate_table import read_rates
from hopwire.faults.rates import Rate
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
    """The number of rows, cities, tasks, variables or nodes."""
    seed: Seed = 1
    """Picks the series of instances."""
    instances: Annotated[Positive, Field(le=10**6)] = 1
    """How many instances of that series are used."""


class ProblemSection(Settings):
    """The keys of ``[problem]`` that every kind has."""

    needs_a_source: ClassVar[bool] = True

    kind: str
    """A key of `KINDS`, or a class of the user's as ``FILE.py:CLASS``."""
    file: str | None = None
    """The problem's file, relative to the design."""
    folder: str | None = None
    """A folder with a file for each of many instances, relative to the design."""
    random: Random | None = None
    """Random instances, in place of a file."""
    optimum: Number | None = None
    """The best cost, if the user knows it."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [source for source in (self.file, self.folder, self.random) if source is not None]
        if len(sources) > 1 or (self.needs_a_source and not sources):
            raise SettingError(
                (),
                'needs one source; give either file = "…", folder = "…" or random = { size = … }',
            )
        if self.random and self.optimum is not None:
            raise SettingError(("optimum",), "cannot be known for random instances; remove it")
        if self.folder is not None and self.optimum is not None:
            raise SettingError(("optimum",), "cannot hold for a whole folder; remove it")
        return self

    def load(self, locate: FileLocator) -> Problem | Network | Instances:
        """Return the problem or its instances. `locate` finds the files that are named."""
        return self._construct(KINDS[self.kind].problem_class, locate)

    def _construct(self, kind: Any, locate: FileLocator) -> Problem | Instances:
        options = self._options()
        if self.random:
            make = partial(kind.random, self.random.size, self.random.seed, **options)
            return Instances(make, self.random.instances, endless=True)
        if self.folder is not None:
            return read_instances(partial(kind.read, **options), locate.files_in(self.folder))
        path = None if self.file is None else locate(self.file)
        problem: Problem = kind(**options) if path is None else kind.read(path, **options)
        return problem if self.optimum is None else problem.with_optimum(self.optimum)

    def _options(self) -> dict[str, Any]:
        """Return the keys that belong to this kind, as keywords for its class."""
        return self.model_dump(exclude=set(ProblemSection.model_fields), exclude_none=True)


class _BuiltInSection(ProblemSection, TableOptions):
    """A kind that Hopwire reads itself, with the keys that settle an ambiguous table."""

    @model_validator(mode="after")
    def _table_keys_need_a_file(self) -> Self:
        keys = list(self._table_options())
        if keys and self.random:
            raise SettingError((keys[0],), "says how to read a file, and there is none; remove it")
        return self

    def _table_options(self) -> dict[str, Any]:
        return self.model_dump(include=set(TableOptions.model_fields), exclude_none=True)


class _EitherSenseSection(_BuiltInSection):
    """A kind whose cost may be made least or greatest."""

    sense: Sense | None = None


class _MinimisedSection(_BuiltInSection):
    """A kind whose cost is always made least. A design may say so, to no effect."""

    sense: Literal["min"] = Field("min", exclude=True)


class _ColoringSection(_MinimisedSection):
    colors: Positive


class _AllocationSection(_MinimisedSection, Processors):
    def _options(self) -> dict[str, Any]:
        system = Processors(**self.model_dump(include=set(Processors.model_fields)))
        return {"system": system, **self._table_options()}


class _NetworkSection(_BuiltInSection):
    data: str | None = None

    def load(self, locate: FileLocator) -> Network:
        if self.file is None or self.optimum is not None:
            raise SettingError(
                ("problem",), 'a network takes only file = "….onnx" and data; correct it'
            )
        data = None if self.data is None else locate(self.data)
        return Network.read(locate(self.file), data, **self._table_options())


class _UserClassSection(ProblemSection):
    """A problem class from the user's Python file, which is given `options` as keywords."""

    needs_a_source = False

    options: dict[str, Any] = Field(default_factory=dict)

    def load(self, locate: FileLocator) -> Problem | Instances:
        file, _, name = self.kind.rpartition(":")
        path = locate(file)
        kind = problem_class(path, name, trusted=locate.trusted)
        with as_input_errors(path):
            loaded = self._construct(kind, locate)
            first = loaded.make(0) if isinstance(loaded, Instances) else loaded
            first.energy()  # This runs the user's `terms`, while errors can still name their line.
        return loaded

    def _options(self) -> dict[str, Any]:
        return self.options


class ProblemKind(NamedTuple):
    """The class that a value of ``kind`` stands for, and the keys that ``[problem]`` then has."""

    problem_class: Any
    section_class: type[ProblemSection]


KINDS = {
    Assignment.kind: ProblemKind(Assignment, _EitherSenseSection),
    TSP.kind: ProblemKind(TSP, _EitherSenseSection),
    Qubo.kind: ProblemKind(Qubo, _EitherSenseSection),
    Ising.kind: ProblemKind(Ising, _EitherSenseSection),
    MaxCut.kind: ProblemKind(MaxCut, _EitherSenseSection),
    Allocation.kind: ProblemKind(Allocation, _AllocationSection),
    Coloring.kind: ProblemKind(Coloring, _ColoringSection),
    Network.kind: ProblemKind(Network, _NetworkSection),
}


def _section_of_its_kind(values: object) -> object:
    """Check the keys of ``[problem]`` with the class that its ``kind`` selects."""
    if not isinstance(values, dict):
        return values
    kind = str(values.get("kind", ""))
    if ".py:" in kind:
        return _UserClassSection(**values)
    if kind not in KINDS:
        wrong = f"unknown kind {kind!r:.60}" if kind else "this key is required"
        raise SettingError(("kind",), f"{wrong}; {suggest(kind, [*KINDS, 'FILE.py:CLASS'])}")
    return KINDS[kind].section_class(**values)


class RateTable(Settings):
    """A file of failure rates."""

    file: str
    """A CSV file or a workbook, relative to the design."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, if the file leaves that open."""


def _name_as_table(value: object) -> object:
    return {"file": value} if isinstance(value, str) else value


class CampaignSection(Campaign):
    """The keys of ``[campaign]``, which in a design file can name a table of rates."""

    rate_table: Annotated[RateTable | None, BeforeValidator(_name_as_table)] = None

    def without_table(self) -> Campaign:
        """Return the other keys."""
        keys = {key: getattr(self, key) for key in self.model_fields_set - {"rate_table"}}
        return Campaign().model_copy(update=keys)


def _with_rate_table(study: Study, table: RateTable, locate: FileLocator) -> Study:
    """Return the study with the rates of a table. Those that the design gives itself win."""
    rates = read_rates(locate(table.file), study.circuit(), decimal=table.decimal)
    spelling = {key.lower(): key for key in rates}
    for key, rate in study.campaign.rates.items():
        rates[key] = rate.over(rates.pop(spelling.get(key.lower(), key), Rate()))
    return replace(study, campaign=study.campaign.model_copy(update={"rates": rates}))


class DesignFile(Settings):
    """A whole design file."""

    problem: Annotated[ProblemSection, BeforeValidator(_section_of_its_kind)]
    energy: Tuning = Tuning()
    hardware: Hardware = Hardware()
    simulation: Simulation = Simulation()
    campaign: CampaignSection = CampaignSection()
    corners: dict[str, Corner] = Field(default_factory=dict)
    safety: Safety | None = None
    sweep: dict[str, Any] = Field(default_factory=dict)

    def study(self, locate: FileLocator) -> Study:
        """Return the study, without its sweep. `locate` finds the files that the design names."""
        problem, hardware = self.problem.load(locate), self.hardware.located(locate)
        if isinstance(problem, Instances) and self.problem.folder is not None:
            hardware = fitted(hardware, problem)
        study = Study(
            problem=problem,
            hardware=hardware,
            tuning=self.energy,
            simulation=self.simulation,
            campaign=self.campaign.without_table(),
            corners=self.corners,
            safety=self.safety,
        )
        table = self.campaign.rate_table
        return _with_rate_table(study, table, locate) if table else study
