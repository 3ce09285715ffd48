"""The picture of a network's run: its circuit against the healthy network."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hopwire.analysis.verdict import evaluate
from hopwire.engines.trace import Trace
from hopwire.reports.style import FAULT, OFF, ON, fault_names, tidy


def plot_patterns(trace: Trace) -> Figure:
    """Each output against what it should be, and each pattern's largest error."""
    network = trace.circuit.network
    verdict = evaluate(network, trace)
    outputs = np.asarray(verdict.outputs)
    changed = (network.decided(outputs) != network.decided(network.healthy)) & bool(network.classes)
    error = np.abs(outputs - network.healthy).max(axis=1) / network.output_range
    figure = Figure(figsize=(12, 5), layout="constrained")
    accuracy = (
        f"Accuracy {verdict.accuracy:.1%} (healthy {network.accuracy():.1%}); "
        if network.classes
        else ""
    )
    title = f"{accuracy}largest error {verdict.error:.2%} of the range"
    figure.suptitle(f"{title}\n{fault_names(trace.circuit)}".strip())
    match, each = figure.subplots(1, 2, width_ratios=(2, 3))
    match.axline((0, 0), slope=1, color=OFF, zorder=0)
    for chosen, colour, name in ((~changed, ON, "same class"), (changed, FAULT, "another class")):
        if chosen.any():
            match.plot(
                network.healthy[chosen].ravel(), outputs[chosen].ravel(), ".", color=colour, ms=3
            )
            each.plot(trace.time[chosen], error[chosen], ".", color=colour, label=name)
    match.set(xlabel="output of the healthy network", ylabel="output of the circuit")
    each.set(xlabel="pattern", ylabel="largest error, of the output range", ylim=(0, None))
    each.yaxis.set_major_formatter(PercentFormatter(1))
    if network.classes:
        each.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    for axes in (match, each):
        tidy(axes)
    return figure
