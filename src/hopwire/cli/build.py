"""``hopwire build``"""

from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import (
    PICTURES,
    TABLES,
    Corner,
    Design,
    Faults,
    Json,
    Seed,
    circuit_of,
    show,
    writable,
)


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
    output = output or design.with_suffix(".cir")
    writable((output, ()), (bom, TABLES), (schematic, PICTURES), inputs=study.files)
    output.write_text(hw.deck(circuit, study.simulation), encoding="utf-8")
    if bom:
        hw.write_bom(study.circuit(), bom)
    if schematic:
        hw.plot_schematic(study.circuit()).savefig(schematic)
    reference = circuit.problem.reference
    facts = {
        "deck": str(output),
        "neurons": circuit.energy.size,
        "resistors": len(circuit.resistors),
        "time_constant": circuit.time_constant,
        "optimum": reference.optimum,
        "optimum_source": reference.source,
        "average": reference.average,
    }
    best = "optimum" if reference.exact else f"{reference.source} optimum"
    lines = [
        f"Wrote {output}: {facts['neurons']:,} neurons, {facts['resistors']:,} resistors.",
        f"The {best} is {reference.optimum:.10g}, and the average {reference.average:.6g}.",
    ]
    if needed := flags(circuit.imported):
        lines.append(f"Its model needs ngspice {' '.join(needed)}.")
    show(as_json, facts, lines)
