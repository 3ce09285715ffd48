"""What hardening did, as lines of text and as a page."""

from collections.abc import Mapping, Sequence
from math import nan

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from hopwire.hardening.evaluator import Measurement
from hopwire.hardening.harden import Hardened
from hopwire.reports import claims
from hopwire.reports.page import image, render_page
from hopwire.reports.style import ON, tidy
from hopwire.settings import engineering

_ROOM_ON_THE_RIGHT = 1.15
"""An axis runs to this many times its largest value, so that the last step's number fits."""
_SHORTEST_AXIS = 1e-9
"""An axis needs some length, even if no step has a value on it."""
_NUMBER_OFFSET = (6, -12)
"""Where a step's number stands from its marker, in typographic points."""


def header(hardened: Hardened) -> tuple[str, ...]:
    """Return the headings of `rows`. The second is what the search aimed at."""
    aim = "survival" if hardened.max_undetected is None else "undetected FIT"
    return "design", aim, "95% interval", "parts", "power"


def rows(hardened: Hardened) -> list[tuple[str, ...]]:
    """Return a row for the original design, and one for the new one."""
    figures = [_aimed_at(measurement) for _, measurement, _ in hardened.ends]
    if hardened.max_undetected is None:
        estimates = claims.estimates([(value, (low, high)) for value, low, high in figures])
    else:
        estimates = [
            (f"{value:,.1f}", f"{low:,.1f} to {high:,.1f}") for value, low, high in figures
        ]
    table: list[tuple[str, ...]] = []
    for (name, _, step), (survival, interval) in zip(hardened.ends, estimates, strict=True):
        power = engineering(step.power, "W") if step.power else "-"
        table.append((name, survival, interval, f"{step.parts:,}", power))
    return table


def remarks(hardened: Hardened) -> list[str]:
    """Return sentences that say whether the target is met, and what that rests on."""
    how = "at their weakest point" if hardened.max_undetected is None else "as in an FMEDA"
    lines = [
        _conclusion(hardened),
        f"Both are measured {how}, on {hardened.trials:,} fresh boards.",
    ]
    if hardened.max_undetected is None and hardened.after.study.can_remap:
        lines.append("A board with spares tests itself, and remaps before it solves.")
    before, after = hardened.before.critical_fit, hardened.after.critical_fit
    if before is not None:
        lines.append(f"Single faults break it at {before:,.0f} FIT before, and {after:,.0f} after.")
    return [*lines, *claims.audited(hardened.audit)]


def _aimed_at(measurement: Measurement) -> tuple[float, float, float]:
    """Return the figure that the search aimed at, with its bounds."""
    return measurement.undetected_fit or (measurement.survival, *measurement.survival_ci)


def _conclusion(hardened: Hardened) -> str:
    target = claims.percent(hardened.target)
    if hardened.max_undetected is not None:
        target = f"{hardened.max_undetected:g} FIT"
    if not hardened.met:
        how = "not shown" if hardened.after.survival >= hardened.target else "out of reach"
        return f"The target of {target} is {how}; this is the best design found."
    if len(hardened.steps) > 1:
        return f"The new design meets the target of {target}."
    return f"The design already meets the target of {target}."


def plot_frontier(hardened: Hardened) -> Figure:
    """Plot what each step of the search achieves against its parts, and against its power."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    by_parts, by_power = figure.subplots(1, 2, sharey=True)

    _plot_steps(by_parts, hardened, [step.parts for step in hardened.steps])
    by_parts.set(xlabel="parts", ylabel=f"{header(hardened)[1]}, as the search measured it")
    if hardened.max_undetected is None:
        by_parts.yaxis.set_major_formatter(PercentFormatter(1))
    by_parts.legend(frameon=False, loc="lower left")

    _plot_steps(by_power, hardened, [step.power or nan for step in hardened.steps])
    by_power.set_xlabel("power")
    by_power.locator_params(axis="x", nbins=5)
    by_power.xaxis.set_major_formatter(EngFormatter("W"))
    return figure


def _plot_steps(axes: Axes, hardened: Hardened, costs: Sequence[float]) -> None:
    """Plot each step's figure, with its interval and its number, against what it costs."""
    values, low, high = np.transpose([_aimed_at(step.measure) for step in hardened.steps])
    axes.errorbar(costs, values, yerr=np.abs([values - low, high - values]), fmt="o-", color=ON)
    target = hardened.max_undetected or hardened.target
    axes.axhline(target, color="black", linestyle=":", linewidth=1, label="target")
    for number, place in enumerate(zip(costs, values, strict=True), 1):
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
        header=header(hardened),
        rows=rows(hardened),
        remarks=remarks(hardened),
        frontier=image(plot_frontier(hardened)),
        changed=changed,
        design=design,
    )
