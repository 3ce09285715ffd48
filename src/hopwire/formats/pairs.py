"""Lists with two ends and perhaps a value on each line: edges, or the entries of a matrix."""

import logging
import re
import unicodedata
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.errors import InputError, at
from hopwire.formats.cells import (
    as_whole,
    column_name,
    counts_up,
    has_number,
    heads_remarks,
    is_missing,
    is_numeric,
    is_remark,
    is_spreadsheet_error,
    is_total,
    is_word,
    whole,
)
from hopwire.formats.columns import Columns, find_columns, is_value_name, named_ends
from hopwire.formats.decimals import NumberReader
from hopwire.formats.options import TableOptions
from hopwire.formats.rows import Row, Rows, omits_corner
from hopwire.labels import require_short_label
from hopwire.limits import MAX_NEURONS, MAX_WEIGHTS, require_neurons, require_weights

_log = logging.getLogger(__name__)

_SET_HEADER = "set header = true or false in [problem]"
_THOUSAND = re.compile(r"[1-9]\d{0,2}[., ]000")


class Counts(NamedTuple):
    """The numbers of nodes and of pairs that a line promises."""

    line: int
    nodes: int
    pairs: int

    @classmethod
    def of(cls, line: int, nodes: str, pairs: str) -> "Counts":
        """Return the counts in two cells, or raise `InputError` if they are past the limits."""
        counts = cls(line, whole(nodes, line), whole(pairs, line))
        with at(f"line {line}"):
            require_neurons(counts.nodes)
            require_weights(counts.pairs)
        return counts

    def broken(self, found: int, what: str) -> InputError:
        """Return the error for a file in which `found` edges or entries follow."""
        return InputError(
            f"line {self.line}: promises {self.pairs:,} {what}, and {found:,} follow; "
            "correct it, or use the whole file"
        )


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs in the order of their lines. `one` and `other` are indices into `names`."""

    names: list[str]
    lines: Ints
    one: Ints
    other: Ints
    values: Floats
    has_values: bool = True
    counts: Counts | None = None

    def first_line_of(self, node: int) -> int:
        """Return the line that first has the node at index `node`."""
        return int(self.lines[np.argmax((self.one == node) | (self.other == node))])

    def numbers(self) -> list[int]:
        """Return the names as whole numbers, or raise `InputError` at one that is not."""
        numbers = list(map(as_whole, self.names))
        if None in numbers:
            node = numbers.index(None)
            whole(self.names[node], self.first_line_of(node))
        return [number for number in numbers if number is not None]

    def numbered(self, counts: Counts, what: str) -> "Pairs":
        """Return the pairs with all the nodes of `counts`, numbered from 0 if one is, else from 1.

        Raises `InputError` if a node, which is called a `what`, is past their count.
        """
        numbers = np.array(self.numbers())
        first = min(int(numbers.min()), 1)
        if numbers.max() >= first + counts.nodes:
            raise InputError(
                f"line {self.first_line_of(int(numbers.argmax()))}: {what} {numbers.max()} is past "
                f"the {counts.nodes} of line {counts.line}; correct one of them"
            )
        names = [str(number) for number in range(first, first + counts.nodes)]
        places = numbers - first
        return replace(self, names=names, one=places[self.one], other=places[self.other])

    def repeats(self) -> tuple[Ints, Ints]:
        """Return the pairs that repeat another in either order, and the pairs that they repeat."""
        low, high = np.minimum(self.one, self.other), np.maximum(self.one, self.other)
        keys = low.astype(np.int64) * len(self.names) + high
        _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
        later = np.flatnonzero(first[kind] != np.arange(len(keys)))
        return later, first[kind[later]]

    def without(self, dropped: Ints | Sequence[int]) -> "Pairs":
        """Return the pairs but for those at the indices `dropped`, with the same names."""
        kept = np.delete(np.arange(len(self.lines)), dropped)
        return replace(
            self,
            lines=self.lines[kept],
            one=self.one[kept],
            other=self.other[kept],
            values=self.values[kept],
        )


class Wording(NamedTuple):
    """How messages speak of one line of a list."""

    singular: str
    plural: str
    example: str
    example_with_value: str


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
        header = _take_header(rows, options)
        counts = _take_counts(rows, is_stated=bool(options.header) and header is None)
    rows.note_titles()
    if not rows.head:
        raise InputError(
            f"holds no {wording.plural}; give one on each line, as in: {wording.example_with_value}"
        )
    if header and not named_ends(header.cells):
        _log.warning("line %d is taken as a heading, and skipped", header.line)
    header = header or _commented_names(rows)
    if rows.separator == "\t" and len({len(row.filled) for row in rows.head}) == 1:
        header = _without_padding(rows, header)
    columns = find_columns(header, rows.head, options)
    pairs = replace(_read_lines(rows, columns, options, wording), counts=counts)
    if counts is not None:
        return pairs
    _check_skipped_lines(pairs, rows)
    if options.header is not None:
        return pairs
    if header is not None:
        _check_header(pairs, header, columns, wording)
        return pairs
    _check_first_line(pairs, wording)
    return _without_counts(pairs, wording)


def _take_header(rows: Rows, options: TableOptions) -> Row | None:
    """Remove the lines of words above the list, and return the one that names its columns."""
    headings = []
    if rows.head and _is_header(rows.head[0], rows.head[1:], is_stated=bool(options.header)):
        headings.append(rows.head.pop(0))
        is_numbered = all(is_numeric(row.filled[0]) for row in rows.head[len(rows.head) // 2 :])
        while is_numbered and rows.head and all(map(is_remark, rows.head[0].filled)):
            headings.append(rows.head.pop(0))
    if not headings:
        return None
    header = max(headings, key=lambda row: _names_columns(row.cells))
    rows.titles += [row for row in headings if row is not header]
    if omits_corner(header, rows.head) and options.row_labels is not False:
        has_index = len(header.cells) > 2 and counts_up([row.cells[0] for row in rows.head])
        if has_index or options.row_labels:
            return Row(header.line, ["", *header.cells], header.length + 1)
    return header


def _names_columns(cells: Sequence[str]) -> bool:
    """Return whether the cells name the ends, or a third column as the values or as remarks."""
    if named_ends(cells):
        return True
    return len(cells) > 2 and any(is_value_name(column_name(c)) or heads_remarks(c) for c in cells)


def _is_header(row: Row, below: Sequence[Row], is_stated: bool) -> bool:
    if is_stated:
        return not _could_be_counts(row.filled)
    if not row.cells[0] and counts_up(row.cells[1:]):  # a data frame whose columns have no names
        return bool(below) and all(other.cells[0] for other in below)
    if has_number(row.cells) or not all(map(is_word, row.filled)):
        return False
    if below and all(has_number(other.cells) for other in below[len(below) // 2 :]):
        return True
    if all(len(cell) == 1 for cell in row.filled):  # u and v are as likely to be nodes
        recurs = any(cell in other.cells for other in below for cell in row.filled)
        return bool(below and named_ends(row.cells)) and not recurs
    return _names_columns(row.cells)


def _could_be_counts(cells: Sequence[str]) -> bool:
    """Return whether the cells are ``n m``, or the ``n n m`` of a square sparse matrix."""
    if any(as_whole(cell) is None for cell in cells):
        return False
    return len(cells) == 2 or (len(cells) == 3 and cells[0] == cells[1])


def _take_counts(rows: Rows, is_stated: bool) -> Counts | None:
    """Remove and return a first line of counts, if it `is_stated` or is too short for a pair."""
    if not rows.head or not _could_be_counts(rows.head[0].filled):
        return None
    first, below = rows.head[0], rows.head[1:2]
    is_short = len(first.filled) == 2 and any(has_number(row.filled[2:3]) for row in below)
    if not (is_stated or is_short):
        return None
    rows.head.pop(0)
    return Counts.of(first.line, first.filled[0], first.filled[-1])


def _commented_names(rows: Rows) -> Row | None:
    """Return a comment above the list, if it names the columns and is not just prose."""
    comment = rows.commented_header()
    if comment is None:
        return None
    if named_ends(comment.cells):
        return comment
    is_weight_first = len(comment.cells) == 3 and column_name(comment.cells[0]) == "weight"
    return comment if is_weight_first else None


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
    nodes, places = _Nodes(), array("q")
    values = NumberReader(rows.separator, options.decimal)
    needed = [k for k in (columns.one, columns.other, columns.value) if k is not None]
    last, known = max(needed), {*needed, *columns.skipped}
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


def _check_skipped_lines(pairs: Pairs, rows: Rows) -> None:
    """Refuse a title or a comment that turns out to be a pair, and a last line of totals."""
    names = set(pairs.names)
    for title in rows.titles:
        words = re.split(r"\s*[;,|]\s*|\s+", " ".join(title.filled))
        starts_with_nodes = names.issuperset(words[:2]) or names.issuperset(title.filled[:2])
        if starts_with_nodes or (len(words) > 2 and names.issuperset(words[1:])):
            raise InputError(
                f"line {title.line}: names nodes, and has another form than the lines below; "
                "write it as they are written, or remove it"
            )
    for comment in rows.comments:
        if len(comment.cells) > 1 and f"#{comment.cells[0]}" in names:
            raise InputError(
                f"line {comment.line}: could be a comment, or start with a node; "
                "give the nodes names that do not start with #"
            )
    if rows.comments and any(name.startswith("#") for name in names):
        _log.warning("line %d starts with #, and is taken as a comment", rows.comments[0].line)
    last = int(pairs.one[-1])
    if (
        is_total(pairs.names[last])
        and pairs.first_line_of(last) == pairs.lines[-1] > pairs.lines[0]
    ):
        raise InputError(
            f"line {pairs.lines[-1]}: {pairs.names[last]!r} looks like totals; remove or rename it"
        )


def _heading_or_pair(line: int, wording: Wording) -> InputError:
    return InputError(f"line {line}: could be a heading or an {wording.singular}; {_SET_HEADER}")


def _check_header(pairs: Pairs, header: Row, columns: Columns, wording: Wording) -> None:
    """Refuse a header whose words turn out to be nodes, unless it is sure for another reason."""
    if pairs.has_values and _names_columns(header.cells):
        return
    if {header.cell(columns.one), header.cell(columns.other)}.intersection(pairs.names):
        raise _heading_or_pair(header.line, wording)


def _check_first_line(pairs: Pairs, wording: Wording) -> None:
    """Refuse a first pair that is so unlike the others that it may be a heading."""
    if len(pairs.lines) < 2:
        return
    first = [pairs.names[pairs.one[0]], pairs.names[pairs.other[0]]]
    others = [pairs.names[node] for node in np.union1d(pairs.one[1:], pairs.other[1:])]
    stands_apart = not set(first).intersection(others)
    if counts_up(first) and stands_apart and not has_number(others):  # a data frame's 0,1,2
        raise _heading_or_pair(int(pairs.lines[0]), wording)
    if pairs.has_values or not is_word(first[0]):
        return
    is_unlike = not has_number(first) or not has_number(others)
    if (stands_apart and is_unlike) or all(map(is_numeric, others)):
        raise _heading_or_pair(int(pairs.lines[0]), wording)


def _without_counts(pairs: Pairs, wording: Wording) -> Pairs:
    """Take a first line that is as long as a pair for counts, if it cannot well be a pair."""
    numbers = list(map(as_whole, pairs.names))
    if len(pairs.lines) < 2 or None in numbers:
        return pairs
    ends = np.array(numbers)[np.column_stack([pairs.one, pairs.other])]
    line, following = int(pairs.lines[0]), len(pairs.lines) - 1
    nodes, second = map(int, ends[0])
    fits = nodes > 2 and ends[1:].max() <= nodes
    if pairs.has_values:
        is_doubtful = fits and nodes == second and pairs.values[0] == following
    elif second != following:  # the file may have been cut short
        is_doubtful = fits and (second == nodes or second > nodes + 1)
    elif fits and (second == nodes or second > nodes + 1):
        counts = Counts.of(line, str(nodes), str(second))
        return replace(_without_unused_names(pairs.without([0])), counts=counts)
    else:
        is_doubtful = fits or second >= nodes - 1 > 1
    if is_doubtful:
        raise InputError(
            f"line {line}: could be the counts of nodes and {wording.plural}, "
            f"or an {wording.singular}; {_SET_HEADER}"
        )
    return pairs


def _without_unused_names(pairs: Pairs) -> Pairs:
    used = np.union1d(pairs.one, pairs.other)
    return replace(
        pairs,
        names=[pairs.names[node] for node in used],
        one=np.searchsorted(used, pairs.one),
        other=np.searchsorted(used, pairs.other),
    )
