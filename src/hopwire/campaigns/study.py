"""Everything that decides a campaign's results."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from hopwire.campaigns.prediction import predict
from hopwire.campaigns.safety_settings import Safety
from hopwire.campaigns.sweep import variants
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.compiler import build
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.host import with_problem
from hopwire.circuits.library import Library, library
from hopwire.circuits.simulation_settings import Simulation
from hopwire.draws import Draws
from hopwire.errors import InputError, at, suggest
from hopwire.faults.handbook import Handbook
from hopwire.faults.prediction import Prediction
from hopwire.faults.rates import Rates
from hopwire.faults.sampling import MIXED, RandomFaults
from hopwire.faults.universe import Universe
from hopwire.faults.variation import Corner, Variation
from hopwire.networks.network import Network
from hopwire.problems.problem import Problem, Tuning
from hopwire.settings import Growth, Hours, Number, Portion, Positive, Seed, Settings, Share

_log = logging.getLogger(__name__)

MAX_TRIALS = 10**9
NOMINAL = "nominal"

_SERIES_CHECKED = 100
"""Of an endless series of instances, this many stand for all in the check before a campaign."""
_NEEDING_A_UNIT = "mission", "max_gap"
"""The keys of `Campaign` that refuse the bare numbers which they hold, so are not checked twice."""


class Campaign(Variation):
    """The ``[campaign]`` section of a design: how boards differ, their faults, and when they pass.

    Raises:
        InputError: A key is unknown, or its value is out of range.

    Example:
        >>> opens = hw.RandomFaults(kind="open", counts=[0, 5, 20])
        >>> campaign = hw.Campaign(trials=500, tolerance="1%", faults=[opens])
    """

    trials: Annotated[Positive, Field(le=MAX_TRIALS)] = 200
    """How many trials each point has."""
    problems_per_board: Annotated[Positive, Field(le=MAX_TRIALS)] = 10
    """How many instances each board with run-time inputs solves, if there are that many."""
    min_share: Annotated[Portion, Field(gt=0)] = 0.9
    """Such a board works if at least this share of its trials survive."""
    seed: Seed = 1
    """Decides every random draw."""
    min_quality: Annotated[Number, Field(le=1)] = 0.8
    """A trial survives only with a valid answer whose q is at least this."""
    max_gap: Annotated[Growth, Field(ge=0)] | None = None
    """A trial survives only if its cost is also within this share of the optimum."""
    conditional_quality: bool = False
    """Whether to also score each answer among those that its stuck neurons still allow."""
    faults: tuple[RandomFaults, ...] = ()
    """The faults to inject. Without any, the boards differ only by their tolerances."""
    rates: Rates = Field(default_factory=dict)
    """Failure rates by class of part or by designator, in place of the illustrative ones."""
    handbook: Handbook | None = None
    """Predict the rates that `rates` does not give, for the parts that the handbook covers."""
    mission: Hours | None = None
    """Work out the reliability R(t) up to this many hours."""
    precision: Annotated[Share, Field(ge=1e-5, le=0.25)] | None = None
    """Stop a point early, once its survival is known to plus or minus this."""
    require: Share | None = None
    """The survival that the whole confidence interval of every point must reach."""


@dataclass(frozen=True)
class Instances:
    """Many problems of one kind and size, which the trials of a campaign take in turn.

    Example:
        >>> fifty = hw.Instances(lambda index: hw.Assignment.random(10, 1, index), count=50)
    """

    make: Callable[[int], Problem]
    """Makes the problem of an index, when it is needed."""
    count: int
    """How many there are."""
    endless: bool = False
    """Whether any higher index gives a fresh one of the same kind."""
    names: Sequence[str] = ()
    """What messages call each one, such as the name of its file. By default they are numbered."""


@dataclass(frozen=True)
class Origin:
    """A design file as it was read, with all that is needed to read it again elsewhere."""

    name: str
    text: str
    inputs: Mapping[tuple[str, str], bytes]
    """By the name that the design gives a file, and the path from that file's folder."""
    paths: tuple[Path, ...] = ()
    """Where they all were."""


