"""``hopwire loop`` measures an op-amp's loop gain and its margins."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import (
    CornerName,
    Design,
    Faults,
    Json,
    Seed,
    load_circuit,
    quantity,
    show,
    table,
)
from hopwire.cli.files import PICTURE_SUFFIXES, TABLE_SUFFIXES, named_output
from hopwire.cli.progress import progress
from hopwire.outputs import check_outputs

if TYPE_CHECKING:
    from hopwire.simulation.loop_gain import LoopGain
    from hopwire.simulation.margins import Crossing

_JSON_KEYS = (
    "amplifier",
    "label",
    "pattern",
    "output_volts",
    "saturated",
    "without_strays",
    "phase_margin",
    "crossover",
    "gain_margin",
    "phase_crossover",
    "notes",
)
"""The attributes of a `LoopGain` that the JSON has as they are."""


def loop(
    design: Design,
    amplifier: Annotated[
        str, typer.Argument(metavar="AMPLIFIER", help="Such as U3A, n2_6 or 2,6.")
    ],
    faults: Faults = None,
    seed: Seed = 0,
    corner: CornerName = "nominal",
    pattern: Annotated[int | None, typer.Option(help="A network's pattern. Default: 1.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw a Bode plot: .png, .svg or .pdf.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write the gain and phase as a table.")] = None,
    as_json: Json = False,
) -> None:
    """Measure an op-amp's loop gain and phase margin at the settled answer."""
    import hopwire as hw

    study, circuit = load_circuit(design, faults=faults, corner=corner, seed=seed)
    picture = named_output(plot, PICTURE_SUFFIXES, study.files)
    response = named_output(csv, TABLE_SUFFIXES, study.files)
    check_outputs([picture, response])
    with progress("loop gain"):
        measured = hw.loop_gain(circuit, amplifier, study.simulation, pattern=pattern)
    facts = {
        **{key: getattr(measured, key) for key in _JSON_KEYS},
        "crossovers": [crossing._asdict() for crossing in measured.crossovers],
        "phase_crossovers": [crossing._asdict() for crossing in measured.phase_crossovers],
        "faults": [fault.name for fault in circuit.faults],
    }
    show(as_json, facts, [*table(_rows(measured), left=2), *measured.notes])

    if picture:
        from hopwire.reports.style import save

        save(hw.plot_loop_gain(measured), picture)
    if response:
        from hopwire.outputs import write_csv

        columns = measured.table()
        write_csv(response, list(columns), zip(*columns.values(), strict=True))


def _rows(loop: "LoopGain") -> list[tuple[str, str]]:
    rows = [("amplifier", loop.label)]
    if loop.pattern:
        rows.append(("pattern", str(loop.pattern)))
    rows.append(("output", quantity(loop.output_volts, "V")))
    rows.append(("phase margin", _margins_text(loop.crossovers, "°") or "none"))
    highest = quantity(loop.frequency[-1], "Hz")
    without = f"none: the phase does not pass -180° below {highest}" if loop.crossovers else "none"
    rows.append(("gain margin", _margins_text(loop.phase_crossovers, " dB") or without))
    return rows


def _margins_text(crossings: "tuple[Crossing, ...]", unit: str) -> str:
    return ", ".join(f"{margin:.1f}{unit} at {quantity(at, 'Hz')}" for at, margin in crossings)
