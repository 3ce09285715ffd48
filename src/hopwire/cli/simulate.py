"""``hopwire simulate`` runs a circuit once and scores its answer."""

from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import CornerName, Design, Engine, Faults, Json, Seed, load_circuit
from hopwire.cli.files import PICTURE_SUFFIXES, TABLE_SUFFIXES, named_output
from hopwire.cli.progress import progress
from hopwire.errors import InputError, at
from hopwire.outputs import check_outputs


def simulate(
    design: Design,
    faults: Faults = None,
    seed: Seed = 0,
    corner: CornerName = "nominal",
    engine: Engine = "ngspice",
    plot: Annotated[Path | None, typer.Option(help="Draw the run: .png, .svg or .pdf.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write the waveforms as a table.")] = None,
    raw: Annotated[Path | None, typer.Option(help="Keep ngspice's raw file.")] = None,
    as_json: Json = False,
) -> None:
    """Run the circuit once, with nominal values, and score its answer."""
    import hopwire as hw
    from hopwire.cli.run_summary import show_run, with_settling_time
    from hopwire.engines.solve import require_engine
    from hopwire.simulation.durations import announce_simulation

    study, circuit = load_circuit(design, faults=faults, corner=corner, seed=seed)
    picture = named_output(plot, PICTURE_SUFFIXES, study.files)
    waveforms = named_output(csv, TABLE_SUFFIXES, study.files)
    raw_file = named_output(raw, (), study.files)
    check_outputs([picture, waveforms, raw_file])
    if raw and engine == "fast":
        raise InputError("--raw: only ngspice writes one; use --csv, or drop --engine fast")

    with at(design), progress("simulation"):
        require_engine(engine, circuit.netlist)
        announce_simulation(circuit, engine)
        trace = hw.simulate(circuit, study.simulation, engine)
    verdict = hw.evaluate(circuit.problem, trace)
    if verdict.valid and engine == "ngspice":
        verdict = with_settling_time(circuit, verdict, study.simulation)
    show_run(trace, verdict, as_json=as_json)

    if picture:
        from hopwire.reports.style import save

        save(hw.plot(trace), picture)
    if waveforms:
        hw.write_waveforms(trace, waveforms)
    if raw_file:
        raw_file.write(trace.raw)
