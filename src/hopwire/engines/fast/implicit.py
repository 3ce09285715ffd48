"""Second-order backward differences with a variable step, on the nodal equations."""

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
)
from hopwire.engines.fast.newton import Board, converge, keep_within_rails, stamp
from hopwire.engines.fast.nodal import OPAMP, Equations
from hopwire.jit import compiled, leaf

_OPEN_SWITCH = 1e-11
_WHILE_RESET = 30
"""Only where a reset ends matters, and not the way there."""
_INNER_UNIT = 2.0
"""The error allowed on an op-amp's inner node, in V_ref times the tolerance."""


@compiled
def solve(system: Equations, values: Values, goal: Goal, boards: Ints, ends: Ends) -> Floats:
    """Run some boards, and fill in their `ends`. Gives the record of the last."""
    record: Floats = np.empty((64, system.nodes + 1))
    count = 0
    for index in boards:
        code, record, count = _run(system, values, index, goal, record)
        ends.code[index] = code
        if code == SETTLED:
            finish(record[:count], goal, system.a, system.b, row(values.ohms, index), ends, index)
    return record[:count]


@compiled
def _run(
    system: Equations, values: Values, index: int, goal: Goal, record: Floats
) -> tuple[int, Floats, int]:
    board, size = prepared(system, values, index), len(system.factors.order)
    branches = len(board.siemens)
    y, y1, y2, new = np.zeros(size), np.zeros(size), np.zeros(size), np.empty(size)
    guess, past = np.empty(size), np.empty(size)
    within = np.full(size, goal.tolerance * goal.v_ref)
    for k, volts in enumerate(row(values.start, index)):
        y[system.a[branches + k]] = volts

    time, count, step, h1, h2, known = 0.0, 0, 0.0, 1.0, 1.0, 0
    for stop in goal.breaks:
        if switch(system, values, index, board, (time + stop) / 2, y) or not time:
            # Nothing from before a jump predicts what follows it.
            step, known = goal.first_step / 100, 0
        tolerance = goal.tolerance * (_WHILE_RESET if stop <= goal.release else 1)
        while time < stop:
            step = min(step, goal.breaks[-1] / 8)
            h = stop - time if time + 1.1 * step > stop else step
            ratio = h / h1 * (known > 1)
            rate = (1 + 2 * ratio) / (1 + ratio) / h
            line, curve = h / h1 * (known > 1), h * (h + h1) / (h1 + h2) * (known > 2)
            for k in range(size):
                past[k] = (ratio**2 / (1 + ratio) * y1[k] - (1 + ratio) * y[k]) / h
                bend = (y[k] - y1[k]) / h1 - (y1[k] - y2[k]) / h2
                guess[k] = y[k] + line * (y[k] - y1[k]) + curve * bend
            keep_within_rails(system, guess)
            for k in range(size):
                new[k] = guess[k]
            for k in range(branches, len(system.a)):
                within[system.a[k]] = tolerance * (goal.state_unit + abs(y[system.a[k]]))
            error = np.inf
            if converge(system, board, new, rate, past, within, 8 if known else 60):
                share = h / (h + h1 + h2) * (known > 2)
                error = share * _error(system, goal, new, guess, branches) / tolerance
            step = h * min(2.5, max(0.85 / np.cbrt(error + 1e-10), 0.2))
            if not error <= 1:
                if not step > 1e-7 * goal.first_step:
                    return FAILED, record, count
                continue
            time = stop if h == stop - time else time + h
            y, y1, y2, new, h1, h2, known = new, y, y1, y2, h, h1, known + 1
            record, count = recorded(record, count, time, y), count + 1
            if count > goal.max_steps:
                return OUT_OF_STEPS, record, count
    return SETTLED, record, count


@compiled
def prepared(system: Equations, values: Values, index: int) -> Board:
    """One board's values, and room to work. `switch` completes them."""
    size, slots = len(system.factors.order), len(system.factors.rows) + 1
    ohms, farads = row(values.ohms, index), row(values.farads, index)
    siemens, level = np.zeros(len(system.a) - len(farads)), np.zeros(len(system.a) - len(farads))
    siemens[: len(ohms)], level[len(ohms) :] = 1 / ohms, row(values.level, index)
    offset, held = row(values.offset, index), row(values.held, index)
    matrices, vectors = np.zeros((3, slots)), np.empty((2, size))
    return Board(
        siemens,
        level,
        farads,
        offset,
        held,
        matrices[0],
        matrices[1],
        matrices[2],
        vectors[0],
        vectors[1],
    )


@compiled
def switch(
    system: Equations, values: Values, index: int, board: Board, time: float, y: Floats
) -> bool:
    """Set the sources and switches as they are at `time`. Gives whether any has changed."""
    volts = row(values.volts, index) * ((system.on <= time) & (time < system.off))
    changed = bool((y[system.source] != volts).any())
    y[system.source] = volts
    switches = volts[system.control] / row(values.switch_ohms, index) + _OPEN_SWITCH
    board.siemens[len(board.siemens) - len(switches) :] = switches
    board.linear[:] = 0
    for branch, siemens in enumerate(board.siemens):
        stamp(board.linear, system, branch, siemens)
    factors = system.factors
    board.linear[factors.diagonal[factors.order[0]]] = 1
    board.linear[factors.diagonal[factors.order[system.source]]] = 1
    return changed


@leaf
def _error(system: Equations, goal: Goal, new: Floats, guess: Floats, branches: int) -> float:
    """How far the step fell from its prediction, on the capacitors and inside the op-amps."""
    worst = 0.0
    for k in range(branches, len(system.a)):
        a, b = system.a[k], system.b[k]
        volts = new[a] - new[b]
        worst = max(worst, abs(volts - guess[a] + guess[b]) / (goal.state_unit + abs(volts)))
    for k in range(len(system.kind)):
        if system.kind[k] == OPAMP:
            inner = system.pins[k, 5]
            worst = max(worst, abs(new[inner] - guess[inner]) / (_INNER_UNIT * goal.v_ref))
    return worst
