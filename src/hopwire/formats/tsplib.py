"""TSPLIB 95 files of the types TSP and ATSP, with the library's own rounding of distances."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.distance import cdist

from hopwire.arrays import Bools, Floats
from hopwire.errors import InputError, at, suggest
from hopwire.formats.cities import Cities
from hopwire.formats.text import numbers, words
from hopwire.limits import require_neurons, require_scale

# The published optima were computed with these values, so neither may be made more exact.
_PI = 3.141592
_EARTH_RADIUS_KM = 6378.388


def _degrees(points: Floats) -> Floats:
    """Convert DDD.MM, which is degrees and minutes, to degrees."""
    return np.asarray(np.trunc(points) + (points - np.trunc(points)) * 5 / 3)


def _geographical(points: Floats) -> Floats:
    """Return the distances in whole kilometres, by the formula of the TSPLIB specification."""
    lat, lon = (_degrees(points) * _PI / 180).T
    q1 = np.cos(lon - lon[:, None])
    q2 = np.cos(lat - lat[:, None])
    q3 = np.cos(lat + lat[:, None])
    cosine = np.clip(((1 + q1) * q2 - (1 - q1) * q3) / 2, -1, 1)
    return np.asarray(np.floor(_EARTH_RADIUS_KM * np.arccos(cosine) + 1))


def _rounded(metric: str) -> Callable[[Floats], Floats]:
    return lambda points: np.floor(cdist(points, points, metric) + 0.5)


_METRICS: dict[str, Callable[[Floats], Floats]] = {
    **dict.fromkeys(("EUC_2D", "EUC_3D"), _rounded("euclidean")),
    **dict.fromkeys(("MAN_2D", "MAN_3D"), _rounded("cityblock")),
    **dict.fromkeys(("MAX_2D", "MAX_3D"), _rounded("chebyshev")),
    "CEIL_2D": lambda points: np.ceil(cdist(points, points)),
    "ATT": lambda points: np.ceil(np.sqrt(cdist(points, points, "sqeuclidean") / 10)),
    "GEO": _geographical,
}

# Which cells a format lists, row by row. One triangle by columns is the other by rows.
_LAYOUTS: dict[str, Callable[[int], Bools]] = {
    "FULL_MATRIX": lambda n: np.ones((n, n), bool),
    **dict.fromkeys(("UPPER_ROW", "LOWER_COL"), lambda n: ~np.tri(n, dtype=bool)),
    **dict.fromkeys(("LOWER_ROW", "UPPER_COL"), lambda n: np.tri(n, k=-1, dtype=bool)),
    **dict.fromkeys(("UPPER_DIAG_ROW", "LOWER_DIAG_COL"), lambda n: ~np.tri(n, k=-1, dtype=bool)),
    **dict.fromkeys(("LOWER_DIAG_ROW", "UPPER_DIAG_COL"), lambda n: np.tri(n, dtype=bool)),
}

_KEYWORDS = (
    *("NAME", "TYPE", "COMMENT", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT"),
    *("NODE_COORD_TYPE", "DISPLAY_DATA_TYPE"),
    *("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION", "EOF"),
)


@dataclass
class _Entry:
    """A keyword of the file, and the words that follow it, each with its line."""

    keyword: str
    line: int
    words: list[tuple[int, str]] = field(default_factory=list)

    def choice(self, *choices: str) -> str:
        value = self.words[0][1].upper() if self.words else ""
        if value not in choices:
            raise InputError(
                f"line {self.line}: {self.keyword} {value!r:.40} is not supported; "
                f"use one of {', '.join(choices)}"
            )
        return value

    def numbers(self, count: int) -> Floats:
        values = numbers(self.words)
        if len(values) != count:
            raise InputError(
                f"line {self.line}: {self.keyword} holds {len(values)} numbers and needs {count}; "
                "correct it, or DIMENSION"
            )
        return values


class _Entries(dict[str, _Entry]):
    def __missing__(self, keyword: str) -> _Entry:
        raise InputError(f"has no {keyword}; add that line")


def recognises(text: str) -> bool:
    """Return whether some line starts with a keyword that only TSPLIB has."""
    return bool(re.search(r"(?im)^[ \t]*(DIMENSION[ \t]*:|EDGE_WEIGHT_|NODE_COORD_)", text))


def parse(text: str) -> Cities:
    """Return the cities, or raise `InputError` if the file is malformed or of another type."""
    entries = _entries(text)
    if "TYPE" in entries:
        entries["TYPE"].choice("TSP", "ATSP")
    (size,) = entries["DIMENSION"].numbers(1)
    with at(f"line {entries['DIMENSION'].line}"):
        if not size.is_integer() or size < 3:
            raise InputError(f"DIMENSION is {size:g}; give a whole number of 3 or more")
        n = int(size)
        require_neurons(n * n)

    kind = entries["EDGE_WEIGHT_TYPE"].choice("EXPLICIT", *_METRICS)
    if kind != "EXPLICIT":
        labels, points = _points(entries["NODE_COORD_SECTION"], n, 3 if "3D" in kind else 2)
        require_scale(points - points[0], "distances")
        drawn = _degrees(points)[:, ::-1] if kind == "GEO" else points[:, :2]
        return Cities(_METRICS[kind](points), labels, drawn)

    listed = _LAYOUTS[entries["EDGE_WEIGHT_FORMAT"].choice(*_LAYOUTS)](n)
    distances = np.zeros((n, n))
    distances[listed] = entries["EDGE_WEIGHT_SECTION"].numbers(listed.sum())
    display = entries.get("DISPLAY_DATA_SECTION") or entries.get("NODE_COORD_SECTION")
    coordinates = _points(display, n, 2)[1] if display else None
    return Cities(np.where(listed, distances, distances.T), None, coordinates)


def _entries(text: str) -> _Entries:
    entries = _Entries()
    section = None
    for number, line in enumerate(text.split("\n"), 1):
        match = re.match(r"\s*([A-Za-z_]+)\s*:?(.*)", line)
        if match:
            keyword = match[1].upper()
            if keyword not in _KEYWORDS:
                remedy = (
                    "remove it" if keyword.endswith("_SECTION") else suggest(keyword, _KEYWORDS)
                )
                raise InputError(f"line {number}: {match[1]!r:.40} is not supported; {remedy}")
            if keyword in entries and keyword != "COMMENT":
                raise InputError(f"line {number}: {keyword} appears twice; remove one")
            entries[keyword] = _Entry(keyword, number, words(match[2], number))
            section = entries[keyword] if keyword.endswith("_SECTION") else None
        elif section:
            section.words += words(line, number)
        elif line.strip():
            raise InputError(f"line {number}: this is outside any section; move or remove it")
    return entries


def _points(section: _Entry, n: int, dimensions: int) -> tuple[list[str], Floats]:
    """Return the labels and the coordinates of `n` cities, in the order of their numbers."""
    rows = section.numbers(n * (1 + dimensions)).reshape(n, -1)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    return [f"{number:.15g}" for number in rows[:, 0]], rows[:, 1:]
