"""The implicit sweep solver: Newton's method on the nodal equations, from pattern to pattern."""

import numpy as np

from hopwire.arrays import Floats
from hopwire.engines.fast.arrays import Indices
from hopwire.engines.fast.newton import converge, new_workspace, read_states, set_sources
from hopwire.engines.fast.nodal import NodalSystem, NodalValues
from hopwire.jit import compiled

_WITHIN_VOLTS = 1e-4
_ITERATIONS = 12
_MAX_PSEUDO_STEPS = 3000
_FIRST_RATE, _LAST_RATE = 1e5, 1e3
"""In 1/s. Pseudo-time steps begin at 10 µs or less, and give way to DC once they pass 1 ms."""
_SHORTENING, _LENGTHENING = 10, 2


@compiled
def solve_dc(
    system: NodalSystem, values: NodalValues, inputs: Indices, patterns: Floats, volts: Floats
) -> bool:
    """Put one board's node voltages for each pattern in `volts`, and tell whether that succeeded.

    `inputs` are the nodes whose sources the patterns multiply. Where a jump from one pattern to the
    next is too far for Newton's method, steps in pseudo-time lead the amplifiers there.
    """
    work, size = new_workspace(system, values, 0), len(system.pattern.order)
    y, within = np.zeros(size), np.full(size, _WITHIN_VOLTS)
    state = np.empty(len(system.states.plus))
    set_sources(system, work, 0.0, y)
    amplitudes = y[inputs]
    for pattern in range(len(patterns)):
        y[inputs] = amplitudes * patterns[pattern]
        rate = 0.0
        for _ in range(_MAX_PSEUDO_STEPS):
            read_states(system.states, y, state)
            tried = y.copy()
            if not converge(system, work, tried, rate, -rate * state, within, _ITERATIONS):
                rate = max(_SHORTENING * rate, _FIRST_RATE)
                continue
            y = tried
            if rate == 0:
                break
            rate = rate / _LENGTHENING if rate > _LAST_RATE else 0.0
        else:
            return False
        volts[pattern] = y[: system.nodes]
    return True
