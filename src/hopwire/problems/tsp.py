"""The travelling salesman, with Brandt's energy (Eqs. 9–11) or Hopfield and Tank's (12–14)."""

from collections.abc import Sequence
from functools import cached_property
from math import log
from os import PathLike
from types import MappingProxyType
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from hopwire.arrays import Bools, Floats, Ints, frozen
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError, at
from hopwire.formats import cities, tsplib
from hopwire.formats.options import TableKeywords, TableOptions
from hopwire.formats.text import read_grid
from hopwire.labels import checked_labels
from hopwire.limits import checked_numbers, require_neurons, require_scale
from hopwire.problems import tours
from hopwire.problems.algebra import Linear, Quadratic, binary
from hopwire.problems.energy import Activation, Energy
from hopwire.problems.permutations import (
    Cells,
    allowed_cells,
    allowed_mean,
    permutation_terms,
    permutation_violation,
)
from hopwire.problems.problem import (
    Parameters,
    Problem,
    Reference,
    Sense,
    Source,
    Tuning,
    checked_sense,
    checked_square,
    largest_of_each_row,
)

_HOPFIELD_TANK = "protzel-1"
_UNIT_SQUARE_MEAN = 0.52


class TSP(Problem):
    """Visit each city once, on the shortest (or longest) closed tour.

    `distances[X, Y]` is from X to Y; it need not be symmetric, and its diagonal is ignored.
    `coordinates` are only for drawing. `as_drawn` says that the distances are already on the
    paper's scale, so a preset leaves them alone.
    """

    kind = "tsp"
    axes = ("city", "position")
    presets = MappingProxyType(
        {
            _HOPFIELD_TANK: Parameters(A=500, B=500, C=200, D=500, gain=25),
            "protzel-2": Parameters(A=2, B=2, C=4, D=1, gain=2.5, threshold=0.5),
            "protzel-3": Parameters(A=5, B=5, C=2, D=3, gain=2.5, threshold=0.5),
        }
    )

    def __init__(
        self,
        distances: ArrayLike,
        cities: Sequence[str] | None = None,
        coordinates: ArrayLike | None = None,
        *,
        sense: Sense = "min",
        as_drawn: bool = False,
    ) -> None:
        matrix = checked_square(distances, "distances", smallest=3)
        n = len(matrix)
        self.distances: Floats = frozen(matrix - np.diag(matrix.diagonal()))
        require_scale(self.distances, "distances")
        self.rows = checked_labels(cities, n, "city")
        self.columns = checked_labels(None, n, "position")
        self.coordinates = (
            None if coordinates is None else checked_numbers(coordinates, "coordinates")
        )
        if self.coordinates is not None and self.coordinates.shape != (n, 2):
            raise InputError(f"the coordinates do not fit {n} cities; give an x and a y for each")
        self.sense = checked_sense(sense)
        self.as_drawn = as_drawn

    @classmethod
    def read(
        cls, path: str | PathLike[str], *, sense: Sense = "min", **options: Unpack[TableKeywords]
    ) -> "TSP":
        """Return the problem in a TSPLIB or MatrixMarket file, or a table of places or distances.

        `options` settle an ambiguous table, as the keys of ``[problem]`` do: `decimal`, `header`,
        `row_labels` and `layout`. Raises `InputError` if the file is malformed or ambiguous.
        """
        with at(path):
            text, table_options = read_grid(path), TableOptions(**options)
            if tsplib.recognises(text):
                return cls(*tsplib.parse(text), sense=sense)
            return cls(*cities.parse(text, table_options), sense=sense)

    @classmethod
    def random(cls, size: int, seed: int = 0, instance: int = 0, *, sense: Sense = "min") -> "TSP":
        """Cities uniform on the unit square, as in the paper."""
        require_neurons(size * size)
        xy = Draws(seed, instance).uniform(Purpose.INSTANCE, np.arange(2 * size)).reshape(size, 2)
        return cls(cdist(xy, xy), coordinates=xy, sense=sense, as_drawn=sense == "min")

    @property
    def magnitude(self) -> float:
        return float(np.abs(self.distances).max(axis=1).sum())

    def defining_numbers(self) -> tuple[object, ...]:
        """Return the sense and the distances."""
        return self.sense, self.distances

    def energy(self, tuning: Tuning | None = None) -> Energy:
        tuning = tuning or Tuning()
        d, n = self.sign * self.distances, len(self.rows)
        if tuning.preset is None:
            d = _conditioned(d)
            # The gain grows with n, or equal distances would leave every output at 1/n.
            p = Parameters(A=5, B=5, C=1, D=1, gain=max(10, n / 2))
        else:
            p = self._preset(tuning.preset)
            if not self.as_drawn:
                d = (d - d.min()) * (1 - np.eye(n))
                d /= d.max() or 1
        p, V = p.overridden(tuning), binary(n, n)
        tour = (
            V * (d @ V.roll(-1, axis=1))
        ).sum()  # from each city to the one in the next position
        if tuning.preset == _HOPFIELD_TANK:
            terms, activation = _hopfield_tank(V, p)
        else:
            terms, activation = permutation_terms(V, p), Activation.centred(p.gain, p.threshold)
        signal = p.D * float(d[~np.eye(n, dtype=bool)].std())
        whole: Quadratic = terms + p.D * tour
        return whole.energy(self.shape, activation, signal).tuned_by(p.named())

    def read_out(self, outputs: Floats) -> tuple[Bools, Floats]:
        return largest_of_each_row(outputs)

    def violation(self, state: Bools) -> str | None:
        return permutation_violation(self, state)

    def cost(self, state: Bools) -> float:
        return tours.length(self.distances, state.argmax(axis=0))

    def solution(self, state: Bools) -> list[str]:
        return [self.rows[city] for city in state.argmax(axis=0)]

    def reference_given(self, high: Bools, low: Bools) -> Reference | None:
        allowed, n = allowed_cells(high, low), len(self.rows)
        tour, exact = self._best
        symmetric = np.array_equal(self.distances, self.distances.T)
        rotations = (np.arange(n) + np.arange(n)[:, None]) % n
        ways = (tour, tour[::-1]) if symmetric else (tour,)
        if not any(allowed[way, rotations].all(axis=1).any() for way in ways):
            if n > tours.MAX_PLACED_CITIES:
                return None
            placed = tours.shortest_placed_tour(self.sign * self.distances, allowed)
            if placed is None:
                return None
            tour, exact = placed, True
        average = allowed_mean(high, low, self._mean_given)
        if average is None:
            return None
        return Reference(
            tours.length(self.distances, tour), average, Source.EXACT if exact else Source.HEURISTIC
        )

    @cached_property
    def _best(self) -> tuple[Ints, bool]:
        return tours.shortest_tour(self.sign * self.distances)

    def _mean_given(self, cells: Cells) -> float:
        n = len(self.rows)
        placed = np.zeros((n, n))
        for cell in cells:
            placed[cell] = 1
        free = n - len(cells)
        unplaced = np.outer(1 - placed.sum(axis=1), 1 - placed.sum(axis=0))
        chance = placed + unplaced / max(free, 1)
        pairs = chance @ np.roll(chance, -1, axis=1).T
        if free > 1:  # two free positions draw their cities without replacement
            pairs += unplaced @ np.roll(unplaced, -1, axis=1).T / (free**2 * (free - 1))
        return float(np.sum(pairs * self.distances))


def _conditioned(distances: Floats) -> Floats:
    """Distances less offsets, clipped at three times their median, on the unit square's scale."""
    d = tours.reduced(distances)
    if not d.any():
        return d
    d = np.minimum(d, 3 * np.median(d[d > 0]))
    return np.asarray(d * _UNIT_SQUARE_MEAN * len(d) * (len(d) - 1) / d.sum())


def _hopfield_tank(V: Linear, p: Parameters) -> tuple[Quadratic, Activation]:
    """Eq. 12's constraints, with the bias C·(n + 5) and the start at 1/n ± 0.1/n of its authors."""
    n, alone = len(V), (V * V).sum()
    terms = (
        p.A / 2 * ((V.sum(1) ** 2).sum() - alone)
        + p.B / 2 * ((V.sum(0) ** 2).sum() - alone)
        + p.C / 2 * (V.sum() - (n + 5)) ** 2
    )
    start, noise = p.threshold - log(n - 1) / (4 * p.gain), 0.1 / (4 * p.gain * (1 - 1 / n))
    return terms, Activation(p.gain, p.threshold, start, noise)
