"""Graph colouring, with as few conflicts as may be."""

from dataclasses import replace
from math import ceil
from os import PathLike
from typing import Any, Unpack

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.draws import Draws
from hopwire.errors import InputError, at
from hopwire.formats import graphs
from hopwire.formats.graphs import Graph
from hopwire.formats.options import TableKeywords, TableOptions
from hopwire.labels import checked_labels
from hopwire.limits import require_neurons
from hopwire.problems import search
from hopwire.problems.algebra import Quadratic, binary
from hopwire.problems.energy import Activation, Energy
from hopwire.problems.problem import (
    Parameters,
    Problem,
    Reference,
    Source,
    Tuning,
    largest_of_each_row,
)
from hopwire.problems.written import GAIN


class Coloring(Problem):
    """Give each node one colour. The cost is the number of edges with one colour at both ends."""

    kind = "coloring"
    axes = ("node", "colour")
    sense = "min"

    def __init__(self, graph: Any, colors: int) -> None:
        """`graph` is networkx's, or a list of edges. Weights are ignored."""
        graph = Graph.of(graph)
        if colors < 2:
            raise InputError(f"{colors} colours leave no choice; give 2 or more")
        require_neurons(len(graph.labels) * colors)
        self.graph = replace(graph, weight=np.ones(len(graph.one)))
        self.rows, self.columns = graph.labels, checked_labels(None, colors, "colour")

    @classmethod
    def read(
        cls, path: str | PathLike[str], colors: int, **options: Unpack[TableKeywords]
    ) -> "Coloring":
        """Return the problem of giving `colors` colours to the graph in a file.

        `options` settle an ambiguous table, as the keys of ``[problem]`` do: `decimal`, `header`,
        `row_labels` and `layout`. Raises `InputError` if the file is malformed or ambiguous.
        """
        with at(path):
            return cls(graphs.read(path, TableOptions(**options)), colors)

    @classmethod
    def random(cls, size: int, seed: int = 0, instance: int = 0, colors: int = 3) -> "Coloring":
        """A node has `colors` neighbours on average."""
        return cls(Graph.random(size, colors / max(size - 1, 1), Draws(seed, instance)), colors)

    @property
    def magnitude(self) -> float:
        return len(self.graph.one)

    def defining_numbers(self) -> tuple[object, ...]:
        """Return the adjacency matrix."""
        return (self.graph.links,)

    def energy(self, tuning: Tuning | None = None) -> Energy:
        tuning = tuning or Tuning()
        if tuning.preset:
            self._preset(tuning.preset)
        # A node with no colour must not cost less than the conflicts that it cannot avoid.
        forced = max(1, ceil(2 * self.reference.optimum / len(self.rows)))
        p = Parameters(A=1, B=0, C=1, D=0.5 / forced, gain=1).overridden(tuning, "ACD")
        V, one, other = binary(*self.shape), self.graph.one, self.graph.other
        E: Quadratic = (
            p.A / 2 * ((V.sum(1) - 1) ** 2).sum()
            + p.C / 2 * (V * (1 - V)).sum()
            + p.D * (V[one] * V[other]).sum()
        )
        energy = E.energy(self.shape, Activation.centred(1), cost_signal=p.D)
        gain = tuning.gain or GAIN / max(energy.eigenvalue_range()[1], 1e-3)
        return replace(energy, activation=Activation.centred(gain)).tuned_by(p.named("ACD"))

    def read_out(self, outputs: Floats) -> tuple[Bools, Floats]:
        return largest_of_each_row(outputs)

    def violation(self, state: Bools) -> str | None:
        for node, count in zip(self.rows, state.sum(axis=1), strict=True):
            if count != 1:
                return f"node {node} has {count} colours, not 1"
        return None

    def cost(self, state: Bools) -> float:
        return float(self._conflicts(state.argmax(axis=1)))

    def solution(self, state: Bools) -> dict[str, str]:
        return {self.rows[node]: self.columns[colour] for node, colour in np.argwhere(state)}

    def reference_given(self, high: Bools, low: Bools) -> Reference | None:
        options = ~low & (high.sum(axis=1, keepdims=True) == high)
        if not options.any(axis=1).all():
            return None
        chance, graph = options / options.sum(axis=1, keepdims=True), self.graph
        every = search.every_choice(options)
        found = every or [search.annealed(graph.links, 0 * chance, options, matching=True)]
        best = min(float(self._conflicts(colours).min()) for colours in found)
        average = float(np.sum(chance[graph.one] * chance[graph.other]))
        return Reference(best, average, Source.HEURISTIC if best and not every else Source.EXACT)

    def _conflicts(self, colours: Ints) -> Ints:
        return np.asarray(
            (colours[..., self.graph.one] == colours[..., self.graph.other]).sum(axis=-1)
        )
