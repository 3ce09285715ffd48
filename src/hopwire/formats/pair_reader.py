"""Read a list of edges, or of the entries of a matrix, in one pass."""

import logging
import re
import unicodedata
from array import array
from dataclasses import replace

import numpy as np

from hopwire.errors import InputError, at
from hopwire.formats.cells import (
    as_whole,
    is_missing,
    is_remark,
    is_spreadsheet_error,
)
from hopwire.formats.columns import Columns, find_columns, named_ends
from hopwire.formats.decimals import NumberReader
from hopwire.formats.options import TableOptions
from hopwire.formats.pair_headers import (
    check_first_line,
    check_header,
    check_skipped_lines,
    commented_names,
    take_counts,
    take_header,
    without_counts,
)
from hopwire.formats.pairs import Counts, Pairs, Wording
from hopwire.formats.rows import Row, Rows
from hopwire.labels import require_short_label
from hopwire.limits import MAX_NEURONS, MAX_WEIGHTS, require_neurons

_log = logging.getLogger(__name__)

_THOUSAND = re.compile(r"[1-9]\d{0,2}[., ]000")


def require_few_lines(text: str) -> None:
    """Raise `InputError` if a list is too long to be built, before its lines are split."""
    if text.count("\n") - text.count("\n\n") > MAX_WEIGHTS:
        raise InputError(f"is past the limit of {MAX_WEIGHTS:,} lines; use a smaller problem")


def read_pairs(
    rows: Rows, options: TableOptions, wording: Wording, counts: Counts | None = None
) -> Pairs:
    """Return the pairs in `rows`, with the counts that a first line gives, if one does.

    `counts` are those of a line that the caller has taken already. Raises `InputError` for a line
    that is no pair, and for a first line that `options` leave with two readings.
    """
    header = None
    if counts is None and options.header is not False:
        header = take_header(rows, options)
        counts = take_counts(rows, is_stated=bool(options.header) and header is None)
    rows.note_titles()
    if not rows.head:
        raise InputError(
            f"holds no {wording.plural}; give one on each line, as in: {wording.example_with_value}"
        )
    if header and not named_ends(header.cells):
        _log.warning("line %d is taken as a heading, and skipped", header.line)
    header = header or commented_names(rows)
    if rows.separator == "\t" and len({len(row.filled) for row in rows.head}) == 1:
        header = _without_padding(rows, header)
    columns = find_columns(header, rows.head, options)
    pairs = replace(_read_lines(rows, columns, options, wording), counts=counts)
    if counts is not None:
        return pairs
    check_skipped_lines(pairs, rows)
    if options.header is not None:
        return pairs
    if header is not None:
        check_header(pairs, header, columns, wording)
        return pairs
    check_first_line(pairs, wording)
    return without_counts(pairs, wording)


def _without_padding(rows: Rows, header: Row | None) -> Row | None:
    """Drop the empty cells that come of lining columns up with several tabs."""

    def packed(row: Row) -> Row:
        return Row(row.line, row.filled, len(row.filled))

    if len({len(row.cells) for row in rows.head}) == 1:
        return header
    rows.head, rows.tail = list(map(packed, rows.head)), map(packed, rows.tail)
    return packed(header) if header else None


class _Nodes:
    """Gives each node an index. Spellings of one name, such as 1 and 1.0, share theirs."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.by_cell: dict[str, int] = {}
        self._by_identity: dict[str, int] = {}
        self._first_lines: dict[str, int] = {}

    def add(self, cell: str, line: int) -> int:
        name = re.sub(r"^(\d+)[.,]0+$", r"\1", cell)
        number = as_whole(name) if "." in name or "+" in name else None
        if name.isdecimal() and not name.isascii():  # full-width digits
            number = as_whole("".join(str(int(digit)) for digit in name))
        identity = unicodedata.normalize("NFC", name) if number is None else str(number)
        if identity not in self._by_identity:
            with at(f"line {line}"):
                require_short_label(name)
                if is_spreadsheet_error(name):
                    raise InputError(f"{name!r:.40} is a formula that failed; correct it")
                if len(self.names) > MAX_NEURONS:  # one more is allowed for a line of counts
                    require_neurons(len(self.names) + 1)
            self._by_identity[identity] = len(self.names)
            self.names.append(name)
        self._first_lines[cell] = line
        self.by_cell[cell] = self._by_identity[identity]
        return self.by_cell[cell]

    def check(self) -> None:
        """Refuse a cell that cannot be trusted as a node beside plain numbers."""
        plain = sum(map(str.isdecimal, self.by_cell))
        for cell, line in self._first_lines.items():
            if plain and _THOUSAND.fullmatch(cell):
                fault = "may have a thousands mark; write it in plain digits"
            elif is_missing(cell) and 2 * plain > len(self.by_cell):
                fault = "is not the number of a node; correct or remove the line"
            else:
                continue
            raise InputError(f"line {line}: {cell!r} {fault}")


def _read_lines(rows: Rows, columns: Columns, options: TableOptions, wording: Wording) -> Pairs:
    nodes = _Nodes()
    places = array("q")  # Each pair adds its line and its two nodes.
    values = NumberReader(rows.separator, options.decimal)
    needed = [k for k in (columns.one, columns.other, columns.value) if k is not None]
    last = max(needed)
    known = {*needed, *columns.skipped}
    for row in rows:
        cells = row.cells
        is_plain = len(cells) == len(needed) == last + 1 and all(cells)
        if not (is_plain or _is_pair(row, columns, known)):
            example = wording.example if columns.value is None else wording.example_with_value
            raise InputError(
                f"line {row.line}: {' '.join(row.filled)!r:.40} is not an {wording.singular}; "
                f"write it like {example}"
            )
        places.append(row.line)
        for cell in (cells[columns.one], cells[columns.other].partition(" # ")[0]):
            index = nodes.by_cell.get(cell)
            places.append(nodes.add(cell, row.line) if index is None else index)
        if columns.value is None:
            values.add_value(1.0)
        else:
            values.add(cells[columns.value], row.line, columns.value)
    nodes.check()
    lines, one, other = np.asarray(places).reshape(-1, 3).T
    return Pairs(nodes.names, lines, one, other, values.values(), columns.value is not None)


def _is_pair(row: Row, columns: Columns, known: set[int]) -> bool:
    """Return whether a row has every cell that is needed, and otherwise only remarks."""
    if not all(map(row.cell, known - columns.skipped)):
        return False
    others = [cell for column, cell in enumerate(row.cells) if cell and column not in known]
    if not others:
        return True
    is_numbered = row.cells[columns.one].isdecimal() and row.cells[columns.other].isdecimal()
    return is_remark(others[0]) and (columns.value is not None or is_numbered)
