"""Many trials at once, on the fast engine.

Boards are drawn, damaged, solved and read as arrays. Python looks at each distinct fault and each
distinct answer once. A trial that needs new parts, or a longer run, takes the ordinary way.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat

import numpy as np

from hopwire.analysis.accuracy import network_scores
from hopwire.analysis.power import overloaded, supplied
from hopwire.analysis.verdict import scores
from hopwire.arrays import Bools, Ints
from hopwire.campaigns.plan import Plan, trial_number
from hopwire.campaigns.trial import Bench, Result
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import SHARED, Amplifiers
from hopwire.draws import Draws
from hopwire.engines.trace import Simulation
from hopwire.faults.universe import NONE, Universe
from hopwire.problems.problem import Problem

_VALUES_IN_A_BATCH = 1_000_000
MAX_BATCH = 512

Columns = dict[str, Iterable[object]]


def batch_size(circuit: Circuit) -> int:
    """As many as keep a worker busy for a moment, in little memory."""
    slower = 10 if circuit.opamp or circuit.noise_driven else 1
    patterns = len(circuit.layering.inputs) if circuit.feeds_forward else 0
    values = max(len(circuit.resistors), patterns * len(circuit.outputs) // 10)
    return int(np.clip(_VALUES_IN_A_BATCH // values // slower, 1, MAX_BATCH))


def run_batch(bench: Bench, number: int, indices: Sequence[int]) -> list[Result]:
    """Some trials of one point and one instance."""
    task, index = bench.tasks[number], np.array(indices)
    point, study = task.point, task.study
    if study.campaign.conditional_quality:
        return bench.run(number, indices, "fast")
    board = point.board(index)
    instance = int(board[0]) % point.instances
    universe, entries = bench.faults(
        task, instance, index, Draws(study.campaign.seed, board[:, None])
    )
    plain = universe.changes_only_values(entries)
    if not plain.any():
        return bench.run(number, indices, "fast")
    entries, draws = entries[plain], Draws(study.campaign.seed, board[plain, None])
    boards = universe.damaged(bench.board(task, instance, draws), entries)
    solve = _swept if boards.feeds_forward else _settled
    done, columns = solve(boards, len(entries), study.simulation)
    if not done.any():
        return bench.run(number, indices, "fast")

    plain[plain], entries = done, entries[done]
    neurons = _joined(_neurons(universe, entries), ", ", str)
    columns |= {
        "trial": trial_number(number, index[plain], len(bench.tasks)).tolist(),
        "point": repeat(number),
        "board": board[plain].tolist(),
        "instance": repeat(instance),
        "faults": _joined(entries, " ", universe.name),
        "neurons": map("[{}]".format, neurons),
        "weight": repeat(1.0),
        "engine": repeat("fast"),
    }
    if point.plan is Plan.EVERY:
        columns["part"] = _joined(entries, "", lambda entry: str(universe.site(entry)))
        columns["weight"] = universe.fit[entries[:, 0]].tolist()
    rows = zip(*(columns.get(name, repeat(None)) for name in Result._fields), strict=False)
    return [*map(Result._make, rows), *bench.run(number, index[~plain].tolist(), "fast")]


def _settled(boards: Circuit, count: int, settings: Simulation) -> tuple[Bools, Columns]:
    from hopwire.engines.fast.engine import settle  # Numba is slow to import

    solver, done, ends = settle(boards, count, settings)
    if not done.any():
        return done, {}
    assert isinstance(boards.problem, Problem)
    volts, amps = ends.volts[done], ends.amps[done]
    outputs = (volts[:, boards.outputs] / boards.v_ref).clip(0, 1)
    margin, score = scores(boards.problem, outputs, settings.min_margin)
    return done, {
        **score,
        "margin": margin.tolist(),
        "settling_time": np.maximum(ends.settling_time[done] - boards.release, 0).tolist(),
        "power": supplied(boards, volts, amps).tolist(),
        "overcurrent": _joined(_rows_of(overloaded(boards, amps)), " ", Amplifiers.designator),
        "attempts": repeat(solver),
    }


def _swept(boards: Circuit, count: int, _: Simulation) -> tuple[Bools, Columns]:
    from hopwire.engines.fast.networks import sweep

    done, volts = sweep(boards, count, boards.outputs)
    score = network_scores(boards.network, volts[done] / boards.layering.scales[-1].output_volts)
    return done, {
        **score,
        "status": repeat("settled"),
        "valid": repeat(True),
        "attempts": repeat("explicit"),
    }


def _joined(numbers: Ints, between: str, name: Callable[[int], str]) -> list[str]:
    """The names of each row's numbers, leaving out `NONE`."""
    distinct, where = np.unique(numbers, return_inverse=True)
    names = np.array([name(k) + between if k != NONE else "" for k in distinct.tolist()], object)
    joined = np.add.reduce(names[where], axis=1, initial="").astype(str)
    return list(np.strings.rstrip(joined, between).tolist())


def _neurons(universe: Universe, entries: Ints) -> Ints:
    neurons = np.sort(np.where(entries == NONE, SHARED, universe.neuron[entries]), axis=1)
    return np.where(np.diff(neurons, prepend=SHARED, axis=1) > 0, neurons, NONE)


def _rows_of(flags: Bools) -> Ints:
    ever = np.flatnonzero(flags.any(axis=0))
    return np.where(flags[:, ever], ever, NONE)
