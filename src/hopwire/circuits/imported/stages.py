"""What sets each node of a netlist, and which way its signals flow."""

from collections import defaultdict
from functools import cached_property

import networkx as nx
import numpy as np

from hopwire.arrays import Bools, Ints
from hopwire.devices.ideal_opamp import IdealOpAmp
from hopwire.devices.inverter import Inverter
from hopwire.devices.parts import GROUND
from hopwire.devices.vendor import datasheet
from hopwire.netlist.netlist import Netlist
from hopwire.netlist.stimulus import Stimulus

NONE = -1
"""Stands for a row or a node that there is none of."""


class Stages:
    """The amplifiers of a netlist, each with any diodes that make it a precision rectifier."""

    def __init__(self, netlist: Netlist, stimulus: Stimulus) -> None:
        self.netlist, self.stimulus = netlist, stimulus
        amplifiers = netlist.amplifiers
        self.is_fixed: Bools = np.zeros(len(netlist.nodes), bool)
        """Whether each node is ground or a source's."""
        self.is_fixed[[GROUND, *netlist.sources.node]] = True

        self.outs: Ints = amplifiers.out.copy()
        """The node that each amplifier's stage drives, which may be behind a diode."""
        self.series: Ints = np.full(len(amplifiers), NONE)
        self.catch: Ints = np.full(len(amplifiers), NONE)
        """For each amplifier, the rows of a rectifier's two diodes."""
        self._find_rectifiers()

        self.driver: Ints = np.full(len(netlist.nodes), NONE)
        """The amplifier that sets each node."""
        for nodes in (amplifiers.inverse, amplifiers.out, self.outs):
            self.driver[nodes] = np.arange(len(amplifiers))
        self.driver[self.is_fixed] = NONE
        self.is_free: Bools = ~self.is_fixed & (self.driver == NONE)
        """Whether each node is left to the currents that meet at it."""

    def is_linear(self, row: int) -> bool:
        """Tell whether an amplifier has no threshold or bend of its own within its rails."""
        model = self.netlist.amplifiers.model_of(row)
        is_plain = isinstance(model, Inverter | IdealOpAmp) or datasheet(model) is not None
        return is_plain and self.series[row] == NONE

    def inputs(self, row: int) -> tuple[int, int]:
        """Return the nodes on an amplifier's + and − inputs."""
        amplifiers = self.netlist.amplifiers
        return int(amplifiers.plus[row]), int(amplifiers.minus[row])

    @cached_property
    def flow(self) -> "nx.DiGraph[int]":
        """The nodes, with an edge to each from those that act on it."""
        resistors, is_free = self.netlist.resistors, self.is_free
        graph = nx.empty_graph(len(self.netlist.nodes), nx.DiGraph)
        for fed, feeding in ((resistors.a, resistors.b), (resistors.b, resistors.a)):
            graph.add_edges_from(np.column_stack([feeding, fed])[is_free[fed]].tolist())
        for node in np.flatnonzero(self.driver != NONE).tolist():
            graph.add_edges_from((pin, node) for pin in self.inputs(int(self.driver[node])))
        return graph

    def _find_rectifiers(self) -> None:
        """A diode from an op-amp's output to its own input is a catch, and another is in series."""
        amplifiers, diodes = self.netlist.amplifiers, self.netlist.diodes
        resistors = self.netlist.resistors
        is_loaded = np.isin(amplifiers.out, [resistors.a, resistors.b])
        far_ends: dict[int, dict[int, int]] = defaultdict(dict)
        for diode, ends in enumerate(np.column_stack([diodes.anode, diodes.cathode]).tolist()):
            for near, far in (ends, reversed(ends)):
                if not self.is_fixed[far]:
                    far_ends[near][diode] = far

        for row, out in enumerate(amplifiers.out.tolist()):
            catches = [diode for diode, far in far_ends[out].items() if far in self.inputs(row)]
            onward = [diode for diode in far_ends[out] if diode not in catches]
            if len(catches) == 1 and not onward and not is_loaded[row]:  # a diode in a follower
                onward, catches = catches, []
            if len(onward) == 1 and (catches or not is_loaded[row]):
                self.series[row], self.outs[row] = onward[0], far_ends[out][onward[0]]
                self.catch[row] = catches[0] if catches else NONE
