"""The entry point of the plots of one run."""

from collections.abc import Sequence
from functools import singledispatch

from matplotlib.figure import Figure

from hopwire.circuits.circuit import Circuit
from hopwire.errors import SimulatorError
from hopwire.netlist.waveforms import Status
from hopwire.reports.patterns import plot_patterns
from hopwire.reports.transient import plot_transient
from hopwire.reports.view import Axis, View
from hopwire.simulation.trace import Trace


def plot(
    trace: Trace,
    healthy: Trace | None = None,
    probes: Sequence[str] = (),
    *,
    start: float | str | None = None,
    stop: float | str | None = None,
    axis: Axis | None = None,
) -> Figure:
    """Plot one run of a circuit.

    For a Hopfield circuit, the figure shows the outputs, the state voltages and the energy against
    time, beside the final grid of outputs and, for a TSP with coordinates, the tour. For a network,
    it compares the circuit's outputs with those of the healthy network, pattern by pattern.
    Each vertical axis is scaled to what is in the window.

    Args:
        trace: What `simulate` returned.
        healthy: A run of the same circuit without its faults. Its probes, and the neurons of a
            Hopfield circuit that end on in it, are drawn dashed.
        probes: Nodes and parts to draw in panels of their own, as for `probe`.
        start: Where the window begins, in seconds from power-up or as text such as ``"250us"``. For
            a network it is the number of a pattern. By default the reset is left out.
        stop: Where the window ends. By default that is the end of the run.
        axis: ``"linear"`` or ``"log"``. By default time is linear only if a window is given.

    Returns:
        A Matplotlib figure, which needs no display.

    Raises:
        InputError: A probe matches nothing, or the window is outside the run.
        SimulatorError: The solver failed, so the trace has no waveforms.

    Example:
        >>> faulty = hw.inject(circuit, hw.StuckHigh(2, 3))
        >>> hw.plot(hw.simulate(faulty), healthy=hw.simulate(circuit)).savefig("run.png")
        >>> figure = hw.plot(hw.simulate(circuit), probes=["u1_*", "C1"], stop="50us")
    """
    if trace.status is Status.SOLVER_FAILED:
        raise SimulatorError(f"there are no waveforms to plot: {trace.attempts[-1].failure}")
    if healthy is trace or (healthy is not None and not healthy.time.size):
        healthy = None
    return _plot(trace.circuit, trace, healthy, probes, View.of(trace.circuit, start, stop, axis))


@singledispatch
def _plot(
    circuit: Circuit, trace: Trace, healthy: Trace | None, probes: Sequence[str], view: View
) -> Figure:
    raise NotImplementedError(f"there is no plot for {type(circuit).__name__}")


_plot.register(plot_transient)
_plot.register(plot_patterns)
