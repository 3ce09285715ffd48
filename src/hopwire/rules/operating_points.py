"""The states of a Hopfield circuit that its stability is judged from, and the runs to them."""

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.hopfield.circuit import HopfieldCircuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.roles import Role
from hopwire.devices.stray import Strays
from hopwire.engines.solve import solve
from hopwire.netlist.analysis import Sweep
from hopwire.netlist.waveforms import Status, Waveforms

_SLOWDOWNS = (1, 10, 100)
"""The answer is sought with these multiples of τ in turn."""
_MAX_STEPS = 25_000
"""A run gets as many steps to stop ringing as any other on the fast engine does."""
_RAIL_FACTOR = 100
"""Rails that are this many times as far apart clip no stage."""
_SHORT_OHMS = 1.0
"""This holds a capacitor empty on a board that has no reset."""


def volts_at_answer(circuit: HopfieldCircuit) -> Floats | None:
    """Return where the nodes come to rest, with slower capacitors if they need them.

    Strays are left out, since they move no operating point, and can keep a stage from resting.
    """
    bare = circuit.with_parts(Strays.empty())
    tau = max(circuit.time_constant, circuit.sizing.loop.limit_at_start())
    for slowdown in _SLOWDOWNS:
        run = fast_run(bare, slowdown * tau)
        if run and run.status is Status.SETTLED:
            return np.array(run.volts[-1])
    return None


def volts_in_reset(circuit: HopfieldCircuit) -> Floats | None:
    """Return where the nodes are while the timing capacitors are held empty."""
    netlist, timing = circuit.netlist, circuit.timing_capacitors
    if not circuit.release:
        held = netlist.resistors.extended(
            role=Role.RESET, a=timing.a, b=timing.b, value=_SHORT_OHMS
        )
        netlist = netlist.with_parts(held)
    analysis = Sweep(outputs=circuit.outputs, full_scale=circuit.v_ref)
    dc = solve(netlist, circuit.stimulus, analysis, "fast")
    return np.array(dc.volts[0]) if dc.status is Status.SETTLED else None


def without_clipping(circuit: HopfieldCircuit) -> HopfieldCircuit:
    """Put the rails and the current limits out of reach.

    The summers of a large bus clip at the start, which hides the loops that they close soon after.
    """
    sources, rails = circuit.sources, circuit.sources.rows(Role.SUPPLY)
    raised = sources.changed(rails, value=_RAIL_FACTOR * sources.value[rails])
    return circuit.with_parts(raised, circuit.netlist.without_limits("current_limit").amplifiers)


def fast_run(circuit: HopfieldCircuit, tau: float) -> Waveforms | None:
    """Run a circuit's full equations with another τ, on the fast engine, which may give up."""
    from hopwire.engines.fast import transient  # Numba is slow to import

    retimed = circuit.with_time_constant(tau)
    netlist, stimulus, analysis = retimed.netlist, retimed.stimulus, retimed.analysis(Simulation())
    return transient.solve(netlist, stimulus, analysis, [], fine=True, max_steps=_MAX_STEPS)
