"""Cities from a table: their coordinates, or a square matrix of distances."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.formats import matrix_market
from hopwire.formats.cells import as_whole
from hopwire.formats.options import TableOptions
from hopwire.formats.rows import Row
from hopwire.formats.table import Table, parse_table
from hopwire.limits import require_neurons, require_scale

_EARTH_RADIUS_KM = 6371.0088
_NO_DISTANCE = {"", "-", "–", "—", "x", "inf", "nan"}
_AXES = {
    "lon": re.compile(r"(lon|lng).*"),
    "lat": re.compile(r"lat.*"),
    **{axis: re.compile(rf"(pos|coord)?{axis}(pos|coord|coordinate|[mck]?m)?") for axis in "xyz"},
}


class Cities(NamedTuple):
    """What a TSP file holds."""

    distances: Floats
    labels: list[str] | None
    coordinates: Floats | None


def parse(text: str, options: TableOptions) -> Cities:
    """Return the cities in a table or a MatrixMarket file.

    Coordinates give straight-line distances, and latitude and longitude give great-circle
    kilometres. Raises `InputError` if the file is malformed, or `options` leave it ambiguous.
    """
    if matrix_market.recognises(text):
        return Cities(matrix_market.parse_full(text, needs_diagonal=False), None, None)
    table = parse_table(text, options)
    require_neurons((len(table.body) - 1) ** 2)
    if options.layout == "matrix":
        return _from_distances(table)
    is_list = options.layout == "list"
    if not is_list and _has_empty_diagonal(table):
        if table.shape == (3, 3) and table.has_index():
            raise InputError(
                f"line {table.body[0].line}: could start the distances of three cities, or their "
                'numbers and coordinates; set layout = "matrix" or "list" in [problem]'
            )
        return _from_distances(table)
    axes = named_axes(table)
    if axes:
        if table.columns[0] not in axes.values():
            table = table.without_index()
        return _from_coordinates(table.with_only(list(axes.values())), "lat" in axes)
    points = table if len(table.columns) == 2 else table.without_index()
    if len(points.columns) == 2:
        return _from_coordinates(points, is_geographic=False)
    if is_list:
        raise InputError(
            f"line {table.body[0].line}: has {len(points.columns)} columns of numbers; "
            "head the coordinates x and y, or lat and lon"
        )
    return _from_distances(table)


def named_axes(table: Table) -> dict[str, int]:
    """Return the columns that are headed lon and lat, or else x, y and perhaps z, in that order."""
    if sorted(table.row_labels or [""]) == sorted(table.column_labels or []):
        return {}  # these are the names of cities
    names = table.column_names()
    found = {}
    for axis, pattern in _AXES.items():
        columns = [column for column, name in names.items() if pattern.fullmatch(name)]
        if len(columns) == 1:
            found[axis] = columns[0]
    for axes in (("lon", "lat"), ("x", "y", "z"), ("x", "y")):
        if all(axis in found for axis in axes):
            return {axis: found[axis] for axis in axes}
    return {}


def _has_empty_diagonal(table: Table) -> bool:
    """Return whether the table is square, with no distance from any city to itself."""
    rows, columns = table.shape
    if rows != columns or rows < 3:
        return False
    diagonal = map(Row.cell, table.body, table.columns)
    return all(cell.lower() in _NO_DISTANCE or as_whole(cell) == 0 for cell in diagonal)


def _from_coordinates(table: Table, is_geographic: bool) -> Cities:
    points = table.numbers()
    require_scale(points - points[0], "distances")
    if not is_geographic:
        return Cities(cdist(points, points), table.row_labels, points[:, :2])
    off_the_globe = np.flatnonzero(np.abs(points[:, 1]) > 90)
    if off_the_globe.size:
        line = table.body[off_the_globe[0]].line
        raise InputError(f"line {line}: no such latitude; give degrees within ±90")
    lon, lat = np.radians(points.T)
    on_sphere = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    arcs = 2 * np.arcsin(np.minimum(cdist(on_sphere, on_sphere) / 2, 1))
    return Cities(_EARTH_RADIUS_KM * arcs, table.row_labels, points)


def _from_distances(table: Table) -> Cities:
    table = table.squared()
    body = list(map(_with_zero_diagonal, table.body, table.columns))
    distances = replace(table, body=body).numbers()
    return Cities(distances, table.row_labels or table.column_labels, None)


def _with_zero_diagonal(row: Row, column: int) -> Row:
    """Return the row with 0 in `column`, if that cell is blank or marks no distance."""
    if row.cell(column).lower() not in _NO_DISTANCE:
        return row
    cells = [*map(row.cell, range(column)), "0", *row.cells[column + 1 :]]
    return Row(row.line, cells, max(row.length, column + 1))
