"""When a trial survives: the one rule, in SQL for sums and in Python for single trials."""

from math import ceil

from hopwire.campaigns.plan import Point
from hopwire.campaigns.result import Result

_ROUNDING = 1e-12
"""A cost of 1.1 for an optimum of 1 is within 10%, though its gap rounds to a little more."""

SURVIVED = (
    "(valid AND quality >= :min_quality AND (:max_gap IS NULL OR IFNULL(gap <= :max_gap, 0)))"
)
OPTIMAL = "(valid AND IFNULL(gap <= 0, 0))"
UNSOLVED = "(status = 'solver-failed')"


def criteria(point: Point) -> dict[str, float | None]:
    """Return the parameters that `SURVIVED` needs for the trials of a point."""
    max_gap = None if point.max_gap is None else point.max_gap + _ROUNDING
    return {"min_quality": point.min_quality, "max_gap": max_gap}


def survivors_needed(point: Point) -> int:
    """Return how many of a board's trials must survive for it to work."""
    return least_count(point.min_share or 1, point.problems_per_board)


def least_count(share: float, among: int) -> int:
    """Return the least whole number that is at least a share of a count."""
    return ceil(share * among * (1 - _ROUNDING))


def survived(trial: Result, point: Point) -> bool:
    """Tell whether a trial gave a valid answer that is good enough for its point."""
    return is_good_enough(trial.quality, trial.gap, point.min_quality, point.max_gap)


def is_good_enough(
    quality: float | None, gap: float | None, min_quality: float, max_gap: float | None
) -> bool:
    """Tell whether an answer's scores meet the limits. An invalid answer has no scores."""
    if quality is None or quality < min_quality:
        return False
    if max_gap is None:
        return True
    return gap is not None and gap <= max_gap + _ROUNDING
