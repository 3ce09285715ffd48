"""The costs of an assignment: a table, an OR-Library file or a MatrixMarket file."""

import logging
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.formats import matrix_market, orlib
from hopwire.formats.columns import is_value_name
from hopwire.formats.options import TableOptions
from hopwire.formats.table import Table, parse_table

_log = logging.getLogger(__name__)

_NAMED_CELLS = 10
"""The most empty cells that a note names."""


class Costs(NamedTuple):
    """What a file of costs holds. A forbidden pairing has an infinite cost."""

    values: Floats
    rows: list[str] | None = None
    columns: list[str] | None = None


def parse(text: str, options: TableOptions) -> Costs:
    """Return the costs in `text`, and log a note that names the empty cells.

    Raises `InputError` if they are malformed, or if `options` leave their layout ambiguous.
    """
    if options.layout == "list":
        raise InputError(
            'costs cannot be read as a list; give a matrix, and remove layout = "list"'
        )
    if matrix_market.recognises(text):
        return Costs(matrix_market.parse_full(text, needs_diagonal=True))
    if orlib.recognises(text):
        return Costs(orlib.parse(text))
    table = parse_table(text, options)
    _require_matrix(table)
    table = table.without_counting_lines()
    values = table.numbers(empty=np.inf)
    table.require_no_lost_lines()
    _note_empty_cells(table)
    if len(values) > 2 and np.isfinite(values).all() and values[-1].any():
        sums = values[:-1].sum(axis=0)
        if np.allclose(values[-1], sums, rtol=1e-9, atol=0):
            _log.warning(
                "line %d is the sum of the rows above; remove it if it is totals",
                table.body[-1].line,
            )
    return Costs(values, table.row_labels, table.column_labels)


def _require_matrix(table: Table) -> None:
    """Refuse a list with a row, a column and a cost on each line, which looks like a matrix."""
    if table.header is None or table.options.layout or len(table.header.filled) != 3:
        return
    names = [name for name in table.column_names().values() if len(name) > 1]
    if sum(map(is_value_name, names)) == 1:
        raise InputError(
            f"line {table.header.line}: heads a list of pairs, and the costs must be a matrix; "
            'give a row for each worker, or set layout = "matrix" in [problem] if this is one'
        )


def _note_empty_cells(table: Table) -> None:
    empty = [
        (i, j)
        for i, row in enumerate(table.body)
        for j, cell in enumerate(table.cells_of(row))
        if not cell
    ]
    if not empty:
        return
    rows, columns = table.row_labels, table.column_labels
    names = []
    for i, j in empty[:_NAMED_CELLS]:
        row = rows[i] if rows else f"line {table.body[i].line}"
        column = columns[j] if columns else f"column {table.columns[j] + 1}"
        names.append(f"({row}, {column})")
    if len(empty) > _NAMED_CELLS:
        names.append(f"and {len(empty) - _NAMED_CELLS:,} more")
    _log.warning("these cells are empty, so their pairings are forbidden: %s", ", ".join(names))
