"""The points of a campaign. Their trials are never listed, since each follows from its number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from math import ceil
from typing import TypeVar

from hopwire.arrays import Ints
from hopwire.campaigns.reliability import faults_to_try
from hopwire.campaigns.study import NOMINAL, Study
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.ratings import RATING_KEYS, as_bought, stated_ratings
from hopwire.devices.parts import ROOM_TEMPERATURE
from hopwire.draws import Draws
from hopwire.errors import InputError, at
from hopwire.faults.rates import FIT
from hopwire.faults.sampling import MIXED, RandomFaults
from hopwire.faults.universe import Universe
from hopwire.settings import duration

Index = TypeVar("Index", int, Ints)

_EVERY_FAULT = RandomFaults(every=True)


class FaultPlan(StrEnum):
    """How a point's trials get their faults. Stored results hold these values."""

    COUNT = "count"
    """A given number, each on a part of its own."""
    EVERY = "every"
    """Every single fault in turn."""
    MISSION = "mission"
    """All that a given time brings."""
    YIELD = "yield"
    """None at all, which tells which boards work when new."""
    POISSON = "strikes"
    """A given number of independent picks, for one term of R(t)."""


@dataclass(frozen=True, kw_only=True)
class Point:
    """A row of a campaign's table: a variant at a corner, with one kind and count of faults."""

    variant: str
    """The name of its variant of the design, if there is a sweep."""
    corner: str
    """The name of its corner."""
    instances: int
    """How many problems its trials take in turn."""
    min_quality: float
    """The least q with which a trial survives."""
    planned: int
    """How many trials it is to have."""
    max_gap: float | None = None
    """The largest gap with which a trial survives."""
    problems_per_board: int = 1
    """How many trials in a row share a board and its faults, each with another problem."""
    min_share: float | None = None
    """The share of its trials that must survive for a board to work, if boards take problems."""
    plan: FaultPlan = FaultPlan.COUNT
    """How its trials get their faults: count, every, mission, yield, or strikes for R(t)."""
    fault: str = "none"
    """The kind of its faults."""
    on: str | None = None
    """The class of parts that they fall on."""
    placement: str = "anywhere"
    """Where they may fall."""
    value: float | str | None = None
    """The size of each."""
    count: int | None = 0
    """How many faults each trial has, unless a mission decides that."""
    mission: float | None = None
    """In hours."""
    fit: float | None = None
    """The total rate of the faults that it draws from, if they have rates."""
    own_rates: bool = False
    """Whether the design gives or predicts any rates in place of the illustrative ones."""
    precision: float | None = None
    """The half-width of the interval at which it may stop early."""
    require: float | None = None
    """The survival that its whole interval must reach."""
    universe: int = 0
    """How many faults it goes through, if it tries every single one."""
    one_board: bool = False
    """Whether boards are all alike, so that going through the faults once is exact."""
    for_reliability: bool = False
    """Whether it gives a term of R(t)."""
    implied: bool = False
    """Whether it is there for R(t) alone, so that no requirement holds for it by itself."""

    def board(self, index: Index) -> Index:
        """Return the board of one of its trials. Both count from 0."""
        if self.plan is FaultPlan.EVERY and self.one_board:
            return 0 * index
        return index // self.problems_per_board

    def instance(self, index: int) -> int:
        """Return the problem of one of its trials. Both count from 0."""
        return index % self.instances

    @property
    def planned_boards(self) -> int:
        """How many boards it is to try, if each has its own draw."""
        return self.planned // self.problems_per_board

    @property
    def is_about_one_board(self) -> bool:
        """Whether it gives many problems to a single healthy board, and says nothing of others."""
        return self.problems_per_board > 1 and self.planned_boards == 1 and self.count == 0

    @property
    def conditions(self) -> str:
        """Its variant and its corner, where it has them."""
        names = [self.variant] if self.corner == NOMINAL else [self.variant, self.corner]
        return ", ".join(name for name in names if name)

    @property
    def label(self) -> str:
        """Its faults and its conditions, but not its count."""
        faults = self._faults_label()
        return f"{faults}, {self.conditions}" if self.conditions else faults

    @property
    def label_with_count(self) -> str:
        """Its label, with its count of faults where that tells it from other points."""
        if self.plan in (FaultPlan.COUNT, FaultPlan.POISSON) and self.on:
            return f"{self.count} × {self.label}"
        return self.label

    def _faults_label(self) -> str:
        kind = self.fault if self.value is None else f"{self.fault}={self.value}"
        on = "" if self.on == "all" else f" on {self.on}"
        match self.plan:
            case FaultPlan.COUNT:
                return f"{kind}{on}, placement {self.placement}" if self.on else "no faults"
            case FaultPlan.EVERY:
                return (
                    f"every single fault{on}" if kind == MIXED else f"every single {kind} fault{on}"
                )
            case FaultPlan.MISSION:
                return f"the faults{on} of {duration(self.mission or 0)}"
            case FaultPlan.YIELD:
                return "no faults (initial yield)"
            case FaultPlan.POISSON:
                return "mixed, for R(t)"


@dataclass(frozen=True)
class Task:
    """A point, with what it takes to run its trials."""

    point: Point
    study: Study
    faults: RandomFaults | None = None


