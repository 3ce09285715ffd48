"""The implicit sweep solver: Newton's method on the nodal equations, from pattern to pattern."""

from hopwire.arrays import Floats
from hopwire.engines.fast.lane_arrays import lane_zeros
from hopwire.engines.fast.newton import Workspace, iterate, load_board, new_workspace, set_sources
from hopwire.engines.fast.nodal import NodalSystem, NodalValues
from hopwire.jit import compiled, leaf

_WITHIN_VOLTS = 1e-4
_ITERATIONS = 12
_MAX_PSEUDO_STEPS = 3000
_FIRST_RATE, _LAST_RATE = 1e5, 1e3
"""In 1/s. Pseudo-time steps begin at 10 µs or less, and give way to DC once they pass 1 ms."""
_SHORTENING, _LENGTHENING = 10, 2


@compiled
def solve_dc(system: NodalSystem, values: NodalValues, source_volts: Floats, volts: Floats) -> bool:
    """Put one board's node voltages for each row of `source_volts` in `volts`, if that succeeds.

    Where a jump from one pattern to the next is too far for Newton's method, steps in pseudo-time
    lead the amplifiers there.
    """
    work, states, size = new_workspace(system, 0.0), system.states, len(system.pattern.order)
    load_board(system, values, 0, work, 0)
    y, tried = lane_zeros(size, 0.0), lane_zeros(size, 0.0)
    for k in range(size):
        work.per_allowed[k] = 1 / _WITHIN_VOLTS
    for pattern in range(len(source_volts)):
        set_sources(system, source_volts[pattern], y, 0)
        rate = 0.0
        for _ in range(_MAX_PSEUDO_STEPS):
            for k in range(len(work.past)):
                work.past[k] = -rate * (y[states.plus[k]] - y[states.minus[k]])
            for k in range(size):
                tried[k] = y[k]
            if not _converge(system, work, tried, rate):
                rate = max(_SHORTENING * rate, _FIRST_RATE)
                continue
            y, tried = tried, y
            if rate == 0:
                break
            rate = rate / _LENGTHENING if rate > _LAST_RATE else 0.0
        else:
            return False
        for node in range(system.nodes):
            volts[pattern, node] = y[node]
    return True


@leaf
def _converge(system: NodalSystem, work: Workspace, y: Floats, rate: float) -> bool:
    for _ in range(_ITERATIONS):  # noqa: SIM110  (compiled code has no `any`)
        if iterate(system, work, y, rate) <= 1:
            return True
    return False
