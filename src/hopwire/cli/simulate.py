"""``hopwire simulate``"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import (
    Corner,
    Design,
    Engine,
    Faults,
    Json,
    Seed,
    circuit_of,
    measure,
    note,
    show,
    shown,
    table,
)
from hopwire.cli.files import PICTURES, TABLES, named
from hopwire.cli.progress import progress
from hopwire.errors import InputError, SimulatorError, at
from hopwire.outputs import check_outputs

if TYPE_CHECKING:
    from hopwire.analysis.verdict import Verdict
    from hopwire.engines.trace import Trace


def simulate(
    design: Design,
    faults: Faults = None,
    seed: Seed = 0,
    corner: Corner = "nominal",
    engine: Engine = "ngspice",
    plot: Annotated[Path | None, typer.Option(help="Draw the run: .png, .svg or .pdf.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write the waveforms as a table.")] = None,
    raw: Annotated[Path | None, typer.Option(help="Keep ngspice's raw file.")] = None,
    as_json: Json = False,
) -> None:
    """Run the circuit once, with nominal values, and score its answer."""
    import hopwire as hw
    from hopwire.engines.choice import require_engine
    from hopwire.engines.durations import announce_simulation

    study, circuit = circuit_of(design, faults, seed, corner)
    picture = named(plot, PICTURES, study.files)
    waveforms = named(csv, TABLES, study.files)
    raw_file = named(raw, (), study.files)
    check_outputs([picture, waveforms, raw_file])
    if raw and engine == "fast":
        raise InputError("--raw: only ngspice writes one; use --csv, or drop --engine fast")
    with at(design), progress("simulation"):
        require_engine(engine, circuit)
        announce_simulation(circuit, engine)
        trace = hw.simulate(circuit, study.simulation, engine)
    verdict = hw.evaluate(circuit.problem, trace)
    if circuit.feeds_forward and verdict.valid and engine == "ngspice":
        verdict = replace(verdict, settling_time=hw.latency(circuit, study.simulation))
    show_run(trace, verdict, as_json)
    if picture:
        from hopwire.reports.style import save

        save(hw.plot(trace), picture)
    if waveforms:
        hw.write_waveforms(trace, waveforms)
    if raw_file:
        raw_file.write(trace.raw)


def show_run(
    trace: "Trace",
    verdict: "Verdict",
    as_json: bool,
    facts: Mapping[str, object] | None = None,
    rows: Sequence[tuple[str, str]] = (),
) -> None:
    """Print a run, after any `facts` or `rows` about it. A failure of the solver then raises."""
    for attempt in trace.attempts:
        if attempt.failure:
            note(f"note: the solver failed with the {attempt.options} options: {attempt.failure}")
    lines = _network_rows(trace, verdict) if trace.circuit.feeds_forward else _rows(verdict)
    if verdict.overcurrent:
        lines.append(("overcurrent", ", ".join(verdict.overcurrent)))
    show(as_json, {**(facts or {}), **_facts(trace, verdict)}, table([*rows, *lines], left=2))
    if verdict.outputs is None:
        raise SimulatorError(f"ngspice failed on this circuit: {verdict.reason}")


def _facts(trace: "Trace", verdict: "Verdict") -> dict[str, object]:
    outputs = verdict.outputs
    if outputs is not None and not trace.circuit.feeds_forward:
        outputs = outputs.ravel()
    return {
        **asdict(verdict),
        "outputs": None if outputs is None else outputs.tolist(),
        "faults": [damage.name for damage in trace.circuit.damage],
        "engine": trace.engine,
        "attempts": [asdict(attempt) for attempt in trace.attempts],
    }


def _rows(verdict: "Verdict") -> list[tuple[str, str]]:
    rows = [("status", str(verdict.status))]
    if isinstance(solution := verdict.solution, dict):
        pairs = (f"{k} -> {'+'.join(v) if isinstance(v, list) else v}" for k, v in solution.items())
        rows.append(("solution", ", ".join(pairs)))
    else:
        rows.append(("solution", " -> ".join(solution) if solution else f"none: {verdict.reason}"))
    rows += [
        ("cost", shown(verdict.cost, ".10g")),
        (
            "optimum",
            f"{verdict.optimum:.10g}" + f" ({verdict.optimum_source})".replace(" (exact)", ""),
        ),
        ("gap", shown(verdict.gap, ".2%")),
        ("q", shown(verdict.quality, ".4f")),
        ("conditional q", shown(verdict.conditional_quality, ".4f")),
        ("margin", shown(verdict.margin, ".3f")),
        ("settling time", measure(verdict.settling_time, "s")),
        ("power", measure(verdict.power, "W")),
        ("energy", measure(verdict.energy, "J")),
    ]
    return rows


def _network_rows(trace: "Trace", verdict: "Verdict") -> list[tuple[str, str]]:
    network = trace.circuit.network
    healthy = f" (healthy {network.accuracy():.2%})" if network.classes else ""
    return [
        ("status", str(verdict.status)),
        ("patterns", f"{len(network.patterns):,}"),
        ("accuracy", shown(verdict.accuracy, ".2%") + healthy),
        ("largest error", f"{shown(verdict.error, '.3g')} of the output range"),
        ("q", shown(verdict.quality, ".4f")),
        ("latency", measure(verdict.settling_time, "s")),
        ("mean power", measure(verdict.power, "W")),
    ]
