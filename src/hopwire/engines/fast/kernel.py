"""What the compiled solvers share: their inputs, their record of a run, and how it is read."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.engines.motion import CREEP, NEAR_FINAL, SATURATED, STILL, first_step
from hopwire.engines.trace import Simulation
from hopwire.jit import compiled, leaf

Indices = NDArray[np.uint32]
"""Unsigned, so that compiled code need not allow for negative ones."""

SETTLED, UNSETTLED, OUT_OF_STEPS, FAILED = range(4)


def indices(values: ArrayLike) -> Indices:
    """In the one form that the solvers are compiled for."""
    return np.array(values, np.uint32, order="C")


def floats(values: ArrayLike) -> Floats:
    """In the one form that the solvers are compiled for."""
    return np.require(values, float, ["C", "W"])


class Values(NamedTuple):
    """The values of the parts, with a row for each board, or one row for all."""

    ohms: Floats
    farads: Floats
    start: Floats
    volts: Floats
    offset: Floats
    held: Floats
    switch_ohms: Floats
    level: Floats

    @classmethod
    def of(cls, circuit: Circuit) -> "Values":
        """Those of a circuit, or of a batch of boards."""
        capacitors, amplifiers, switches = circuit.capacitors, circuit.amplifiers, circuit.switches
        columns = (
            *(circuit.resistors.value, capacitors.value, capacitors.start, circuit.sources.value),
            *(amplifiers.offset, amplifiers.held, switches.value, switches.level),
        )
        return cls(*(floats(np.atleast_2d(column)) for column in columns))


class Goal(NamedTuple):
    """How far to run, how well, and what to watch."""

    breaks: Floats
    """The times that a step must end on. The last two bound the last quarter of the run."""
    release: float
    first_step: float
    max_steps: int
    tolerance: float
    state_unit: float
    """The volts on a capacitor that move a sigmoid's argument by 1."""
    v_ref: float
    latched: bool
    outputs: Indices
    states: Indices

    @classmethod
    def of(
        cls, circuit: Circuit, settings: Simulation, stop: float, tolerance: float, steps: int
    ) -> "Goal":
        """A run to `stop`."""
        events = np.concatenate([circuit.sources.on, circuit.sources.off])
        quarter = stop - (stop - circuit.release) / 4
        return cls(
            floats([*np.unique([*events[(events > 0) & (events < stop)], quarter]), stop]),
            circuit.release,
            first_step(circuit, stop) / 30,
            steps,
            tolerance,
            float(circuit.v_ref / circuit.sizing.gain / 4),
            float(circuit.v_ref),
            bool(settings.deadline),
            indices(circuit.outputs),
            indices(circuit.states),
        )


class Ends(NamedTuple):
    """How the run of each board ended."""

    code: NDArray[np.int8]
    settling_time: Floats
    volts: Floats
    amps: Floats
    """What the resistors take from each node."""

    @classmethod
    def empty(cls, boards: int, nodes: int) -> "Ends":
        """To be filled in."""
        return cls(
            np.full(boards, FAILED, np.int8), np.zeros(boards), *np.zeros((2, boards, nodes))
        )


@leaf
def span(start: Any, stop: Any) -> range:
    """A range of unsigned numbers, for the same reason."""
    return range(np.uint64(start), np.uint64(stop))


@compiled
def row(values: Floats, board: int) -> Floats:
    """One board's values."""
    return values[board % len(values)]  # type: ignore[no-any-return]


@compiled
def recorded(record: Floats, count: int, time: float, volts: Floats) -> Floats:
    """Put a sample in row `count` of a record: its time, then every node. The record may move."""
    if count == len(record):
        longer = np.empty((2 * count, record.shape[1]))
        longer[:count] = record
        record = longer
    record[count, 0] = time
    for node in range(record.shape[1] - 1):
        record[count, node + 1] = volts[node]
    return record


@compiled
def finish(
    record: Floats, goal: Goal, a: Indices, b: Indices, ohms: Floats, ends: Ends, board: int
) -> None:
    """Read a whole run as `motion` and `settling_time` do, but only as far as settled or not."""
    time, volts, final = record[:, 0], record[:, 1:], record[-1, 1:]
    quarter = np.searchsorted(time, goal.breaks[-2])
    ends.code[board] = SETTLED
    for neuron, node in enumerate(goal.outputs):
        if np.ptp(volts[quarter:, node]) >= STILL * goal.v_ref:
            ends.code[board] = UNSETTLED
        if not goal.latched and abs(final[node] / goal.v_ref - 0.5) > SATURATED:
            state = goal.states[neuron]
            if abs(volts[quarter, state]) > CREEP * abs(final[state]):
                ends.code[board] = UNSETTLED

    later = 0.0
    for sample in range(len(time) - 2, -1, -1):
        error = 0.0
        for node in goal.outputs:
            error = max(error, abs(volts[sample, node] - final[node]) / goal.v_ref)
        if error > NEAR_FINAL:
            share = (error - NEAR_FINAL) / (error - later)
            ends.settling_time[board] = time[sample] + share * (time[sample + 1] - time[sample])
            break
        later = error

    ends.volts[board] = final
    amps = ends.amps[board]
    for resistor in range(len(ohms)):
        current = (final[a[resistor]] - final[b[resistor]]) / ohms[resistor]
        amps[a[resistor]] += current
        amps[b[resistor]] -= current
