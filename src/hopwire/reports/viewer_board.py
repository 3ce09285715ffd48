"""What the viewer shows beside the waveforms: the grid of neurons, and how it reads at each row."""

from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.circuit import Answer, Circuit
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.circuits.hopfield.circuit import HopfieldCircuit
from hopwire.circuits.ownership import driven_nodes, driving_resistors
from hopwire.devices.roles import Role
from hopwire.problems.problem import Problem
from hopwire.problems.tsp import TSP
from hopwire.simulation.trace import Trace

_MAX_DRIVERS = 60_000
"""The resistors that are listed for all neurons together. A 20-city crossbar has half as many."""
_LEAST_DRIVERS_EACH = 4


class Reading(NamedTuple):
    """What the outputs amount to at one row, with the cities in their order if that is a tour."""

    text: str
    tour: tuple[int, ...] = ()


class Board(NamedTuple):
    """A circuit's neurons, with an entry for each in the arrays, and what they amount to."""

    neurons: Ints
    """The place of each in the grid, counted row by row."""
    outputs: Ints
    """The node of its output."""
    full_scale: Floats
    """The volts that give its cell the deepest colour."""
    ends_on: Bools
    on_when_healthy: Bools
    overviews: dict[str, Ints]
    """The nodes that are drawn together, by the title of their plot."""
    readings: list[Reading]
    reading_of_row: Ints
    cities: Floats | None = None


@singledispatch
def board_of(circuit: Circuit, trace: Trace, healthy: Trace | None) -> Board:
    """Return the neurons of a run's circuit, and what their outputs mean at each row."""
    raise NotImplementedError(f"there is no viewer for {type(circuit).__name__}")


@board_of.register
def _hopfield_board(circuit: HopfieldCircuit, trace: Trace, healthy: Trace | None) -> Board:
    problem = circuit.problem
    grids = _grids(trace)
    states, _ = problem.read_out(grids)
    # Many rows read alike, and each reading is kept once.
    numbers: dict[Reading, int] = {}
    reading_of_row = [
        numbers.setdefault(_reading(problem, answer, state), len(numbers))
        for answer, state in zip(circuit.answers(grids, trace.settings), states, strict=True)
    ]
    on_when_healthy = np.zeros(problem.shape, bool)
    if healthy is not None:
        on_when_healthy, _ = problem.read_out(_grids(healthy)[-1])
    return Board(
        neurons=np.arange(circuit.neurons),
        outputs=circuit.outputs,
        full_scale=np.full(circuit.neurons, circuit.v_ref),
        ends_on=states[-1].ravel(),
        on_when_healthy=on_when_healthy.ravel(),
        overviews={"outputs": circuit.outputs, "states": circuit.states},
        readings=list(numbers),
        reading_of_row=np.array(reading_of_row),
        cities=problem.coordinates if isinstance(problem, TSP) else None,
    )


def _grids(trace: Trace) -> Floats:
    """Return the outputs at each row, as if the run had ended there."""
    return trace.circuit.read(trace.volts[:, None, trace.circuit.outputs])


def _reading(problem: Problem, answer: Answer, state: Bools) -> Reading:
    if not answer.valid:
        return Reading(f"Reads as no answer: {answer.reason}")
    tour = state.argmax(axis=0).tolist() if isinstance(problem, TSP) else []
    return Reading(f"Reads as cost {answer.cost:.7g}", tuple(tour))


@board_of.register
def _network_board(circuit: NetworkCircuit, trace: Trace, healthy: Trace | None) -> Board:
    network, amplifiers = circuit.problem, circuit.amplifiers
    rows = amplifiers.rows(Role.OUTPUT)
    rows = rows[amplifiers.copy[rows] == 0]
    rows = rows[np.argsort(amplifiers.neuron[rows])]
    neurons, outputs = amplifiers.neuron[rows], driven_nodes(circuit)[rows]
    shown = circuit.output_nodes[0]  # which may be the means of copies
    outputs[-len(shown) :] = shown

    layer = neurons // network.shape[1]
    layer_peaks = np.zeros(network.shape[0])
    np.maximum.at(layer_peaks, layer, np.abs(trace.volts[:, outputs]).max(axis=0))
    texts, reading_of_row = np.unique(_pattern_texts(circuit, trace), return_inverse=True)
    return Board(
        neurons=neurons,
        outputs=outputs,
        full_scale=layer_peaks[layer],
        ends_on=np.zeros(len(neurons), bool),
        on_when_healthy=np.zeros(len(neurons), bool),
        overviews={"outputs": circuit.outputs},
        readings=[Reading(text) for text in texts.tolist()],
        reading_of_row=reading_of_row,
    )


def _pattern_texts(circuit: NetworkCircuit, trace: Trace) -> list[str]:
    """Compare the circuit with the network's own arithmetic, for each pattern."""
    network, outputs = circuit.problem, circuit.read(trace.volts[:, circuit.outputs])
    if not network.classes:
        errors = np.abs(outputs - network.healthy).max(axis=1) / network.output_range
        return [f"The largest error is {error:.2%} of the range" for error in errors]
    names = [*(f"class {name}" for name in network.classes), "no class"]  # which is at −1
    pairs = zip(network.decided(outputs), network.decided(network.healthy), strict=True)
    return [
        f"Reads as {names[found]}, as the healthy network does"
        if found == expected
        else f"Reads as {names[found]}, but the healthy network gives {names[expected]}"
        for found, expected in pairs
    ]


def drivers_of(circuit: Circuit, neurons: Ints) -> list[dict[str, Any]]:
    """Return, for each neuron, the count of the resistors that drive it, and the strongest."""
    resistors, rows = circuit.resistors, driving_resistors(circuit)
    rows = rows[np.lexsort((resistors.value[rows], resistors.neuron[rows]))]
    starts = np.searchsorted(resistors.neuron[rows], neurons, side="left")
    stops = np.searchsorted(resistors.neuron[rows], neurons, side="right")
    most = max(_MAX_DRIVERS // len(neurons), _LEAST_DRIVERS_EACH)
    found = []
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        listed = rows[start : min(stop, start + most)]
        found.append(
            {
                "count": stop - start,
                "designators": [resistors.designator(row) for row in listed.tolist()],
                "ohms": [float(f"{ohms:.6g}") for ohms in resistors.value[listed]],
                "sources": [circuit.nodes[node] for node in resistors.b[listed]],
                "targets": [circuit.nodes[node] for node in resistors.a[listed]],
            }
        )
    return found
