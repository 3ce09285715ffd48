"""Piuri's procedure: see what is masked, then try new weights, then add parts where they pay."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from math import ceil

from hopwire.campaigns.results import Audit
from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.circuits.hopfield.circuit import HopfieldCircuit
from hopwire.engines.solve import require_engine
from hopwire.errors import InputError
from hopwire.hardening.evaluator import DesignEvaluator, Measurement
from hopwire.hardening.monitored import RemappingEvaluator, UndetectedEvaluator
from hopwire.hardening.remedies import Budget
from hopwire.hardening.retrain import Retraining
from hopwire.hardening.retune import Retuning
from hopwire.hardening.search import GreedySearch, HardeningStep
from hopwire.hardening.strategy import WeightStrategy
from hopwire.safety.assessment import assessable
from hopwire.simulation.durations import announce_long_run, expected_seconds

_MAX_TARGET = 0.9999
"""The final check of this target already takes 200,000 boards."""

_SCREENING_INSTANCES = 24
_SCREENING_TRIALS = 12 * _SCREENING_INSTANCES
"""At an effort of 1. With 12 boards for each instance, a failure rate of 1% shows about 3 times."""
_DECIDING_FACTOR = 4
"""A step is decided on this many times the boards and instances, which halves the error."""

_MIN_FINAL_TRIALS = 2000
"""At an effort of 1 or more. They give a survival of 95% to within one percentage point."""
_FINAL_TRIALS_PER_FAILURE = 20
_FINAL_INSTANCES_PER_FAILURE = 10
"""The final check is large enough for a design at the target to fail on this many of each."""

_MEASUREMENTS_PER_EFFORT = 250
"""Two retunings and the steps between them measure about this many candidates."""


@dataclass(frozen=True, kw_only=True)
class Hardened:
    """What `harden` found. The new design is ``after.study``.

    `before` and `after` are measured on boards, instances and patterns that the search never saw.
    """

    target: float
    """The survival that was asked for, or that `max_undetected` comes to."""
    max_undetected: float | None = None
    """The undetected failure rate that was asked for, in FIT, if that was the aim."""
    before: Measurement
    """The original design at the weakest point of its campaign."""
    after: Measurement
    """The best design that was found, at its own weakest point."""
    trials: int
    """How many boards each of the two was tried on, at each point."""
    steps: tuple[HardeningStep, ...]
    """The designs that the search went through, from the original to the best."""
    audit: Audit
    """How ngspice compares with the fast engine on some of the trials of `after`."""

    @property
    def ends(self) -> tuple[tuple[str, Measurement, HardeningStep], ...]:
        """The names ``"before"`` and ``"after"``, each with its measurement and its step."""
        return ("before", self.before, self.steps[0]), ("after", self.after, self.steps[-1])

    @property
    def met(self) -> bool:
        """Whether the whole confidence interval reaches the target, and ngspice bears it out."""
        return self.after.survival_ci[0] >= self.target and not self.audit.mismatched


def harden(
    study: Study,
    target: float = 0.99,
    max_parts: float = 2.0,
    min_tolerance: float | None = None,
    *,
    max_undetected: float | None = None,
    effort: float = 1.0,
    audit: int | None = None,
    workers: int | None = None,
    progress: Callable[[str], object] = lambda _: None,
) -> Hardened:
    """Search for a design that survives its own campaign better.

    The energy is retuned, or the network is fine-tuned with fault injection. Redundant parts are
    then added where the failures come from. A designator that is a key of `tolerance`, `rates`,
    `parallel` or `in_series` is renumbered, so that it names whatever stands for the same part.
    An assignment board with a self-test may get `spares`, and then remaps before it solves.

    Args:
        study: The design, with the campaign that it must survive.
        target: The share of boards that must survive at every point, up to 0.9999.
        max_parts: The most parts that the new design may have, as a multiple of the original's.
        min_tolerance: The tightest resistors that may be used, such as 0.001 for 0.1%. By default
            the tolerances stay as they are.
        max_undetected: Aim at this undetected failure rate, in FIT, in place of `target`. It is
            that of an FMEDA, so the study needs its `safety`.
        effort: Scales the trials and the generations of the search.
        audit: How many of the final trials ngspice solves again. The default is a campaign's.
        workers: How many processes to use. By default there is one for each core.
        progress: Is called with a line of text after each step.

    Returns:
        The best design that was found, whether or not it has `met` the target.

    Raises:
        InputError: An argument is out of range, the study has a sweep, a netlist or a user's
            neuron, or its campaign cannot be run.
        SimulatorError: ngspice is needed, and is missing.

    Example:
        >>> hardened = hw.harden(hw.Study(problem), target=0.9, effort=0.1, audit=2, workers=1)
        >>> hardened.met, hardened.after.survival
        (True, 1.0)
    """
    if not (0 < target <= _MAX_TARGET and max_parts >= 1 and effort > 0):
        raise InputError(
            f"the target or the budget is out of range; use up to {_MAX_TARGET}, and 1 or more"
        )
    if study.variants:
        raise InputError("sweep: makes many designs; remove it, and set the values to harden for")
    if study.hardware.netlist:
        raise InputError("hardware.netlist: only a compiled circuit can be hardened; remove it")
    circuit = study.circuit()
    require_engine("fast", circuit.netlist)

    judge = DesignEvaluator
    if study.tests_itself:
        assessable(study)
        judge = RemappingEvaluator
    if max_undetected is not None:
        judge, target = UndetectedEvaluator, _as_survival(study, max_undetected)

    strategy = weight_strategy(circuit)
    screening, deciding = _search_evaluators(judge, study, strategy, effort, workers)
    final = _final_evaluator(judge, study, strategy, target, effort, workers)
    boards = _MEASUREMENTS_PER_EFFORT * effort * screening.trials + 2 * final.trials
    seconds = boards * max(len(study.campaign.faults), 1) * expected_seconds(circuit, "fast")
    announce_long_run("the search", seconds, ["a lower --effort"])

    search = GreedySearch(
        strategy=strategy,
        budget=Budget(original=circuit, max_parts=max_parts, min_tolerance=min_tolerance),
        screening=screening,
        deciding=deciding,
        target=target,
        effort=effort,
        progress=progress,
    )
    (before,) = final.measure([study])
    search.start(study)
    if before.survival_ci[0] < target:
        search.improve()
    progress("confirming on fresh draws")
    (after,), audited = final.measure_and_audit([search.best.study], audit)
    return Hardened(
        target=target,
        max_undetected=max_undetected,
        before=before,
        after=after,
        trials=final.trials,
        steps=tuple(search.steps),
        audit=audited,
    )


@singledispatch
def weight_strategy(circuit: Circuit) -> WeightStrategy:
    """Return the way in which better weights are found for this kind of circuit."""
    raise NotImplementedError(f"there is no way to harden a {type(circuit).__name__}")


@weight_strategy.register
def _retuning(circuit: HopfieldCircuit) -> WeightStrategy:
    return Retuning(circuit.problem)


@weight_strategy.register
def _retraining(circuit: NetworkCircuit) -> WeightStrategy:
    return Retraining(circuit.problem)


def _as_survival(study: Study, max_undetected: float) -> float:
    """Return the share of a design's failure rate that must do no undetected harm."""
    tester, _ = assessable(study)
    total = float(tester.universe.fit.sum())
    least = (1 - _MAX_TARGET) * total
    if not least <= max_undetected < total:
        raise InputError(
            f"the undetected rate to aim at is out of range; all faults come to {total:,.0f} FIT, "
            f"so use less than that, and more than {least:.2g}"
        )
    return 1 - max_undetected / total


