"""A transient on the fast engine: of one board with its waveforms, or of a batch to its endings.

Both go the same way. A board is tried on each solver in turn, to each stop in turn while it is
still moving, and with more steps while that may tell an oscillation from a slow start.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.engines.fast.goal import (
    DECLINED,
    FAILED,
    FIRST_NODE,
    OUT_OF_STEPS,
    SETTLED,
    TIME,
    Goal,
    Outcomes,
    StepLimit,
)
from hopwire.engines.fast.lanes import EIGHT_SINGLES
from hopwire.engines.fast.patience import Retry, affordable_steps, examine, long_limits, quick_limit
from hopwire.engines.fast.solvers import Solver, solvers
from hopwire.netlist.analysis import Transient
from hopwire.netlist.currents import Loads
from hopwire.netlist.endings import Endings, Run
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.sampling import SampledTransient
from hopwire.netlist.stimulus import Stimulus
from hopwire.netlist.waveforms import Attempt, Status, Waveforms

_LANES = len(EIGHT_SINGLES)
_VALUES_AT_ONCE = 100_000_000
"""The records of long runs that are solved together may take this many, which is 800 MB."""
_FAILURE = "no convergence, or too many steps"


class _Ending(NamedTuple):
    """How a run left a board. It has no record if it settled, unless that is wanted, or failed."""

    board: int
    finding: Status | Retry
    record: Floats | None


def solve(
    netlist: Netlist,
    stimulus: Stimulus,
    analysis: Transient,
    failed: list[Attempt],
    *,
    fine: bool = False,
    max_steps: int | None = None,
) -> Waveforms | None:
    """Solve with the first solver that can. If none can, list their attempts in `failed`.

    With `max_steps`, a run is not examined for an oscillation before that many, and takes no more.
    In a `fine` run, real op-amps always get their full equations, in double precision.
    """
    batch, nodes = _Batch(netlist, stimulus, analysis, 1, keeps_all=True), len(netlist.nodes)

    def limits(stop: float) -> list[StepLimit]:
        if max_steps:
            return [StepLimit(min(max_steps, affordable_steps(analysis, nodes)))]
        return long_limits(analysis, nodes, stop)

    for _, status, record in batch.run(limits, fine=fine):
        assert isinstance(status, Status)
        assert record is not None
        record.flags.writeable = False
        return Waveforms(
            nodes=netlist.nodes,
            time=record[:, TIME],
            volts=record[:, FIRST_NODE:],
            status=status,
            engine="fast",
            attempts=batch.attempts[0],
            is_coarse=not fine,
        )
    failed += batch.attempts[0]
    return None


def solve_together(
    netlist: Netlist, stimulus: Stimulus, analysis: Transient, endings: Endings, *, patient: bool
) -> list[tuple[Attempt, ...]]:
    """Fill in the endings of the boards that some solver can finish, and return all attempts.

    Unless `patient`, a board that takes many steps is left unsolved.
    """
    batch, nodes = _Batch(netlist, stimulus, analysis, len(endings.runs)), len(netlist.nodes)
    limits = (lambda stop: long_limits(analysis, nodes, stop)) if patient else None
    for board, status, record in batch.run(limits):
        assert isinstance(status, Status)
        attempts = batch.attempts[board]
        end = attempts[-1].stop if record is None else float(record[-1, TIME])
        endings.runs[board] = Run(status, "fast", attempts, end)
        if isinstance(analysis, SampledTransient):
            assert record is not None
            outputs = record[:, FIRST_NODE : FIRST_NODE + len(analysis.outputs)]
            endings.readings[board] = analysis.sampled(record[:, TIME], outputs)

    outcomes, solved = batch.outcomes, [run is not None for run in endings.runs]
    volts, has_settled = outcomes.volts[solved], outcomes.code == SETTLED
    endings.volts[solved], endings.readings[solved, -1] = volts, volts[:, analysis.outputs]
    loads = Loads.at_instants(volts, outcomes.amps[solved])
    for column, found in zip(endings.loads, loads, strict=True):
        column[solved] = found
    endings.settling_time[has_settled] = outcomes.settling_time[has_settled]
    endings.joules[has_settled] = outcomes.joules[has_settled]
    return batch.attempts


class _Batch:
    """Some boards on their way through the solvers. With `keeps_all`, every node is recorded."""

    def __init__(
        self,
        netlist: Netlist,
        stimulus: Stimulus,
        analysis: Transient,
        boards: int,
        keeps_all: bool = False,
    ) -> None:
        self.outcomes = Outcomes.empty(boards, len(netlist.nodes))
        self.attempts: list[tuple[Attempt, ...]] = [()] * boards
        self._netlist, self._stimulus = netlist, stimulus
        self._keeps_records = keeps_all or isinstance(analysis, SampledTransient)
        self._watched, self._analysis = np.arange(len(netlist.nodes)), analysis
        if not keeps_all:
            self._watched, self._analysis = _only_judged_nodes(analysis)

    def run(
        self, limits: Callable[[float], list[StepLimit]] | None, fine: bool = False
    ) -> Iterator[_Ending]:
        """Yield each board as it gets a status.

        `limits` gives those of a run to a stop. With None, slow boards are dropped instead.
        """
        waiting, stops = np.ones(len(self.attempts), bool), self._analysis.stops
        for solver in solvers(self._netlist, self._stimulus, self._analysis, fine=fine):
            boards = np.flatnonzero(waiting & solver.takes)
            waiting[boards] = False
            for stop in stops:
                moving, attempt = [], Attempt(solver.name, stop)
                for ending in self._run_to(stop, solver, boards, limits):
                    board = ending.board
                    if isinstance(ending.finding, Retry):
                        waiting[board] = True
                        if ending.finding is not Retry.DECLINED:
                            self.attempts[board] += (replace(attempt, failure=_FAILURE),)
                        continue
                    self.attempts[board] += (attempt,)
                    if ending.finding is Status.MOVING and stop != stops[-1]:
                        moving.append(board)
                    else:
                        yield ending
                boards = np.array(moving, np.int64)
                if limits is None and len(boards) < _LANES:
                    break  # so few would leave most lanes idle
            if not waiting.any():
                return

    def _run_to(
        self,
        stop: float,
        solver: Solver,
        boards: Ints,
        limits: Callable[[float], list[StepLimit]] | None,
    ) -> Iterator[_Ending]:
        """Run some boards to one stop, each with more steps until that gives a finding."""
        if limits is None:
            if len(boards) > solver.most_quick_boards:
                return
            limit = quick_limit(self._analysis, len(self._netlist.nodes))
            for ending in self._endings(solver, stop, limit, boards):
                if self.outcomes.code[ending.board] != OUT_OF_STEPS:
                    yield ending
            return
        for limit in limits(stop):
            at_once, undecided = max(_VALUES_AT_ONCE // (limit.most * len(self._watched)), 1), []
            for first in range(0, len(boards), at_once):
                for ending in self._endings(solver, stop, limit, boards[first : first + at_once]):
                    if ending.finding is Retry.MORE_STEPS:
                        undecided.append(ending.board)
                    else:
                        yield ending
            boards = np.array(undecided, np.int64)
        yield from (_Ending(board, Retry.MORE_STEPS, None) for board in boards.tolist())

    def _endings(
        self, solver: Solver, stop: float, limit: StepLimit, boards: Ints
    ) -> list[_Ending]:
        """Call a solver once."""
        if not boards.size:
            return []
        goal = Goal.of(
            self._netlist,
            self._stimulus,
            self._analysis,
            stop=stop,
            tolerance=solver.tolerance,
            limit=limit,
            watched=self._watched,
            keeps_all=self._keeps_records,
        )
        records, endings = solver.run(goal, boards, self.outcomes), []
        may_damp = np.broadcast_to(solver.may_damp, len(self.attempts)).tolist()
        for board, code in zip(boards.tolist(), self.outcomes.code[boards].tolist(), strict=True):
            record = None
            if code in (FAILED, DECLINED):
                finding: Status | Retry = Retry.NEXT_SOLVER if code == FAILED else Retry.DECLINED
            elif code == SETTLED:
                record = records[self.outcomes.record[board]] if self._keeps_records else None
                finding = Status.SETTLED
            else:
                record = records[self.outcomes.record[board]]
                finding = examine(self._analysis, record, is_cut_short=code == OUT_OF_STEPS)
                if solver.can_stir_by_itself:
                    finding = Retry.NEXT_SOLVER
            if may_damp[board] and finding in (Status.SETTLED, Status.MOVING):
                finding = Retry.DECLINED
            endings.append(_Ending(board, finding, record))
        return endings


def _only_judged_nodes(analysis: Transient) -> tuple[Ints, Transient]:
    """Return the nodes that a run is judged by, and the analysis with their places among those."""
    places, behind = np.arange(len(analysis.outputs)), analysis.behind_outputs
    if behind is None:
        return analysis.outputs, replace(analysis, outputs=places)
    nodes = np.append(analysis.outputs, behind)
    return nodes, replace(analysis, outputs=places, behind_outputs=len(places) + places)
