"""The picture of one run: waveforms beside the answer."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter

from hopwire.analysis.verdict import Verdict, evaluate
from hopwire.arrays import Bools, Floats
from hopwire.engines.trace import Status, Trace
from hopwire.errors import SimulatorError
from hopwire.problems.problem import Problem
from hopwire.problems.tsp import TSP
from hopwire.reports.patterns import plot_patterns
from hopwire.reports.style import FAULT, HEALTHY, OFF, ON, fault_names, label, label_grid, tidy


def plot(trace: Trace, healthy: Trace | None = None) -> Figure:
    """Outputs, node voltages and energy over time, the final grid, and a TSP's tour.

    The neurons that are on in a `healthy` run are drawn beneath, dashed.
    """
    if trace.status is Status.SOLVER_FAILED:
        raise SimulatorError(f"there are no waveforms to plot: {trace.attempts[-1].failure}")
    circuit, problem = trace.circuit, trace.circuit.problem
    if not isinstance(problem, Problem):
        return plot_patterns(trace)
    verdict = evaluate(problem, trace, conditional=False)
    final = trace.outputs[-1].reshape(problem.shape)
    state = problem.read_out(final)[0]
    faulty = np.isin(
        np.arange(final.size), [n for damage in circuit.damage for n in damage.neurons]
    )

    figure = Figure(figsize=(12, 7.5), layout="constrained")
    figure.suptitle(_headline(trace, verdict))
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(3, 2))[0]
    outputs, states, energy = left.subplots(3, sharex=True, height_ratios=(3, 3, 2))
    for axes, volts, name in (
        (outputs, trace.outputs * circuit.v_ref, "output"),
        (states, trace.states, "node voltage"),
    ):
        _draw_neurons(axes, trace.time, volts, state.ravel(), faulty)
        axes.set_ylabel(name)
    energy.plot(trace.time, circuit.energy(trace.outputs), color="black")
    energy.set(xscale="log", xlabel="time", ylabel="energy (Eq. 4)", xlim=_busy_times(trace))
    energy.xaxis.set_major_formatter(EngFormatter("s"))
    legend = {"ends on": Line2D([], [], color=ON), "ends off": Line2D([], [], color=OFF)}
    if faulty.any():
        legend["has a fault"] = Line2D([], [], color=FAULT)
    if healthy and healthy is not trace and healthy.time.size:
        on = problem.read_out(healthy.outputs[-1].reshape(problem.shape))[0]
        dashed: dict[str, Any] = {"color": HEALTHY, "ls": "--", "lw": 1, "zorder": 1}
        outputs.plot(healthy.time, healthy.outputs[:, on.ravel()] * circuit.v_ref, **dashed)
        states.plot(healthy.time, healthy.states[:, on.ravel()], **dashed)
        (legend["on when healthy"],) = energy.plot(
            healthy.time, circuit.energy(healthy.outputs), **dashed
        )
    else:
        on = np.zeros(problem.shape, bool)
    if verdict.settling_time:
        for axes in (outputs, states, energy):
            legend["settled"] = axes.axvline(
                circuit.release + verdict.settling_time, color="black", ls=":", lw=1
            )
    outputs.legend(
        legend.values(),
        legend,
        ncols=5,
        fontsize=8,
        columnspacing=1,
        frameon=False,
        loc="lower left",
        bbox_to_anchor=(0, 1),
    )
    for axes in (outputs, states, energy):
        tidy(axes)

    if isinstance(problem, TSP) and problem.coordinates is not None:
        grid, tour = right.subplots(2)
        _draw_tour(tour, problem.coordinates, problem.rows, state if verdict.valid else None)
    else:
        grid = right.subplots()
    _draw_grid(grid, problem, final, faulty.reshape(problem.shape))
    grid.plot(*np.nonzero(on)[::-1], "o", color=HEALTHY, markersize=5)
    return figure


def _headline(trace: Trace, verdict: Verdict) -> str:
    if verdict.valid:
        best = f"{verdict.optimum_source} optimum".removeprefix("exact ")
        text = f"Cost {verdict.cost:.7g} ({best} {verdict.optimum:.7g}), q = {verdict.quality:.3f}"
    else:
        text = f"No answer ({verdict.status}): {label(verdict.reason or '', 80)}"
    return f"{text}\n{fault_names(trace.circuit)}".strip()


def _busy_times(trace: Trace) -> tuple[float, float]:
    """From a little before the outputs first move, to the end."""
    solving = trace.time >= trace.circuit.release
    time, outputs = trace.time[solving], trace.outputs[solving]
    moved = np.abs(outputs - outputs[0]).max(axis=1) > 0.02
    return max(time[moved.argmax()] / 3, trace.time[0]), time[-1]


def _draw_neurons(axes: Axes, time: Floats, volts: Floats, on: Bools, faulty: Bools) -> None:
    for chosen, colour, width in (
        (~on & ~faulty, OFF, 0.7),
        (on & ~faulty, ON, 1.2),
        (faulty, FAULT, 1.6),
    ):
        if chosen.any():
            axes.plot(time, volts[:, chosen], color=colour, linewidth=width)
    axes.yaxis.set_major_formatter(EngFormatter("V"))


def _draw_grid(axes: Axes, problem: Problem, outputs: Floats, faulty: Bools) -> None:
    aspect = min(1, 4 * outputs.shape[1] / outputs.shape[0])
    image = axes.imshow(outputs, cmap="Blues", vmin=0, vmax=1, aspect=aspect)
    axes.figure.colorbar(image, ax=axes, location="top", shrink=0.6, label="final output / V_ref")
    for row, column in np.argwhere(faulty):
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, ec=FAULT, lw=2))
    label_grid(axes, problem.axes, problem.rows, problem.columns)


def _draw_tour(axes: Axes, points: Floats, names: tuple[str, ...], state: Bools | None) -> None:
    if state is not None:
        order = state.argmax(axis=0)
        axes.plot(*points[np.append(order, order[0])].T, color=ON)
    axes.plot(*points.T, "o", color="black", markersize=4)
    for name, (x, y) in zip(names, points, strict=True):
        axes.annotate(label(name), (x, y), (4, 3), textcoords="offset points", fontsize=8)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_title("tour" if state is not None else "cities (no valid tour)", fontsize=10)
    tidy(axes)
