"""Run a circuit until it is at rest, with other solver options if ngspice fails."""

from dataclasses import replace

import numpy as np

from hopwire.arrays import frozen
from hopwire.circuits.circuit import Circuit
from hopwire.engines.motion import motion
from hopwire.engines.ngspice import process
from hopwire.engines.trace import Attempt, Simulation, Status, Trace
from hopwire.netlists.deck import Transient, render

_ACCURATE = {"reltol": 1e-3, "vntol": 1e-9, "abstol": 1e-12, "chgtol": 1e-20}

OPTIONS: dict[str, dict[str, float | str]] = {
    "trapezoidal": {**_ACCURATE},
    "gear": {**_ACCURATE, "method": "gear", "itl4": 100},
    "forgiving": {**_ACCURATE, "vntol": 1e-6, "abstol": 1e-9, "rshunt": 1e12, "itl4": 200},
}
"""Solver options, in the order in which they are tried. None loosens the error of a time step."""

_LENGTHS = (60, 240, 960)
"""In time constants: the first run, and its extensions."""


def deck(circuit: Circuit, settings: Simulation | None = None) -> str:
    """The deck that `simulate` runs first."""
    stop = _stops(circuit, settings or Simulation())[0]
    return render(circuit, _transient(circuit, stop, next(iter(OPTIONS))))


def simulate(circuit: Circuit, settings: Simulation | None = None) -> Trace:
    """Solve the transient in ngspice. A failure of the solver is a status, not an exception."""
    settings = settings or Simulation()
    attempts: tuple[Attempt, ...] = ()
    for stop in _stops(circuit, settings):
        failed = {attempt.options for attempt in attempts if attempt.failure}
        trace = _solve(circuit, settings, stop, [name for name in OPTIONS if name not in failed])
        attempts += trace.attempts
        if trace.status is not Status.MOVING:
            break
    return replace(trace, attempts=attempts)


def expected_seconds(circuit: Circuit) -> float:
    """About how long one run takes. Factoring a matrix that fills in dominates."""
    return 0.03 + 1e-4 * len(circuit.resistors) + 3e-7 * circuit.energy.size**3


def _solve(circuit: Circuit, settings: Simulation, stop: float, options: list[str]) -> Trace:
    vectors = [f"v({circuit.nodes[node]})" for node in (*circuit.outputs, *circuit.states)]
    time_limit = settings.time_limit or 60 + 50 * expected_seconds(circuit)
    attempts: list[Attempt] = []
    for name in options:
        text = render(circuit, _transient(circuit, stop, name))
        try:
            run = process.run(text, vectors, stop, time_limit)
        except process.Rejected as rejection:
            attempts.append(Attempt(name, stop, str(rejection)))
            continue
        volts, states = np.hsplit(run.values, 2)
        outputs = frozen(volts / circuit.v_ref)
        status = motion(run.time, outputs, None if settings.deadline else states)
        done = (*attempts, Attempt(name, stop))
        return Trace(
            circuit, settings, status, run.time, outputs, states, "ngspice", done, text, run.raw
        )
    none = np.empty((0, circuit.energy.size))
    status = Status.SOLVER_FAILED
    return Trace(circuit, settings, status, none[:, 0], none, none, "ngspice", (*attempts,), text)


def _stops(circuit: Circuit, settings: Simulation) -> list[float]:
    if settings.deadline:
        return [settings.deadline]
    return [length * circuit.time_constant for length in _LENGTHS]


def _transient(circuit: Circuit, stop: float, options: str) -> Transient:
    # ngspice takes its first step on trust, so that step must resolve the fastest loop.
    first_step = min(circuit.time_constant / (1 + circuit.loop_gain), stop / 100)
    # A step's error is reltol × trtol. Start noise is amplified a thousandfold, and errors with it.
    trtol = 3e-4 if circuit.noise_driven else 3e-2
    return Transient(stop, first_step, stop / 60, {**OPTIONS[options], "trtol": trtol})
