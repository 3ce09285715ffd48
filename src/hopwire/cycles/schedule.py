"""What a host does to a board over several cycles, as one transient for an engine."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hopfield.programmable import ProgrammableCircuit
from hopwire.circuits.host import as_programmable
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.roles import Role
from hopwire.engines.solve import solve
from hopwire.errors import InputError, at
from hopwire.netlist.analysis import Transient
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Prelude, Stimulus
from hopwire.netlist.waveforms import Waveforms
from hopwire.problems.problem import Problem
from hopwire.settings import engineering

MAX_CYCLES = 200
"""The waveforms of this many cycles of a 6 × 6 board of real parts take about 100 MB."""
MAX_TIME_CONSTANTS = 10_000
"""In a longer cycle, ngspice's shortest step would be too long for the edges of the reset."""
_LEAST_SOLVING_SHARE = 1e-3
"""At least this share of a cycle must be left after its reset."""


def as_resettable(circuit: Circuit) -> ProgrammableCircuit:
    """Return a board that has run-time inputs and a reset. Raise `InputError` for any other."""
    board = as_programmable(circuit)
    if not board.sources.rows(Role.RESET).size:
        raise InputError(
            "a board needs a reset to forget its last answer; add reset = true to [hardware]"
        )
    return board


def require_cycles(count: int) -> int:
    """Return a count of cycles, or raise `InputError` if one transient cannot have so many."""
    if not 1 <= count <= MAX_CYCLES:
        raise InputError(f"a sequence cannot have {count:,} cycles; use 1 to {MAX_CYCLES}")
    return count


def programmed(board: Circuit, problems: Iterable[Problem]) -> Iterator[ProgrammableCircuit]:
    """Yield the board with each problem on its inputs. An error names the problem's place."""
    resettable = as_resettable(board)
    for number, problem in enumerate(problems, 1):
        with at(f"problem {number}"):
            circuit = resettable.with_problem(problem)
        yield circuit


@dataclass(frozen=True, eq=False)
class Schedule:
    """Cycles of `period` seconds. Each drives the board as a separate run of its circuit would."""

    circuits: Sequence[ProgrammableCircuit]
    period: float
    settings: Simulation

    @classmethod
    def of(
        cls, board: Circuit, problems: Sequence[Problem], period: float, settings: Simulation
    ) -> "Schedule":
        """Return the schedule of some problems, or raise `InputError` if they cannot be run."""
        require_cycles(len(problems))
        circuits = list(programmed(board.prepared_for(settings), problems))
        release = max(circuit.release for circuit in circuits)
        longest = MAX_TIME_CONSTANTS * board.time_constant
        if not release < (1 - _LEAST_SOLVING_SHARE) * period <= longest:
            raise InputError(
                f"a cycle cannot last {engineering(period, 's')}; give more than the "
                f"{engineering(release, 's')} in which the board is set to its start, "
                f"and at most {engineering(longest, 's')}"
            )
        return cls(circuits, period, settings)

    @cached_property
    def fine_run(self) -> Waveforms:
        """The whole transient on the fast engine, with the steps that currents need."""
        return solve(self.netlist, self.stimulus, self.analysis, "fast", fine=True)

    def settings_of(self, circuit: Circuit) -> Simulation:
        """Return the settings that read one of the circuits at the end of its cycle."""
        return self.settings.model_copy(update={"deadline": self.period - circuit.release})

    @property
    def netlist(self) -> Netlist:
        """The board. Its sources keep the last problem's values once the run is over."""
        return self.circuits[-1].netlist

    @property
    def stimulus(self) -> Stimulus:
        """The levels of every source that changes, through all cycles."""
        starts, levels = [], []
        for cycle, circuit in enumerate(self.circuits):
            for time in (0.0, *circuit.stimulus.events):
                if time < (1 - _LEAST_SOLVING_SHARE) * self.period:
                    starts.append(cycle * self.period + time)
                    levels.append(circuit.stimulus.volts_at(time, circuit.sources.value))
        volts = np.array(levels)
        rows = np.flatnonzero((volts != self.netlist.sources.value).any(axis=0))
        ends = np.append(starts[1:], len(self.circuits) * self.period)
        prelude = Prelude(rows, ends, volts[:, rows])
        return replace(self.circuits[0].stimulus, pulses={}, prelude=prelude)

    @property
    def analysis(self) -> Transient:
        """One run through all cycles."""
        first, cycles = self.circuits[0], len(self.circuits)
        one = first.analysis(self.settings_of(first))
        note = f"cycles: {cycles} of {self.period:.6g} s, each read at its end"
        return replace(one, stops=(cycles * self.period,), cycles=cycles, notes=(*one.notes, note))
