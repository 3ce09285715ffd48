"""The plot of a Hopfield circuit's run: its waveforms beside its answer."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter

from hopwire.arrays import Bools, Floats
from hopwire.circuits.hopfield.circuit import HopfieldCircuit
from hopwire.problems.problem import Problem
from hopwire.problems.tsp import TSP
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
from hopwire.scoring.verdict import Verdict, evaluate
from hopwire.simulation.trace import Trace

# These figures were chosen by eye.
_VISIBLE_MOVE = 0.02
"""An output is seen to move once it has changed by this share of V_ref."""
_LEAD_IN = 3
"""The logarithmic time axis starts this factor before the first visible move."""
_MAX_GRID_ASPECT = 4
"""The cells of a grid are flattened so that it is at most this many times as tall as wide."""
_MAX_REASON_CHARACTERS = 80

_DASHED: dict[str, Any] = {"color": HEALTHY, "linestyle": "--", "linewidth": 1, "zorder": 1}


class _NeuronMarks(NamedTuple):
    """Grids that say how each neuron is drawn."""

    on: Bools
    faulty: Bools
    on_when_healthy: Bools


def plot_transient(circuit: HopfieldCircuit, trace: Trace, healthy: Trace | None) -> Figure:
    """Plot the outputs, the states and the energy against time, beside the final answer."""
    problem = circuit.problem
    if healthy is None or healthy is trace or not healthy.time.size:
        healthy, on_when_healthy = None, np.zeros(problem.shape, bool)
    else:
        on_when_healthy = _final_state(problem, healthy)
    marks = _NeuronMarks(
        on=_final_state(problem, trace),
        faulty=_faulty_neurons(circuit),
        on_when_healthy=on_when_healthy,
    )
    verdict = evaluate(problem, trace, conditional=False)

    figure = Figure(figsize=(12, 7.5), layout="constrained")
    figure.suptitle(title_with_faults(_headline(verdict), circuit))
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(3, 2))[0]
    _draw_waveforms(left, circuit, trace, healthy=healthy, marks=marks, verdict=verdict)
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


def _headline(verdict: Verdict) -> str:
    if not verdict.valid:
        reason = plain_label(verdict.reason or "", _MAX_REASON_CHARACTERS)
        return f"No answer ({verdict.status}): {reason}"
    optimum = f"optimum {verdict.optimum:.7g}"
    if verdict.optimum_source != "exact":
        optimum = f"{verdict.optimum_source} {optimum}"
    return f"Cost {verdict.cost:.7g} ({optimum}), q = {verdict.quality:.3f}"


def _draw_waveforms(
    panel: SubFigure,
    circuit: HopfieldCircuit,
    trace: Trace,
    *,
    healthy: Trace | None,
    marks: _NeuronMarks,
    verdict: Verdict,
) -> None:
    """Draw the outputs, the states and the energy above one time axis, with their legend."""
    outputs, states, energy = panel.subplots(3, sharex=True, height_ratios=(3, 3, 2))
    _draw_neurons(outputs, trace.time, trace.outputs * circuit.v_ref, marks)
    outputs.set_ylabel("output")
    _draw_neurons(states, trace.time, trace.states, marks)
    states.set_ylabel("node voltage")
    energy.plot(trace.time, circuit.energy(trace.outputs), color="black")
    energy.set(xscale="log", xlabel="time", ylabel="energy (Eq. 4)", xlim=_time_limits(trace))
    energy.xaxis.set_major_formatter(EngFormatter("s"))

    legend = {"ends on": Line2D([], [], color=ON), "ends off": Line2D([], [], color=OFF)}
    if marks.faulty.any():
        legend["has a fault"] = Line2D([], [], color=FAULT)
    if healthy is not None:
        on = marks.on_when_healthy.ravel()
        outputs.plot(healthy.time, healthy.outputs[:, on] * circuit.v_ref, **_DASHED)
        states.plot(healthy.time, healthy.states[:, on], **_DASHED)
        energy.plot(healthy.time, circuit.energy(healthy.outputs), **_DASHED)
        legend["on when healthy"] = Line2D([], [], **_DASHED)
    for axes in (outputs, states, energy):
        tidy(axes)
        if verdict.settling_time:
            settled_at = circuit.release + verdict.settling_time
            legend["settled"] = axes.axvline(settled_at, color="black", linestyle=":", linewidth=1)
    outputs.legend(
        handles=legend.values(),
        labels=legend.keys(),
        ncols=len(legend),
        fontsize=8,
        columnspacing=1,
        frameon=False,
        loc="lower left",
        bbox_to_anchor=(0, 1),
    )


def _time_limits(trace: Trace) -> tuple[float, float]:
    """Return the span from a little before the outputs first move to the end of the run."""
    solving = trace.time >= trace.circuit.release
    time, outputs = trace.time[solving], trace.outputs[solving]
    has_moved = np.abs(outputs - outputs[0]).max(axis=1) > _VISIBLE_MOVE
    first_move = time[has_moved.argmax()]
    return max(first_move / _LEAD_IN, trace.time[0]), time[-1]


def _draw_neurons(axes: Axes, time: Floats, volts: Floats, marks: _NeuronMarks) -> None:
    """Draw a voltage of every neuron, with the faulty neurons on top."""
    on, faulty = marks.on.ravel(), marks.faulty.ravel()
    axes.plot(time, volts[:, ~on & ~faulty], color=OFF, linewidth=0.7)
    axes.plot(time, volts[:, on & ~faulty], color=ON, linewidth=1.2)
    axes.plot(time, volts[:, faulty], color=FAULT, linewidth=1.6)
    axes.yaxis.set_major_formatter(EngFormatter("V"))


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
    axes.plot(healthy_columns, healthy_rows, "o", color=HEALTHY, markeredgecolor="white")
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
