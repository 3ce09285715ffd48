"""The explicit transient solver: second-order Runge–Kutta–Chebyshev on a signal flow.

The method is that of Sommeijer, Shampine and Verwer (1998). With s stages it is stable up to a step
of 0.53·s²/ρ, where ρ is the spectral radius of the Jacobian, so stiffness costs only its square
root. No matrix is ever factored.
"""

from math import cosh, log, sinh, sqrt

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.engines.fast.arrays import of_board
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
from hopwire.engines.fast.signal_flow import Flow, FlowValues
from hopwire.engines.fast.slopes import (
    Units,
    complete_nodes,
    limit_relaxation,
    slopes,
    spectral_radius,
    units_of,
)
from hopwire.jit import compiled, leaf

_DAMPING, _STABLE_STEP = 2.0, 0.53
"""The usual damping of 2/13 reaches 0.65, but lets stiff noise linger and cut the steps at rest."""
_MAX_STAGES = 400
_MEAN_STAGES_ALLOWED = 30
_FASTEST_RELAXATION = 40.0
"""Times 1/∛tolerance, and over the time so far, this is the highest rate that a node keeps."""
_MIN_STEPS_IN_A_RUN = 4
_STRETCH = 1.1
"""A step may be this much longer than planned, to reach a break without a sliver after it."""
_SAFETY, _MAX_GROWTH, _MAX_SHRINKAGE = 0.8, 5.0, 0.1
_SHORTEST_STEP = 1e-9
"""A share of the goal's first step."""
_RADIUS_MARGIN, _MARGIN_GROWTH, _MAX_MARGIN = 1.1, 1.5, 10.0
"""The radius is overstated by a margin, which grows with each rejection in case it was too low."""
_SUDDEN_RISE = 1.5
"""A bound on the radius that has grown by more than this is refined once more."""


@compiled
def solve(flow: Flow, values: FlowValues, goal: Goal, boards: Ints, outcomes: Outcomes) -> Floats:
    """Run some boards and fill in their outcomes. Return the record of the last one."""
    record, samples = new_record(flow.nodes), 0
    for board in boards:
        state = of_board(values.initial_volts, board).copy()
        code, record, samples = _run(flow, units_of(flow, values, board), state, goal, record)
        outcomes.code[board] = code
        if code == SETTLED:
            ohms = of_board(values.ohms, board)
            judge(record[:samples], goal, flow.a, flow.b, ohms, outcomes, board)
    return record[:samples]


@compiled
def _run(
    flow: Flow, units: Units, state: Floats, goal: Goal, record: Floats
) -> tuple[int, Floats, int]:
    """Integrate one board. Return how that ended, the record, and its count of samples."""
    size = len(state)
    slope, new, new_slope = np.empty(size), np.empty(size), np.empty(size)
    earlier_stages, probe, node_gains = np.empty((2, size)), np.ones(size), np.zeros(flow.nodes)
    true_per_farad = units.per_farad.copy()
    fastest = _FASTEST_RELAXATION / np.cbrt(goal.tolerance)
    time, step, radius, samples, evaluations = 0.0, goal.first_step, 0.0, 0, 0

    slopes(flow, units, state, slope)
    for stop in goal.breaks:
        while time < stop:
            complete_nodes(flow, units)
            record = with_sample(record, samples, time, units.volts)
            samples += 1
            if samples > goal.max_steps or evaluations > _MEAN_STAGES_ALLOWED * goal.max_steps:
                return OUT_OF_STEPS, record, samples

            limit_relaxation(flow, units, true_per_farad, slope, fastest / (time + goal.first_step))
            last_radius, radius = radius, spectral_radius(flow, units, probe, node_gains)
            if radius > _SUDDEN_RISE * last_radius:
                radius = min(radius, spectral_radius(flow, units, probe, node_gains))

            margin, growth = _RADIUS_MARGIN, _MAX_GROWTH
            while True:
                longest_stable = _STABLE_STEP * _MAX_STAGES**2 / (margin * radius)
                step = min(step, goal.breaks[-1] / _MIN_STEPS_IN_A_RUN, longest_stable)
                h = stop - time if time + _STRETCH * step > stop else step
                stages = 1 + int(sqrt(1 + h * margin * radius / _STABLE_STEP))
                _step(flow, units, state, slope, h, stages, new, new_slope, earlier_stages)
                evaluations += stages
                error = _error(state, slope, new, new_slope, h, goal.resolution) / goal.tolerance
                step = h * min(growth, max(_SAFETY / np.cbrt(error), _MAX_SHRINKAGE))
                if error <= 1:
                    break
                if not h > _SHORTEST_STEP * goal.first_step:
                    return FAILED, record, samples
                margin, growth = min(_MARGIN_GROWTH * margin, _MAX_MARGIN), 1.0

            time = stop if h == stop - time else time + h
            state, new = new, state
            slope, new_slope = new_slope, slope

    complete_nodes(flow, units)
    code = SETTLED if np.isfinite(state).all() else FAILED
    return code, with_sample(record, samples, time, units.volts), samples + 1


@leaf
def _error(
    old: Floats, old_slope: Floats, new: Floats, new_slope: Floats, h: float, resolution: float
) -> float:
    """Return the method's own estimate of a step's largest relative error."""
    error = 1e-10
    for k in range(len(old)):
        estimate = 0.8 * (old[k] - new[k]) + 0.4 * h * (old_slope[k] + new_slope[k])
        error = max(abs(estimate) / (resolution + abs(new[k])), error)
    return error


@leaf
def _step(
    flow: Flow,
    units: Units,
    state: Floats,
    slope: Floats,
    h: float,
    stages: int,
    new: Floats,
    new_slope: Floats,
    earlier_stages: Floats,
) -> None:
    """Take one step, by the three-term recurrence of the damped Chebyshev polynomials.

    The names are the paper's. t, dt and ddt are T(w0) and its derivatives, and a suffix of 1 or 2
    marks a value from one or two stages ago.
    """
    w0 = 1 + _DAMPING / stages**2
    root = sqrt(w0**2 - 1)
    angle = stages * log(w0 + root)
    w1 = sinh(angle) * root**2 / (cosh(angle) * stages * root - w0 * sinh(angle))
    b1 = b2 = 1 / (2 * w0) ** 2
    t1, t2 = w0, 1.0
    dt1, dt2 = 1.0, 0.0
    ddt1, ddt2 = 0.0, 0.0

    last, older = earlier_stages[0], earlier_stages[1]
    for k in range(len(state)):
        older[k] = state[k]
        last[k] = state[k] + h * w1 * b1 * slope[k]
    for _ in range(stages - 1):
        t = 2 * w0 * t1 - t2
        dt = 2 * w0 * dt1 - dt2 + 2 * t1
        ddt = 2 * w0 * ddt1 - ddt2 + 4 * dt1
        b = ddt / dt**2
        mu, nu, a = 2 * w0 * b / b1, -b / b2, 1 - t1 * b1
        slopes(flow, units, last, new_slope)
        for k in range(len(state)):
            push = h * mu * w1 / w0 * (new_slope[k] - a * slope[k])
            older[k] = mu * last[k] + nu * older[k] + (1 - mu - nu) * state[k] + push
        last, older = older, last
        b1, b2 = b, b1
        t1, t2 = t, t1
        dt1, dt2 = dt, dt1
        ddt1, ddt2 = ddt, ddt1
    for k in range(len(state)):
        new[k] = last[k]
    slopes(flow, units, new, new_slope)
