"""How the scores of a point's trials are distributed. Only the store is read, a page at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from hopwire.arrays import Floats
from hopwire.campaigns.results import Results
from hopwire.campaigns.store import Store
from hopwire.campaigns.survival import SURVIVED, criteria
from hopwire.errors import InputError

SCORE_UNITS = {"margin": "", "settling_time": "s", "power": "W", "error": ""}
"""The scores that move by degrees from board to board, and the unit of each."""
PERCENTILES = (1, 5, 50, 95, 99)

_BINS = 40
_FINE_BINS = _BINS * 2048
"""Percentiles are read from this many bins, so that no trial needs to be kept."""
_ROWS_IN_MEMORY = 20_000
_ROUNDING = 1e-9
"""A sum of weights that is short of a percentile by this share of it has reached it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Distribution:
    """One score over the trials of a point that have it.

    Where the point tries every single fault, a trial counts by the failure rate of its fault.
    """

    score: str
    """``margin``, ``settling_time``, ``power``, or a network's ``error``."""
    unit: str
    """``s``, ``W``, or nothing for a share."""
    trials: int
    """How many trials have the score."""
    missing: int
    """How many have none, such as those that never settled."""
    mean: float
    """The mean."""
    sigma: float
    """The standard deviation."""
    least: float
    """The lowest value."""
    most: float
    """The highest value."""
    percentiles: dict[int, float]
    """The 1st, 5th, 50th, 95th and 99th. Each is at most 1/80,000 of the range too high."""
    edges: Floats = field(repr=False)
    """The edges of the histogram's bins, which are all equal if the score never varies."""
    survived: Floats = field(repr=False)
    """For each bin, the share of all `trials` that lie in it and survived."""
    failed: Floats = field(repr=False)
    """The same for those that failed."""


def chosen_point(store: Store, point: int | None) -> int:
    """Return the index of a point. By default it is the first without faults, or else the first."""
    points = store.points
    if point is None:
        return next((number for number, own in enumerate(points) if own.count == 0), 0)
    if not 0 <= point < len(points):
        raise InputError(f"there is no point {point}; give one from 0 to {len(points) - 1}")
    return point


def distributions(results: Results, point: int | None = None) -> dict[str, Distribution]:
    """Return the distributions of the margin, the settling time and the power over a point.

    Nothing is simulated, and the memory does not grow with the number of trials.

    Args:
        results: The campaign's results.
        point: The index of the point. By default, the first that has no faults.

    Returns:
        Each score that any trial has, by its name. A network has `error` and `power`.

    Raises:
        InputError: There is no such point.

    Example:
        >>> margin = hw.distributions(results)["margin"]
        >>> margin.trials, margin.percentiles[5] > 0.4
        (20, True)
    """
    store = results.store
    number = chosen_point(store, point)
    ranges = ", ".join(f"MIN({score}), MAX({score})" for score in SCORE_UNITS)
    ((trials, last, *ends),) = store.query(
        f"SELECT COUNT(*), MAX(trial), {ranges} FROM trials WHERE point = :point", point=number
    )
    histograms = {
        score: _Histogram(least, most)
        for score, least, most in zip(SCORE_UNITS, ends[::2], ends[1::2], strict=True)
        if least is not None
    }
    for page in _pages(store, number, list(histograms), last):
        _, weights, survived, *columns = page.T
        for histogram, values in zip(histograms.values(), columns, strict=True):
            histogram.add(values, weights, survived)
    return {score: histogram.summary(score, trials) for score, histogram in histograms.items()}


def _pages(store: Store, number: int, scores: list[str], last: int) -> Iterator[Floats]:
    """Yield rows of a trial's number, its weight, whether it survived, and its scores or NaN."""
    columns = ", ".join(["trial", "weight", f"IFNULL({SURVIVED}, 0)", *scores])
    sql = (
        f"SELECT {columns} FROM trials WHERE point = :point AND trial > :after AND trial <= :last "
        f"ORDER BY trial LIMIT {_ROWS_IN_MEMORY}"
    )
    limits, after = criteria(store.points[number]), 0
    while rows := store.query(sql, point=number, after=after, last=last, **limits):
        yield np.array(rows, float)
        after = rows[-1][0]


class _Histogram:
    """The running sums of one score, whose range is known beforehand."""

    def __init__(self, least: float, most: float) -> None:
        self.least, self.most = least, most
        self.trials = 0
        self.survived, self.failed = np.zeros((2, _FINE_BINS))
        self.highest = np.full(_FINE_BINS, least)
        # The moments are taken about the least value, so that a tiny spread is not rounded away.
        self.first_moment = self.second_moment = 0.0

    def add(self, values: Floats, weights: Floats, survived: Floats) -> None:
        known = ~np.isnan(values)
        values, weights, survived = values[known], weights[known], survived[known]
        above = values - self.least
        place = above / ((self.most - self.least) or 1.0)
        bins = (place * _FINE_BINS).astype(int).clip(0, _FINE_BINS - 1)
        self.trials += len(values)
        self.survived += np.bincount(bins, weights * survived, _FINE_BINS)
        self.failed += np.bincount(bins, weights * (1 - survived), _FINE_BINS)
        np.maximum.at(self.highest, bins, values)
        self.first_moment += float(weights @ above)
        self.second_moment += float(weights @ above**2)

    def summary(self, score: str, all_trials: int) -> Distribution:
        below = np.cumsum(self.survived + self.failed)
        total = float(below[-1])
        mean_above = self.first_moment / total
        places = np.searchsorted(below, np.array(PERCENTILES) / 100 * total * (1 - _ROUNDING))
        return Distribution(
            score=score,
            unit=SCORE_UNITS[score],
            trials=self.trials,
            missing=max(all_trials - self.trials, 0),
            mean=self.least + mean_above,
            sigma=max(self.second_moment / total - mean_above**2, 0.0) ** 0.5,
            least=self.least,
            most=self.most,
            percentiles=dict(zip(PERCENTILES, self.highest[places].tolist(), strict=True)),
            edges=np.linspace(self.least, self.most, _BINS + 1),
            survived=self.survived.reshape(_BINS, -1).sum(axis=1) / total,
            failed=self.failed.reshape(_BINS, -1).sum(axis=1) / total,
        )
