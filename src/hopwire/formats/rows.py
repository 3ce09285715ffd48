"""The one reader of tables: from text to rows of cells, without titles and comments.

Costs, cities, loads, edges, coefficients and patterns all pass through `read_rows`. Only the first
rows are held in memory, so a long list is read in one pass.
"""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from hopwire.errors import InputError
from hopwire.formats import matrix_market
from hopwire.formats.cells import (
    counts_up,
    has_number,
    is_numeric,
    is_remark,
    is_spreadsheet_error,
    is_unit,
    is_word,
)
from hopwire.formats.options import TableOptions
from hopwire.formats.separators import SPACE, find_separator

_log = logging.getLogger(__name__)

_HEAD_ROWS = 60
"""How many rows are looked at to find the separator, the titles and the columns."""

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_ZERO_WIDTH = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_COMMENT = re.compile(r'\s*"?(?P<mark>#+|%+|//|```)(?P<space>\s|$)?')
_NUMBERED_LABEL = re.compile(r'"?#\w')
_LETTER_COMMENT = re.compile(r'\s*"?[cC]([\s,;"]|$)')
_PROBLEM_LINE = re.compile(
    r'(?mi)^[ \t"]*p([ \t]+\w+[ \t]+\d+[ \t]+\d|[\t ,;"]+(edges?|col|qubo)[\t ,;"]+\d)'
)
_LOOSE_SPACE = re.compile(r"\s\s+|\t")


class Row(NamedTuple):
    """The cells of one line, without the empty ones at its end."""

    line: int
    cells: list[str]
    length: int
    """How many cells it has in the file, empty ones included."""

    def cell(self, column: int) -> str:
        """Return the text in `column`, which is empty past the end of the row."""
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]


@dataclass
class Rows:
    """The rows of a table, which can be iterated over once."""

    separator: str
    head: list[Row] = field(default_factory=list)
    """The first rows below the titles. A reader removes those that it takes as a header."""
    tail: Iterable[Row] = ()
    titles: list[Row] = field(default_factory=list)
    comments: list[Row] = field(default_factory=list)
    """The comments that have been passed, split into cells as if they were rows."""
    blank_lines: list[int] = field(default_factory=list)
    """The lines that have been passed and hold only separators."""
    has_problem_line: bool = False
    """Whether the first row is a line such as ``p edge 4 4``, as DIMACS and qbsolv files have."""

    def __iter__(self) -> Iterator[Row]:
        return chain(self.head, self.tail)

    def note_titles(self) -> None:
        """Log a note for each title that is skipped."""
        for title in self.titles:
            _log.warning("line %d is taken as a title, and skipped", title.line)

    def commented_header(self) -> Row | None:
        """Return the comment above the first row, if it has a word for each column.

        NumPy writes the names of columns this way.
        """
        above = [row for row in self.comments if self.head and row.line < self.head[0].line]
        if not above or has_number(above[-1].cells):
            return None
        return above[-1] if len(above[-1].cells) == len(self.head[0].cells) else None


def read_rows(text: str, options: TableOptions, *, is_list: bool = False) -> Rows:
    """Split `text` into rows, and set its titles, comments and row of units aside.

    In a list of edges or entries (`is_list`), every line that starts with ``#`` is a comment. In
    other tables such a line may have a label like ``#1``. Raises `InputError` if the separator is
    ambiguous, and while the rows are iterated over if a quotation mark is not closed.
    """
    if matrix_market.recognises(text):
        raise InputError("is a MatrixMarket file, which cannot hold this; save it as CSV")
    text = _ZERO_WIDTH.sub("", text)
    lettered = is_list and bool(_PROBLEM_LINE.search(text))
    sample = (
        (number, line)
        for number, line in enumerate(_lines(text), 1)
        if line.strip(" \t\n,;|")
        and (not _is_comment(line, lettered) or (not is_list and _NUMBERED_LABEL.match(line)))
    )
    rows = Rows(find_separator(list(islice(sample, _HEAD_ROWS)), options.decimal))
    rows.tail = _split(text, rows, is_list, lettered)
    head = list(islice(rows.tail, _HEAD_ROWS))
    problem_lines = [k for k, row in enumerate(head) if lettered and row.filled[0].lower() == "p"]
    rows.has_problem_line = bool(problem_lines)
    start = problem_lines[0] if problem_lines else _count_titles(head, rows.separator)
    rows.titles, rows.head = head[:start], head[start:]
    if _has_units(rows.head):
        rows.titles.append(rows.head.pop(1))
    return rows


def omits_corner(header: Row, body: Sequence[Row]) -> bool:
    """Return whether `header` is a cell short because it has no name for the first column."""
    width = max((len(row.cells) for row in body), default=0)
    if header.length != width - 1 or has_number(header.cells) or not header.cells[0]:
        return False
    last = [row.cell(width - 1) for row in body]
    # A last column of words is more likely to be remarks that have no heading.
    return has_number(last) or (all(last) and counts_up([row.cells[0] for row in body]))


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


def _is_comment(line: str, lettered: bool) -> bool:
    if _COMMENT.match(line) or (line.startswith(("|", "-", ":")) and _is_rule(line)):
        return True
    return lettered and bool(_LETTER_COMMENT.match(line))


def _is_rule(line: str) -> bool:
    """Return whether a line is the rule below the header of a Markdown table."""
    return "|" in line and "---" in line and not line.strip("-|: \n")


def _is_row_after_all(line: str, separator: str, is_list: bool) -> bool:
    """Return whether a line that starts like a comment is a row, as ``#1,5,7`` is in a matrix."""
    mark = _COMMENT.match(line)
    if not mark or mark["mark"] not in ("#", "%") or mark["space"] in (" ", "\n"):
        return False
    if is_spreadsheet_error(line.lstrip(' "')):
        return True
    if is_list:
        return False
    if separator == SPACE:
        return has_number(line.split()[1:])
    return separator in line.rstrip(f"{separator} \n")


