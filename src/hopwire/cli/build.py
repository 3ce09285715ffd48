"""``hopwire build``"""

from dataclasses import astuple
from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import Corner, Design, Faults, Json, Seed, circuit_of, show
from hopwire.cli.files import OUR_DECK, PICTURES, TABLES, named
from hopwire.outputs import Output, check_outputs


def build(
    design: Design,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: DESIGN, ending in .cir.")
    ] = None,
    faults: Faults = None,
    seed: Seed = 0,
    corner: Corner = "nominal",
    bom: Annotated[Path | None, typer.Option(help="Write the bill of materials, as CSV.")] = None,
    schematic: Annotated[Path | None, typer.Option(help="Draw it: .png, .svg or .pdf.")] = None,
    as_json: Json = False,
) -> None:
    """Write a deck that plain ngspice runs."""
    import hopwire as hw
    from hopwire.netlists.deck import flags

    study, circuit = circuit_of(design, faults, seed, corner)
    if output:
        deck = Output(output, inputs=study.files)
    else:
        deck = Output(design.with_suffix(".cir"), inputs=study.files, signature=OUR_DECK)
    parts, drawing = named(bom, TABLES, study.files), named(schematic, PICTURES, study.files)
    check_outputs([deck, parts, drawing])
    deck.write(hw.deck(circuit, study.simulation))
    if parts:
        hw.write_bom(study.circuit(), parts)
    if drawing:
        from hopwire.reports.style import save

        save(hw.plot_schematic(study.circuit()), drawing)
    facts: dict[str, object] = {
        "deck": str(deck.path),
        "neurons": circuit.neurons,
        "resistors": len(circuit.resistors),
    }
    lines = [
        f"Wrote {deck.path}: {circuit.neurons:,} neurons, {len(circuit.resistors):,} resistors."
    ]
    if isinstance(circuit.problem, hw.Problem):
        optimum, average, source = astuple(circuit.problem.reference)
        facts |= {
            "time_constant": circuit.time_constant,
            "optimum": optimum,
            "optimum_source": source,
            "average": average,
        }
        lines.append(f"The {source} optimum is {optimum:.10g}, and the average {average:.6g}.")
    if needed := flags(circuit.imported):
        lines.append(f"Its model needs ngspice {' '.join(needed)}.")
    show(as_json, facts, lines)