class _Sections(Settings):
    """The sections of a design that a sweep in Python can change."""

    energy: Tuning
    hardware: Hardware
    simulation: Simulation
    campaign: Campaign
    corners: dict[str, Corner]


class _SweptVariants(dict[str, "Study"]):
    """Variants that follow from a study's `sweep`, so that a changed copy works them out anew."""


@dataclass(frozen=True, eq=False)
class Study:
    """A problem, or many instances of one, with all the settings of a design file.

    Raises:
        InputError: A key or a value of `sweep` is not allowed, or `variants` are given with it.

    Example:
        >>> study = hw.Study(problem, hw.Hardware(series="E96"), campaign=hw.Campaign(trials=50))
        >>> list(hw.Study(problem, sweep={"hardware.series": ["E24", "E96"]}).variants)
        ['hardware.series = E24', 'hardware.series = E96']
    """

    problem: Problem | Network | Instances
    """What is to be solved or computed."""
    hardware: Hardware = field(default_factory=Hardware)
    """The ``[hardware]`` section."""
    tuning: Tuning = field(default_factory=Tuning)
    """The ``[energy]`` section."""
    simulation: Simulation = field(default_factory=Simulation)
    """The ``[simulation]`` section."""
    campaign: Campaign = field(default_factory=Campaign)
    """The ``[campaign]`` section."""
    corners: Mapping[str, Corner] = field(default_factory=dict)
    """Conditions, by name, under which a campaign runs as well as under the nominal ones."""
    variants: Mapping[str, "Study"] = field(default_factory=dict)
    """If there are any, a campaign runs each of these under its name, in place of this study."""
    origin: Origin | None = None
    """The design file that it was read from."""
    sweep: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    """A list of values for each key, as in ``[sweep]``. Every combination is one of `variants`.

    The keys of ``[problem]`` can be swept only in a design file. `load` gives just the variants.
    """
    safety: Safety | None = field(default=None, kw_only=True)
    """The ``[safety]`` section, for `run_fmeda`."""

    def __post_init__(self) -> None:
        if self.variants and not isinstance(self.variants, _SweptVariants):
            if self.sweep:
                raise InputError("sweep: the study has variants already; give only one of the two")
        elif self.sweep or self.variants:
            object.__setattr__(self, "variants", _swept_variants(self))

    @cached_property
    def library(self) -> Library:
        """Its amplifiers. They are measured once, so that every worker has the same figures."""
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
        return [self.library.files, self.instance(0).files]

    @property
    def instances(self) -> int:
        """How many problems the trials take turns with."""
        return self.problem.count if isinstance(self.problem, Instances) else 1

    def instance(self, index: int) -> Problem | Network:
        """Return one of its problems, counted from 0."""
        return self.problem.make(index) if isinstance(self.problem, Instances) else self.problem

    def instance_name(self, index: int) -> str:
        """Return what messages call one of its problems."""
        names = self.problem.names if isinstance(self.problem, Instances) else ()
        return names[index] if names else f"instance {index + 1}"

    @property
    def shares_boards(self) -> bool:
        """Whether it has several instances, which one board can take at run time."""
        return self.hardware.inputs is not None and self.instances > 1

    @property
    def tests_itself(self) -> bool:
        """Whether its monitors include a self-test."""
        return self.safety is not None and "self-test" in self.safety.monitors

    @property
    def can_remap(self) -> bool:
        """Whether it has spares, and a self-test that tells its host when to use them."""
        return self.tests_itself and self.hardware.spares > 0

    def require_one_board(self, trials: int) -> None:
        """Raise `InputError` if a shared board cannot solve an instance of this many trials."""
        if not self.shares_boards:
            return
        if isinstance(self.problem, Instances) and self.problem.endless:
            trials = min(trials, _SERIES_CHECKED)
        for index in range(1, min(self.instances, trials)):
            self.circuit(index)

    def corner(self, name: str) -> Corner:
        """Return one of `corners`, or the nominal one. Raise `InputError` for any other name."""
        known = {NOMINAL: Corner(), **self.corners}
        if name not in known:
            raise InputError(f"there is no corner {name!r:.60}; {suggest(name, known)}")
        return known[name]

    def circuit(self, instance: int = 0, seed: int = 0) -> Circuit:
        """Build the healthy circuit of one instance, with the start noise of a seed."""
        return self._built(instance, seed) if instance or seed else self._first_circuit

    def _built(self, instance: int, seed: int) -> Circuit:
        if self.hardware.netlist and self.instances > 1 and not self.hardware.inputs:
            raise InputError(
                "hardware.netlist: its costs are soldered in, so it solves one problem; "
                "name just that, or give the netlist inputs"
            )
        problem = self.instance(instance)
        if instance and self.hardware.inputs and isinstance(problem, Problem):
            with at(self.instance_name(instance)):
                return with_problem(self._first_circuit, problem).restarted(Draws(seed))
        circuit = build(problem, self.hardware, self.tuning, seed, measured=self.library)
        return circuit.prepared_for(self.simulation)

    def universe(
        self, faults: RandomFaults | None = None, instance: int = 0, circuit: Circuit | None = None
    ) -> Universe:
        """Return the faults of its circuit, with its own, its predicted or illustrative rates.

        Args:
            faults: An entry of the campaign's `faults`. By default, every fault of every part.
            instance: The problem that the circuit is built for, counted from 0.
            circuit: That circuit, if it has been built already.

        Raises:
            InputError: A rate or a rating names a part that the circuit lacks.
            SimulatorError: The handbook needs a run of the circuit, which cannot be solved.
        """
        faults = faults or RandomFaults(every=True)
        prediction = self.prediction(instance) if faults.kind == MIXED else None
        circuit = circuit or self.circuit(instance)
        with at("campaign.rates"):
            return faults.universe(circuit, self.campaign.rates, prediction)

    def prediction(self, instance: int = 0) -> Prediction | None:
        """Return the handbook's rates and the stresses behind them, if the campaign has one."""
        if instance == 0 or self.shares_boards:
            return self._first_prediction
        return self._predict(instance)

    @cached_property
    def _first_prediction(self) -> Prediction | None:
        """It is worked out once, and goes to the workers with the study."""
        prediction = self._predict(0)
        if prediction and prediction.warning:
            _log.warning("%s", prediction.warning)
        return prediction

    def _predict(self, instance: int) -> Prediction | None:
        handbook = self.campaign.handbook
        if handbook is None:
            return None
        celsius = handbook.temperature
        if celsius is None:
            celsius = max(self.corner(name).temperature for name in (NOMINAL, *self.corners))
        return predict(self.circuit(instance), handbook, celsius, self.simulation)

    @cached_property
    def _first_circuit(self) -> Circuit:
        """Most commands need it several times. With run-time inputs all instances share it."""
        return self._built(0, 0)

    def __getstate__(self) -> dict[str, object]:
        """Leave the circuit out of what is sent to workers, since it may be large."""
        return {name: value for name, value in vars(self).items() if name != "_first_circuit"}


