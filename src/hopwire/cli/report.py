"""``hopwire report``"""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.campaign import summary
from hopwire.cli.common import Folder, Json, RunCode, show, writable
from hopwire.errors import InputError, SimulatorError

if TYPE_CHECKING:
    from hopwire.campaigns.replay import Replay
    from hopwire.campaigns.results import Results
    from hopwire.campaigns.trial import Result

_SECONDS_FOR_A_PICTURE = 30


def report(
    folder: Folder,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: DIR/report.html.")
    ] = None,
    worst: Annotated[int, typer.Option(min=0, max=50, help="How many trials to draw.")] = 3,
    run_code: RunCode = False,
    as_json: Json = False,
) -> None:
    """Write a campaign's report as one HTML page, and its trials and FMEA as CSV."""
    import hopwire as hw

    results = hw.Results.open(folder)
    page = output or results.folder / "report.html"
    writable((page, (".html", ".htm")))
    text = hw.render_report(
        results, list(_replayed(results, worst, run_code)), shlex.quote(str(folder))
    )
    page.write_text(text, encoding="utf-8")
    files = {"report": page, "trials": results.folder / "trials.csv"}
    hw.write_trials(results, files["trials"])
    if any(point.universe for point in results.points):
        files["fmea"] = results.folder / "fmea.csv"
        hw.write_fmea(results, files["fmea"])
    facts, lines = summary(results)
    names = {key: str(path) for key, path in files.items()}
    show(as_json, facts | names, [*lines, f"Wrote {', '.join(names.values())}."])


def _replayed(
    results: "Results", count: int, run_code: bool
) -> Iterator[tuple["Result", "Replay | str"]]:
    """The stored figures stand by themselves, so a trial that cannot be drawn stops nothing."""
    from hopwire.campaigns.replay import replay
    from hopwire.design.loading import restored

    for trial in results.worst(count):
        try:
            with restored(results.store.origin, run_code=run_code) as study:
                again = replay(study, trial.trial, within=_SECONDS_FOR_A_PICTURE)
        except (InputError, SimulatorError) as error:
            yield trial, f"No waveforms: {error}."
        else:
            differs = (
                f"No waveforms: ngspice here gives {again.verdict.reason or again.verdict.cost}."
            )
            yield trial, again if again.agrees_with(trial) else differs
