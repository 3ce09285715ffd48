"""One trial of a campaign again, in ngspice."""

from dataclasses import dataclass
from math import inf

import hopwire
from hopwire.campaigns.facts import Versions
from hopwire.campaigns.identity import differences
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.result import Result
from hopwire.campaigns.store import Store
from hopwire.campaigns.study import Study
from hopwire.campaigns.trial import TrialRunner
from hopwire.circuits.circuit import Circuit
from hopwire.engines.solve import Engine, unknown_to_the_fast_engine
from hopwire.errors import InputError, SimulatorError
from hopwire.netlist.fingerprint import fingerprints
from hopwire.problems.written import WrittenProblem
from hopwire.scoring.verdict import Verdict, evaluate
from hopwire.simulation.durations import announce_long_run, expected_seconds, rough_time
from hopwire.simulation.run import simulate
from hopwire.simulation.trace import Trace

_SAME_CIRCUITS_AS = ("0.1.0",)
"""The releases that stored no fingerprints, and drew the same ideal boards as this version."""


@dataclass(frozen=True)
class Replay:
    """A trial's run in ngspice."""

    trace: Trace
    """The run with the trial's faults."""
    healthy: Trace
    """The run of the same board without its faults."""
    verdict: Verdict
    """The score of `trace`."""

    def agrees_with(self, stored: Result) -> bool:
        """Tell whether the run had the faults of a stored trial, and ended as that did."""
        circuit = self.trace.circuit
        if _fault_names(circuit) != stored.faults or self.verdict.status != stored.status:
            return False
        return circuit.same_cost(self.verdict.cost, stored.cost)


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
    board, circuit = TrialRunner(planned).circuits(trial)
    seconds = expected_seconds(circuit)
    if seconds > within:
        raise SimulatorError(f"ngspice would take roughly {rough_time(seconds)}")
    if within == inf:  # a caller that sets a limit makes its own forecast
        announce_long_run(f"trial {trial}", 2 * seconds if circuit.faults else seconds)
    trace = simulate(circuit, settings)
    healthy = simulate(board, settings) if circuit.faults else trace
    return Replay(trace, healthy, evaluate(circuit.problem, trace))


def quickest_engine(circuit: Circuit) -> Engine:
    """Return the fast engine, unless the circuit has a model that only ngspice can run."""
    return "ngspice" if unknown_to_the_fast_engine(circuit.netlist) else "fast"


def require_same_circuit(store: Store, study: Study, stored: Result) -> None:
    """Raise `InputError` unless `study` gives the very circuit that a stored trial ran."""
    if stored.fingerprint is None:
        _require_same_programs(store, study)
    if store.facts.identity:
        changed = differences(store.facts.identity, study)
        if changed:
            raise other_circuit(store, f"{changed[0]} comes out differently")
    elif [task.point for task in tasks(study)] != store.points:  # temporary results have no more
        raise other_circuit(store, "it plans other points")
    stored_board(store, study, stored)


def require_same_study(store: Store, study: Study) -> None:
    """Raise `InputError` unless `study` has the stored settings, and gives the stored circuits."""
    if not store.facts.identity:
        raise InputError(
            "temporary results keep too little to recognise their study; give run_campaign a folder"
        )
    first = store.find("1", order="point, trial", limit=1)
    if not first:
        raise InputError("the results hold no trial yet to recognise the circuit by")
    require_same_circuit(store, study, first[0])


def stored_board(store: Store, study: Study, stored: Result) -> Circuit:
    """Return a stored trial's board without its faults. Raise `InputError` if it draws another."""
    board, circuit = TrialRunner(tasks(study)).circuits(stored.trial)
    require_same_board(store, circuit, stored)
    return board


def require_same_board(store: Store, circuit: Circuit, stored: Result) -> None:
    """Raise `InputError` unless a redrawn circuit has the faults and values of a stored trial."""
    if _fault_names(circuit) != stored.faults:
        raise other_circuit(store, f"it draws other faults for trial {stored.trial}")
    if not is_stored_board(circuit, stored):
        raise other_circuit(store, f"it draws another board for trial {stored.trial}")


def is_stored_board(circuit: Circuit, stored: Result) -> bool:
    """Tell whether a circuit has a stored trial's faults, and any fingerprint that it has."""
    if _fault_names(circuit) != stored.faults:
        return False
    return stored.fingerprint in (None, *fingerprints(circuit.netlist, circuit.stimulus))


def _require_same_programs(store: Store, study: Study) -> None:
    """Without a fingerprint, only the versions can vouch for a board."""
    made_by = store.facts.versions
    if made_by.hopwire not in _SAME_CIRCUITS_AS:
        raise other_circuit(store, "it may draw other boards")
    if any(design.library.opamp for design in study.designs.values()):
        raise other_circuit(store, "it builds op-amp boards from other stages")
    if any(_has_raised_gain(design) for design in study.designs.values()):
        raise other_circuit(store, "it chooses a higher gain for weights of very different sizes")
    # A circuit is sized from what ngspice measures of its models.
    has_models = any(design.library.files for design in study.designs.values())
    if has_models and Versions.here(made_by.engine).ngspice != made_by.ngspice:
        raise other_circuit(store, "this ngspice may measure the model differently")


def _has_raised_gain(design: Study) -> bool:
    problems = (design.instance(index) for index in range(design.instances))
    return any(
        isinstance(problem, WrittenProblem) and problem.has_raised_gain(design.tuning)
        for problem in problems
    )


def other_circuit(store: Store, cause: object) -> InputError:
    """Return the error which says that a stored circuit needs another version."""
    return InputError(
        f"Hopwire {hopwire.__version__} builds a different circuit from this design ({cause}); "
        f"use {store.facts.versions} to see the stored one"
    )


def _fault_names(circuit: Circuit) -> str:
    return " ".join(fault.name for fault in circuit.faults)
