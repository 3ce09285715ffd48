"""Cities from a CSV: two columns of coordinates, or a square matrix of distances."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.problems.energy import require_neurons
from hopwire.problems.formats.table import Table, parse_table

_EARTH_RADIUS_KM = 6371.0088
_NO_DISTANCE = {"", "-", "–", "—", "x", "inf", "nan"}


class Cities(NamedTuple):
    """What a TSP file holds."""

    distances: Floats
    labels: list[str] | None
    coordinates: Floats | None


def parse(text: str) -> Cities:
    """Coordinates give straight-line distances; latitude and longitude give great-circle km."""
    table = parse_table(text)
    require_neurons(max(table.shape[0] - 1, 0) ** 2)
    points = table if table.shape[1] == 2 else table.without_index()
    if points.shape[1] == 2:
        return _from_coordinates(points)
    return _from_distances(table.squared())


def _from_coordinates(table: Table) -> Cities:
    points = table.numbers()
    heads = [label.lower()[:3].replace("lng", "lon") for label in table.column_labels or ()]
    if sorted(heads) != ["lat", "lon"]:
        return Cities(cdist(points, points), table.row_labels, points)
    points = points[:, [heads.index("lon"), heads.index("lat")]]
    for row in np.flatnonzero(np.abs(points[:, 1]) > 90):
        raise InputError(f"line {table.body[row].line}: no such latitude; give degrees within ±90")
    lon, lat = np.radians(points.T)
    on_sphere = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    arcs = 2 * np.arcsin(np.minimum(cdist(on_sphere, on_sphere) / 2, 1))
    return Cities(_EARTH_RADIUS_KM * arcs, table.row_labels, points)


def _from_distances(table: Table) -> Cities:
    table = table.aligned()
    body = [replace(row, cells=list(row.cells), length=row.length + 1) for row in table.body]
    for own, row in enumerate(body):
        if row.cells[own].lower() in _NO_DISTANCE:
            row.cells[own] = "0"
    return Cities(
        replace(table, body=body).numbers(), table.row_labels or table.column_labels, None
    )
