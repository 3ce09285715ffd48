"""``hopwire spread`` shows how the boards of a campaign differ, and which parts make them."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hopwire.cli.common import Folder, Json, RunCode, quantity, show, table
from hopwire.cli.files import PICTURE_SUFFIXES, named_output, stored_inputs_among
from hopwire.cli.progress import progress
from hopwire.errors import InputError, at
from hopwire.outputs import check_outputs

if TYPE_CHECKING:
    from hopwire.campaigns.distributions import Distribution
    from hopwire.campaigns.envelope import Envelope
    from hopwire.campaigns.tolerances import ToleranceRanking

_ScoreName = Literal["margin", "settling_time", "power", "error"]


def spread(
    folder: Folder,
    point: Annotated[
        int | None, typer.Option(help="From 0. Default: the first without faults.")
    ] = None,
    probes: Annotated[
        list[str] | None,
        typer.Option("--probe", help="A node, a designator or a pattern, for its envelope."),
    ] = None,
    instance: Annotated[
        int | None, typer.Option(help="Draw the envelope of one problem, from 0.")
    ] = None,
    failures: Annotated[int, typer.Option(help="How many failures to draw on it.")] = 5,
    rank: Annotated[
        bool, typer.Option("--rank", help="Rank the parts that explain the spread.")
    ] = False,
    score: Annotated[
        _ScoreName | None, typer.Option(help="Rank for this score. Default: margin, or error.")
    ] = None,
    boards: Annotated[
        int | None, typer.Option(help="How many to run. Default: 50 to draw, 400 to rank.")
    ] = None,
    engine: Annotated[
        Literal["ngspice", "fast"] | None, typer.Option(help="Default: fast, where it can.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="A PNG, SVG or PDF file.")] = None,
    run_code: RunCode = False,
    as_json: Json = False,
) -> None:
    """Show the spread of a campaign's scores and signals, and rank the parts that cause it."""
    import hopwire as hw
    from hopwire.campaigns.distributions import chosen_point
    from hopwire.design.loading import restored
    from hopwire.reports.style import save

    results = hw.Results.open(folder)
    picture = named_output(plot, PICTURE_SUFFIXES, stored_inputs_among(results, plot))
    check_outputs([picture])
    if instance is not None and not probes:
        raise InputError("--instance: chooses the trials of an envelope; add --probe, or remove it")

    envelope, ranking = None, None
    with at(folder), progress("spread"):
        number = chosen_point(results.store, point)
        distributions = hw.distributions(results, number)
        if probes or rank or score:
            runs: dict[str, Any] = {"engine": engine}
            if boards is not None:
                runs["boards"] = boards
            with restored(results.store, run_code=run_code) as study:
                if probes:
                    envelope = hw.envelope(
                        results, study, probes, number, instance=instance, failures=failures, **runs
                    )
                if rank or score:
                    ranking = hw.rank_tolerances(results, study, number, score=score, **runs)

    labels = [own.label_with_count for own in results.store.points]
    title = f"Point {number}: {labels[number]}"
    lines = [title, *_lines(distributions, envelope, ranking)]
    if point is None and len(labels) > 1:
        lines += ["", "--point chooses among:", *table(list(enumerate(labels)), left=2)]
    if picture:
        save(hw.plot_spread(distributions, envelope, ranking, title), picture)
        lines.append(f"Wrote {picture.path}.")
    facts = {
        "point": number,
        "label": labels[number],
        "distributions": {name: _plain(asdict(own)) for name, own in distributions.items()},
        "envelope": _envelope_facts(envelope) if envelope else None,
        "ranking": asdict(ranking) if ranking else None,
        "plot": str(picture.path) if picture else None,
    }
    show(as_json, facts, lines)


def _lines(
    distributions: dict[str, "Distribution"],
    envelope: "Envelope | None",
    ranking: "ToleranceRanking | None",
) -> list[str]:
    from hopwire.reports import spread_claims as claims

    lines = ["No trial has a score."]
    if distributions:
        rows = claims.distribution_rows(distributions.values())
        lines = table([claims.DISTRIBUTION_HEADER, *rows])
    if envelope:
        lines += ["", *table(_band_rows(envelope)), *claims.envelope_remarks(envelope)]
        if envelope.release:
            lines.append("The least and the most include the reset, which a plot leaves out.")
    if ranking:
        shares = claims.share_rows(ranking)
        lines += ["", *claims.ranking_remarks(ranking)]
        lines += table([claims.SHARE_HEADER, *shares]) if shares else []
    return lines


def _band_rows(envelope: "Envelope") -> list[tuple[str, ...]]:
    """Return a table of each signal's extremes, and of where a transient leaves it."""
    rows: list[tuple[str, ...]] = [("signal", "least", "most", "ends from", "to")]
    for band in envelope.bands.values():
        values = band.least.min(), band.most.max(), band.least[-1], band.most[-1]
        rows.append((band.name, *(quantity(value, band.unit) for value in values)))
    return [row if envelope.is_transient else row[:3] for row in rows]


def _envelope_facts(envelope: "Envelope") -> dict[str, object]:
    bands = {}
    for name, band in envelope.bands.items():
        failures = [
            _plain({**run._asdict(), "trial": run.trial.trial, "faults": run.trial.faults})
            for run in band.failures
        ]
        bands[name] = {**_plain(vars(band)), "failures": failures}
    return {**_plain(vars(envelope)), "bands": bands}


def _plain(fields: dict[str, Any]) -> dict[str, Any]:
    """Return fields with lists in place of arrays."""
    return {
        name: value.tolist() if hasattr(value, "tolist") else value
        for name, value in fields.items()
    }
