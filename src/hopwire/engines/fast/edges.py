"""The conductances of one board's signal flow, which both explicit solvers begin from."""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.engines.fast.arrays import span
from hopwire.engines.fast.signal_flow import Flow
from hopwire.jit import leaf, subroutine


class Conductances(NamedTuple):
    """The resistors round one unit, in siemens."""

    total: float
    """All those on its inlet."""
    load: float
    """All those that it feeds."""
    feedback: float
    """Those that are among both."""


@subroutine
def edge_conductances(flow: Flow, ohms: Floats) -> tuple[Floats, Floats]:
    """Return the conductance of each edge, and the total of those into each node."""
    siemens, total = np.zeros(len(flow.resistor)), np.zeros(flow.nodes)
    for edge in range(len(siemens)):
        siemens[edge] = 1 / ohms[flow.resistor[edge]]
        total[flow.target[edge]] += siemens[edge]
    return siemens, total


@leaf
def conductances_of(flow: Flow, siemens: Floats, total: Floats, unit: int) -> Conductances:
    """Add up the conductances round a unit."""
    load = feedback = 0.0
    for edge in span(flow.first[unit], flow.first[unit + 1]):
        load += siemens[edge]
        if flow.target[edge] == flow.inlet[unit]:
            feedback += siemens[edge]
    return Conductances(total[flow.inlet[unit]], load, feedback)


@leaf
def echo_conductance(flow: Flow, siemens: Floats, total: Floats, unit: int) -> float:
    """Return how much of a unit's load is no load, because the far ends can follow its output."""
    echo = 0.0
    for edge in span(flow.first[unit], flow.first[unit + 1]):
        if flow.target[edge] != flow.inlet[unit]:
            echo += siemens[edge] * siemens[edge] / total[flow.target[edge]]
    return echo
