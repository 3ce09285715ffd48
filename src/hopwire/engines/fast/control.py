"""The choice of each step of the explicit solver: its length, its method, and whether it stands."""

from math import inf
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.engines.fast.chebyshev import STABLE_STEP, stages_for
from hopwire.engines.fast.goal import FAILED, Goal, Outcomes
from hopwire.engines.fast.lane_arrays import of_board
from hopwire.engines.fast.loading import Boards
from hopwire.engines.fast.rosenbrock import MAX_ACTIVE, linearise
from hopwire.engines.fast.runs import Runs, abandon, step_towards
from hopwire.engines.fast.signal_flow import Flow
from hopwire.jit import leaf, subroutine

_MAX_STAGES = 400
_MEAN_STAGES_ALLOWED, _EVALUATIONS_ALWAYS_ALLOWED = 30, 120_000
_IMPLICIT = 1e6
"""Stands in place of the stages of a Rosenbrock step."""
_STAGES_OF_AN_IMPLICIT_STEP, _PRODUCTS_FOR_EACH_UNIT = 5, 4
"""Such a step costs as much as these stages, and one more for so many products in its factors."""
_STAGES_AHEAD = 4
"""A lane waits if its step takes over this many times the stages of the leader's."""
_FASTEST_RELAXATION = 40.0
"""Times 1/∛tolerance, and over the time so far, this is the highest rate that a node keeps."""
_MIN_STEPS_IN_A_RUN = 4
_SAFETY, _MAX_GROWTH, _MAX_SHRINKAGE = 0.8, 5.0, 0.1
_SHORTEST_STEP = 1e-9
"""A share of the goal's first step."""
_RADIUS_MARGIN, _MARGIN_GROWTH, _MAX_MARGIN = 1.1, 1.5, 10.0
"""The radius is overstated by a margin, which grows with each rejection in case it was too low."""


class Steps(NamedTuple):
    """Each lane's steps. One of length 0 comes first, and after each jump, to find the slopes."""

    planned: Floats
    h: Floats
    stages: Floats
    """It is 0 in a lane that is idle, or whose next step is still to be chosen."""
    going: Floats
    """The same, but 0 in a lane that waits."""
    accepted: Floats
    """1 if the step has succeeded, and otherwise 0."""
    evaluations: Floats
    radius: Floats
    margin: Floats
    relaxation: Floats
    lag: Floats
    segment: Ints
    """The segment whose sources the lane's units have."""


@subroutine
def new_steps(lanes: int) -> Steps:
    """Return the steps of lanes that are all idle."""
    return Steps(
        planned=np.zeros(lanes),
        h=np.zeros(lanes),
        stages=np.zeros(lanes),
        going=np.zeros(lanes),
        accepted=np.zeros(lanes),
        evaluations=np.zeros(lanes),
        radius=np.zeros(lanes),
        margin=np.zeros(lanes),
        relaxation=np.zeros(lanes),
        lag=np.zeros(lanes),
        segment=np.zeros(lanes, np.int64),
    )


@leaf
def restart(steps: Steps, lane: int, lag: float) -> None:
    """Begin a lane's steps anew, on units that have the given lag."""
    steps.planned[lane], steps.radius[lane], steps.margin[lane] = 0.0, 0.0, _RADIUS_MARGIN
    steps.lag[lane] = lag


@leaf
def plan_step(flow: Flow, goal: Goal, runs: Runs, loaded: Boards, steps: Steps, lane: int) -> None:
    """Choose the step that a lane is to try, and its method."""
    time, radius = runs.time[lane], steps.margin[lane] * steps.radius[lane]
    stop, longest = goal.breaks[runs.segment[lane]], goal.breaks[-1] / _MIN_STEPS_IN_A_RUN
    h = step_towards(stop, time, min(steps.planned[lane], longest))
    stages = float(stages_for(h, radius))

    affordable = (stages - _STAGES_OF_AN_IMPLICIT_STEP) * _PRODUCTS_FOR_EACH_UNIT * len(flow.kind)
    most_active = int(min(np.cbrt(max(3 * affordable, 0.0)), MAX_ACTIVE))
    if affordable > 0 and steps.margin[lane] > _RADIUS_MARGIN:
        most_active = MAX_ACTIVE  # a stiff step has failed, as it does if a fast mode rings
    units, storage, gains, _, linearisation, _, _ = loaded
    if most_active and linearise(flow, units, storage, gains, linearisation, h, most_active, lane):
        stages = _IMPLICIT
    elif stages > _MAX_STAGES:
        h, stages = STABLE_STEP * (_MAX_STAGES**2 - 1) / radius, _MAX_STAGES
    steps.h[lane], steps.stages[lane] = h, stages
    # On a board of real amplifiers, a node that is too quick must show, so that it is declined.
    fastest = _FASTEST_RELAXATION / np.cbrt(tolerance_of(goal, runs, lane))
    steps.relaxation[lane] = inf if steps.lag[lane] else fastest / (time + h + goal.first_step)


@leaf
def let_lanes_wait(runs: Runs, steps: Steps) -> bool:
    """Choose the lanes that are going to try their steps, and tell whether those are implicit.

    The lane that is furthest behind leads, so that none is left to finish alone.
    """
    earliest, leading = inf, 0.0
    for lane in range(len(steps.stages)):
        if steps.stages[lane] and runs.time[lane] < earliest:
            earliest, leading = runs.time[lane], steps.stages[lane]
    for lane in range(len(steps.stages)):
        stages = steps.stages[lane]
        joins = (
            stages == _IMPLICIT if leading == _IMPLICIT else stages <= _STAGES_AHEAD * leading + 1
        )
        steps.going[lane] = stages if joins else 0
    return leading == _IMPLICIT


@leaf
def judge_step(
    goal: Goal, runs: Runs, steps: Steps, lane: int, estimate: float, outcomes: Outcomes
) -> None:
    """Accept or reject the step that a lane has tried, and plan the next."""
    steps.accepted[lane], h = 0, steps.h[lane]
    if not steps.going[lane]:
        return
    steps.evaluations[lane] += 2 if steps.going[lane] == _IMPLICIT else steps.going[lane]
    steps.stages[lane] = 0
    allowed = max(_MEAN_STAGES_ALLOWED * runs.samples[lane], _EVALUATIONS_ALWAYS_ALLOWED)
    error = estimate / tolerance_of(goal, runs, lane)
    growth = _MAX_GROWTH if steps.margin[lane] == _RADIUS_MARGIN else 1.0
    steps.planned[lane] = h * min(growth, max(_SAFETY / np.cbrt(error), _MAX_SHRINKAGE))
    if h == 0:
        steps.planned[lane] = goal.first_step
    if steps.evaluations[lane] > allowed:
        abandon(runs, lane, FAILED, outcomes)
    elif error <= 1 or h == 0:
        steps.accepted[lane], steps.margin[lane] = 1, _RADIUS_MARGIN
    elif h > _SHORTEST_STEP * goal.first_step:
        steps.margin[lane] = min(_MARGIN_GROWTH * steps.margin[lane], _MAX_MARGIN)
    else:
        abandon(runs, lane, FAILED, outcomes)


@leaf
def tolerance_of(goal: Goal, runs: Runs, lane: int) -> float:
    """Return the tolerance of the board in a lane."""
    return float(of_board(goal.tolerance, runs.board[lane]))
