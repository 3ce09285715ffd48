"""Confidence intervals for trials that may have weights, and may share a problem instance."""

from dataclasses import dataclass, replace
from math import ceil, log2

import numpy as np
from scipy.special import betaincinv

from hopwire.arrays import Floats

CONFIDENCE = 0.95

Interval = tuple[float, float]


@dataclass(frozen=True)
class Tally:
    """Sums over the trials of each instance, of a weight w and a score x between 0 and 1.

    Trials of one instance tend to fail together, so where a campaign has `many` instances, those
    are the independent samples. With only one, the claim is about it, and its trials are.
    """

    w: Floats
    ww: Floats
    wx: Floats
    wxx: Floats
    many: bool

    @property
    def mean(self) -> float | None:
        """The weighted mean, if there is a trial."""
        return float(self.wx.sum() / self.w.sum()) if self.w.sum() else None

    def lower(self, tail: float) -> float:
        """Gaffke's bound for the mean, which holds with no spread among the samples too.

        It is a quantile of their mean under Dirichlet weights, with a sample of 0 added. A beta
        distribution of the same mean and variance stands for that. For samples of 0 and 1 it is
        the bound of Clopper and Pearson. Unequal weights count as fewer samples, by Kish's rule.
        """
        if (total := self.wx.sum()) <= 0:
            return 0.0
        weight = self.w.sum()
        n = weight**2 / np.sum(self.w**2 if self.many else self.ww)
        squares = np.sum(self.wx**2 / self.w if self.many else self.wxx)
        mean, square = np.array([total, squares]) / weight * n / (n + 1)
        size = mean * (1 - mean) * (n + 2) / (square - mean**2) - 1
        return float(betaincinv(mean * size, (1 - mean) * size, tail))

    def upper(self, tail: float) -> float:
        """The same from above."""
        misses = np.where(self.wx < self.w * (1 - 1e-12), self.w - self.wx, 0)
        return 1 - replace(self, wx=misses, wxx=misses - self.wx + self.wxx).lower(tail)


def interval(least: Tally, most: Tally, confidence: float = CONFIDENCE) -> Interval:
    """For a mean, from tallies that give each unknown trial the lowest score, and the highest."""
    tail = (1 - confidence) / 2
    return least.lower(tail), most.upper(tail)


def looks(precision: float) -> tuple[list[int], float]:
    """When to look whether an interval is within ± `precision`, and the confidence to use.

    Every look, and one more for the end of the campaign, gets an equal share of the risk. So the
    interval keeps its coverage wherever the campaign stops.
    """
    counts = [ceil(3 / precision) * 2**k for k in range(ceil(log2(1 / precision)) + 1)]
    return counts, 1 - (1 - CONFIDENCE) / (len(counts) + 1)
