"""What the trials of a point add up to. The database does the adding, so memory stays flat."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hopwire.analysis.statistics import CONFIDENCE, Interval, Tally, interval, looks
from hopwire.campaigns.plan import Plan, Point, yield_point
from hopwire.campaigns.store import Store

SURVIVED = "(t.valid AND t.quality >= :least)"
UNSOLVED = "(t.status = 'solver-failed')"


@dataclass(frozen=True, kw_only=True)
class PointSummary(Point):
    """Shares leave out the trials that the solver failed on, and their intervals allow for them."""

    trials: int
    valid: int
    survived: int
    solver_failed: int
    statuses: dict[str, int]
    valid_share: float | None
    valid_ci: Interval
    survival: float | None
    survival_ci: Interval
    mean_quality: float | None
    quality_ci: Interval | None
    worst_quality: float | None
    best_quality: float | None
    mean_conditional_quality: float | None
    conditional_quality_ci: Interval | None

    @property
    def shown(self) -> bool:
        """Whether it is free of a requirement, or its interval meets it. R(t) is judged whole."""
        return self.require is None or self.implied or self.survival_ci[0] >= self.require


class Sample:
    """The trials of one point, or its first `limit`, or only those on boards that work when new."""

    def __init__(
        self, store: Store, number: int, limit: int | None = None, *, working: bool = False
    ) -> None:
        points = store.points
        self.store, self.point = store, points[number]
        self._limit = self.point.planned if limit is None else limit
        self._values = {
            "point": number,
            "end": self._limit * len(points),
            "least": self.point.min_quality,
        }
        self._rows = "trials t WHERE t.point = :point AND t.trial <= :end"
        self.works = "1"
        """Whether a trial's board works when new, in SQL, where the campaign has found that out."""
        if self.point.plan in (Plan.EVERY, Plan.STRIKES):
            new = yield_point(points, number)
            self.works = (
                f"(SELECT valid AND quality >= :least FROM trials WHERE point = {new}"
                f" AND trial = t.board * {len(points)} + {new + 1})"
            )
        self._rows += f" AND {self.works}" * working

    def select(self, columns: str, rest: str = "", beside: str = "") -> list[tuple[Any, ...]]:
        """Rows of SQL expressions over the trials `t`."""
        return self.store.query(
            f"SELECT {columns} FROM {beside}{self._rows} {rest}", **self._values
        ).fetchall()

    def tally(self, score: str, among: str = "1") -> Tally:
        """The sums of an SQL expression."""
        factors = "1", "weight", f"({score})", f"({score}) * ({score})"
        sums = ", ".join(f"SUM(weight * {factor})" for factor in factors)
        rows = self.select(sums, f"AND {among} GROUP BY instance")
        w, ww, wx, wxx = np.array(rows, float).reshape(-1, 4).T
        return Tally(w, ww, wx, wxx, many=self.point.instances > 1)

    def share(self, hit: str, confidence: float = CONFIDENCE) -> tuple[float | None, Interval]:
        """How many trials meet a condition, with its interval."""
        least = most = solved = self.tally(hit)
        ((count, unsolved),) = self.select(f"COUNT(*), TOTAL({UNSOLVED})")
        if unsolved:
            most, solved = self.tally(f"{hit} OR {UNSOLVED}"), self.tally(hit, f"NOT {UNSOLVED}")
        if self._is_whole(count):
            return solved.mean, (least.mean or 0.0, most.mean or 0.0)
        return solved.mean, interval(least, most, confidence)

    def mean(self, column: str, confidence: float) -> tuple[float | None, Interval | None]:
        """Of a q, where it is known. The interval takes q to lie in 0..1, or as far out as seen."""
        ((low, high, count),) = self.select(
            f"MIN(0, MIN({column})), MAX(1, MAX({column})), COUNT(*)"
        )
        if low is None:
            return None, None
        tally = self.tally(
            f"({column} - ({low!r})) / {float(high - low)!r}", f"{column} IS NOT NULL"
        )
        mean = tally.mean or 0.0
        ends = (mean, mean) if self._is_whole(count) else interval(tally, tally, confidence)
        mean, lower, upper = (low + (high - low) * x for x in (mean, *ends))
        return mean, (lower, upper)

    def _is_whole(self, count: int) -> bool:
        """Whether these are all the cases that there are, and not a sample of them."""
        point = self.point
        return point.plan in (Plan.EVERY, Plan.YIELD) and point.one_board and count == point.planned


def is_precise(store: Store, number: int, limit: int) -> bool:
    """Whether the first `limit` trials of a point give survival to the precision asked for."""
    sample = Sample(store, number, limit)
    if not (precision := sample.point.precision):
        return False
    low, high = sample.share(SURVIVED, looks(precision)[1])[1]
    return high - low <= 2 * precision


def summarise(store: Store, number: int) -> PointSummary:
    """Everything about one point."""
    sample = Sample(store, number)
    point = sample.point
    confidence = looks(point.precision)[1] if point.precision else CONFIDENCE
    statuses = dict(sample.select("status, COUNT(*)", "GROUP BY status"))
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
        valid_share=valid_share,
        valid_ci=valid_ci,
        survival=survival,
        survival_ci=survival_ci,
        mean_quality=quality,
        quality_ci=quality_ci,
        worst_quality=worst,
        best_quality=best,
        mean_conditional_quality=conditional,
        conditional_quality_ci=conditional_ci,
    )
