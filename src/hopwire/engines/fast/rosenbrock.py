"""One linearly implicit step of a signal flow, for a board on which few neurons are still active.

Late in a run most outputs are saturated, and the Jacobian is its diagonal and a few columns. A
small dense matrix then gives the step of Shampine and Reichelt's `ode23s` (1997). That is stable
at any length, and keeps its order although the Jacobian leaves out what undriven nodes pass on.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.engines.fast.arrays import span
from hopwire.engines.fast.chebyshev import Solution
from hopwire.engines.fast.gains import Gains
from hopwire.engines.fast.lane_arrays import LaneArray, by_lane, lane_zeros
from hopwire.engines.fast.lanes import Lanes, Mask, in_lane, lane_count
from hopwire.engines.fast.signal_flow import CAPACITOR, Flow
from hopwire.engines.fast.slopes import Storage, slopes
from hopwire.engines.fast.units import Units
from hopwire.jit import inlined, leaf, subroutine

MAX_ACTIVE = 64
"""With more columns than this, the explicit step is the quicker."""

_D, _E32 = 1 / (2 + sqrt(2)), 6 + sqrt(2)
"""The method's constants, by the paper's names."""


class Linearisation(NamedTuple):
    """The matrix W = 1 − h·d·J of each lane. The first axis of the plain arrays is of lanes."""

    actives: Ints
    active: Ints
    """How many states have a column, and which."""
    columns: Floats
    """Those of h·d·J, without what each capacitor does to itself directly."""
    diagonal: Floats
    """The reciprocals of that of W."""
    factors: Floats
    """The LU factors of W among the active states, with the reciprocals of the pivots."""
    pivot_rows: Ints
    """The active state of each of their rows."""
    small: Floats
    waiting_units: Ints
    waiting_volts: Floats
    """These three are room to work."""
    k1: LaneArray
    k2: LaneArray
    k3: LaneArray


@subroutine
def new_linearisation(flow: Flow, zero: Lanes) -> Linearisation:
    """Return room for the matrices of as many lanes as `zero` has."""
    lanes, most = lane_count(zero), min(MAX_ACTIVE, flow.states) + 1
    return Linearisation(
        actives=np.zeros(lanes, np.int64),
        active=np.zeros((lanes, most), np.int64),
        columns=np.zeros((lanes, most, flow.states)),
        diagonal=np.zeros((lanes, flow.states)),
        factors=np.zeros((lanes, most, most)),
        pivot_rows=np.zeros((lanes, most), np.int64),
        small=np.zeros(most),
        waiting_units=np.zeros(len(flow.kind) + len(flow.target), np.int64),
        waiting_volts=np.zeros(len(flow.kind) + len(flow.target)),
        k1=lane_zeros(flow.states, zero),
        k2=lane_zeros(flow.states, zero),
        k3=lane_zeros(flow.states, zero),
    )


@leaf
def linearise(
    flow: Flow,
    units: Units,
    storage: Storage,
    gains: Gains,
    w: Linearisation,
    h: float,
    most: int,
    lane: int,
) -> bool:
    """Factor a lane's W, and tell whether it is fit for use and has at `most` that many columns."""
    per_farad, count = by_lane(storage.per_farad), 0
    for state in range(flow.states):
        if _has_effect(flow, gains, state, lane):
            if count == most:
                return False
            w.active[lane, count] = state
            count += 1
    w.actives[lane] = count

    for state in range(flow.states):
        siemens = _own_siemens(flow, units, gains, state, lane)
        w.diagonal[lane, state] = 1 / (1 + h * _D * siemens * per_farad[state, lane])
    for place in range(count):
        column = w.columns[lane, place]
        _follow(flow, units, gains, w, w.active[lane, place], lane, column)
        for k in range(flow.states):
            column[k] *= h * _D * per_farad[k, lane]
    return _factor(w, lane)


@inlined
def _has_effect(flow: Flow, gains: Gains, state: int, lane: int) -> bool:
    """Tell whether a small change of a state gets past the units that it goes to."""
    found = False
    for place in span(flow.first_reader[state], flow.first_reader[state + 1]):
        found |= by_lane(gains.per_volt)[flow.reader[place], lane] != 0
    for edge in span(flow.first[state], flow.first[state + 1]):
        fed = flow.unit_fed[flow.target[edge]]
        found |= fed != state and (fed < flow.states or by_lane(gains.per_amp)[fed, lane] != 0)
    return found


@inlined
def _own_siemens(flow: Flow, units: Units, gains: Gains, state: int, lane: int) -> float:
    """Return what discharges a capacitor directly, which for an integrator includes its leak."""
    siemens = by_lane(gains.own_siemens)[state, lane]
    for edge in span(flow.first[state], flow.first[state + 1]):
        if flow.target[edge] == flow.inlet[state]:
            siemens += by_lane(units.siemens)[edge, lane] * by_lane(gains.per_volt)[state, lane]
    return float(siemens)


