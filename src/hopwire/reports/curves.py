"""The plots of a campaign."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hopwire.campaigns.criticality import by_neuron
from hopwire.campaigns.plan import Plan
from hopwire.campaigns.results import Results
from hopwire.campaigns.summary import INVALID, SURVIVES, TOO_COSTLY, PointSummary, Sample
from hopwire.reports.claims import criterion, faults_of, is_weighted_by_rate
from hopwire.reports.style import FAULT, OFF, ON, label, label_grid, tidy

MAX_ROWS = 60

_OUTCOMES = {
    SURVIVES: ("survives", ON),
    TOO_COSTLY: ("valid, but too far from the optimum", "#9cc3e4"),
    INVALID: ("invalid", FAULT),
    "undecided": ("undecided", "#e69f00"),
    "moving": ("moving", "#8e6bb8"),
    "oscillating": ("oscillating", "#4b2e72"),
    "solver-failed": ("solver-failed", OFF),
}
"""The name and the colour of each outcome."""


def curves(results: Results) -> list[list[PointSummary]]:
    """The points that differ only in their count of faults, if any do."""
    series: dict[str, list[PointSummary]] = defaultdict(list)
    for point in results.points:
        if point.plan is Plan.COUNT:
            series[point.label].append(point)
    found = [sorted(points, key=lambda point: point.count or 0) for points in series.values()]
    return found if any(points[1:] for points in found) else []


def plot_degradation(results: Results) -> Figure:
    """Survival, validity and mean q against the count of faults, or else the outcomes."""
    if not (series := curves(results)):
        return plot_outcomes(results)
    figure = Figure(figsize=(12, 4 + 0.12 * len(series)), layout="constrained")
    survival, valid, quality = figure.subplots(1, 3, sharex=True)
    for points in series:
        counts = [point.count or 0 for point in points]
        name = label(points[0].label, 70)
        _band(survival, counts, [(p.survival, *p.survival_ci) for p in points], label=name)
        _band(valid, counts, [(p.valid_share, *p.valid_ci) for p in points])
        _band(quality, counts, [(p.mean_quality, *(p.quality_ci or (None, None))) for p in points])
    least = series[0][0].min_quality
    survival.set_title(f"Survival (valid, {criterion(series[0][0])})")
    valid.set_title("Valid answers")
    quality.set_title("Mean q of the valid answers")
    quality.axhline(least, color="black", ls=":", lw=1)
    for axes in (survival, valid):
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (survival, valid, quality):
        axes.set_xlabel("faults")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(loc="outside lower center", ncols=2, frameon=False, title="with 95% intervals")
    return figure


def plot_outcomes(results: Results) -> Figure:
    """Draw how the trials of each point ended, weighted as its survival is."""
    points = results.points[:MAX_ROWS]
    figure = Figure(figsize=(12, 1.2 + 0.3 * len(points)), layout="constrained")
    axes, left = figure.subplots(), np.zeros(len(points))
    for outcome, (name, colour) in _OUTCOMES.items():
        shares = np.array([point.outcomes.get(outcome, 0.0) for point in points])
        if shares.any():
            axes.barh(range(len(points)), shares, left=left, color=colour, label=name)
            left += shares
    names = [label(faults_of(point), 70) for point in points]
    for row, point in enumerate(points):
        if is_weighted_by_rate(point):
            names[row] += " (by rate)"
    axes.set_yticks(range(len(points)), names)
    axes.set(xlim=(0, 1), ylim=(len(points) - 0.4, -0.6), xlabel="share of the boards")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    if left.any():
        figure.legend(loc="outside upper center", ncols=7, frameon=False)
    return figure


def plot_reliability(results: Results) -> Figure:
    """R(t) with its bounds, beside what it would be if every fault were fatal."""
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots()
    for mission in results.missions:
        hours = np.linspace(0, mission.hours, 101)
        rows = np.column_stack(mission.curve(hours)).tolist()
        colour = _band(
            axes, hours.tolist(), rows, label=label(mission.conditions or "R(t)", 60), marker=""
        )
        axes.plot(hours, np.exp(-mission.curve.rate * hours), ":", color=colour)
    axes.plot([], [], ":", color="black", label="if every fault were fatal")
    axes.set(xlabel="hours", ylabel="boards that still work")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False)
    return figure


def plot_criticality(results: Results, number: int) -> Figure:
    """The neuron grid, by how much the faults of each neuron's parts do harm at one point."""
    point, grid = results.points[number], results.store.facts.grid
    heat = np.full((len(grid.rows), len(grid.columns)), np.nan)
    by_rate = is_weighted_by_rate(point)
    for neuron, tested, failed in by_neuron(Sample(results.store, number)):
        if by_rate:
            heat.flat[neuron] = failed * point.universe / point.planned
        else:
            heat.flat[neuron] = 100 * failed / tested
    figure = Figure(figsize=(6.5, 5), layout="constrained")
    axes = figure.subplots()
    axes.set_facecolor(OFF)
    image = axes.imshow(
        heat, cmap="Reds", vmin=0, vmax=np.nanmax(heat, initial=0) or 1, aspect="auto"
    )
    meaning = (
        "FIT of its faults seen to break the board"
        if by_rate
        else "% of boards with a fault here that fail"
    )
    figure.colorbar(image, label=meaning)
    label_grid(axes, grid.axes, grid.rows, grid.columns)
    axes.set_title(label(faults_of(point), 70), fontsize=10)
    return figure


def _band(
    axes: Axes,
    x: Sequence[float],
    rows: Sequence[Sequence[float | None]],
    marker: str = "o",
    label: str = "",
) -> Any:
    """A curve between its bounds. Gives its colour."""
    middle, low, high = np.array(rows, float).T
    colour = axes.plot(x, middle, marker=marker, label=label)[0].get_color()
    axes.fill_between(x, low, high, color=colour, alpha=0.15, lw=0)
    if marker:
        axes.vlines(x, low, high, color=colour, lw=1)
    tidy(axes)
    return colour
