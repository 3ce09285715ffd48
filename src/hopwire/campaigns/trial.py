"""One trial, from its number to its result."""

from dataclasses import dataclass
from functools import lru_cache

from hopwire.analysis.verdict import evaluate
from hopwire.campaigns.study import Study, Trial
from hopwire.circuits.circuit import Circuit
from hopwire.engines.ngspice.engine import simulate
from hopwire.engines.trace import Status
from hopwire.faults.fault import inject
from hopwire.faults.variation import at_corner, with_offsets, with_tolerance


@dataclass(frozen=True)
class Result:
    """What is kept of a trial."""

    trial: int
    point: int
    instance: int
    faults: str
    status: Status
    valid: bool
    cost: float | None
    quality: float | None
    conditional_quality: float | None
    gap: float | None
    margin: float | None
    settling_time: float | None
    power: float | None
    energy: float | None
    overcurrent: str
    reason: str | None
    attempts: str


class Bench:
    """Runs the trials of a study, keeping the last few healthy circuits at hand."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._healthy = lru_cache(maxsize=4)(study.circuit)

    def circuit(self, trial: Trial) -> Circuit:
        """The board of a trial, with its tolerances, its start noise and its faults."""
        study, draws = self.study, trial.draws
        board = with_tolerance(self._healthy(trial.instance), study.campaign.tolerance, draws)
        point = study.points[trial.point]
        board = at_corner(with_offsets(board, draws), study.corner(point.corner), draws)
        faults = point.faults.draw(board, point.count, draws) if point.faults else []
        return inject(board.restarted(draws), *faults)

    def run(self, number: int) -> Result:
        """Simulate and score one trial."""
        trial = self.study.trial(number)
        circuit = self.circuit(trial)
        trace = simulate(circuit, self.study.simulation)
        conditional = self.study.campaign.conditional_quality
        verdict = evaluate(circuit.problem, trace, conditional=conditional)
        return Result(
            number,
            trial.point,
            trial.instance,
            " ".join(damage.name for damage in circuit.damage),
            verdict.status,
            verdict.valid,
            verdict.cost,
            verdict.quality,
            verdict.conditional_quality,
            verdict.gap,
            verdict.margin,
            verdict.settling_time,
            verdict.power,
            verdict.energy,
            " ".join(verdict.overcurrent),
            verdict.reason,
            " ".join(attempt.options for attempt in trace.attempts),
        )
