"""A circuit without loops, at rest, for many patterns at once."""

import numpy as np

from hopwire.arrays import Bools, Floats
from hopwire.circuits.currents import NEAR_LIMIT
from hopwire.engines.fast.implicit import prepared, switch
from hopwire.engines.fast.kernel import Indices, Values, row, span
from hopwire.engines.fast.newton import converge
from hopwire.engines.fast.nodal import Equations
from hopwire.engines.fast.signal_flow import INVERTER, OPAMP, SOURCE, TRANSFER, Flow
from hopwire.engines.fast.transfer import transfer
from hopwire.jit import compiled, leaf

_WITHIN_VOLTS = 1e-4


@compiled
def flow_through(
    flow: Flow, values: Values, inputs: Floats, watched: Indices, found: Floats, sound: Bools
) -> None:
    """Work out each amplifier in turn, and put the `watched` nodes of each board in `found`.

    That takes every op-amp to be a firm source. A board is not `sound` if one then nears its limit.
    """
    volts, amps = np.zeros((flow.nodes, inputs.shape[1])), np.empty((flow.nodes, inputs.shape[1]))
    for board in range(len(found)):
        siemens = 1 / row(values.ohms, board)[flow.resistor]
        total, amps[:] = np.bincount(flow.target.astype(np.int64), siemens, flow.nodes) * 1.0, 0
        for unit in range(len(flow.kind)):
            out = volts[flow.node[unit]]
            _drive(flow, values, board, unit, siemens, total, inputs, volts, amps)
            for edge in span(flow.first[unit], flow.first[unit + 1]):
                into, conductance = amps[flow.target[edge]], siemens[edge]
                for k in range(len(out)):
                    into[k] += conductance * out[k]
        for node in np.flatnonzero(total):
            volts[node] = amps[node] / total[node]
        sound[board] = _within_limits(flow, siemens, volts, amps[0])
        for column, node in enumerate(watched):
            found[board, :, column] = volts[node]


@compiled
def _drive(
    flow: Flow,
    values: Values,
    board: int,
    unit: int,
    siemens: Floats,
    total: Floats,
    inputs: Floats,
    volts: Floats,
    amps: Floats,
) -> None:
    kind, part, inlet, model = flow.kind[unit], flow.part[unit], flow.inlet[unit], flow.model[unit]
    out = volts[flow.node[unit]]
    if kind == SOURCE:  # the inputs are the last sources
        first = values.volts.shape[1] - len(inputs)
        out[:] = row(values.volts, board)[part]
        if part >= first:
            out *= inputs[part - first]
        return
    held, offset = row(values.held, board)[part], row(values.offset, board)[part]
    if not np.isnan(held):
        out[:] = held
    elif kind == INVERTER:
        out[:] = -offset - volts[inlet]
    elif kind == TRANSFER:
        for k, sum_volts in enumerate(volts[inlet]):
            out[k] = transfer(model, sum_volts + offset)[0]
    else:
        feedback, load = total[inlet] / model[0], 0.0
        for edge in span(flow.first[unit], flow.first[unit + 1]):
            feedback += siemens[edge] * (flow.target[edge] == inlet)
            load += siemens[edge] * (siemens[edge] * model[3] < 0.1)
        high, low = np.inf, -np.inf
        if kind == OPAMP:  # at a rail, its output resistance shows
            high = (volts[flow.rails[unit, 0], 0] - model[5]) / (1 + model[3] * load)
            low = (volts[flow.rails[unit, 1], 0] + model[6]) / (1 + model[3] * load)
        for k, current in enumerate(amps[inlet]):
            out[k] = min(max((total[inlet] * offset + model[7] - current) / feedback, low), high)


@leaf
def _within_limits(flow: Flow, siemens: Floats, volts: Floats, current: Floats) -> bool:
    for unit in range(len(flow.kind)):
        if flow.kind[unit] == OPAMP:
            out, current[:] = volts[flow.node[unit]], 0
            for edge in span(flow.first[unit], flow.first[unit + 1]):
                far, conductance = volts[flow.target[edge]], siemens[edge]
                for k in range(len(out)):
                    current[k] += conductance * (out[k] - far[k])
            for amps in current:
                if abs(amps) > NEAR_LIMIT * flow.model[unit, 4]:
                    return False
    return True


@compiled
def balance(
    system: Equations, values: Values, inputs: Floats, nodes: Indices, found: Floats
) -> bool:
    """Newton's method on the nodal equations, from each pattern to the next. Gives its success.

    Where a jump is too far for it, steps in time lead the op-amps there.
    """
    board, size = prepared(system, values, 0), len(system.factors.order)
    y, within = np.zeros(size), np.full(size, _WITHIN_VOLTS)
    switch(system, values, 0, board, 0.0, y)
    gains = y[nodes]
    for pattern in range(len(found)):
        y[nodes], rate = gains * inputs[:, pattern], 0.0
        for _ in range(3000):
            tried = y.copy()
            if not converge(system, board, tried, rate, -rate * y, within, 12):
                rate = max(10 * rate, 1e5)
            elif rate:
                y, rate = tried, rate / 2 * (rate > 1e3)
            else:
                y = tried
                break
        else:
            return False
        found[pattern] = y[: system.nodes]
    return True
