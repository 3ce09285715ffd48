"""Read a trace as an answer, and score it."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hopwire.analysis.accuracy import least_cost, network_scores
from hopwire.analysis.power import energy, overloaded, supplied
from hopwire.arrays import Bools, Floats, distinct_rows, frozen
from hopwire.circuits.currents import resistor_amps
from hopwire.engines.motion import settling_time
from hopwire.engines.trace import Status, Trace
from hopwire.errors import InputError
from hopwire.networks.network import Network
from hopwire.problems.fingerprint import problem_fingerprint
from hopwire.problems.problem import Problem, Reference, Solution, Source

_ROUNDING = 16 * np.finfo(float).eps


@dataclass(frozen=True)
class Verdict:
    """The score of one run. Without a valid answer, `reason` says why and the scores are None."""

    status: Status
    optimum: float
    optimum_source: Source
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
    """The final grid, from 0 to 1. For a network, a row for each pattern, in its own units."""
    accuracy: float | None = None
    error: float | None = None
    """A network's largest, as a share of the range of its healthy outputs."""


class Score(NamedTuple):
    """The part of a verdict that follows from settled outputs alone."""

    status: Status
    valid: bool = False
    reason: str | None = None
    cost: float | None = None
    quality: float | None = None
    gap: float | None = None


def evaluate(problem: Problem | Network, trace: Trace, *, conditional: bool = True) -> Verdict:
    """Score a run. Only a settled, decided one can be valid."""
    built_for = trace.circuit.problem
    if problem is not built_for and problem_fingerprint(problem) != problem_fingerprint(built_for):
        raise InputError(
            "the trace is of another problem's circuit; pass the one it was built from"
        )
    if isinstance(problem, Network):
        return _of_network(problem, trace)
    reference = problem.reference
    verdict = Verdict(trace.status, reference.optimum, reference.source, reference.average)
    if trace.status is Status.SOLVER_FAILED:
        return replace(verdict, reason=trace.attempts[-1].failure)

    circuit, outputs = trace.circuit, frozen(trace.outputs[-1].reshape(problem.shape).clip(0, 1))
    (state, margin), amps = problem.read_out(outputs), resistor_amps(circuit, trace.volts[-1:])
    over = np.flatnonzero(overloaded(circuit, amps)).tolist()
    overcurrent = tuple(map(circuit.amplifiers.designator, over))
    verdict = replace(verdict, outputs=outputs, margin=float(margin), overcurrent=overcurrent)
    if trace.status is not Status.SETTLED:
        return replace(verdict, reason=f"still {trace.status} at {trace.time[-1]:.3g} s")

    settled = settling_time(trace.time, trace.outputs)
    score = _score(problem, state, bool(_decided(margin, trace.settings.min_margin)))
    verdict = replace(
        verdict,
        settling_time=max(settled - circuit.release, 0),
        power=float(supplied(circuit, trace.volts[-1:], amps)[0]),
        energy=energy(trace, settled),
        **score._asdict(),
    )
    if score.cost is None:
        return verdict
    allowed = _conditional_reference(problem, trace) if conditional else None
    quality = _quality(problem, score.cost, allowed) if allowed else None
    return replace(verdict, solution=problem.solution(state), conditional_quality=quality)


def _of_network(network: Network, trace: Trace) -> Verdict:
    """Its cost is the count of wrong patterns, and its optimum the healthy network's."""
    circuit, chance = trace.circuit, 1 - 1 / max(len(network.classes), 1)
    verdict = Verdict(
        trace.status, least_cost(network), Source.EXACT, chance * len(network.patterns)
    )
    if trace.status is Status.SOLVER_FAILED:
        return replace(verdict, reason=trace.attempts[-1].failure)
    outputs = frozen(trace.volts[:, circuit.outputs] / circuit.layering.scales[-1].output_volts)
    amps = resistor_amps(circuit, trace.volts)
    over = np.flatnonzero(overloaded(circuit, amps).any(axis=0)).tolist()
    return replace(
        verdict,
        valid=True,
        outputs=outputs,
        power=float(supplied(circuit, trace.volts, amps).mean()),
        overcurrent=tuple(map(circuit.amplifiers.designator, over)),
        **{name: values[0] for name, values in network_scores(network, outputs[None]).items()},
    )


def scores(
    problem: Problem, outputs: Floats, min_margin: float
) -> tuple[Floats, dict[str, list[Any]]]:
    """For rows of settled outputs: the margins, and a list for each field of `Score`."""
    states, margin = problem.read_out(outputs.reshape(-1, *problem.shape))
    decided = _decided(margin, min_margin)
    keys = np.column_stack([decided, states.reshape(outputs.shape) & decided[:, None]])
    first, where = distinct_rows(keys)
    table = np.empty((len(first), len(Score._fields)), object)
    for line, row in zip(table, first, strict=True):
        status, *rest = _score(problem, states[row], decided[row])
        line[:] = str(status), *rest
    return margin, dict(zip(Score._fields, table[where].T.tolist(), strict=True))


def _decided(margin: Floats, least: float) -> Bools:
    return (margin > 0) & (margin >= least)


def _score(problem: Problem, state: Bools, decided: bool) -> Score:
    if not decided:
        return Score(Status.UNDECIDED, reason="an output is within min_margin of the threshold")
    if broken := problem.violation(state):
        return Score(Status.SETTLED, reason=broken)
    cost, reference = problem.cost(state), problem.reference
    quality, gap = _quality(problem, cost, reference), _gap(problem, cost, reference.optimum)
    return Score(Status.SETTLED, True, None, cost, quality, gap)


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
