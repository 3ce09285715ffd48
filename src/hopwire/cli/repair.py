"""The command ``hopwire repair``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hopwire.cli.common import Design, Engine, Json, number_text, show, table
from hopwire.cli.files import TABLE_SUFFIXES
from hopwire.cli.progress import progress
from hopwire.errors import InputError, at
from hopwire.outputs import Output

if TYPE_CHECKING:
    from hopwire.hardening.repair import Repair
    from hopwire.scoring.verdict import Verdict

_HEADER = ("network", "fitted: accuracy", "error", "held out: accuracy", "error")


def repair(
    design: Design,
    dead: Annotated[list[str], typer.Option(help="A neuron's layer and place, such as 1,5.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The CSV of resistors to change.")],
    method: Literal["next", "later", "relearn"] = "next",
    engine: Engine = "ngspice",
    as_json: Json = False,
) -> None:
    """List the resistors to change on a network's board after neurons have died."""
    import hopwire as hw
    from hopwire.hardening.repair import ResistorChange
    from hopwire.outputs import write_csv
    from hopwire.simulation.durations import announce_simulation

    study = hw.load(design)
    listing = Output(output, TABLE_SUFFIXES, study.files)
    listing.check()
    neurons = _neurons(dead)
    with at(design), progress("repair"):
        repaired = hw.repair(study.circuit(), neurons, method)
        board = hw.inject(repaired.circuit, *(hw.Dead(neuron) for neuron in neurons))
        announce_simulation(board, engine)
        verdict = hw.evaluate(board.problem, hw.simulate(board, study.simulation, engine))
    write_csv(listing, ResistorChange._fields, repaired.changes)
    show(as_json, _facts(repaired, verdict), _lines(repaired, verdict, output))


def _neurons(dead: list[str]) -> list[tuple[int, int]]:
    """Return the layer and the place of each neuron that ``--dead`` names."""
    from hopwire.circuits.places import parse_place

    places = dict.fromkeys(parse_place(text) for text in dead)
    neurons = [place for place in places if isinstance(place, tuple)]
    if len(neurons) < len(set(dead)):
        raise InputError("--dead: give each neuron once, as its layer and its place, like 1,5")
    return neurons


def _facts(repaired: "Repair", verdict: "Verdict") -> dict[str, object]:
    facts: dict[str, object] = {"exact": repaired.exact, "changes": len(repaired.changes)}
    for name, (fitted, held_out) in repaired.outcomes.items():
        facts[name] = {"fitted": fitted._asdict(), "held_out": held_out._asdict()}
    facts["circuit"] = {"accuracy": verdict.accuracy, "error": verdict.error}
    return facts


def _lines(repaired: "Repair", verdict: "Verdict", output: Path) -> list[str]:
    rows = []
    for name, scores in repaired.outcomes.items():
        row = [name]
        for score in scores:
            row += [number_text(score.accuracy, ".1%"), f"{score.error:.2%}"]
        rows.append(row)
    return [
        *table([_HEADER, *rows]),
        f"The repair is {'exact' if repaired.exact else 'not exact'} on the fitted patterns.",
        "On all patterns the mended circuit has an accuracy of "
        f"{number_text(verdict.accuracy, '.1%')} "
        f"and an error of {number_text(verdict.error, '.2%')}.",
        f"Wrote {output}: {len(repaired.changes):,} resistors to change.",
    ]
