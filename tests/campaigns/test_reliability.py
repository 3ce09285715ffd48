import pytest

import hopwire as hw
from hopwire.reports.claims import remarks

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


@pytest.mark.slow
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


def test_a_fault_whose_boards_never_worked_stays_in_the_fmea():
    results = run(trials=1, tolerance="30%", faults=[{"every": True}])
    effects = [effect for part in results.criticality(0) for effect in part.effects]
    untested = [effect for effect in effects if not effect.trials]
    assert len(effects) == results.points[0].universe > len(untested) > 0
    assert all(e.critical_fit == e.fit and "untested" in e.effect for e in untested)


def test_a_mission_leaves_the_requirement_on_single_faults_that_were_asked_for():
    keys = {"trials": 1, "mission": "1y", "require": "95%"}
    assert run(**keys).shown
    assert not run(**keys, faults=[{"every": True}]).shown


def test_r_is_unknown_if_no_board_works():
    nothing_works = hw.Study(
        PROBLEM, tuning=hw.Tuning(gain=0.01), campaign=hw.Campaign(trials=2, mission="1y")
    )
    results = hw.run_campaign(nothing_works, engine="fast", audit=0, workers=1)
    assert results.missions[0].reliability is None
    assert "R(t) is unknown" in remarks(results)[0]


def test_rates_are_checked_even_if_no_plan_uses_them():
    with pytest.raises(hw.InputError, match="R9999"):
        run(trials=1, rates={"R9999": 1})
