"""Hand a circuit's netlist, stimulus and analysis to an engine."""

from typing import Any

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.engines.ngspice.sweep import longest_settling_time
from hopwire.engines.solve import Engine, first_deck, solve
from hopwire.errors import InputError
from hopwire.netlist import deck as decks
from hopwire.netlist.analysis import Sweep
from hopwire.simulation.trace import Trace

_TIMED_PATTERNS = 4
_DWELL = 30
"""When latency is measured, each pattern is held for this many times the sum of the lags."""


def simulate(
    circuit: Circuit,
    settings: Simulation | None = None,
    engine: Engine = "ngspice",
    *,
    fine: bool = False,
) -> Trace:
    """Run a circuit until it is at rest, or a network's circuit over all its patterns.

    A failure of the solver is a status of the trace, and not an exception.

    Args:
        circuit: What `build` or `inject` returned.
        settings: A deadline, the least margin, the start noise, and a time limit for ngspice.
        engine: ``"ngspice"``, or ``"fast"``, which hands over to ngspice whatever it cannot solve.
            For a vendor's op-amp, the fast engine runs a macromodel with the measured figures.
        fine: Have the fast engine follow every node closely, and not only the outputs. Use it when
            you will read inner nodes, or to spare `Trace.current` a run of its own.
            It has no effect on ngspice.

    Returns:
        The waveforms of every node, for `evaluate`, `plot` or `write_waveforms`.

    Raises:
        InputError: The engine is unknown, or is the fast one and the circuit has a user's neuron.
        SimulatorError: ngspice is needed, and is missing.

    Example:
        >>> trace = hw.simulate(circuit)
        >>> print(f"{trace['v1_1'][-1]:.1f} V")  # where the output in row 1, column 1 ends
        5.0 V
    """
    settings = settings or Simulation()
    circuit = circuit.prepared_for(settings)
    analysis = circuit.analysis(settings)
    waveforms = solve(circuit.netlist, circuit.stimulus, analysis, engine, fine=fine)
    return Trace.of(waveforms, circuit, settings)


def deck(circuit: Circuit, settings: Simulation | None = None) -> str:
    """Return the text of the deck that `simulate` gives ngspice first. Plain ngspice runs it."""
    settings = settings or Simulation()
    circuit = circuit.prepared_for(settings)
    return first_deck(circuit.netlist, circuit.stimulus, circuit.analysis(settings))


def to_pyspice(circuit: Circuit) -> Any:
    """Return the parts as a PySpice `Circuit` to extend. Run it with ``uic`` to keep its start."""
    return decks.to_pyspice(circuit.netlist, circuit.stimulus, circuit.notes())


def latency(circuit: Circuit, settings: Simulation | None = None) -> float | None:
    """Measure in ngspice how long a network's outputs take to follow its inputs.

    Returns:
        The longest settling time over the first four patterns, to within 1% of V_ref, in seconds.
        It is None if the outputs do not come to rest, or if ngspice fails.

    Raises:
        InputError: The circuit is not a network's.
    """
    analysis = circuit.analysis(settings or Simulation())
    if not isinstance(analysis, Sweep):
        raise InputError(
            "only a network has a latency; for this circuit, read the verdict's settling_time"
        )
    if not circuit.time_constant:
        return 0.0
    stimulus = circuit.stimulus.with_patterns(circuit.stimulus.patterns[:_TIMED_PATTERNS])
    dwell = _DWELL * circuit.time_constant
    return longest_settling_time(circuit.netlist, stimulus, analysis, dwell)
