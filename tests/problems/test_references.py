"""Optima and averages against brute force and published figures."""

from itertools import combinations, permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import public

import hopwire as hw
from hopwire.problems import tours

seeds = st.integers(0, 10**6)


def assert_matches(problem, states, rng, overridden=False):
    """Stick some neurons at random, and compare with a search of all `states`."""
    luck = rng.random(problem.shape)
    high, low = luck < rng.choice([0, 0.08]), luck > rng.choice([1, 0.9, 0.6])
    reference = problem.reference_given(high, low)
    high, low = high & ~overridden, low & ~overridden
    costs = [problem.cost(s) for s in states if s[high].all() and not s[low].any()]
    if not costs:
        assert reference is None
        return
    assert reference.exact
    assert reference.optimum == pytest.approx(min(costs) if problem.sense == "min" else max(costs))
    assert reference.average == pytest.approx(np.mean(costs))


@pytest.mark.parametrize("kind", [hw.Assignment, hw.TSP])
@given(seeds, st.integers(3, 6), st.sampled_from(["min", "max"]), st.booleans())
def test_permutation_problems(kind, seed, n, sense, symmetric):
    rng = np.random.default_rng(seed)
    numbers = rng.integers(-9, 30, (n, n))
    problem = kind(numbers + numbers.T if symmetric else numbers, sense=sense)
    states = [np.eye(n, dtype=bool)[list(order)] for order in permutations(range(n))]
    assert_matches(problem, states, rng, np.False_)


@given(seeds, st.integers(1, 2), st.sampled_from([(), (2,)]))
def test_allocation(seed, replicas, failed):
    system = hw.Processors(processors=4, replicas=replicas, failed=failed)
    problem = hw.Allocation.random(4, seed, system=system)
    working = [p for p in range(4) if p + 1 not in failed]
    hosts = [np.isin(range(4), way) for way in combinations(working, replicas)]
    states = [np.transpose(columns) for columns in product(hosts, repeat=4)]
    assert_matches(
        problem, states, np.random.default_rng(seed), np.isin(range(1, 5), failed)[:, None]
    )


@pytest.mark.parametrize(
    ("name", "optimum"),
    [("burma14.tsp", 3323), ("gr17.tsp", 2085), ("bays29.tsp", 2020), ("br17.atsp", 39)],
)
def test_published_tours(name, optimum):
    reference = hw.TSP.read(public(f"problems/{name}")).reference
    assert (reference.optimum, reference.exact) == (optimum, True)


def test_published_assignment():
    assert hw.Assignment.read(public("problems/assign100.txt")).reference.optimum == 305


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_exact_tour_survives_scale_and_outliers(scale):
    d = hw.TSP.random(9, seed=4).distances.copy()
    d[0, 1] = d[1, 0] = 1e7
    best = tours.shortest_placed_tour(d, np.ones((9, 9), bool))
    assert hw.TSP(d * scale).reference.optimum / scale == pytest.approx(tours.length(d, best))


def test_a_heuristic_tour_is_labelled_and_close(monkeypatch):
    exact = hw.TSP.random(30).reference
    monkeypatch.setattr(tours, "MAX_EXACT_CITIES", 10)
    heuristic = hw.TSP.random(30).reference
    assert (exact.exact, heuristic.exact) == (True, False)
    assert 1 - 1e-12 <= heuristic.optimum / exact.optimum < 1.02


def test_a_large_allocation_is_scored_against_largest_task_first():
    problem = hw.Allocation.random(24)
    loads = [0.0] * 8
    for z in sorted(problem.loads, reverse=True):
        loads = sorted([load + z * (rank < 3) for rank, load in enumerate(loads)])
    assert problem.reference.optimum == pytest.approx(sum(load**2 for load in loads))
    assert not problem.reference.exact


def test_capacity():
    problem = hw.Allocation([0.6, 0.6], hw.Processors(processors=2, replicas=1))
    assert problem.violation(np.eye(2, dtype=bool)) is None
    assert "carries 1.2" in problem.violation(np.array([[1, 1], [0, 0]], bool))
    with pytest.raises(hw.InputError, match="set capacity"):
        hw.Allocation([60, 30], hw.Processors(processors=2, replicas=1))