def _search_evaluators(
    judge: type[DesignEvaluator],
    study: Study,
    strategy: WeightStrategy,
    effort: float,
    workers: int | None,
) -> tuple[DesignEvaluator, DesignEvaluator]:
    """Return a quick evaluator that screens candidates, and a larger one that decides on them."""
    instances = ceil(_SCREENING_INSTANCES * effort)
    screening = DesignEvaluator(
        original=study,
        trials=ceil(_SCREENING_TRIALS * effort),
        workload=strategy.search_workload(instances),
        workers=workers,
    )
    deciding = judge(
        original=study,
        trials=_DECIDING_FACTOR * screening.trials,
        workload=strategy.search_workload(_DECIDING_FACTOR * instances),
        workers=workers,
    )
    return screening, deciding


def _final_evaluator(
    judge: type[DesignEvaluator],
    study: Study,
    strategy: WeightStrategy,
    target: float,
    effort: float,
    workers: int | None,
) -> DesignEvaluator:
    """Return an evaluator with enough fresh boards to show that the target is met."""
    allowed_failure = 1 - target
    least_trials = _MIN_FINAL_TRIALS * min(effort, 1)
    trials = ceil(max(least_trials, _FINAL_TRIALS_PER_FAILURE / allowed_failure))
    instances = min(trials, ceil(_FINAL_INSTANCES_PER_FAILURE / allowed_failure))
    return judge(
        original=study,
        trials=trials,
        workload=strategy.held_out_workload(instances),
        fresh=True,
        workers=workers,
    )
