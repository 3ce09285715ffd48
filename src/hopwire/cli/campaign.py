"""``hopwire campaign``"""

import json
from dataclasses import asdict
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import Design, Engine, Exit, Json, Workers, note, show, table
from hopwire.cli.files import OUR_PNG, OUR_SUMMARY, by_product
from hopwire.cli.progress import progress
from hopwire.errors import SimulatorError, at

if TYPE_CHECKING:
    from hopwire.campaigns.results import Results


def campaign(
    design: Design,
    output: Annotated[Path, typer.Option("-o", "--output", help="The folder for the results.")],
    engine: Engine = "ngspice",
    audit: Annotated[
        int | None, typer.Option(min=0, max=10**9, help="Fast trials to check in ngspice.")
    ] = None,
    workers: Workers = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on Dask.")] = None,
    as_json: Json = False,
) -> Exit:
    """Run the design's fault campaign, or go on with it."""
    import hopwire as hw
    from hopwire.reports.style import save

    study = hw.load(design)
    try:
        with at(design), progress("trials") as update:
            results = hw.run_campaign(
                study,
                output,
                engine=engine,
                audit=audit,
                workers=workers,
                scheduler=scheduler,
                progress=update,
            )
    except KeyboardInterrupt:
        note("Stopped. Finished trials are kept, and the same command goes on from them.")
        return Exit.INTERRUPTED
    facts, lines = summary(results)
    show(as_json, facts, lines)
    if figures := by_product(output / "summary.json", OUR_SUMMARY, study.files):
        figures.write(json.dumps(facts, indent=2))
    if picture := by_product(output / "degradation.png", OUR_PNG, study.files):
        save(hw.plot_degradation(results), picture)
    if all(point.survival is None for point in results.points):
        raise SimulatorError(f"{design}: ngspice failed on every trial: {results.trial(1).reason}")
    mismatch = results.audit and results.audit.mismatched
    return Exit.DONE if results.shown and not mismatch else Exit.MISSED


def summary(results: "Results") -> tuple[dict[str, object], list[str]]:
    """A campaign's figures, as data and as text."""
    from hopwire.reports import claims

    points = [asdict(point) for point in results.points]
    for point in points:
        if point["worst_gap"] == inf:
            point["worst_gap"] = "infinite"  # JSON has no number for it
    facts: dict[str, object] = {
        "points": points,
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
        *table([claims.HEADER, *claims.rows(results.points)]),
        *claims.remarks(results),
    ]
