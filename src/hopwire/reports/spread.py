"""The plot of many boards at once: signals' envelopes, scores' histograms and the parts' shares."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator, PercentFormatter

from hopwire.campaigns.distributions import Distribution
from hopwire.campaigns.envelope import Band, Envelope, FailedRun
from hopwire.campaigns.tolerances import ToleranceRanking, VarianceShare
from hopwire.errors import InputError
from hopwire.reports import spread_claims as claims
from hopwire.reports.style import FAULT, OFF, ON, plain_label, tidy
from hopwire.settings import engineering

# These sizes, in inches and characters, were chosen by eye.
_WIDTH = 11
_BAND_HEIGHT, _HISTOGRAM_HEIGHT, _BAR_HEIGHT, _TEXT_HEIGHT = 2.1, 2.9, 0.27, 1.0
_LINE_CHARACTERS = 140
_LABEL_CHARACTERS = 48
_VISIBLE_MOVE = 0.02
"""A signal is seen to move once it has changed by this share of its range."""
_LEAD_IN = 3
"""The logarithmic time axis starts this factor before the first visible move."""
_DASHES = ("-", "--", "-.", ":", (0, (6, 2, 1, 2, 1, 2)))
"""Up to this many failures are told apart, and named in the legend."""
_MAX_DIGITS = 9


def plot_spread(
    distributions: Mapping[str, Distribution] | None = None,
    envelope: Envelope | None = None,
    ranking: ToleranceRanking | None = None,
    title: str = "",
) -> Figure:
    """Plot whichever are given of a point's envelope, distributions and ranking, in that order.

    Raises:
        InputError: There is nothing to plot.

    Example:
        >>> figure = hw.plot_spread(hw.distributions(results))
    """
    panels: list[tuple[float, Callable[[SubFigure], None]]] = []
    if envelope:
        height = _TEXT_HEIGHT + _BAND_HEIGHT * len(envelope.bands)
        panels.append((height, partial(_draw_envelope, envelope)))
    if distributions:
        panels.append((_HISTOGRAM_HEIGHT, partial(_draw_histograms, distributions)))
    if ranking:
        bars = max(len(ranking.parts), len(ranking.classes))
        height = _TEXT_HEIGHT + (_TEXT_HEIGHT + _BAR_HEIGHT * bars if bars else 0)
        panels.append((height, partial(_draw_ranking, ranking)))
    if not panels:
        raise InputError("there is nothing to plot, as no trial has a score; choose another point")

    heights = [height for height, _ in panels]
    figure = Figure(figsize=(_WIDTH, sum(heights)), layout="constrained")
    if title:
        figure.suptitle(plain_label(title, _LINE_CHARACTERS))
    places = figure.subfigures(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for place, (_, draw) in zip(places, panels, strict=True):
        draw(place)
    return figure


def _caption(panel: SubFigure, remarks: Sequence[str]) -> None:
    panel.suptitle(fill(" ".join(remarks), _LINE_CHARACTERS), fontsize=9)


def _draw_envelope(envelope: Envelope, panel: SubFigure) -> None:
    _caption(panel, claims.envelope_remarks(envelope))
    column = panel.subplots(len(envelope.bands), sharex=True, squeeze=False)[:, 0]
    for axes, band in zip(column, envelope.bands.values(), strict=True):
        _draw_band(axes, envelope, band)
    last = column[-1]
    if envelope.is_transient:
        label = "time after the reset" if envelope.release else "time"
        last.set(xscale="log", xlabel=label, xlim=_time_limits(envelope))
        last.xaxis.set_major_formatter(EngFormatter("s"))
        last.tick_params(axis="x", which="minor", labelbottom=False)
    else:
        last.set_xlabel("pattern")
        last.xaxis.set_major_locator(MaxNLocator(integer=True))
    column[0].legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def _draw_band(axes: Axes, envelope: Envelope, band: Band) -> None:
    """Draw one signal from the end of the reset, before which a board may be in any state."""
    shown = envelope.time > envelope.release
    time = envelope.time[shown] - envelope.release
    spans = (
        (band.least, band.most, 0.18, "least to most"),
        (band.low, band.high, 0.35, "5% to 95%"),
    )
    for low, high, alpha, label in spans:
        axes.fill_between(time, low[shown], high[shown], color=ON, alpha=alpha, lw=0, label=label)
    axes.plot(time, band.median[shown], color=ON, linewidth=1.4, label="median")
    for place, run in enumerate(band.failures):
        if len(band.failures) <= len(_DASHES):
            dashes, label = _DASHES[place], _failure_label(run)
        else:
            dashes, label = "-", "" if place else "failures"
        own = run.time > envelope.release
        line = run.time[own] - envelope.release, run.values[own]
        axes.plot(*line, color=FAULT, linewidth=1, linestyle=dashes, label=label)
    axes.set_ylabel(plain_label(band.name, _LABEL_CHARACTERS))
    _label_ticks(axes.yaxis, band.unit)
    tidy(axes)


def _failure_label(run: FailedRun) -> str:
    trial = run.trial
    cause = trial.faults or ("too costly" if trial.valid else "no valid answer")
    return plain_label(f"trial {trial.trial}: {cause}", _LABEL_CHARACTERS * 2 // 3)


def _time_limits(envelope: Envelope) -> tuple[float, float]:
    """Return the span from a little before any band first moves to the end of the longest run."""
    shown = envelope.time > envelope.release
    time = envelope.time[shown] - envelope.release
    has_moved = np.zeros(len(time), bool)
    end = time[-1]
    for band in envelope.bands.values():
        edges = np.array([band.least[shown], band.most[shown]])
        has_moved |= (np.abs(edges - edges[:, :1]) > _VISIBLE_MOVE * np.ptp(edges)).any(axis=0)
        end = max([end, *(run.time[-1] - envelope.release for run in band.failures)])
    return max(time[has_moved.argmax()] / _LEAD_IN, time[0]), end


def _label_ticks(axis: Axis, unit: str) -> None:
    """Write an axis's ticks in full, with as many digits as tell them apart."""

    def text(value: float, _: object) -> str:
        low, high = sorted(axis.get_view_interval())
        digits = min(3 + int(np.log10(max(abs(low), abs(high)) / (high - low) + 1)), _MAX_DIGITS)
        if abs(value) < (high - low) * 10.0**-_MAX_DIGITS:
            value = 0.0
        return engineering(value, unit, digits) if unit else f"{value:.{digits}g}"

    axis.set_major_formatter(FuncFormatter(text))


