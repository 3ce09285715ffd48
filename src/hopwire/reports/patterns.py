"""The plot of a network's run: its circuit against the healthy network, pattern by pattern."""

from collections.abc import Sequence
from math import inf

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hopwire.arrays import Floats
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.reports.headlines import run_headline
from hopwire.reports.probe_panels import PANEL_INCHES, draw_probes, probe_panels
from hopwire.reports.style import FAULT, OFF, ON, tidy, title_with_faults
from hopwire.reports.view import View
from hopwire.scoring.verdict import evaluate
from hopwire.simulation.trace import Trace


def plot_patterns(
    circuit: NetworkCircuit, trace: Trace, healthy: Trace | None, probes: Sequence[str], view: View
) -> Figure:
    """Plot each output against what it should be, and the largest error of each pattern.

    The comparison is with the network's own arithmetic, so only the probes use a `healthy` run.
    """
    network = circuit.problem
    verdict = evaluate(network, trace)
    outputs = np.asarray(verdict.outputs)
    errors = np.abs(outputs - network.healthy).max(axis=1) / network.output_range
    if network.classes:
        changed = network.decided(outputs) != network.decided(network.healthy)
    else:
        changed = np.zeros(len(outputs), bool)

    in_view = ((view.start or 0) <= trace.time) & (trace.time <= (view.stop or inf))

    def cut(numbers: Floats, values: Floats) -> tuple[Floats, Floats]:
        return numbers[in_view], values[in_view]

    panels = probe_panels(trace, healthy, probes, cut)
    figure = Figure(figsize=(12, 5 + PANEL_INCHES * max(len(panels) - 1, 0)), layout="constrained")
    figure.suptitle(title_with_faults(run_headline(network, verdict), circuit))
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(2, 3))[0]
    by_output = left.subplots()
    by_pattern, *probed = right.subplots(1 + len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, curves in zip(probed, panels, strict=True):
        draw_probes(axes, curves, marker=".")
    by_output.axline((0, 0), slope=1, color=OFF, zorder=0)
    for chosen, colour, name in ((~changed, ON, "same class"), (changed, FAULT, "another class")):
        patterns = chosen & in_view
        if patterns.any():
            expected, found = network.healthy[patterns].ravel(), outputs[patterns].ravel()
            by_output.plot(expected, found, ".", color=colour, markersize=3)
            by_pattern.plot(trace.time[patterns], errors[patterns], ".", color=colour, label=name)
    by_output.set(xlabel="output of the healthy network", ylabel="output of the circuit")
    by_pattern.set(ylabel="largest error,\nof the output range", ylim=(0, None))
    right.axes[-1].set_xlabel("pattern")
    by_pattern.xaxis.set_major_locator(MaxNLocator(integer=True))
    by_pattern.yaxis.set_major_formatter(PercentFormatter(1))
    if network.classes:
        by_pattern.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    tidy(by_output)
    tidy(by_pattern)
    return figure
