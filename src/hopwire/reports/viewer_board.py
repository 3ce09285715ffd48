"""What the viewer shows beside the waveforms: the grid of neurons, and how it reads at each row."""

from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints, distinct_rows
from hopwire.circuits.circuit import Circuit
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
    readings: list[dict[str, Any]]
    """The different ways in which the outputs read: a `text`, and perhaps a `tour` of cities."""
    reading_of_row: Ints
    cities: Floats | None = None


@singledispatch
def board_of(circuit: Circuit, trace: Trace, healthy: Trace | None) -> Board:
    """Return the neurons of a run's circuit, and what their outputs mean at each row."""
    raise NotImplementedError(f"there is no viewer for {type(circuit).__name__}")


@board_of.register
def _hopfield_board(circuit: HopfieldCircuit, trace: Trace, healthy: Trace | None) -> Board:
    problem = circuit.problem
    states = _states(problem, trace).reshape(len(trace.time), -1)
    examples, reading_of_row = distinct_rows(states)
    on_when_healthy = np.zeros(circuit.neurons, bool)
    if healthy is not None:
        on_when_healthy = _states(problem, healthy)[-1].ravel()
    return Board(
        neurons=np.arange(circuit.neurons),
        outputs=circuit.outputs,
        full_scale=np.full(circuit.neurons, circuit.v_ref),
        ends_on=states[-1],
        on_when_healthy=on_when_healthy,
        overviews={"outputs": circuit.outputs, "states": circuit.states},
        readings=[_reading(problem, states[row].reshape(problem.shape)) for row in examples],
        reading_of_row=reading_of_row,
        cities=problem.coordinates if isinstance(problem, TSP) else None,
    )


def _states(problem: Problem, trace: Trace) -> Bools:
    states, _ = problem.read_out(trace.outputs.clip(0, 1).reshape(-1, *problem.shape))
    return states


def _reading(problem: Problem, state: Bools) -> dict[str, Any]:
    violation = problem.violation(state)
    if violation:
        return {"text": f"Reads as no answer: {violation}"}
    reading: dict[str, Any] = {"text": f"Reads as cost {problem.cost(state):.7g}"}
    if isinstance(problem, TSP):
        reading["tour"] = state.argmax(axis=0).tolist()
    return reading


@board_of.register
def _network_board(circuit: NetworkCircuit, trace: Trace, healthy: Trace | None) -> Board:
    network, amplifiers = circuit.problem, circuit.amplifiers
    rows = amplifiers.rows(Role.OUTPUT)
    rows = rows[amplifiers.copy[rows] == 0]
    rows = rows[np.argsort(amplifiers.neuron[rows])]
    neurons, outputs = amplifiers.neuron[rows], driven_nodes(circuit)[rows]
    outputs[-len(circuit.outputs) :] = circuit.outputs  # which may be the means of copies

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
        readings=[{"text": text} for text in texts.tolist()],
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
