"""The coefficients of a QUBO or Ising model: a list of entries, or a matrix."""

import logging
import re
from dataclasses import replace
from os import PathLike

import numpy as np
from scipy import sparse

from hopwire.errors import InputError, at
from hopwire.formats import matrix_market
from hopwire.formats.cells import as_whole, has_number, whole
from hopwire.formats.columns import named_ends
from hopwire.formats.options import TableOptions
from hopwire.formats.pair_reader import read_pairs, require_few_lines
from hopwire.formats.pairs import Counts, Pairs, Wording
from hopwire.formats.rows import Row, Rows, read_rows
from hopwire.formats.table import parse_table
from hopwire.formats.text import read_problem, require_numbers
from hopwire.limits import require_neurons, require_weights

MAX_MATRIX = 1000

_log = logging.getLogger(__name__)

_WORDING = Wording("entry", "entries", "0 1 -2.5", "0 1 -2.5")

Coefficients = tuple[sparse.csr_array, list[str] | None]
"""A matrix with the linear terms on its diagonal, and the labels of its rows."""


def stated_vartype(text: str) -> str | None:
    """Return ``BINARY`` or ``SPIN`` if the file says which its variables are, or else None."""
    if re.search(r'(?mi)^[ \t"]*p[ \t,;]+qubo\b', text):
        return "BINARY"
    match = re.search(r'(?mi)^[ \t"]*[#%].*?vartype[:=][ \t]*(BINARY|SPIN)', text)
    return match[1].upper() if match else None


def read(path: str | PathLike[str], vartype: str, options: TableOptions) -> Coefficients:
    """Return the coefficients in a qbsolv file, a list of entries, a table or a MatrixMarket file.

    Raises `InputError` if the file is malformed, if it states another `vartype`, or if `options`
    leave its layout ambiguous.
    """
    text = read_problem(path)
    stated = stated_vartype(text)
    if stated not in (None, vartype):
        kind = "ising" if stated == "SPIN" else "qubo"
        raise InputError(f'says that its variables are {stated}; use kind = "{kind}"')
    if matrix_market.recognises(text):
        return sparse.csr_array(matrix_market.parse(text)), None
    require_few_lines(text)
    rows = read_rows(text, options, is_list=True)
    if rows.has_problem_line:
        return _from_qbsolv(rows, options)
    if options.layout == "matrix" or not (options.layout or stated or _are_entries(rows.head)):
        return read_square(text, options)
    pairs = read_pairs(rows, options, _WORDING)
    if pairs.counts is not None:
        if pairs.counts.pairs != len(pairs.lines):
            raise pairs.counts.broken(len(pairs.lines), "entries")
        _log.warning(
            "line %d is taken as the counts of variables and entries, and each entry counts once",
            pairs.counts.line,
        )
        pairs = pairs.numbered(pairs.counts, "variable")
    return _from_pairs(pairs)


def read_square(text: str, options: TableOptions) -> Coefficients:
    """Return the square table in `text`, in which an empty cell is 0, or raise `InputError`."""
    require_numbers(text, (MAX_MATRIX + 2) ** 2)
    table = parse_table(text, options).squared()
    return sparse.csr_array(table.numbers(empty=0.0)), table.row_labels or table.column_labels


def _are_entries(head: list[Row]) -> bool:
    """Return whether the first lines each give two indices and a value, and are no matrix."""
    body = [row for row in head if has_number(row.cells)]
    if not body:
        return False
    ends = [] if head[0] is body[0] else named_ends(head[0].cells)
    if ends and len(body) != len(head[0].filled):
        return True
    if ends and any(len(cell) > 1 for cell in head[0].cells):
        return all(as_whole(row.cell(end)) is not None for row in body for end in ends)
    first = body[0]
    if len(body) > 1 and len(first.cells) == 2 and all(first.cells) and _is_entry(body[1]):
        return all(map(_is_entry, body[1:]))  # below a line of counts
    if len(first.cells) > 3 and len(body) == len(first.filled):
        return False
    if not all(map(_is_entry, body)):
        return len(body) > len(first.cells) + 1 and _is_entry(first)
    if len(body) == 3:
        raise InputError(
            f"line {first.line}: could be a 3 × 3 matrix or three entries; "
            'set layout = "matrix" or "list" in [problem]'
        )
    return True


def _is_entry(row: Row) -> bool:
    cells = row.filled
    if len(cells) < 3 or has_number(cells[3:]):
        return False
    return as_whole(cells[0]) is not None and as_whole(cells[1]) is not None


def _from_qbsolv(rows: Rows, options: TableOptions) -> Coefficients:
    header = rows.head.pop(0)
    if len(header.filled) != 6:
        raise InputError(
            f"line {header.line}: is not a qbsolv header; write: p qubo 0 NODES DIAGONALS COUPLERS"
        )
    diagonals, couplers = (whole(cell, header.line) for cell in header.filled[4:])
    with at(f"line {header.line}"):
        require_neurons(diagonals)
        require_weights(2 * couplers)
    counts = Counts(header.line, diagonals, diagonals + couplers)
    pairs = read_pairs(rows, options, _WORDING, counts)
    if counts.pairs != len(pairs.lines):
        raise counts.broken(len(pairs.lines), "entries")
    return _from_pairs(pairs)


def _from_pairs(pairs: Pairs) -> Coefficients:
    if not pairs.has_values:
        raise InputError(
            f"line {pairs.lines[0]}: is not an entry, as it has no value; "
            f"write it like {_WORDING.example}"
        )
    variables, rank = np.unique(pairs.numbers(), return_inverse=True)
    pairs = replace(pairs, one=rank[pairs.one], other=rank[pairs.other])
    later, earlier = pairs.repeats()
    if later.size:
        raise InputError(
            f"line {pairs.lines[later[0]]}: has the variables of line {pairs.lines[earlier[0]]}, "
            "and could add to it or repeat it; keep one line for each pair"
        )
    matrix = sparse.csr_array((pairs.values, (pairs.one, pairs.other)), (len(variables),) * 2)
    return matrix, [str(variable) for variable in variables]
