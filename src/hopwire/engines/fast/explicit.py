"""Second-order Runge–Kutta–Chebyshev (Sommeijer, Shampine and Verwer, 1998) on a signal flow.

Its s stages are stable up to a step of 0.53·s²/ρ, so stiffness costs only its square root. Most
outputs are soon at 0 V, and the resistors on those are skipped.
"""

from math import cosh, exp, log, sinh, sqrt
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.engines.fast.kernel import (
    FAILED,
    OUT_OF_STEPS,
    SETTLED,
    Ends,
    Goal,
    Values,
    finish,
    recorded,
    row,
    span,
)
from hopwire.engines.fast.signal_flow import (
    INTEGRATOR,
    INVERTER,
    NODE,
    SIGMOID,
    SOURCE,
    SUMMER,
    Flow,
)
from hopwire.jit import compiled, leaf

_OFF = 12.0
"""Past this argument a sigmoid is at its end. It is stretched by 6e-6 to get there smoothly."""
_TAIL = 1 / (1 + exp(_OFF))
_DAMPING, _REACH = 2.0, 0.53
"""The usual damping of 2/13 reaches 0.65, but lets stiff noise linger and cut the steps at rest."""
_FOLLOWS = 40.0
_USUAL_STAGES, _MAX_STAGES = 30, 400


class _Board(NamedTuple):
    """Unit k gives `base[k]` + `scale[k]` × its function of (its input + `shift[k]`)."""

    siemens: Floats
    total: Floats
    """Of the resistors into each node."""
    per_farad: Floats
    base: Floats
    scale: Floats
    shift: Floats
    steepness: Floats
    volts: Floats
    amps: Floats


@compiled
def solve(flow: Flow, values: Values, goal: Goal, boards: Ints, ends: Ends) -> Floats:
    """Run some boards, and fill in their `ends`. Gives the record of the last."""
    record: Floats = np.empty((64, flow.nodes + 1))
    count = 0
    for index in boards:
        board = _board(flow, values, index)
        code, record, count = _run(flow, board, row(values.start, index).copy(), goal, record)
        ends.code[index] = code
        if code == SETTLED:
            finish(record[:count], goal, flow.a, flow.b, row(values.ohms, index), ends, index)
    return record[:count]


@compiled
def _board(flow: Flow, values: Values, index: int) -> _Board:
    ohms, offset, held = row(values.ohms, index), row(values.offset, index), row(values.held, index)
    siemens, total = np.empty(len(ohms)), np.zeros(flow.nodes)
    for edge, resistor in enumerate(flow.resistor):
        siemens[edge] = 1 / ohms[resistor]
        total[flow.target[edge]] += siemens[edge]
    per_farad = 1 / row(values.farads, index)
    units = len(flow.kind)
    base, scale, shift, steepness = (
        np.zeros(units),
        np.ones(units),
        np.zeros(units),
        np.zeros(units),
    )
    for unit, kind in enumerate(flow.kind):
        part, inlet = flow.part[unit], flow.inlet[unit]
        gain, threshold, swing = flow.model[unit, :3]
        if kind == NODE:
            continue
        if kind == SOURCE:
            base[unit] = row(values.volts, index)[part]
        elif not np.isnan(held[part]):
            base[unit], scale[unit] = held[part], 0.0
        elif kind == INTEGRATOR:
            base[unit] = offset[part]
        elif kind == SIGMOID:
            scale[unit], shift[unit], steepness[unit] = (
                swing,
                offset[part] - threshold,
                4 * gain / swing,
            )
        elif kind == INVERTER:
            scale[unit], shift[unit] = -1.0, offset[part]
        else:
            feedback = total[inlet] / gain
            for edge in span(flow.first[unit], flow.first[unit + 1]):
                feedback += siemens[edge] * (flow.target[edge] == inlet)
            scale[unit], shift[unit] = -1 / feedback, -total[inlet] * offset[part]
    return _Board(
        siemens,
        total,
        per_farad,
        base,
        scale,
        shift,
        steepness,
        np.zeros(flow.nodes),
        np.zeros(flow.nodes),
    )


