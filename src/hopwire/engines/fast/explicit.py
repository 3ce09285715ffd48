"""The explicit transient solver, which steps a signal flow of static stages.

It takes Runge–Kutta–Chebyshev steps, until those need many stages and few neurons are active. It
then takes Rosenbrock steps. Each lane has its own time and step. The boards in the lanes begin
together, and one whose step costs more waits for the others. They thus skip much the same
resistors, too.
"""

from math import inf

from hopwire.arrays import Floats, Ints
from hopwire.devices.arithmetic import where
from hopwire.engines.fast.chebyshev import Solution, take_explicit_step
from hopwire.engines.fast.control import (
    Steps,
    judge_step,
    let_lanes_wait,
    new_steps,
    plan_step,
    restart,
    tolerance_of,
)
from hopwire.engines.fast.gains import find_gains, spectral_radius
from hopwire.engines.fast.goal import DECLINED, Goal, Outcomes
from hopwire.engines.fast.lane_arrays import across, by_lane
from hopwire.engines.fast.lanes import Lanes, Mask, Width, any_lane, in_lane, zero_of
from hopwire.engines.fast.loading import Boards, has_jumped, load_segment, load_start, new_boards
from hopwire.engines.fast.rosenbrock import take_implicit_step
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
    note_start,
    supplied_watts,
)
from hopwire.engines.fast.signal_flow import Flow, FlowValues
from hopwire.engines.fast.slopes import complete_nodes, limit_relaxation
from hopwire.engines.fast.switching import Resets
from hopwire.jit import compiled, leaf

MAX_LAG_SHARE = 1.5
"""Amplifiers are static while their lag is under this share of the board's shortest time constant.

A loop with a pure delay is stable up to π/2, and one whose lags are poles to several times that.
"""

_CLIPPING_SHARE = 0.005
"""Summers may clip for this share of a run after its last event, as at the start of a large bus.

Undriven nodes see a summing node as it was a step ago. Later, when steps are long, that is too late
for one that moves.
"""
_SUDDEN_RISE = 1.5
"""A bound on the radius that has grown by more than this is refined once more."""
_FAR_FROM_STIFF = 0.5
"""While the step times the radius is under this, a board of ideal amplifiers keeps its radius."""
_LEAST_MOVE = 1e-7
"""A smaller relative move may be lost in the rounding of single precision."""
_AT_REST = 0.1
"""A run is over once, at its present pace, the rest would move it by this share of a tolerance."""


@compiled
def solve(
    flow: Flow,
    values: FlowValues,
    resets: Resets,
    goal: Goal,
    boards: Ints,
    outcomes: Outcomes,
    width: Width,
) -> list[Floats]:
    """Run some boards, fill in their outcomes, and return the records that are to be kept."""
    zero, lanes = zero_of(width), len(width)
    loaded, runs, steps = (
        new_boards(flow, zero),
        new_runs(goal, lanes, len(boards)),
        new_steps(lanes),
    )
    kept = no_records()
    for first in range(0, len(boards), lanes):
        for lane in range(min(lanes, len(boards) - first)):
            begin(runs, lane, boards[first + lane])
            load_start(values, boards[first + lane], loaded, lane)
            steps.evaluations[lane], steps.segment[lane] = 0, -1
        while is_busy(runs):
            for lane in range(lanes):
                board, segment = runs.board[lane], runs.segment[lane]
                if board != IDLE and segment != steps.segment[lane]:
                    steps.segment[lane] = segment
                    if has_jumped(goal, board, segment):
                        lag = load_segment(flow, values, resets, goal, board, segment, loaded, lane)
                        restart(steps, lane, lag)
            _try_steps(flow, goal, runs, loaded, steps, outcomes, zero)
        for lane in range(lanes):
            if runs.to_keep[lane] != IDLE:
                keep_record(runs, lane, kept, outcomes)
    return kept


