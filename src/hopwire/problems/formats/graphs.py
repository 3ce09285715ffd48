"""Graphs: rudy and Gset files, DIMACS files, lists of edges, and networkx's."""

import logging
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse

from hopwire.arrays import Floats, Ints
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError, at
from hopwire.problems.energy import require_neurons, require_weights
from hopwire.problems.formats.records import Record, is_number, number, records, repeats, whole
from hopwire.problems.formats.text import read_problem
from hopwire.problems.problem import checked_labels, checked_numbers, naturally

_log = logging.getLogger(__name__)

_HEADINGS = {"source", "target", "from", "to", "src", "dst", "node1", "node2", "start", "end"}

Edge = tuple[int, str, str, float]
"""Its line, its two nodes and its weight."""


@dataclass(frozen=True, eq=False)
class Graph:
    """Each edge once, from node `one` to node `other`."""

    labels: tuple[str, ...]
    one: Ints
    other: Ints
    weight: Floats

    @classmethod
    def of(cls, graph: Any) -> "Graph":
        """From a networkx graph, or a list of (node, node) or (node, node, weight)."""
        if isinstance(graph, Graph):
            return graph
        named = hasattr(graph, "nodes")
        nodes = checked_labels(graph.nodes, len(graph), "node") if named else ()
        listed = enumerate(graph.edges(data="weight", default=1) if named else graph, 1)
        edges = (
            (k, str(a), str(b), float(checked_numbers(rest or [1], "weights")[0]))
            for k, (a, b, *rest) in listed
        )
        return _graph(edges, nodes, "edge")

    @classmethod
    def random(cls, size: int, density: float, draws: Draws) -> "Graph":
        """Each edge is there with a chance of `density`."""
        require_weights(size * size)
        one, other = np.triu_indices(size, 1)
        kept = draws.uniform(Purpose.INSTANCE, np.arange(len(one))) < density
        return cls(checked_labels(None, size, "node"), one[kept], other[kept], np.ones(kept.sum()))

    @cached_property
    def links(self) -> sparse.csr_array:
        """The symmetric matrix of weights."""
        half = sparse.csr_array((self.weight, (self.one, self.other)), (len(self.labels),) * 2)
        return sparse.csr_array(half + half.T)


def recognises(text: str) -> bool:
    """Whether it starts as a rudy file does: with two counts, and then an edge with its weight."""
    return bool(re.match(r"\s*\d+ +\d+ *\n\s*\d+ +\d+ +\S+ *\n", text))


def read(path: str | PathLike[str]) -> Graph:
    """Nodes may count from 0 or 1, or in a file with no header have any names."""
    text = read_problem(path)
    lines = records(text)
    head = list(islice(lines, 20))
    headed = head[:1]
    while head[1:] and _is_heading(head[0][1], last=head[-1][1]):
        _log.warning("line %d is taken as a heading, and skipped", head.pop(0)[0])
    if not head:
        raise InputError("holds no edges; give one on each line, as in: 1 2")
    (line, words), rest = head[0], chain(head[1:], lines)
    dimacs = words[0].lower() == "p" and len(words) == 4
    if not (dimacs or (len(words) == 2 and _is_header(head, text))):
        graph = _graph(_edges(chain(head[:1], rest), dimacs), (), "line")
        if headed == head[:1] and _stands_apart(words, graph):
            raise InputError(
                f"line {line}: could be a heading or an edge; start the file with source,target"
            )
        return graph
    nodes, promised = (whole(word, line) for word in words[-2:])
    with at(f"line {line}"):
        require_neurons(nodes)
        require_weights(promised)
    return _counted(_edges(rest, dimacs), nodes, promised, line)


def _is_heading(words: list[str], last: list[str]) -> bool:
    """Among nodes that have names, a line of words could be an edge with a bad weight."""
    if all(map(is_number, last[-2:])):
        return not is_number(words[0]) and words[0].lower() not in ("p", "e")
    return len(words) == 1 or {word.lower() for word in words[:2]} <= _HEADINGS


