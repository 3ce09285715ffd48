"""``hopwire simulate`` runs a circuit once and scores its answer."""

from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import (
    CornerName,
    Design,
    Engine,
    Faults,
    Json,
    Remaps,
    Seed,
    load_circuit,
    with_named_faults,
)
from hopwire.cli.files import TABLE_SUFFIXES, named_output
from hopwire.cli.inspection import PLOT_SUFFIXES, Axis, Inspection, Probes, Start, Stop
from hopwire.cli.progress import progress
from hopwire.errors import InputError, at
from hopwire.outputs import check_outputs


def simulate(
    design: Design,
    faults: Faults = None,
    seed: Seed = 0,
    corner: CornerName = "nominal",
    remaps: Remaps = None,
    engine: Engine = "ngspice",
    probes: Probes = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the run: .png, .svg, .pdf, or .html for the viewer.")
    ] = None,
    start: Start = None,
    stop: Stop = None,
    axis: Axis = None,
    csv: Annotated[Path | None, typer.Option(help="Write the waveforms as a table.")] = None,
    raw: Annotated[Path | None, typer.Option(help="Keep ngspice's raw file.")] = None,
    as_json: Json = False,
) -> None:
    """Run the circuit once, with nominal values, and score its answer."""
    import hopwire as hw
    from hopwire.cli.run_summary import show_run, with_settling_time
    from hopwire.engines.solve import require_engine
    from hopwire.simulation.durations import announce_simulation

    study, board = load_circuit(design, faults=None, corner=corner, seed=seed, remaps=remaps)
    circuit = with_named_faults(board, faults)
    inspection = Inspection(
        probes=probes or (),
        plot=named_output(plot, PLOT_SUFFIXES, study.files),
        table=named_output(csv, TABLE_SUFFIXES, study.files),
        start=start,
        stop=stop,
        axis=axis,
    )
    raw_file = named_output(raw, (), study.files)
    check_outputs([inspection.plot, inspection.table, raw_file])
    if raw and engine == "fast":
        raise InputError("--raw: only ngspice writes one; use --csv, or drop --engine fast")
    inspection.check(circuit)

    fine, healthy = inspection.shows_inner_nodes, None
    with at(design), progress("simulation"):
        require_engine(engine, circuit.netlist)
        announce_simulation(circuit, engine)
        trace = hw.simulate(circuit, study.simulation, engine, fine=fine)
        if plot and faults and trace.time.size:
            healthy = hw.simulate(board, study.simulation, engine, fine=fine)
    verdict = hw.evaluate(circuit.problem, trace)
    if verdict.valid and engine == "ngspice":
        verdict = with_settling_time(circuit, verdict, study.simulation)
    facts, readings = inspection.readings(trace)
    show_run(trace, verdict, as_json=as_json, facts=facts, last_rows=readings)

    if raw_file:
        raw_file.write(trace.raw)
    inspection.write(trace, healthy)
