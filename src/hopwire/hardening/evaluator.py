"""Compare designs on the same draws, by how often they fail in the user's own campaign."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.campaigns.results import Audit, Results
from hopwire.campaigns.run import run_campaign
from hopwire.campaigns.statistics import Interval
from hopwire.campaigns.study import Study
from hopwire.campaigns.summary import PointSummary
from hopwire.faults.sampling import MIXED, RandomFaults
from hopwire.hardening.blame import Cause, count_causes
from hopwire.hardening.workloads import Workload
from hopwire.safety.metrics import Figure

_WEIGHT_OF_QUALITY = 0.1
"""In the loss, a shortfall of q counts this much against a failure, so that it breaks ties."""
_ROUNDING = 1e-12
"""A q that equals the minimum must pass, even if the two were rounded differently."""
_SEARCH_SEED_MASK, _FRESH_SEED_MASK = 1, 2
"""The bits to flip in the campaign's seed, so that it, the search and the check share no draws."""


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """How often a design fails at the weakest point of its campaign."""

    study: Study
    """The design."""
    failure: float
    """The share of boards that fail there."""
    failure_ci: Interval
    """The 95% confidence interval of `failure`."""
    loss: float
    """What the search minimises: the mean failure of all points, plus a little for a low q."""
    critical_fit: float | None
    """The rate in FIT of the single faults that break it, if the campaign tries every one."""
    blame: Counter[Cause]
    """How often each kind of fault on each class of part was found in a failed trial."""
    undetected_fit: Figure | None = None
    """The undetected failure rate, if that is the aim. `failure` is then its share of the original
    design's whole rate."""

    @property
    def survival(self) -> float:
        """The share of boards that survive at the weakest point."""
        return 1 - self.failure

    @property
    def survival_ci(self) -> Interval:
        """The 95% confidence interval of `survival`."""
        low, high = self.failure_ci
        return 1 - high, 1 - low

    @property
    def summary(self) -> str:
        """The figure that the search aims at, in a few words."""
        if self.undetected_fit:
            return f"{self.undetected_fit.value:,.1f} FIT undetected"
        return f"{self.survival:.1%} survive"


class _PointWeight(NamedTuple):
    """What a failure at one point counts for, and the total FIT of its faults if that is known."""

    weight: float = 1.0
    fit: float = 0.0


@dataclass(frozen=True, kw_only=True)
class DesignEvaluator:
    """Tries variants of an original design on one fixed set of boards and one workload.

    Where the campaign tries every single fault, each trial here gets one random fault instead. Its
    failures are scaled by the design's total fault rate over the original's, so added parts count.
    """

    original: Study
    trials: int
    """How many boards each design gets at each point."""
    workload: Workload
    fresh: bool = False
    """Whether to draw boards that the search never sees."""
    workers: int | None = None

    def measure(self, studies: Sequence[Study]) -> list[Measurement]:
        """Return a measurement of each design, from the fast engine alone."""
        measurements, _ = self.measure_and_audit(studies, audit=0)
        return measurements

    def measure_and_audit(
        self, studies: Sequence[Study], audit: int | None
    ) -> tuple[list[Measurement], Audit]:
        """Measure each design, and have ngspice solve `audit` of all their trials again."""
        variants = {str(index): self._as_tried(study) for index, study in enumerate(studies)}
        together = replace(variants["0"], variants=variants)
        results = run_campaign(together, engine="fast", audit=audit, workers=self.workers)
        assert results.audit
        measurements = []
        for study, (name, tried) in zip(studies, variants.items(), strict=True):
            points = {k: point for k, point in enumerate(results.points) if point.variant == name}
            measurements.append(self._measurement(study, tried, results, points))
        return measurements, results.audit

    def seed_for(self, study: Study) -> int:
        """Return the seed of a design's boards, which is not that of its own campaign."""
        return study.campaign.seed ^ (_FRESH_SEED_MASK if self.fresh else _SEARCH_SEED_MASK)

    def failures(
        self, study: Study, tried: Study, results: Results, points: Mapping[int, PointSummary]
    ) -> Floats:
        """Return three rows: the share of each point's trials that fail, its least and its most."""
        survival = [(p.survived / p.trials, *reversed(p.survival_ci)) for p in points.values()]
        return np.transpose(1 - np.array(survival))

    def _as_tried(self, study: Study) -> Study:
        """Return a design with this evaluator's workload, boards and sampled faults."""
        study = self.workload.applied_to(study)
        campaign = study.campaign
        faults = [_one_at_random(entry) if entry.every else entry for entry in campaign.faults]
        if campaign.mission:
            faults.append(RandomFaults.model_construct(mission=campaign.mission))
        changed = {
            "faults": tuple(faults),
            "trials": self.trials,
            "seed": self.seed_for(study),
            "min_quality": campaign.min_quality - _ROUNDING,
            "mission": None,
            "precision": None,
            "require": None,
            "conditional_quality": False,
        }
        if study.shares_boards:  # A fresh board for each trial measures survival best.
            changed["problems_per_board"] = 1
        return replace(study, campaign=campaign.model_copy(update=changed), origin=None)

    def _measurement(
        self, study: Study, tried: Study, results: Results, points: Mapping[int, PointSummary]
    ) -> Measurement:
        summaries, at_one_corner = points.values(), self._point_weights(study)
        corners = len(points) // len(at_one_corner)
        weight, fit = np.transpose(at_one_corner * corners)

        failure, least_failure, most_failure = self.failures(study, tried, results, points)
        shortfall = 1 - np.array([point.mean_quality or 0 for point in summaries])
        weakest = np.argmax(weight * most_failure)
        estimate, low, high = (
            min(float(weight[weakest] * shares[weakest]), 1.0)
            for shares in (failure, least_failure, most_failure)
        )
        return Measurement(
            study=study,
            failure=estimate,
            failure_ci=(low, high),
            loss=float(np.mean(weight * (failure + _WEIGHT_OF_QUALITY * shortfall))),
            critical_fit=float((fit * failure).max()) if fit.any() else None,
            blame=count_causes(results, points, tried.circuit()),
        )

    def _point_weights(self, study: Study) -> list[_PointWeight]:
        """Return the weight of each point that `_as_tried` gives a design at one corner."""
        weights = []
        for entry in study.campaign.faults:
            if entry.every:
                total = _total_rate(entry, study)
                fit = total if entry.kind == MIXED else 0.0  # Only the mix has real rates.
                weights.append(_PointWeight(total / _total_rate(entry, self.original), fit))
            elif entry.counts:
                weights += [_PointWeight() for _ in entry.counts]
            else:
                weights.append(_PointWeight())
        if study.campaign.mission or not weights:
            weights.append(_PointWeight())
        return weights


def _one_at_random(entry: RandomFaults) -> RandomFaults:
    return entry.model_copy(update={"every": False, "counts": (1,)})


def _total_rate(entry: RandomFaults, study: Study) -> float:
    return float(study.universe(entry).fit.sum())
