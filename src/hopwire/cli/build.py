"""``hopwire build`` writes a circuit's deck, and its bill of materials and schematic."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import CornerName, Design, Faults, Json, Remaps, Seed, load_circuit, show
from hopwire.cli.files import OUR_DECK, PICTURE_SUFFIXES, TABLE_SUFFIXES, named_output
from hopwire.errors import at
from hopwire.outputs import Output, check_outputs

if TYPE_CHECKING:
    from hopwire.circuits.circuit import Circuit
    from hopwire.devices.parts import Parts


def build(
    design: Design,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: DESIGN, ending in .cir.")
    ] = None,
    faults: Faults = None,
    seed: Seed = 0,
    corner: CornerName = "nominal",
    remaps: Remaps = None,
    bom: Annotated[Path | None, typer.Option(help="Write the bill of materials, as CSV.")] = None,
    schematic: Annotated[Path | None, typer.Option(help="Draw it: .png, .svg or .pdf.")] = None,
    codes: Annotated[Path | None, typer.Option(help="Write the inputs' codes, as CSV.")] = None,
    as_json: Json = False,
) -> None:
    """Write a deck that plain ngspice runs."""
    import hopwire as hw
    from hopwire.devices.source import REFERENCE_CHIP_START
    from hopwire.netlist.deck import flags
    from hopwire.settings import engineering

    study, circuit = load_circuit(design, faults=faults, corner=corner, seed=seed, remaps=remaps)
    if output:
        deck = Output(output, inputs=study.files)
    else:
        deck = Output(design.with_suffix(".cir"), inputs=study.files, signature=OUR_DECK)
    bom_file = named_output(bom, TABLE_SUFFIXES, study.files)
    schematic_file = named_output(schematic, PICTURE_SUFFIXES, study.files)
    codes_file = named_output(codes, TABLE_SUFFIXES, study.files)
    check_outputs([deck, bom_file, schematic_file, codes_file])

    if codes_file:
        with at("--codes"):
            hw.write_codes(circuit, codes_file)
    deck.write(hw.deck(circuit, study.simulation))
    # The board is built from these two, so they have neither the faults nor the corner.
    if bom_file:
        hw.write_bom(study.circuit(), bom_file, study.campaign)
    if schematic_file:
        from hopwire.reports.style import save

        save(hw.plot_schematic(study.circuit()), schematic_file)

    counts = {kind.plural: count for kind, count in _counts(circuit).items()}
    facts = {"deck": str(deck.path), "neurons": circuit.neurons, **counts, "rails": circuit.rails}
    facts |= circuit.facts()
    lines = [f"Wrote {deck.path}: {_size_text(circuit)}."]
    if circuit.sources.chips.size:
        *others, last = (f"{name} at {volts:+.4g} V" for name, volts in circuit.rails.items())
        rails = f"{', '.join(others)} and {last}" if others else last
        wait = engineering(REFERENCE_CHIP_START, "s")
        lines.append(f"It needs {rails}, and {wait} for its reference to start.")
    lines += [*circuit.instructions(), *circuit.approximations()]
    if "optimum" in facts:
        lines.append(
            f"The {facts['optimum_source']} optimum is {facts['optimum']:.10g}, "
            f"and the average {facts['average']:.6g}."
        )
    needed_flags = flags(circuit.netlist.subcircuits)
    if needed_flags:
        lines.append(f"Its model needs ngspice {' '.join(needed_flags)}.")
    show(as_json, facts, lines)


def _counts(circuit: "Circuit") -> dict[type["Parts"], int]:
    """Count the parts of each kind. A converter counts as such, and not as a source."""
    from hopwire.devices.roles import Role

    tables = *circuit.netlist.tables.values(), circuit.converters, circuit.comparators
    return {type(parts): len(parts) - len(parts.rows(Role.CONVERTER)) for parts in tables}


def _size_text(circuit: "Circuit") -> str:
    """Count the neurons, and the parts of each kind that the circuit has."""
    counts = [f"{circuit.neurons:,} neurons"]
    for kind, count in _counts(circuit).items():
        if count == 1:
            counts.append(f"1 {kind.noun}")
        elif count > 1:
            counts.append(f"{count:,} {kind.plural}")
    return ", ".join(counts)
