"""Reference tours, by conventional algorithms. Distances may be asymmetric or negative."""

from math import fsum

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components, depth_first_order

from hopwire.arrays import Bools, Floats, Ints
from hopwire.draws import Draws, Purpose

MAX_EXACT_CITIES = 60
"""The most cities for which integer programming proves the best tour."""

MAX_PLACED_CITIES = 17
"""The most cities for which the best tour with fixed and banned positions is found."""

# Effort is counted in steps, never in seconds, so that every machine finds the same reference.
_MAX_CUT_ROUNDS = 200
_MAX_NODES = 20_000
_RESTARTS_PER_CITY = 10
_REDUCTION_ROUNDS = 50

_REDUCTION_ROUNDING = 1e-13
"""A reduced distance below this share of the largest distance is only a rounding error."""

_LEAST_IMPROVEMENT = 1e-12
"""A 2-opt move must save this share of the largest distance, or rounding could make it cycle."""

_KNOWN_TOUR_LENGTH = 1e6
"""Distances are scaled so that a known tour is this long, far above the solver's tolerances."""


def length(distances: Floats, tour: Ints) -> float:
    """Return the length of a closed `tour`, which lists the cities in order."""
    return fsum(distances[tour, np.roll(tour, -1)])


def reduced(distances: Floats) -> Floats:
    """Subtract a toll for leaving and for entering each city, so that the least distances are 0.

    Every tour shortens by the same amount, and a symmetric matrix stays symmetric.
    """
    d = distances + np.diag(np.full(len(distances), np.inf))
    d -= d.min()
    for _ in range(_REDUCTION_ROUNDS):
        d -= (d.min(axis=1, keepdims=True) + d.min(axis=0)) / 2
    np.fill_diagonal(d, 0)
    return np.where(d > _REDUCTION_ROUNDING * np.abs(distances).max(), d, 0.0)


def shortest_tour(distances: Floats) -> tuple[Ints, bool]:
    """Return the best tour that is found, and whether it is proved to be optimal."""
    d = reduced(distances)
    if len(d) <= MAX_EXACT_CITIES:
        known = _two_opt(d, np.arange(len(d)))
        known_length = length(d, known)
        if known_length == 0:  # No reduced distance is negative, so nothing beats this.
            return known, True
        # The best tour has no edge that is longer than a whole known tour, so those are clipped.
        optimal = _branch_and_cut(np.minimum(d / known_length, 2) * _KNOWN_TOUR_LENGTH)
        if optimal is not None:
            return optimal, True
    return _iterated_two_opt(d), False


def shortest_placed_tour(distances: Floats, allowed: Bools) -> Ints | None:
    """Return the best tour that has city X at position i only where `allowed[X, i]`, if any."""
    # Each possible first city takes a search, so start at the position that allows the fewest.
    shift = int(allowed.sum(axis=0).argmin())
    allowed = np.roll(allowed, -shift, axis=1)
    tours = [_held_karp(distances, allowed, int(first)) for first in np.flatnonzero(allowed[:, 0])]
    found = [np.roll(tour, shift) for tour in tours if tour is not None]
    return min(found, key=lambda tour: length(distances, tour), default=None)


def _held_karp(d: Floats, allowed: Bools, first: int) -> Ints | None:
    """Find the best allowed tour from the city `first`, by Held and Karp's dynamic programme."""
    n = len(d)
    subsets = np.arange(1 << n)
    sizes = np.bitwise_count(subsets)
    # This is the shortest path for each set of visited cities, as bits, and each last city.
    best = np.full((1 << n, n), np.inf)
    best[1 << first, first] = 0
    for position in range(1, n):
        visited = subsets[sizes == position]
        visited = visited[np.isfinite(best[visited]).any(axis=1)]
        for city in np.flatnonzero(allowed[:, position]):
            before = visited[(visited >> city) & 1 == 0]
            best[before | (1 << city), city] = (best[before] + d[:, city]).min(axis=1)
    if np.isinf(best[-1]).all():
        return None

    backwards = []
    last, remaining = first, (1 << n) - 1
    while remaining:
        last = int((best[remaining] + d[:, last]).argmin())
        backwards.append(last)
        remaining ^= 1 << last
    return np.array(backwards[::-1])


def _branch_and_cut(d: Floats) -> Ints | None:
    """Choose edges by integer programming, and forbid each subtour that turns up.

    Returns None if the limits on effort are reached first.
    """
    n = len(d)
    is_symmetric = np.array_equal(d, d.T)
    starts, ends = np.triu_indices(n, 1) if is_symmetric else np.nonzero(~np.eye(n, dtype=bool))
    identity = sparse.eye_array(n, format="csc")
    leaves, enters = identity[:, starts], identity[:, ends]
    if is_symmetric:
        constraints = [LinearConstraint(leaves + enters, lb=2, ub=2)]
    else:
        constraints = [LinearConstraint(sparse.vstack([leaves, enters]), lb=1, ub=1)]
    options = {"mip_rel_gap": 0, "node_limit": _MAX_NODES}
    for _ in range(_MAX_CUT_ROUNDS):
        result = milp(
            d[starts, ends],
            integrality=1,
            bounds=Bounds(0, 1),
            constraints=constraints,
            options=options,
        )
        if not result.success:
            break
        used = result.x > 0.5
        # SciPy gives each city's subtour as an array, which the cuts need. networkx gives sets,
        # and its import would add to the start of every run.
        graph = sparse.csr_array((np.ones(n), (starts[used], ends[used])), shape=(n, n))
        count, subtour = connected_components(graph, directed=False)
        if count == 1:
            tour, _ = depth_first_order(graph, 0, directed=not is_symmetric)
            return np.asarray(tour)
        # The k cities of a subtour may have at most k − 1 edges among them.
        inside = (subtour[starts] == subtour[ends]) & (subtour[starts] == np.arange(count)[:, None])
        constraints.append(LinearConstraint(sparse.csr_array(inside), ub=np.bincount(subtour) - 1))
    return None


def _iterated_two_opt(d: Floats) -> Ints:
    """Run 2-opt repeatedly, each time from the best tour with two of its stretches swapped."""
    n = len(d)
    best = _two_opt(d, np.arange(n))
    for restart in range(_RESTARTS_PER_CITY * n):
        cuts = np.sort(Draws(trial=restart).shuffled(Purpose.SEARCH, np.arange(1, n))[:3])
        first, second, third, fourth = np.split(best, cuts)
        tour = _two_opt(d, np.concatenate([first, third, second, fourth]))
        if length(d, tour) <= length(d, best):
            best = tour
    return best


def _two_opt(d: Floats, tour: Ints) -> Ints:
    """Reverse the stretch that shortens the tour most, until none shortens it."""
    while True:
        successors = np.roll(tour, -1)
        edges = d[tour, successors]
        # Entry [i, j] of these matrices is for reversing the positions from i + 1 to j.
        new_edges = d[np.ix_(tour, tour)] + d[np.ix_(successors, successors)]
        # With asymmetric distances, the stretch itself has another length when walked backwards.
        extra_so_far = np.cumsum(d[successors, tour] - edges)
        extra_within = np.append(0, extra_so_far[:-1]) - extra_so_far[:, None]
        change = new_edges - edges - edges[:, None] + extra_within
        i, j = np.unravel_index(np.triu(change, 2).argmin(), change.shape)
        if j < i + 2 or change[i, j] > -_LEAST_IMPROVEMENT * d.max():
            return tour
        tour = np.concatenate([tour[: i + 1], tour[j:i:-1], tour[j + 1 :]])
