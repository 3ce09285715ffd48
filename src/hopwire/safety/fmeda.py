"""The result of a failure modes, effects and diagnostic analysis (FMEDA)."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from pydantic import TypeAdapter, ValidationError

from hopwire.campaigns.results import Results
from hopwire.campaigns.safety_settings import Safety
from hopwire.campaigns.store import only_writer
from hopwire.errors import InputError
from hopwire.safety.metrics import LIMITS, Compliance, Figure, Limit
from hopwire.safety.repair_loop import Remapping


class FailureMode(NamedTuple):
    """A line of an FMEDA: one way in which one part fails. Rates are in FIT."""

    part: str
    """Its designator."""
    function: str
    """The stage of the circuit that it is in."""
    fault: str
    """The fault, as `parse_fault` reads it."""
    fit: float
    """The fault's rate. In a sample of faults, it is the rate that this one stands for."""
    source: str
    """Where the part's rate comes from."""
    effect: str
    """What it does to the answers."""
    detection: str
    """The monitors that notice it, with commas between them."""
    category: Literal["no effect", "detected", "undetected"]
    """The worst that became of its boards."""
    detected_fit: float
    """The share of its rate for the boards on which it does harm and is noticed."""
    undetected_fit: float
    """The share for those on which it does harm and is not noticed."""


class AnswerCounts(NamedTuple):
    """How some answers ended."""

    correct: int
    """They were good enough."""
    detected: int
    """They were not, and a monitor noticed."""
    undetected: int
    """They were not, and nothing noticed."""
    unsolved: int
    """The solver failed."""


@dataclass(frozen=True, kw_only=True)
class Fmeda:
    """What `run_fmeda` returns. Rates are in FIT, and each `Figure` has a 95% interval."""

    settings: Safety
    """The ``[safety]`` section that it was made with."""
    modes: tuple[FailureMode, ...]
    """Every fault that was tried, with the highest undetected rate first."""
    total_fit: float
    """The rate of all faults, which is the sum of the next three."""
    no_effect_fit: Figure
    """The rate of the faults that spoil no answer."""
    detected_fit: Figure
    """The rate of those that spoil one, and are noticed."""
    undetected_fit: Figure
    """The rate of those that spoil one, and are not."""
    unsolved_fit: float
    """How much of that is counted as undetected only because the solver failed."""
    latent_fit: Figure
    """The rate of the faults that never show, and let a second fault do undetected harm.

    Its upper bound is the rate of all that never show, since few second faults are tried.
    """
    diagnostic_coverage: Figure
    """The share of the harmful rate that is detected."""
    sff: Figure
    """The safe failure fraction. No failure counts as safe, so it equals the coverage."""
    spfm: Figure
    """The single-point fault metric."""
    lfm: Figure
    """The latent fault metric."""
    pmhf: Figure
    """The probabilistic metric for random hardware failures."""
    lifetime: float
    """The hours that the PMHF is for."""
    problems: int
    """How many problems each board solved."""
    vectors: int
    """How many vectors the self-test has."""
    pairs: int
    """How many pairs of faults were tried."""
    faulty_answers: AnswerCounts
    """The answers of the boards with one fault."""
    healthy_answers: AnswerCounts
    """The answers of boards without faults. A detected one is a false alarm about the board."""
    healthy_boards: int
    """How many such boards there were."""
    failed_self_tests: int
    """How many of them failed the self-test."""
    audited: int
    """How many answers of faulty boards ngspice gave again."""
    disagreements: int
    """How many of those ended differently."""
    remapping: Remapping | None = None
    """What the spares achieve, if the board has some and a self-test."""

    @property
    def limits(self) -> list[tuple[Limit, Figure, Compliance]]:
        """Each limit of the target, with its figure and whether that meets it."""
        limits = LIMITS[self.settings.target] if self.settings.target else ()
        figures = (getattr(self, limit.figure) for limit in limits)
        return [
            (limit, figure, limit.compliance(figure))
            for limit, figure in zip(limits, figures, strict=True)
        ]

    @property
    def compliance(self) -> Compliance | None:
        """``met``, ``missed`` or ``not shown``, or None without a target."""
        found = {compliance for _, _, compliance in self.limits}
        worst_first: tuple[Compliance, ...] = ("missed", "not shown", "met")
        return next((compliance for compliance in worst_first if compliance in found), None)


_AS_JSON = TypeAdapter(Fmeda)


def stored_fmeda(results: Results) -> Fmeda | None:
    """Return the FMEDA that a campaign's results hold, if they hold one."""
    stored = results.store.facts.fmeda
    try:
        return None if stored is None else _AS_JSON.validate_python(stored)
    except (ValidationError, InputError):
        raise InputError(
            f"{results.store.path}: its FMEDA cannot be read; use the version that wrote it"
        ) from None


def trial_counts(results: Results) -> list[AnswerCounts]:
    """Return how the trials of each point ended. The results must hold an FMEDA."""
    undetected_trials = results.store.facts.undetected_trials or ()
    undetected = Counter((trial - 1) % len(results.points) for trial in undetected_trials)
    return [
        AnswerCounts(
            correct=point.survived,
            detected=point.trials - point.survived - point.solver_failed - undetected[number],
            undetected=undetected[number],
            unsolved=point.solver_failed,
        )
        for number, point in enumerate(results.points)
    ]


def store_fmeda(results: Results, fmeda: Fmeda, undetected_trials: tuple[int, ...]) -> None:
    """Put an FMEDA and the trials' classes in a campaign's results, in place of earlier ones."""
    stored = _AS_JSON.dump_python(fmeda, mode="json", exclude_defaults=True)
    if fmeda.settings.lifetime:  # a bare number of hours would be refused when it is read
        stored["settings"]["lifetime"] = f"{fmeda.settings.lifetime!r}h"
    with only_writer(results.folder) as store:
        store.record(replace(store.facts, fmeda=stored, undetected_trials=undetected_trials))
    results.store = store