@leaf
def _follow(
    flow: Flow, units: Units, gains: Gains, w: Linearisation, state: int, lane: int, amps: Floats
) -> None:
    """Follow one volt on a capacitor along every path, to the `amps` that charge each capacitor."""
    for k in range(len(amps)):
        amps[k] = 0.0
    per_volt, per_amp, siemens = (
        by_lane(gains.per_volt),
        by_lane(gains.per_amp),
        by_lane(units.siemens),
    )
    w.waiting_units[0], w.waiting_volts[0], waiting = state, per_volt[state, lane], 1
    while waiting:
        waiting -= 1
        unit, volts = w.waiting_units[waiting], w.waiting_volts[waiting]
        if not volts:
            continue
        for place in span(flow.first_reader[unit], flow.first_reader[unit + 1]):
            reader = w.waiting_units[waiting] = flow.reader[place]
            w.waiting_volts[waiting] = volts * per_volt[reader, lane]
            waiting += 1
        for edge in span(flow.first[unit], flow.first[unit + 1]):
            fed, current = flow.unit_fed[flow.target[edge]], volts * siemens[edge, lane]
            if fed == unit:  # its feedback is part of its gain, or of the diagonal
                continue
            if fed < flow.states:
                amps[fed] += current if flow.kind[fed] == CAPACITOR else -current
            else:
                w.waiting_units[waiting], w.waiting_volts[waiting] = (
                    fed,
                    current * per_amp[fed, lane],
                )
                waiting += 1


@leaf
def _factor(w: Linearisation, lane: int) -> bool:
    """Factor W among the active states, each row over its diagonal part, with partial pivoting.

    The result is False if its determinant is negative. That comes of a mode which grows within the
    step, and which this method would damp.
    """
    count, rows, a = w.actives[lane], w.pivot_rows[lane], w.factors[lane]
    for row in range(count):
        rows[row] = w.active[lane, row]
        for column in range(count):
            a[row, column] = -w.columns[lane, column, rows[row]] * w.diagonal[lane, rows[row]]
        a[row, row] += 1

    sign = 1.0
    for k in range(count):
        best = k
        for row in range(k + 1, count):
            if abs(a[row, k]) > abs(a[best, k]):
                best = row
        if best != k:
            sign, rows[k], rows[best] = -sign, rows[best], rows[k]
            for column in range(count):
                a[k, column], a[best, column] = a[best, column], a[k, column]
        sign, a[k, k] = sign * np.sign(a[k, k]), 1 / a[k, k]
        for row in range(k + 1, count):
            if a[row, k]:
                multiple = a[row, k] = a[row, k] * a[k, k]
                for column in span(k + 1, count):
                    a[row, column] -= multiple * a[k, column]
    return sign > 0


@leaf
def _solve(w: Linearisation, vectors: LaneArray, wanted: Mask) -> None:
    """Multiply the vector in each of some lanes by the inverse of its W."""
    x, small = by_lane(vectors), w.small
    for lane in range(len(w.actives)):
        if not in_lane(wanted, lane):
            continue
        count, rows, a = w.actives[lane], w.pivot_rows[lane], w.factors[lane]
        for row in range(count):
            total = x[rows[row], lane] * w.diagonal[lane, rows[row]]
            for column in range(row):
                total -= a[row, column] * small[column]
            small[row] = total
        for row in range(count - 1, -1, -1):
            total = small[row]
            for column in span(row + 1, count):
                total -= a[row, column] * small[column]
            small[row] = total * a[row, row]

        # The column after the last is free to gather what the active states do to all.
        effect = w.columns[lane, count]
        for k in range(len(effect)):
            effect[k] = x[k, lane]
        for column in range(count):
            entries, weight = w.columns[lane, column], small[column]
            for k in range(len(effect)):
                effect[k] += entries[k] * weight
        for k in range(len(effect)):
            x[k, lane] = effect[k] * w.diagonal[lane, k]


@leaf
def take_implicit_step(
    flow: Flow,
    units: Units,
    storage: Storage,
    w: Linearisation,
    solution: Solution,
    h: Lanes,
    wanted: Mask,
) -> None:
    """Fill in the new states, their slopes and their errors, in lanes that have been linearised."""
    state, slope, new, new_slope, error = solution
    k1, k2, k3, middle_slope = w.k1, w.k2, w.k3, error
    for k in range(len(state)):
        k1[k] = slope[k]
    _solve(w, k1, wanted)
    for k in range(len(state)):
        new[k] = state[k] + 0.5 * h * k1[k]
    slopes(flow, units, storage, new, middle_slope, wanted)

    for k in range(len(state)):
        k2[k] = middle_slope[k] - k1[k]
    _solve(w, k2, wanted)
    for k in range(len(state)):
        k2[k] += k1[k]
        new[k] = state[k] + h * k2[k]
    slopes(flow, units, storage, new, new_slope, wanted)

    for k in range(len(state)):
        k3[k] = new_slope[k] - _E32 * (k2[k] - middle_slope[k]) - 2 * (k1[k] - slope[k])
    _solve(w, k3, wanted)
    for k in range(len(state)):
        error[k] = h * (1 / 6) * (k1[k] - 2 * k2[k] + k3[k])
