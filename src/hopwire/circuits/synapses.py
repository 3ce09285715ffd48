"""Which weight of a network each resistor of its circuit stands for."""

import re
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import Role


class Synapses(NamedTuple):
    """Rows of the resistors, with their layers, neurons and sources from 1. A bias has source 0."""

    row: Ints
    layer: Ints
    neuron: Ints
    source: Ints


def synapses(circuit: Circuit) -> Synapses:
    """Those of the weights and the biases."""
    resistors = circuit.resistors
    rows = resistors.rows(Role.CONNECTION, Role.BIAS)
    layer, neuron = np.divmod(resistors.neuron[rows], circuit.problem.shape[1])
    # A signal's node is named for its place, as in v1_7, n1_7 and in_7.
    places = np.array(
        [int(m[1]) if (m := re.search(r"_(\d+)", name)) else 0 for name in circuit.nodes]
    )
    return Synapses(rows, layer + 1, neuron + 1, places[resistors.b[rows]])
