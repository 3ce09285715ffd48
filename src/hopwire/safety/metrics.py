"""The hardware figures of IEC 61508 and ISO 26262-5, from failure rates in FIT.

The formulas and the limits come from secondary sources, and claim no conformance to either.
"""

from typing import Literal, NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats
from hopwire.campaigns.safety_settings import Target
from hopwire.campaigns.statistics import CONFIDENCE, Tally, interval
from hopwire.faults.rates import FIT

Compliance = Literal["met", "missed", "not shown"]


class Figure(NamedTuple):
    """An estimate, with its bounds."""

    value: float
    """The estimate."""
    low: float
    """The lower end of its interval."""
    high: float
    """The upper end."""


def share_of(flags: Bools, weights: Floats | None = None, confidence: float = CONFIDENCE) -> Figure:
    """Return the share of some boards that are flagged, by their weights, with its interval."""
    if not flags.size:
        return Figure(0.0, 0.0, 1.0)
    if weights is None:
        weights = np.ones(len(flags))
    groups, count = np.unique(np.column_stack([weights, flags]), axis=0, return_counts=True)
    weight, score = groups.T
    tally = Tally(count.astype(float), weight, score, score, float(weights.max()))
    return Figure(float(weights @ flags / weights.sum()), *interval(tally, tally, confidence))


class Limit(NamedTuple):
    """What a target asks of one figure of an `Fmeda`."""

    figure: str
    limit: float
    is_least: bool

    def compliance(self, found: Figure) -> Compliance:
        """A limit is met or missed only if the whole interval is on that side of it."""
        meets = [
            bound >= self.limit if self.is_least else bound < self.limit
            for bound in (found.low, found.high)
        ]
        if all(meets):
            return "met"
        return "not shown" if any(meets) else "missed"


def _asil(least_spfm: float, least_lfm: float, most_pmhf: float) -> tuple[Limit, ...]:
    return (
        Limit("spfm", least_spfm, is_least=True),
        Limit("lfm", least_lfm, is_least=True),
        Limit("pmhf", most_pmhf, is_least=False),
    )


def _sil(most_fit: float) -> tuple[Limit, ...]:
    return (Limit("undetected_fit", most_fit, is_least=False),)


LIMITS: dict[Target, tuple[Limit, ...]] = {
    "ASIL B": _asil(0.90, 0.60, 100),
    "ASIL C": _asil(0.97, 0.80, 100),
    "ASIL D": _asil(0.99, 0.90, 10),
    "SIL 1": _sil(10_000),
    "SIL 2": _sil(1_000),
    "SIL 3": _sil(100),
    "SIL 4": _sil(10),
}


def diagnostic_coverage(detected: float, undetected: float) -> float:
    """Return the share of the dangerous failures that are detected, or 1 if there are none."""
    return safe_failure_fraction(0, detected, undetected)


def safe_failure_fraction(safe: float, detected: float, undetected: float) -> float:
    """Return the SFF. Failures that have no effect are not among the `safe` ones."""
    return 1 - _ratio(undetected, safe + detected + undetected)


def single_point_fault_metric(total: float, undetected: float) -> float:
    """Return the SPFM. Single-point and residual faults are the `undetected` ones."""
    return 1 - _ratio(undetected, total)


def latent_fault_metric(total: float, undetected: float, latent: float) -> float:
    """Return the LFM."""
    return 1 - _ratio(latent, total - undetected)


def pmhf(undetected: float, detected: float, latent: float, hours: float) -> float:
    """Return the probabilistic metric for random hardware failures over a lifetime, in FIT."""
    return undetected + detected * latent * FIT * hours


def _ratio(part: float, whole: float) -> float:
    return min(part / whole, 1.0) if whole > 0 else 0.0
