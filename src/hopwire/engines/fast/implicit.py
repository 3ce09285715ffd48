"""The implicit transient solver: second-order backward differences, with a variable step.

Each lane has its own time and step, and the lanes share only the iterations of Newton's method. One
that has converged goes on to its next step, and one whose board has finished takes the next board.
"""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.devices.arithmetic import where
from hopwire.engines.fast.goal import FAILED, Goal, Outcomes
from hopwire.engines.fast.lane_arrays import LaneArray, across, by_lane, lane_zeros, of_board
from hopwire.engines.fast.lanes import Lanes, Mask, Width, any_lane, in_lane, zero_of
from hopwire.engines.fast.newton import (
    Workspace,
    iterate,
    load_board,
    new_workspace,
    rein_in,
    set_sources,
)
from hopwire.engines.fast.nodal import NodalSystem, NodalValues, States
from hopwire.engines.fast.runs import (
    IDLE,
    Runs,
    Sample,
    abandon,
    advance,
    begin,
    is_busy,
    keep_record,
    new_runs,
    no_records,
    step_towards,
    supplied_watts,
)
from hopwire.jit import compiled, leaf, subroutine

_LOOSER_DURING_RESET = 30
"""Only where a reset ends matters, and not the way there."""
_STEP_AFTER_A_JUMP, _SHORTEST_STEP = 1e-2, 1e-7
"""These are shares of the goal's first step."""
_MIN_STEPS_IN_A_RUN = 8
_SAFETY, _MAX_GROWTH, _MAX_SHRINKAGE = 0.65, 2.5, 0.2
"""The usual controller of the step, with a growth at which backward differences stay stable.

Bolder steps are rejected more often and take more iterations, and so cost more.
"""
_ITERATIONS, _ITERATIONS_AFTER_A_JUMP = 8, 60
_CAUTION = 2.0
"""Newton's method is taken to go on converging this many times slower than it has."""


class _Solution(NamedTuple):
    """The unknowns `y` now, and one and two steps ago, and those of the step that is being tried.

    The states are kept apart from them, so that capacitors in a loop begin by sharing their charge.
    """

    y: LaneArray
    y1: LaneArray
    y2: LaneArray
    guess: LaneArray
    new: LaneArray
    state: LaneArray
    state1: LaneArray


class _Steps(NamedTuple):
    """Each lane's steps. `h` is the one that is being tried, and `h1` and `h2` came before it."""

    planned: Floats
    h: Floats
    h1: Floats
    h2: Floats
    history: Floats
    """The number of steps since the sources last jumped."""
    tolerance: Floats
    iterations: Floats
    """How many Newton's method has taken on this step."""
    last_change: Floats
    accepted: Floats
    """1 if the step has succeeded, and otherwise 0."""


@compiled
def solve(
    system: NodalSystem,
    values: NodalValues,
    goal: Goal,
    boards: Ints,
    outcomes: Outcomes,
    width: Width,
) -> list[Floats]:
    """Run some boards, fill in their outcomes, and return the records that are to be kept."""
    zero, lanes = zero_of(width), len(width)
    work, runs, steps = (
        new_workspace(system, zero),
        new_runs(goal, lanes, len(boards)),
        _new_steps(lanes),
    )
    solution, kept, begun = _new_solution(system, zero), no_records(), 0
    while begun < len(boards) or is_busy(runs):
        for lane in range(lanes):
            if runs.board[lane] == IDLE and begun < len(boards):
                begin(runs, lane, boards[begun])
                _load(system, values, boards[begun], work, solution, lane)
                _restart(goal, steps, lane)
                begun += 1
        _run_until_one_ends(system, goal, work, runs, solution, steps, outcomes, zero)
        for lane in range(lanes):
            if runs.to_keep[lane] != IDLE:
                keep_record(runs, lane, kept, outcomes)
    return kept