def _draw_histograms(distributions: Mapping[str, Distribution], panel: SubFigure) -> None:
    """Draw each score's histogram on a logarithmic scale, on which a rare board still shows."""
    row = panel.subplots(1, len(distributions), sharey=True, squeeze=False)[0]
    shares = np.concatenate([(own.survived, own.failed) for own in distributions.values()])
    row[0].set(yscale="log", ylim=(shares[shares > 0].min() / 2, 1.5), ylabel="share of trials")
    row[0].yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    row[0].tick_params(axis="y", which="minor", labelleft=False)
    for axes, own in zip(row, distributions.values(), strict=True):
        _draw_histogram(axes, own)
    keys = [Patch(color=ON, alpha=0.6), Patch(facecolor="none", edgecolor=FAULT, hatch="////")]
    panel.legend(
        keys, ["survived", "failed"], fontsize=8, frameon=False, ncols=2, loc="outside lower right"
    )


def _draw_histogram(axes: Axes, own: Distribution) -> None:
    median = claims.score_text(own.percentiles[50], own.score)
    sigma = claims.sigma_text(own)
    count = f"{own.trials:,} trials" + (f", and {own.missing:,} without it" if own.missing else "")
    axes.set_title(f"median {median}, σ {sigma}\n{count}", fontsize=9)
    axes.set_xlabel(claims.score_name(own.score))
    tidy(axes)
    if own.most - own.least <= abs(own.most) * 10.0 ** (2 - _MAX_DIGITS):
        axes.set_xticks([])
        axes.text(0.5, 0.5, "the same in every trial", ha="center", transform=axes.transAxes)
        return
    axes.stairs(own.survived, own.edges, fill=True, color=ON, alpha=0.6)
    axes.stairs(own.failed, own.edges, edgecolor=FAULT, hatch="////")
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=(1, 2, 5, 10)))
    _label_ticks(axes.xaxis, own.unit)


def _draw_ranking(ranking: ToleranceRanking, panel: SubFigure) -> None:
    _caption(panel, claims.ranking_remarks(ranking))
    if not ranking.parts:
        return
    classes, parts = panel.subplots(1, 2, sharex=True)
    _draw_shares(classes, ranking.classes, [claims.class_label(own) for own in ranking.classes])
    _draw_shares(parts, ranking.parts, [own.label for own in ranking.parts])
    for axes in (classes, parts):
        axes.set_ylim(max(len(ranking.classes), len(ranking.parts)) - 0.4, -0.6)
    lowest = min(own.share_ci[0] for own in (*ranking.classes, *ranking.parts))
    parts.set_xlim(max(min(lowest, 0), -1) - 0.02, 1.02)
    panel.supxlabel(
        f"variance of the {claims.score_name(ranking.score)} that goes away when these are exact, "
        "with 95% intervals; grey may be chance",
        fontsize=9,
    )


def _draw_shares(axes: Axes, shares: Sequence[VarianceShare], labels: Sequence[str]) -> None:
    rows = np.arange(len(shares))
    colors = [ON if own.explains else OFF for own in shares]
    axes.barh(rows, [own.share for own in shares], color=colors, height=0.7)
    axes.hlines(rows, *np.transpose([own.share_ci for own in shares]), color="black", linewidth=1)
    axes.set_yticks(rows, [plain_label(label, _LABEL_CHARACTERS) for label in labels], fontsize=8)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    tidy(axes)
