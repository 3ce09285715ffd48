"""``hopwire build``"""

from dataclasses import astuple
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
    facts: dict[str, object] = {
        "deck": str(output),
        "neurons": circuit.neurons,
        "resistors": len(circuit.resistors),
    }
    lines = [f"Wrote {output}: {circuit.neurons:,} neurons, {len(circuit.resistors):,} resistors."]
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
