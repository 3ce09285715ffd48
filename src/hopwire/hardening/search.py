"""The greedy search for a better design: new weights first, and then parts where they pay."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from hopwire.campaigns.study import Study
from hopwire.hardening.evaluator import DesignEvaluator, Measurement
from hopwire.hardening.remedies import Budget, part_count, remedies
from hopwire.hardening.strategy import WeightStrategy
from hopwire.scoring.verdict import evaluate
from hopwire.simulation.run import simulate

_REQUIRED_LOSS_RATIO = 0.9
"""A step is taken only if it brings the loss below this share of what it was."""
_STRIDES = (1, 3, 7)
"""Where one more copy does not help, several at once may. These make 2, 4 and 8 out of one part."""
_SAFETY_FACTOR = 3
"""The search aims this far below the allowed failures, so that the whole final interval passes."""


@dataclass(frozen=True, kw_only=True)
class HardeningStep:
    """A design on the way from the original to the hardened one."""

    change: str
    """What led to it, such as ``"retuned"`` or ``"parallel.bias = 2"``."""
    measure: Measurement
    """The design, with its failures on the boards of the search."""
    parts: int
    """How many parts it has, not counting its supplies, inputs and first reference."""
    power: float | None
    """What its healthy circuit draws in a nominal run, in watts."""


@dataclass(kw_only=True)
class GreedySearch:
    """A path of designs, each of which is the best that was offered after the one before."""

    strategy: WeightStrategy
    budget: Budget
    screening: DesignEvaluator
    """Tries the many candidates of a retuning, on few boards."""
    deciding: DesignEvaluator
    """Decides which step is taken, on more boards."""
    target: float
    effort: float
    progress: Callable[[str], object]
    steps: list[HardeningStep] = field(default_factory=list)

    @property
    def best(self) -> Measurement:
        """The design that the last step led to."""
        return self.steps[-1].measure

    def start(self, study: Study) -> None:
        """Measure the original design, as the first step."""
        (measurement,) = self.deciding.measure([study])
        self._take("as it is", measurement)

    def improve(self) -> None:
        """Take steps until the target is safely met, or nothing within the budget helps."""
        self._change_weights()
        has_spent = False
        while self._falls_short() and self._spend():
            has_spent = True
        if has_spent and self._falls_short() and self.strategy.depends_on_hardware:
            self._change_weights()

    def _falls_short(self) -> bool:
        return self.best.failure > (1 - self.target) / _SAFETY_FACTOR

    def _change_weights(self) -> None:
        studies = self.strategy.candidates(self.best.study, self.screening, self.effort)
        self._take_best([(self.strategy.change, study) for study in studies])

    def _spend(self) -> bool:
        """Take the best remedy of the smallest stride that helps. Tell whether there was one."""
        for stride in _STRIDES:
            offered = remedies(self.best, self.budget, stride)
            if offered and self._take_best(list(offered.items())):
                return True
        return False

    def _take_best(self, offers: Sequence[tuple[str, Study]]) -> bool:
        """Take the best of some changes if it helps enough, and tell whether it did."""
        changes, studies = zip(*offers, strict=True)
        measured = zip(changes, self.deciding.measure(studies), strict=True)
        change, measurement = min(measured, key=lambda pair: pair[1].loss)
        if measurement.loss >= _REQUIRED_LOSS_RATIO * self.best.loss:
            return False
        self._take(change, measurement)
        return True

    def _take(self, change: str, measurement: Measurement) -> None:
        circuit = measurement.study.circuit()
        trace = simulate(circuit, measurement.study.simulation, engine="fast")
        step = HardeningStep(
            change=change,
            measure=measurement,
            parts=part_count(circuit),
            power=evaluate(circuit.problem, trace).power,
        )
        self.steps.append(step)
        self.progress(f"{change}: {measurement.summary}")
