import numpy as np
import pytest
from support import figure6, solve

import hopwire as hw


def test_scores_are_in_the_users_terms():
    verdict = solve(figure6(), hw.StuckHigh(2, 6))
    average = figure6().costs.mean() * 7
    assert verdict.solution == dict(zip("ABCDEFG", "7625143", strict=True))
    assert verdict.quality == pytest.approx((average - 185) / (average - 165))
    assert verdict.gap == pytest.approx(20 / 165)
    assert 0 < verdict.settling_time < 1e-3


def test_a_maximum():
    verdict = solve(hw.Assignment(-figure6().costs, sense="max"), hw.StuckHigh(2, 6))
    assert (verdict.cost, verdict.optimum) == (-185, -165)
    assert verdict.gap == pytest.approx(20 / 165)
    assert 0 < verdict.quality < 1


def test_a_broken_constraint_is_named_and_has_no_cost():
    verdict = solve(
        figure6(), *(hw.StuckLow(2, column) for column in range(1, 8)), tuning=hw.Tuning(C=1)
    )
    assert (verdict.status, verdict.valid, verdict.cost) == ("settled", False, None)
    assert verdict.reason == "row B has 0 neurons on, not 1"


def test_a_thin_margin_is_no_answer():
    verdict = solve(hw.Assignment(np.ones((2, 2))), tuning=hw.Tuning(gain=1))
    assert (verdict.status, verdict.valid) == ("undecided", False)


def test_q_is_1_where_all_answers_cost_the_same_up_to_rounding():
    offsets = np.array([0.1, 0.2, 0.7, -1.0])
    assert solve(hw.Assignment(offsets[:, None] - offsets)).quality == 1