@leaf
def _try_steps(
    flow: Flow,
    goal: Goal,
    runs: Runs,
    loaded: Boards,
    steps: Steps,
    outcomes: Outcomes,
    zero: Lanes,
) -> None:
    """Try one step in each lane that need not wait, and note those that succeed."""
    (units, storage, _, _, linearisation, solution, taken), lanes = loaded, len(runs.board)
    for lane in range(lanes):
        if runs.board[lane] != IDLE and not steps.stages[lane]:
            plan_step(flow, goal, runs, loaded, steps, lane)
    is_implicit = let_lanes_wait(runs, steps)

    h, going = across(steps.h, zero), across(steps.going, zero)
    if is_implicit:
        take_implicit_step(flow, units, storage, linearisation, solution, h, going > 0)
    else:
        take_explicit_step(flow, units, storage, solution, h, going)
    error, move = _measure(solution, goal.resolution)
    for lane in range(lanes):
        judge_step(goal, runs, steps, lane, in_lane(error, lane), outcomes)
    accepted = across(steps.accepted, zero) > 0
    if not any_lane(accepted):
        return

    _accept(solution, accepted)
    overloaded, has_clipped = complete_nodes(flow, units, taken, accepted)
    watts = supplied_watts(goal.drivers, units.volts, taken)
    radius = _prepare(flow, loaded, steps, accepted, zero)
    for lane in range(lanes):
        if not steps.accepted[lane]:
            continue
        steps.radius[lane] = in_lane(radius, lane)
        is_late = runs.time[lane] > goal.last_event + _CLIPPING_SHARE * goal.breaks[-1]
        lags_behind = flow.has_undriven_nodes and is_late and in_lane(has_clipped, lane)
        if in_lane(overloaded, lane) or lags_behind or not _is_static(goal, runs, steps, lane):
            abandon(runs, lane, DECLINED, outcomes)
        else:
            sample = Sample(by_lane(units.volts), by_lane(taken), in_lane(watts, lane))
            _advance(goal, runs, steps.h[lane], lane, in_lane(move, lane), sample, outcomes)


@leaf
def _measure(solution: Solution, resolution: float) -> tuple[Lanes, Lanes]:
    """Return a step's largest relative error, and its largest relative move."""
    error, move = 1e-10, _LEAST_MOVE
    for k in range(len(solution.state)):
        per_volt = 1 / (resolution + abs(solution.new[k]))
        error = max(abs(solution.error[k]) * per_volt, error)
        move = max(abs(solution.state[k] - solution.new[k]) * per_volt, move)
    return error, move


@leaf
def _accept(solution: Solution, accepted: Mask) -> None:
    for k in range(len(solution.state)):
        solution.state[k] = where(accepted, solution.new[k], solution.state[k])
        solution.slope[k] = where(accepted, solution.new_slope[k], solution.slope[k])


@leaf
def _prepare(flow: Flow, loaded: Boards, steps: Steps, accepted: Mask, zero: Lanes) -> Lanes:
    """Make some lanes ready for their next step, and return the spectral radius that it faces."""
    units, storage, gains, power, _, solution, _ = loaded
    limit_relaxation(flow, units, storage, solution.slope, across(steps.relaxation, zero), accepted)
    earlier = across(steps.radius, zero)
    stiffness = across(steps.h, zero) * earlier
    is_far_from_stiff = (stiffness > 0) & (stiffness < _FAR_FROM_STIFF)
    wanted = accepted & ~(is_far_from_stiff & (across(steps.lag, zero) == 0))
    if not any_lane(wanted):
        return earlier

    find_gains(flow, units, storage, gains, wanted)
    radius = where(wanted, spectral_radius(flow, units, storage, gains, power, wanted), earlier)
    has_risen = radius > _SUDDEN_RISE * earlier
    if any_lane(has_risen):
        refined = min(radius, spectral_radius(flow, units, storage, gains, power, has_risen))
        radius = where(has_risen, refined, radius)
    return radius


@leaf
def _is_static(goal: Goal, runs: Runs, steps: Steps, lane: int) -> bool:
    """Tell whether a lane's amplifiers keep up. During the first reset, only its end matters."""
    lag, is_in_reset = steps.lag[lane], goal.breaks[runs.segment[lane]] <= goal.start
    return bool(lag < inf and (is_in_reset or lag * steps.radius[lane] < MAX_LAG_SHARE))


@leaf
def _advance(
    goal: Goal, runs: Runs, h: float, lane: int, move: float, sample: Sample, outcomes: Outcomes
) -> None:
    """Note a step. If it has left the board at rest for good, go straight on to the end."""
    if h == 0:
        note_start(runs, lane, sample, goal)
        return
    time, tolerance = runs.time[lane], tolerance_of(goal, runs, lane)
    is_at_rest = (
        time > goal.last_event and move * (goal.breaks[-1] - time) < _AT_REST * tolerance * h
    )
    advance(runs, lane, h, sample, goal, outcomes)
    while is_at_rest and runs.board[lane] != IDLE:
        to_next_break = goal.breaks[runs.segment[lane]] - runs.time[lane]
        advance(runs, lane, to_next_break, sample, goal, outcomes)
