"""A campaign's results, read from its file alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest
from math import ceil, floor
from os import PathLike
from pathlib import Path

from hopwire.campaigns.criticality import Criticality, ranking
from hopwire.campaigns.facts import Versions
from hopwire.campaigns.plan import FaultPlan, yield_point
from hopwire.campaigns.reliability import Reliability
from hopwire.campaigns.result import AuditedTrial, AuditResult, Result
from hopwire.campaigns.sample import WORKS, BoardSample
from hopwire.campaigns.statistics import CONFIDENCE, Interval
from hopwire.campaigns.store import FAULT_ROWS, Store
from hopwire.campaigns.summary import PointSummary, summarise
from hopwire.campaigns.survival import SURVIVED, UNSOLVED, criteria
from hopwire.campaigns.tables import Table, point_table, trial_table
from hopwire.errors import InputError
from hopwire.faults.rates import FIT
from hopwire.notebook import formatted, html_table
from hopwire.outputs import RESULTS_FILE
from hopwire.settings import duration

_LARGEST_INTEGER = 2**63 - 1
"""SQLite takes no larger one, even in a search."""
_STEPS = 10_000
"""A notebook shows a share in steps of 0.01%."""


@dataclass(frozen=True, kw_only=True)
class Mission:
    """The reliability of one variant at one corner, over the campaign's mission."""

    conditions: str
    """The variant and the corner."""
    hours: float
    """The length of the mission."""
    reliability: float | None
    """The chance that a board which works when new still does at the end. None if none works."""
    reliability_ci: Interval
    """Its 95% confidence interval."""
    unsampled: float
    """The chance of more faults than were tried, which only the upper bound counts as surviving."""
    initial_yield: float | None
    """The share of boards that work when new."""
    yield_ci: Interval
    """Its 95% confidence interval."""
    require: float | None
    """The reliability that the whole interval must reach."""
    curve: Reliability
    """Call it with any hours for R(t) and its bounds."""

    @property
    def shown(self) -> bool:
        """Whether it has no requirement, or its whole interval meets it."""
        return self.require is None or self.reliability_ci[0] >= self.require


@dataclass(frozen=True, kw_only=True)
class Audit:
    """How many trials of a fast campaign ngspice solved again, and how they compare."""

    checked: int
    """How many trials ngspice solved."""
    disagreed: int
    """Marginal trials and mismatches together."""
    mismatched: int
    """Those on which the engines differ although a tiny change of the resistors does nothing."""
    disagreements: tuple[AuditedTrial, ...]
    """Each such trial, with what both engines gave."""
    unsolved: int
    """Trials on which ngspice failed, which are not among those checked."""
    fitted_models: tuple[str, ...] = ()
    """The vendors' op-amps that only ngspice ran. The fast engine ran a macromodel of each."""