@leaf
def _run_until_one_ends(
    system: NodalSystem,
    goal: Goal,
    work: Workspace,
    runs: Runs,
    solution: _Solution,
    steps: _Steps,
    outcomes: Outcomes,
    zero: Lanes,
) -> None:
    lanes, has_ended = len(runs.board), False
    while not has_ended:
        for lane in range(lanes):
            if runs.board[lane] != IDLE and not steps.iterations[lane]:
                _plan(system, goal, runs, solution, steps, lane)
        starting = across(steps.iterations, zero) == 0
        rate = _predict(system, goal, work, solution, steps, starting, zero)
        change = iterate(system, work, solution.new, rate)
        distance = _distance(system.states, solution.new, solution.guess)
        for lane in range(lanes):
            _control(steps, lane, in_lane(change, lane), in_lane(distance, lane))
        accepted, watts = across(steps.accepted, zero) > 0, zero
        if any_lane(accepted):
            _accept(system.states, solution, accepted)
            watts = supplied_watts(goal.drivers, solution.y, work.amps)
        for lane in range(lanes):
            if runs.board[lane] == IDLE:
                continue
            if steps.accepted[lane]:
                sample = Sample(by_lane(solution.y), by_lane(work.amps), in_lane(watts, lane))
                advance(runs, lane, steps.h[lane], sample, goal, outcomes)
            elif steps.planned[lane] < _SHORTEST_STEP * goal.first_step:
                abandon(runs, lane, FAILED, outcomes)
            has_ended |= runs.board[lane] == IDLE


@subroutine
def _new_steps(lanes: int) -> _Steps:
    return _Steps(
        planned=np.zeros(lanes),
        h=np.zeros(lanes),
        h1=np.zeros(lanes),
        h2=np.zeros(lanes),
        history=np.zeros(lanes),
        tolerance=np.zeros(lanes),
        iterations=np.zeros(lanes),
        last_change=np.zeros(lanes),
        accepted=np.zeros(lanes),
    )


@subroutine
def _new_solution(system: NodalSystem, zero: Lanes) -> _Solution:
    size, states = len(system.pattern.order), len(system.states.plus)
    return _Solution(
        y=lane_zeros(size, zero),
        y1=lane_zeros(size, zero),
        y2=lane_zeros(size, zero),
        guess=lane_zeros(size, zero),
        new=lane_zeros(size, zero),
        state=lane_zeros(states, zero),
        state1=lane_zeros(states, zero),
    )


@leaf
def _load(
    system: NodalSystem,
    values: NodalValues,
    board: int,
    work: Workspace,
    solution: _Solution,
    lane: int,
) -> None:
    """Put a board in a lane, at its initial state."""
    load_board(system, values, board, work, lane)
    y, y1, y2 = by_lane(solution.y), by_lane(solution.y1), by_lane(solution.y2)
    for k in range(len(y)):
        y[k, lane] = y1[k, lane] = y2[k, lane] = 0.0
    states, initial = system.states, of_board(values.initial, board)
    for k in range(len(initial)):
        by_lane(solution.state)[k, lane], by_lane(solution.state1)[k, lane] = initial[k], 0.0
        if initial[k] and states.plus[k]:
            y[states.plus[k], lane] = y[states.minus[k], lane] + initial[k]


@leaf
def _restart(goal: Goal, steps: _Steps, lane: int) -> None:
    """Forget a lane's earlier steps, at its start or where its sources jump."""
    steps.planned[lane], steps.history[lane] = _STEP_AFTER_A_JUMP * goal.first_step, 0
    steps.h1[lane], steps.h2[lane], steps.iterations[lane] = 1.0, 1.0, 0


@leaf
def _plan(
    system: NodalSystem, goal: Goal, runs: Runs, solution: _Solution, steps: _Steps, lane: int
) -> None:
    """Set a lane's sources, and choose the step that it is to try."""
    board, segment, time = runs.board[lane], runs.segment[lane], runs.time[lane]
    if set_sources(system, of_board(goal.source_volts, board)[segment], solution.y, lane):
        _restart(goal, steps, lane)

    stop, longest = goal.breaks[segment], goal.breaks[-1] / _MIN_STEPS_IN_A_RUN
    steps.h[lane] = step_towards(stop, time, min(steps.planned[lane], longest))
    steps.tolerance[lane] = of_board(goal.tolerance, board)
    if stop <= goal.start:
        steps.tolerance[lane] *= _LOOSER_DURING_RESET


