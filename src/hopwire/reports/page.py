"""The report of a campaign, as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from io import BytesIO
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from hopwire.campaigns.criticality import Criticality
from hopwire.campaigns.plan import FaultPlan
from hopwire.campaigns.replay import Replay, require_same_study
from hopwire.campaigns.result import Result
from hopwire.campaigns.results import Results
from hopwire.campaigns.study import Study
from hopwire.campaigns.summary import PointSummary
from hopwire.errors import InputError, SimulatorError
from hopwire.reports import claims, curves
from hopwire.reports import fmeda as fmeda_claims
from hopwire.reports.conclusion import by_conditions, conclusion, lowest, survival_of
from hopwire.reports.rebuilt import circuit_sections, designator_label
from hopwire.reports.remapping import plot_remapping, remapping_lines
from hopwire.reports.schematic import plot_schematic
from hopwire.reports.spread import plot_spread
from hopwire.reports.spread_section import spread_section
from hopwire.reports.viewer import CONTENT_POLICY, embedded_viewer, viewer_library
from hopwire.reports.waveforms import plot
from hopwire.reports.worst_trials import trial_section
from hopwire.safety.fmeda import stored_fmeda
from hopwire.settings import duration

# These limits keep the page short enough to read and to print. The CSV files have everything.
_MAX_MAPS = 4
_MAX_PARTS = 100

_MAX_VIEWERS, _BYTES_FOR_A_VIEWER = 5, 1_500_000
"""The viewers then take about 10 MB at most, with their library."""

_NO_STUDY = "the results hold no circuit; give render_report the campaign's study"

_DOTS_PER_INCH = 110
"""A figure of 12 inches then has a few more pixels than the page is wide."""


class _FmeaSection(NamedTuple):
    """The parts at a point that tries every single fault."""

    point: PointSummary
    parts: list[Criticality]
    breaking: list[Criticality]
    """The parts that were seen to break a board, the most harmful first."""
    labels: dict[str, str]
    """What the first of those do, by their designators."""
    why_unlabelled: str | None


def render_report(
    results: Results,
    worst: Sequence[tuple[Result, Replay | str]] = (),
    folder: str = "DIR",
    study: Study | str | None = None,
) -> str:
    """Render a campaign's report as one HTML page, with its plots embedded.

    Args:
        results: What `run_campaign` or `Results.open` returned.
        worst: The trials to show in detail. Each comes with what `replay` returned for it, or with
            a sentence that says why it has no waveforms.
        folder: The campaign's folder, as the page's ``hopwire replay`` commands should name it.
        study: The study that the campaign ran, or the reason that it is not at hand. The
            schematic, the design rules, the failure rates and the names of parts need it. They are
            left out, with the reason, unless it gives the very circuits that are stored.

    Returns:
        The text of the page.

    Example:
        >>> worst = [(trial, hw.replay(study, trial.trial)) for trial in results.worst(1)]
        >>> html = hw.render_report(results, worst, study=study)
    """
    origin = results.store.origin
    single_fault_points = [
        number for number, point in enumerate(results.points) if point.plan is FaultPlan.EVERY
    ]
    mapped_points = single_fault_points or _first_failing_points(results)
    has_curves = bool(curves.degradation_series(results))
    study = _if_stored(results, study or _NO_STUDY)
    spread = spread_section(results, study)
    return render_page(
        "report.html",
        title=f"Hopwire campaign: {origin.name}" if origin else "Hopwire campaign",
        results=results,
        origin=origin,
        **_opening(results),
        survivals=[survival_of(point) for point in results.points],
        degradation=image(curves.plot_degradation(results)) if has_curves else None,
        outcomes=image(curves.plot_outcomes(results)),
        spread=spread,
        histograms=image(plot_spread(spread.distributions)) if spread else None,
        maps=[
            image(curves.plot_criticality(results, number)) for number in mapped_points[:_MAX_MAPS]
        ],
        fmeas=[_fmea_section(results, study, number) for number in single_fault_points[:_MAX_MAPS]],
        **_safety(results),
        max_parts=_MAX_PARTS,
        reliability=image(curves.plot_reliability(results)) if results.missions else None,
        **_worst_trials(results, study, worst),
        **_circuits(results, study),
        folder=folder,
        content_policy=CONTENT_POLICY,
    )


def _safety(results: Results) -> dict[str, object]:
    fmeda = stored_fmeda(results)
    remapping = fmeda.remapping if fmeda else None
    return {
        "fmeda": fmeda,
        "fmeda_claims": fmeda_claims,
        "remapping_lines": remapping_lines(remapping) if remapping else [],
        "remapping_plot": image(plot_remapping(remapping)) if remapping else None,
    }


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


def _if_stored(results: Results, study: Study | str) -> Study | str:
    """Return the study if it gives the stored circuits, and otherwise the reason to do without."""
    if isinstance(study, Study):
        try:
            require_same_study(results.store, study)
        except (InputError, SimulatorError) as error:
            return str(error)
    return study


def _opening(results: Results) -> dict[str, object]:
    """Return the values of the page's first screen: the dates, the verdict and the key figures."""
    rows, finished = by_conditions(results), results.store.facts.finished
    reliability = lowest([row.reliability for row in rows])
    hours = {mission.conditions: mission.hours for mission in results.missions}
    return {
        "written": _date_text(datetime.now(UTC)),
        "finished": _date_text(datetime.fromtimestamp(finished, UTC)) if finished else None,
        "conclusion": conclusion(results),
        "conditions": rows,
        "lowest_yield": lowest([row.initial_yield for row in rows]),
        "boards_are_alike": all(point.one_board for point in results.points if point.count == 0),
        "lowest_reliability": reliability,
        "mission": duration(hours[reliability.conditions]) if reliability else None,
    }


