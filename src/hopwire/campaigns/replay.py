"""One trial of a campaign again, in ngspice."""

from dataclasses import dataclass
from math import inf

from hopwire.analysis.verdict import Verdict, evaluate
from hopwire.campaigns.audit import same_cost
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.study import Study
from hopwire.campaigns.trial import Bench, Result
from hopwire.engines.ngspice.engine import expected_seconds, simulate
from hopwire.engines.trace import Trace
from hopwire.errors import SimulatorError


@dataclass(frozen=True)
class Replay:
    """A trial's run, and that of the same board without its faults."""

    trace: Trace
    healthy: Trace
    verdict: Verdict

    def agrees_with(self, stored: Result) -> bool:
        """Whether it had the stored trial's faults, and came to its end."""
        faults = " ".join(damage.name for damage in self.trace.circuit.damage)
        alike = (faults, self.verdict.status) == (stored.faults, stored.status)
        return alike and same_cost(self.trace.circuit, self.verdict.cost, stored.cost)


def replay(study: Study, trial: int, within: float = inf) -> Replay:
    """Run a trial by its number, unless it would take over `within` seconds."""
    planned = tasks(study)
    settings = planned[(trial - 1) % len(planned)].study.simulation
    board, circuit = Bench(planned).circuits(trial)
    if (seconds := expected_seconds(circuit)) > within:
        raise SimulatorError(f"ngspice would take about {seconds:,.0f} s")
    trace = simulate(circuit, settings)
    healthy = simulate(board, settings) if circuit.damage else trace
    return Replay(trace, healthy, evaluate(circuit.problem, trace))
