"""Compare designs on the same draws, by how often they fail in the user's own campaign."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hopwire.analysis.accuracy import network_scores
from hopwire.analysis.statistics import Interval
from hopwire.analysis.verdict import evaluate
from hopwire.campaigns.results import Audit, Results
from hopwire.campaigns.run import run_campaign
from hopwire.campaigns.study import Instances, Study
from hopwire.campaigns.summary import PointSummary
from hopwire.campaigns.survival import SURVIVED, criteria
from hopwire.circuits.parts import Parts, Role
from hopwire.engines.choice import simulate
from hopwire.errors import InputError
from hopwire.faults.kinds import parse_fault
from hopwire.faults.places import locate
from hopwire.faults.sampling import MIXED, RandomFaults
from hopwire.networks.network import Network
from hopwire.problems.problem import Problem

_UNSEEN = 10**6
"""Random instances from here on are in no design."""

Blame = Counter[tuple[type[Parts], Role, str]]


@dataclass(frozen=True)
class Measure:
    """A design at its weakest point."""

    study: Study
    failure: float
    failure_ci: Interval
    loss: float
    """The mean failure over all points, with a little for q, so that a search can break ties."""
    critical_fit: float | None
    """The rate of the single faults that break it, if the campaign tries every one."""
    blame: Blame
    """How many failures each kind of fault on each class of part had a share in."""

    @property
    def survival_ci(self) -> Interval:
        """The other side of `failure_ci`."""
        return 1 - self.failure_ci[1], 1 - self.failure_ci[0]


@dataclass(frozen=True)
class Jury:
    """A fixed set of boards, instances and patterns, on which variants of `original` are tried.

    Every single fault is stood for by one random fault at a time, weighted by how many more there
    are than in the original. So added parts count with their rates.
    """

    original: Study
    trials: int
    instances: int
    fresh: bool = False
    patterns: Network | None = None
    workers: int | None = None

    def measure(
        self, studies: Sequence[Study], audit: int | None = 0
    ) -> tuple[list[Measure], Audit]:
        """Each of `studies`, and the audit of them all."""
        variants = {str(k): self._trying(study) for k, study in enumerate(studies)}
        whole = replace(variants["0"], variants=variants)
        results = run_campaign(whole, engine="fast", audit=audit, workers=self.workers)
        assert results.audit
        measures = [
            self._measure(results, name, studies[int(name)], tried)
            for name, tried in variants.items()
        ]
        return measures, results.audit

    def _trying(self, study: Study) -> Study:
        campaign, problem = study.campaign, study.problem
        faults = [_sampled(entry) if entry.every else entry for entry in campaign.faults]
        if campaign.mission:
            faults.append(RandomFaults.model_construct(mission=campaign.mission))
        least = campaign.min_quality
        if isinstance(problem, Instances) and problem.endless:
            problem = Instances(partial(_later, problem, _UNSEEN * self.fresh), self.instances)
        elif isinstance(problem, Network) and self.patterns:
            problem = problem.judged_on(self.patterns)
            (kept,) = network_scores(self.patterns, problem.healthy[None])["quality"]
            least += max(1 - kept, 0)  # what new weights lose when healthy is lost too
        keys = {
            "faults": tuple(faults),
            "trials": self.trials,
            "seed": campaign.seed ^ (1 + self.fresh),
            "min_quality": least - 1e-12,
        }
        unused = {"mission": None, "precision": None, "require": None, "conditional_quality": False}
        return replace(
            study, problem=problem, campaign=campaign.model_copy(update=keys | unused), origin=None
        )

    def _measure(self, results: Results, name: str, study: Study, tried: Study) -> Measure:
        points = {k: point for k, point in enumerate(results.points) if point.variant == name}
        weights = [w for entry in study.campaign.faults for w in self._weights(entry, study)]
        weights += [(1.0, 0.0)] * (bool(study.campaign.mission) or not weights)
        weight, fit = np.resize(weights, (len(points), 2)).T  # once for each corner
        shares = [
            (p.survived / p.trials, *p.survival_ci, p.mean_quality or 0) for p in points.values()
        ]
        failure, high, low, shortfall = 1 - np.transpose(shares)
        worst = np.argmax(weight * high)
        figures = np.minimum(weight * np.array([failure, low, high]), 1)[:, worst].tolist()
        return Measure(
            study,
            figures[0],
            (figures[1], figures[2]),
            float(np.mean(weight * (failure + 0.1 * shortfall))),
            float((fit * failure).max()) if fit.any() else None,
            _blame(results, points, tried),
        )

    def _weights(self, entry: RandomFaults, study: Study) -> list[tuple[float, float]]:
        """For each point of an entry: what its failures count for, and its FIT if it has one."""
        if not entry.every:
            return [(1.0, 0.0)] * (len(entry.counts) or 1)
        new, old = (
            float(entry.universe(s.circuit(), s.campaign.rates).fit.sum())
            for s in (study, self.original)
        )
        return [(new / old, new * (entry.kind == MIXED))]


def power(study: Study) -> float | None:
    """Watts, for a nominal run."""
    circuit = study.circuit()
    return evaluate(circuit.problem, simulate(circuit, study.simulation, "fast")).power


def _sampled(entry: RandomFaults) -> RandomFaults:
    return entry.model_copy(update={"every": False, "counts": (1,)})


def _later(instances: Instances, first: int, index: int) -> Problem:
    return instances.make(first + index)


def _blame(results: Results, points: dict[int, PointSummary], study: Study) -> Blame:
    blame: Blame = Counter()
    circuit, failed = study.circuit(), f"point = :point AND faults != '' AND NOT {SURVIVED}"
    for number, point in points.items():
        for trial in results.store.find(failed, "trial", 500, point=number, **criteria(point)):
            for fault in map(parse_fault, trial.faults.split()):
                with suppress(InputError):  # another instance may have a few more parts
                    site = locate(circuit, fault.places[0], fault.tables)
                    blame[
                        site.table, Role(circuit.table(site.table).role[site.row]), fault.kind
                    ] += 1
    return blame
