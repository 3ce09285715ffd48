"""``hopwire faults``"""

from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import Design, Json, note, show, table
from hopwire.cli.files import TABLES, named
from hopwire.errors import at
from hopwire.outputs import check_outputs


def faults(
    design: Design,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write a CSV instead.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List every fault of every part, with its failure rate."""
    import hopwire as hw
    from hopwire.analysis.behaviour import error_class
    from hopwire.circuits.parts import Role
    from hopwire.reports.exports import write_csv

    study = hw.load(design)
    listing = named(output, TABLES, study.files)
    check_outputs([listing])
    circuit = study.circuit()
    with at(f"{design}: campaign.rates"):
        universe = hw.Universe.of_rates(circuit, study.campaign.rates)

    def line(entry: int) -> tuple[object, ...]:
        site = universe.site(entry)
        role = Role(circuit.table(site.table).role[site.row]).name.lower()
        fit = float(f"{universe.fit[entry]:.6g}")
        errors = [error_class(circuit, site)] if circuit.feeds_forward else []
        return str(universe.fault(entry)), str(site), f"{role} {site.table.noun}", fit, *errors

    header, lines = (
        ("fault", "part", "class", "fit", *["error"] * circuit.feeds_forward),
        map(line, range(len(universe))),
    )
    facts = {"count": len(universe), "parts": universe.parts, "fit": float(universe.fit.sum())}
    total = "{count:,} faults on {parts:,} parts, {fit:,.6g} FIT in all.".format(**facts)
    if listing:
        write_csv(listing, header, lines)
    rows = list(lines)
    listed = [dict(zip(header, row, strict=True)) for row in rows]
    show(
        as_json,
        {**facts, "faults": listed},
        [*(table([header, *rows], left=3) if rows else ()), total],
    )
    note("note: rates that the design does not set under [campaign.rates] are illustrative")
