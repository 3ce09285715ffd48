"""Run a list of problems on one board in one transient, and score each cycle."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.cycles.schedule import Schedule
from hopwire.engines.solve import Engine, solve
from hopwire.netlist.power import supplied_joules
from hopwire.netlist.settling import transient_status
from hopwire.netlist.waveforms import Attempt, Status, Waveforms, failed_run
from hopwire.problems.problem import Problem
from hopwire.scoring.verdict import Verdict, evaluate
from hopwire.simulation.trace import Trace

_TIME_ROUNDING = 1e-6
"""Two times are the same within this share of a cycle, since a deck rounds its numbers."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Cycle:
    """One problem's turn on the board."""

    trace: Trace
    """Its waveforms, with the time counted from the start of its reset."""
    verdict: Verdict
    """The score of its read-out, which is valid only if the outputs were at rest by then."""
    energy: float | None
    """Joules over the whole cycle, with its reset. It is None if the run did not reach its end."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CycleRun:
    """What `run_cycles` returns."""

    period: float
    """The length of each cycle, in seconds."""
    cycles: tuple[Cycle, ...]
    """One for each problem, in order."""
    waveforms: Waveforms
    """The whole transient. As in a `Trace`, ``waveforms["v2_6"]`` is the voltage of a node."""
    settings: Simulation
    """The settings that it was run with."""

    @property
    def fitted_models(self) -> tuple[str, ...]:
        """The vendors' op-amps in whose place the fast engine ran a fitted macromodel."""
        return self.cycles[0].trace.fitted_models

    @property
    def rate(self) -> float:
        """Valid answers a second."""
        return float(np.mean([cycle.verdict.valid for cycle in self.cycles])) / self.period

    @property
    def energy(self) -> float | None:
        """The mean energy of a cycle, in joules. It is None if no cycle was completed."""
        energies = [cycle.energy for cycle in self.cycles if cycle.energy is not None]
        return float(np.mean(energies)) if energies else None


def run_cycles(
    board: Circuit,
    problems: Sequence[Problem],
    period: float,
    settings: Simulation | None = None,
    engine: Engine = "ngspice",
) -> CycleRun:
    """Solve problem after problem on one board, in one transient.

    Each cycle sets the converters and closes the reset, gives any cue, and lets the board solve.
    The comparators are read at its end, as at a `deadline`: the answer is valid only if the outputs
    were at rest for the last quarter of the time after the reset.

    Args:
        board: A circuit with `inputs` and a reset. It keeps its faults, tolerances and corner.
        problems: Up to 200 problems that the board can solve.
        period: The length of a cycle, with its reset, in seconds.
        settings: The least margin, the start noise and a time limit. `period` sets the deadline.
        engine: ``"ngspice"`` or ``"fast"``.

    Raises:
        InputError: The board lacks inputs or a reset, a problem does not suit it, or `period` is
            no longer than the reset or is over 10,000 time constants.
        SimulatorError: ngspice is needed, and is missing.

    Example:
        >>> board = hw.build(problem, hw.Hardware(inputs={"bits": 8}, reset=True))
        >>> run = hw.run_cycles(board, [problem, hw.Assignment([[4, 1], [2, 5]])], 200e-6)
        >>> [cycle.verdict.cost for cycle in run.cycles]
        [6.0, 3.0]
    """
    schedule = Schedule.of(board, problems, period, settings or Simulation())
    waveforms = solve(schedule.netlist, schedule.stimulus, schedule.analysis, engine)
    cycles = tuple(_cycle(schedule, waveforms, index) for index in range(len(problems)))
    return CycleRun(period=period, cycles=cycles, waveforms=waveforms, settings=schedule.settings)


def _cycle(schedule: Schedule, whole: Waveforms, index: int) -> Cycle:
    circuit, period = schedule.circuits[index], schedule.period
    own, energy = _own_waveforms(schedule, whole, index), None
    is_whole = own.time.size and own.time[-1] > (1 - _TIME_ROUNDING) * period
    if is_whole and not circuit.netlist.opaque_nodes.size:
        energy = supplied_joules(circuit.netlist, circuit.ideal_rails(), own, 0.0, period)
    run_finely = partial(_fine_waveforms, schedule, index)
    trace = Trace.of(own, circuit, schedule.settings_of(circuit), run_finely)
    return Cycle(trace=trace, verdict=evaluate(circuit.problem, trace), energy=energy)


def _own_waveforms(schedule: Schedule, whole: Waveforms, index: int) -> Waveforms:
    """Return the part of a transient that is one cycle's, with its own status."""
    circuit, period = schedule.circuits[index], schedule.period
    if whole.status is Status.SOLVER_FAILED:
        return whole
    if whole.time[-1] < (index + _TIME_ROUNDING) * period:
        failure = f"the board oscillates, so the run was ended at {whole.time[-1]:.3g} s"
        return failed_run(whole.nodes, [Attempt(whole.engine, (index + 1) * period, failure)])
    time, volts = _samples(whole, index * period, period)
    if time[-1] > (1 - _TIME_ROUNDING) * period:
        status = transient_status(circuit.analysis(schedule.settings_of(circuit)), time, volts)
    else:  # only an oscillation makes an engine end a run early
        status = whole.status
    return replace(whole, time=time, volts=volts, status=status, deck="", raw=b"")


def _fine_waveforms(schedule: Schedule, index: int) -> Waveforms:
    return _own_waveforms(schedule, schedule.fine_run, index)


def _samples(whole: Waveforms, start: float, period: float) -> tuple[Floats, Floats]:
    """Return the times from `start`, and the volts, of one cycle. Both engines step on its end."""
    first = int(np.abs(whole.time - start).argmin()) + 1 if start else 0
    last = int(np.abs(whole.time - (start + period)).argmin())
    return whole.time[first : last + 1] - start, whole.volts[first : last + 1]