@leaf
def _predict(
    system: NodalSystem,
    goal: Goal,
    work: Workspace,
    solution: _Solution,
    steps: _Steps,
    starting: Mask,
    zero: Lanes,
) -> Lanes:
    """Set up the equations of each lane's step, and return their `rate`.

    Newton's method begins from the guess in the lanes that are `starting` a step.
    """
    h, h1, h2 = across(steps.h, zero), across(steps.h1, zero), across(steps.h2, zero)
    history, states = across(steps.history, zero), system.states
    y, y1, y2, state = solution.y, solution.y1, solution.y2, solution.state

    # A ratio of 0 makes the formula backward Euler, until there is a history to use.
    ratio = where(history > 1, h / h1, 0.0)
    of_last, of_earlier = -(1 + ratio) / h, ratio * ratio / (1 + ratio) / h
    rate = (1 + 2 * ratio) / (1 + ratio) / h
    if not any_lane(starting):
        return rate
    if any_lane(starting & (history == 0)):
        _bring_within_limits(system, work, solution)
    for k in range(len(state)):
        work.past[k] = of_last * state[k] + of_earlier * solution.state1[k]

    curvature = where(history > 2, h * (h + h1) / (h1 + h2), 0.0)
    of_last, of_earlier = ratio + curvature / h1, curvature / h2
    for k in range(len(y)):
        solution.guess[k] = y[k] + of_last * (y[k] - y1[k]) - of_earlier * (y1[k] - y2[k])
    rein_in(system, work, solution.guess, solution.guess)

    # Newton's method holds each unknown to a share of the full scale, and a state to its own scale.
    tolerance = across(steps.tolerance, zero)
    per_usual = 1 / (tolerance * goal.full_scale)
    for k in range(len(y)):
        solution.new[k] = where(starting, solution.guess[k], solution.new[k])
        work.per_allowed[k] = per_usual
    for k in range(len(state)):
        if states.scale[k] < goal.full_scale:
            allowed = tolerance * (states.scale[k] + states.relative[k] * abs(state[k]))
            work.per_allowed[states.plus[k]] = max(work.per_allowed[states.plus[k]], 1 / allowed)
    return rate


@leaf
def _bring_within_limits(system: NodalSystem, work: Workspace, solution: _Solution) -> None:
    """Move the states that new supplies have left out of their range, as when one is lost."""
    y, before, states = solution.y, work.before, system.states
    for k in range(len(y)):
        before[k] = y[k]
    rein_in(system, work, before, y)
    for k in range(len(solution.state)):
        solution.state[k] += y[states.plus[k]] - before[states.plus[k]]


@leaf
def _distance(states: States, new: LaneArray, guess: LaneArray) -> Lanes:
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


@leaf
def _control(steps: _Steps, lane: int, change: float, distance: float) -> None:
    """Count an iteration. After the last, accept or reject the lane's step, and plan the next."""
    # What is left of the error shrinks at least as the last two changes have.
    is_shrinking = steps.iterations[lane] > 0 and change < steps.last_change[lane] < np.inf
    shrinkage = min(_CAUTION * change / steps.last_change[lane], 1.0) if is_shrinking else 1.0
    converged, steps.last_change[lane] = shrinkage * change <= 1, change
    steps.iterations[lane] += 1
    steps.accepted[lane] = 0
    allowed = _ITERATIONS if steps.history[lane] else _ITERATIONS_AFTER_A_JUMP
    if not converged and steps.iterations[lane] < allowed:
        return

    steps.iterations[lane] = 0
    h, h1, h2 = steps.h[lane], steps.h1[lane], steps.h2[lane]
    if not converged:
        error = np.inf
    elif steps.history[lane] > 2:  # Milne's estimate, from the distance to the prediction
        error = h / (h + h1 + h2) * distance / steps.tolerance[lane]
    else:
        error = 0.0
    steps.planned[lane] = h * min(
        _MAX_GROWTH, max(_SAFETY / np.cbrt(error + 1e-10), _MAX_SHRINKAGE)
    )
    if error <= 1:
        steps.accepted[lane] = 1
        steps.h1[lane], steps.h2[lane] = h, h1
        steps.history[lane] += 1


@leaf
def _accept(states: States, solution: _Solution, accepted: Mask) -> None:
    """Move some lanes on to the solution of their step."""
    y, y1, y2, state = solution.y, solution.y1, solution.y2, solution.state
    for k in range(len(y)):
        y2[k] = where(accepted, y1[k], y2[k])
        y1[k] = where(accepted, y[k], y1[k])
        y[k] = where(accepted, solution.new[k], y[k])
    for k in range(len(state)):
        solution.state1[k] = where(accepted, state[k], solution.state1[k])
        state[k] = where(accepted, y[states.plus[k]] - y[states.minus[k]], state[k])
