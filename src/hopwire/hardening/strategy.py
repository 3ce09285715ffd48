"""What hardening does in one way for a Hopfield circuit, and in another for a network."""

from abc import ABC, abstractmethod
from typing import ClassVar

from hopwire.campaigns.study import Study
from hopwire.hardening.evaluator import DesignEvaluator
from hopwire.hardening.workloads import Workload


class WeightStrategy(ABC):
    """A way to find better weights, which costs no parts, and the workloads to judge them on."""

    change: ClassVar[str]
    """What the report calls a step that it made."""
    depends_on_hardware: ClassVar[bool]
    """Whether it may find other weights once parts have been added."""
    makes_a_network: ClassVar[bool]
    """Whether its weights need a network file of their own."""

    @abstractmethod
    def search_workload(self, instances: int) -> Workload:
        """Return what the search may see. Random problems get this many instances."""

    @abstractmethod
    def held_out_workload(self, instances: int) -> Workload:
        """Return a workload that has nothing in common with any of the search's."""

    @abstractmethod
    def candidates(self, study: Study, evaluator: DesignEvaluator, effort: float) -> list[Study]:
        """Return a few designs that differ from `study` in their weights, and may be better."""