def _date_text(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d at %H:%M} UTC"


def _worst_trials(
    results: Results, study: Study | str, worst: Sequence[tuple[Result, Replay | str]]
) -> dict[str, object]:
    """Return the values of the section on the worst trials. Their viewers share one library."""
    sections = [trial_section(results, study, trial, replay) for trial, replay in worst]
    replays = {section.trial.trial: section.replay for section in sections if section.replay}
    viewers = {
        number: embedded_viewer(run.trace, run.healthy, max_bytes=_BYTES_FOR_A_VIEWER)
        for number, run in islice(replays.items(), _MAX_VIEWERS)
    }
    return {
        "worst": sections,
        "pictures": {number: image(plot(r.trace, r.healthy)) for number, r in replays.items()},
        "viewers": viewers,
        "viewer_library": viewer_library() if viewers else "",
    }


def _circuits(results: Results, study: Study | str) -> dict[str, object]:
    """Return the values of the sections on the schematic, the design rules and the rates."""
    if isinstance(study, str):
        return {"circuits": [], "why_no_circuit": study}
    sections = circuit_sections(results, study)
    return {
        "circuits": sections,
        "schematics": [image(plot_schematic(section.circuit)) for section in sections],
        "variants": len(study.designs),
    }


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


def _fmea_section(results: Results, study: Study | str, number: int) -> _FmeaSection:
    point, parts = results.points[number], results.criticality(number)
    breaking = [part for part in parts if part.observed_fit]
    breaking.sort(key=attrgetter("observed_fit"), reverse=True)
    if isinstance(study, str):
        return _FmeaSection(point, parts, breaking, {}, why_unlabelled=study)
    design = study.designs[point.variant]
    if design.instances > 1 and not design.shares_boards:
        reason = "each problem has a circuit of its own, in which a designator may be another part"
        return _FmeaSection(point, parts, breaking, {}, why_unlabelled=reason)
    circuit = design.circuit()
    labels = {part.part: designator_label(circuit, part.part) for part in breaking[:_MAX_PARTS]}
    return _FmeaSection(point, parts, breaking, labels, why_unlabelled=None)
