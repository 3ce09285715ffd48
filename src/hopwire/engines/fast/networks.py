"""Run a network's circuit, or a batch of its boards, over its patterns."""

from dataclasses import replace

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import Role
from hopwire.engines.fast import nodal
from hopwire.engines.fast.kernel import Values, floats, indices
from hopwire.engines.fast.patterns import balance, flow_through
from hopwire.engines.fast.signal_flow import signal_flow
from hopwire.engines.ngspice import engine as ngspice
from hopwire.engines.trace import Attempt, Simulation, Status, Trace


def simulate(circuit: Circuit, settings: Simulation) -> Trace:
    """Amplifier by amplifier if that is sound, else by Newton's method, and else in ngspice."""
    (sound,), (volts,) = sweep(circuit, 1, np.arange(len(circuit.nodes)))
    attempt, sources = Attempt("explicit" if sound else "implicit", len(volts)), circuit.sources
    if not sound:
        system = nodal.equations(circuit.unlimited("slew_rate"), nodal.heavy_loads(circuit)[0])
        nodes, inputs = (
            indices(sources.node[sources.rows(Role.INPUT)]),
            floats(circuit.layering.inputs.T),
        )
        if not balance(system, Values.of(circuit), inputs, nodes, volts):
            trace = ngspice.simulate(circuit, settings)
            return replace(
                trace, attempts=(replace(attempt, failure="no convergence"), *trace.attempts)
            )
    volts.flags.writeable = False
    return Trace(
        circuit, settings, Status.SETTLED, np.arange(1.0, len(volts) + 1), volts, "fast", (attempt,)
    )


def sweep(boards: Circuit, count: int, watched: Ints) -> tuple[Bools, Floats]:
    """Which of `count` boards need no more than this, and their volts: board × pattern × node."""
    inputs = boards.layering.inputs
    sound, found = np.zeros(count, bool), np.zeros((count, len(inputs), len(watched)))
    if flow := signal_flow(boards):
        flow_through(flow, Values.of(boards), floats(inputs.T), indices(watched), found, sound)
    return sound, found
