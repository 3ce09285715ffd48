"""Tables of numbers that are held whole: their header, row labels, remarks and body."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopwire.arrays import Floats
from hopwire.errors import InputError, at
from hopwire.formats.cells import (
    INDEX_NAMES,
    INFINITIES,
    are_consecutive,
    are_names,
    are_remarks,
    column_name,
    counts_up,
    has_number,
    heads_remarks,
    is_numeric,
    is_remark,
    is_total,
    is_word,
)
from hopwire.formats.decimals import NumberReader
from hopwire.formats.options import TableOptions
from hopwire.formats.rows import Row, Rows, omits_corner, read_rows
from hopwire.labels import require_short_label

_log = logging.getLogger(__name__)

MAX_CELLS = 4_000_000
"""The most that rows times columns may be, with the empty cells counted."""

_CORNER_NAMES = (INDEX_NAMES - {""}) | {"who", "worker", "agent", "from", "fromto"}
"""Headings that say that the first column holds the labels of the rows."""


@dataclass(frozen=True)
class Table:
    """The body of a table, and the labels that have been told apart from it."""

    body: list[Row]
    columns: list[int]
    """Where the columns of the body are in the file, counted from 0."""
    source: Rows
    options: TableOptions
    header: Row | None = None
    row_labels: list[str] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns in the body."""
        return len(self.body), len(self.columns)

    @property
    def column_labels(self) -> list[str] | None:
        """The headings of the columns of the body, if there is a header."""
        return None if self.header is None else self.cells_of(self.header)

    def cells_of(self, row: Row) -> list[str]:
        """Return the cells of `row` that are in the columns of the body."""
        return [row.cell(column) for column in self.columns]

    def cells_in(self, column: int) -> list[str]:
        """Return the cells of the body that are in `column` of the file."""
        return [row.cell(column) for row in self.body]

    def column_names(self) -> dict[int, str]:
        """Return the plain name of each column, from the header or else from a comment above."""
        header = self.header or self.source.commented_header()
        if header is None:
            return {}
        return {column: column_name(header.cell(column)) for column in self.columns}

    def with_header(self) -> "Table":
        """Return the table with its first row taken as the header."""
        labels = self.row_labels and self.row_labels[1:]
        return replace(self, body=self.body[1:], row_labels=labels, header=self.body[0])

    def with_row_labels(self, column: int | None = None) -> "Table":
        """Return the table with `column`, or else its first, taken as the row labels."""
        column = self.columns[0] if column is None else column
        others = [other for other in self.columns if other != column]
        labels = self.cells_in(column)
        return replace(self, columns=others, row_labels=labels if any(labels) else None)

    def with_only(self, columns: Sequence[int]) -> "Table":
        """Return the table with just `columns`, in that order, and log a note for each other."""
        kept = set(columns)
        for column in self.columns:
            if column not in kept:
                _log.warning("column %d is not needed, and is skipped", column + 1)
        return replace(self, columns=list(columns))

    def has_index(self) -> bool:
        """Return whether the first column only counts the rows, and may be their labels."""
        if self.row_labels or self.options.row_labels is False or len(self.columns) < 2:
            return False
        return counts_up(self.cells_in(self.columns[0]))

    def without_index(self) -> "Table":
        """Return the table with a first column that only counts the rows taken as their labels."""
        if not self.has_index():
            return self
        if self.header is None:
            _log.warning("column %d only counts, and is taken as labels", self.columns[0] + 1)
        return self.with_row_labels()

    def without_counting_lines(self) -> "Table":
        """Take a first row or column that counts from 0 or 1 as labels, if a square is then left.

        Raises `InputError` if such a row or column could as well be numbers.
        """
        rows, columns = self.shape
        first_row, first_column = self.cells_of(self.body[0]), self.cells_in(self.columns[0])
        top_is_open = self.header is None and self.options.header is None and columns > 2
        side_is_open = not self.row_labels and self.options.row_labels is None and rows > 2
        top = top_is_open and counts_up(first_row)
        side = side_is_open and counts_up(first_column)
        line = f"line {self.body[0].line}"
        column = f"column {self.columns[0] + 1}"
        if rows == columns:
            if side and (top or self.header):
                _log.warning("%s counts up, and is taken as numbers; see row_labels", column)
            return self
        if top and not side and rows == columns + 1:
            _log.warning("%s only counts, and is taken as labels", line)
            return self.with_header()
        if side and not top and columns == rows + 1:
            _log.warning("%s only counts, and is taken as labels", column)
            return self.with_row_labels()
        if top or (top_is_open and rows == columns + 1 and are_consecutive(first_row)):
            raise _labels_or_numbers(line, "header")
        if side or (side_is_open and columns == rows + 1 and are_consecutive(first_column)):
            raise _labels_or_numbers(column, "row_labels")
        return self

    def require_no_lost_lines(self) -> None:
        """Raise `InputError` if the matrix is short of a square by just its empty rows or columns.

        Without labels, nothing tells such a row or column from one that only spaces the table out.
        """
        rows, columns = self.shape
        first, last = self.body[0].line, self.body[-1].line
        blank = [] if self.row_labels else self.source.blank_lines
        inside = [line for line in blank if first < line < last]
        if inside and rows + len(inside) == columns:
            raise InputError(
                f"line {inside[0]}: the row is all empty, and the matrix is not square without it; "
                "fill it in, or delete the line"
            )
        if inside or (blank and rows < columns):
            _log.warning("line %d is all empty, and is skipped", (inside or blank)[0])
        if self.header is None and columns < rows:
            filled = {k for row in self.body for k, cell in enumerate(row.cells) if cell}
            empty = sorted(set(range(self.columns[0], self.columns[-1])) - filled)
            if columns + len(empty) == rows:
                raise InputError(
                    f"column {empty[0] + 1}: it is all empty, and the matrix is not square "
                    "without it; fill it in, or delete it"
                )

    def squared(self) -> "Table":
        """Return a square table with its columns in the order of its rows, if their labels match.

        Raises `InputError` if it is not square.
        """
        table = self.without_counting_lines()
        table.require_no_lost_lines()
        rows, columns = table.shape
        if rows != columns:
            table.numbers()  # a stray cell is the likelier cause, and has a better message
            raise InputError(
                f"lines {self.body[0].line} to {self.body[-1].line} hold {rows} rows of "
                f"{columns} numbers; give a square matrix"
            )
        return table._aligned()

    def numbers(self, empty: float | None = None) -> Floats:
        """Return the body as numbers, with the one decimal mark that reads all of it.

        An empty cell has the value `empty`, if that is given. If it is infinite, a cell may say
        ``inf`` too. Raises `InputError` for any other cell that is no number, and for a short row.
        """
        special = {} if empty is None else {"": empty}
        if empty is not None and np.isinf(empty):
            special |= INFINITIES
        reader = NumberReader(self.source.separator, self.options.decimal)
        for row in self.body:
            for column in self.columns:
                cell = row.cell(column)
                if cell.lower() in special:
                    reader.add_value(special[cell.lower()])
                else:
                    reader.add(cell, row.line, column)
        values = reader.values().reshape(self.shape)
        last = max(self.columns)
        short = [row.line for row in self.body if row.length <= last]
        if short:
            raise InputError(
                f"line {short[0]} is shorter than the others; add what is missing, or a "
                "separator for each cell that is empty"
            )
        return values

    def remark_columns(self) -> list[int]:
        """Return the columns that hold words and no numbers, or are headed as remarks."""
        return [column for column in self.columns if self._holds_remarks(column)]

    def _holds_remarks(self, column: int) -> bool:
        cells = [cell for cell in self.cells_in(column) if cell]
        heading = self.header.cell(column) if self.header else ""
        if heads_remarks(heading):
            return not (cells and all(map(is_numeric, cells)))
        # One word under the name of a column is more likely a slip among empty cells.
        if len(cells) < 2 and (heading or column != self.columns[-1]):
            return False
        return are_remarks(cells)

    def _aligned(self) -> "Table":
        rows, columns = self.row_labels or [], self.column_labels or []
        for spelling in (str, str.casefold):
            places = dict(zip(map(spelling, columns), self.columns, strict=False))
            if rows and sorted(places) == sorted(map(spelling, rows)):
                return replace(self, columns=[places[spelling(label)] for label in rows])
        return self


