"""A table of patterns, with one row for each and an optional ``label`` column."""

import logging
import re
from dataclasses import replace
from os import PathLike
from typing import Unpack

from hopwire.arrays import Floats
from hopwire.errors import InputError, at
from hopwire.problems.formats.cells import (
    column_name,
    counts_up,
    heads_remarks,
    is_spreadsheet_error,
    is_total,
    is_word,
)
from hopwire.problems.formats.options import TableKeywords, TableOptions
from hopwire.problems.formats.table import Table, read_cells
from hopwire.problems.formats.text import read_problem, require_numbers
from hopwire.problems.problem import require_scale, require_short_label

MAX_NUMBERS = 2_000_000

_log = logging.getLogger(__name__)


def plain_label(label: object) -> str:
    """Return a label as text, in which 3, "3" and 3.0 are one class."""
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", str(label).strip())


def read_patterns(
    path: str | PathLike[str], **options: Unpack[TableKeywords]
) -> tuple[Floats, list[str] | None]:
    """Return the patterns in the table at `path`, and their labels if it has a ``label`` column.

    `options` settle an ambiguous table, as the keys of ``[problem]`` do. Raises `InputError` if
    the table is malformed or ambiguous.
    """
    text = read_problem(path)
    require_numbers(text, MAX_NUMBERS)
    table = read_cells(text, TableOptions(**options))
    if table.body and _has_header(table):
        table = table.with_header()
    if not table.body:
        raise InputError("holds no patterns; give one on each line")
    label_column = _label_column(table)
    labels = None if label_column is None else _labels(table, label_column)
    patterns = _inputs(table, label_column).numbers()
    require_scale(patterns, "patterns")
    return patterns, labels


def _has_header(table: Table) -> bool:
    if table.options.header is not None:
        return table.options.header
    first = table.body[0]
    cells = table.cells_of(first)
    if "label" in map(column_name, cells):
        return True
    if not cells[0] and counts_up(cells[1:]):  # a data frame, with its index
        return True
    if counts_up(cells) and cells[0] == "0":
        if all(_is_small_whole(table, column) for column in table.columns):
            raise InputError(
                f"line {first.line} counts up, and could be the names of the columns or a pattern; "
                "set header = true or false in [problem]"
            )
        _log.warning("line %d only counts the columns, and is taken as their names", first.line)
        return True
    remarks = table.with_header().remark_columns()
    heads = [first.cell(column) for column in table.columns if column not in remarks]
    return 2 * sum(map(is_word, heads)) > len(list(filter(None, heads)))


def _is_small_whole(table: Table, column: int) -> bool:
    """Return whether a column holds only whole numbers like those that count the columns."""
    counting = set(map(str, range(len(table.columns))))
    return counting.issuperset(table.cells_in(column))


def _label_column(table: Table) -> int | None:
    found = [column for column, name in table.column_names().items() if name == "label"]
    if len(found) > 1:
        raise InputError(
            f"columns {found[0] + 1} and {found[1] + 1} are both headed label; keep one"
        )
    return found[0] if found else None


def _labels(table: Table, column: int) -> list[str]:
    labels = table.cells_in(column)
    for row, label in zip(table.body, labels, strict=True):
        if not label or is_spreadsheet_error(label):
            fault = f"{label!r:.40}" if label else "empty"
            raise InputError(f"line {row.line}: the label is {fault}; give one, or remove the line")
    longest = max(labels, key=len)
    with at(f"line {table.body[labels.index(longest)].line}"):
        require_short_label(longest)
    return labels


def _inputs(table: Table, label_column: int | None) -> Table:
    """Return the table without its labels, index, remarks and empty columns."""
    last = table.body[-1]
    for column, cell in enumerate(last.cells):
        if is_total(cell) and table.cells_in(column).count(cell) == 1:
            raise InputError(f"line {last.line}: {cell!r} looks like totals; remove or rename it")
    columns = [column for column in table.columns if column != label_column]
    table = replace(table, columns=columns)
    if columns and _has_index(table):
        _log.warning("column %d is taken as an index, and skipped", columns[0] + 1)
        table = table.with_row_labels()
    remarks = table.remark_columns()
    for column in remarks:
        cells = table.cells_in(column)
        is_headed = table.header is not None and heads_remarks(table.header.cell(column))
        if label_column is None and all(cells) and not is_headed:
            raise InputError(
                f"column {column + 1} holds only words, and could be labels or remarks; "
                "head it label or remark"
            )
    inputs = [k for k in table.columns if k not in remarks and any(table.cells_in(k))]
    if not inputs:
        raise InputError("holds no inputs; give a column for each")
    return table.with_only(inputs)


def _has_index(table: Table) -> bool:
    if table.options.row_labels is not None:
        return table.options.row_labels
    first = table.columns[0]
    if table.header is None or any(table.header.cells[:first]):
        return False
    return not table.header.cell(first)
