"""One implicit step: the nodal equations, and Newton's method on their sparse factors."""

from math import exp
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.engines.fast.kernel import span
from hopwire.engines.fast.nodal import OPAMP, SIGMOID, TRANSFER, Equations, Factors
from hopwire.engines.fast.transfer import transfer
from hopwire.jit import leaf
from hopwire.netlists.subcircuits import CLAMP_VOLTS, OUTPUT_FARADS

_FIRM = 1e6
"""The siemens behind an ideal or a stuck output."""
_FLAT = 1e-3
"""A gain under this is left out of the Jacobian, so a saturated neuron costs no fill."""


class Board(NamedTuple):
    """One board's values, and room to work. `siemens` and `level` are for each branch."""

    siemens: Floats
    level: Floats
    farads: Floats
    offset: Floats
    held: Floats
    linear: Floats
    """The Jacobian of the resistors and switches."""
    factored: Floats
    unwanted: Floats
    """Takes the derivatives while the last factors are still good."""
    residual: Floats
    work: Floats


@leaf
def converge(
    system: Equations,
    board: Board,
    y: Floats,
    rate: float,
    past: Floats,
    within: Floats,
    tries: int,
) -> int:
    """Solve for `y`, where dy/dt is `rate`·y + `past`. Gives the iterations, or 0 on failure."""
    order, change, crossed = system.factors.order, board.work, True
    for iteration in range(1, tries + 1):
        fresh = crossed or iteration > 2
        if fresh:
            for slot in range(len(board.linear)):
                board.factored[slot] = board.linear[slot]
        _load(system, board, y, rate, past, board.factored if fresh else board.unwanted)
        if fresh:
            _factor(system.factors, board.factored, change)
        for k in range(len(y)):
            change[order[k]] = board.residual[k]
        _substitute(system.factors, board.factored, change)
        crossed, far = _crosses_a_rail(system, y, change), False
        for k in range(len(y)):
            y[k] -= change[order[k]]
            far |= not abs(change[order[k]]) <= within[k]
        if not (crossed or far):
            return iteration
        keep_within_rails(system, y)
    return 0


@leaf
def keep_within_rails(system: Equations, y: Floats) -> None:
    """No inner node can be further out than its clamp allows."""
    for k in range(len(system.kind)):
        if system.kind[k] == OPAMP:
            low, high = _rails(system, k, y)
            inner = system.pins[k, 5]
            y[inner] = min(
                max(y[inner], min(low, high) - CLAMP_VOLTS), max(low, high) + CLAMP_VOLTS
            )


@leaf
def _rails(system: Equations, k: int, y: Floats) -> tuple[float, float]:
    return y[system.pins[k, 3]] + system.model[k, 6], y[system.pins[k, 2]] - system.model[k, 5]


@leaf
def _crosses_a_rail(system: Equations, y: Floats, change: Floats) -> bool:
    for k in range(len(system.kind)):
        if system.kind[k] == OPAMP:
            low, high = _rails(system, k, y)
            old = y[system.pins[k, 5]]
            new = old - change[system.factors.order[system.pins[k, 5]]]
            if (low <= old <= high) != (low <= new <= high) and abs(new - old) > 1e-6:
                return True
    return False


