"""The plot of a network's run: its circuit against the healthy network, pattern by pattern."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.networks.network import Network
from hopwire.reports.style import FAULT, OFF, ON, tidy, title_with_faults
from hopwire.scoring.verdict import Verdict, evaluate
from hopwire.simulation.trace import Trace


def plot_patterns(circuit: NetworkCircuit, trace: Trace, healthy: Trace | None) -> Figure:
    """Plot each output against what it should be, and the largest error of each pattern.

    The comparison is with the network's own arithmetic, so no `healthy` run is needed.
    """
    network = circuit.problem
    verdict = evaluate(network, trace)
    outputs = np.asarray(verdict.outputs)
    errors = np.abs(outputs - network.healthy).max(axis=1) / network.output_range
    if network.classes:
        changed = network.decided(outputs) != network.decided(network.healthy)
    else:
        changed = np.zeros(len(outputs), bool)

    figure = Figure(figsize=(12, 5), layout="constrained")
    figure.suptitle(title_with_faults(_headline(network, verdict), circuit))
    by_output, by_pattern = figure.subplots(1, 2, width_ratios=(2, 3))
    by_output.axline((0, 0), slope=1, color=OFF, zorder=0)
    for patterns, colour, name in ((~changed, ON, "same class"), (changed, FAULT, "another class")):
        if patterns.any():
            expected, found = network.healthy[patterns].ravel(), outputs[patterns].ravel()
            by_output.plot(expected, found, ".", color=colour, markersize=3)
            by_pattern.plot(trace.time[patterns], errors[patterns], ".", color=colour, label=name)
    by_output.set(xlabel="output of the healthy network", ylabel="output of the circuit")
    by_pattern.set(xlabel="pattern", ylabel="largest error, of the output range", ylim=(0, None))
    by_pattern.yaxis.set_major_formatter(PercentFormatter(1))
    if network.classes:
        by_pattern.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    tidy(by_output)
    tidy(by_pattern)
    return figure


def _headline(network: Network, verdict: Verdict) -> str:
    error = f"largest error {verdict.error:.2%} of the range"
    if not network.classes:
        return error
    return f"Accuracy {verdict.accuracy:.1%} (healthy {network.accuracy():.1%}); {error}"
