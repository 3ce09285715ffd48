"""How good a valid answer is."""

import numpy as np

from hopwire.problems.problem import Problem, Reference

_ROUNDING = 16 * np.finfo(float).eps
"""Two sums of the same costs in different orders may differ by about this share."""


def quality(problem: Problem, cost: float, reference: Reference) -> float:
    """Return q (Eq. 15), which is 1 at the optimum and 0 at the average of all answers.

    It is also 1 if all answers cost the same.
    """
    span = reference.average - reference.optimum
    if _same(cost, reference.optimum) or abs(span) <= _ROUNDING * problem.magnitude:
        return 1.0
    return (reference.average - cost) / span


def gap(problem: Problem, cost: float, optimum: float) -> float | None:
    """Return how much worse than the optimum a cost is, as a share of it, or None if that is 0."""
    if _same(cost, optimum):
        return 0.0
    if optimum == 0:
        return None
    return problem.sign * (cost - optimum) / abs(optimum)


def _same(one: float, other: float) -> bool:
    return bool(abs(one - other) <= _ROUNDING * max(abs(one), abs(other)))