def read_cells(text: str, options: TableOptions) -> Table:
    """Return the rows and columns of `text` that hold anything, all as the body of a table.

    Raises `InputError` if it is too large, or if its first line could be a title or a header.
    """
    source = read_rows(text, options)
    rows: list[Row] = []
    width = 0
    for row in source:
        rows.append(row)
        width = max(width, len(row.cells))
        if len(rows) * width > MAX_CELLS:
            raise InputError(f"is past the limit of {MAX_CELLS:,} cells; use a smaller table")
    if options.header is False and rows and all(map(is_word, rows[0].filled)):
        source.titles.append(rows.pop(0))
    if rows and options.row_labels is not False and omits_corner(rows[0], rows[1:]):
        rows[0] = _with_corner(rows[0], rows[1:], options)
    source.note_titles()
    for comment in source.comments:
        if len(comment.cells) == width > 1 and all(map(is_numeric, comment.cells[1:])):
            _log.warning("line %d is taken as a comment, and skipped", comment.line)
    used = {column for row in rows for column, cell in enumerate(row.cells) if cell}
    empty = sorted(set(range(min(used, default=0), max(used, default=0))) - used)
    if empty:
        _log.warning("column %d is empty, and is skipped", empty[0] + 1)
    return Table(rows, sorted(used), source, options)


