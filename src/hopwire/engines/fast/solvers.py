"""The transient solvers that take a batch of boards, each set up for it."""

from collections.abc import Callable, Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.devices.equations import Accuracy
from hopwire.devices.roles import Role
from hopwire.engines.fast import explicit, implicit
from hopwire.engines.fast.goal import Goal, Outcomes
from hopwire.engines.fast.lanes import EIGHT_SINGLES, FOUR_DOUBLES, ONE_DOUBLE
from hopwire.engines.fast.nodal import nodal_equations
from hopwire.engines.fast.signal_flow import IN_A_TRANSIENT, signal_flow
from hopwire.engines.fast.switching import resets
from hopwire.netlist.analysis import Transient
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus

TOLERANCES = {"explicit": 1e-2, "implicit": 5e-3}
"""The error allowed in one step, as a share of the analysis's resolution.

With the first, the outputs of ideal circuits stay within 0.4% of their exact waveforms.
"""
_TOLERANCE_PER_DECIDING_SHARE = 0.02
"""The resolution is a quarter of full scale, so this is 200 times finer than the start noise."""
_TOLERANCE_WITH_A_BROKEN_STAGE = 2e-4
"""Such a stage may oscillate by itself, and the longer steps of the usual one would damp that."""
_USUAL_GAIN_OHMS = 500, 2e8
"""A gain-setting resistor outside this range is taken for a short or an open."""

_FINEST_TOLERANCE_IN_SINGLES = 1e-3
"""Single precision rounds ten thousand times finer than this."""
_WIDEST_SPAN_IN_SINGLES = 1e6
"""Beside a conductance this many times its size, one is still right to 6% in a Jacobian."""
_MOST_RESISTORS_IN_SINGLES = 1_500
"""Singles come only in lanes, which would slow a lone board that has a larger matrix."""
_MOST_VALUES_IN_LANES = 50_000
"""With more resistors or entries of a matrix, lanes would only crowd the processor's cache."""
_MOST_ENTRIES_IN_IDLE_LANES = 4_000
"""Up to here a lone board is as quick in lanes, so that no other code need be compiled for it."""
_ENTRIES_IN_A_MOMENT = 2_000_000
"""Boards whose matrices have this many entries in all take the implicit solver a few seconds."""


class Solver(NamedTuple):
    """A solver, with whether it `takes` each board and the `tolerance` of each, or of all."""

    name: str
    run: Callable[[Goal, Ints, Outcomes], list[Floats]]
    takes: Bools
    tolerance: Floats
    most_quick_boards: float = inf
    """How many boards it gets through in a moment."""
    can_stir_by_itself: bool = False
    """Whether some nodes lag by a step in its model, so that a late movement may be its own."""
    may_damp: Bools = np.zeros(1, bool)
    """For each board, or for all, whether only an oscillation is believed, and not rest."""


def solvers(
    netlist: Netlist, stimulus: Stimulus, analysis: Transient, *, fine: bool
) -> Iterator[Solver]:
    """Yield the solvers that take the netlist, the quickest first.

    In a `fine` run, real op-amps always get their full equations, in double precision.
    """
    if len(netlist.capacitors) and not (fine and netlist.amplifiers.opamp):
        yield from _explicit(netlist, stimulus, _tolerance("explicit", analysis))
    tolerance = _tolerance("implicit", analysis)
    yield from _implicit(netlist, stimulus, analysis, tolerance, fine=fine)


def _tolerance(solver: str, analysis: Transient) -> float:
    if analysis.deciding_share:
        return _TOLERANCE_PER_DECIDING_SHARE * analysis.deciding_share
    return TOLERANCES[solver]


def _explicit(netlist: Netlist, stimulus: Stimulus, tolerance: float) -> Iterator[Solver]:
    found = signal_flow(netlist, stimulus, IN_A_TRANSIENT, netlist.resistors.rows(Role.FAULT))
    if found is None:
        return
    flow, values, holds = found
    width = EIGHT_SINGLES if tolerance >= _FINEST_TOLERANCE_IN_SINGLES else FOUR_DOUBLES
    if np.count_nonzero(netlist.resistors.role != Role.FAULT) > _MOST_VALUES_IN_LANES:
        width = ONE_DOUBLE

    def run(goal: Goal, boards: Ints, outcomes: Outcomes) -> list[Floats]:
        switches = resets(netlist, goal.source_volts)
        return explicit.solve(flow, values, switches, goal, boards, outcomes, width)

    yield Solver(
        "explicit", run, holds, np.array([tolerance]), can_stir_by_itself=flow.has_undriven_nodes
    )


def _implicit(
    netlist: Netlist, stimulus: Stimulus, analysis: Transient, tolerance: float, *, fine: bool
) -> Iterator[Solver]:
    """Yield the implicit solver in single precision where that will do, and then in double."""
    found = nodal_equations(netlist, stimulus, Accuracy(analysis.resolution, analysis.full_scale))
    if found is None:
        return
    system, values = found
    entries = int(system.pattern.first[-1])
    is_large = entries > _MOST_VALUES_IN_LANES
    most_quick_boards = 0 if is_large else _ENTRIES_IN_A_MOMENT / entries
    has_broken_stage = _has_broken_stage(netlist)

    def in_singles(goal: Goal, boards: Ints, outcomes: Outcomes) -> list[Floats]:
        return implicit.solve(system, values, goal, boards, outcomes, EIGHT_SINGLES)

    def in_doubles(goal: Goal, boards: Ints, outcomes: Outcomes) -> list[Floats]:
        most = _MOST_VALUES_IN_LANES if len(boards) > 1 else _MOST_ENTRIES_IN_IDLE_LANES
        width = FOUR_DOUBLES if entries <= most else ONE_DOUBLE
        return implicit.solve(system, values, goal, boards, outcomes, width)

    if not fine and tolerance >= _FINEST_TOLERANCE_IN_SINGLES:
        yield Solver(
            "implicit",
            in_singles,
            takes=_fits_in_singles(netlist),
            tolerance=np.array([tolerance]),
            most_quick_boards=most_quick_boards,
            may_damp=has_broken_stage,
        )
    finer = min(tolerance, _TOLERANCE_WITH_A_BROKEN_STAGE)
    yield Solver(
        "implicit",
        in_doubles,
        takes=np.ones(1, bool),
        tolerance=np.where(has_broken_stage, finer, tolerance),
        most_quick_boards=most_quick_boards,
    )


def _fits_in_singles(netlist: Netlist) -> Bools:
    """Tell for each board whether a usual resistor still counts beside its lowest one."""
    resistors = netlist.resistors
    designed = resistors.value[..., resistors.role != Role.FAULT]
    if not 0 < designed.shape[-1] <= _MOST_RESISTORS_IN_SINGLES:
        return np.asarray(False)
    span = np.median(designed, axis=-1) / resistors.value.min(axis=-1)
    return np.asarray(span <= _WIDEST_SPAN_IN_SINGLES)


def _has_broken_stage(netlist: Netlist) -> Bools:
    """Tell for each board whether a resistor that sets a real op-amp's gain is open or shorted."""
    resistors, (least, most) = netlist.resistors, _USUAL_GAIN_OHMS
    if netlist.amplifiers.opamp is None:
        return np.asarray(False)
    ohms = resistors.value[..., resistors.rows(Role.GAIN)]
    return np.asarray(((ohms < least) | (ohms > most)).any(axis=-1))
