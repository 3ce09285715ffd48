"""The instances or the patterns on which designs are compared."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from hopwire.campaigns.study import Instances, Study
from hopwire.networks.network import Network
from hopwire.networks.scores import network_scores
from hopwire.problems.problem import Problem


class Workload(ABC):
    """What every candidate design is given to solve, in place of the study's own inputs."""

    @abstractmethod
    def applied_to(self, study: Study) -> Study:
        """Return the study with this workload."""


@dataclass(frozen=True)
class InstanceSample(Workload):
    """`count` random instances, from the index `first`. Any other problem stays as it is."""

    count: int
    first: int = 0

    def applied_to(self, study: Study) -> Study:
        problem = study.problem
        if not (isinstance(problem, Instances) and problem.endless):
            return study
        make = partial(_instance_after, problem, self.first)
        return replace(study, problem=Instances(make, self.count))


@dataclass(frozen=True)
class PatternSample(Workload):
    """Some of a network's patterns."""

    patterns: Network
    """The original network, with only these patterns."""

    def applied_to(self, study: Study) -> Study:
        """Return the study on these patterns. Any q that retraining lost raises its minimum q."""
        network = cast(Network, study.problem).judged_on(self.patterns)
        (healthy,) = network_scores(self.patterns, network.healthy[None])
        min_quality = study.campaign.min_quality + max(1 - healthy.quality, 0)
        campaign = study.campaign.model_copy(update={"min_quality": min_quality})
        return replace(study, problem=network, campaign=campaign)


def _instance_after(instances: Instances, first: int, index: int) -> Problem:
    return instances.make(first + index)
