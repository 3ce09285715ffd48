"""Run one circuit with its waveforms, or a batch of boards to their ends."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from hopwire.arrays import Bools, Floats, Ints, distinct_rows
from hopwire.circuits.circuit import Circuit
from hopwire.engines.fast import explicit, implicit, nodal
from hopwire.engines.fast.kernel import FAILED, OUT_OF_STEPS, SETTLED, Ends, Goal, Values
from hopwire.engines.fast.signal_flow import signal_flow
from hopwire.engines.motion import motion_of, stops
from hopwire.engines.ngspice import engine as ngspice
from hopwire.engines.trace import Attempt, Simulation, Status, Trace

Solver = Callable[[Values, Goal, Ints, Ends], Floats]

TOLERANCE = 5e-3
"""Of one step, in a sigmoid's argument."""
_NOISE_TOLERANCE = 2e-5
"""Where start noise, 4e-3 in that argument, decides the answer."""


def simulate(circuit: Circuit, settings: Simulation | None = None) -> Trace:
    """Solve the transient with the first solver that can, and else in ngspice."""
    settings, values, only = settings or Simulation(), Values.of(circuit), np.zeros(1, int)
    attempts: list[Attempt] = []
    for name, solver, _ in _solvers(circuit, only):
        for stop in stops(circuit, settings):
            ends = Ends.empty(1, len(circuit.nodes))
            record = solver(values, _goal(circuit, settings, stop), only, ends)
            record.flags.writeable = False
            time, volts, code = record[:, 0], record[:, 1:], ends.code[0]
            status = None if code == FAILED else motion_of(circuit, settings, time, volts)
            if status is None or (code == OUT_OF_STEPS and status is not Status.OSCILLATING):
                attempts.append(
                    Attempt(name, stop, "no convergence" if code == FAILED else "too many steps")
                )
                break
            attempts.append(Attempt(name, stop))
            if status is not Status.MOVING or stop == stops(circuit, settings)[-1]:
                return Trace(circuit, settings, status, time, volts, "fast", tuple(attempts))
    trace = ngspice.simulate(circuit, settings)
    return replace(trace, attempts=(*attempts, *trace.attempts))


def settle(boards: Circuit, count: int, settings: Simulation) -> tuple[str, Bools, Ends]:
    """The solver's name, which of `count` boards settled in a first run, and how they ended."""
    ends, values = Ends.empty(count, len(boards.nodes)), Values.of(boards)
    goal = _goal(boards, settings, stops(boards, settings)[0])
    for name, solver, some in _solvers(boards, np.arange(count)):
        solver(values, goal, some, ends)
        if name == "explicit":
            break
    return name, ends.code == SETTLED, ends


def _solvers(circuit: Circuit, boards: Ints) -> Iterator[tuple[str, Solver, Ints]]:
    """Each with the boards that it is set up for."""
    if flow := signal_flow(circuit):
        yield "explicit", partial(explicit.solve, flow), boards
    heavy = nodal.heavy_loads(circuit)
    first, group = distinct_rows(heavy)
    for number, board in enumerate(first):
        alike = boards[group[boards % len(group)] == number]
        yield "implicit", partial(implicit.solve, nodal.equations(circuit, heavy[board])), alike


def _goal(circuit: Circuit, settings: Simulation, stop: float) -> Goal:
    return Goal.of(
        circuit, settings, stop, _NOISE_TOLERANCE if circuit.energy.noise_driven else TOLERANCE
    )
