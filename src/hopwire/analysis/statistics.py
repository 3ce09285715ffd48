"""Confidence intervals for trials that may share a problem instance."""

import numpy as np
from scipy.special import betaincinv

from hopwire.arrays import Floats

CONFIDENCE = 0.95


def share_interval(
    hits: Floats, unknown: Floats, trials: Floats, confidence: float = CONFIDENCE
) -> tuple[float, float]:
    """An interval for a share, from its counts in each instance.

    The `unknown` trials count as misses for the lower end, and as hits for the upper.

    Trials of one instance tend to fail together, so the independent samples are the instances.
    With only one, the claim is about that instance, its trials are the samples, and this is the
    Clopper–Pearson interval.
    """
    tail = (1 - confidence) / 2
    return _lower(hits, trials, tail), 1 - _lower(trials - hits - unknown, trials, tail)


def _lower(hits: Floats, trials: Floats, tail: float) -> float:
    """Gaffke's bound for the mean of samples in 0..1, which holds with no spread among them too.

    It is a quantile of their mean under Dirichlet weights, with a sample of 0 added. A beta
    distribution of the same mean and variance stands for that; for samples of 0 and 1 it is exact.
    """
    if len(trials) == 1:
        n, total, squares = trials[0], hits[0], hits[0]
    else:
        n, total, squares = len(trials), np.sum(hits / trials), np.sum((hits / trials) ** 2)
    if not total:
        return 0.0
    mean = total / (n + 1)
    variance = (squares / (n + 1) - mean**2) / (n + 2)
    weight = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * weight, (1 - mean) * weight, tail))
