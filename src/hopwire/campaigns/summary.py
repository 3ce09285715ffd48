"""What the trials of each point add up to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from hopwire.analysis.statistics import share_interval
from hopwire.campaigns.study import NOMINAL, Point, Study
from hopwire.campaigns.trial import Result
from hopwire.engines.trace import Status


@dataclass(frozen=True)
class PointSummary:
    """`survival` leaves out trials that the solver failed on; its interval allows for them."""

    fault: str
    on: str | None
    placement: str
    corner: str
    count: int
    trials: int
    valid: int
    solver_failed: int
    statuses: dict[str, int]
    mean_quality: float | None
    mean_conditional_quality: float | None
    survival: float | None
    survival_ci: tuple[float, float]

    @property
    def label(self) -> str:
        """The kind of fault and where it falls."""
        where = f"{self.fault} on {self.on} ({self.placement})" if self.on else "no faults"
        return where if self.corner == NOMINAL else f"{where}, {self.corner}"

    @property
    def valid_share(self) -> float | None:
        """Among the trials that the solver finished."""
        solved = self.trials - self.solver_failed
        return self.valid / solved if solved else None


def summarise(study: Study, results: Sequence[Result]) -> tuple[PointSummary, ...]:
    """One summary for each point."""
    return tuple(
        _summary(study, point, [result for result in results if result.point == index])
        for index, point in enumerate(study.points)
    )


def _summary(study: Study, point: Point, results: Sequence[Result]) -> PointSummary:
    least = study.campaign.min_quality
    instance = [result.instance for result in results]
    survived = [result.quality is not None and result.quality >= least for result in results]
    failed = [result.status is Status.SOLVER_FAILED for result in results]
    hits, unknown, trials = (
        np.bincount(instance, weights) * 1.0 for weights in (survived, failed, None)
    )
    solved = len(results) - sum(failed)
    return PointSummary(
        fault=point.faults.kind if point.faults else "none",
        on=point.faults.population if point.faults else None,
        placement=point.faults.placement if point.faults else "anywhere",
        corner=point.corner,
        count=point.count,
        trials=len(results),
        valid=sum(result.valid for result in results),
        solver_failed=sum(failed),
        statuses=dict(Counter(str(result.status) for result in results)),
        mean_quality=_mean([result.quality for result in results]),
        mean_conditional_quality=_mean([result.conditional_quality for result in results]),
        survival=sum(survived) / solved if solved else None,
        survival_ci=share_interval(hits, unknown, trials),
    )


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
