import pytest

import hopwire as hw

PROBLEM = hw.Assignment([[1, 5], [4, 2]])


def run(**keys):
    return hw.run_campaign(
        hw.Study(PROBLEM, campaign=hw.Campaign(**keys)), engine="fast", audit=0, workers=1
    )


def test_single_faults_are_exact_and_ranked_by_rate():
    rates = {"resistors": 0, "capacitors": 0, "sources": 0, "U2": 30}
    rates["amplifiers"] = {"fit": 0, "modes": {"stuck-high": "75%", "stuck-low": "25%"}}
    results = run(trials=1, faults=[{"every": True}], rates={**rates, "outputs": 10})
    # A winner that sticks low breaks the board, and so does a loser that sticks high.
    ranking = {part.part: part.critical_fit for part in results.criticality(0)}
    assert list(ranking.items()) == [("U2", 22.5), ("U3", 7.5), ("U1", 2.5), ("U4", 2.5)]
    assert results.points[0].survival_ci == pytest.approx((1 - 35 / 60,) * 2)


def test_r_of_t_agrees_with_boards_that_age():
    results = run(
        trials=1500, mission="600y", faults=[{"mission": "600y"}], rates={"references": 1}
    )
    (mission,), aged = results.missions, results.points[0]
    low, high = mission.reliability_ci
    assert 0.5 < low < mission.reliability < high < low + 0.015
    assert aged.survival_ci[0] < mission.reliability < aged.survival_ci[1]


def test_boards_that_never_worked_count_against_the_yield_and_not_against_r():
    rates = dict.fromkeys(["resistors", "capacitors", "sources", "amplifiers"], 0)
    rates["leak"] = {"fit": 1, "modes": {"drift=0.001%": 1}}
    (mission,) = run(trials=40, tolerance="60%", mission="1y", rates=rates).missions
    assert mission.initial_yield < 0.8
    assert mission.curve.survival[0][0] == 1
