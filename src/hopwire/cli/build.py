"""``hopwire build``"""

from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import Design, Faults, Json, Seed, circuit_of, show, writable


def build(
    design: Design,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: DESIGN, ending in .cir.")
    ] = None,
    faults: Faults = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Write a deck that plain ngspice runs."""
    from hopwire.engines.ngspice.engine import deck

    study, circuit = circuit_of(design, faults, seed)
    output = output or design.with_suffix(".cir")
    writable(output, (), study.files)
    output.write_text(deck(circuit, study.simulation), encoding="utf-8")
    reference = circuit.problem.reference
    facts = {
        "deck": str(output),
        "neurons": circuit.energy.size,
        "resistors": len(circuit.resistors),
        "time_constant": circuit.time_constant,
        "optimum": reference.optimum,
        "optimum_exact": reference.exact,
        "average": reference.average,
    }
    best = "optimum" if reference.exact else "best cost of a heuristic"
    lines = [
        f"Wrote {output}: {facts['neurons']:,} neurons, {facts['resistors']:,} resistors.",
        f"The {best} is {reference.optimum:.10g}, and the average {reference.average:.6g}.",
    ]
    show(as_json, facts, lines)
