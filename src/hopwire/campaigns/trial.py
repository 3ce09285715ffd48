"""The one path of a trial: draw its board and its faults, group by wiring, solve, and score.

A single trial is a batch of one, in either engine.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np

from hopwire.arrays import Ints
from hopwire.campaigns.batches import SolvedBatch, solved_batches, with_faults
from hopwire.campaigns.plan import FaultPlan, Index, Task, trial_number
from hopwire.campaigns.result import Result, TrialFault
from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hopfield.programmable import Turns
from hopwire.circuits.host import as_programmable
from hopwire.draws import Draws
from hopwire.engines.solve import PUT_OFF, Engine
from hopwire.faults.lifetimes import Lifetimes
from hopwire.faults.sampling import RandomFaults
from hopwire.faults.universe import NO_FAULT, Universe
from hopwire.faults.variation import at_corner
from hopwire.netlist.fingerprint import fingerprints
from hopwire.scoring.scores import score

MAX_BATCH = 512

_CIRCUITS_AT_HAND = 8
_VALUES_IN_A_BATCH = 1_000_000
_SLOW_CIRCUIT_FACTOR = 5
"""Real op-amps, or an answer that noise decides, take about this many times as long to solve."""
_READINGS_PER_VALUE = 10
"""A reading of an output takes far less time and memory than a resistor does."""


def batch_size(circuit: Circuit, engine: Engine) -> int:
    """Return as many trials as keep a worker busy for a moment, in little memory."""
    if engine == "ngspice":
        return 1
    readings = len(circuit.stimulus.patterns) * len(circuit.outputs)
    size = _VALUES_IN_A_BATCH // max(len(circuit.resistors), readings // _READINGS_PER_VALUE)
    if circuit.opamp or circuit.noise_driven:
        size //= _SLOW_CIRCUIT_FACTOR
    return min(max(size, 1), MAX_BATCH)


class TrialRunner:
    """Runs a campaign's trials, and keeps the last few healthy circuits and their faults at hand.

    All points see the same boards, with the same instances, tolerances and start noise.
    """

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = tasks
        self._built = lru_cache(maxsize=_CIRCUITS_AT_HAND)(Study.circuit)
        self._programmed = lru_cache(maxsize=MAX_BATCH)(Study.circuit)
        self._lifetimes = lru_cache(maxsize=_CIRCUITS_AT_HAND)(self._make_lifetimes)

    def run(
        self, point: int, indices: Sequence[int], engine: Engine = "ngspice", patient: bool = True
    ) -> list[Result]:
        """Run some trials of one point, by their indices within it.

        They must be of one instance, unless one board takes all the instances. If the fast engine
        is not to be `patient`, the result of a slow trial says only that it was put off.
        """
        task, index = self.tasks[point], np.array(indices)
        settings, conditional = task.study.simulation, task.study.campaign.conditional_quality
        universe, draw = self.drawn_faults(task, index)
        is_weighted = task.point.plan is FaultPlan.EVERY
        results = []
        for batch in self._solved(task, index, universe, draw, engine, patient):
            members, boards, _, endings = batch
            trials = zip(
                index[members].tolist(),
                draw[members].tolist(),
                _fingerprints(batch),
                endings.runs,
                score(boards, endings, settings, conditional=conditional),
                strict=True,
            )
            for own_index, entries, fingerprint, run, scored in trials:
                assert run is not None
                if patient and run is PUT_OFF:
                    results += self.run(point, [own_index], engine)
                    continue
                faults = [universe.record(entry) for entry in entries if entry != NO_FAULT]
                answer = scored.answer
                result = Result(
                    trial=trial_number(point, own_index, len(self.tasks)),
                    point=point,
                    board=task.point.board(own_index),
                    instance=task.point.instance(own_index),
                    injected=tuple([TrialFault(fault.name, fault.part) for fault in faults]),
                    neurons=str(sorted({n for fault in faults for n in fault.neurons})),
                    weight=float(universe.fit[entries[0]]) if is_weighted else 1.0,
                    fingerprint=fingerprint,
                    engine=run.engine,
                    status=scored.status.value,
                    valid=answer.valid,
                    cost=answer.cost,
                    quality=answer.quality,
                    conditional_quality=scored.conditional_quality,
                    gap=answer.gap,
                    accuracy=answer.accuracy,
                    error=answer.error,
                    margin=scored.margin,
                    settling_time=scored.settling_time,
                    power=scored.power,
                    energy=scored.energy,
                    overcurrent=" ".join(scored.overcurrent),
                    reason=answer.reason,
                    attempts=" ".join([attempt.options for attempt in run.attempts]),
                )
                results.append(result)
        return results

    def circuits(self, trial: int) -> tuple[Circuit, Circuit]:
        """Return a trial's board without its faults, and with them."""
        index, point = divmod(trial - 1, len(self.tasks))
        task = self.tasks[point]
        universe, (entries,) = self.drawn_faults(task, np.array([index]))
        healthy = self._healthy(task, index)
        return healthy, with_faults(healthy, universe, entries)

    def solved(self, point: int, index: Ints, engine: Engine) -> Iterator[SolvedBatch]:
        """Solve some trials as `run` does, and yield them unscored, by their places in `index`."""
        task = self.tasks[point]
        return self._solved(task, index, *self.drawn_faults(task, index), engine, patient=True)

    def healthy_batches(self, point: int, index: Ints) -> Iterator[tuple[Ints, Circuit]]:
        """Yield some trials' boards without their faults, in batches, with their places in `index`.

        They must be of one instance, unless one board takes all the instances.
        """
        task = self.tasks[point]
        for members in self._starting_alike(task, index):
            yield members, self._healthy(task, index[members])

    def _solved(
        self, task: Task, index: Ints, universe: Universe, draw: Ints, engine: Engine, patient: bool
    ) -> Iterator[SolvedBatch]:
        """Solve some trials in batches, whose members are places in `index`."""
        settings = task.study.simulation
        for alike in self._starting_alike(task, index):
            healthy = partial(self._healthy_among, task, index[alike])
            for batch in solved_batches(
                healthy, universe, draw[alike], settings, engine, patient=patient
            ):
                yield batch._replace(members=alike[batch.members])

    def _healthy_among(self, task: Task, index: Ints, members: Ints) -> Circuit:
        return self._healthy(task, index[members])

    def _starting_alike(self, task: Task, index: Ints) -> list[Ints]:
        """Split trials by when their boards begin to solve, which is later if there is a cue."""
        circuits, which = self._nominal_circuits(task, index)
        release = np.array([circuit.release for circuit in circuits])
        return [np.flatnonzero(release[which] == time) for time in np.unique(release)]

    def nominal(self, study: Study, instance: int) -> Circuit:
        """Return an instance's circuit. Those that share a board take little memory each."""
        return (self._programmed if study.shares_boards else self._built)(study, instance)

    def _nominal_circuits(self, task: Task, index: Index) -> tuple[list[Circuit], Ints]:
        """Return the circuit of each instance that some trials have, and which each trial has."""
        instances, which = np.unique(np.mod(index, task.point.instances), return_inverse=True)
        return [self.nominal(task.study, instance) for instance in instances.tolist()], which

    def _healthy(self, task: Task, index: Index) -> Circuit:
        """Return the board of one trial before its faults, or the batch of several trials'."""
        study, draws = task.study, _draws(task, task.point.board(index))
        (nominal, *others), which = self._nominal_circuits(task, index)
        if others:
            circuits = [as_programmable(circuit) for circuit in (nominal, *others)]
            nominal = circuits[0].taking(Turns(circuits, which))
        board = study.campaign.varied(nominal, draws)
        if task.point.problems_per_board > 1:
            board = board.restarted(_draws(task, index))
        return at_corner(board, study.corner(task.point.corner), draws)

    def drawn_faults(self, task: Task, index: Ints) -> tuple[Universe, Ints]:
        """Return the faults that a point draws from, and a row of its entries for each trial."""
        point, draws = task.point, _draws(task, task.point.board(index))
        built_for = 0 if task.study.shares_boards else _instance(task, index)
        lifetimes = self._lifetimes(task.study, task.faults, built_for)
        universe = lifetimes.universe
        if point.count == 0:
            draw: Ints = np.empty((len(index), 0), int)
        elif point.plan is FaultPlan.EVERY:  # another instance may have a few parts more or fewer
            turn = index // point.problems_per_board % point.universe
            draw = (turn * len(universe) // point.universe)[:, None]
        elif point.count is None:
            draw = lifetimes.within(point.mission or 0, draws)
        elif point.plan is FaultPlan.POISSON:
            draw = lifetimes.poisson_faults(point.count, draws)
        elif point.placement == "paper":
            draw = lifetimes.first_on_own_lines(min(point.count, universe.parts), draws)
        else:
            draw = lifetimes.first(min(point.count, universe.parts), draws)
        return universe, draw

    def _make_lifetimes(
        self, study: Study, faults: RandomFaults | None, instance: int
    ) -> Lifetimes:
        circuit = self.nominal(study, instance)
        if faults is None:
            return Lifetimes(Universe(circuit, []))
        return Lifetimes(study.universe(faults, instance, circuit))


def _draws(task: Task, number: int | Ints) -> Draws:
    return Draws(task.study.campaign.seed, number if isinstance(number, int) else number[:, None])


def _instance(task: Task, index: int | Ints) -> int:
    return task.point.instance(int(np.ravel(index)[0]))


def _fingerprints(batch: SolvedBatch) -> list[str]:
    if batch.rewired:
        return [fingerprints(board.netlist, board.stimulus)[0] for board in batch.rewired]
    return fingerprints(batch.boards.netlist, batch.boards.stimulus, len(batch.members))