def tasks(study: Study) -> list[Task]:
    """Return every point, for each variant and corner. Raise `InputError` if one cannot be run."""
    return [task for name, design in study.designs.items() for task in _of_design(name, design)]


def yield_point(points: Sequence[Point], number: int) -> int:
    """Return the point that runs the boards of an `EVERY` or `POISSON` point without faults."""
    return next(k for k in range(number, len(points)) if points[k].plan is FaultPlan.YIELD)


def trial_number(point: int, index: Index, points: int) -> Index:
    """Return a trial's number. The points take turns, so that more trials renumber none."""
    return index * points + point + 1


def _of_design(name: str, study: Study) -> Iterator[Task]:
    campaign, circuit = study.campaign, study.circuit()
    if campaign.max_gap is not None and not circuit.has_gap:
        raise InputError(f"campaign.max_gap: a {circuit.problem.kind} has no gap; use min_quality")
    for key in ("problems_per_board", "min_share"):
        if key in campaign.model_dump(exclude_defaults=True) and not study.hardware.inputs:
            raise InputError(
                f"campaign.{key}: a board without run-time inputs solves only one problem; "
                "add inputs = { bits = 8 } to [hardware], or remove it"
            )
    # Trying the tolerances, rates and ratings once finds any designator that is not on the board.
    with at("campaign.tolerance"):
        campaign.varied(circuit, Draws())
    if campaign.rates:
        with at("campaign.rates"):
            Universe.of_rates(circuit, campaign.rates)
    for table, key in RATING_KEYS.items():
        if getattr(study.hardware, key):
            stated_ratings(as_bought(circuit), table)
    for corner in dict.fromkeys([NOMINAL, *study.corners]):
        yield from _at_corner(name, study, circuit, corner)


def _at_corner(name: str, study: Study, circuit: Circuit, corner: str) -> list[Task]:
    campaign = study.campaign
    parts_drift = study.corner(corner).temperature != ROOM_TEMPERATURE
    per_board = min(campaign.problems_per_board, study.instances) if study.shares_boards else 1
    base = Point(
        variant=name,
        corner=corner,
        instances=study.instances,
        min_quality=campaign.min_quality,
        max_gap=campaign.max_gap,
        problems_per_board=per_board,
        min_share=campaign.min_share if study.shares_boards else None,
        planned=_in_whole_rounds(campaign.trials, per_board),
        precision=campaign.precision,
        require=campaign.require,
        own_rates=bool(campaign.rates or campaign.handbook),
        one_board=not (parts_drift or study.instances > 1 or campaign.boards_differ(circuit)),
    )
    found = [
        Task(point, study, faults)
        for faults in campaign.faults
        for point in _points(base, study, circuit, faults)
    ]
    if campaign.mission:
        found = [task for task in found if task.faults != _EVERY_FAULT]  # R(t) brings its own
        found += _for_reliability(base, study, circuit, campaign.mission)

    # These points count only the boards that work when new, so each board also runs without faults.
    paired = [t.point for t in found if t.point.plan in (FaultPlan.EVERY, FaultPlan.POISSON)]
    if paired:
        trials = max([base.planned, *(point.planned for point in paired if not point.one_board)])
        found.append(
            Task(replace(base, plan=FaultPlan.YIELD, planned=trials, precision=None), study)
        )
    return found or [Task(base, study)]


def _for_reliability(base: Point, study: Study, circuit: Circuit, hours: float) -> Iterator[Task]:
    """Yield a point for each count of faults that a mission may well bring, from 1."""
    (single,) = _points(base, study, circuit, _EVERY_FAULT)
    implied = _EVERY_FAULT not in study.campaign.faults
    single = replace(single, for_reliability=True, implied=implied, mission=hours)
    yield Task(single, study, _EVERY_FAULT)
    for count in range(2, 1 + faults_to_try(FIT * (single.fit or 0) * hours)):
        point = replace(
            single,
            plan=FaultPlan.POISSON,
            count=count,
            planned=base.planned,
            one_board=False,
            implied=True,
        )
        yield Task(point, study, _EVERY_FAULT)


def _points(base: Point, study: Study, circuit: Circuit, faults: RandomFaults) -> Iterator[Point]:
    universe = study.universe(faults, circuit=circuit)
    places = min(circuit.problem.shape) if faults.placement == "paper" else universe.parts
    most = max(faults.counts, default=1)
    if most > places:
        raise InputError(
            f"campaign.faults: {most} {faults.kind} faults do not fit in the {places} places on "
            f"{faults.population!r}; {'lower the count' if places else 'choose other parts'}"
        )
    point = replace(
        base,
        fault=faults.kind,
        on=faults.population,
        placement=faults.placement,
        value=faults.value,
        fit=float(universe.fit.sum()) if faults.kind == MIXED else None,
    )
    for count in faults.counts:
        yield replace(point, count=count)
    if faults.mission:
        yield replace(point, plan=FaultPlan.MISSION, count=None, mission=faults.mission)
    if faults.every:
        size = len(universe)
        one_round = size * base.problems_per_board
        planned = one_round if base.one_board else _in_whole_rounds(base.planned, one_round)
        yield replace(
            point, plan=FaultPlan.EVERY, count=1, planned=planned, universe=size, precision=None
        )


def _in_whole_rounds(trials: int, one_round: int) -> int:
    return one_round * ceil(trials / one_round)
