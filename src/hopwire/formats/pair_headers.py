"""Tell the header, titles and line of counts of a list of pairs from the pairs themselves.

Some can be told before the list is read. Others show only once the names of its nodes are known.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hopwire.errors import InputError
from hopwire.formats.cells import (
    as_whole,
    column_name,
    counts_up,
    has_number,
    heads_remarks,
    is_numeric,
    is_remark,
    is_total,
    is_word,
)
from hopwire.formats.columns import Columns, is_value_name, named_ends
from hopwire.formats.options import TableOptions
from hopwire.formats.pairs import Counts, Pairs, Wording
from hopwire.formats.rows import Row, Rows, omits_corner

_log = logging.getLogger(__name__)

_SET_HEADER = "set header = true or false in [problem]"


def take_header(rows: Rows, options: TableOptions) -> Row | None:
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


def take_counts(rows: Rows, is_stated: bool) -> Counts | None:
    """Remove and return a first line of counts, if it `is_stated` or is too short for a pair."""
    if not rows.head or not _could_be_counts(rows.head[0].filled):
        return None
    first, below = rows.head[0], rows.head[1:2]
    is_short = len(first.filled) == 2 and any(has_number(row.filled[2:3]) for row in below)
    if not (is_stated or is_short):
        return None
    rows.head.pop(0)
    return Counts.of(first.line, first.filled[0], first.filled[-1])


def commented_names(rows: Rows) -> Row | None:
    """Return a comment above the list, if it names the columns and is not just prose."""
    comment = rows.commented_header()
    if comment is None:
        return None
    if named_ends(comment.cells):
        return comment
    is_weight_first = len(comment.cells) == 3 and column_name(comment.cells[0]) == "weight"
    return comment if is_weight_first else None


def check_skipped_lines(pairs: Pairs, rows: Rows) -> None:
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
    is_only_in_last_line = len(pairs.lines) > 1 and pairs.first_line_of(last) == pairs.lines[-1]
    if is_total(pairs.names[last]) and is_only_in_last_line:
        raise InputError(
            f"line {pairs.lines[-1]}: {pairs.names[last]!r} looks like totals; remove or rename it"
        )


def _heading_or_pair(line: int, wording: Wording) -> InputError:
    return InputError(f"line {line}: could be a heading or an {wording.singular}; {_SET_HEADER}")


def check_header(pairs: Pairs, header: Row, columns: Columns, wording: Wording) -> None:
    """Refuse a header whose words turn out to be nodes, unless it is sure for another reason."""
    if pairs.has_values and _names_columns(header.cells):
        return
    if {header.cell(columns.one), header.cell(columns.other)}.intersection(pairs.names):
        raise _heading_or_pair(header.line, wording)


def check_first_line(pairs: Pairs, wording: Wording) -> None:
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


def without_counts(pairs: Pairs, wording: Wording) -> Pairs:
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
