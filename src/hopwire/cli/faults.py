"""``hopwire faults`` lists the faults that a circuit can have."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import Design, Json, note, show, table
from hopwire.cli.files import TABLE_SUFFIXES, named_output
from hopwire.errors import at
from hopwire.outputs import check_outputs

if TYPE_CHECKING:
    from hopwire.circuits.circuit import Circuit
    from hopwire.faults.prediction import Prediction
    from hopwire.faults.universe import Universe


def faults(
    design: Design,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Write a CSV instead.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List every fault of every part, with its failure rate and the source of that."""
    import hopwire as hw
    from hopwire.faults.part_rates import ILLUSTRATIVE
    from hopwire.outputs import write_csv

    study = hw.load(design)
    listing = named_output(output, TABLE_SUFFIXES, study.files)
    check_outputs([listing])
    circuit = study.circuit()
    with at(design):
        universe, prediction = study.universe(circuit=circuit), study.prediction()

    header = ["fault", "part", "class", "fit"]
    if _has_error_classes(circuit):
        header.append("error")
    if prediction:
        header.append("stress")
    header.append("source")
    if listing:
        write_csv(listing, header, _rows(universe, prediction))
        rows = []
    else:
        rows = list(_rows(universe, prediction))

    total_fit = float(universe.fit.sum())
    by_source = _fit_by_source(universe)
    facts = {
        "count": len(universe),
        "parts": universe.parts,
        "fit": total_fit,
        "sources": by_source,
        "over_rating": prediction.over_rating if prediction else (),
        "faults": [dict(zip(header, row, strict=True)) for row in rows],
    }
    lines = _with_sources_last([header, *rows], left=3) if rows else []
    totals = [(f"{fit:,.6g} FIT", source) for source, fit in by_source.items()]
    lines += _with_sources_last(totals, left=0)
    lines.append(
        f"{len(universe):,} faults on {universe.parts:,} parts, {total_fit:,.6g} FIT in all."
    )
    show(as_json, facts, lines)
    for remark in prediction.remarks if prediction else ():
        note(f"note: {remark}")
    if any(source.startswith(ILLUSTRATIVE) for source in by_source):
        note("note: rates that the design does not set under [campaign.rates] are illustrative")


def _with_sources_last(rows: Sequence[Sequence[object]], left: int) -> list[str]:
    """Lay out a table whose last column is flush left, since it holds text of any length."""
    lines = table([[*row[:-1], "|"] for row in rows], left)  # The bar keeps empty cells' spaces.
    return [f"{line[:-1]}{row[-1]}" for line, row in zip(lines, rows, strict=True)]


def _fit_by_source(universe: "Universe") -> dict[str, float]:
    """Return the total rate that each source gives, with the largest first."""
    import numpy as np

    totals: dict[str, float] = {}
    for kind, rates in universe.rates.items():
        rows, fit = universe.fit_by_part(kind)
        sums = np.bincount(rates.source_of[rows], fit, len(rates.sources)).tolist()
        for source, total in zip(rates.sources, sums, strict=True):
            if total:
                totals[source] = totals.get(source, 0) + total
    return dict(sorted(totals.items(), key=lambda item: -item[1]))


def _has_error_classes(circuit: "Circuit") -> bool:
    """Ask about any one part, since a circuit has error classes for all its parts or for none."""
    from hopwire.devices.amplifier import Amplifiers

    return circuit.error_class(Amplifiers, row=0) is not None


def _rows(universe: "Universe", prediction: "Prediction | None") -> Iterator[list[object]]:
    """Yield each fault with its part, class and FIT, any error class or stress, and its source."""
    from hopwire.circuits.populations import part_class

    circuit = universe.circuit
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
        if prediction:
            row.append(prediction.stress(site))
        yield [*row, universe.source(entry)]
