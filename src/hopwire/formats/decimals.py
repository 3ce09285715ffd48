"""The numbers of a table, read with the one decimal mark that suits all of them."""

import logging
import re
from array import array
from functools import lru_cache
from math import isnan, nan
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.formats.text import NUMBER
from hopwire.limits import LARGEST_NUMBER

_log = logging.getLogger(__name__)

_THOUSANDS_MARK = {".": ",", ",": "."}
_GROUPED = {
    decimal: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{thousands}'’ ]\d{{3}})+([{decimal}]\d*)?")
    for decimal, thousands in _THOUSANDS_MARK.items()
}


class _Cell(NamedTuple):
    text: str
    line: int
    column: int

    @property
    def place(self) -> str:
        return f"line {self.line}, column {self.column + 1}"


def is_number(cell: str) -> bool:
    """Return whether a cell is a well-formed number with one decimal mark or the other."""
    return not all(map(isnan, _readings(cell)))


class NumberReader:
    """Takes cells one at a time, and keeps only their values under each decimal mark."""

    def __init__(self, separator: str, decimal: str | None) -> None:
        """`separator` is that of the file, and `decimal` is its decimal mark if that is known."""
        self._separator, self._decimal = separator, decimal
        self._with_point, self._with_comma = array("d"), array("d")
        self._first_unreadable: dict[str, _Cell] = {}
        self._first_ambiguous: _Cell | None = None

    def add(self, cell: str, line: int, column: int) -> None:
        """Take the text of the cell in `column`, counted from 0, of `line`."""
        point, comma = _readings(cell)
        self._with_point.append(point)
        self._with_comma.append(comma)
        if point == comma:
            return
        if isnan(point) or isnan(comma):
            for mark, value in ((".", point), (",", comma)):
                if isnan(value) and mark not in self._first_unreadable:
                    self._first_unreadable[mark] = _Cell(cell, line, column)
        elif self._first_ambiguous is None:
            self._first_ambiguous = _Cell(cell, line, column)

    def add_value(self, value: float) -> None:
        """Take a value that needs no reading, such as that of an empty cell."""
        self._with_point.append(value)
        self._with_comma.append(value)

    def values(self) -> Floats:
        """Return the values in the order that they were added.

        Raises `InputError` if a cell is no number, or if the two marks give different values.
        """
        readings = {".": np.asarray(self._with_point), ",": np.asarray(self._with_comma)}
        mark = self._decimal or min(readings, key=lambda mark: np.isnan(readings[mark]).sum())
        if mark in self._first_unreadable:
            raise _unreadable(self._first_unreadable[mark], mark)
        if self._decimal is None and self._first_ambiguous is not None:
            self._check_ambiguous(self._first_ambiguous, mark)
        return readings[mark]

    def _check_ambiguous(self, cell: _Cell, mark: str) -> None:
        """Refuse a number such as 1,200, unless another cell shows which mark is the decimal."""
        point, comma = _readings(cell.text)
        if not self._first_unreadable:
            # Semicolons are what spreadsheets write where the comma is the decimal mark.
            has_comma = (np.abs(self._with_point) > np.abs(self._with_comma)).any()
            if has_comma or self._separator == ";":
                raise InputError(
                    f"{cell.place}: {cell.text!r:.40} could be {point:g} or {comma:g}; "
                    'set decimal = "." or "," in [problem], or drop the thousands mark'
                )
        elif mark == "," and "." in cell.text:
            _log.warning(
                "%s: %r is read as %g, since other cells have decimal commas",
                cell.place,
                cell.text,
                comma,
            )


def _unreadable(cell: _Cell, mark: str) -> InputError:
    if not cell.text:
        return InputError(f"{cell.place}: the cell is empty; give a finite number")
    if is_number(cell.text):
        return InputError(
            f"{cell.place}: {cell.text!r:.40} is not a number with the decimal mark {mark!r}; "
            "use one decimal mark throughout"
        )
    return InputError(
        f"{cell.place}: {cell.text!r:.40} is not a number that can be used; "
        f"give a plain number within ±{LARGEST_NUMBER:g}"
    )


@lru_cache(maxsize=1024)
def _readings(cell: str) -> tuple[float, float]:
    """Return the value with a decimal point and with a decimal comma, or NaN where it has none."""
    text = cell.replace("−", "-")
    return _value(text, "."), _value(text, ",")


def _value(text: str, decimal: str) -> float:
    thousands = _THOUSANDS_MARK[decimal]
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(f"[{thousands}'’ ]", "", text)
    if thousands in text:
        return nan
    text = text.replace(decimal, ".")
    if not NUMBER.fullmatch(text):
        return nan
    value = float(text)
    return value if abs(value) <= LARGEST_NUMBER else nan
