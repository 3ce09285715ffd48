"""Tables of numbers as spreadsheets and people write them: CSV, with or without labels."""

import csv
import logging
import re
from dataclasses import dataclass, replace

import clevercsv
import numpy as np

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.problems.formats.text import NUMBER

_log = logging.getLogger(__name__)

_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?")
_INFINITE = dict.fromkeys(("inf", "+inf", "infinity", "∞"), np.inf) | {"-inf": -np.inf}
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum):?")


@dataclass(frozen=True)
class Row:
    """The cells of one line."""

    line: int
    cells: list[str]
    length: int
    """How many it has in the file, empty ones included."""


@dataclass(frozen=True)
class Table:
    """The body of a table, apart from its labels. `columns` are its places in the file."""

    body: list[Row]
    delimiter: str
    columns: list[int]
    row_labels: list[str] | None = None
    column_labels: list[str] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of the body."""
        return len(self.body), len(self.body[0].cells) if self.body else 0

    def with_header(self) -> "Table":
        """The first row taken as the column labels."""
        labels = self.row_labels and self.row_labels[1:]
        return replace(
            self, body=self.body[1:], row_labels=labels, column_labels=self.body[0].cells
        )

    def with_row_labels(self) -> "Table":
        """The first column taken as the row labels."""
        return Table(
            [replace(row, cells=row.cells[1:]) for row in self.body],
            self.delimiter,
            self.columns[1:],
            [row.cells[0] for row in self.body],
            self.column_labels and self.column_labels[1:],
        )

    def without_index(self) -> "Table":
        """A first column that only counts the rows, taken as their labels."""
        if not self.row_labels and self.shape[1] > 1 and _counts([r.cells[0] for r in self.body]):
            return self.with_row_labels()
        return self

    def without_counting_lines(self) -> "Table":
        """A first row or column that counts from 0 or 1 is labels if a square is then left."""
        rows, columns = self.shape
        top = not self.column_labels and columns > 2 and _counts(self.body[0].cells)
        side = not self.row_labels and rows > 2 and _counts([row.cells[0] for row in self.body])
        if rows == columns or not (top or side):
            return self
        place = f"line {self.body[0].line}" if top else f"column {self.columns[0] + 1}"
        if (top and side) or rows - top != columns - side:
            raise InputError(
                f"{place} counts up, and could be labels or numbers; "
                "name the rows and the columns with words"
            )
        _log.warning("%s only counts, and is taken as labels", place)
        return self.with_header() if top else self.with_row_labels()

    def squared(self) -> "Table":
        """A square table."""
        table = self.without_counting_lines()
        if table.shape[0] != table.shape[1]:
            table.numbers()  # a stray cell is the likelier cause, and has a better message
            raise InputError(
                f"lines {self.body[0].line} to {self.body[-1].line} hold {self.shape[0]} rows of "
                f"{self.shape[1]} numbers; give a square matrix"
            )
        return table

    def aligned(self) -> "Table":
        """With its columns in the order of its rows, if they have the same labels."""
        rows, columns = self.row_labels, self.column_labels
        if not (rows and columns and sorted(rows) == sorted(columns)):
            return self
        order = [columns.index(label) for label in rows]
        body = [replace(row, cells=[row.cells[k] for k in order]) for row in self.body]
        return Table(body, self.delimiter, [self.columns[k] for k in order], rows, rows)

    def numbers(self, empty: float | None = None) -> Floats:
        """The body as numbers, with the one decimal mark that reads all of it.

        An empty cell is `empty`, if that is given. If it is infinite, a cell may say so too.
        """
        words = {} if empty is None else {"": empty, **(_INFINITE if np.isinf(empty) else {})}
        point, comma = (
            np.array(
                [[words.get(c.lower(), _number(c, *marks)) for c in row.cells] for row in self.body]
            )
            for marks in ((".", ","), (",", "."))
        )
        values = comma if np.isnan(comma).sum() < np.isnan(point).sum() else point
        for row, column in np.argwhere(np.isnan(values)):
            cell = self.body[row].cells[column]
            fault = f"{cell!r:.40} is not a number" if cell else "the cell is empty"
            raise InputError(f"{self._place(row, column)}: {fault}; give a finite number")
        for short in (row for row in self.body if row.length <= max(self.columns)):
            raise InputError(
                f"line {short.line} is shorter than the others; add what is missing, or a "
                "separator for each cell that is empty"
            )
        if values is point and self.delimiter != "," and not np.isnan(comma).any():
            for row, column in np.argwhere(point != comma):
                cell = self.body[row].cells[column]
                if "," in cell or self.delimiter == ";":
                    raise InputError(
                        f"{self._place(row, column)}: {cell!r} could be {point[row, column]:g} or "
                        f"{comma[row, column]:g}; drop the thousands mark, or add a decimal place"
                    )
        return values

    def _place(self, row: int, column: int) -> str:
        return f"line {self.body[row].line}, column {self.columns[column] + 1}"


def parse_table(text: str) -> Table:
    """Split a table into its title, labels and body. Text labels are found by being text."""
    rows, delimiter = split_rows(text)
    width = max((len(row.cells) for row in rows), default=0)
    # In a single column only the last line of text above the numbers is a header.
    while len(rows) > 1 and _is_title(rows[0]) and (width > 1 or _is_title(rows[1])):
        _log.warning("line %d is taken as a title, and skipped", rows.pop(0).line)
    if not any(_NUMERIC.fullmatch(cell) for row in rows for cell in row.cells):
        raise InputError("holds no numbers; give a table with one row on each line")

    left = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    width = max(len(row.cells) for row in rows)
    first = rows[0].cells
    if rows[0].length == width - 1 and not any(map(_NUMERIC.fullmatch, first)) and first[left]:
        first.insert(left, "")  # a header that leaves out the corner
    used = sorted({left} | {i for row in rows for i, cell in enumerate(row.cells) if cell})
    for column in sorted(set(range(left, width)) - set(used)):
        _log.warning("column %d is empty, and is skipped", column + 1)
    used = _without_remarks(rows, used)
    padded = [
        replace(r, cells=[r.cells[i] if i < len(r.cells) else "" for i in used]) for r in rows
    ]
    table = Table(padded, delimiter, used)
    for row in padded:
        for cell in filter(_TOTAL.fullmatch, row.cells):
            raise InputError(f"line {row.line}: {cell!r} looks like totals; remove or rename it")

    corner, *heads = padded[0].cells
    side = [row.cells[0] for row in padded[1:]]
    named_rows = bool(heads and side) and _are_names(side)
    named_columns = _are_names(heads or [corner]) and len(padded) > 1
    # Under a corner that is blank or a word, labels can be numbers, as a data frame's are.
    framed = not _NUMERIC.fullmatch(corner) and (
        (_counts(heads) and (_counts(side) or (named_rows and len(side) == len(heads))))
        or (not corner and (named_rows or named_columns))
    )
    if named_rows or framed:
        table = table.with_row_labels()
    return table.with_header() if named_columns or framed else table


def _without_remarks(rows: list[Row], used: list[int]) -> list[int]:
    """Of the columns that hold only words, the first gives the labels. The others are skipped."""

    def is_wordy(column: int) -> bool:
        cells = [row.cells[column] for row in rows if column < len(row.cells) and row.cells[column]]
        return len(cells) > 2 and all(map(is_word, cells))

    wordy = [column for column in used[1:] if is_wordy(column)]
    first = [row.cells[used[0]] for row in rows if used[0] < len(row.cells)]
    names = [
        row.cells[column] for column in wordy[:1] for row in rows[1:] if column < len(row.cells)
    ]
    unlabelled = all(first) and not _are_names(first[1:])
    moved = wordy[:1] if unlabelled and len(set(names) - {""}) == len(rows) - 1 else []
    for column in wordy[len(moved) :]:
        _log.warning("column %d holds only words, and is skipped", column + 1)
    return moved + [column for column in used if column not in wordy]


def is_word(cell: str) -> bool:
    """Whether a cell is text, and not a number or a spreadsheet's failure to give one."""
    return not (_NUMERIC.fullmatch(cell) or cell.lower() in _INFINITE or cell[:1] in tuple("#="))


