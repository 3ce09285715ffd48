"""The report of a campaign, as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO
from operator import attrgetter
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from hopwire.campaigns.criticality import Criticality
from hopwire.campaigns.plan import FaultPlan
from hopwire.campaigns.replay import Replay
from hopwire.campaigns.result import Result
from hopwire.campaigns.results import Results
from hopwire.campaigns.summary import PointSummary
from hopwire.reports import claims, curves
from hopwire.reports.waveforms import plot

# These limits keep the page short enough to read. The CSV files have everything.
_MAX_MAPS = 4
_MAX_PARTS = 15

_DOTS_PER_INCH = 110
"""A figure of 12 inches then has a few more pixels than the page is wide."""


class _FmeaSection(NamedTuple):
    """The parts at a point that tries every single fault."""

    point: PointSummary
    parts: list[Criticality]
    breaking: list[Criticality]
    """The parts that were seen to break a board, the most harmful first."""


class _TrialSection(NamedTuple):
    """One of the worst trials, with the image of its waveforms or the reason that it has none."""

    trial: Result
    image: str | None = None
    reason: str | None = None


def render_report(
    results: Results, worst: Sequence[tuple[Result, Replay | str]] = (), folder: str = "DIR"
) -> str:
    """Render a campaign's report as one HTML page, with its plots embedded.

    Args:
        results: What `run_campaign` or `Results.open` returned.
        worst: The trials to show in detail. Each comes with what `replay` returned for it, or with
            a sentence that says why it has no waveforms.
        folder: The campaign's folder, as the page's ``hopwire replay`` commands should name it.

    Returns:
        The text of the page.

    Example:
        >>> worst = [(trial, hw.replay(study, trial.trial)) for trial in results.worst(1)]
        >>> html = hw.render_report(results, worst)
    """
    origin = results.store.origin
    single_fault_points = [
        number for number, point in enumerate(results.points) if point.plan is FaultPlan.EVERY
    ]
    mapped_points = single_fault_points or _first_failing_points(results)
    has_curves = bool(curves.degradation_series(results))
    return render_page(
        "report.html",
        title=f"Hopwire campaign: {origin.name}" if origin else "Hopwire campaign",
        results=results,
        origin=origin,
        degradation=image(curves.plot_degradation(results)) if has_curves else None,
        outcomes=image(curves.plot_outcomes(results)),
        maps=[
            image(curves.plot_criticality(results, number)) for number in mapped_points[:_MAX_MAPS]
        ],
        fmeas=[_fmea_section(results, number) for number in single_fault_points[:_MAX_MAPS]],
        max_parts=_MAX_PARTS,
        reliability=image(curves.plot_reliability(results)) if results.missions else None,
        worst=[_trial_section(trial, replay) for trial, replay in worst],
        folder=folder,
    )


def render_page(template: str, **values: object) -> str:
    """Fill in one of this package's templates. Every value is escaped, so that it stays text."""
    templates = Environment(
        loader=PackageLoader("hopwire.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(claims=claims, **values)


def image(figure: Figure) -> str:
    """Return a figure as a data URL, for the ``src`` of an image."""
    png = BytesIO()
    figure.savefig(png, format="png", dpi=_DOTS_PER_INCH)
    return "data:image/png;base64," + b64encode(png.getvalue()).decode()


def _first_failing_points(results: Results) -> list[int]:
    """Return, for each kind of random fault, the point with the fewest faults that fails a trial.

    The fewer faults a failed board has, the more its failure says about where they are.
    """
    first_by_label: dict[str, int] = {}
    for number, point in sorted(enumerate(results.points), key=lambda pair: pair[1].count or 0):
        has_failures = point.survived + point.solver_failed < point.trials
        if point.plan is FaultPlan.COUNT and point.count and has_failures:
            first_by_label.setdefault(point.label, number)
    return sorted(first_by_label.values())


def _fmea_section(results: Results, number: int) -> _FmeaSection:
    parts = results.criticality(number)
    breaking = [part for part in parts if part.observed_fit]
    breaking.sort(key=attrgetter("observed_fit"), reverse=True)
    return _FmeaSection(point=results.points[number], parts=parts, breaking=breaking)


def _trial_section(trial: Result, replay: Replay | str) -> _TrialSection:
    if isinstance(replay, str):
        return _TrialSection(trial, reason=replay)
    return _TrialSection(trial, image=image(plot(replay.trace, replay.healthy)))
