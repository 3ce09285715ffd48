"""What ``simulate`` and ``replay`` print about a run.

This module imports NumPy, so the commands import it only when they run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import singledispatch
from typing import NamedTuple

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.circuits.hopfield.circuit import HopfieldCircuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.cli.common import note, number_text, quantity, show, table
from hopwire.errors import SimulatorError
from hopwire.scoring.verdict import Verdict, solution_text
from hopwire.simulation.run import latency
from hopwire.simulation.trace import Trace


class _RunSummary(NamedTuple):
    """The part of a run's output that depends on the kind of circuit."""

    rows: list[tuple[str, str]]
    """The name and the text of each score."""
    outputs: Floats | None
    """The final outputs, in the shape that the JSON gives them."""


def show_run(
    trace: Trace,
    verdict: Verdict,
    *,
    as_json: bool,
    facts: Mapping[str, object] | None = None,
    rows: Sequence[tuple[str, str]] = (),
    last_rows: Sequence[tuple[str, str]] = (),
) -> None:
    """Print a run's scores, after any other `facts` for the JSON or `rows` for the text.

    The text ends with `last_rows`.

    Raises:
        SimulatorError: The solver failed. What is known of the run is printed first.
    """
    for attempt in trace.attempts:
        if attempt.failure:
            note(f"note: the solver failed with the {attempt.options} options: {attempt.failure}")
    summary = _summarise(trace.circuit, verdict)
    all_rows = [*rows, ("status", str(verdict.status)), *summary.rows]
    if verdict.overcurrent:
        all_rows.append(("overcurrent", ", ".join(verdict.overcurrent)))
    if trace.fitted_models:
        all_rows.append(("op-amp", f"a macromodel fitted to {', '.join(trace.fitted_models)}"))
    all_facts = {
        **(facts or {}),
        **asdict(verdict),
        "outputs": None if summary.outputs is None else summary.outputs.tolist(),
        "faults": [fault.name for fault in trace.circuit.faults],
        "engine": trace.engine,
        "fitted_models": trace.fitted_models,
        "attempts": [asdict(attempt) for attempt in trace.attempts],
    }
    show(as_json, all_facts, table([*all_rows, *last_rows], left=2))
    if verdict.outputs is None:
        raise SimulatorError(f"ngspice failed on this circuit: {verdict.reason}")


@singledispatch
def with_settling_time(circuit: Circuit, verdict: Verdict, settings: Simulation) -> Verdict:
    """Return a verdict with its settling time. That of a transient run has it already."""
    return verdict


@with_settling_time.register
def _with_latency(circuit: NetworkCircuit, verdict: Verdict, settings: Simulation) -> Verdict:
    """Measure a network's latency in a transient of its own, since a DC sweep has no time axis."""
    return replace(verdict, settling_time=latency(circuit, settings))


@singledispatch
def _summarise(circuit: Circuit, verdict: Verdict) -> _RunSummary:
    raise NotImplementedError(f"there is no summary for {type(circuit).__name__}")


@_summarise.register
def _summarise_answer(circuit: HopfieldCircuit, verdict: Verdict) -> _RunSummary:
    solution, optimum = verdict.solution, f"{verdict.optimum:.10g}"
    if verdict.optimum_source != "exact":
        optimum += f" ({verdict.optimum_source})"
    rows = [
        ("solution", solution_text(solution) if solution else f"none: {verdict.reason}"),
        ("cost", number_text(verdict.cost, ".10g")),
        ("optimum", optimum),
        ("gap", number_text(verdict.gap, ".2%")),
        ("q", number_text(verdict.quality, ".4f")),
        ("conditional q", number_text(verdict.conditional_quality, ".4f")),
        ("margin", number_text(verdict.margin, ".3f")),
        ("settling time", quantity(verdict.settling_time, "s")),
        ("power", quantity(verdict.power, "W")),
        ("energy", quantity(verdict.energy, "J")),
    ]
    return _RunSummary(rows, outputs=None if verdict.outputs is None else verdict.outputs.ravel())


@_summarise.register
def _summarise_patterns(circuit: NetworkCircuit, verdict: Verdict) -> _RunSummary:
    network = circuit.problem
    accuracy = number_text(verdict.accuracy, ".2%")
    if network.classes:
        accuracy += f" (healthy {network.accuracy():.2%})"
    rows = [
        ("patterns", f"{len(network.patterns):,}"),
        ("accuracy", accuracy),
        ("largest error", f"{number_text(verdict.error, '.3g')} of the output range"),
        ("q", number_text(verdict.quality, ".4f")),
        ("latency", quantity(verdict.settling_time, "s")),
        ("mean power", quantity(verdict.power, "W")),
    ]
    return _RunSummary(rows, outputs=verdict.outputs)
