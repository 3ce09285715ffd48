"""A table of patterns, with one row for each and an optional ``label`` column."""

import logging
import re
from dataclasses import replace
from os import PathLike

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.problems.formats.table import Table, is_word, split_rows
from hopwire.problems.formats.text import read_problem, require_numbers

MAX_NUMBERS = 2_000_000

_log = logging.getLogger(__name__)


def plain_label(label: object) -> str:
    """As text, in which 3, "3" and 3.0 are one class."""
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", str(label).strip())


def read_patterns(path: str | PathLike[str]) -> tuple[Floats, list[str] | None]:
    """The patterns, and their labels if there are any."""
    require_numbers(text := read_problem(path), MAX_NUMBERS)
    rows, delimiter = split_rows(text)
    width = max((len(row.cells) for row in rows), default=0)
    rows = [replace(row, cells=row.cells + [""] * (width - len(row.cells))) for row in rows]
    first = rows[0].cells if rows else []
    names = [cell.lower() for cell in first]
    headed = (
        "label" in names
        or names == list(map(str, range(width))) != ["0"]
        or 2 * sum(map(is_word, filter(None, first))) > width
    )
    if not (body := rows[headed:]):
        raise InputError("holds no patterns; give one on each line")
    if headed and not any(map(is_word, first)):
        _log.warning("line %d only counts the columns, and is taken as their names", rows[0].line)
    label = names.index("label") if "label" in names else None
    columns = [k for k in range(width) if k != label and any(row.cells[k] for row in body)]
    if headed and columns[:1] == [0] and not names[0]:
        _log.warning("column 1 has no name, and is taken as an index")
        columns = columns[1:]
    for row in body:
        if label is not None and not row.cells[label]:
            raise InputError(f"line {row.line}: the label is empty; give one, or remove the line")
    if not columns:
        raise InputError("holds no inputs; give a column for each")
    table = Table(
        [replace(row, cells=[row.cells[k] for k in columns]) for row in body], delimiter, columns
    )
    return table.numbers(), None if label is None else [row.cells[label] for row in body]
