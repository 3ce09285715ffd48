"""How many steps a run gets, and what is made of one that has not come to rest."""

from enum import Enum, auto

import numpy as np

from hopwire.arrays import Floats
from hopwire.engines.fast.goal import FIRST_NODE, TIME, StepLimit
from hopwire.netlist.analysis import Transient
from hopwire.netlist.settling import NEAR_FINAL, transient_status
from hopwire.netlist.waveforms import Status

_QUICK_STEPS, _QUICK_STEPS_PER_OUTPUT = 1_000, 10
"""A healthy board takes a third of either. One that needs more can be put off."""
_FIRST_STEP_LIMIT = 5_000
"""After this many steps, a run is examined for an oscillation that would never let it end."""
_SECOND_STEP_LIMIT = 25_000
"""After this many steps an oscillation is believed, however early in the run, as in ngspice."""
_LASTING_SHARE = 0.1
"""With fewer steps it must be steady, and have lasted this share of the run."""
_STEP_LIMIT = 100_000
_MAX_VALUES = 40_000_000
"""Nodes times steps. A record of them all takes 320 MB."""
_CHATTER = 0.05
"""A smaller oscillation may be the solver's own, at an amplifier's knee. It is left to the next."""


class Retry(Enum):
    """What a run needs if it has no status that can be trusted."""

    MORE_STEPS = auto()
    NEXT_SOLVER = auto()
    DECLINED = auto()
    """It needs the next solver too, but not because this one has failed."""


def quick_limit(analysis: Transient, nodes: int) -> StepLimit:
    """Return the steps within which a run is not slow."""
    steps = max(_QUICK_STEPS, _QUICK_STEPS_PER_OUTPUT * len(analysis.outputs))
    steps = round(min(steps, _FIRST_STEP_LIMIT) * analysis.refinement * analysis.cycles)
    return StepLimit(min(steps, affordable_steps(analysis, nodes)))


def long_limits(analysis: Transient, nodes: int, stop: float) -> list[StepLimit]:
    """Return the limits at which a slow run to `stop` is examined, in rising order."""
    most = affordable_steps(analysis, nodes)
    first = min(round(_FIRST_STEP_LIMIT * analysis.refinement * analysis.cycles), most)
    second = min(max(_SECOND_STEP_LIMIT * analysis.cycles, first), most)
    lasting = analysis.start + _LASTING_SHARE * (stop - analysis.start)
    return [StepLimit(second, first, lasting), StepLimit(most)]


def affordable_steps(analysis: Transient, nodes: int) -> int:
    """Return the most steps that any run gets."""
    return max(min(_MAX_VALUES // nodes, _STEP_LIMIT * analysis.cycles), _FIRST_STEP_LIMIT)


def examine(analysis: Transient, record: Floats, *, is_cut_short: bool) -> Status | Retry:
    """Judge a run that has not settled, or has had a long limit. `analysis` fits its columns."""
    time, volts = record[:, TIME], record[:, FIRST_NODE:]
    status = transient_status(analysis, time, volts)
    late_swing = np.ptp(volts[len(time) // 2 :, analysis.outputs], axis=0).max()
    if status is Status.OSCILLATING:
        return status if late_swing > _CHATTER * analysis.full_scale else Retry.NEXT_SOLVER
    if not is_cut_short:
        return status
    # If its steps are short while little moves, it is following a mode that rings.
    return Retry.NEXT_SOLVER if late_swing < NEAR_FINAL * analysis.full_scale else Retry.MORE_STEPS
