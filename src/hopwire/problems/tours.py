"""Reference tours, by conventional algorithms. Distances may be asymmetric or negative."""

from math import fsum

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components

from hopwire.arrays import Bools, Floats, Ints
from hopwire.draws import Draws, Purpose

MAX_EXACT_CITIES = 60
MAX_PLACED_CITIES = 17
"""The most cities for which the best tour with fixed and banned positions is found."""

# Effort is counted in steps, never in seconds, so that every machine finds the same reference.
_MAX_CUT_ROUNDS = 200
_MAX_NODES = 20_000
_KICKS_PER_CITY = 10


def length(distances: Floats, tour: Ints) -> float:
    """The length of a closed tour."""
    return fsum(distances[tour, np.roll(tour, -1)])


def reduced(distances: Floats) -> Floats:
    """Distances less a toll for leaving and for entering each city, so that the least are 0.

    Every tour shortens by the same amount, and a symmetric matrix stays symmetric.
    """
    d = distances + np.diag(np.full(len(distances), np.inf))
    d -= d.min()
    for _ in range(50):
        d -= (d.min(axis=1, keepdims=True) + d.min(axis=0)) / 2
    np.fill_diagonal(d, 0)
    return np.where(d > 1e-13 * np.abs(distances).max(), d, 0.0)


def shortest_tour(distances: Floats) -> tuple[Ints, bool]:
    """The best tour found, and whether it is proven optimal."""
    d = reduced(distances)
    if len(d) <= MAX_EXACT_CITIES:
        tour = _two_opt(d, np.arange(len(d)))
        # Nothing beats a length of 0, and no edge longer than a whole known tour is needed.
        if not (bound := length(d, tour)):
            return tour, True
        if (exact := _branch_and_cut(np.minimum(d / bound, 2) * 1e6)) is not None:
            return exact, True
    return _iterated_two_opt(d), False


def shortest_placed_tour(distances: Floats, allowed: Bools) -> Ints | None:
    """The best tour that puts city X at position i only where `allowed[X, i]`, if there is one."""
    shift = int(allowed.sum(axis=0).argmin())
    allowed = np.roll(allowed, -shift, axis=1)
    tours = [_held_karp(distances, allowed, int(first)) for first in np.flatnonzero(allowed[:, 0])]
    found = [np.roll(tour, shift) for tour in tours if tour is not None]
    return min(found, key=lambda tour: length(distances, tour), default=None)


def _held_karp(d: Floats, allowed: Bools, first: int) -> Ints | None:
    n = len(d)
    subsets = np.arange(1 << n)
    sizes = np.bitwise_count(subsets)
    best = np.full((1 << n, n), np.inf)  # by the set of cities visited, and the last of them
    best[1 << first, first] = 0
    for position in range(1, n):
        visited = subsets[sizes == position]
        visited = visited[np.isfinite(best[visited]).any(axis=1)]
        for city in np.flatnonzero(allowed[:, position]):
            before = visited[(visited >> city) & 1 == 0]
            best[before | 1 << city, city] = (best[before] + d[:, city]).min(axis=1)
    if np.isinf(best[-1]).all():
        return None
    tour, left = [first], (1 << n) - 1
    while left:
        tour.append(int((best[left] + d[:, tour[-1]]).argmin()))
        left ^= 1 << tour[-1]
    return np.array(tour[:0:-1])


def _branch_and_cut(d: Floats) -> Ints | None:
    """Choose edges by integer programming, forbidding each subtour that turns up."""
    n, symmetric = len(d), np.array_equal(d, d.T)
    a, b = np.triu_indices(n, 1) if symmetric else np.nonzero(~np.eye(n, dtype=bool))
    leaves, enters = (sparse.eye_array(n, format="csc")[:, ends] for ends in (a, b))
    constraints = [
        LinearConstraint(leaves + enters, 2, 2)
        if symmetric
        else LinearConstraint(sparse.vstack([leaves, enters]), 1, 1)
    ]
    options = {"mip_rel_gap": 0, "node_limit": _MAX_NODES}
    for _ in range(_MAX_CUT_ROUNDS):
        result = milp(
            d[a, b], integrality=1, bounds=Bounds(0, 1), constraints=constraints, options=options
        )
        if not result.success:
            break
        used = result.x > 0.5
        graph = sparse.csr_array((np.ones(n), (a[used], b[used])), shape=(n, n))
        count, group = connected_components(graph, directed=False)
        if count == 1:
            return np.asarray(sparse.csgraph.depth_first_order(graph, 0, not symmetric)[0])
        inside = (group[a] == group[b]) & (group[a] == np.arange(count)[:, None])
        constraints.append(LinearConstraint(sparse.csr_array(inside), ub=np.bincount(group) - 1))
    return None


def _iterated_two_opt(d: Floats) -> Ints:
    """2-opt, restarted from the best tour with two of its stretches swapped."""
    n = len(d)
    best = _two_opt(d, np.arange(n))
    for kick in range(_KICKS_PER_CITY * n):
        cuts = np.sort(Draws(trial=kick).shuffled(Purpose.SEARCH, np.arange(1, n))[:3])
        first, second, third, fourth = np.split(best, cuts)
        tour = _two_opt(d, np.concatenate([first, third, second, fourth]))
        if length(d, tour) <= length(d, best):
            best = tour
    return best


def _two_opt(d: Floats, tour: Ints) -> Ints:
    """Reverse the stretch that gains most, until none gains."""
    while True:
        after = np.roll(tour, -1)
        step = d[tour, after]
        turned = np.cumsum(d[after, tour] - step)  # what walking backwards adds, up to each city
        inner = np.append(0, turned[:-1]) - turned[:, None]
        change = d[np.ix_(tour, tour)] + d[np.ix_(after, after)] - step - step[:, None] + inner
        i, j = np.unravel_index(np.triu(change, 2).argmin(), change.shape)
        if j < i + 2 or change[i, j] > -1e-12 * d.max():
            return tour
        tour = np.concatenate([tour[: i + 1], tour[j:i:-1], tour[j + 1 :]])
