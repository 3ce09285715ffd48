"""Which character separates the cells of a table."""

import re
from collections.abc import Sequence

from hopwire.errors import InputError
from hopwire.formats.cells import has_number, is_numeric
from hopwire.formats.decimals import is_number

SPACE = " "

_MARKS = "\t;|,"
"""Of two marks that give as many numbers, the earlier one separates."""

_SAMPLED_CHARACTERS = 2000
_QUOTED = re.compile(r'"([^"]*)"')


def find_separator(sample: Sequence[tuple[int, str]], decimal: str | None) -> str:
    """Return a tab, semicolon, bar or comma, or else `SPACE` for runs of white space.

    `sample` holds the first lines that are not blank or comments, with their numbers, and
    `decimal` is the decimal mark if that is known. Raises `InputError` if a comma could be either
    a separator or a decimal mark.
    """
    lines = [_simplified(line) for _, line in sample]
    body = lines[len(lines) // 2 :]  # titles are in the first half
    marks = [mark for mark in _MARKS if 2 * sum(mark in line for line in body) >= len(body)]
    if not body or not marks:
        return SPACE
    mark = max(marks, key=lambda mark: sum(is_number(c.strip('"')) for c in _cells(body, mark)))
    if mark == "\t" and any(map(_is_several_numbers, _cells(body, mark))):
        return SPACE
    if mark == "," and _commas_are_in_numbers(lines, decimal, last_line=sample[-1][0]):
        return SPACE
    return mark


def _simplified(line: str) -> str:
    """Return the start of a line, without a closing comment or any marks in quoted cells."""
    start = line[:_SAMPLED_CHARACTERS]
    unquoted = _QUOTED.sub(lambda match: '"0"' if is_numeric(match[1]) else '"a"', start)
    return re.sub(r"(?<=\d)[ \t]+#.*", "", unquoted).strip(" \n")


def _cells(lines: Sequence[str], mark: str) -> list[str]:
    return [" ".join(cell.split()) for line in lines for cell in line.split(mark)]


def _is_several_numbers(cell: str) -> bool:
    words = cell.split()
    return len(words) > 1 and all(map(is_number, words)) and not is_number(cell)


def _commas_are_in_numbers(lines: Sequence[str], decimal: str | None, last_line: int) -> bool:
    """Return whether the commas belong to numbers, as in ``a b 2,5``, and separate nothing."""
    if any('",' in line or ',"' in line for line in lines):
        return False
    body = [line for line in lines[len(lines) // 2 :] if "," in line or has_number(line.split())]
    rows = [line.split() for line in body]
    with_commas = [word for row in rows for word in row if "," in word]
    if not all(is_number(word) and word == word.strip(",") for word in with_commas):
        return False
    if any(map(_is_several_numbers, _cells(body, ","))):
        return True
    if decimal is not None:
        return decimal == ","
    headings = [line for line in lines if not re.search(r"\d", line)]
    if headings and headings[-1].count(",") == body[-1].count(",") > 0:
        return False
    widths = {len(row) for row in rows}
    if len(widths) > 1 or not all("," in line for line in body):
        return not all("," in line for line in body)
    if widths != {2}:
        return widths != {1}
    if headings and len(headings[-1].split()) == 2:
        return True
    if len({line.split()[0] for line in lines if "," in line}) == 1:  # Task 1,5 and Task 2,8
        return False
    raise InputError(
        f"line {last_line}: the comma in {body[-1]!r:.40} could be a separator or a decimal mark; "
        'set decimal = "." or "," in [problem]'
    )
