"""``hopwire repair``"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hopwire.cli.common import Design, Engine, Json, show, shown, table
from hopwire.cli.files import TABLES
from hopwire.cli.progress import progress
from hopwire.errors import InputError, at
from hopwire.outputs import Output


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
    from hopwire.engines.durations import announce_simulation
    from hopwire.faults.places import parse_place
    from hopwire.hardening.repair import Change
    from hopwire.reports.exports import write_csv

    study = hw.load(design)
    listing = Output(output, TABLES, study.files)
    listing.check()
    places = [place for place in dict.fromkeys(map(parse_place, dead)) if isinstance(place, tuple)]
    if len(places) < len(set(dead)):
        raise InputError("--dead: give each neuron once, as its layer and its place, like 1,5")
    with at(design), progress("repair"):
        done = hw.repair(study.circuit(), places, method)
        board = hw.inject(done.circuit, *map(hw.Dead, places))
        announce_simulation(board, engine)
        verdict = hw.evaluate(board.problem, hw.simulate(board, study.simulation, engine))
    write_csv(listing, Change._fields, done.changes)
    rows = [
        (name, *(text for o in both for text in (shown(o.accuracy, ".1%"), f"{o.error:.2%}")))
        for name, both in done.outcomes.items()
    ]
    facts = {
        "exact": done.exact,
        "changes": len(done.changes),
        **{
            name: {"fitted": a._asdict(), "held_out": b._asdict()}
            for name, (a, b) in done.outcomes.items()
        },
        "circuit": {"accuracy": verdict.accuracy, "error": verdict.error},
    }
    lines = [
        *table([("network", "fitted: accuracy", "error", "held out: accuracy", "error"), *rows]),
        f"The repair is {'' if done.exact else 'not '}exact on the fitted patterns.",
        f"On all patterns the mended circuit has an accuracy of {shown(verdict.accuracy, '.1%')} "
        f"and an error of {shown(verdict.error, '.2%')}.",
        f"Wrote {output}: {len(done.changes):,} resistors to change.",
    ]
    show(as_json, facts, lines)
