"""What the trials of a point add up to. The database does the adding, so memory stays flat."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from hopwire.campaigns.plan import FaultPlan, Point, yield_point
from hopwire.campaigns.statistics import CONFIDENCE, Interval, Tally, interim_analyses, interval
from hopwire.campaigns.store import Store
from hopwire.campaigns.survival import SURVIVED, UNSOLVED, criteria

SURVIVES, TOO_COSTLY, INVALID = "survives", "too-costly", "invalid"
"""The outcomes of a settled trial. The outcome of any other trial is its status."""

_OUTCOME = (
    f"CASE WHEN {SURVIVED} THEN '{SURVIVES}' WHEN valid THEN '{TOO_COSTLY}'"
    f" WHEN status = 'settled' THEN '{INVALID}' ELSE status END"
)
_SCORE_BINS = 2048
"""Scores are grouped this finely for an interval, which widens it by at most one bin each way."""


@dataclass(frozen=True, kw_only=True)
class PointSummary(Point):
    """The figures of one point.

    Counts are of trials. Shares and means are weighted by failure rate where the point tries every
    single fault. They leave out the trials that the solver failed on, and their intervals allow
    for any outcome of those.
    """

    trials: int
    """How many trials have been run."""
    valid: int
    """How many gave a valid answer."""
    survived: int
    """How many gave one that meets `min_quality` and `max_gap`."""
    solver_failed: int
    """How many the solver failed on."""
    statuses: dict[str, int]
    """How many ended with each `Status`."""
    outcomes: dict[str, float]
    """The share of each outcome among all trials, unsolved ones included."""
    valid_share: float | None
    """The share that gave a valid answer."""
    valid_ci: Interval
    """Its 95% confidence interval, as (low, high)."""
    survival: float | None
    """The share that survived."""
    survival_ci: Interval
    """Its confidence interval."""
    mean_quality: float | None
    """The mean q of the valid answers."""
    quality_ci: Interval | None
    """Its confidence interval."""
    worst_quality: float | None
    """The lowest q of a valid answer."""
    best_quality: float | None
    """The highest q of a valid answer."""
    worst_gap: float | None
    """The largest gap of a trial that survives. It is infinite if one misses an optimum of 0."""
    mean_conditional_quality: float | None
    """The mean conditional q, if the campaign works that out."""
    conditional_quality_ci: Interval | None
    """Its confidence interval."""

    @property
    def shown(self) -> bool:
        """Whether the point has no requirement of its own, or its whole interval meets it."""
        return self.require is None or self.implied or self.survival_ci[0] >= self.require


class Sample:
    """Some stored trials of one point, and statistics of SQL expressions over them."""

    def __init__(
        self, store: Store, number: int, limit: int | None = None, *, working: bool = False
    ) -> None:
        """Take the point's first `limit` trials, or with `working` those on boards that work."""
        points = store.points
        self.store, self.point = store, points[number]
        if limit is None:
            limit = self.point.planned
        self._parameters = {"point": number, "end": limit * len(points), **criteria(self.point)}
        self._all_trials = "trials t WHERE t.point = :point AND t.trial <= :end"

        self.works = "1"
        """Whether a trial's board works when new, in SQL, where the campaign has found that out."""
        if self.point.plan in (FaultPlan.EVERY, FaultPlan.POISSON):
            healthy = yield_point(points, number)
            self.works = (
                f"(SELECT {SURVIVED} FROM trials WHERE point = {healthy}"
                f" AND trial = t.board * {len(points)} + {healthy + 1})"
            )
        self._trials = f"{self._all_trials} AND {self.works}" if working else self._all_trials

    def select(self, columns: str, rest: str = "", beside: str = "") -> list[tuple[Any, ...]]:
        """Return rows of SQL expressions over the trials, which are called `t`."""
        return self._query(f"SELECT {columns} FROM {beside}{self._trials} {rest}")

    def share(self, hit: str, confidence: float = CONFIDENCE) -> tuple[float | None, Interval]:
        """Return the share of the solved trials that meet the condition `hit`, and its interval."""
        worst_mean, worst = self._tally(hit)
        solved_mean, best_mean, best = worst_mean, worst_mean, worst
        ((count, unsolved),) = self.select(f"COUNT(*), TOTAL({UNSOLVED})")
        if unsolved:
            best_mean, best = self._tally(f"{hit} OR {UNSOLVED}")
            solved_mean, _ = self._tally(hit, among=f"NOT {UNSOLVED}")
        if self._is_exhaustive(count):
            return solved_mean, (worst_mean or 0.0, best_mean or 0.0)
        if self._has_untried_faults():
            return solved_mean, (0.0, 1.0)
        return solved_mean, interval(worst, best, confidence)

    def mean(self, column: str, confidence: float) -> tuple[float | None, Interval | None]:
        """Return the mean of a column of q, where it is known, and its interval.

        The interval takes q to lie between 0 and 1, or as far out as it was seen.
        """
        ((low, high, count),) = self.select(
            f"MIN(0, MIN({column})), MAX(1, MAX({column})), COUNT(*)"
        )
        if low is None:
            return None, None
        span = float(high - low)
        score, tally = self._tally(f"({column} - ({low!r})) / {span!r}", f"{column} IS NOT NULL")
        mean = low + span * (score or 0.0)
        if self._is_exhaustive(count):
            return mean, (mean, mean)
        if self._has_untried_faults():
            return mean, (float(low), float(high))
        lower, upper = interval(tally, tally, confidence)
        return mean, (low + span * lower, low + span * upper)

    def _tally(self, score: str, among: str = "1") -> tuple[float | None, Tally]:
        """Return the weighted mean of a score, and its independent samples."""
        groups = self._query(
            "SELECT COUNT(*), w, MIN(wx / w), MAX(wx / w), TOTAL(wx)"
            f" FROM ({self._samples(score, f'{self._trials} AND {among}')})"
            f" GROUP BY w, CAST(wx / w * {_SCORE_BINS} AS INTEGER)"
        )
        ((max_weight,),) = self._query(
            f"SELECT MAX(w) FROM ({self._samples('0', self._all_trials)})"
        )
        count, weight, lowest, highest, total = np.array(groups, float).reshape(-1, 5).T
        mean = float(total.sum() / (count @ weight)) if groups else None
        return mean, Tally(count, weight, lowest, highest, max_weight or 1.0)

    def _samples(self, score: str, trials: str) -> str:
        """Return SQL for the weight `w` and the weighted score `wx` of each independent sample.

        Trials of one problem instance tend to fail together, so where there are several instances,
        those are the samples. With only one, the claim is about it, and its trials are the samples.
        """
        if self.point.instances > 1:
            sums = f"TOTAL(weight) AS w, TOTAL(weight * ({score})) AS wx"
            return f"SELECT {sums} FROM {trials} GROUP BY instance"
        return f"SELECT weight AS w, weight * ({score}) AS wx FROM {trials}"

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        return self.store.query(sql, **self._parameters)

    def _is_exhaustive(self, count: int) -> bool:
        """Tell whether `count` trials are all the cases that there are, and not a sample."""
        point = self.point
        return (
            point.plan in (FaultPlan.EVERY, FaultPlan.YIELD)
            and point.one_board
            and count == point.planned
        )

    def _has_untried_faults(self) -> bool:
        """Tell whether a run stopped partway down its list of faults, which is no random sample."""
        if self.point.plan is not FaultPlan.EVERY:
            return False
        ((count,),) = self._query(f"SELECT COUNT(*) FROM {self._all_trials}")
        return bool(count % self.point.universe)


