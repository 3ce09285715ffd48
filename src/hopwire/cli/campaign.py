"""``hopwire campaign`` runs a design's fault campaign."""

import json
from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import Design, Engine, Exit, Json, Workers, note, show
from hopwire.cli.files import OUR_PNG, OUR_SUMMARY, by_product
from hopwire.cli.progress import progress
from hopwire.errors import SimulatorError, at

_MAX_AUDIT = 10**9
"""This is more than any campaign has, so it audits every trial."""


def campaign(
    design: Design,
    output: Annotated[Path, typer.Option("-o", "--output", help="The folder for the results.")],
    engine: Engine = "ngspice",
    audit: Annotated[
        int | None, typer.Option(min=0, max=_MAX_AUDIT, help="Fast trials to check in ngspice.")
    ] = None,
    workers: Workers = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on Dask.")] = None,
    as_json: Json = False,
) -> Exit:
    """Run the design's fault campaign, or go on with it."""
    import hopwire as hw
    from hopwire.cli.campaign_summary import campaign_facts, campaign_lines
    from hopwire.reports.style import save
    from hopwire.safety.assessment import DEFAULT_AUDIT, assessable

    study, fmeda = hw.load(design), None
    if study.safety:
        with at(design):
            assessable(study)
    if study.hardware.spares and not study.can_remap:
        note('The spares stay unused. To remap, add monitors = ["self-test"] to [safety].')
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
        if study.safety:
            checks = DEFAULT_AUDIT if audit is None else min(audit, DEFAULT_AUDIT)
            with at(design), progress("FMEDA") as update:
                fmeda = hw.run_fmeda(study, results, audit=checks, progress=update)
    except KeyboardInterrupt:
        note("Stopped. Finished trials are kept, and the same command goes on from them.")
        return Exit.INTERRUPTED

    facts = campaign_facts(results)
    show(as_json, facts, campaign_lines(results))
    summary_file = by_product(output / "summary.json", OUR_SUMMARY, study.files)
    if summary_file:
        summary_file.write(json.dumps(facts, indent=2))
    picture = by_product(output / "degradation.png", OUR_PNG, study.files)
    if picture:
        save(hw.plot_degradation(results), picture)

    if all(point.survival is None for point in results.points):
        raise SimulatorError(f"{design}: ngspice failed on every trial: {results.trial(1).reason}")
    if results.audit and results.audit.mismatched:
        return Exit.MISSED
    if fmeda and fmeda.compliance in ("missed", "not shown"):
        return Exit.MISSED
    return Exit.DONE if results.shown else Exit.MISSED
