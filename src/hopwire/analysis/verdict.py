"""Read a trace as an answer, and score it."""

from dataclasses import dataclass, field, replace

import numpy as np

from hopwire.analysis.power import Meter
from hopwire.arrays import Floats, frozen
from hopwire.engines.motion import settling_time
from hopwire.engines.trace import Status, Trace
from hopwire.errors import InputError
from hopwire.problems.problem import Problem, Reference, Solution

_ROUNDING = 16 * np.finfo(float).eps


@dataclass(frozen=True)
class Verdict:
    """The score of one run. Without a valid answer, `reason` says why and the scores are None."""

    status: Status
    optimum: float
    optimum_exact: bool
    average: float
    valid: bool = False
    reason: str | None = None
    solution: Solution | None = None
    cost: float | None = None
    quality: float | None = None
    """q of Eq. 15: 1 at the optimum, and 0 at the average of all answers."""
    conditional_quality: float | None = None
    """q among the answers that the stuck neurons still allow."""
    gap: float | None = None
    """How much worse than the optimum the cost is, as a share of it. None if that is 0."""
    margin: float | None = None
    settling_time: float | None = None
    """From the end of the reset."""
    power: float | None = None
    """Watts, while the answer is held."""
    energy: float | None = None
    """Joules, over the settling time."""
    overcurrent: tuple[str, ...] = ()
    """The amplifiers that end up driving more than `max_load`."""
    outputs: Floats | None = field(default=None, repr=False, compare=False)
    """The final grid, from 0 to 1."""


def evaluate(problem: Problem, trace: Trace, *, conditional: bool = True) -> Verdict:
    """Score a run. Only a settled, decided one can be valid."""
    if problem.shape != trace.circuit.energy.shape:
        raise InputError(
            "the trace is of another problem's circuit; pass the one it was built from"
        )
    reference = problem.reference
    verdict = Verdict(trace.status, reference.optimum, reference.exact, reference.average)
    if trace.status is Status.SOLVER_FAILED:
        return replace(verdict, reason=trace.attempts[-1].failure)

    outputs = frozen(trace.outputs[-1].reshape(problem.shape).clip(0, 1))
    state, margin = problem.read_out(outputs)
    settled = settling_time(trace.time, trace.outputs) if trace.status is Status.SETTLED else 0.0
    meter = Meter(trace, until=settled)
    verdict = replace(verdict, outputs=outputs, margin=margin, overcurrent=meter.overloaded)
    if trace.status is not Status.SETTLED:
        return replace(verdict, reason=f"still {trace.status} at {trace.time[-1]:.3g} s")
    taken = max(settled - trace.circuit.release, 0)
    verdict = replace(verdict, settling_time=taken, power=meter.power, energy=meter.energy)
    if margin <= 0 or margin < trace.settings.min_margin:
        reason = f"the margin is {margin:.3f}, and min_margin is {trace.settings.min_margin:g}"
        return replace(verdict, status=Status.UNDECIDED, reason=reason)
    if broken := problem.violation(state):
        return replace(verdict, reason=broken)

    cost = problem.cost(state)
    allowed = _conditional_reference(problem, trace) if conditional else None
    return replace(
        verdict,
        valid=True,
        solution=problem.solution(state),
        cost=cost,
        quality=_quality(problem, cost, reference),
        conditional_quality=_quality(problem, cost, allowed) if allowed else None,
        gap=_gap(problem, cost, reference.optimum),
    )


def _conditional_reference(problem: Problem, trace: Trace) -> Reference | None:
    high, low = trace.circuit.stuck()
    return problem.reference_given(high, low) if (high | low).any() else problem.reference


def _quality(problem: Problem, cost: float, reference: Reference) -> float:
    span = reference.average - reference.optimum
    if _same(cost, reference.optimum) or abs(span) <= _ROUNDING * problem.magnitude:
        return 1.0
    return (reference.average - cost) / span


def _gap(problem: Problem, cost: float, optimum: float) -> float | None:
    if _same(cost, optimum):
        return 0.0
    return problem.sign * (cost - optimum) / abs(optimum) if optimum else None


def _same(a: float, b: float) -> bool:
    return bool(abs(a - b) <= _ROUNDING * max(abs(a), abs(b)))
