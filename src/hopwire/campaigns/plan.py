"""The points of a campaign. Their trials are never listed: each follows from its number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TypeVar

from hopwire.analysis.reliability import faults_to_try
from hopwire.arrays import Ints
from hopwire.campaigns.study import NOMINAL, Study
from hopwire.circuits.circuit import ROOM_TEMPERATURE, Circuit
from hopwire.draws import Draws
from hopwire.errors import InputError, at
from hopwire.faults.rates import FIT
from hopwire.faults.sampling import MIXED, RandomFaults
from hopwire.faults.universe import Universe
from hopwire.settings import duration

Index = TypeVar("Index", int, Ints)


class Plan(StrEnum):
    """How a point's trials get their faults."""

    COUNT = "count"
    EVERY = "every"
    MISSION = "mission"
    YIELD = "yield"
    """None: it tells which boards work when new."""
    STRIKES = "strikes"


@dataclass(frozen=True, kw_only=True)
class Point:
    """One row of a campaign's table, with all that its trials need to be summed up."""

    variant: str
    corner: str
    instances: int
    min_quality: float
    planned: int
    max_gap: float | None = None
    plan: Plan = Plan.COUNT
    fault: str = "none"
    on: str | None = None
    placement: str = "anywhere"
    value: float | str | None = None
    count: int | None = 0
    mission: float | None = None
    """In hours."""
    fit: float | None = None
    """Of all the faults that it draws from, if they have rates."""
    own_rates: bool = False
    precision: float | None = None
    require: float | None = None
    universe: int = 0
    """How many faults an `EVERY` point goes through."""
    one_board: bool = False
    """Whether boards are all alike, so that going through the faults once is exact."""
    for_reliability: bool = False
    implied: bool = False
    """Whether it is there for R(t) alone, so that no requirement holds for it by itself."""

    def board(self, index: Index) -> Index:
        """The board of one of its trials, both counted from 0."""
        return 0 * index if self.plan is Plan.EVERY and self.one_board else index

    @property
    def conditions(self) -> str:
        """Its variant and its corner, where it has them."""
        return ", ".join(filter(None, (self.variant, self.corner * (self.corner != NOMINAL))))

    @property
    def label(self) -> str:
        """Its faults and its conditions, but not its count."""
        kind = self.fault if self.value is None else f"{self.fault}={self.value}"
        on = f" on {self.on}" * (self.on != "all")
        faults = {
            Plan.COUNT: f"{kind}{on}, placement {self.placement}" if self.on else "no faults",
            Plan.EVERY: f"every single {f'{kind} ' * (kind != MIXED)}fault{on}",
            Plan.MISSION: f"the faults{on} of {duration(self.mission or 0)}",
            Plan.YIELD: "no faults (initial yield)",
            Plan.STRIKES: "mixed, for R(t)",
        }
        return ", ".join(filter(None, (faults[self.plan], self.conditions)))


@dataclass(frozen=True)
class Task:
    """A point, with what it takes to run its trials."""

    point: Point
    study: Study
    faults: RandomFaults | None = None


def tasks(study: Study) -> list[Task]:
    """Every point, for each variant and each corner. Whatever cannot be run is refused here."""
    return [task for name, design in study.designs.items() for task in _of_design(name, design)]


def yield_point(points: Sequence[Point], number: int) -> int:
    """The point that runs the boards of an `EVERY` or `STRIKES` point without faults."""
    return next(k for k in range(number, len(points)) if points[k].plan is Plan.YIELD)


def trial_number(point: int, index: Index, points: int) -> Index:
    """Trials are numbered from 1 across the points, so that more of them renumber none."""
    return index * points + point + 1


def _of_design(name: str, study: Study) -> Iterator[Task]:
    campaign, circuit = study.campaign, study.circuit()
    if campaign.max_gap is not None and circuit.feeds_forward:
        raise InputError("campaign.max_gap: a network has no gap; use min_quality")
    with at("campaign.tolerance"):
        campaign.varied(circuit, Draws())
    if campaign.rates:
        with at("campaign.rates"):
            Universe.of_rates(circuit, campaign.rates)
    for corner in dict.fromkeys([NOMINAL, *study.corners]):
        yield from _at_corner(name, study, circuit, corner)


def _at_corner(name: str, study: Study, circuit: Circuit, corner: str) -> list[Task]:
    campaign = study.campaign
    warm = study.corner(corner).temperature != ROOM_TEMPERATURE
    base = Point(
        variant=name,
        corner=corner,
        instances=study.instances,
        min_quality=campaign.min_quality,
        max_gap=campaign.max_gap,
        planned=campaign.trials,
        precision=campaign.precision,
        require=campaign.require,
        own_rates=bool(campaign.rates),
        one_board=not (warm or study.instances > 1 or campaign.matters(circuit)),
    )
    found = [
        Task(point, study, faults)
        for faults in campaign.faults
        for point in _points(base, study, circuit, faults)
    ]
    if campaign.mission:
        every = RandomFaults(every=True)
        found = [task for task in found if task.faults != every]
        (single,) = _points(base, study, circuit, every)
        implied = every not in campaign.faults
        single = replace(single, for_reliability=True, implied=implied, mission=campaign.mission)
        found.append(Task(single, study, every))
        for count in range(2, 1 + faults_to_try(FIT * (single.fit or 0) * campaign.mission)):
            point = replace(single, plan=Plan.STRIKES, count=count, planned=campaign.trials)
            point = replace(point, one_board=False, implied=True)
            found.append(Task(point, study, every))
    paired = [task.point for task in found if task.point.plan in (Plan.EVERY, Plan.STRIKES)]
    if paired:
        boards = max(
            campaign.trials, *(1 if point.one_board else point.planned for point in paired)
        )
        found.append(Task(replace(base, plan=Plan.YIELD, planned=boards, precision=None), study))
    return found or [Task(base, study)]


def _points(base: Point, study: Study, circuit: Circuit, faults: RandomFaults) -> Iterator[Point]:
    with at("campaign.rates"):
        universe = faults.universe(circuit, study.campaign.rates)
    places = min(circuit.problem.shape) if faults.placement == "paper" else universe.parts
    if (most := max(faults.counts, default=1)) > places:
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
    yield from (replace(point, count=count) for count in faults.counts)
    if faults.mission:
        yield replace(point, plan=Plan.MISSION, count=None, mission=faults.mission)
    if faults.every:
        size = len(universe)
        planned = size if base.one_board else size * -(-base.planned // size)
        yield replace(
            point, plan=Plan.EVERY, count=1, planned=planned, universe=size, precision=None
        )
