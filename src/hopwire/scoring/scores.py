"""The one way in which runs are scored. A single run is a batch of one."""

from math import isnan
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, distinct_rows
from hopwire.circuits.circuit import Answer, Circuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.amplifier import Amplifiers
from hopwire.netlist.endings import Endings, Run
from hopwire.netlist.power import overloaded, supplied_watts
from hopwire.netlist.waveforms import Status


class Score(NamedTuple):
    """What one run amounts to. `Verdict` explains each field."""

    status: Status
    answer: Answer
    conditional_quality: float | None = None
    margin: float | None = None
    settling_time: float | None = None
    power: float | None = None
    energy: float | None = None
    overcurrent: tuple[str, ...] = ()


def score(
    boards: Circuit, endings: Endings, settings: Simulation, *, conditional: bool
) -> list[Score]:
    """Return the score of each board of a batch. Only a run that has settled can be valid.

    Args:
        boards: The circuit of one board, or of a batch that shares its wiring.
        endings: How an engine left each board.
        settings: How the outputs are read.
        conditional: Whether to work out the conditional quality, which takes a search.
    """
    netlist, outputs = boards.netlist, boards.read(endings.readings)
    watts = supplied_watts(netlist, boards.ideal_rails(), endings.volts, endings.loads)
    is_known = not netlist.opaque_nodes.size
    columns = zip(
        endings.runs,
        boards.answers(outputs, settings),
        boards.margins(outputs),
        np.maximum(endings.settling_time - boards.release, 0).tolist(),
        watts.tolist(),
        endings.joules.tolist(),
        _designators(
            boards.amplifiers, overloaded(netlist, endings.loads, boards.hardware.max_load)
        ),
        strict=True,
    )

    scores = []
    for board, (run, answer, margin, seconds, power, joules, overcurrent) in enumerate(columns):
        assert run is not None
        if run.status is not Status.SETTLED:
            scores.append(_unsettled(run, margin, overcurrent))
            continue
        conditional_quality = None
        if conditional and answer.cost is not None:
            conditional_quality = boards.board(board).conditional_quality(answer.cost)
        scores.append(
            Score(
                status=Status.SETTLED if answer.decided else Status.UNDECIDED,
                answer=answer,
                conditional_quality=conditional_quality,
                margin=margin,
                settling_time=None if isnan(seconds) else seconds,
                power=power if is_known else None,
                energy=joules if is_known and not isnan(joules) else None,
                overcurrent=overcurrent,
            )
        )
    return scores


def _unsettled(run: Run, margin: float | None, overcurrent: tuple[str, ...]) -> Score:
    if run.status is Status.SOLVER_FAILED:
        return Score(run.status, Answer(valid=False, reason=run.attempts[-1].failure))
    answer = Answer(valid=False, reason=f"still {run.status} at {run.end:.3g} s")
    return Score(run.status, answer, margin=margin, overcurrent=overcurrent)


def _designators(amplifiers: Amplifiers, flags: Bools) -> list[tuple[str, ...]]:
    """Return the amplifiers that each row flags. Most rows are alike, and are named only once."""
    examples, group_of = distinct_rows(flags)
    names = [
        tuple(map(amplifiers.designator, np.flatnonzero(flags[row]).tolist())) for row in examples
    ]
    return [names[group] for group in group_of.tolist()]
