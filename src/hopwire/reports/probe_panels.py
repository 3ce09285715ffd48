"""The panels of a plot that show probes: one for each unit and each order of size."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.naming import part_label
from hopwire.reports.style import OFF, plain_label, tidy
from hopwire.simulation.currents import carrying_part, direction
from hopwire.simulation.probes import probe
from hopwire.simulation.trace import Trace

PANEL_INCHES = 1.9
"""A figure grows by this height for each panel."""

_QUANTITIES = {"V": "probed voltage", "A": "probed current"}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
"""Okabe and Ito's colours, which suit colour-blind readers, with a brown for their faint yellow."""

# These limits were chosen by eye.
_MAX_SIZE_RATIO = 10
"""A waveform that is this many times smaller than another gets a panel of its own."""
_MAX_PANELS_OF_A_UNIT = 3
_MAX_LEGEND_CHARACTERS = 105
"""So many fit across a panel."""
_KEY_CHARACTERS = 9
"""The line before a name in the legend is as wide as this many."""

Points = tuple[Floats, Floats]
Cut = Callable[[Floats, Floats], Points]
"""Takes the times of a run and a column of values, and returns those that are in view."""


class Curve(NamedTuple):
    """What is in view of one probe, in the run and in the healthy one."""

    label: str
    unit: str
    points: Points
    healthy: Points | None

    @property
    def peak(self) -> float:
        """The largest size that it has in either run."""
        return max(float(np.abs(run[1]).max()) for run in (self.points, self.healthy) if run)


def probe_panels(
    trace: Trace, healthy: Trace | None, probes: Sequence[str], cut: Cut
) -> list[list[Curve]]:
    """Return the curves of each panel, with the voltages first."""
    curves = []
    for name, unit, values in probe(trace, probes):
        before = None
        if healthy is not None and (unit == "A" or name in healthy.nodes):  # a fault may add nodes
            before = cut(healthy.time, probe(healthy, [name])[0].values[:, None])
        label = name if unit == "V" else _current_label(trace.circuit, name)
        curves.append(Curve(label, unit, cut(trace.time, values[:, None]), before))
    return [
        panel
        for unit in _QUANTITIES
        for panel in _by_size([curve for curve in curves if curve.unit == unit])
    ]


def draw_probes(axes: Axes, curves: Sequence[Curve], **style: Any) -> None:
    """Draw one panel with its legend. The curves for which no colour is left are grey."""
    named, unnamed = curves[: len(_COLOURS)], curves[len(_COLOURS) :]
    for curve, colour in zip(named, _COLOURS, strict=False):
        axes.plot(*curve.points, color=colour, linewidth=1.3, label=curve.label, **style)
        if curve.healthy:
            axes.plot(*curve.healthy, color=colour, linewidth=0.9, linestyle="--")
    for curve in unnamed:
        (line,) = axes.plot(*curve.points, color=OFF, linewidth=0.7, zorder=1)
    if unnamed:
        line.set_label(f"{len(unnamed)} more")
    if any(curve.healthy for curve in named):
        axes.plot([], [], color="black", linewidth=0.9, linestyle="--", label="healthy")

    longest = max(len(curve.label) for curve in named) + _KEY_CHARACTERS
    axes.legend(
        ncols=max(_MAX_LEGEND_CHARACTERS // longest, 1),
        fontsize=8,
        columnspacing=1,
        borderaxespad=0,
        frameon=False,
        loc="lower left",
        bbox_to_anchor=(0, 1),
    )
    axes.set_ylabel(_QUANTITIES[curves[0].unit])
    axes.yaxis.set_major_formatter(EngFormatter(curves[0].unit))
    tidy(axes)


def _current_label(circuit: Circuit, designator: str) -> str:
    site = carrying_part(circuit, designator)
    label = f"{part_label(circuit, site.table, site.row)} ({direction(circuit, site)})"
    return plain_label(label, _MAX_LEGEND_CHARACTERS)


def _by_size(curves: list[Curve]) -> list[list[Curve]]:
    """Split curves into groups of like size, the largest first. Each group keeps their order."""
    groups: list[list[Curve]] = []
    while curves:
        is_last = len(groups) + 1 == _MAX_PANELS_OF_A_UNIT
        least = 0.0 if is_last else max(curve.peak for curve in curves) / _MAX_SIZE_RATIO
        groups.append([curve for curve in curves if curve.peak >= least])
        curves = [curve for curve in curves if curve.peak < least]
    return groups
