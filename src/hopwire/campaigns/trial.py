"""From a trial's number to its circuit, and to its result."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hopwire.analysis.verdict import evaluate
from hopwire.arrays import Ints
from hopwire.campaigns.plan import Plan, Task, trial_number
from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.draws import Draws
from hopwire.engines.choice import Engine, simulate
from hopwire.faults.fault import inject
from hopwire.faults.sampling import RandomFaults
from hopwire.faults.universe import NONE, Universe
from hopwire.faults.variation import at_corner


class Result(NamedTuple):
    """What is kept of a trial. These are the columns of the stored table."""

    trial: int
    point: int
    board: int
    instance: int
    faults: str
    part: str | None
    """Of a trial that goes through every single fault."""
    neurons: str
    """A JSON list of those that have a fault, counted from 0."""
    weight: float
    """1, or the FIT of such a single fault."""
    engine: str
    status: str
    valid: bool
    cost: float | None
    quality: float | None
    conditional_quality: float | None
    gap: float | None
    accuracy: float | None
    error: float | None
    margin: float | None
    settling_time: float | None
    power: float | None
    energy: float | None
    """Not in a fast campaign, which keeps no waveforms."""
    overcurrent: str | None
    reason: str | None
    attempts: str


class Bench:
    """Runs trials, keeping the last few healthy circuits and their faults at hand.

    All points see the same boards: the same instances, tolerances and start noise.
    """

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = tasks
        self._nominal = lru_cache(maxsize=2)(Study.circuit)
        self._universe = lru_cache(maxsize=8)(self._make_universe)

    def circuits(self, trial: int) -> tuple[Circuit, Circuit]:
        """A trial's board without its faults, and with them."""
        index, point = divmod(trial - 1, len(self.tasks))
        task = self.tasks[point]
        board = task.point.board(index)
        instance, draws = board % task.point.instances, Draws(task.study.campaign.seed, board)
        healthy = self.board(task, instance, draws)
        universe, entries = self.faults(task, instance, np.array([index]), draws)
        return healthy, inject(healthy, *map(universe.fault, entries[entries != NONE]))

    def run(self, point: int, indices: Sequence[int], engine: Engine = "ngspice") -> list[Result]:
        """Simulate and score some trials of one point and one instance."""
        return [self._run(point, index, engine) for index in indices]

    def _run(self, point: int, index: int, engine: Engine) -> Result:
        task, trial = self.tasks[point], trial_number(point, index, len(self.tasks))
        board, circuit = task.point.board(index), self.circuits(trial)[1]
        trace = simulate(circuit, task.study.simulation, engine)
        verdict = evaluate(
            circuit.problem, trace, conditional=task.study.campaign.conditional_quality
        )
        part, weight = None, 1.0
        if task.point.plan is Plan.EVERY:
            universe, entries = self.faults(
                task, board % task.point.instances, np.array([index]), Draws()
            )
            part, weight = str(universe.site(entries[0, 0])), float(universe.fit[entries[0, 0]])
        return Result(
            trial,
            point,
            board,
            board % task.point.instances,
            " ".join(damage.name for damage in circuit.damage),
            part,
            str(sorted({neuron for damage in circuit.damage for neuron in damage.neurons})),
            weight,
            trace.engine,
            str(verdict.status),
            verdict.valid,
            verdict.cost,
            verdict.quality,
            verdict.conditional_quality,
            verdict.gap,
            verdict.accuracy,
            verdict.error,
            verdict.margin,
            verdict.settling_time,
            verdict.power,
            verdict.energy if engine == "ngspice" else None,
            " ".join(verdict.overcurrent),
            verdict.reason,
            " ".join(attempt.options for attempt in trace.attempts),
        )

    def board(self, task: Task, instance: int, draws: Draws) -> Circuit:
        """The healthy board of some draws, or the batch of them."""
        study = task.study
        board = study.campaign.varied(self._nominal(study, instance), draws)
        return at_corner(board, study.corner(task.point.corner), draws)

    def faults(
        self, task: Task, instance: int, indices: Ints, draws: Draws
    ) -> tuple[Universe, Ints]:
        """The faults of some trials, with a row for each."""
        point, universe = task.point, self._universe(task.study, task.faults, instance)
        if point.count == 0:
            return universe, np.empty((len(indices), 0), int)
        if point.plan is Plan.EVERY:  # another instance may have a few parts more or fewer
            return universe, (indices % point.universe * len(universe) // point.universe)[:, None]
        if point.count is None:
            return universe, universe.within(point.mission or 0, draws)
        if point.plan is Plan.STRIKES:
            return universe, universe.strikes(point.count, draws)
        draw = universe.first_on_own_lines if point.placement == "paper" else universe.first
        return universe, draw(min(point.count, universe.parts), draws)

    def _make_universe(self, study: Study, faults: RandomFaults | None, instance: int) -> Universe:
        circuit = self._nominal(study, instance)
        return faults.universe(circuit, study.campaign.rates) if faults else Universe(circuit, [])
