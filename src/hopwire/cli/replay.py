"""``hopwire replay``"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import Folder, Json, RunCode, note
from hopwire.cli.files import OUR_DECK, OUR_PNG, PICTURES, by_product
from hopwire.cli.progress import progress
from hopwire.cli.simulate import show_run
from hopwire.errors import InputError, at
from hopwire.outputs import Output, check_outputs

if TYPE_CHECKING:
    from hopwire.campaigns.results import Results
    from hopwire.campaigns.trial import Result

_MAX_DIGITS = 18


def replay(
    folder: Folder,
    trial: Annotated[
        str, typer.Argument(metavar="TRIAL", help='Its number, or "worst".')
    ] = "worst",
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: DIR/trial-N.cir.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Default: the deck, ending in .png.")] = None,
    run_code: RunCode = False,
    as_json: Json = False,
) -> None:
    """Run one trial again in ngspice, and write its deck and its waveforms."""
    import hopwire as hw
    from hopwire.campaigns.replay import require_same_circuit
    from hopwire.design.loading import restored
    from hopwire.reports.style import save

    results = hw.Results.open(folder)
    with at(folder):
        stored = _stored_trial(results, trial)

    inputs = _stored_inputs_among(results, output, plot)
    if output:
        deck = Output(output, inputs=inputs)
    else:
        deck = Output(results.folder / f"trial-{stored.trial}.cir", signature=OUR_DECK)
    deck.check()
    if plot:
        picture: Output | None = Output(plot, PICTURES, inputs)
    else:
        picture = by_product(deck.path.with_suffix(".png"), OUR_PNG)
    check_outputs([deck, picture])

    with at(folder), restored(results.store, run_code=run_code) as study, progress("ngspice"):
        require_same_circuit(results.store, study, stored)
        again = hw.replay(study, stored.trial)
    deck.write(again.trace.deck or hw.deck(again.trace.circuit))
    agrees = again.agrees_with(stored)
    if not agrees:
        note(f"note: the campaign's {stored.engine} engine gave {stored.reason or stored.cost}")

    written = [str(file.path) for file in (deck, picture) if file]
    facts = {
        "trial": stored.trial,
        "agrees": agrees,
        "deck": str(deck.path),
        "plot": str(picture.path) if picture else None,
    }
    rows = [
        ("trial", str(stored.trial)),
        ("faults", stored.faults or "none"),
        ("files", ", ".join(written)),
    ]
    show_run(again.trace, again.verdict, as_json, facts, rows)
    if picture:
        save(hw.plot(again.trace, again.healthy), picture)


def _stored_trial(results: "Results", name: str) -> "Result":
    if name == "worst":
        worst = results.worst(1)
        return worst[0] if worst else results.trial(1)
    if not name.isdecimal() or len(name) > _MAX_DIGITS:
        raise InputError(f'{name!r:.40} is no trial; give its number, or "worst"')
    return results.trial(int(name))


def _stored_inputs_among(results: "Results", *paths: Path | None) -> list[Path]:
    """Return those of `paths` that have the name of one of the campaign's input files."""
    origin = results.store.origin
    names = {Path(relative).name for _, relative in origin.inputs} if origin else set()
    return [path for path in paths if path and path.name in names and path.exists()]