def split_rows(text: str) -> tuple[list[Row], str]:
    """The rows that hold anything, without their trailing empty cells."""
    lines = text.split("\n")
    sample = "\n".join([line for line in lines if line.strip()][-20:])[-20_000:]
    dialect = clevercsv.Detector().detect(sample, delimiters=",;\t|")
    delimiter = (dialect and dialect.delimiter) or " "
    source = (line.strip() if delimiter == " " else line for line in lines)
    reader = csv.reader(
        (f"{line}\n" for line in source), delimiter=delimiter, skipinitialspace=True
    )
    rows = []
    try:
        for record in reader:
            cells = [" ".join(cell.split()) for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(Row(reader.line_num, cells, len(record)))
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}; check its quotation marks") from None
    return rows, delimiter


def _is_title(row: Row) -> bool:
    first = row.cells[0]
    return first.startswith("# ") or (len(row.cells) == 1 and not _NUMERIC.fullmatch(first))


def _are_names(cells: list[str]) -> bool:
    """Most are text. A slip of the finger among numbers must stay an error, not become a label."""
    words = (cell for cell in cells if not (_NUMERIC.fullmatch(cell) or cell.lower() in _INFINITE))
    return all(cells) and 2 * len(list(words)) > len(cells)


def _counts(cells: list[str]) -> bool:
    """Whether the cells count up from 0 or from 1."""
    return len(cells) > 1 and any(
        cells == [str(i) for i in range(first, first + len(cells))] for first in (0, 1)
    )


def _number(cell: str, decimal: str, thousands: str) -> float:
    text = cell.replace("−", "-")
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{thousands}' ]\d{{3}})+([{decimal}]\d*)?", text):
        text = re.sub(f"[{thousands}' ]", "", text)
    if thousands in text or not NUMBER.fullmatch(text := text.replace(decimal, ".")):
        return np.nan
    return float(text) if np.isfinite(float(text)) else np.nan
