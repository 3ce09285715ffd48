"""``hopwire replay`` runs one trial of a campaign again in ngspice."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import Folder, Json, RunCode, note
from hopwire.cli.files import (
    OUR_DECK,
    OUR_PNG,
    TABLE_SUFFIXES,
    by_product,
    named_output,
    stored_inputs_among,
)
from hopwire.cli.inspection import PLOT_SUFFIXES, Axis, Inspection, Probes, Start, Stop
from hopwire.cli.progress import progress
from hopwire.errors import InputError, at
from hopwire.outputs import Output, check_outputs

if TYPE_CHECKING:
    from hopwire.campaigns.result import Result
    from hopwire.campaigns.results import Results

_MAX_DIGITS = 18
"""A trial's number is a 64-bit integer, which holds any number of this many digits."""


def replay(
    folder: Folder,
    trial: Annotated[
        str, typer.Argument(metavar="TRIAL", help='Its number, or "worst".')
    ] = "worst",
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: DIR/trial-N.cir.")
    ] = None,
    probes: Probes = None,
    plot: Annotated[
        Path | None, typer.Option(help="Default: the deck, ending in .png. A .html is the viewer.")
    ] = None,
    start: Start = None,
    stop: Stop = None,
    axis: Axis = None,
    csv: Annotated[Path | None, typer.Option(help="Write the waveforms as a table.")] = None,
    run_code: RunCode = False,
    as_json: Json = False,
) -> None:
    """Run one trial again in ngspice, and write its deck and its waveforms."""
    import hopwire as hw
    from hopwire.campaigns.plan import tasks
    from hopwire.campaigns.replay import require_same_circuit
    from hopwire.campaigns.trial import TrialRunner
    from hopwire.cli.run_summary import show_run
    from hopwire.design.loading import restored

    results = hw.Results.open(folder)
    with at(folder):
        stored = _stored_trial(results, trial)

    inputs = stored_inputs_among(results, output, plot, csv)
    if output:
        deck = Output(output, inputs=inputs)
    else:
        deck = Output(results.folder / f"trial-{stored.trial}.cir", signature=OUR_DECK)
    deck.check()
    if plot:
        picture: Output | None = Output(plot, PLOT_SUFFIXES, inputs)
    else:
        picture = by_product(deck.path.with_suffix(".png"), OUR_PNG)
    table = named_output(csv, TABLE_SUFFIXES, inputs)
    check_outputs([deck, picture, table])
    inspection = Inspection(
        probes=probes or (), plot=picture, table=table, start=start, stop=stop, axis=axis
    )

    with at(folder), restored(results.store, run_code=run_code) as study, progress("ngspice"):
        require_same_circuit(results.store, study, stored)
        _, circuit = TrialRunner(tasks(study)).circuits(stored.trial)
        inspection.check(circuit)
        rerun = hw.replay(study, stored.trial)
        design = study.designs[results.store.points[stored.point].variant]
    deck.write(rerun.trace.deck or hw.deck(rerun.trace.circuit))
    agrees = rerun.agrees_with(stored)
    if not agrees:
        note(f"note: the campaign's {stored.engine} engine gave {stored.reason or stored.cost}")

    written = [str(file.path) for file in (deck, picture, table) if file]
    probed, readings = inspection.readings(rerun.trace)
    facts = {
        "trial": stored.trial,
        "agrees": agrees,
        "deck": str(deck.path),
        "plot": str(picture.path) if picture else None,
        **probed,
    }
    rows = [
        ("trial", str(stored.trial)),
        *([("problem", design.instance_name(stored.instance))] if design.instances > 1 else []),
        ("faults", stored.faults or "none"),
        ("files", ", ".join(written)),
    ]
    show_run(
        rerun.trace, rerun.verdict, as_json=as_json, facts=facts, rows=rows, last_rows=readings
    )
    inspection.write(rerun.trace, rerun.healthy)


def _stored_trial(results: "Results", name: str) -> "Result":
    """Return the trial that the command line names, by its number or as "worst"."""
    if name == "worst":
        worst = results.worst(1)
        return worst[0] if worst else results.trial(1)
    if not name.isdecimal() or len(name) > _MAX_DIGITS:
        raise InputError(f'{name!r:.40} is no trial; give its number, or "worst"')
    return results.trial(int(name))
