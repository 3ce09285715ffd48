"""A table with a row for each test vector, whose columns are found by their headings."""

import re
from collections.abc import Sequence

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.formats.cells import as_whole, is_unit
from hopwire.formats.decimals import NumberReader
from hopwire.formats.options import TableOptions
from hopwire.formats.rows import Row, Rows, read_rows

VECTOR = "vector"
"""The heading of the column that names each row."""

_VOLTS = re.compile(r" ?[(\[] ?v ?[)\]]$")
_DESIGN_KEY = 'set decimal = "." or "," in [problem], or drop the thousands mark'
"""The remedy that the reader of numbers gives for a problem's file, which is none here."""


def parse(text: str, headings: Sequence[str], *, repeats: bool = False) -> tuple[list[str], Floats]:
    """Return the names of the vectors, and a row for each with its numbers under `headings`.

    Other columns are passed over. Raises `InputError` if a column or a number is missing, or if a
    name has several lines, unless it `repeats`.
    """
    rows, header, body = _table(text)
    name_column, *columns = _columns(header, [VECTOR, *headings])
    for row in rows.titles:
        if row.line > header.line:
            _require_volts(row, columns)

    reader, names, lines = NumberReader(rows.separator, None), [], dict[str, int]()
    for row in body:
        cell = row.cell(name_column)
        name = cell if as_whole(cell) is None else str(as_whole(cell))
        if not name or (name in lines and not repeats):
            fault = (
                f"vector {name!r:.40} is also on line {lines[name]}" if name else "has no vector"
            )
            raise InputError(f"line {row.line}: {fault}; give each vector one line, with its name")
        if len(row.cells) > header.length:
            raise InputError(f"line {row.line}: has more cells than the headings; correct it")
        names.append(name)
        lines[name] = row.line
        for column in columns:
            reader.add(row.cell(column), row.line, column)
    try:
        return names, reader.values().reshape(len(names), len(columns))
    except InputError as error:
        remedy = "write the numbers with one more decimal"
        raise InputError(str(error).replace(_DESIGN_KEY, remedy)) from None


def has_column(text: str, headings: Sequence[str]) -> bool:
    """Tell whether a table has a column under any of some headings."""
    _, header, _ = _table(text)
    return not {heading.lower() for heading in headings}.isdisjoint(_keys([header]))


def _table(text: str) -> tuple[Rows, Row, list[Row]]:
    """Return all that was read, the line of headings, and the lines below it."""
    rows = read_rows(text, TableOptions())
    header = rows.commented_header() if VECTOR not in _keys(rows.head[:1]) else None
    body = list(rows)
    if header is None and body:
        header = body.pop(0)
    if header is None or not body:
        raise InputError("has no vectors; give a line of headings, and a line for each vector")
    return rows, header, body


def _columns(header: Row, headings: Sequence[str]) -> list[int]:
    places: dict[str, list[int]] = {}
    for column, key in enumerate(_keys([header])):
        places.setdefault(key, []).append(column)
    for heading in headings:
        count = len(places.get(heading.lower(), ()))
        if count != 1:
            fault = "several columns" if count else "no column"
            raise InputError(
                f"line {header.line}: has {fault} {heading!r:.40}; head one column so, "
                "and check that the file is for this design"
            )
    return [places[heading.lower()][0] for heading in headings]


def _keys(rows: Sequence[Row]) -> list[str]:
    """Return headings in lower case, without a unit of volts or the quote that marks text."""
    return [_VOLTS.sub("", cell.lower().removeprefix("'")) for row in rows for cell in row.cells]


def _require_volts(units: Row, columns: Sequence[int]) -> None:
    for unit in map(units.cell, columns):
        if is_unit(unit) and _VOLTS.sub("", unit.lower()).strip("()[]-"):
            raise InputError(f"line {units.line}: has the unit {unit!r:.40}; give volts")