def _stands_apart(words: list[str], graph: Graph) -> bool:
    """Whether the first edge is two names that no other edge has."""
    meetings = np.isin([graph.one, graph.other], [graph.one[0], graph.other[0]]).sum()
    return not any(map(is_number, words)) and meetings == 2 and len(graph.one) > 1


def _is_header(head: Sequence[Record], text: str) -> bool:
    """Whether two numbers count the nodes and the edges, or are the first edge."""
    line, words = head[0]
    if not all(word.isdecimal() for word in words) or len(head) < 2:
        return False
    if len(head[1][1]) == 3:
        return True
    nodes, edges = (int(word[:18]) for word in words)
    counts = edges == sum(1 for _ in records(text)) - 1 >= nodes - 1 > 1
    if counts and abs(nodes - edges) == 1:
        raise InputError(
            f"line {line}: could be the counts of nodes and edges, or an edge; "
            "give every edge a weight"
        )
    return counts


def _edges(lines: Iterable[Record], dimacs: bool) -> Iterator[Edge]:
    width = 0
    for line, words in lines:
        fields = words[1:] if dimacs and words[0].lower() == "e" else [] if dimacs else words
        if len(fields) not in (2, 3) or len(fields) != (width := width or len(fields)):
            example = "e " * dimacs + ("1 2 1" if width == 3 else "1 2")
            raise InputError(
                f"line {line}: {' '.join(words)!r:.40} is not an edge; write it like {example}"
            )
        one, other = (re.sub(r"^(\d+)[.,]0+$", r"\1", node) for node in fields[:2])
        yield line, one, other, number(fields[2], line) if fields[2:] else 1.0


def _counted(edges: Iterable[Edge], nodes: int, promised: int, header: int) -> Graph:
    count, lowest, highest = 0, (nodes, 0), (0, 0)

    def numbered() -> Iterator[Edge]:
        nonlocal count, lowest, highest
        for line, a, b, weight in edges:
            one, other = whole(a, line), whole(b, line)
            count, lowest = count + 1, min(lowest, (min(one, other), line))
            highest = max(highest, (max(one, other), line))
            if highest[0] > nodes - (lowest[0] == 0):
                raise InputError(
                    f"line {highest[1]}: node {highest[0]} is past the {nodes} of line {header}; "
                    "correct one of them"
                )
            yield line, str(one), str(other), weight

    graph = _graph(numbered(), [str(node) for node in range(nodes + 1)], "line")
    if promised not in (count, len(graph.one), 2 * len(graph.one)):
        raise InputError(
            f"line {header}: promises {promised:,} edges, and {count:,} follow; "
            "correct it, or use the whole file"
        )
    first = int(lowest[0] != 0)
    return Graph(
        graph.labels[first : first + nodes], graph.one - first, graph.other - first, graph.weight
    )


def _graph(edges: Iterable[Edge], nodes: Sequence[str], place: str) -> Graph:
    index, table = {node: k for k, node in enumerate(nodes)}, array("d")
    for line, a, b, weight in edges:
        if a == b:
            raise InputError(f"{place} {line}: node {a:.40} is joined to itself; remove that edge")
        table.extend(
            (line, index.setdefault(a, len(index)), index.setdefault(b, len(index)), weight)
        )
        require_neurons(len(index) - bool(nodes))
    if not table:
        raise InputError("there are no edges; give at least one")
    *columns, weights = np.reshape(table, (-1, 4)).T
    lines, one, other = np.array(columns, int)
    later, earlier = repeats(one, other)
    for k in np.flatnonzero(weights[later] != weights[earlier]):
        raise InputError(
            f"{place} {lines[later[k]]}: the edge of {place} {lines[earlier[k]]} has another "
            "weight here; keep one"
        )
    if later.size:
        _log.warning(
            "%d edges are listed again, first in %s %d; each counts once",
            later.size,
            place,
            lines[later[0]],
        )
    labels = list(index)
    order = [index[label] for label in (labels if nodes else sorted(labels, key=naturally))]
    rank, kept = np.argsort(order), np.delete(np.arange(len(one)), later)
    return Graph(tuple(labels[k] for k in order), rank[one[kept]], rank[other[kept]], weights[kept])
