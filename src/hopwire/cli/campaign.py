"""``hopwire campaign``"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import Design, Engine, Exit, Json, Workers, note, show, table
from hopwire.errors import SimulatorError, at

if TYPE_CHECKING:
    from hopwire.campaigns.results import Results


def campaign(
    design: Design,
    output: Annotated[Path, typer.Option("-o", "--output", help="The folder for the results.")],
    engine: Engine = "ngspice",
    audit: Annotated[
        int | None, typer.Option(min=0, help="Fast trials to check in ngspice.")
    ] = None,
    workers: Workers = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on Dask.")] = None,
    as_json: Json = False,
) -> Exit:
    """Run the design's fault campaign, or go on with it."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    import hopwire as hw

    study = hw.load(design)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    try:
        with at(design), Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("trials", total=None)
            results = hw.run_campaign(
                study,
                output,
                engine=engine,
                audit=audit,
                workers=workers,
                scheduler=scheduler,
                progress=lambda done, total: bar.update(task, completed=done, total=total),
            )
    except KeyboardInterrupt:
        note("Stopped. Finished trials are kept, and the same command goes on from them.")
        return Exit.INTERRUPTED
    facts, lines = summary(results)
    (output / "summary.json").write_text(json.dumps(facts, indent=2))
    hw.plot_degradation(results).savefig(output / "degradation.png")
    show(as_json, facts, lines)
    if all(point.survival is None for point in results.points):
        raise SimulatorError(f"{design}: ngspice failed on every trial: {results.trial(1).reason}")
    mismatch = results.audit and results.audit.mismatched
    return Exit.DONE if results.shown and not mismatch else Exit.MISSED


def summary(results: "Results") -> tuple[dict[str, object], list[str]]:
    """A campaign's figures, as data and as text."""
    from hopwire.reports import claims

    facts: dict[str, object] = {
        "points": [asdict(point) for point in results.points],
        "reliability": [asdict(mission) for mission in results.missions],
        "shown": results.shown,
        "complete": results.complete,
        **asdict(results.versions),
    }
    if audit := results.audit:
        facts["audit"] = {
            **asdict(audit),
            "disagreements": [c._asdict() for c in audit.disagreements],
        }
    return facts, [
        *table([claims.HEADER, *map(claims.row, results.points)]),
        *claims.remarks(results),
    ]
