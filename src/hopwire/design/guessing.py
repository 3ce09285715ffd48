"""Guess which kind of problem a file holds, for ``hopwire init``."""

import re
from pathlib import Path

from hopwire.errors import InputError, at
from hopwire.formats import cities, coefficients, graphs, matrix_market, orlib, tsplib
from hopwire.formats.options import TableOptions
from hopwire.formats.table import Table, parse_table
from hopwire.formats.text import read_grid, read_problem
from hopwire.networks.network import Network
from hopwire.problems.allocation import Allocation
from hopwire.problems.assignment import Assignment
from hopwire.problems.coloring import Coloring
from hopwire.problems.qubo import Ising, MaxCut, Qubo
from hopwire.problems.tsp import TSP

_DIMACS_HEADER = re.compile(r"(?mi)^p[ \t]+(edge|col)\b")


def guess_kind(file: Path, options: TableOptions) -> str:
    """Return the kind that a file shows, or raise `InputError` if it could be of several."""
    if file.suffix.lower() == ".onnx":
        return Network.kind
    with at(file):
        text = read_problem(file)
        kind = _kind_of_format(text)
        if kind is not None:
            return kind
        if options.layout != "matrix" and graphs.could_be_edges(text, options):
            raise _several_kinds("edges, or another kind of list")
        return _kind_of_table(parse_table(read_grid(file), options))


def _kind_of_format(text: str) -> str | None:
    """Return the kind of a file in a standard format, or None for a plain table."""
    vartype = coefficients.stated_vartype(text)
    if vartype:
        return Ising.kind if vartype == "SPIN" else Qubo.kind
    if matrix_market.recognises(text):
        raise _several_kinds("a graph, coefficients or costs")
    if _DIMACS_HEADER.search(text):
        return Coloring.kind
    if tsplib.recognises(text):
        return TSP.kind
    if graphs.recognises(text):
        if graphs.has_loops(text):
            raise _several_kinds("edges or coefficients")
        return MaxCut.kind
    if orlib.recognises(text):
        return Assignment.kind
    return None


def _kind_of_table(table: Table) -> str:
    """Take one line of numbers for loads, coordinates for cities, and a matrix for costs."""
    rows, columns = table.shape
    if rows != columns:
        rows, columns = table.without_index().shape
    if rows == 1 or columns == 1:
        return Allocation.kind
    if table.options.layout == "matrix":
        return Assignment.kind
    if rows > columns and (columns == 2 or cities.named_axes(table)):
        return TSP.kind
    if table.options.layout == "list":
        raise _several_kinds("cities, edges or coefficients")
    if columns == 3 and rows > columns and not table.row_labels:
        raise _several_kinds("costs, edges or coefficients")
    return Assignment.kind


def _several_kinds(candidates: str) -> InputError:
    return InputError(f"could be {candidates}; say which with --kind")
