"""Run a circuit until it is at rest, with other solver options if ngspice fails."""

from dataclasses import replace

import numpy as np

from hopwire.circuits.circuit import Circuit
from hopwire.engines.motion import first_step, motion_of, stops
from hopwire.engines.ngspice import patterns, process
from hopwire.engines.ngspice.options import ladder
from hopwire.engines.trace import Attempt, Simulation, Status, Trace
from hopwire.netlists.deck import Transient, flags, render, vectors

_PATIENCE = 20_000
"""After this many steps, a run is examined for an oscillation that would never let it end."""

_MAX_VALUES = 100_000_000


def deck(circuit: Circuit, settings: Simulation | None = None) -> str:
    """The deck that `simulate` runs first."""
    if circuit.feeds_forward:
        return patterns.deck(circuit)
    stop = stops(circuit, settings or Simulation())[0]
    return render(circuit, _transient(circuit, stop, next(iter(ladder(circuit)))))


def simulate(circuit: Circuit, settings: Simulation | None = None) -> Trace:
    """Solve the transient in ngspice. A failure of the solver is a status, not an exception."""
    settings = settings or Simulation()
    if circuit.feeds_forward:
        return patterns.simulate(circuit, settings)
    attempts: list[Attempt] = []
    for options in ladder(circuit):
        try:
            for stop in stops(circuit, settings):
                trace = _solve(circuit, settings, stop, options)
                attempts += trace.attempts
                if trace.status is not Status.MOVING:
                    break
        except process.Rejected as rejection:
            attempts.append(Attempt(options, stop, str(rejection)))
        else:
            return replace(trace, attempts=tuple(attempts))
    return Trace.failed(circuit, settings, attempts)


def expected_seconds(circuit: Circuit) -> float:
    """Roughly how long one run takes: the steps, times the cost of loading and factoring."""
    if circuit.feeds_forward:
        return patterns.expected_seconds(circuit)
    size, weights = circuit.energy.size, circuit.sizing.built
    filled = size * (weights.neurons[:, :size].nnz > size)  # neurons that are wired to each other
    step = (
        5e-7 * len(circuit.resistors)
        + 3e-9 * filled**3
        + 7e-10 * size * len(weights.summer_gain) ** 2
    )
    steps = 1000 if circuit.energy.noise_driven else 250
    if circuit.opamp or circuit.imported:
        step += len(circuit.amplifiers) * (2e-4 if circuit.imported else 2.5e-5)
        steps += 500
    return float(0.03 + steps * step)


def _solve(circuit: Circuit, settings: Simulation, stop: float, options: str) -> Trace:
    most = max(_MAX_VALUES // len(circuit.nodes), 2_000)
    try:
        return _run(circuit, settings, stop, options, min(_PATIENCE, most))
    except process.OutOfSteps as cut:
        shorter = _run(circuit, settings, cut.reached, options, 2 * most)
        if shorter.status is Status.OSCILLATING:
            return shorter
    return _run(circuit, settings, stop, options, min(20 * _PATIENCE, most))


def _run(circuit: Circuit, settings: Simulation, stop: float, options: str, steps: int) -> Trace:
    text = render(circuit, _transient(circuit, stop, options))
    time_limit = settings.time_limit or 60 + 50 * expected_seconds(circuit)
    run = process.run(
        process.Job(text, vectors(circuit), stop, time_limit, flags(circuit.imported), steps)
    )
    volts = np.pad(run.values, ((0, 0), (1, 0)))  # ground comes first
    volts.flags.writeable = False
    status = motion_of(circuit, settings, run.time, volts)
    attempts = (Attempt(options, stop),)
    return Trace(circuit, settings, status, run.time, volts, "ngspice", attempts, text, run.raw)


def _transient(circuit: Circuit, stop: float, options: str) -> Transient:
    return Transient(stop, first_step(circuit, stop), stop / 60, ladder(circuit)[options])