@leaf
def _slopes(flow: Flow, board: _Board, state: Floats, slope: Floats) -> None:
    """Work out every driven node for these capacitor voltages, and how fast those change."""
    volts, amps, siemens, target = board.volts, board.amps, board.siemens, flow.target
    amps[:] = 0
    for unit in range(len(flow.kind)):
        kind = flow.kind[unit]
        if kind <= INTEGRATOR:
            x = state[unit]
        elif kind == SIGMOID:
            z = (volts[flow.inlet[unit]] + board.shift[unit]) * board.steepness[unit]
            x = (
                0.0
                if z < -_OFF
                else 1.0
                if z > _OFF
                else (1 / (1 + exp(-z)) - _TAIL) / (1 - 2 * _TAIL)
            )
        elif kind == INVERTER:
            x = volts[flow.inlet[unit]] + board.shift[unit]
        elif kind == SUMMER:
            x = amps[flow.inlet[unit]] + board.shift[unit]
        else:
            x = 0.0
        volts[flow.node[unit]] = x = board.base[unit] + board.scale[unit] * x
        if x:
            for edge in span(flow.first[unit], flow.first[unit + 1]):
                amps[target[edge]] += siemens[edge] * x
    for unit in range(len(state)):
        inlet = flow.inlet[unit]
        if flow.kind[unit] == NODE:
            slope[unit] = (amps[inlet] - board.total[inlet] * state[unit]) * board.per_farad[unit]
        else:
            net = board.total[inlet] * board.base[unit] - amps[inlet]
            slope[unit] = net * board.per_farad[unit] * board.scale[unit]


@leaf
def _slow_down(flow: Flow, board: _Board, per_farad: Floats, slope: Floats, rate: float) -> None:
    """Let no node relax faster than `rate`, which is some hundreds over the time so far.

    A node with a short or no capacitor just follows its inputs. It still does, a small part of a
    step later, and no longer sets the number of stages.
    """
    for unit in range(len(slope)):
        if flow.kind[unit] == NODE:
            slowed = min(per_farad[unit], rate / board.total[flow.inlet[unit]])
            slope[unit] *= slowed / board.per_farad[unit]
            board.per_farad[unit] = slowed


@leaf
def _stiffness(flow: Flow, board: _Board, probe: Floats, through: Floats) -> float:
    """A bound on the spectral radius of the Jacobian J, at the last state that was worked out.

    For any positive x, it is at most the largest (|J|·x)ᵢ/xᵢ. `probe` is that x, and each call
    moves it nearer to the vector for which the bound is tight.
    """
    amps, siemens, target = board.amps, board.siemens, flow.target
    amps[:] = 0
    for unit in range(len(flow.kind)):
        kind, inlet, scale = flow.kind[unit], flow.inlet[unit], abs(board.scale[unit])
        if kind <= INTEGRATOR:
            x = probe[unit] * scale
        elif kind == SIGMOID:
            out = board.volts[flow.node[unit]]
            x = (
                through[inlet] * abs(board.steepness[unit]) * out * (1 - out / scale)
                if scale
                else 0.0
            )
        else:
            x = scale * (through[inlet] if kind == INVERTER else amps[inlet] * (kind == SUMMER))
        through[flow.node[unit]] = x
        if x:
            for edge in span(flow.first[unit], flow.first[unit + 1]):
                amps[target[edge]] += siemens[edge] * x
    bound, largest = 0.0, 1e-300
    for unit in range(len(probe)):
        inlet = flow.inlet[unit]
        own = board.total[inlet] * probe[unit] * (flow.kind[unit] == NODE)
        image = (amps[inlet] + own) * board.per_farad[unit] * board.scale[unit]
        bound, largest = max(bound, image / probe[unit]), max(largest, image)
        probe[unit] = image
    for unit in range(len(probe)):
        probe[unit] = probe[unit] / largest + 1e-3
    return bound