def is_precise(store: Store, number: int, limit: int) -> bool:
    """Tell whether the first `limit` trials of a point give survival to its `precision`."""
    sample = Sample(store, number, limit)
    precision = sample.point.precision
    if not precision:
        return False
    _, confidence = interim_analyses(precision)
    _, (low, high) = sample.share(SURVIVED, confidence)
    return high - low <= 2 * precision


def summarise(store: Store, number: int) -> PointSummary:
    """Work out all the figures of one point."""
    sample = Sample(store, number)
    point = sample.point
    confidence = interim_analyses(point.precision)[1] if point.precision else CONFIDENCE
    statuses = dict(sample.select("status, COUNT(*)", "GROUP BY status"))
    weights = dict(sample.select(f"{_OUTCOME}, TOTAL(weight)", "GROUP BY 1"))
    ((valid, survived, worst, best),) = sample.select(
        f"TOTAL(valid), TOTAL({SURVIVED}), MIN(quality), MAX(quality)"
    )
    valid_share, valid_ci = sample.share("valid", confidence)
    survival, survival_ci = sample.share(SURVIVED, confidence)
    quality, quality_ci = sample.mean("quality", confidence)
    conditional, conditional_ci = sample.mean("conditional_quality", confidence)
    return PointSummary(
        **vars(point),
        trials=sum(statuses.values()),
        valid=int(valid),
        survived=int(survived),
        solver_failed=statuses.get("solver-failed", 0),
        statuses=statuses,
        outcomes={name: weight / sum(weights.values()) for name, weight in weights.items()},
        valid_share=valid_share,
        valid_ci=valid_ci,
        survival=survival,
        survival_ci=survival_ci,
        mean_quality=quality,
        quality_ci=quality_ci,
        worst_quality=worst,
        best_quality=best,
        worst_gap=_worst_gap(sample),
        mean_conditional_quality=conditional,
        conditional_quality_ci=conditional_ci,
    )


def _worst_gap(sample: Sample) -> float | None:
    # A valid trial has no gap if it misses an optimum of 0. A network's has an error instead.
    ((largest, unbounded),) = sample.select(
        "MAX(gap), TOTAL(gap IS NULL AND error IS NULL)", f"AND {SURVIVED}"
    )
    if unbounded:
        return inf
    return None if largest is None else float(largest)
