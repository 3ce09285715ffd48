"""A campaign's results, read from its file alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

from hopwire.analysis.reliability import Reliability
from hopwire.analysis.statistics import CONFIDENCE, Interval
from hopwire.campaigns.criticality import Criticality, ranking
from hopwire.campaigns.plan import Plan, yield_point
from hopwire.campaigns.store import Check, Finding, Store, Versions
from hopwire.campaigns.summary import PointSummary, Sample, summarise
from hopwire.campaigns.survival import SURVIVED, UNSOLVED
from hopwire.campaigns.trial import Result
from hopwire.errors import InputError
from hopwire.faults.rates import FIT
from hopwire.outputs import RESULTS_FILE


@dataclass(frozen=True)
class Mission:
    """R at the end of the mission under one set of conditions, and the whole curve."""

    conditions: str
    hours: float
    reliability: float | None
    """None if no board works when new."""
    reliability_ci: Interval
    unsampled: float
    initial_yield: float | None
    yield_ci: Interval
    require: float | None
    curve: Reliability

    @property
    def shown(self) -> bool:
        """Whether it is free of a requirement, or its interval meets it."""
        return self.require is None or self.reliability_ci[0] >= self.require


@dataclass(frozen=True)
class Audit:
    """How many trials ngspice solved again, and how they compare."""

    checked: int
    disagreed: int
    """Knife edges and mismatches together."""
    mismatched: int
    disagreements: tuple[Check, ...]
    unsolved: int
    """Trials on which ngspice failed, which are not among those checked."""


class Results:
    """Nothing here builds a circuit, so any later version of Hopwire gives the same figures."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "Results":
        """From a campaign's folder, or the file in it."""
        return cls(Store(Path(path) if Path(path).is_file() else Path(path, RESULTS_FILE)))

    @property
    def folder(self) -> Path:
        """Where its file is."""
        return self.store.path.parent if self.store.path else Path()

    @property
    def versions(self) -> Versions:
        """What made the trials."""
        return self.store.facts.versions

    @property
    def complete(self) -> bool:
        """Whether the campaign ran to its end."""
        return self.store.facts.complete

    @cached_property
    def points(self) -> tuple[PointSummary, ...]:
        """A summary of each."""
        return tuple(summarise(self.store, number) for number in range(len(self.store.points)))

    @cached_property
    def missions(self) -> tuple[Mission, ...]:
        """R(t) for each variant and corner, if the campaign has a mission."""
        starts = (
            k for k, p in enumerate(self.points) if p.for_reliability and p.plan is Plan.EVERY
        )
        return tuple(map(self._mission, starts))

    @property
    def audit(self) -> Audit | None:
        """That of a fast campaign."""
        if self.versions.engine == "ngspice":
            return None
        solved = [check for check in self.store.checks if check.finding != Finding.UNSOLVED]
        differing = tuple(check for check in solved if check.finding != Finding.AGREES)
        mismatched = sum(check.finding == Finding.MISMATCH for check in differing)
        unsolved = len(self.store.checks) - len(solved)
        return Audit(len(solved), len(differing), mismatched, differing, unsolved)

    @property
    def shown(self) -> bool:
        """Whether every interval meets the campaign's `require`."""
        return all(point.shown for point in self.points) and all(m.shown for m in self.missions)

    def trials(self) -> Iterator[Result]:
        """Every trial, in order."""
        return self.store.trials()

    def trial(self, number: int) -> Result:
        """One trial."""
        point = (number - 1) % len(self.store.points)
        where = "point = :point AND trial = :number"
        found = self.store.find(where, "trial", 1, point=point, number=min(number, 2**62))
        if found:
            return found[0]
        ((last,),) = self.store.query("SELECT MAX(trial) FROM trials")
        raise InputError(
            f"there is no trial {number}; the last is {last}, and `report` lists them all"
        )

    def worst(self, count: int) -> list[Result]:
        """Boards with no valid answer come first, and among equals those with the fewest faults."""
        order = "valid, quality, LENGTH(faults) - LENGTH(REPLACE(faults, ':', '')), trial"
        return self.store.find(f"NOT {UNSOLVED}", order, count)

    def criticality(self, point: int) -> list[Criticality]:
        """The parts of a point that tries every single fault, the most critical first."""
        if self.points[point].plan is not Plan.EVERY:
            raise InputError("this point does not try every fault; add one with every = true")
        return ranking(Sample(self.store, point))

    def _mission(self, first: int) -> Mission:
        point = self.points[first]
        new = yield_point(self.points, first)
        confidence = 1 - (1 - CONFIDENCE) / (new - first)  # so that all hold at once
        shares = (
            Sample(self.store, k, working=True).share(SURVIVED, confidence)
            for k in range(first, new)
        )
        hours = point.mission or 0.0
        curve = Reliability(
            FIT * (point.fit or 0), hours, tuple((mean or 0.0, *ends) for mean, ends in shares)
        )
        estimate, low, high = map(float, curve(hours))
        initial = self.points[new].survival, self.points[new].survival_ci
        return Mission(
            point.conditions,
            hours,
            estimate if initial[0] else None,
            (low, high) if initial[0] else (0.0, 1.0),
            float(curve.tail(hours)),
            *initial,
            point.require,
            curve,
        )
