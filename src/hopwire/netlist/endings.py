"""What an engine returns for a batch of boards: how each run ended, without its waveforms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.netlist.analysis import Analysis, Transient
from hopwire.netlist.currents import Loads, steady_amps
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.power import supplied_joules
from hopwire.netlist.sampling import SampledTransient
from hopwire.netlist.settling import settling_time
from hopwire.netlist.stimulus import Stimulus
from hopwire.netlist.waveforms import Attempt, Status, Waveforms


class Run(NamedTuple):
    """The bare facts of one board's run."""

    status: Status
    engine: str
    attempts: tuple[Attempt, ...]
    end: float = 0.0
    """The time, or the pattern, that it reached."""


@dataclass(frozen=True, eq=False)
class Endings:
    """All that scoring needs of some runs, with an entry or a row for each board.

    A transient is read at its last instant, or at each of its times if it is sampled. A sweep is
    read at each of its patterns.
    """

    runs: list[Run | None]
    """None for a board that has not been solved yet."""
    readings: Floats
    """The volts on the analysis's outputs, by board, reading and output."""
    volts: Floats
    """The volts on every node at the last reading."""
    loads: Loads
    settling_time: Floats
    """From t = 0."""
    joules: Floats
    """From the end of any reset until then. Both are NaN unless a transient has settled."""

    @classmethod
    def unsolved(
        cls, netlist: Netlist, stimulus: Stimulus, analysis: Analysis, boards: int
    ) -> "Endings":
        """Return endings that are still to be filled in."""
        readings = 1 if isinstance(analysis, Transient) else len(stimulus.patterns)
        if isinstance(analysis, SampledTransient):
            readings = len(analysis.times)
        shape = boards, len(netlist.nodes)
        return cls(
            runs=[None] * boards,
            readings=np.zeros((boards, readings, len(analysis.outputs))),
            volts=np.zeros(shape),
            loads=Loads._make(np.zeros(shape) for _ in Loads._fields),
            settling_time=np.full(boards, np.nan),
            joules=np.full(boards, np.nan),
        )

    def fill(self, board: int, netlist: Netlist, analysis: Analysis, waveforms: Waveforms) -> None:
        """Fill in one board from its own netlist and waveforms."""
        status, time, volts = waveforms.status, waveforms.time, waveforms.volts
        self.runs[board] = Run(
            status=status,
            engine=waveforms.engine,
            attempts=waveforms.attempts,
            end=float(time[-1]) if time.size else 0.0,
        )
        if status is Status.SOLVER_FAILED:
            return
        if isinstance(analysis, SampledTransient):
            read = volts[-1:]
            self.readings[board] = analysis.sampled(time, volts[:, analysis.outputs])
        else:
            read = volts[-self.readings.shape[1] :]
            self.readings[board] = read[:, analysis.outputs]
        self.volts[board] = read[-1]
        loads = Loads.at_instants(read, steady_amps(netlist, read)).over_all()
        for column, value in zip(self.loads, loads, strict=True):
            column[board] = value[0]
        if isinstance(analysis, Transient) and status is Status.SETTLED:
            outputs = volts[:, analysis.outputs] / analysis.full_scale
            until = self.settling_time[board] = settling_time(time, outputs)
            rails, start = analysis.ideal_rails, analysis.start
            self.joules[board] = supplied_joules(netlist, rails, waveforms, start, until)
