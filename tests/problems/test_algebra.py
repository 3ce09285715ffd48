import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hopwire as hw
from hopwire.problems.algebra import quadratic
from hopwire.problems.energy import Activation


def roll(x):
    return np.roll(x, 1, 0) if isinstance(x, np.ndarray) else x.roll(1, 0)


@pytest.mark.parametrize(
    "write",
    [
        lambda V, M: (M * V).sum() - 2,
        lambda V, M: ((V.sum(1) - M[:, 0]) ** 2).sum() / 3 - (V.sum(0) ** 2).sum(),
        lambda V, M: (M * V * (1 - roll(V))).sum(),
        lambda V, M: (M.T @ V).diagonal(1).sum() * V[0, 0] + (V @ M[0]) @ V[:, 2],
        lambda V, M: (V[:, :1] * V.T[1:, 0] + M[:, 1:]).sum() + ((V @ M.T).ravel()[::2] ** 2).sum(),
        lambda V, M: sum((M[k, k] - V[k, k]) ** 2 for k in range(3)),
    ],
)
@given(st.integers(0, 1000))
def test_an_expression_compiles_to_what_numpy_makes_of_it(write, seed):
    M, V = np.random.default_rng(seed).normal(size=(2, 3, 4))
    expression = quadratic(write(hw.binary(3, 4), M))
    energy, flat = expression.energy((3, 4), Activation.centred(1)), V.ravel()
    assert expression(flat) == pytest.approx([write(V, M)])
    assert -flat @ energy.T @ flat / 2 - energy.I @ flat == pytest.approx(
        write(V, M) - write(0 * V, M)
    )


def test_only_squares_of_sums_are_kept_for_the_bus():
    V = hw.binary(3, 4)
    written = ((V.sum(1) - 1) ** 2).sum() + (V**2).sum() - V.sum() ** 2
    assert written.energy((3, 4), Activation.centred(1)).squares.target.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda V: V * V * V, "three variables"),
        (lambda V: V**3, "not quadratic"),
        (lambda V: V * np.nan, "not finite"),
        (lambda V: V.sum() ** 2 + V * V, "call .sum"),
        (lambda V: hw.binary(10**5, 10**5), "limit"),
    ],
)
def test_what_no_circuit_can_do(write, message):
    with pytest.raises(hw.InputError, match=message):
        write(hw.binary(2, 2))