@leaf
def _load(
    system: Equations, board: Board, y: Floats, rate: float, past: Floats, matrix: Floats
) -> None:
    """The current that leaves each node. What is not linear adds its derivatives to `matrix`."""
    residual, a, b = board.residual, system.a, system.b
    residual[:] = 0
    for k in range(len(board.siemens)):
        current = board.siemens[k] * (y[a[k]] - y[b[k]] - board.level[k])
        residual[a[k]] += current
        residual[b[k]] -= current
    for k in range(len(board.siemens), len(a)):
        farads = board.farads[k - len(board.siemens)]
        current = farads * (rate * (y[a[k]] - y[b[k]]) + past[a[k]] - past[b[k]])
        residual[a[k]] += current
        residual[b[k]] -= current
        stamp(matrix, system, k, farads * rate)

    pins, model, slots = system.pins, system.model, system.amplifier_slots
    for k in range(len(system.kind)):
        plus, minus, out, inner = pins[k, 0], pins[k, 1], pins[k, 4], pins[k, 5]
        drive = y[plus] + board.offset[k] - y[minus]
        if system.kind[k] == OPAMP and np.isnan(board.held[k]):
            gain, omega, slew = model[k, 0], model[k, 1], model[k, 2]
            ohms, limit, clamp = model[k, 3], model[k, 4], slew / CLAMP_VOLTS
            low, high = _rails(system, k, y)
            x = y[inner]
            pushed, loaded = _tanh(omega / slew * drive), _tanh((x - y[out]) / (ohms * limit))
            beyond, clamps = max(x - high, 0) - max(low - x, 0), int(x > high) + int(x < low)
            residual[inner] = (
                rate * x + past[inner] + omega / gain * x + clamp * beyond - slew * pushed
            )
            residual[out] += OUTPUT_FARADS * (rate * y[out] + past[out]) - limit * loaded
            residual[plus] += model[k, 7]
            residual[minus] += model[k, 7]
            slope, conductance = omega * (1 - pushed**2) * (clamps == 0), (1 - loaded**2) / ohms
            matrix[slots[k, 2]] += rate + omega / gain + clamp * clamps
            matrix[slots[k, 3]] -= conductance
            matrix[slots[k, 4]] += conductance + OUTPUT_FARADS * rate
        else:
            wanted, slope = _ideal(system, board, k, drive)
            residual[out] += _FIRM * (y[out] - wanted)
            slope *= _FIRM
            matrix[slots[k, 4]] += _FIRM
            matrix[slots[k, 2]] += 1
        matrix[slots[k, 0]] -= slope
        matrix[slots[k, 1]] += slope
    residual[0] = 0
    for node in system.source:
        residual[node] = 0


@leaf
def _ideal(system: Equations, board: Board, k: int, drive: float) -> tuple[float, float]:
    gain, threshold, swing = system.model[k, 0], system.model[k, 1], system.model[k, 2]
    if not np.isnan(board.held[k]):
        return board.held[k], 0.0
    if system.kind[k] == TRANSFER:
        return transfer(system.model[k], drive)
    if system.kind[k] != SIGMOID:
        return gain * drive, gain
    share = 1 / (1 + exp(min(-4 * gain / swing * (drive - threshold), 50)))
    slope = 4 * gain * share * (1 - share)
    return swing * share, slope * (abs(slope) > _FLAT)


@leaf
def _tanh(x: float) -> float:
    """Most arguments are small, and there a Padé form is right to 1e-9."""
    return (
        x * (15 + x * x) / (15 + 6 * x * x) if abs(x) < 0.15 else 1 - 2 / (exp(min(2 * x, 50)) + 1)
    )


@leaf
def stamp(matrix: Floats, system: Equations, branch: int, siemens: float) -> None:
    """Add a conductance."""
    for corner, sign in enumerate((1.0, -1.0, -1.0, 1.0)):
        matrix[system.branch_slots[branch, corner]] += sign * siemens


@leaf
def _factor(factors: Factors, matrix: Floats, column: Floats) -> None:
    """Left-looking LU in place, skipping zeros. Each column ends up divided by its pivot."""
    first, diagonal, rows = factors.first, factors.diagonal, factors.rows
    for j in range(len(diagonal)):
        if first[j] < diagonal[j]:
            for slot in span(first[j], first[j + 1]):
                column[rows[slot]] = matrix[slot]
            for slot in span(first[j], diagonal[j]):
                k = rows[slot]
                above = column[k]
                if not above:
                    continue
                start, stop = diagonal[k] + 1, first[k + 1]
                if stop - start == len(diagonal) - 1 - k:  # full, so it needs no indices
                    rest, below = column[k + 1 :], matrix[start:stop]
                    for i in range(len(below)):
                        rest[i] -= below[i] * above
                else:
                    for entry in span(start, stop):
                        column[rows[entry]] -= matrix[entry] * above
            for slot in span(first[j], first[j + 1]):
                matrix[slot] = column[rows[slot]]
        pivot = 1 / matrix[diagonal[j]]
        for slot in span(first[j], first[j + 1]):
            matrix[slot] *= pivot
        matrix[diagonal[j]] = pivot


@leaf
def _substitute(factors: Factors, matrix: Floats, x: Floats) -> None:
    sweep = factors.sweep
    for k in range(len(sweep)):
        x[sweep[k, 1]] -= matrix[sweep[k, 0]] * x[sweep[k, 2]]
    for j in range(len(x)):
        x[j] *= matrix[factors.diagonal[j]]
