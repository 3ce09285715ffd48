"""What hardening did, as lines of text and as a page."""

from collections.abc import Mapping, Sequence
from math import nan

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from hopwire.hardening.harden import Hardened
from hopwire.reports import claims
from hopwire.reports.page import image, render_page
from hopwire.reports.style import ON, tidy
from hopwire.settings import engineering

HEADER = "design", "survival", "95% interval", "parts", "power"

_ROOM_ON_THE_RIGHT = 1.15
"""An axis runs to this many times its largest value, so that the last step's number fits."""
_SHORTEST_AXIS = 1e-9
"""An axis needs some length, even if no step has a value on it."""
_NUMBER_OFFSET = (6, -12)
"""Where a step's number stands from its marker, in typographic points."""


def rows(hardened: Hardened) -> list[tuple[str, ...]]:
    """Return the rows under `HEADER`: one for the original design, and one for the new one."""
    estimates = claims.estimates(
        [(measurement.survival, measurement.survival_ci) for _, measurement, _ in hardened.ends]
    )
    table: list[tuple[str, ...]] = []
    for (name, _, step), (survival, interval) in zip(hardened.ends, estimates, strict=True):
        power = engineering(step.power, "W") if step.power else "-"
        table.append((name, survival, interval, f"{step.parts:,}", power))
    return table


def remarks(hardened: Hardened) -> list[str]:
    """Return sentences that say whether the target is met, and what that rests on."""
    lines = [
        _conclusion(hardened),
        f"Both are measured at their weakest point, on {hardened.trials:,} fresh boards.",
    ]
    before, after = hardened.before.critical_fit, hardened.after.critical_fit
    if before is not None:
        lines.append(f"Single faults break it at {before:,.0f} FIT before, and {after:,.0f} after.")
    return [*lines, *claims.audited(hardened.audit)]


def _conclusion(hardened: Hardened) -> str:
    target = claims.percent(hardened.target)
    if not hardened.met:
        how = "not shown" if hardened.after.survival >= hardened.target else "out of reach"
        return f"The target of {target} is {how}; this is the best design found."
    if len(hardened.steps) > 1:
        return f"The new design meets the target of {target}."
    return f"The design already meets the target of {target}."


def plot_frontier(hardened: Hardened) -> Figure:
    """Plot the survival at each step of the search against its parts, and against its power."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    by_parts, by_power = figure.subplots(1, 2, sharey=True)

    _plot_steps(by_parts, hardened, [step.parts for step in hardened.steps])
    by_parts.set(xlabel="parts", ylabel="survival, as the search measured it")
    by_parts.yaxis.set_major_formatter(PercentFormatter(1))
    by_parts.legend(frameon=False, loc="lower left")

    _plot_steps(by_power, hardened, [step.power or nan for step in hardened.steps])
    by_power.set_xlabel("power")
    by_power.locator_params(axis="x", nbins=5)
    by_power.xaxis.set_major_formatter(EngFormatter("W"))
    return figure


def _plot_steps(axes: Axes, hardened: Hardened, costs: Sequence[float]) -> None:
    """Plot each step's survival, with its interval and its number, against what it costs."""
    measurements = [step.measure for step in hardened.steps]
    survival = [measurement.survival for measurement in measurements]
    below = [abs(each.survival - each.survival_ci[0]) for each in measurements]
    above = [abs(each.survival_ci[1] - each.survival) for each in measurements]
    axes.errorbar(costs, survival, yerr=[below, above], fmt="o-", color=ON)
    axes.axhline(hardened.target, color="black", linestyle=":", linewidth=1, label="target")
    for number, place in enumerate(zip(costs, survival, strict=True), 1):
        axes.annotate(str(number), place, xytext=_NUMBER_OFFSET, textcoords="offset points")
    largest = max((cost for cost in costs if cost > 0), default=_SHORTEST_AXIS)
    axes.set_xlim(0, _ROOM_ON_THE_RIGHT * largest)
    tidy(axes)


def render_hardening(
    hardened: Hardened, name: str, changed: Mapping[str, object], design: str
) -> str:
    """Return the HTML report of a hardening.

    Args:
        hardened: What `harden` returned.
        name: The name of the original design file.
        changed: The keys that changed, by their dotted names, with their new values.
        design: The text of the new design file.
    """
    return render_page(
        "hardening.html",
        title=f"Hopwire hardening: {name}",
        done=hardened,
        header=HEADER,
        rows=rows(hardened),
        remarks=remarks(hardened),
        frontier=image(plot_frontier(hardened)),
        changed=changed,
        design=design,
    )
