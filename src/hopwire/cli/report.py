"""``hopwire report`` writes a campaign's HTML page and its CSV tables."""

import os
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import Folder, Json, RunCode, note, show
from hopwire.cli.files import (
    OUR_FMEA,
    OUR_PAGE,
    OUR_TRIALS,
    OUR_WORKBOOK,
    PAGE_SUFFIXES,
    by_product,
)
from hopwire.cli.progress import progress
from hopwire.errors import InputError, SimulatorError
from hopwire.outputs import Output

if TYPE_CHECKING:
    from hopwire.campaigns.replay import Replay
    from hopwire.campaigns.result import Result
    from hopwire.campaigns.results import Results
    from hopwire.campaigns.study import Study

_SECONDS_FOR_A_PICTURE = 30
"""A trial is not drawn if one run of it in ngspice is expected to take longer."""


def report(
    folder: Folder,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: DIR/report.html.")
    ] = None,
    worst: Annotated[int, typer.Option(min=0, max=50, help="How many trials to draw.")] = 3,
    circuit: Annotated[
        bool,
        typer.Option(help="Rebuild the circuit, for its schematic, rules, rates and waveforms."),
    ] = True,
    run_code: RunCode = False,
    as_json: Json = False,
) -> None:
    """Write a campaign's report as one HTML page, and its trials and FMEA as CSV."""
    import hopwire as hw
    from hopwire.cli.campaign_summary import campaign_facts, campaign_lines
    from hopwire.reports.conclusion import conclusion

    results = hw.Results.open(folder)
    if output:
        page = Output(output, PAGE_SUFFIXES)
    else:
        page = Output(results.folder / "report.html", signature=OUR_PAGE)
    page.check()
    with progress("report"), ExitStack() as stack:
        study = _study(results, stack, run_code) if circuit else "--no-circuit was given"
        replays = _replays(results, study, worst)
        page.write(hw.render_report(results, replays, shlex.quote(str(folder)), study))
        is_writable = os.access(results.folder, os.W_OK)
        tables = _write_tables(results, results.folder if is_writable else page.path.parent)
    written = {"report": str(page.path), **tables}
    verdict = conclusion(results)
    lines = [verdict.headline, *campaign_lines(results), f"Wrote {', '.join(written.values())}."]
    show(as_json, {**campaign_facts(results), "requirement": verdict.compliance, **written}, lines)


def _write_tables(results: "Results", folder: Path) -> dict[str, str]:
    """Write the trials, any FMEA and any FMEDA. Return the paths that were written, by JSON key."""
    import hopwire as hw
    from hopwire.safety.fmeda import stored_fmeda

    written = {}
    trials = by_product(folder / "trials.csv", OUR_TRIALS)
    if trials:
        hw.write_trials(results, trials)
        written["trials"] = str(trials.path)
    if any(point.universe for point in results.points):
        fmea = by_product(folder / "fmea.csv", OUR_FMEA)
        if fmea:
            hw.write_fmea(results, fmea)
            written["fmea"] = str(fmea.path)
    fmeda = stored_fmeda(results)
    if fmeda and (workbook := by_product(folder / "fmeda.xlsx", OUR_WORKBOOK)):
        hw.write_fmeda(fmeda, workbook)
        written["fmeda"] = str(workbook.path)
    return written


def _study(results: "Results", stack: ExitStack, run_code: bool) -> "Study | str":
    """Return the campaign's study, whose files last as long as `stack`, or why there is none.

    The stored figures stand by themselves, so a circuit that cannot be rebuilt stops nothing.
    """
    from hopwire.campaigns.replay import require_same_study
    from hopwire.design.loading import restored

    try:
        if results.store.facts.design is None:
            raise InputError("the campaign was made in Python; give its study to hw.render_report")
        study = stack.enter_context(restored(results.store, run_code=run_code))
        require_same_study(results.store, study)
    except (InputError, SimulatorError) as error:
        note(f"note: the report has no waveforms, schematic, rules or rates: {error}")
        return str(error)
    return study


def _replays(
    results: "Results", study: "Study | str", count: int
) -> list[tuple["Result", "Replay | str"]]:
    """Return the worst trials, each with its replay or with the reason that it has none."""
    trials = results.worst(count)
    if isinstance(study, str):
        return [(trial, f"No waveforms: {study}.") for trial in trials]
    if trials:
        _announce_duration(study, len(trials))
    return [(trial, _replay(results, study, trial)) for trial in trials]


def _announce_duration(study: "Study", pictures: int) -> None:
    """Log how long the pictures will take, if that is long."""
    from hopwire.simulation.durations import announce_long_run, expected_seconds

    runs = [expected_seconds(design.circuit()) for design in study.designs.values()]
    longest = max((run for run in runs if run <= _SECONDS_FOR_A_PICTURE), default=0)
    # Each picture takes a run with the trial's faults, and one without them.
    announce_long_run("drawing the worst trials", 2 * pictures * longest, ["--worst 0"])


def _replay(results: "Results", study: "Study", trial: "Result") -> "Replay | str":
    """Return a trial's replay, or the reason that it cannot be drawn."""
    from hopwire.campaigns.replay import replay, require_same_circuit

    try:
        require_same_circuit(results.store, study, trial)
        rerun = replay(study, trial.trial, within=_SECONDS_FOR_A_PICTURE)
    except (InputError, SimulatorError) as error:
        note(f"note: trial {trial.trial} is not drawn: {error}")
        return f"No waveforms: {error}."
    if not rerun.agrees_with(trial):
        return f"No waveforms: ngspice here gives {rerun.verdict.reason or rerun.verdict.cost}."
    return rerun
