"""One step of the second-order Runge–Kutta–Chebyshev method, with its own stages in each lane.

The method is that of Sommeijer, Shampine and Verwer (1998). With s stages it is stable up to a step
of 0.53·s²/ρ, where ρ is the spectral radius of the Jacobian, so stiffness costs only its square
root. No matrix is ever factored.
"""

from math import sqrt
from typing import NamedTuple

from hopwire.devices.arithmetic import where
from hopwire.engines.fast.lane_arrays import LaneArray, lane_zeros
from hopwire.engines.fast.lanes import Lanes, any_lane
from hopwire.engines.fast.signal_flow import Flow
from hopwire.engines.fast.slopes import Storage, slopes
from hopwire.engines.fast.units import Units
from hopwire.jit import leaf, subroutine

_DAMPING, STABLE_STEP = 2.0, 0.53
"""The usual damping of 2/13 reaches 0.65, but lets stiff noise linger and cut the steps at rest."""


class Solution(NamedTuple):
    """The states and their slopes now, those at the end of a step, and an estimate of its error."""

    state: LaneArray
    slope: LaneArray
    new: LaneArray
    new_slope: LaneArray
    error: LaneArray


@subroutine
def new_solution(size: int, zero: Lanes) -> Solution:
    """Return a solution that has as many lanes as `zero`."""
    return Solution(
        state=lane_zeros(size, zero),
        slope=lane_zeros(size, zero),
        new=lane_zeros(size, zero),
        new_slope=lane_zeros(size, zero),
        error=lane_zeros(size, zero),
    )


@leaf
def stages_for(h: float, radius: float) -> int:
    """Return how many stages keep a step of length `h` stable. That is at least 2."""
    return 1 + int(sqrt(1 + h * radius / STABLE_STEP))


@leaf
def take_explicit_step(
    flow: Flow, units: Units, storage: Storage, solution: Solution, h: Lanes, stages: Lanes
) -> None:
    """Fill in the new states, their slopes and their errors, in the lanes that have any `stages`.

    This is the three-term recurrence of the damped Chebyshev polynomials, with the paper's names.
    t, dt and ddt are T(w0) and its derivatives, and a suffix of 1 or 2 marks a value from one or
    two stages ago.
    """
    state, slope, last, new_slope, older = solution
    w0 = 1 + _DAMPING / (stages * stages)
    w1 = _ratio_of_derivatives(w0, stages)
    b1 = b2 = 1 / (4 * w0 * w0)
    t1, t2 = w0, 1.0
    dt1, dt2 = 1.0, 0.0
    ddt1, ddt2 = 0.0, 0.0

    for k in range(len(state)):
        older[k] = state[k]
        last[k] = state[k] + h * w1 * b1 * slope[k]
    stage = 2
    while any_lane(stages >= stage):
        going = stages >= stage
        t = 2 * w0 * t1 - t2
        dt = 2 * w0 * dt1 - dt2 + 2 * t1
        ddt = 2 * w0 * ddt1 - ddt2 + 4 * dt1
        b = ddt / (dt * dt)
        mu, nu, a = 2 * w0 * b / b1, -b / b2, 1 - t1 * b1
        of_state, of_slope = 1 - mu - nu, h * mu * w1 / w0
        slopes(flow, units, storage, last, new_slope, going)
        for k in range(len(state)):
            push = of_slope * (new_slope[k] - a * slope[k])
            following = mu * last[k] + nu * older[k] + of_state * state[k] + push
            older[k], last[k] = last[k], where(going, following, last[k])
        b1, b2 = b, b1
        t1, t2 = t, t1
        dt1, dt2 = dt, dt1
        ddt1, ddt2 = ddt, ddt1
        stage += 1
    slopes(flow, units, storage, last, new_slope, stages > 0)
    for k in range(len(state)):
        solution.error[k] = 0.8 * (state[k] - last[k]) + 0.4 * h * (slope[k] + new_slope[k])


@leaf
def _ratio_of_derivatives(w0: Lanes, degree: Lanes) -> Lanes:
    """Return T′(w0)/T″(w0) for the Chebyshev polynomial of each lane's degree."""
    t1, t2 = w0, 1.0
    dt1, dt2 = 1.0, 0.0
    ddt1, ddt2 = 0.0, 0.0
    ratio, reached = 0.0, 1
    while any_lane(degree > reached):
        ddt1, ddt2 = 2 * w0 * ddt1 - ddt2 + 4 * dt1, ddt1
        dt1, dt2 = 2 * w0 * dt1 - dt2 + 2 * t1, dt1
        t1, t2 = 2 * w0 * t1 - t2, t1
        reached += 1
        ratio = where(degree == reached, dt1 / ddt1, ratio)
    return ratio
