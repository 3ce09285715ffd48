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
from hopwire.engines.motion import NEAR_FINAL, motion_of, stops
from hopwire.engines.ngspice import engine as ngspice
from hopwire.engines.trace import Attempt, Simulation, Status, Trace

Solver = Callable[[Values, Goal, Ints, Ends], Floats]

_ONLY = np.zeros(1, int)
_PATIENCE, _MAX_STEPS = 4_000, 100_000
"""After the first, a run is examined for an oscillation that would never let it end."""
_CHATTER = 0.05
"""A smaller oscillation may be the solver's own, at an amplifier's knee. It is left to ngspice."""
_MAX_VALUES = 40_000_000

TOLERANCE = 5e-3
"""Of one step, in a sigmoid's argument."""
_NOISE_TOLERANCE = 2e-5
"""Where start noise, 4e-3 in that argument, decides the answer."""


def simulate(circuit: Circuit, settings: Simulation | None = None) -> Trace:
    """Solve the transient with the first solver that can, and else in ngspice."""
    settings, attempts = settings or Simulation(), []
    *_, longest = lengths = stops(circuit, settings)
    for name, solver, _ in _solvers(circuit, _ONLY):
        for stop in lengths:
            status, record = _run(circuit, settings, solver, stop)
            attempts.append(
                Attempt(name, stop, None if status else "no convergence, or too many steps")
            )
            if status is None:
                break
            if status is not Status.MOVING or stop == longest:
                return Trace(
                    circuit, settings, status, record[:, 0], record[:, 1:], "fast", tuple(attempts)
                )
    trace = ngspice.simulate(circuit, settings)
    return replace(trace, attempts=(*attempts, *trace.attempts))


def _run(
    circuit: Circuit, settings: Simulation, solver: Solver, stop: float
) -> tuple[Status | None, Floats]:
    values, goal = Values.of(circuit), _goal(circuit, settings, stop)
    for steps in (
        goal.max_steps,
        max(min(_MAX_VALUES // len(circuit.nodes), _MAX_STEPS), goal.max_steps),
    ):
        ends = Ends.empty(1, len(circuit.nodes))
        record = solver(values, goal._replace(max_steps=steps), _ONLY, ends)
        record.flags.writeable = False
        if ends.code[0] == FAILED:
            break
        status = motion_of(circuit, settings, record[:, 0], record[:, 1:])
        swing = np.ptp(record[len(record) // 2 :, 1 + circuit.outputs], axis=0).max()
        if status is Status.OSCILLATING:
            return status if swing > _CHATTER * circuit.v_ref else None, record
        if ends.code[0] != OUT_OF_STEPS:
            return status, record
        if swing < NEAR_FINAL * circuit.v_ref:
            break  # short steps while little moves: it is following a mode that rings
    return None, record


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
    tolerance = _NOISE_TOLERANCE if circuit.energy.noise_driven else TOLERANCE
    return Goal.of(circuit, settings, stop, tolerance, _PATIENCE)
