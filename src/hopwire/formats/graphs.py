"""Graphs: rudy and Gset files, DIMACS files, lists of edges, matrices, and networkx's."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse

from hopwire.arrays import Floats, Ints
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError
from hopwire.formats import coefficients, matrix_market
from hopwire.formats.cells import as_whole, has_number
from hopwire.formats.columns import named_ends
from hopwire.formats.options import TableOptions
from hopwire.formats.pair_reader import read_pairs, require_few_lines
from hopwire.formats.pairs import Counts, Pairs, Wording
from hopwire.formats.rows import Row, Rows, read_rows
from hopwire.formats.text import read_problem
from hopwire.labels import checked_labels, natural_order
from hopwire.limits import checked_numbers, require_neurons, require_weights

_log = logging.getLogger(__name__)

_EDGE = Wording("edge", "edges", "1 2", "1 2 1")
_DIMACS_EDGE = Wording("edge", "edges", "e 1 2", "e 1 2 1")

_ATTRIBUTES = re.compile(r"""(?m)(?<=[ \t,;|])"?\{(?:\}"?[ \t]*$|'.*)""")
_WEIGHT_ATTRIBUTE = re.compile(r"[{ ]'weight': (?:np\.\w+\()?'?([^,')}]*)")


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph, with each edge once: from node `one` to node `other`, as indices.

    It is held as arrays, since ten million edges would take gigabytes as a networkx graph.
    """

    labels: tuple[str, ...]
    one: Ints
    other: Ints
    weight: Floats

    @classmethod
    def of(cls, graph: Any) -> "Graph":
        """Return the graph for networkx's, or for a list of (node, node) or (node, node, weight).

        A loop is dropped with a note. Raises `InputError` if there are no edges, if a weight is
        no usable number, or if an edge is listed with two weights.
        """
        if isinstance(graph, Graph):
            return graph
        is_networkx = hasattr(graph, "nodes")
        if is_networkx:
            nodes = checked_labels(graph.nodes, len(graph), "node")
            edges = graph.edges(data="weight", default=1)
        else:
            nodes, edges = (), graph
        index = {node: k for k, node in enumerate(nodes)}
        ends, weights = [], []
        for one, other, *rest in edges:
            ends.append([index.setdefault(str(node), len(index)) for node in (one, other)])
            weights.append(rest[0] if rest else 1)
            require_neurons(len(index))
        one, other = np.array(ends, int).reshape(-1, 2).T
        places = np.arange(1, len(ends) + 1)
        pairs = Pairs(list(index), places, one, other, checked_numbers(weights, "weights"))
        return _graph(pairs if is_networkx else _sorted(pairs), "edge")

    @classmethod
    def random(cls, size: int, density: float, draws: Draws) -> "Graph":
        """Return a graph of `size` nodes, in which each edge has a chance of `density`."""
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
    """Return whether `text` starts as a rudy file does: two counts, and then a weighted edge."""
    return bool(re.match(r"\s*\d+ +\d+ *+\n\s*\d+ +\d+ +\S+ *\n", text))


def has_loops(text: str) -> bool:
    """Return whether a line of a rudy file joins a node to itself, as the linear terms would."""
    return bool(re.search(r"(?m)^ *(\d++) +\1 +\S", text))


def could_be_edges(text: str, options: TableOptions) -> bool:
    """Return whether the first lines of `text` name the two ends of edges, or repeat the nodes."""
    if _ATTRIBUTES.search(text):
        return True
    head = read_rows(text, options, is_list=True).head
    if not head:
        return False
    if named_ends(head[0].cells) and any(len(cell) > 1 for cell in head[0].cells[1:]):
        return True
    body = head[1:]
    ones, others = ({row.cell(column) for row in body} for column in (0, 1))
    if not has_number([*ones, *others]):
        return bool((ones & others) - {""})
    is_whole = all(as_whole(cell) is not None for row in head for cell in row.cells)
    return is_whole and len(head) > 2 and all(len(row.cells) == 2 for row in head)


def read(path: str | PathLike[str], options: TableOptions | None = None) -> Graph:
    """Return the graph in a file. Nodes may count from 0 or 1, or without counts have any names.

    Raises `InputError` if the file is malformed, or if `options` leave its layout ambiguous.
    """
    options = options or TableOptions()
    text = read_problem(path)
    if matrix_market.recognises(text):
        return _from_matrix(matrix_market.parse(text), None)
    if options.layout == "matrix":
        return _from_matrix(*coefficients.read_square(text, options))
    require_few_lines(text)
    rows = read_rows(_with_plain_weights(text), options, is_list=True)
    if rows.has_problem_line:
        pairs = _dimacs_pairs(rows, options)
    else:
        if options.layout is None:
            _require_list(rows.head)
        pairs = read_pairs(rows, options, _EDGE)
    if pairs.counts is None:
        _note_similar_names(pairs.names)
        return _graph(_sorted(pairs), "line")
    graph = _graph(pairs.numbered(pairs.counts, "node"), "line")
    if pairs.counts.pairs not in (len(pairs.lines), len(graph.one), 2 * len(graph.one)):
        raise pairs.counts.broken(len(pairs.lines), "edges")
    return graph


def _with_plain_weights(text: str) -> str:
    """Replace the attributes that networkx writes, as in ``{'weight': 2}``, by the weight."""
    unweighted: list[str] = []

    def weight(attributes: re.Match[str]) -> str:
        written = attributes[0].strip('" \t')
        if not written.endswith("}") or written.count("{") > 1:
            return attributes[0]
        match = _WEIGHT_ATTRIBUTE.search(written)
        if not match and written != "{}" and not unweighted:
            unweighted.append(written)
        return match[1] if match else "1"

    plain = _ATTRIBUTES.sub(weight, text)
    if unweighted:
        _log.warning("%.60s has no 'weight', so such an edge weighs 1", unweighted[0])
    return plain


def _require_list(head: Sequence[Row]) -> None:
    """Refuse a square table with an empty diagonal, which may be an adjacency matrix."""
    if head and not has_number(head[0].cells) and named_ends(head[0].cells):
        return
    body = [row for row in head if has_number(row.cells)]
    size = len(body)
    if size < 2 or {row.length for row in body} not in ({size}, {size + 1}):
        return
    matrix = [list(map(row.cell, range(row.length - size, row.length))) for row in body]
    is_hollow = all(row[k] == "" or as_whole(row[k]) == 0 for k, row in enumerate(matrix))
    if is_hollow and (size > 2 or matrix[0][1] == matrix[1][0]):
        raise InputError(
            f"line {body[0].line}: could start an adjacency matrix or a list of edges; "
            'set layout = "matrix" or "list" in [problem]'
        )


def _dimacs_pairs(rows: Rows, options: TableOptions) -> Pairs:
    header = rows.head.pop(0)
    if len(header.filled) != 4:
        raise InputError(f"line {header.line}: is not a DIMACS header; write: p edge NODES EDGES")
    counts = Counts.of(header.line, *header.filled[2:])
    rows.head, rows.tail = list(map(_without_e, rows.head)), map(_without_e, rows.tail)
    return read_pairs(rows, options, _DIMACS_EDGE, counts)


def _without_e(row: Row) -> Row:
    letter, *cells = row.filled
    if letter.lower() != "e" or not cells:
        raise InputError(
            f"line {row.line}: {' '.join(row.filled)!r:.40} is not an edge; "
            f"write it like {_DIMACS_EDGE.example}"
        )
    return Row(row.line, ["", *cells], len(cells) + 1)


def _from_matrix(matrix: sparse.sparray, labels: Sequence[str] | None) -> Graph:
    """Return the graph of an adjacency matrix that is symmetric, or gives each edge only once."""
    names = checked_labels(labels, matrix.shape[0], "node")
    entries = sparse.coo_array(matrix)
    entries.eliminate_zeros()
    one, other = entries.row.astype(int), entries.col.astype(int)
    pairs = Pairs(list(names), one + 1, one, other, entries.data)
    later, earlier = pairs.repeats()
    return _graph(pairs.without(later[pairs.values[later] == pairs.values[earlier]]), "row")


def _note_similar_names(names: Sequence[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        similar = seen.setdefault(name.casefold().lstrip("0"), name)
        if similar != name:
            _log.warning("%r and %r are taken as two nodes", similar, name)
            return


def _sorted(pairs: Pairs) -> Pairs:
    order = sorted(range(len(pairs.names)), key=lambda node: natural_order(pairs.names[node]))
    rank = np.argsort(order)
    names = [pairs.names[node] for node in order]
    return replace(pairs, names=names, one=rank[pairs.one], other=rank[pairs.other])


def _graph(pairs: Pairs, place: str) -> Graph:
    """Return the graph without loops and repeated edges. `place` is what `pairs.lines` count."""
    require_neurons(len(pairs.names))
    labels = checked_labels(pairs.names, len(pairs.names), "node")
    loops = np.flatnonzero(pairs.one == pairs.other)
    if loops.size:
        _log.warning(
            "%s %d: node %s is joined to itself; such loops are dropped (%d in all)",
            place,
            pairs.lines[loops[0]],
            labels[pairs.one[loops[0]]],
            loops.size,
        )
        pairs = pairs.without(loops)
    if not pairs.lines.size:
        raise InputError("there are no edges; give at least one")
    later, earlier = pairs.repeats()
    differing = np.flatnonzero(pairs.values[later] != pairs.values[earlier])
    if differing.size:
        again, first = pairs.lines[later[differing[0]]], pairs.lines[earlier[differing[0]]]
        raise InputError(
            f"{place} {again}: the edge of {place} {first} has another weight here; keep one"
        )
    if later.size:
        _log.warning(
            "%d edges are listed again, first in %s %d; each counts once",
            later.size,
            place,
            pairs.lines[later[0]],
        )
    pairs = pairs.without(later)
    return Graph(labels, pairs.one, pairs.other, pairs.values)