def _split(text: str, rows: Rows, is_list: bool, lettered: bool) -> Iterator[Row]:
    """Yield the rows that hold anything, and record the comments and blank lines in `rows`."""
    separator = rows.separator
    at_end = False

    def uncommented() -> Iterator[str]:
        nonlocal at_end
        for number, line in enumerate(_lines(text), 1):
            if _is_comment(line, lettered) and not _is_row_after_all(line, separator, is_list):
                rows.comments.append(_comment_row(number, line, separator))
                yield "\n"
            else:
                yield _single_spaced(line) if separator == SPACE else line
        at_end = True

    reader = csv.reader(uncommented(), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            spans_lines = reader.line_num > line
            if at_end or (spans_lines and _swallows_a_row(record, separator)):
                raise InputError(f"line {line}: a quotation mark is not closed; close or remove it")
            row = _row(line, record, separator)
            if row.cells:
                yield row
            elif row.length > 1:
                rows.blank_lines.append(line)
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"line {line}: a cell is past the limit of {csv.field_size_limit():,} characters; "
            "shorten it, or close its quotation mark"
        ) from None


def _single_spaced(line: str) -> str:
    """Put one space between cells. Beside plain spaces, a lone no-break space joins two words."""
    line = line.strip()
    if line.isascii() or not (" " in line or "\t" in line or is_numeric(" ".join(line.split()))):
        return " ".join(line.split()) + "\n"
    return _LOOSE_SPACE.sub(" ", line) + "\n"


def _swallows_a_row(record: list[str], separator: str) -> bool:
    """Return whether a quoted cell of several lines has as many separators as a whole row."""
    if separator == SPACE:
        return any("\n" in cell and has_number(cell.split()) for cell in record)
    return any("\n" in cell and cell.count(separator) >= len(record) - 1 for cell in record)


def _comment_row(number: int, line: str, separator: str) -> Row:
    cells = line.strip().lstrip('"#%/ ').split(None if separator == SPACE else separator)
    return _row(number, [cell.strip('" ') for cell in cells], separator)


def _row(line: int, record: list[str], separator: str) -> Row:
    cells = [" ".join(cell.split()) for cell in record]
    if "#" in "".join(cells):
        cells = _without_closing_comment(cells, separator)
    length = len(cells)
    while cells and not cells[-1]:
        cells.pop()
    if len(cells) == 1 and separator != SPACE and _is_spaced_record(cells[0], length):
        cells = cells[0].split()
        length = len(cells)
    return Row(line, cells, length)


def _is_spaced_record(cell: str, length: int) -> bool:
    """Return whether a line has spaces where the others have separators, as ``4 5`` may."""
    words = cell.split()
    numbers = words[2:] if words[0].lower() in ("p", "e") else words
    return length == 1 and len(words) > 1 and bool(numbers) and all(map(is_numeric, numbers))


def _without_closing_comment(cells: list[str], separator: str) -> list[str]:
    """Cut a row at a ``#`` that follows a number, so that a label like ``Mill #2`` is kept."""
    for k, cell in enumerate(cells):
        before, mark, _ = cell.partition(" #")
        if mark and is_numeric(before):
            return [*cells[:k], before]
        if k == 0 or not cell.startswith("#") or is_spreadsheet_error(cell):
            continue
        if separator == SPACE and (cell == "#" or is_numeric(cells[k - 1])):
            return cells[:k]
        if cell.startswith("# ") and is_numeric(cells[k - 1]):
            return cells[:k]
    return cells


def _count_titles(head: Sequence[Row], separator: str) -> int:
    width = max((len(row.cells) for row in head[len(head) // 2 :]), default=0)
    count = 0
    while count < len(head) - 1 and _is_title(head[count], head[count + 1 :], width, separator):
        count += 1
    return count


def _is_title(row: Row, below: Sequence[Row], width: int, separator: str) -> bool:
    """Return whether a row can be neither the header nor data of a table of `width` columns."""
    if not is_word(row.filled[0]):
        return False
    if width == 1:  # the last line of text above a single column is its header
        return len(row.cells) > 1 or not has_number(below[0].cells)
    if len(row.cells) == 1:
        return not _has_other_separators(row.cells[0])
    if _has_fuller_header_below(row, below):
        return True
    if has_number(row.cells):
        if all(is_numeric(other.filled[0]) for other in below[len(below) // 2 :]):
            is_prose = separator == SPACE and sum(map(is_remark, row.cells)) > 1
            return row.length < width - 1 or (is_prose and row.length != width)
        return False
    return row.length < width - 1 or (separator == SPACE and row.length > width)


def _has_other_separators(cell: str) -> bool:
    """Return whether a lone cell is a row of numbers with another separator than the rest."""
    first, *others = (piece.strip() for piece in re.split("[;,|]", cell))
    if not others or not all(map(is_numeric, others)):
        return False
    return is_numeric(first) or len(others) > 1


def _has_fuller_header_below(row: Row, below: Sequence[Row]) -> bool:
    """Return whether the first row below with more cells is all words, and above numbers."""
    for k, other in enumerate(below):
        if len(other.filled) > len(row.filled):
            body = below[k + 1 :]
            return all(map(is_word, other.filled)) and any(has_number(r.cells) for r in body)
    return False


def _has_units(head: Sequence[Row]) -> bool:
    """Return whether the second row gives the units of the columns that the first names."""
    if len(head) < 3 or has_number(head[0].cells):
        return False
    return len(head[1].cells) > 1 and all(map(is_unit, head[1].cells))
