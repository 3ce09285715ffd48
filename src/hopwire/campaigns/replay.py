"""One trial of a campaign again, in ngspice."""

from dataclasses import dataclass
from math import inf

import hopwire
from hopwire.analysis.verdict import Verdict, evaluate
from hopwire.campaigns.audit import same_cost
from hopwire.campaigns.identity import differences
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.store import Store, Versions
from hopwire.campaigns.study import Study
from hopwire.campaigns.trial import Bench, Result
from hopwire.circuits.circuit import Circuit
from hopwire.engines.durations import announce_long_run, expected_seconds, rough_time
from hopwire.engines.ngspice.engine import simulate
from hopwire.engines.trace import Trace
from hopwire.errors import InputError, SimulatorError

_SAME_CIRCUITS_AS = ("0.1.0",)
"""The releases that draw the same boards and faults as this version. tests/released shows it."""


@dataclass(frozen=True)
class Replay:
    """A trial's run, and that of the same board without its faults."""

    trace: Trace
    healthy: Trace
    verdict: Verdict

    def agrees_with(self, stored: Result) -> bool:
        """Tell whether the run had the faults of a stored trial, and ended as that did."""
        circuit = self.trace.circuit
        if _fault_names(circuit) != stored.faults or self.verdict.status != stored.status:
            return False
        return same_cost(circuit, self.verdict.cost, stored.cost)


def replay(study: Study, trial: int, within: float = inf) -> Replay:
    """Run a trial of a study's campaign in ngspice, with its faults and without them.

    Args:
        study: The study that the campaign ran.
        trial: The trial's number, from 1.
        within: The longest that one run may be expected to take, in seconds.

    Raises:
        SimulatorError: The run is expected to take longer than that.
    """
    planned = tasks(study)
    settings = planned[(trial - 1) % len(planned)].study.simulation
    board, circuit = Bench(planned).circuits(trial)
    seconds = expected_seconds(circuit)
    if seconds > within:
        raise SimulatorError(f"ngspice would take roughly {rough_time(seconds)}")
    if within == inf:  # a caller that sets a limit makes its own forecast
        announce_long_run(f"trial {trial}", 2 * seconds if circuit.damage else seconds)
    trace = simulate(circuit, settings)
    healthy = simulate(board, settings) if circuit.damage else trace
    return Replay(trace, healthy, evaluate(circuit.problem, trace))


def require_same_circuit(store: Store, study: Study, stored: Result) -> None:
    """Raise `InputError` unless `study` gives the very circuit that a stored trial ran."""
    made_by = store.facts.versions
    if made_by.hopwire not in (hopwire.__version__, *_SAME_CIRCUITS_AS):
        raise other_circuit(store, "it may draw other boards")
    # A circuit is sized from what ngspice measures of its models.
    has_models = any(design.library.files for design in study.designs.values())
    if has_models and Versions.here(made_by.engine).ngspice != made_by.ngspice:
        raise other_circuit(store, "this ngspice may measure the model differently")
    changed = differences(store.facts.identity, study)
    if changed:
        raise other_circuit(store, f"{changed[0]} comes out differently")
    _, circuit = Bench(tasks(study)).circuits(stored.trial)
    if _fault_names(circuit) != stored.faults:
        raise other_circuit(store, f"it draws other faults for trial {stored.trial}")


def other_circuit(store: Store, cause: object) -> InputError:
    """Return the error which says that a stored circuit needs another version."""
    return InputError(
        f"Hopwire {hopwire.__version__} builds a different circuit from this design ({cause}); "
        f"use {store.facts.versions} to see the stored one"
    )


def _fault_names(circuit: Circuit) -> str:
    return " ".join(damage.name for damage in circuit.damage)
