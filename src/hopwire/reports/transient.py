"""The plot of a Hopfield circuit's run: its waveforms beside its answer."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter, FixedLocator, LogLocator, MaxNLocator, NullFormatter

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hopfield.circuit import HopfieldCircuit
from hopwire.problems.problem import Problem
from hopwire.problems.tsp import TSP
from hopwire.reports.headlines import run_headline
from hopwire.reports.line_labels import label_lines
from hopwire.reports.probe_panels import PANEL_INCHES, draw_probes, probe_panels
from hopwire.reports.style import (
    FAULT,
    HEALTHY,
    OFF,
    ON,
    label_grid,
    plain_label,
    tidy,
    title_with_faults,
)
from hopwire.reports.view import TimeWindow, View
from hopwire.scoring.verdict import Verdict, evaluate
from hopwire.settings import engineering
from hopwire.simulation.trace import Trace

# These figures were chosen by eye.
_VISIBLE_MOVE = 0.02
"""An output is seen to move once it has changed by this share of V_ref."""
_MAX_LINEAR_SPAN = 10
"""States that reach beyond this many times the deciding band get an axis that compresses them."""
_BAND_MAGNIFICATION = 3
"""That axis is linear over the band divided by this, and logarithmic beyond."""
_MAX_DECADES = 8
_MAX_GRID_ASPECT = 4
"""The cells of a grid are flattened so that it is at most this many times as tall as wide."""
_MAX_HEADLINE_CHARACTERS = 105

_WINNER_SHADES = ON, "#0b2559", "#1aa7e0", "#7b4fc9", "#0d7a85", "#3d3df2", "#a0399b"
"""Each winner has one of these cool colours, which its label shares."""
_DASHED: dict[str, Any] = {"color": HEALTHY, "linestyle": "--", "linewidth": 1, "zorder": 1}


class _NeuronMarks(NamedTuple):
    """Grids that say how each neuron is drawn."""

    on: Bools
    faulty: Bools
    on_when_healthy: Bools


def plot_transient(
    circuit: HopfieldCircuit, trace: Trace, healthy: Trace | None, probes: Sequence[str], view: View
) -> Figure:
    """Plot the outputs, the states, the energy and any probes against time, beside the answer."""
    problem = circuit.problem
    if healthy is None:
        on_when_healthy = np.zeros(problem.shape, bool)
    else:
        on_when_healthy = _final_state(problem, healthy)
    marks = _NeuronMarks(
        on=_final_state(problem, trace),
        faulty=_faulty_neurons(circuit),
        on_when_healthy=on_when_healthy,
    )
    verdict = evaluate(problem, trace, conditional=False)

    window = view.time_window(trace.time, circuit.release, first_move(trace))
    panels = probe_panels(trace, healthy, probes, window.cut)

    figure = Figure(figsize=(12, 7.5 + PANEL_INCHES * len(panels)), layout="constrained")
    headline = plain_label(run_headline(circuit.problem, verdict), _MAX_HEADLINE_CHARACTERS)
    figure.suptitle(title_with_faults(headline, circuit))
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(3, 2))[0]
    heights = 3, 3, 2, *[2.5] * len(panels)
    stack = list(left.subplots(len(heights), sharex=True, height_ratios=heights))
    outputs, states, energy, *probed = stack
    _set_time_axis(stack[-1], window)
    _draw_waveforms(
        (outputs, states, energy), circuit, trace, healthy=healthy, marks=marks, window=window
    )
    for axes, curves in zip(probed, panels, strict=True):
        draw_probes(axes, curves)
    _draw_legend(outputs, marks, _mark_moments(stack, window, circuit, verdict))
    if isinstance(problem, TSP) and problem.coordinates is not None:
        grid, tour = right.subplots(2)
        _draw_tour(tour, problem.coordinates, problem.rows, marks.on if verdict.valid else None)
    else:
        grid = right.subplots()
    _draw_grid(grid, problem, trace.outputs[-1].reshape(problem.shape), marks)
    return figure


def _final_state(problem: Problem, trace: Trace) -> Bools:
    state, _ = problem.read_out(trace.outputs[-1].reshape(problem.shape))
    return state


def _faulty_neurons(circuit: HopfieldCircuit) -> Bools:
    faulty = np.zeros(circuit.problem.shape, bool)
    for fault in circuit.faults:
        faulty.flat[list(fault.neurons)] = True
    return faulty


def first_move(trace: Trace) -> float:
    """Return when the outputs are first seen to move, once the reset has ended."""
    solving = trace.time >= min(trace.circuit.release, trace.time[-1])
    time, outputs = trace.time[solving], trace.outputs[solving]
    has_moved = np.abs(outputs - outputs[0]).max(axis=1) > _VISIBLE_MOVE
    return float(time[has_moved.argmax()])


def _set_time_axis(axes: Axes, window: TimeWindow) -> None:
    start, stop = window.start - window.origin, window.stop - window.origin
    label = f"time since the reset ended at {engineering(window.origin, 's')}"
    axes.set_xlabel(label if window.origin else "time")
    axes.set(xscale="log" if window.is_logarithmic else "linear", xlim=(start, stop))
    if window.is_logarithmic and stop < 100 * start:  # too few decades to label only those
        locator = MaxNLocator(6) if stop < 10 * start else LogLocator(subs=(1, 2, 5))
        axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(EngFormatter("s"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _draw_waveforms(
    panels: tuple[Axes, Axes, Axes],
    circuit: HopfieldCircuit,
    trace: Trace,
    *,
    healthy: Trace | None,
    marks: _NeuronMarks,
    window: TimeWindow,
) -> None:
    """Draw the outputs, the states and the energy."""
    outputs, states, energy = panels
    cut = window.cut
    energy.plot(*cut(trace.time, circuit.energy(trace.outputs)[:, None]), color="black")
    if healthy is not None:
        on = marks.on_when_healthy.ravel()
        outputs.plot(*cut(healthy.time, healthy.outputs[:, on] * circuit.v_ref), **_DASHED)
        states.plot(*cut(healthy.time, healthy.states[:, on]), **_DASHED)
        energy.plot(*cut(healthy.time, circuit.energy(healthy.outputs)[:, None]), **_DASHED)
    named_outputs = _draw_neurons(outputs, trace, circuit.outputs, marks, window)
    named_states = _draw_neurons(states, trace, circuit.states, marks, window)
    outputs.set_ylabel("output")
    states.set_ylabel("node voltage")
    energy.set_ylabel("energy (Eq. 4)")
    _magnify_deciding_band(states, circuit)
    for axes, lines in ((outputs, named_outputs), (states, named_states)):
        axes.yaxis.set_major_formatter(EngFormatter("V"))
        axes.autoscale_view(scalex=False)
        label_lines(axes, lines)
    for axes in panels:
        tidy(axes)


def _draw_neurons(
    axes: Axes, trace: Trace, nodes: Ints, marks: _NeuronMarks, window: TimeWindow
) -> dict[str, Line2D]:
    """Draw a node of every neuron, and return the lines of the faulty ones and of the winners."""
    time, volts = window.cut(trace.time, trace.volts[:, nodes])
    on, faulty = marks.on.ravel(), marks.faulty.ravel()
    axes.plot(time, volts[:, ~on & ~faulty], color=OFF, linewidth=0.7)
    winners = axes.plot(time, volts[:, on & ~faulty], linewidth=1.2)
    for line, shade in zip(winners, cycle(_WINNER_SHADES)):
        line.set_color(shade)
    failed = axes.plot(time, volts[:, faulty], color=FAULT, linewidth=1.6)
    names = (trace.nodes[node] for node in (*nodes[faulty], *nodes[on & ~faulty]))
    return dict(zip(names, [*failed, *winners], strict=True))


def _magnify_deciding_band(axes: Axes, circuit: HopfieldCircuit) -> None:
    """Give the states in which an output is between off and on their share of the axis."""
    band = circuit.v_ref / abs(circuit.sizing.built_gain) / 2
    if np.abs(axes.dataLim.intervaly).max() > _MAX_LINEAR_SPAN * band:
        axes.set_yscale("asinh", linear_width=band / _BAND_MAGNIFICATION, subs=(1, 3))
        decades = 10 ** (np.round(np.log10(band)) + np.arange(_MAX_DECADES))
        axes.yaxis.set_major_locator(FixedLocator([*-decades, 0, *decades]))
        axes.set_ylabel(f"{axes.get_ylabel()}\n(magnified near 0 V)")


def _mark_moments(
    stack: list[Axes], window: TimeWindow, circuit: Circuit, verdict: Verdict
) -> dict[str, Line2D]:
    """Mark the end of the reset and the time of settling, if in view, and return their lines."""
    moments = {"reset ends": (circuit.release, "-.")}
    if verdict.settling_time:
        moments["settled"] = circuit.release + verdict.settling_time, ":"
    return {
        name: axes.axvline(time - window.origin, color="black", linestyle=style, linewidth=1)
        for name, (time, style) in moments.items()
        if window.start < time < window.stop
        for axes in stack
    }


def _draw_legend(axes: Axes, marks: _NeuronMarks, moments: dict[str, Line2D]) -> None:
    legend = {"ends on": Line2D([], [], color=ON), "ends off": Line2D([], [], color=OFF)}
    if marks.faulty.any():
        legend["has a fault"] = Line2D([], [], color=FAULT)
    if marks.on_when_healthy.any():
        legend["on when healthy"] = Line2D([], [], **_DASHED)
    legend |= moments
    axes.legend(
        handles=legend.values(),
        labels=legend.keys(),
        ncols=len(legend),
        fontsize=8,
        columnspacing=1,
        frameon=False,
        loc="lower left",
        bbox_to_anchor=(0, 1),
    )


def _draw_grid(axes: Axes, problem: Problem, outputs: Floats, marks: _NeuronMarks) -> None:
    """Draw the final outputs, with frames on faulty neurons and dots on the healthy answer."""
    rows, columns = problem.shape
    aspect = min(1, _MAX_GRID_ASPECT * columns / rows)
    image = axes.imshow(outputs, cmap="Blues", vmin=0, vmax=1, aspect=aspect)
    axes.figure.colorbar(image, ax=axes, location="top", shrink=0.6, label="final output / V_ref")
    for row, column in np.argwhere(marks.faulty):
        corner = column - 0.5, row - 0.5
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor=FAULT, linewidth=2))
    healthy_rows, healthy_columns = np.nonzero(marks.on_when_healthy)
    dots = axes.plot(healthy_columns, healthy_rows, "o", color=HEALTHY, markeredgecolor="white")
    if healthy_rows.size:
        axes.legend(
            dots,
            ["on when healthy"],
            fontsize=8,
            frameon=False,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            borderaxespad=0,
        )
    label_grid(axes, problem.axes, problem.rows, problem.columns)


def _draw_tour(axes: Axes, cities: Floats, names: tuple[str, ...], state: Bools | None) -> None:
    """Draw the cities, and the tour that a valid `state` stands for."""
    if state is None:
        axes.set_title("cities (no valid tour)", fontsize=10)
    else:
        axes.set_title("tour", fontsize=10)
        order = state.argmax(axis=0)
        round_trip = cities[np.append(order, order[0])]
        axes.plot(round_trip[:, 0], round_trip[:, 1], color=ON)
    axes.plot(cities[:, 0], cities[:, 1], "o", color="black", markersize=4)
    for name, (x, y) in zip(names, cities, strict=True):
        axes.annotate(
            plain_label(name), (x, y), xytext=(4, 3), textcoords="offset points", fontsize=8
        )
    axes.set_aspect("equal", adjustable="datalim")
    tidy(axes)
