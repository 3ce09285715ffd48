"""A table of failure rates, with a line for each part or class of parts, and each rate's source."""

import re
from itertools import chain
from typing import NamedTuple

from hopwire.errors import InputError
from hopwire.formats.cells import column_name, is_unit, is_word
from hopwire.formats.decimals import NumberReader
from hopwire.formats.options import TableOptions
from hopwire.formats.rows import Row, read_rows

MAX_PARTS = 20_000
"""A table may name this many parts. More are better named by their class."""

_HEADINGS = {
    "part": ("part", "parts", "designator", "designators", "refdes", "class"),
    "source": ("source", "sources"),
    "modes": ("modes", "failuremodes"),
}
_WORDS_BESIDE_FIT = {"failure", "rate", "λ", "lambda", "in", "each"}
"""Any other word in the heading, such as "total", may mean that it is not the rate of one part."""
_REQUIRED = ("part", "fit", "source")
_RANGE = re.compile(r"([A-Za-z]+)([0-9]{1,9})[-–]\1?([0-9]{1,9})", re.IGNORECASE)
_MODE = re.compile(r"([^\s,;:]+)[\s:]+([0-9]+(?:[.,][0-9]+)?) ?%[\s,;]*")


class RateLine(NamedTuple):
    """One line of the table. Each of its `parts` has the whole of `fit`."""

    line: int
    parts: list[str]
    fit: float
    source: str
    modes: dict[str, float] | None


def parse(text: str, options: TableOptions) -> list[RateLine]:
    """Return the lines of a table with the columns part, FIT and source, and perhaps modes.

    Other columns are skipped. Raises `InputError` if a column or a cell is missing or unreadable.
    """
    rows = read_rows(text, options)
    remaining = chain(sorted([*rows.titles, *rows.head]), rows.tail)
    header = next((row for row in remaining if "part" in map(_meaning, row.cells)), None)
    if header is None:
        raise InputError("has no header; name the columns part, FIT and source in its first line")
    columns = _columns(header)

    fits, lines, named = NumberReader(rows.separator, options.decimal), [], 0
    for row in remaining:
        if all(map(is_unit, row.cells)):
            continue
        lines.append(_without_its_rate(row, columns, header.length))
        fits.add(row.cell(columns["fit"]), row.line, columns["fit"])
        named += len(lines[-1].parts)
        if named > MAX_PARTS:
            raise _too_many_parts(row.line)
    if not lines:
        raise InputError("holds no rates; add a line for each part or class of parts")
    return [line._replace(fit=fit) for line, fit in zip(lines, fits.values().tolist(), strict=True)]


def _meaning(heading: str) -> str | None:
    """Return which column a heading names. That of the rates must say that they are in FIT."""
    words = set(re.findall(r"[^\W_]+", heading.lower()))
    if words - _WORDS_BESIDE_FIT in ({"fit"}, {"fits"}):
        return "fit"
    return next((key for key, names in _HEADINGS.items() if column_name(heading) in names), None)


def _columns(header: Row) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, heading in enumerate(header.cells):
        meaning = _meaning(heading)
        if meaning in columns:
            raise InputError(
                f"line {header.line}: {header.cells[columns[meaning]]!r:.40} and {heading!r:.40} "
                f"could both be the {meaning} column; rename one of them"
            )
        if meaning:
            columns[meaning] = column
    for name in _REQUIRED:
        if name not in columns:
            raise InputError(
                f"line {header.line}: no column is headed {name!r}; give part, FIT and source, "
                "with the failures of one part in 10⁹ hours under FIT"
            )
    return columns


def _without_its_rate(row: Row, columns: dict[str, int], width: int) -> RateLine:
    """Read all but the rate, whose decimal mark is known only at the end of the table."""
    if len(row.cells) > width:
        raise InputError(
            f"line {row.line}: has more cells than the header; "
            "put any cell that holds a separator in quotation marks"
        )
    source = row.cell(columns["source"])
    if not is_word(source):
        raise InputError(
            f"line {row.line}: the source is {repr(source[:40]) if source else 'empty'}; "
            "say in words where the rate comes from"
        )
    modes = row.cell(columns["modes"]) if "modes" in columns else ""
    return RateLine(
        line=row.line,
        parts=_parts(row.cell(columns["part"]), row.line),
        fit=0.0,
        source=source,
        modes=_modes(modes, row.line) if modes else None,
    )


def _parts(cell: str, line: int) -> list[str]:
    """Return the names in a cell such as ``R1-R12 R20``, as a bill of materials has them."""
    names: list[str] = []
    for word in re.findall(r"[^\s,;]+", re.sub(" ?([-–]) ?", r"\1", cell)):
        match = _RANGE.fullmatch(word)
        if not match:
            names.append(word)
            continue
        letter, first, last = match[1], int(match[2]), int(match[3])
        if last < first:
            raise InputError(f"line {line}: {word!r:.40} runs backwards; write it like R1-R12")
        if len(names) + last - first >= MAX_PARTS:
            raise _too_many_parts(line)
        names += [f"{letter}{number}" for number in range(first, last + 1)]
    if not names:
        raise InputError(f"line {line}: names no part; give a designator or a class of parts")
    return names


def _modes(cell: str, line: int) -> dict[str, float]:
    found = _MODE.findall(cell)
    modes = {mode: float(share.replace(",", ".")) / 100 for mode, share in found}
    if _MODE.sub("", cell) or len(modes) < len(found):
        raise InputError(
            f"line {line}: cannot read the modes {cell!r:.60}; "
            'name each once, as in "open 70%, drift=50% 30%"'
        )
    return modes


def _too_many_parts(line: int) -> InputError:
    return InputError(
        f"line {line}: is past the limit of {MAX_PARTS:,} designators; "
        "name a class of parts, such as connections"
    )
