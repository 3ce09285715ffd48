"""What the text of one cell is: a number, a name, a remark or a missing value."""

import re
from collections.abc import Sequence

import numpy as np

from hopwire.errors import InputError

INFINITIES = dict.fromkeys(("inf", "+inf", "infinity", "∞"), np.inf) | {"-inf": -np.inf}

INDEX_NAMES = frozenset({"", "id", "idx", "index", "no", "nr", "number", "name", "unnamed0"})
"""The names of a column that tells the rows apart, as `column_name` gives them."""

_REMARK_NAME = re.compile(r"(remark|note|comment|description)s?")
_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,．，'’ ]*([eE][-+−]?\d+)?")
_WHOLE = re.compile(r"([0-9]{1,18})([.,]0{1,2})?")
_EXPONENTIAL = re.compile(r"[0-9](\.[0-9]+)?[eE]\+?0?[0-9]")
_MISSING = frozenset({"n/a", "n.a.", "na", "nan", "null", "none", "-", "--", "–", "—", "?"})
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|SPILL|VALUE)!)|#{3,}$|=(?!=)")
_MONEY = re.compile(r"[-(]?[$€£¥] ?-?\d[\d., ]*\)?|-?\d[\d., ]*[$€£¥]")
_QUANTITY = re.compile(r"([A-Z]{3} |[^\w\s#]{1,2} ?)?\d[\d.,]* ?[^\d\s]{0,4}")
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum):?")
_UNIT = re.compile(r"[(\[][^()\[\]]*[)\]]")


def is_numeric(cell: str) -> bool:
    """Return whether a cell is meant as a number, even if its marks turn out to be misplaced."""
    return bool(_NUMERIC.fullmatch(cell)) or cell.lower() in INFINITIES


def has_number(cells: Sequence[str]) -> bool:
    """Return whether any of the cells is meant as a number."""
    return any(map(is_numeric, cells))


def is_spreadsheet_error(cell: str) -> bool:
    """Return whether a cell starts with an error such as ``#DIV/0!``, or with a bare formula."""
    return bool(_SPREADSHEET_ERROR.match(cell))


def is_missing(cell: str) -> bool:
    """Return whether a cell marks a missing value, as ``n/a`` and ``NaN`` do."""
    return cell.lower() in _MISSING


def is_word(cell: str) -> bool:
    """Return whether a cell is text, and not a number, a price or a mark for a missing number."""
    if not cell or is_numeric(cell) or is_missing(cell):
        return False
    return not (is_spreadsheet_error(cell) or _MONEY.fullmatch(cell))


def is_remark(cell: str) -> bool:
    """Return whether a cell is text that cannot be a number with a unit, as ``5 km`` can."""
    return is_word(cell) and not _QUANTITY.fullmatch(cell)


def are_remarks(cells: Sequence[str]) -> bool:
    """Return whether the cells of a column hold some remark, and no number or failed formula."""
    if has_number(cells) or any(map(is_spreadsheet_error, cells)):
        return False
    return any(map(is_remark, cells))


def are_names(cells: Sequence[str]) -> bool:
    """Return whether no cell is empty and most are text. A typing slip among numbers is no name."""
    return all(cells) and 2 * sum(map(is_word, cells)) > len(cells)


def is_total(cell: str) -> bool:
    """Return whether a cell heads a row or a column of totals."""
    return bool(_TOTAL.fullmatch(cell))


def is_unit(cell: str) -> bool:
    """Return whether a cell belongs in a row of units, as ``(kg)``, ``[m]`` and ``-`` do."""
    return cell in ("", "-") or bool(_UNIT.fullmatch(cell) and not is_numeric(cell[1:-1]))


def column_name(cell: str) -> str:
    """Return a heading in lower case, without its unit, spaces and punctuation."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", cell)).lower()


def heads_remarks(cell: str) -> bool:
    """Return whether a heading says that its column holds remarks."""
    return bool(_REMARK_NAME.fullmatch(column_name(cell)))


def as_whole(cell: str) -> int | None:
    """Return the whole number in a cell such as ``12``, ``12.0`` or ``1.2e+01``, or else None."""
    match = _WHOLE.fullmatch(cell)
    if match:
        return int(match[1])
    if _EXPONENTIAL.fullmatch(cell) and float(cell).is_integer():
        return int(float(cell))
    return None


def whole(cell: str, line: int) -> int:
    """Return the count or index in a cell of `line`, or raise `InputError` if it holds none."""
    number = as_whole(cell)
    if number is None:
        raise InputError(f"line {line}: {cell!r:.40} is not a whole number; correct or remove it")
    return number


def are_consecutive(cells: Sequence[str]) -> bool:
    """Return whether there are several cells, and each is a whole number one above the last."""
    if len(cells) < 2 or as_whole(cells[0]) is None:
        return False
    return all(as_whole(cell) == k for k, cell in enumerate(cells, as_whole(cells[0]) or 0))


def counts_up(cells: Sequence[str]) -> bool:
    """Return whether the cells count up from 0 or from 1, in plain digits."""
    return are_consecutive(cells) and cells[0] in ("0", "1") and all(map(str.isdecimal, cells))
