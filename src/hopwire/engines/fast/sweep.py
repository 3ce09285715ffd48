"""A sweep over patterns on the fast engine: of one board with every node, or of a batch."""

from dataclasses import replace

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.equations import Accuracy
from hopwire.devices.parts import GROUND
from hopwire.devices.stray import Strays
from hopwire.engines.fast import feed_forward
from hopwire.engines.fast.arrays import by_board, floats, indices
from hopwire.engines.fast.dc import solve_dc
from hopwire.engines.fast.feed_forward import SweepGoal, SweepOutcomes
from hopwire.engines.fast.nodal import nodal_equations
from hopwire.engines.fast.signal_flow import IN_A_SWEEP, signal_flow
from hopwire.netlist.analysis import Analysis
from hopwire.netlist.currents import Loads
from hopwire.netlist.endings import Endings, Run
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus
from hopwire.netlist.waveforms import Attempt, Status, Waveforms

_ALLOWED_ERROR = 1e-3
"""Of a clipped op-amp's output, as a share of the full scale."""


def solve(
    netlist: Netlist, stimulus: Stimulus, analysis: Analysis, failed: list[Attempt]
) -> Waveforms | None:
    """Solve with the first solver that can. If none can, list any attempts in `failed`."""
    patterns, every_node = len(stimulus.patterns), np.arange(len(netlist.nodes))
    outcomes = _feed_forward(netlist, stimulus, analysis, every_node, boards=1)
    if outcomes.accurate[0]:
        return _waveforms(netlist, outcomes.readings[0], Attempt("explicit", patterns))

    # The slew rate has no effect at DC, and its flat ends would stall Newton's method.
    relaxed, volts = netlist.without_limits("slew_rate"), outcomes.readings[0]
    accuracy = Accuracy(resolution=analysis.full_scale, full_scale=analysis.full_scale)
    equations = nodal_equations(relaxed, stimulus, accuracy)
    if equations:
        own = stimulus.volts_at(0.0, netlist.sources.volts)
        if solve_dc(*equations, floats(own * _multipliers(netlist, stimulus).T), volts):
            return _waveforms(netlist, volts, Attempt("implicit", patterns))
        failed.append(Attempt("implicit", patterns, "no convergence"))
    return None


def solve_together(
    netlist: Netlist, stimulus: Stimulus, analysis: Analysis, endings: Endings
) -> None:
    """Fill in the endings of those boards that the explicit solver can take."""
    outcomes = _feed_forward(netlist, stimulus, analysis, analysis.outputs, len(endings.runs))
    patterns = len(stimulus.patterns)
    run = Run(Status.SETTLED, "fast", (Attempt("explicit", patterns),), end=patterns)
    solved = np.flatnonzero(outcomes.accurate)
    for board in solved.tolist():
        endings.runs[board] = run
    endings.readings[solved] = outcomes.readings[solved]
    endings.volts[solved] = outcomes.last_volts[solved]
    for column, found in zip(endings.loads, outcomes.loads, strict=True):
        column[solved] = found[solved]


def _feed_forward(
    netlist: Netlist, stimulus: Stimulus, analysis: Analysis, watched: Ints, boards: int
) -> SweepOutcomes:
    patterns, shape = len(stimulus.patterns), (boards, len(netlist.nodes))
    outcomes = SweepOutcomes(
        accurate=np.zeros(boards, bool),
        readings=np.zeros((boards, patterns, len(watched))),
        last_volts=np.zeros(shape),
        loads=Loads._make(np.zeros(shape) for _ in Loads._fields),
    )
    netlist = netlist.with_parts(Strays.empty())  # they carry no steady current
    capacitors = netlist.capacitors
    is_decoupling = np.isin([capacitors.a, capacitors.b], [GROUND, *netlist.sources.node])
    if not is_decoupling.all() or stimulus.events:
        return outcomes
    netlist, stimulus = netlist.with_parts(Capacitors.empty()), replace(stimulus, initial={})
    found = signal_flow(netlist, stimulus, IN_A_SWEEP, optional=np.empty(0, int))
    if found and feed_forward.takes(found.flow):
        goal = SweepGoal(
            source_volts=by_board(netlist.sources.volts),
            multipliers=_multipliers(netlist, stimulus),
            watched=indices(watched),
            allowed_error=_ALLOWED_ERROR * analysis.full_scale,
        )
        taken = np.flatnonzero(np.broadcast_to(found.holds, boards))
        feed_forward.solve(found.flow, found.values, goal, taken, outcomes)
    return outcomes


def _multipliers(netlist: Netlist, stimulus: Stimulus) -> Floats:
    """Return what each source is multiplied by, with a column for each pattern."""
    multipliers = np.ones((len(netlist.sources), len(stimulus.patterns)))
    multipliers[stimulus.inputs] = stimulus.patterns.T
    return multipliers


def _waveforms(netlist: Netlist, volts: Floats, attempt: Attempt) -> Waveforms:
    volts.flags.writeable = False
    return Waveforms(
        nodes=netlist.nodes,
        time=np.arange(1.0, len(volts) + 1),
        volts=volts,
        status=Status.SETTLED,
        engine="fast",
        attempts=(attempt,),
    )
