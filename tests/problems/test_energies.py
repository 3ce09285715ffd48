"""−½VᵀTV − IᵀV against the paper's equations, written out as they are printed."""

from itertools import product

import numpy as np
import pytest
from support import preset

import hopwire as hw

N = 5


def assert_equal_up_to_a_constant(energy, paper):
    states = np.random.default_rng(1).random((20, *energy.shape))
    flat = states.reshape(20, -1)
    ours = np.array([-V @ energy.T @ V / 2 - energy.I @ V for V in flat])
    theirs = np.array([paper(V) for V in states])
    assert np.ptp(ours - theirs) < 1e-10 * np.ptp(theirs)
    assert energy(flat) == pytest.approx(ours)
    assert abs(energy.T - energy.T.T).max() < 1e-12


def constraints(V, A, B, C):
    rows, columns = ((V.sum(axis) - 1) ** 2 for axis in (1, 0))
    return A / 2 * rows.sum() + B / 2 * columns.sum() + C / 2 * (V * (1 - V)).sum()


def tour_term(V, d):
    return sum(
        d[X, Y] * V[X, i] * (V[Y, (i + 1) % N] + V[Y, i - 1])
        for X, Y, i in product(range(N), repeat=3)
    )


@pytest.mark.parametrize(
    ("tuning", "A", "B", "C", "D"),
    [
        (preset(1), 2, 2, 2, 1),
        (preset(2), 200, 200, 20, 50),
        (preset(3), 200, 200, 3, 50),
        (hw.Tuning(preset="protzel-2", A=7, D=120), 7, 200, 20, 120),
    ],
)
def test_equation_5(tuning, A, B, C, D):
    problem = hw.Assignment.random(N, seed=3)
    assert_equal_up_to_a_constant(
        problem.energy(tuning), lambda V: constraints(V, A, B, C) + D * (problem.costs * V).sum()
    )


@pytest.mark.parametrize(("row", "A", "C", "D"), [(2, 2, 4, 1), (3, 5, 2, 3)])
def test_equation_9(row, A, C, D):
    problem = hw.TSP.random(N, seed=3)
    assert_equal_up_to_a_constant(
        problem.energy(preset(row)),
        lambda V: constraints(V, A, A, C) + D / 2 * tour_term(V, problem.distances),
    )


def test_equation_12_with_its_authors_extra_bias():
    problem = hw.TSP.random(N, seed=3)
    A, B, C, D = 500, 500, 200, 500
    pairs = [(i, j) for i, j in product(range(N), repeat=2) if i != j]

    def paper(V):
        return (
            A / 2 * sum(V[:, i] @ V[:, j] for i, j in pairs)
            + B / 2 * sum(V[X] @ V[Y] for X, Y in pairs)
            + C / 2 * (V.sum() - N) ** 2
            + D / 2 * tour_term(V, problem.distances)
        )

    energy = problem.energy(preset(1))
    assert energy.I.tolist() == [C * (N + 5)] * N * N
    assert_equal_up_to_a_constant(energy, lambda V: paper(V) - 5 * C * V.sum())


def test_equation_16():
    problem = hw.Allocation.random(6, seed=3, system=hw.Processors(processors=4, replicas=2))
    assert_equal_up_to_a_constant(
        problem.energy(preset(1)),
        lambda V: (
            75 / 2 * ((V.sum(0) - 2) ** 2).sum()
            + 5 / 2 * (V * (1 - V)).sum()
            + 350 / 2 * ((V @ problem.loads) ** 2).sum()
        ),
    )


def test_an_asymmetric_energy_tells_the_two_directions_apart():
    d = np.random.default_rng(0).random((N, N))
    problem = hw.TSP(d, as_drawn=True)
    energy, there = problem.energy(preset(2)), np.eye(N, dtype=bool)
    back = there[:, ::-1]
    longer = problem.cost(there) - problem.cost(back)
    assert energy(there.ravel()) - energy(back.ravel()) == pytest.approx(longer)
    assert abs(longer) > 0.1


@pytest.mark.parametrize("kind", [hw.Assignment, hw.TSP])
@pytest.mark.parametrize(("scale", "offset"), [(1e6, 0), (1e-9, 0), (3, -1000), (-1, 0)])
def test_the_default_energy_ignores_scale_offset_and_sign(kind, scale, offset):
    numbers = np.random.default_rng(2).random((6, 6))
    plain = kind(numbers).energy()
    other = kind(numbers * scale + offset, sense="min" if scale > 0 else "max").energy()
    assert other.T.toarray() == pytest.approx(plain.T.toarray(), abs=1e-7)
    assert other.I == pytest.approx(plain.I, abs=1e-7)


def test_sizes_past_the_limit_are_refused_before_they_are_made():
    with pytest.raises(hw.InputError, match="limit is 16,384"):
        hw.Assignment.random(10**6)
    with pytest.raises(hw.InputError, match="limit is 10,000,000"):
        hw.build(hw.TSP.random(100), tuning=preset(1))
