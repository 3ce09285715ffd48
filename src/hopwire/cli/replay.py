"""``hopwire replay``"""

from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import PICTURES, Folder, Json, RunCode, note, writable
from hopwire.cli.simulate import show_run
from hopwire.errors import InputError, at


def replay(
    folder: Folder,
    trial: Annotated[
        str, typer.Argument(metavar="TRIAL", help='Its number, or "worst".')
    ] = "worst",
    deck: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: DIR/trial-N.cir.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Default: the deck, ending in .png.")] = None,
    run_code: RunCode = False,
    as_json: Json = False,
) -> None:
    """Run one trial again in ngspice, and write its deck and its waveforms."""
    import hopwire as hw
    from hopwire.design.loading import restored

    results = hw.Results.open(folder)
    with at(folder):
        if trial != "worst" and not trial.isdecimal():
            raise InputError(f'{trial!r:.40} is no trial; give its number, or "worst"')
        worst = [stored.trial for stored in results.worst(1)] or [1]
        stored = results.trial(worst[0] if trial == "worst" else int(trial[:30]))
        with restored(results.store.origin, run_code=run_code) as study:
            deck = deck or results.folder / f"trial-{stored.trial}.cir"
            plot = plot or deck.with_suffix(".png")
            writable((deck, ()), (plot, PICTURES), inputs=results.folder.glob("*.sqlite"))
            again = hw.replay(study, stored.trial)
    deck.write_text(again.trace.deck or hw.deck(again.trace.circuit), encoding="utf-8")
    if not (agrees := again.agrees_with(stored)):
        note(f"note: the campaign's {stored.engine} engine gave {stored.reason or stored.cost}")
    facts = {"trial": stored.trial, "agrees": agrees, "deck": str(deck), "plot": str(plot)}
    rows = [
        ("trial", str(stored.trial)),
        ("faults", stored.faults or "none"),
        ("files", f"{deck}, {plot}"),
    ]
    show_run(again.trace, again.verdict, as_json, facts, rows)
    hw.plot(again.trace, again.healthy).savefig(plot)
