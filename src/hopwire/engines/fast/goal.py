"""What a transient solver is asked for and what it gives, in the forms that compiled code takes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopwire.arrays import Floats, Ints
from hopwire.devices.parts import GROUND
from hopwire.engines.fast.arrays import Indices, by_board, floats, indices
from hopwire.netlist.analysis import Transient
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.settling import JUDGED_SHARE
from hopwire.netlist.stimulus import Stimulus

SETTLED, UNSETTLED, OUT_OF_STEPS, FAILED, DECLINED = range(5)
"""How a solver's run of one board ended. It declines a board that its model does not hold for."""

TIME, WATTS, FIRST_NODE = range(3)
"""The columns of a record, which has a row for each step. The goal's `watched` nodes come last."""

_FIRST_STEP_SHARE = 1 / 30
"""Of the step that ngspice is told to take first, which it divides in much the same way."""


class StepLimit(NamedTuple):
    """A run is cut short after `most` steps.

    From `early` steps and `enough_time` on, it is also cut short if it oscillates steadily.
    """

    most: int
    early: int = 0
    enough_time: float = np.inf


class Drivers(NamedTuple):
    """The amplifiers and the sources. Each supplies what the parts on its `node` take."""

    node: Indices
    high: Indices
    low: Indices
    """The nodes of the rails that it draws on. A source is its own rail."""
    ideal_high: Floats
    ideal_low: Floats
    """The volts of the rails of one that has no supply pins, and otherwise 0."""
    idle_amps: Floats

    @classmethod
    def of(cls, netlist: Netlist, analysis: Transient) -> "Drivers":
        """Return the drivers of a netlist."""
        amplifiers, sources = netlist.amplifiers, netlist.sources.node
        is_ideal, none = amplifiers.high == GROUND, np.zeros(len(sources))
        ideal_low, ideal_high = analysis.ideal_rails
        return cls(
            node=indices(np.append(amplifiers.out, sources)),
            high=indices(np.append(amplifiers.high, sources)),
            low=indices(np.append(amplifiers.low, sources)),
            ideal_high=np.append(is_ideal * ideal_high, none),
            ideal_low=np.append(is_ideal * ideal_low, none),
            idle_amps=np.append(amplifiers.each(lambda model: model.idle_current()), none),
        )


class Goal(NamedTuple):
    """A `Transient` to one of its stops. The first axis of a board's values may have length 1."""

    breaks: Floats
    """The times that a step must end on, of which the last is the stop. Each ends a *segment*."""
    source_volts: Floats
    """By board, segment and source."""
    last_event: float
    judged_from: float
    start: float
    first_step: float
    limit: StepLimit
    tolerance: Floats
    """By board, the error allowed in one step, as a share of `resolution` plus the state's size."""
    resolution: float
    full_scale: float
    drivers: Drivers
    watched: Indices
    outputs: Indices
    behind_outputs: Indices
    """These two are places among the `watched`. The second is empty if only the outputs count."""
    keeps_all: bool
    """Whether the records of runs that have settled are wanted too."""

    @classmethod
    def of(
        cls,
        netlist: Netlist,
        stimulus: Stimulus,
        analysis: Transient,
        *,
        stop: float,
        tolerance: Floats,
        limit: StepLimit,
        watched: Ints,
        keeps_all: bool,
    ) -> "Goal":
        """Return the goal of a run to `stop`. The nodes of `analysis` are places in `watched`."""
        period = stop / analysis.cycles
        ends = stop - period * np.arange(analysis.cycles)
        judged_from = ends - JUDGED_SHARE * (period - analysis.start)
        events = [time for time in stimulus.events if time < stop]
        breaks = np.unique([*events, *judged_from, stop])
        own, behind = by_board(netlist.sources.volts), analysis.behind_outputs
        volts = [stimulus.volts_at(time, own) for time in (0.0, *breaks[:-1])]
        return cls(
            breaks=floats(breaks),
            source_volts=floats(np.stack(np.broadcast_arrays(*volts), axis=1)),
            last_event=float(max(events, default=0.0)),
            judged_from=float(judged_from[0]),
            start=float(analysis.start),
            first_step=_FIRST_STEP_SHARE * analysis.first_step(stop),
            limit=limit,
            tolerance=floats(np.atleast_1d(tolerance)),
            resolution=float(analysis.resolution),
            full_scale=float(analysis.full_scale),
            drivers=Drivers.of(netlist, analysis),
            watched=indices(watched),
            outputs=indices(analysis.outputs),
            behind_outputs=indices([] if behind is None else behind),
            keeps_all=keeps_all,
        )


class Outcomes(NamedTuple):
    """How the run of each board of a batch ended."""

    code: NDArray[np.int8]
    record: Ints
    """The place of its record among those that the solver returned, if that was kept."""
    volts: Floats
    amps: Floats
    """The current that the parts take from whatever drives each node."""
    settling_time: Floats
    joules: Floats
    """These two are known only of a run that has settled."""

    @classmethod
    def empty(cls, boards: int, nodes: int) -> "Outcomes":
        """Return outcomes that are still to be filled in."""
        return cls(
            code=np.full(boards, FAILED, np.int8),
            record=np.zeros(boards, np.int64),
            volts=np.zeros((boards, nodes)),
            amps=np.zeros((boards, nodes)),
            settling_time=np.zeros(boards),
            joules=np.zeros(boards),
        )
