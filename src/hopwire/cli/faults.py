"""``hopwire faults`` lists the faults that a circuit can have."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import Design, Json, note, show, table
from hopwire.cli.files import TABLE_SUFFIXES, named_output
from hopwire.errors import at
from hopwire.outputs import check_outputs

if TYPE_CHECKING:
    from hopwire.circuits.circuit import Circuit
    from hopwire.faults.universe import Universe


def faults(
    design: Design,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write a CSV instead.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List every fault of every part, with its failure rate."""
    import hopwire as hw
    from hopwire.reports.exports import write_csv

    study = hw.load(design)
    listing = named_output(output, TABLE_SUFFIXES, study.files)
    check_outputs([listing])
    circuit = study.circuit()
    with at(f"{design}: campaign.rates"):
        universe = hw.Universe.of_rates(circuit, study.campaign.rates)

    header = ["fault", "part", "class", "fit"]
    if _has_error_classes(circuit):
        header.append("error")
    if listing:
        write_csv(listing, header, _rows(circuit, universe))
        rows = []
    else:
        rows = list(_rows(circuit, universe))

    total_fit = float(universe.fit.sum())
    facts = {
        "count": len(universe),
        "parts": universe.parts,
        "fit": total_fit,
        "faults": [dict(zip(header, row, strict=True)) for row in rows],
    }
    lines = table([header, *rows], left=3) if rows else []
    lines.append(
        f"{len(universe):,} faults on {universe.parts:,} parts, {total_fit:,.6g} FIT in all."
    )
    show(as_json, facts, lines)
    note("note: rates that the design does not set under [campaign.rates] are illustrative")


def _has_error_classes(circuit: "Circuit") -> bool:
    """Ask about any one part, since a circuit has error classes for all its parts or for none."""
    from hopwire.devices.amplifier import Amplifiers

    return circuit.error_class(Amplifiers, row=0) is not None


def _rows(circuit: "Circuit", universe: "Universe") -> Iterator[list[object]]:
    """Yield each fault with its part, the part's class, its rate in FIT, and any error class."""
    from hopwire.circuits.populations import part_class

    for entry in range(len(universe)):
        site = universe.site(entry)
        fit = float(f"{universe.fit[entry]:.6g}")
        row = [
            str(universe.fault(entry)),
            site.designator(circuit),
            part_class(circuit, site),
            fit,
        ]
        error_class = circuit.error_class(site.table, site.row)
        if error_class is not None:
            row.append(error_class)
        yield row
