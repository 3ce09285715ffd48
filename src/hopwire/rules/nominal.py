"""The run with nominal values that some rules look at, and the rule that it must give an answer."""

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.draws import Draws
from hopwire.engines.solve import Engine, unknown_to_the_fast_engine
from hopwire.netlist.waveforms import Status
from hopwire.rules.finding import Finding
from hopwire.scoring.verdict import Verdict, evaluate
from hopwire.simulation.durations import LONG_RUN_SECONDS, expected_seconds
from hopwire.simulation.run import simulate
from hopwire.simulation.trace import Trace

NO_RUN_REMEDY = "check a smaller problem with the same hardware, and run hopwire simulate on this"

_QUICK_SECONDS = 5
"""Ideal circuits that ngspice would take longer over go to the fast engine."""
_TIME_LIMIT_SECONDS = 2 * LONG_RUN_SECONDS
_MOST_STARTS = 5
"""Where the start noise decides the answer, one invalid answer does not condemn the circuit."""


def nominal_run(circuit: Circuit, settings: Simulation) -> Trace | None:
    """Return the run of a circuit, or None if it would be slow or the solver fails."""
    engine = _engine_for(circuit)
    if expected_seconds(circuit, engine) > LONG_RUN_SECONDS:
        return None
    if settings.time_limit is None:
        settings = settings.model_copy(update={"time_limit": _TIME_LIMIT_SECONDS})
    trace = simulate(circuit, settings, engine)
    return None if trace.status is Status.SOLVER_FAILED else trace


def expected_nominal_seconds(circuit: Circuit) -> float:
    """Return roughly how long `nominal_run` takes, which is no time if it declines to run."""
    seconds = expected_seconds(circuit, _engine_for(circuit))
    return seconds if seconds <= LONG_RUN_SECONDS else 0.0


def _engine_for(circuit: Circuit) -> Engine:
    """Choose the fast engine for op-amps, since ngspice takes minutes over one that oscillates."""
    if circuit.amplifiers.imported or unknown_to_the_fast_engine(circuit.netlist):
        return "ngspice"
    if circuit.opamp or expected_seconds(circuit) > _QUICK_SECONDS:
        return "fast"
    return "ngspice"


def answer(circuit: Circuit, run: Trace | None) -> Finding:
    """Count the valid answers of the nominal run, and of other starts where those matter."""
    what, valid, remedy = "valid answers of the nominal circuit", None, NO_RUN_REMEDY
    if run is None:
        what += ", which is too slow to run here or defeats the solver"
    else:
        verdict = _best_verdict(circuit, run)
        valid, remedy = int(verdict.valid), "meet the other rules, or retune the energy"
        what += f", whose cost is {verdict.cost:.10g}" if valid else f": {verdict.reason}"
    return Finding(
        rule="answer", what=what, value=valid, limit=1, unit="", remedy=remedy, least=True
    )


def _best_verdict(circuit: Circuit, run: Trace) -> Verdict:
    verdict = evaluate(circuit.problem, run, conditional=False)
    for seed in range(1, _MOST_STARTS):
        if verdict.valid or not circuit.noise_driven:
            break
        other_run = nominal_run(circuit.restarted(Draws(seed)), run.settings)
        if other_run is not None:
            verdict = evaluate(circuit.problem, other_run, conditional=False)
    return verdict
