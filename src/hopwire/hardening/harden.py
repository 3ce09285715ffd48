"""Piuri's procedure: see what is masked, then try new weights, then add parts where they pay."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil

from hopwire.campaigns.results import Audit
from hopwire.campaigns.study import Study
from hopwire.engines.choice import require_engine
from hopwire.engines.durations import announce_long_run, expected_seconds
from hopwire.errors import InputError
from hopwire.faults.populations import POPULATIONS
from hopwire.hardening.jury import Jury, Measure, power
from hopwire.hardening.retune import retrained, retuned
from hopwire.hardening.spend import moves, part_count

_GAIN = 0.9
"""A step must bring the loss down to this share."""
_STRIDES = 1, 3, 7
"""Where one more copy does not help, several at once may."""
_MAX_PATTERNS = 200
_MEASUREMENTS_PER_EFFORT = 250
"""About how many candidates two retunings and the steps between them measure."""


@dataclass(frozen=True)
class Step:
    """A design on the way, as the search measured it."""

    change: str
    measure: Measure
    parts: int
    power: float | None


@dataclass(frozen=True)
class Hardened:
    """`before` and `after` are measured on draws, instances and patterns that no search saw."""

    target: float
    before: Measure
    after: Measure
    trials: int
    steps: tuple[Step, ...]
    audit: Audit

    @property
    def ends(self) -> tuple[tuple[str, Measure, Step], ...]:
        """Before and after, each with its fresh measure and its step."""
        return ("before", self.before, self.steps[0]), ("after", self.after, self.steps[-1])

    @property
    def met(self) -> bool:
        """Whether the whole interval reaches the target, and ngspice bears it out."""
        return self.after.survival_ci[0] >= self.target and not self.audit.mismatched


def harden(
    study: Study,
    target: float = 0.99,
    max_parts: float = 2.0,
    min_tolerance: float | None = None,
    *,
    effort: float = 1.0,
    audit: int | None = None,
    workers: int | None = None,
    progress: Callable[[str], object] = lambda _: None,
) -> Hardened:
    """A design that survives its campaign better, within `max_parts` times its parts.

    `effort` scales the trials and the generations of the search.
    """
    if not (0 < target <= 0.9999 and max_parts >= 1 and effort > 0):
        raise InputError(
            "the target or the budget is out of range; use up to 0.9999, and 1 or more"
        )
    _require_one_design(study, adds_parts=max_parts > 1)
    require_engine("fast", original := study.circuit())
    fitted, unseen = original.network.split(0.25) if original.feeds_forward else (None, None)
    sample = fitted.split(min(_MAX_PATTERNS / len(fitted.patterns), 0.9))[1] if fitted else None
    quick = Jury(study, ceil(288 * effort), ceil(24 * effort), patterns=sample, workers=workers)
    careful = replace(quick, trials=4 * quick.trials, instances=4 * quick.instances)
    trials = ceil(max(2000 * min(effort, 1), 20 / (1 - target)))
    final = Jury(study, trials, min(trials, ceil(10 / (1 - target))), True, unseen, workers)
    steps: list[Step] = []
    boards = _MEASUREMENTS_PER_EFFORT * effort * quick.trials + 2 * final.trials
    seconds = boards * len(study.campaign.faults or [None]) * expected_seconds(original, "fast")
    announce_long_run("the search", seconds, ["a lower --effort"])

    def take(change: str, measure: Measure) -> None:
        steps.append(
            Step(change, measure, part_count(measure.study.circuit()), power(measure.study))
        )
        progress(f"{change}: {1 - measure.failure:.1%} survive")

    def retune() -> None:
        last = steps[-1].measure
        found = (
            retrained(last.study, fitted)
            if fitted
            else retuned(last.study, quick, ceil(7 * effort))
        )
        best = min(careful.measure(found)[0], key=lambda measure: measure.loss)
        if best.loss < _GAIN * last.loss:
            take("retrained" if fitted else "retuned", best)

    def spend(stride: int) -> bool:
        last = steps[-1]
        offered = moves(last.measure, original, max_parts, min_tolerance, stride)
        tried = (
            zip(offered, careful.measure([*offered.values()])[0], strict=True) if offered else ()
        )
        better = [(change, m) for change, m in tried if m.loss < _GAIN * last.measure.loss]
        if better:
            take(*min(better, key=lambda pair: pair[1].loss))
        return bool(better)

    def short() -> bool:
        """With room for the interval of the last measurement."""
        return steps[-1].measure.failure > (1 - target) / 3

    (before,), _ = final.measure([study])
    take("as it is", careful.measure([study])[0][0])
    if before.survival_ci[0] < target:
        retune()
        tuned = len(steps)
        while short() and any(map(spend, _STRIDES)):
            pass
        if short() and len(steps) > tuned and not fitted:
            retune()
    progress("confirming on fresh draws")
    (after,), checked = final.measure([steps[-1].measure.study], audit)
    return Hardened(target, before, after, trials, tuple(steps), checked)


def _require_one_design(study: Study, adds_parts: bool) -> None:
    if study.variants:
        raise InputError("sweep: makes many designs; remove it, and set the values to harden for")
    campaign, hardware = study.campaign, study.hardware
    for key in (*campaign.tolerance, *campaign.rates, *hardware.parallel, *hardware.in_series):
        if adds_parts and key not in POPULATIONS:
            raise InputError(
                f"{key}: added parts would give this designator to another part; "
                "name its class, or use --max-parts 1"
            )
