"""The entry point of the plots of one run."""

from functools import singledispatch

from matplotlib.figure import Figure

from hopwire.circuits.circuit import Circuit
from hopwire.errors import SimulatorError
from hopwire.netlist.waveforms import Status
from hopwire.reports.patterns import plot_patterns
from hopwire.reports.transient import plot_transient
from hopwire.simulation.trace import Trace


def plot(trace: Trace, healthy: Trace | None = None) -> Figure:
    """Plot one run of a circuit.

    For a Hopfield circuit, the figure shows the outputs, the state voltages and the energy against
    time, beside the final grid of outputs and, for a TSP with coordinates, the tour. For a network,
    it compares the circuit's outputs with those of the healthy network, pattern by pattern.

    Args:
        trace: What `simulate` returned.
        healthy: A run of the same Hopfield circuit without its faults. The neurons that end on in
            that run are drawn dashed, for comparison. A network's plot does not use it.

    Returns:
        A Matplotlib figure, which needs no display.

    Raises:
        SimulatorError: The solver failed, so the trace has no waveforms.

    Example:
        >>> faulty = hw.inject(circuit, hw.StuckHigh(2, 3))
        >>> hw.plot(hw.simulate(faulty), healthy=hw.simulate(circuit)).savefig("run.png")
    """
    if trace.status is Status.SOLVER_FAILED:
        raise SimulatorError(f"there are no waveforms to plot: {trace.attempts[-1].failure}")
    return _plot(trace.circuit, trace, healthy)


@singledispatch
def _plot(circuit: Circuit, trace: Trace, healthy: Trace | None) -> Figure:
    raise NotImplementedError(f"there is no plot for {type(circuit).__name__}")


_plot.register(plot_transient)
_plot.register(plot_patterns)
