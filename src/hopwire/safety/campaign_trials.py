"""A campaign's own trials under a host: which failures it notices, and which it mends."""

from collections.abc import Iterator, Sequence

import numpy as np

from hopwire.arrays import Bools, Ints
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.store import Store
from hopwire.campaigns.study import Study
from hopwire.campaigns.survival import SURVIVED, UNSOLVED, criteria
from hopwire.campaigns.trial import TrialRunner, batch_size
from hopwire.faults.universe import Universe
from hopwire.netlist.waveforms import Status
from hopwire.safety.monitors import MonitoredBoard, sampled_answers
from hopwire.safety.remapping import Host
from hopwire.safety.tester import Lot, Tester

_FAILED = f"""
    SELECT trial, status = '{Status.SETTLED}', valid FROM trials
    WHERE point = :point AND NOT {SURVIVED} AND NOT {UNSOLVED} ORDER BY trial
"""
_SURVIVAL = f"SELECT trial, {SURVIVED} IS 1 FROM trials WHERE point = :point ORDER BY trial"


def undetected_trials(board: MonitoredBoard, store: Store) -> tuple[int, ...]:
    """Return the numbers of the trials that do not survive, and that no monitor notices."""
    runner = TrialRunner(tasks(board.tester.study))
    found = (_of_point(board, runner, store, number) for number in range(len(store.points)))
    return tuple(sorted(trial for trials in found for trial in trials))


def survive_with_remapping(
    host: Host, study: Study, store: Store, points: Sequence[int]
) -> Iterator[Bools]:
    """Yield for each of a study's points which trials survive, if the host first sees to the board.

    `points` are their numbers in the store, which may hold other designs too.
    """
    runner = TrialRunner(tasks(study))
    for point, stored in enumerate(points):
        rows = store.query(_SURVIVAL, point=stored, **criteria(store.points[stored]))
        trials, survived = np.array(rows, int).T
        index = (trials - 1) // len(store.points)
        universe, lot, which = _boards(host.tester, runner, point, index)
        own = host.with_universe(universe)
        search = own.attend(lot)
        survives, has_moved = (
            (survived == 1) & ~search.fails_tests[which],
            search.is_confirmed[which],
        )
        instances = index % study.instances
        for instance in np.unique(instances[has_moved]).tolist():
            alike = has_moved & (instances == instance)
            circuit = runner.nominal(study, instance)
            survives[alike] = own.tester.survival(search.boards[which[alike]], circuit) == 1
        yield survives


def _of_point(
    board: MonitoredBoard, runner: TrialRunner, store: Store, point: int
) -> Iterator[int]:
    rows = store.query(_FAILED, point=point, **criteria(store.points[point]))
    trials, is_at_rest, is_valid = np.array(rows, int).reshape(-1, 3).T
    index, is_left = (trials - 1) // len(store.points), np.ones(len(trials), bool)
    checks_answers = "validity" in board.safety.monitors
    if checks_answers:
        is_left = (is_valid == 1) | (is_at_rest == 0)
    if board.safety.tests_in_time and is_left.any():
        is_left[is_left] = ~_fails_tests(board, runner, point, index[is_left])
    if checks_answers:
        # A run without a clear end is stored as invalid, but its bits may well look like an answer.
        unclear = np.flatnonzero(is_left & (is_at_rest == 0))
        is_left[unclear] = _looks_valid(board, runner, point, index[unclear])
    yield from trials[is_left].tolist()


def _fails_tests(board: MonitoredBoard, runner: TrialRunner, point: int, index: Ints) -> Bools:
    """Run the self-test on the boards of some trials, with their tolerances and their faults."""
    universe, lot, which = _boards(board.tester, runner, point, index)
    return board.tester.with_universe(universe).detects(lot, board.vectors).found[which]


def _boards(
    tester: Tester, runner: TrialRunner, point: int, index: Ints
) -> tuple[Universe, Lot, Ints]:
    """Return the faults that some trials draw from, their distinct boards, and which each has."""
    task = runner.tasks[point]
    universe, faults = runner.drawn_faults(task, index)
    distinct, which = np.unique(
        np.column_stack([task.point.board(index), faults]), axis=0, return_inverse=True
    )
    corner = np.full(len(distinct), tester.corners.index(task.point.corner))
    return universe, Lot(distinct[:, 0], corner, distinct[:, 1:]), which.ravel()


def _looks_valid(board: MonitoredBoard, runner: TrialRunner, point: int, index: Ints) -> Bools:
    """Run some trials again and sample their bits. One that is unsolved may look valid."""
    tester, looks_valid = board.tester, np.ones(len(index), bool)
    size = batch_size(tester.circuit, "fast")
    for first in range(0, len(index), size):
        for batch in runner.solved(point, index[first : first + size], "fast"):
            answers = sampled_answers(batch, tester.study.simulation)
            for member, run, answer in zip(batch.members, batch.endings.runs, answers, strict=True):
                assert run is not None
                if run.status is not Status.SOLVER_FAILED:
                    looks_valid[first + member] = answer.valid
    return looks_valid
