"""Files with one record on each line, as lists of edges and of coefficients have."""

import csv
import re
from collections.abc import Iterator
from io import StringIO

import numpy as np

from hopwire.arrays import Ints
from hopwire.errors import InputError
from hopwire.problems.formats.text import NUMBER
from hopwire.problems.problem import LARGEST_NUMBER

Record = tuple[int, list[str]]

_COMMENT = re.compile(r"#|%|//|[cC]([ \t]|$)")
_SPACED_NUMBERS = re.compile(r"([ep]\s+)?(\w+\s+)+[-+−.\w]+(,\d+)?")


def records(text: str) -> Iterator[Record]:
    """Each line that is not empty or a comment, with its number, split into words."""
    lettered = re.search(r"(?mi)^\s*p[ \t]+\w+[ \t]+\d", text)  # else "c" may be a node's name
    for number, whole in enumerate(StringIO(text), 1):
        line = whole.strip()
        if (mark := _COMMENT.match(line.lstrip('"'))) and (lettered or mark[0][0] not in "cC"):
            continue
        if words := [word for word in map(str.strip, _split(line.partition(" #")[0])) if word]:
            yield number, words


def _split(line: str) -> list[str]:
    """A comma separates, unless it is the decimal mark of numbers that something else does."""
    if _SPACED_NUMBERS.fullmatch(line):
        return line.split()
    for mark in ";\t,":
        if mark in line:
            return next(csv.reader([line[:10_000]], delimiter=mark, skipinitialspace=True))
    return line.split()


def is_number(word: str) -> bool:
    """With either decimal mark."""
    return bool(NUMBER.fullmatch(word.replace(",", ".").replace("−", "-")))


def number(word: str, line: int) -> float:
    """A weight, with either decimal mark."""
    if re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", word):
        raise InputError(
            f"line {line}: the comma in {word!r} is ambiguous; use a point, or drop it"
        )
    if (
        not is_number(word)
        or abs(value := float(word.replace(",", ".").replace("−", "-"))) > LARGEST_NUMBER
    ):
        raise InputError(f"line {line}: {word!r:.40} is not a usable number; correct it")
    return value


def whole(word: str, line: int) -> int:
    """A count, or the number of a node."""
    if not (match := re.fullmatch(r"([0-9]{1,18})([.,]0{1,2})?", word)):
        raise InputError(f"line {line}: {word!r:.40} is not a whole number; correct or remove it")
    return int(match[1])


def repeats(one: Ints, other: Ints) -> tuple[Ints, Ints]:
    """The records that repeat a pair, in either order, and the records that they repeat."""
    keys = np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    later = np.flatnonzero(first[kind] != np.arange(len(keys)))
    return later, first[kind[later]]
