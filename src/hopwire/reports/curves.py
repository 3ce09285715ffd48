"""The plots of a campaign."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hopwire.campaigns.criticality import by_neuron
from hopwire.campaigns.plan import FaultPlan
from hopwire.campaigns.reliability import Reliability
from hopwire.campaigns.results import Results
from hopwire.campaigns.statistics import Interval
from hopwire.campaigns.summary import INVALID, SURVIVES, TOO_COSTLY, PointSummary
from hopwire.netlist.waveforms import Status
from hopwire.reports.claims import criterion, is_weighted_by_rate
from hopwire.reports.style import FAULT, OFF, ON, label_grid, plain_label, tidy

# These limits keep a figure legible at the width of the report.
_MAX_BARS = 60
_MAX_LABEL_CHARACTERS = 70
_TIMES_ON_A_CURVE = 101

_OUTCOMES = {
    SURVIVES: ("survives", ON),
    TOO_COSTLY: ("valid, but too far from the optimum", "#9cc3e4"),
    INVALID: ("invalid", FAULT),
    Status.UNDECIDED: ("undecided", "#e69f00"),
    Status.MOVING: ("moving", "#8e6bb8"),
    Status.OSCILLATING: ("oscillating", "#4b2e72"),
    Status.SOLVER_FAILED: ("solver-failed", OFF),
}
"""The name and the colour of each outcome."""


def degradation_series(results: Results) -> list[list[PointSummary]]:
    """Group the points that differ only in their count of faults, in the order of that count.

    The list is empty unless some group has the two points that a curve needs.
    """
    by_label: dict[str, list[PointSummary]] = defaultdict(list)
    for point in results.points:
        if point.plan is FaultPlan.COUNT:
            by_label[point.label].append(point)
    if all(len(points) == 1 for points in by_label.values()):
        return []
    return [sorted(points, key=lambda point: point.count or 0) for points in by_label.values()]


def plot_degradation(results: Results) -> Figure:
    """Plot survival, the share of valid answers and mean q against the number of faults.

    Each kind of fault has a curve, with its 95% confidence intervals. If the campaign tries no kind
    at more than one count, the figure shows instead how the trials of each point ended.

    Args:
        results: What `run_campaign` or `Results.open` returned.

    Returns:
        A Matplotlib figure, which needs no display.

    Example:
        >>> hw.plot_degradation(results).savefig("degradation.pdf")
    """
    series = degradation_series(results)
    if not series:
        return plot_outcomes(results)
    legend_inches = 0.12 * len(series)
    figure = Figure(figsize=(12, 4 + legend_inches), layout="constrained")
    survival, valid, quality = figure.subplots(1, 3, sharex=True)
    for points in series:
        counts = [point.count or 0 for point in points]
        name = plain_label(points[0].label, _MAX_LABEL_CHARACTERS)
        _draw_estimates(survival, counts, [(p.survival, p.survival_ci) for p in points], name)
        _draw_estimates(valid, counts, [(p.valid_share, p.valid_ci) for p in points])
        _draw_estimates(quality, counts, [(p.mean_quality, p.quality_ci) for p in points])

    any_point = series[0][0]  # all points share the criterion of survival
    survival.set_title(f"Survival (valid, {criterion(any_point)})")
    valid.set_title("Valid answers")
    quality.set_title("Mean q of the valid answers")
    quality.axhline(any_point.min_quality, color="black", linestyle=":", linewidth=1)
    for axes in (survival, valid):
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (survival, valid, quality):
        axes.set_xlabel("faults")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        tidy(axes)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, title="with 95% intervals")
    return figure


def plot_outcomes(results: Results) -> Figure:
    """Plot how the trials of each point ended, weighted as its survival is."""
    points = results.points[:_MAX_BARS]
    figure = Figure(figsize=(12, 1.2 + 0.3 * len(points)), layout="constrained")
    axes = figure.subplots()
    bars, drawn_so_far = range(len(points)), np.zeros(len(points))
    for outcome, (name, colour) in _OUTCOMES.items():
        shares = np.array([point.outcomes.get(outcome, 0.0) for point in points])
        if shares.any():
            axes.barh(bars, shares, left=drawn_so_far, color=colour, label=name)
            drawn_so_far += shares
    axes.set_yticks(bars, [_bar_label(point) for point in points])
    axes.set(xlim=(0, 1), ylim=(len(points) - 0.4, -0.6), xlabel="share of the trials")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    if drawn_so_far.any():
        figure.legend(loc="outside upper center", ncols=len(_OUTCOMES), frameon=False)
    return figure


def plot_reliability(results: Results) -> Figure:
    """Plot R(t) with its bounds, beside what it would be if every fault were fatal."""
    figure, axes = reliability_axes()
    for mission in results.missions:
        name = plain_label(mission.conditions or "R(t)", _MAX_LABEL_CHARACTERS)
        line = draw_reliability(axes, mission.curve, name)
        hours = np.asarray(line.get_xdata())
        axes.plot(hours, np.exp(-mission.curve.rate * hours), ":", color=line.get_color())
    axes.plot([], [], ":", color="black", label="if every fault were fatal")
    axes.legend(frameon=False)
    return figure


def reliability_axes() -> tuple[Figure, Axes]:
    """Return an empty plot of R against time."""
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel="hours", ylabel="boards that still work")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    tidy(axes)
    return figure, axes


def draw_reliability(axes: Axes, curve: Reliability, name: str) -> Line2D:
    """Draw R(t) over its mission, in a band from one of its bounds to the other."""
    hours = np.linspace(0, curve.mission, _TIMES_ON_A_CURVE)
    estimate, low, high = curve(hours)
    (line,) = axes.plot(hours, estimate, label=name)
    axes.fill_between(hours, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    return line


def plot_criticality(results: Results, number: int) -> Figure:
    """Plot the grid of neurons, coloured by the harm that their faults do at point `number`."""
    point, grid = results.points[number], results.store.facts.grid
    by_rate = is_weighted_by_rate(point)
    harm = np.full((len(grid.rows), len(grid.columns)), np.nan)
    for neuron, tested, failed in by_neuron(results.store, number):
        if by_rate:
            harm.flat[neuron] = failed * point.universe / point.planned_boards
        else:
            harm.flat[neuron] = 100 * failed / tested

    figure = Figure(figsize=(6.5, 5), layout="constrained")
    axes = figure.subplots()
    axes.set_facecolor(OFF)  # it shows where no fault was tried
    most_harm = np.nanmax(harm, initial=0)
    image = axes.imshow(harm, cmap="Reds", vmin=0, vmax=most_harm or 1, aspect="auto")
    if by_rate:
        figure.colorbar(image, label="FIT of its faults seen to break the board")
    else:
        figure.colorbar(image, label="% of boards with a fault here that fail")
    label_grid(axes, grid.axes, grid.rows, grid.columns)
    axes.set_title(plain_label(point.label_with_count, _MAX_LABEL_CHARACTERS), fontsize=10)
    return figure


def _bar_label(point: PointSummary) -> str:
    name = plain_label(point.label_with_count, _MAX_LABEL_CHARACTERS)
    return f"{name} (by rate)" if is_weighted_by_rate(point) else name


def _draw_estimates(
    axes: Axes,
    counts: Sequence[int],
    estimates: Sequence[tuple[float | None, Interval | None]],
    name: str = "",
) -> None:
    """Draw a curve with a bar and a band for its intervals. An unknown figure leaves a gap."""
    values = np.array([value for value, _ in estimates], float)
    low, high = np.array([interval or (np.nan, np.nan) for _, interval in estimates]).T
    (line,) = axes.plot(counts, values, marker="o", label=name)
    colour = line.get_color()
    axes.fill_between(counts, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.vlines(counts, low, high, color=colour, linewidth=1)
