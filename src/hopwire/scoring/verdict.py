"""Read a trace as an answer to its problem, and score it."""

from dataclasses import dataclass, field, replace

from hopwire.arrays import Floats, frozen
from hopwire.errors import InputError
from hopwire.netlist.endings import Endings
from hopwire.netlist.waveforms import Status
from hopwire.networks.network import Network
from hopwire.notebook import formatted, html_facts, with_unit
from hopwire.problems.fingerprint import problem_fingerprint
from hopwire.problems.problem import Problem, Solution, Source
from hopwire.scoring.scores import score
from hopwire.simulation.trace import Trace


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The score of one run. Without a valid answer, `reason` says why and the scores are None."""

    status: Status
    """How the run ended."""
    optimum: float
    """The best cost there is. For a network, the cost of the healthy one."""
    optimum_source: Source
    """Whether that optimum is exact, given by the user, or only the best that a search found."""
    average: float
    """The mean cost of all valid answers. For a network, the cost of guessing."""
    valid: bool
    """Whether the circuit settled on an answer that meets every constraint."""
    reason: str | None
    """Why it did not."""
    solution: Solution | None
    """The answer, in the problem's own labels."""
    cost: float | None
    """The cost of the answer. For a classifier, the number of patterns that it gets wrong."""
    quality: float | None
    """q, which is 1 at the optimum and 0 at the average of all answers."""
    conditional_quality: float | None
    """q among the answers that the stuck neurons still allow."""
    gap: float | None
    """How much worse than the optimum the cost is, as a share of it. None if the optimum is 0."""
    margin: float | None
    """How far the nearest output is from changing the answer, as a share of V_ref."""
    settling_time: float | None
    """Seconds from the end of the reset until all outputs stay within 1% of V_ref."""
    power: float | None
    """Watts, while the answer is held."""
    energy: float | None
    """Joules, over the settling time."""
    overcurrent: tuple[str, ...]
    """The amplifiers that end up driving more than `max_load`."""
    outputs: Floats | None = field(repr=False, compare=False)
    """The final grid, from 0 to 1. For a network, a row for each pattern, in its own units."""
    accuracy: float | None
    """The share of its patterns that a classifier gets right."""
    error: float | None
    """A network's largest error, as a share of the range of its healthy outputs."""

    def _repr_html_(self) -> str:
        return html_facts(
            "Verdict: valid" if self.valid else "Verdict: no valid answer",
            {
                "status": self.status,
                "reason": self.reason,
                "solution": solution_text(self.solution) if self.solution else None,
                "cost": formatted(self.cost, ".10g"),
                "optimum": f"{self.optimum:.10g} ({self.optimum_source})",
                "gap": formatted(self.gap, ".2%"),
                "q": formatted(self.quality, ".4f"),
                "accuracy": formatted(self.accuracy, ".2%"),
                "largest error": formatted(self.error, ".3g"),
                "margin": formatted(self.margin, ".3f"),
                "settling time": with_unit(self.settling_time, "s"),
                "power": with_unit(self.power, "W"),
                "energy": with_unit(self.energy, "J"),
                "overcurrent": ", ".join(self.overcurrent),
            },
        )


def solution_text(solution: Solution) -> str:
    """Return a mapping as ``a -> 1, b -> 2+3``, and a sequence as ``a -> b -> c``."""
    if not isinstance(solution, dict):
        return " -> ".join(solution)
    pairs = []
    for name, choice in solution.items():
        chosen = "+".join(choice) if isinstance(choice, list) else choice
        pairs.append(f"{name} -> {chosen}")
    return ", ".join(pairs)


def evaluate(problem: Problem | Network, trace: Trace, *, conditional: bool = True) -> Verdict:
    """Score a run. Only one that has settled clear of every threshold can be valid.

    Args:
        problem: The problem or the network that the circuit was built for.
        trace: What `simulate` returned.
        conditional: Whether to work out `conditional_quality`, which can take a search.

    Raises:
        InputError: The trace is of another problem's circuit.

    Example:
        >>> verdict = hw.evaluate(problem, hw.simulate(circuit))
        >>> verdict.valid, verdict.cost, verdict.quality
        (True, 6.0, 1.0)
    """
    problem, built_for = trace.circuit.placed(problem), trace.circuit.problem
    if problem is not built_for and problem_fingerprint(problem) != problem_fingerprint(built_for):
        raise InputError(
            "the trace is of another problem's circuit; pass the one it was built from"
        )
    circuit = replace(trace.circuit, problem=problem)  # it may have other labels, or an optimum
    analysis = circuit.analysis(trace.settings)
    endings = Endings.unsolved(circuit.netlist, circuit.stimulus, analysis, boards=1)
    endings.fill(0, circuit.netlist, analysis, trace)
    (scored,) = score(circuit, endings, trace.settings, conditional=conditional)

    answer, reference = scored.answer, circuit.reference
    (outputs,) = circuit.read(endings.readings)
    return Verdict(
        status=scored.status,
        optimum=reference.optimum,
        optimum_source=reference.source,
        average=reference.average,
        valid=answer.valid,
        reason=answer.reason,
        solution=circuit.solution(outputs) if answer.valid else None,
        cost=answer.cost,
        quality=answer.quality,
        conditional_quality=scored.conditional_quality,
        gap=answer.gap,
        margin=scored.margin,
        settling_time=scored.settling_time,
        power=scored.power,
        energy=scored.energy,
        overcurrent=scored.overcurrent,
        outputs=None if scored.status is Status.SOLVER_FAILED else frozen(outputs),
        accuracy=answer.accuracy,
        error=answer.error,
    )