def parse_table(text: str, options: TableOptions) -> Table:
    """Return the table in `text`, with its header, row labels and remarks set apart.

    Labels are found by being text, unless `options` say where they are. Raises `InputError` if
    there are no numbers, if there are totals, or if a line could be labels or numbers.
    """
    table = read_cells(text, options)
    if not any(has_number(row.cells) for row in table.body):
        raise InputError("holds no numbers; give a table with one row on each line")
    for row in table.body:
        totals = list(filter(is_total, row.cells))
        if totals:
            raise InputError(
                f"line {row.line}: {totals[0]!r} looks like totals; remove or rename it"
            )
    if _has_header(table):
        table = table.with_header()
    table = _without_remarks(table)
    if table.row_labels is None and table.body and _has_row_labels(table):
        table = table.with_row_labels()
    if 0 in table.shape:
        raise InputError("holds only labels; give a table with one row of numbers on each line")
    _check_labels(table)
    return table


def _with_corner(header: Row, body: Sequence[Row], options: TableOptions) -> Row:
    """Return a header that is a cell short with an empty corner, unless it may be a title."""
    side = [row.cells[0] for row in body]
    is_square = len(body) == header.length + 1
    is_labelled = are_names(side) or (counts_up(side) and not is_square)
    if not (is_labelled or options.header or options.row_labels):
        raise InputError(
            f"line {header.line}: could be a title, or a header with no name for column 1; "
            "set header = false or true in [problem]"
        )
    return Row(header.line, ["", *header.cells], header.length + 1)


def _has_header(table: Table) -> bool:
    if table.options.header is not None or len(table.body) < 2:
        return bool(table.options.header)
    first, below = table.body[0], table.with_header()
    side = below.cells_in(table.columns[0])
    # Words above a column of remarks say nothing, since they may be one more remark.
    remarks = set(below.remark_columns())
    corner = first.cell(table.columns[0])
    heads = [first.cell(column) for column in table.columns[1:] if column not in remarks]
    if not heads:
        return _heads_one_column(corner, first.line)
    if are_names(heads) or (is_word(corner) and not has_number(first.cells) and any(heads)):
        return True
    if is_numeric(corner):
        return False
    # Under a corner that is blank or a word, labels can be numbers, as a data frame's are.
    has_row_labels = are_names(side) or bool(table.options.row_labels)
    if not corner and has_row_labels:
        return True
    if counts_up(heads) and (counts_up(side) or (has_row_labels and len(side) == len(heads))):
        return True
    if column_name(corner) in _CORNER_NAMES and len(heads) > 1 and all(map(str.isdecimal, heads)):
        raise InputError(
            f"line {first.line}: could be the labels of the columns, or a row of numbers; "
            "set header = true or false in [problem]"
        )
    return False


def _heads_one_column(cell: str, line: int) -> bool:
    if is_remark(cell) and any("." in word and is_numeric(word) for word in cell.split()):
        raise InputError(
            f"line {line}: {cell!r:.40} could be a heading or a number; "
            "correct it, or set header = true in [problem]"
        )
    return is_remark(cell)


def _has_row_labels(table: Table) -> bool:
    if table.options.row_labels is not None:
        return table.options.row_labels
    if len(table.columns) < 2:
        return False
    side = table.cells_in(table.columns[0])
    if table.header is None:
        return len(side) > 1 and are_names(side[1:]) and bool(side[0])
    corner, *heads = table.cells_of(table.header)
    if are_names(side) or not corner or (counts_up(heads) and counts_up(side)):
        return True
    return column_name(corner) in _CORNER_NAMES and (all(side) or not any(side))


def _without_remarks(table: Table) -> Table:
    """Skip the columns of words. If the rows have no other labels, the first such gives them."""
    first = table.columns[0]
    wordy = [column for column in table.remark_columns() if column != first]
    side = table.cells_in(first)
    has_corner = table.header is None or bool(table.header.cell(first))
    is_unlabelled = has_corner and all(side) and not are_names(side)
    if wordy and is_unlabelled and table.options.row_labels is None:
        names = table.cells_in(wordy[0])
        if len(set(names) - {""}) == len(names) > 1:
            table = table.with_row_labels(wordy.pop(0))
            if table.header and column_name(table.header.cell(first)) in INDEX_NAMES:
                table = table.with_only(table.columns[1:])
    for column in wordy:
        _log.warning("column %d holds only words, and is skipped", column + 1)
    skipped = set(wordy)
    return replace(table, columns=[column for column in table.columns if column not in skipped])


def _check_labels(table: Table) -> None:
    if table.header:
        with at(f"line {table.header.line}"):
            require_short_label(max(table.cells_of(table.header), key=len))
    for row, label in zip(table.body, table.row_labels or (), strict=False):
        with at(f"line {row.line}"):
            require_short_label(label)
            if not label and table.header and all(table.cells_of(row)) and row is table.body[-1]:
                raise InputError("has no label, and could be totals; name the row, or remove it")


def _labels_or_numbers(place: str, key: str) -> InputError:
    return InputError(
        f"{place} counts up, and could be labels or numbers; set {key} = true or false in [problem]"
    )
