"""The report: one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from hopwire.campaigns.plan import Plan
from hopwire.campaigns.replay import Replay
from hopwire.campaigns.results import Results
from hopwire.campaigns.trial import Result
from hopwire.reports import claims, curves
from hopwire.reports.waveforms import plot

_MAX_MAPS = 4
_MAX_PARTS = 15


def render_report(
    results: Results, worst: Sequence[tuple[Result, Replay | str]] = (), folder: str = "DIR"
) -> str:
    """The page. Each of the `worst` trials comes with its replay, or with why it has none.

    `folder` stands in the replay commands.
    """
    numbered = list(enumerate(results.points))
    single = [number for number, point in numbered if point.plan is Plan.EVERY]
    # Without every single fault, the fewest random faults that ever fail say most about a place.
    failing = {
        point.label: number
        for number, point in sorted(numbered, key=lambda pair: -(pair[1].count or 0))
        if point.plan is Plan.COUNT
        and point.count
        and point.survived + point.solver_failed < point.trials
    }
    origin = results.store.origin
    return render_page(
        "report.html",
        title="Hopwire campaign" + (f": {origin.name}" if origin else ""),
        results=results,
        origin=origin,
        degradation=curves.curves(results) and image(curves.plot_degradation(results)),
        outcomes=image(curves.plot_outcomes(results)),
        maps=[
            image(curves.plot_criticality(results, k))
            for k in (single or sorted(failing.values()))[:_MAX_MAPS]
        ],
        rankings=[(results.points[k], results.criticality(k)) for k in single[:_MAX_MAPS]],
        shown_parts=_MAX_PARTS,
        reliability=results.missions and image(curves.plot_reliability(results)),
        worst=[
            (trial, None, again)
            if isinstance(again, str)
            else (trial, image(plot(again.trace, again.healthy)), "")
            for trial, again in worst
        ],
        folder=folder,
    )


def render_page(template: str, **values: object) -> str:
    """A page in which every value stays text."""
    loader = PackageLoader("hopwire.reports", ".")
    pages = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template(template).render(claims=claims, **values)


def image(figure: Figure) -> str:
    """A figure as the source of an image."""
    figure.savefig(png := BytesIO(), format="png", dpi=110)
    return "data:image/png;base64," + b64encode(png.getvalue()).decode()
