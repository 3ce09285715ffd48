"""A table of patterns, with one row for each and an optional ``label`` column."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from typing import NamedTuple, Unpack

from hopwire.arrays import Floats
from hopwire.errors import InputError, at
from hopwire.formats.cells import (
    column_name,
    counts_up,
    heads_remarks,
    is_spreadsheet_error,
    is_total,
    is_word,
)
from hopwire.formats.options import TableKeywords, TableOptions
from hopwire.formats.rows import Row
from hopwire.formats.table import Table, read_cells
from hopwire.formats.text import read_problem, require_numbers
from hopwire.labels import MAX_LABEL_LENGTH, require_short_label
from hopwire.limits import require_scale

MAX_NUMBERS = 2_000_000

_log = logging.getLogger(__name__)


class PatternTable(NamedTuple):
    """What a file of patterns holds."""

    patterns: Floats
    labels: list[str] | None
    """The right class of each pattern, if there is a ``label`` column."""
    input_names: list[str] | None
    """The heading of each column of `patterns`, if each has one of its own."""


def plain_label(label: object) -> str:
    """Return a label as text, in which 3, "3" and 3.0 are one class."""
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", str(label).strip())


def read_patterns(
    path: str | PathLike[str], input_names: Sequence[str] = (), **options: Unpack[TableKeywords]
) -> PatternTable:
    """Read the table of patterns at `path`.

    Args:
        path: A text file or a workbook.
        input_names: The names of a network's inputs. Columns with these headings are taken in
            this order. Without names or without a header, the file's order holds.
        **options: The keys that settle an ambiguous table, as in ``[problem]``.

    Raises:
        InputError: The table is malformed or ambiguous, or its header does not fit the names.
    """
    text = read_problem(path)
    require_numbers(text, MAX_NUMBERS)
    table = read_cells(text, TableOptions(**options))
    if table.body and _has_header(table, input_names):
        table = table.with_header()
    if not table.body:
        raise InputError("holds no patterns; give one on each line")
    label_column = _label_column(table)
    labels = None if label_column is None else _labels(table, label_column)
    _require_no_totals(table)

    table = replace(table, columns=[column for column in table.columns if column != label_column])
    header = _header(table)
    if input_names and header is not None:
        inputs = _inputs_by_name(table, header, input_names, has_labels=labels is not None)
    else:
        inputs = _inputs_by_position(table, has_labels=labels is not None)
    patterns = inputs.numbers()
    require_scale(patterns, "patterns")
    return PatternTable(patterns, labels, _distinct_headings(inputs))


def _has_header(table: Table, input_names: Sequence[str]) -> bool:
    if table.options.header is not None:
        return table.options.header
    first = table.body[0]
    cells = table.cells_of(first)
    if "label" in map(column_name, cells):
        return True
    # Names may be numbers, such as wavelengths. Those that only count could also be a pattern.
    if input_names and not counts_up(input_names) and set(input_names) <= set(cells):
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


def _require_no_totals(table: Table) -> None:
    last = table.body[-1]
    for column, cell in enumerate(last.cells):
        if is_total(cell) and table.cells_in(column).count(cell) == 1:
            raise InputError(f"line {last.line}: {cell!r} looks like totals; remove or rename it")


def _header(table: Table) -> Row | None:
    return table.header or table.source.commented_header()


def _distinct_headings(table: Table) -> list[str] | None:
    """Return the headings of the columns, if they can serve to find those columns again."""
    header = _header(table)
    if header is None:
        return None
    headings = table.cells_of(header)
    are_usable = all(0 < len(heading) <= MAX_LABEL_LENGTH for heading in headings)
    return headings if are_usable and len(set(headings)) == len(headings) else None


def _folded(name: str) -> str:
    """Drop letter case and word breaks. Brackets stay, since V(in) is not V(out)."""
    return re.sub(r"[\s_]", "", name).casefold()


def _find_names(table: Table, header: Row, input_names: Sequence[str]) -> dict[str, int]:
    """Return the column of each input that the header names."""
    spelling: Callable[[str], str] = _folded
    if len(set(map(_folded, input_names))) < len(input_names):  # such as r and R
        spelling = str
    wanted = {spelling(name): name for name in input_names}
    found: dict[str, int] = {}
    for column in table.columns:
        name = wanted.get(spelling(header.cell(column)))
        if name is None:
            continue
        if name in found:
            raise InputError(
                f"columns {found[name] + 1} and {column + 1} are both headed {name!r:.40}; keep one"
            )
        found[name] = column
    return found


def _inputs_by_name(
    table: Table, header: Row, input_names: Sequence[str], has_labels: bool
) -> Table:
    """Return the columns of a network's inputs, in the network's order.

    If some are not named, all are taken in the file's order, unless a name speaks against that.
    """
    found = _find_names(table, header, input_names)
    missing = [name for name in input_names if name not in found]
    if not missing:
        return table.with_only([found[name] for name in input_names])
    inputs = _inputs_by_position(table, has_labels)
    by_position = dict(zip(input_names, inputs.columns, strict=False))
    is_misplaced = any(by_position.get(name) != column for name, column in found.items())
    if is_misplaced or len(inputs.columns) != len(input_names):
        raise InputError(
            f"line {header.line}: no column is headed {missing[0]!r:.40}, which is an input of "
            f"the network; head the columns {', '.join(input_names):.100}"
        )
    _log.warning(
        "no column is headed %.40r, so the inputs are taken in the order of the columns, as %.100s",
        missing[0],
        ", ".join(input_names),
    )
    return inputs


def _inputs_by_position(table: Table, has_labels: bool) -> Table:
    """Return the table without its index, remarks and empty columns."""
    if table.columns and _has_index(table):
        _log.warning("column %d is taken as an index, and skipped", table.columns[0] + 1)
        table = table.with_row_labels()
    remarks = table.remark_columns()
    for column in remarks:
        cells = table.cells_in(column)
        is_headed = table.header is not None and heads_remarks(table.header.cell(column))
        if not has_labels and all(cells) and not is_headed:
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