class Results:
    """The stored trials of a campaign, and what they add up to.

    Nothing here builds a circuit, so any later version of Hopwire reads the same trials.
    """

    def __init__(self, store: Store) -> None:
        self.store = store

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "Results":
        """Open a campaign's folder, or the file in it. Raise `InputError` unless it is whole."""
        return cls(Store(Path(path) if Path(path).is_file() else Path(path, RESULTS_FILE)))

    @property
    def folder(self) -> Path:
        """Where its file is."""
        return self.store.path.parent if self.store.path else Path()

    @property
    def versions(self) -> Versions:
        """The versions of Hopwire and ngspice that made the trials, and the engine."""
        return self.store.facts.versions

    @property
    def complete(self) -> bool:
        """Whether the campaign ran to its end."""
        return self.store.facts.complete

    @cached_property
    def points(self) -> tuple[PointSummary, ...]:
        """The figures of each point."""
        return tuple(summarise(self.store, number) for number in range(len(self.store.points)))

    @cached_property
    def missions(self) -> tuple[Mission, ...]:
        """R(t) for each variant and corner, if the campaign has a mission."""
        return tuple(
            self._mission(number)
            for number, point in enumerate(self.points)
            if point.for_reliability and point.plan is FaultPlan.EVERY
        )

    @property
    def audit(self) -> Audit | None:
        """What ngspice made of a sample of the trials. None unless the fast engine ran them."""
        if self.versions.engine == "ngspice":
            return None
        audited = self.store.audited
        solved = [trial for trial in audited if trial.finding != AuditResult.UNSOLVED]
        differing = tuple(trial for trial in solved if trial.finding != AuditResult.AGREES)
        return Audit(
            checked=len(solved),
            disagreed=len(differing),
            mismatched=sum(trial.finding == AuditResult.MISMATCH for trial in differing),
            disagreements=differing,
            unsolved=len(audited) - len(solved),
            fitted_models=self.store.facts.fitted_models,
        )

    @property
    def shown(self) -> bool:
        """Whether every interval meets the campaign's `require`."""
        return all(point.shown for point in self.points) and all(m.shown for m in self.missions)

    def trials(self) -> Iterator[Result]:
        """Yield every trial, in order."""
        return self.store.trials()

    def trial_table(self) -> Table:
        """Return a row for each trial, as columns that ``pandas.DataFrame`` takes.

        They are those of `write_trials`, then the point's ``variant``, ``corner`` and ``count`` of
        faults, and one for each swept key. A score that a trial lacks is NaN.
        """
        return trial_table(self.store)

    def point_table(self) -> Table:
        """Return a row for each point, as columns that ``pandas.DataFrame`` takes.

        They are named as in a `PointSummary`, with one for each swept key. The interval of an
        estimate such as ``survival`` is in ``survival_low`` and ``survival_high``.
        """
        return point_table(self.points)

    def trial(self, number: int) -> Result:
        """Return one trial. Raise `InputError` if there is none of that number."""
        found = self.store.find(
            "point = :point AND trial = :number",
            order="trial",
            limit=1,
            point=(number - 1) % len(self.store.points),
            number=min(number, _LARGEST_INTEGER),
        )
        if found:
            return found[0]
        ((last,),) = self.store.query("SELECT MAX(trial) FROM trials")
        raise InputError(
            f"there is no trial {number}; the last is {last}, and `report` lists them all"
        )

    def worst(self, count: int) -> list[Result]:
        """Return the worst trials, beginning with the answers that are valid but wrong.

        Those do not survive, though nothing on the board shows it. The trials with no valid answer
        follow, and get half of the places if both kinds have enough. Survivors fill what is left.
        Within a kind, the lowest q comes first, and then the fewest faults.
        """
        wrong = self._lowest(f"valid AND NOT {SURVIVED}", count)
        invalid = self._lowest(f"NOT valid AND NOT {UNSOLVED}", max(count // 2, count - len(wrong)))
        failed = wrong[: count - len(invalid)] + invalid
        return failed + self._lowest(SURVIVED, count - len(failed))

    def criticality(self, point: int) -> list[Criticality]:
        """Rank the parts, the most critical first, at the point that has this index.

        Raises:
            InputError: The point does not try every single fault.
        """
        if self.points[point].plan is not FaultPlan.EVERY:
            raise InputError("this point does not try every fault; add one with every = true")
        return ranking(self.store, point)

    def _lowest(self, where: str, count: int) -> list[Result]:
        """Return the worst trials that meet an SQL condition, each under its point's criteria."""
        if count <= 0:
            return []
        order = f"quality, (SELECT COUNT(*) FROM {FAULT_ROWS}), trial"
        found = (
            trial
            for number, point in enumerate(self.store.points)
            for trial in self.store.find(
                f"point = :point AND {where}", order, count, point=number, **criteria(point)
            )
        )
        return nsmallest(count, found, key=lambda t: (t.quality or 0, len(t.injected), t.trial))

    def _repr_html_(self) -> str:
        total = sum(point.trials for point in self.points)
        title = f"Campaign: {total:,} trials, {self.versions.engine} engine"
        if not self.complete:
            title += ", unfinished"
        if self.audit and self.audit.mismatched:
            title += f", {self.audit.mismatched:,} contradicted by ngspice"
        rows = (
            (
                point.label_with_count,
                f"{point.trials:,}",
                f"{point.solver_failed:,}",
                formatted(point.mean_quality, ".4f"),
                *_estimate_cells(point.survival, point.survival_ci),
                None if point.implied else _requirement_text(point),
            )
            for point in self.points
        )
        header = "faults", "trials", "unsolved", "mean q", "survival", "95% interval", "required"
        html = html_table(title, rows, header, len(self.points))
        if not self.missions:
            return html
        missions = (
            (
                ", ".join(filter(None, [duration(mission.hours), mission.conditions])),
                *_estimate_cells(mission.reliability, mission.reliability_ci),
                _requirement_text(mission),
            )
            for mission in self.missions
        )
        columns = "mission", "R(t)", "95% interval", "required"
        return html + html_table("Reliability", missions, columns, len(self.missions))

    def _mission(self, first: int) -> Mission:
        """Return the mission whose points run from `first` up to that of the initial yield."""
        point, last = self.points[first], yield_point(self.points, first)
        confidence = 1 - (1 - CONFIDENCE) / (last - first)  # so that all intervals hold at once
        survival = []
        for number in range(first, last):
            boards = BoardSample(self.store, number, working=True)
            share, (low, high) = boards.share(WORKS, confidence)
            survival.append((share or 0.0, low, high))
        curve = Reliability(FIT * (point.fit or 0), point.mission or 0.0, tuple(survival))
        estimate, low, high = map(float, curve(curve.mission))
        initial_yield, yield_ci = BoardSample(self.store, last).share(WORKS)
        return Mission(
            conditions=point.conditions,
            hours=curve.mission,
            reliability=estimate if initial_yield else None,
            reliability_ci=(low, high) if initial_yield else (0.0, 1.0),
            unsampled=float(curve.tail(curve.mission)),
            initial_yield=initial_yield,
            yield_ci=yield_ci,
            require=point.require,
            curve=curve,
        )


def _estimate_cells(share: float | None, interval: Interval) -> tuple[str | None, str]:
    """Return a share that is never rounded up to 100%, and its interval rounded outwards."""
    low, high = floor(interval[0] * _STEPS) / _STEPS, ceil(interval[1] * _STEPS) / _STEPS
    if share is not None and share < 1:
        share = min(share, 1 - 1 / _STEPS)
    return formatted(share, ".2%"), f"{low:.2%} to {high:.2%}"


def _requirement_text(figures: PointSummary | Mission) -> str | None:
    if figures.require is None:
        return None
    return f"{100 * figures.require:g}%, {'shown' if figures.shown else 'not shown'}"
