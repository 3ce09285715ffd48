"""Which columns of a list of edges or entries hold its two ends and its value."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from hopwire.errors import InputError
from hopwire.formats.cells import (
    INDEX_NAMES,
    are_remarks,
    column_name,
    counts_up,
    heads_remarks,
)
from hopwire.formats.options import TableOptions
from hopwire.formats.rows import Row

_log = logging.getLogger(__name__)

_NODE = "(node|vertex|var|variable)"
_FIRST_END = re.compile(rf"(source|from|src|start|origin){_NODE}?(id)?|{_NODE}[1ui]|row|u|i")
_SECOND_END = re.compile(
    rf"(target|to|dst|dest|destination|end){_NODE}?(id)?|{_NODE}[2vj]|col|column|v|j"
)
_VALUE_NAMES = (
    re.compile(r"(edge)?weights?"),
    re.compile(r"val(ue)?|cost|coef(f|ficient)?|bias|coupling|length|distance|capacity"),
    re.compile(r"w"),
)
"""Of two columns that could hold the values, the one that matches earlier does."""


class Columns(NamedTuple):
    """Places in a row, counted from 0."""

    one: int
    other: int
    value: int | None
    skipped: frozenset[int]
    """The columns that may hold anything, since the header shows that they are not needed."""


def is_value_name(name: str) -> bool:
    """Return whether a plain column name, such as ``weight``, says that it holds the values."""
    return any(pattern.fullmatch(name) for pattern in _VALUE_NAMES)


def named_ends(cells: Sequence[str]) -> list[int]:
    """Return the two columns that `cells` name as ends, like source and target, or else none."""
    names = list(map(column_name, cells))
    ends = [
        [column for column, name in enumerate(names) if pattern.fullmatch(name)]
        for pattern in (_FIRST_END, _SECOND_END)
    ]
    return sorted(found[0] for found in ends) if all(ends) else []


def find_columns(header: Row | None, sample: Sequence[Row], options: TableOptions) -> Columns:
    """Return the columns that `header` names, and take the others in order.

    `sample` holds the first rows of the list. Raises `InputError` if several columns could hold
    the values, or if the first could be an index.
    """
    heads = header.cells if header else []
    used = sorted({column for row in sample for column, cell in enumerate(row.cells) if cell})
    ends = named_ends(heads)
    value = _named_value(header, ends) if header and len(used) > 2 else None
    skipped = {column for column, head in enumerate(heads) if heads_remarks(head)}
    if used[0] not in (*ends, value) and _has_index(header, sample, used, bool(ends), options):
        skipped.add(used[0])
    free = [column for column in used if column not in (*ends, value, *skipped)]
    if not ends:
        ends, free = free[:2], free[2:]
        while len(ends) < 2:  # reading the first row then reports that it is too short
            ends.append(max(used + ends) + 1)
    for column in free:
        if column < len(heads) and heads[column]:
            is_spare = value is not None or column_name(heads[column]) in INDEX_NAMES
            if is_spare or are_remarks([row.cell(column) for row in sample]):
                skipped.add(column)
    free = [column for column in free if column not in skipped]
    if value is None and header and len([column for column in free if column < len(heads)]) > 1:
        raise InputError(
            f"line {header.line}: several columns could hold the values; head one of them weight"
        )
    if value is None and free and not _are_remarks_on_numbers(sample, ends, free[0]):
        value = free[0]
        if value < len(heads):
            _log.warning("column %d, %.40r, is taken as the values", value + 1, heads[value])
    if value is None and header and len(header.filled) > 2:
        value = _named_value(header, ends)  # its cells are empty, which reading them reports
    if header and any(column_name(header.cell(end)) == "weight" for end in ends):
        raise InputError(
            f"line {header.line}: has a weight, and only one other column; give both ends"
        )
    for column in sorted(skipped.intersection(used)):
        _log.warning("column %d is not needed, and is skipped", column + 1)
    return Columns(ends[0], ends[1], value, frozenset(skipped))


def _named_value(header: Row, ends: Sequence[int]) -> int | None:
    names = list(map(column_name, header.cells))
    for pattern in _VALUE_NAMES:
        found = [k for k, name in enumerate(names) if k not in ends and pattern.fullmatch(name)]
        if len(found) > 1:
            raise InputError(
                f"line {header.line}: several columns could hold the values; "
                "head only one of them weight"
            )
        if found and names[found[0]] == "w" and not ends and found[0] < 2:
            raise InputError(
                f"line {header.line}: the column w could hold nodes or weights; "
                "head the columns source, target and weight"
            )
        if found:
            return found[0]
    return None


def _has_index(
    header: Row | None,
    sample: Sequence[Row],
    used: Sequence[int],
    has_named_ends: bool,
    options: TableOptions,
) -> bool:
    """Return whether the first column only numbers the rows, as that of a data frame does."""
    if options.row_labels is not None:
        return options.row_labels
    if header is None or len(used) < 3:
        return False
    heading = header.cell(used[0])
    if not heading:
        return True
    is_index = column_name(heading) in INDEX_NAMES
    if is_index and not has_named_ends and counts_up([row.cell(used[0]) for row in sample]):
        raise InputError(
            f"line {header.line}: the column {heading!r:.40} could number the lines or the nodes; "
            "set row_labels = true or false in [problem]"
        )
    return is_index and has_named_ends


def _are_remarks_on_numbers(sample: Sequence[Row], ends: Sequence[int], column: int) -> bool:
    """Return whether a column is remarks on numbered nodes. Beside names it could be more names."""
    cells = [row.cell(column) for row in sample]
    if not are_remarks(cells) or any(character.isdigit() for character in "".join(cells)):
        return False
    return all(row.cell(end).isdecimal() for row in sample for end in ends)
