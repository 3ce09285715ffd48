"""The implicit transient solver: second-order backward differences, with a variable step."""

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.engines.fast.arrays import of_board
from hopwire.engines.fast.newton import (
    converge,
    keep_within_limits,
    new_workspace,
    read_states,
    set_sources,
)
from hopwire.engines.fast.nodal import NodalSystem, NodalValues, States
from hopwire.engines.fast.record import (
    FAILED,
    OUT_OF_STEPS,
    SETTLED,
    Goal,
    Outcomes,
    judge,
    new_record,
    with_sample,
)
from hopwire.jit import compiled, leaf

_LOOSER_DURING_RESET = 30
"""Only where a reset ends matters, and not the way there."""
_STEP_AFTER_A_JUMP, _SHORTEST_STEP = 1e-2, 1e-7
"""These are shares of the goal's first step."""
_MIN_STEPS_IN_A_RUN = 8
_STRETCH = 1.1
"""A step may be this much longer than planned, to reach a break without a sliver after it."""
_SAFETY, _MAX_GROWTH, _MAX_SHRINKAGE = 0.85, 2.5, 0.2
"""The usual controller of the step, with a growth at which backward differences stay stable."""
_ITERATIONS, _ITERATIONS_AFTER_A_JUMP = 8, 60


@compiled
def solve(
    system: NodalSystem, values: NodalValues, goal: Goal, boards: Ints, outcomes: Outcomes
) -> Floats:
    """Run some boards and fill in their outcomes. Return the record of the last one."""
    record, samples = new_record(system.nodes), 0
    for board in boards:
        code, record, samples = _run(system, values, board, goal, record)
        outcomes.code[board] = code
        if code == SETTLED:
            ohms = of_board(values.ohms, board)
            judge(record[:samples], goal, system.a, system.b, ohms, outcomes, board)
    return record[:samples]


@compiled
def _run(
    system: NodalSystem, values: NodalValues, board: int, goal: Goal, record: Floats
) -> tuple[int, Floats, int]:
    """Integrate one board. Return how that ended, the record, and its count of samples."""
    work, states = new_workspace(system, values, board), system.states
    size = len(system.pattern.order)
    # y is the solution now. y1 and y2 are those one and two steps ago, of the lengths h1 and h2.
    y, y1, y2, h1, h2 = np.zeros(size), np.zeros(size), np.zeros(size), 1.0, 1.0
    guess, new, within = np.empty(size), np.empty(size), np.empty(size)
    # The states are kept apart from y, so that capacitors in a loop begin by sharing their charge.
    state = of_board(values.initial, board).copy()
    state1, past = np.zeros(len(state)), np.empty(len(state))
    for k in range(len(state)):
        if state[k] and states.plus[k]:
            y[states.plus[k]] = y[states.minus[k]] + state[k]

    time, step, samples = 0.0, 0.0, 0
    history = 0  # the number of steps since the last jump
    for stop in goal.breaks:
        jumped = set_sources(system, work, (time + stop) / 2, y)
        if jumped or time == 0:
            step, history = _STEP_AFTER_A_JUMP * goal.first_step, 0
        tolerance = goal.tolerance
        if stop <= goal.start:
            tolerance *= _LOOSER_DURING_RESET

        while time < stop:
            step = min(step, goal.breaks[-1] / _MIN_STEPS_IN_A_RUN)
            h = stop - time if time + _STRETCH * step > stop else step

            # A ratio of 0 makes the formula backward Euler, until there is a history to use.
            ratio = h / h1 if history > 1 else 0.0
            rate = (1 + 2 * ratio) / (1 + ratio) / h
            of_last, of_earlier = -(1 + ratio) / h, ratio**2 / (1 + ratio) / h
            for k in range(len(state)):
                past[k] = of_last * state[k] + of_earlier * state1[k]

            curvature = h * (h + h1) / (h1 + h2) if history > 2 else 0.0
            of_last, of_earlier = ratio + curvature / h1, curvature / h2
            for k in range(size):
                guess[k] = y[k] + of_last * (y[k] - y1[k]) - of_earlier * (y1[k] - y2[k])
            keep_within_limits(system, work, guess)
            for k in range(size):
                new[k] = guess[k]

            _set_newton_tolerances(states, state, goal, tolerance, within)
            iterations = _ITERATIONS if history else _ITERATIONS_AFTER_A_JUMP
            if not converge(system, work, new, rate, past, within, iterations):
                error = np.inf
            elif history > 2:  # Milne's estimate, from the distance to the prediction
                error = h / (h + h1 + h2) * _distance(states, new, guess) / tolerance
            else:
                error = 0.0
            step = h * min(_MAX_GROWTH, max(_SAFETY / np.cbrt(error + 1e-10), _MAX_SHRINKAGE))
            if not error <= 1:
                if not step > _SHORTEST_STEP * goal.first_step:
                    return FAILED, record, samples
                continue

            time = stop if h == stop - time else time + h
            y, y1, y2, new = new, y, y1, y2
            h1, h2 = h, h1
            state, state1 = state1, state
            read_states(states, y, state)
            history += 1
            record = with_sample(record, samples, time, y)
            samples += 1
            if samples > goal.max_steps:
                return OUT_OF_STEPS, record, samples
    return SETTLED, record, samples


@leaf
def _set_newton_tolerances(
    states: States, state: Floats, goal: Goal, tolerance: float, within: Floats
) -> None:
    """Hold each unknown to a share of the full scale, and a state's to its own finer scale."""
    within[:] = tolerance * goal.full_scale
    for k in range(len(state)):
        allowed = tolerance * (states.scale[k] + states.relative[k] * abs(state[k]))
        within[states.plus[k]] = min(within[states.plus[k]], allowed)


@leaf
def _distance(states: States, new: Floats, guess: Floats) -> float:
    """Return how far the states are from their prediction, each against its own scale."""
    worst = 0.0
    for k in range(len(states.plus)):
        if states.scale[k] == np.inf:
            continue
        plus, minus = states.plus[k], states.minus[k]
        value = new[plus] - new[minus]
        scale = states.scale[k] + states.relative[k] * abs(value)
        worst = max(worst, abs(value - (guess[plus] - guess[minus])) / scale)
    return worst