@compiled
def _run(
    flow: Flow, board: _Board, state: Floats, goal: Goal, record: Floats
) -> tuple[int, Floats, int]:
    size = len(state)
    slope, new, new_slope, probe = np.empty(size), np.empty(size), np.empty(size), np.ones(size)
    stages_before, through = np.empty((2, size)), np.zeros(flow.nodes)
    time, step, count, evaluations, radius = 0.0, goal.first_step, 0, 0, 0.0
    per_farad, fastest = board.per_farad.copy(), _FOLLOWS / np.cbrt(goal.tolerance)
    _slopes(flow, board, state, slope)
    for stop in goal.breaks:
        while time < stop:
            _complete(flow, board)
            record, count = recorded(record, count, time, board.volts), count + 1
            if count > goal.max_steps or evaluations > _USUAL_STAGES * goal.max_steps:
                return OUT_OF_STEPS, record, count
            _slow_down(flow, board, per_farad, slope, fastest / (time + goal.first_step))
            before, radius = radius, _stiffness(flow, board, probe, through)
            if radius > 1.5 * before:
                radius = min(radius, _stiffness(flow, board, probe, through))
            margin, growth = 1.1, 5.0
            while True:
                step = min(step, goal.breaks[-1] / 4, _REACH * _MAX_STAGES**2 / (margin * radius))
                taken = stop - time if time + 1.1 * step > stop else step
                stages = 1 + int(sqrt(1 + taken * margin * radius / _REACH))
                _step(flow, board, state, slope, taken, stages, new, new_slope, stages_before)
                evaluations += stages
                error = 1e-10
                for k in range(size):
                    estimate = 0.8 * (state[k] - new[k]) + 0.4 * taken * (slope[k] + new_slope[k])
                    error = max(abs(estimate) / (goal.state_unit + abs(new[k])), error)
                error /= goal.tolerance
                step = taken * min(growth, max(0.8 / np.cbrt(error), 0.1))
                if error <= 1:
                    break
                if not taken > 1e-9 * goal.first_step:
                    return FAILED, record, count
                margin, growth = min(1.5 * margin, 10), 1.0
            time = stop if taken == stop - time else time + taken
            state, new, slope, new_slope = new, state, new_slope, slope
    _complete(flow, board)
    return (
        SETTLED if np.isfinite(state).all() else FAILED,
        recorded(record, count, time, board.volts),
        count + 1,
    )


@leaf
def _step(
    flow: Flow,
    board: _Board,
    state: Floats,
    slope: Floats,
    step: float,
    stages: int,
    new: Floats,
    new_slope: Floats,
    before: Floats,
) -> None:
    """One step, by the three-term recurrence of the damped Chebyshev polynomials."""
    w0 = 1 + _DAMPING / stages**2
    root = sqrt(w0**2 - 1)
    angle = stages * log(w0 + root)
    w1 = sinh(angle) * root**2 / (cosh(angle) * stages * root - w0 * sinh(angle))
    b1 = b2 = 1 / (2 * w0) ** 2
    t1, t2, dt1, dt2, ddt1, ddt2 = w0, 1.0, 1.0, 0.0, 0.0, 0.0
    last, older = before[0], before[1]
    for k in range(len(state)):
        older[k], last[k] = state[k], state[k] + step * w1 * b1 * slope[k]
    for _ in range(stages - 1):
        t, dt, ddt = 2 * w0 * t1 - t2, 2 * w0 * dt1 - dt2 + 2 * t1, 2 * w0 * ddt1 - ddt2 + 4 * dt1
        b = ddt / dt**2
        mu, nu, lead = 2 * w0 * b / b1, -b / b2, 1 - t1 * b1
        _slopes(flow, board, last, new_slope)
        for k in range(len(state)):
            push = step * mu * w1 / w0 * (new_slope[k] - lead * slope[k])
            older[k] = mu * last[k] + nu * older[k] + (1 - mu - nu) * state[k] + push
        last, older = older, last
        b1, b2, t1, t2, dt1, dt2, ddt1, ddt2 = b, b1, t, t1, dt, dt1, ddt, ddt1
    for k in range(len(state)):
        new[k] = last[k]
    _slopes(flow, board, new, new_slope)


@leaf
def _complete(flow: Flow, board: _Board) -> None:
    """The summing nodes, which no unit reads. Behind a failed op-amp, one is a plain divider."""
    for node in flow.means:
        board.volts[node] = board.amps[node] / board.total[node]
    for unit in range(len(flow.kind)):
        kind, inlet = flow.kind[unit], flow.inlet[unit]
        if kind == SUMMER or (kind == INTEGRATOR and not board.scale[unit]):
            board.volts[inlet] = board.amps[inlet] / board.total[inlet]
        elif kind == INTEGRATOR:
            board.volts[inlet] = board.base[unit]
