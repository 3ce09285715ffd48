"""``hopwire simulate``"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hopwire.cli.common import (
    PICTURES,
    Corner,
    Design,
    Faults,
    Json,
    Seed,
    circuit_of,
    measure,
    note,
    show,
    shown,
    table,
    writable,
)
from hopwire.errors import SimulatorError

if TYPE_CHECKING:
    from hopwire.analysis.verdict import Verdict
    from hopwire.engines.trace import Trace


def simulate(
    design: Design,
    faults: Faults = None,
    seed: Seed = 0,
    corner: Corner = "nominal",
    engine: Annotated[Literal["ngspice"], typer.Option(help="The solver.")] = "ngspice",
    plot: Annotated[Path | None, typer.Option(help="Draw the run: .png, .svg or .pdf.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write the waveforms as a table.")] = None,
    raw: Annotated[Path | None, typer.Option(help="Keep ngspice's raw file.")] = None,
    as_json: Json = False,
) -> None:
    """Run the circuit once, with nominal values, and score its answer."""
    import hopwire as hw

    study, circuit = circuit_of(design, faults, seed, corner)
    for path, suffixes in ((plot, PICTURES), (csv, ()), (raw, ())):
        writable(path, suffixes, study.files)
    trace = hw.simulate(circuit, study.simulation)
    verdict = hw.evaluate(circuit.problem, trace)
    for attempt in trace.attempts:
        if attempt.failure:
            note(f"note: ngspice failed with the {attempt.options} options: {attempt.failure}")
    show(as_json, _facts(trace, verdict), _lines(verdict))
    if trace.status is hw.Status.SOLVER_FAILED:
        raise SimulatorError(f"{design}: ngspice failed on this circuit: {verdict.reason}")
    if plot:
        hw.plot(trace).savefig(plot)
    if csv:
        hw.write_waveforms(trace, csv)
    if raw:
        raw.write_bytes(trace.raw)


def _facts(trace: "Trace", verdict: "Verdict") -> dict[str, object]:
    return {
        **asdict(verdict),
        "outputs": None if verdict.outputs is None else verdict.outputs.ravel().tolist(),
        "faults": [damage.name for damage in trace.circuit.damage],
        "engine": trace.engine,
        "attempts": [asdict(attempt) for attempt in trace.attempts],
    }


def _lines(verdict: "Verdict") -> list[str]:
    rows = [("status", str(verdict.status))]
    if isinstance(solution := verdict.solution, dict):
        pairs = (f"{k} -> {v if isinstance(v, str) else '+'.join(v)}" for k, v in solution.items())
        rows.append(("solution", ", ".join(pairs)))
    else:
        rows.append(("solution", " -> ".join(solution) if solution else f"none: {verdict.reason}"))
    rows += [
        ("cost", shown(verdict.cost, ".10g")),
        ("optimum", f"{verdict.optimum:.10g}" + ("" if verdict.optimum_exact else " (heuristic)")),
        ("gap", shown(verdict.gap, ".2%")),
        ("q", shown(verdict.quality, ".4f")),
        ("conditional q", shown(verdict.conditional_quality, ".4f")),
        ("margin", shown(verdict.margin, ".3f")),
        ("settling time", measure(verdict.settling_time, "s")),
        ("power", measure(verdict.power, "W")),
        ("energy", measure(verdict.energy, "J")),
    ]
    if verdict.overcurrent:
        rows.append(("overcurrent", ", ".join(verdict.overcurrent)))
    return table(rows, left=2)