def _swept_variants(study: Study) -> _SweptVariants:
    """Return a study for each combination of the swept values, checked as a design file's are."""
    if not isinstance(study.sweep, Mapping):
        raise InputError('sweep: is not a dict; write it like {"hardware.supply": ["5V", "12V"]}')
    campaign = {key: getattr(study.campaign, key) for key in study.campaign.model_fields_set}
    kept = {key: campaign.pop(key) for key in _NEEDING_A_UNIT if key in campaign}
    sections = {
        "energy": study.tuning,
        "hardware": study.hardware,
        "simulation": study.simulation,
        "campaign": campaign,
        "corners": dict(study.corners),
        "sweep": study.sweep,
    }
    swept = _SweptVariants()
    for name, changed in variants(sections):
        if "problem" in changed:
            raise InputError(
                "sweep.problem: only a design file can sweep the problem; "
                "in Python, give variants={name: Study(problem), …}"
            )
        with at(f"sweep, at {name}"):
            new = _Sections(**changed)
        unswept = kept.keys() - new.campaign.model_fields_set
        swept[name] = replace(
            study,
            hardware=new.hardware,
            tuning=new.energy,
            simulation=new.simulation,
            campaign=new.campaign.model_copy(update={key: kept[key] for key in unswept}),
            corners=new.corners,
            variants={},
            sweep={},
            origin=None,
        )
    return swept
