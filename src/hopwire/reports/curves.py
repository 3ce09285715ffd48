"""How a campaign's results fall off with the number of faults."""

from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hopwire.campaigns.run import Results
from hopwire.campaigns.summary import PointSummary
from hopwire.reports.style import label, tidy


def plot_degradation(results: Results) -> Figure:
    """Survival with its interval, the valid share and the mean q, for each entry of faults."""
    figure = Figure(figsize=(12, 4), layout="constrained")
    survival, valid, quality = figure.subplots(1, 3, sharex=True)
    curves: dict[object, list[PointSummary]] = defaultdict(list)
    for point, summary in zip(results.study.points, results.points, strict=True):
        curves[point.faults, point.corner].append(summary)
    for points in curves.values():
        points.sort(key=lambda point: point.count)
        counts = [point.count for point in points]
        (line,) = survival.plot(counts, _floats([p.survival for p in points]), "o-")
        line.set_label(label(points[0].label, 60))
        low, high = np.transpose([point.survival_ci for point in points])
        survival.fill_between(counts, low, high, color=line.get_color(), alpha=0.15, lw=0)
        survival.vlines(counts, low, high, color=line.get_color(), lw=1)
        valid.plot(counts, _floats([point.valid_share for point in points]), "o-")
        quality.plot(counts, _floats([point.mean_quality for point in points]), "o-")
    least = results.study.campaign.min_quality
    survival.set_title(f"Survival (valid, q ≥ {least:g}), 95% interval")
    valid.set_title("Valid answers")
    quality.set_title("Mean q of the valid answers")
    quality.axhline(least, color="black", ls=":", lw=1)
    for axes in (survival, valid):
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (survival, valid, quality):
        axes.set_xlabel("faults")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        tidy(axes)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _floats(values: list[float | None]) -> list[float]:
    return [np.nan if value is None else value for value in values]
