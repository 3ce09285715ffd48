"""Many trials at once, on the fast engine.

Boards are drawn, damaged, solved and read as arrays. Python looks at each distinct fault and each
distinct answer once. A trial that needs new parts, or a longer run, takes the ordinary way.
"""

from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np

from hopwire.analysis.power import overloaded, supplied
from hopwire.analysis.verdict import scores
from hopwire.arrays import Bools, Ints
from hopwire.campaigns.plan import Plan, trial_number
from hopwire.campaigns.trial import Bench, Result
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import SHARED
from hopwire.draws import Draws
from hopwire.faults.universe import NONE, Universe

_VALUES_IN_A_BATCH = 1_000_000
MAX_BATCH = 512


def batch_size(circuit: Circuit) -> int:
    """As many as keep a worker busy for a moment, in little memory."""
    slower = 10 if circuit.opamp or circuit.energy.noise_driven else 1
    return int(np.clip(_VALUES_IN_A_BATCH // len(circuit.resistors) // slower, 1, MAX_BATCH))


def run_batch(bench: Bench, number: int, indices: Sequence[int]) -> list[Result]:
    """Some trials of one point and one instance."""
    from hopwire.engines.fast.engine import settle  # Numba is slow to import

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
    solver, settled, ends = settle(boards, len(entries), study.simulation)
    if not settled.any():
        return bench.run(number, indices, "fast")

    plain[plain], entries = settled, entries[settled]
    volts, amps = ends.volts[settled], ends.amps[settled]
    outputs = (volts[:, boards.outputs] / boards.v_ref).clip(0, 1)
    margin, score = scores(boards.problem, outputs, study.simulation.min_margin)
    every = point.plan is Plan.EVERY
    columns = {
        "trial": trial_number(number, index[plain], len(bench.tasks)).tolist(),
        "point": repeat(number),
        "board": board[plain].tolist(),
        "instance": repeat(instance),
        "faults": _joined(entries, " ", universe.name),
        "part": _joined(entries, "", lambda entry: str(universe.site(entry)))
        if every
        else repeat(None),
        "neurons": np.strings.add(
            np.strings.add("[", _joined(_neurons(universe, entries), ", ", str)), "]"
        ).tolist(),
        "weight": universe.fit[entries[:, 0]].tolist() if every else repeat(1.0),
        "engine": repeat("fast"),
        "conditional_quality": repeat(None),
        "margin": margin.tolist(),
        "settling_time": np.maximum(ends.settling_time[settled] - boards.release, 0).tolist(),
        "power": supplied(boards, volts, amps).tolist(),
        "energy": repeat(None),
        "overcurrent": _joined(
            _rows_of(overloaded(boards, amps)), " ", boards.amplifiers.designator
        ),
        "attempts": repeat(solver),
        **score,
    }
    results = list(
        map(Result._make, zip(*(columns[name] for name in Result._fields), strict=False))
    )
    return results + bench.run(number, index[~plain].tolist(), "fast")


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
