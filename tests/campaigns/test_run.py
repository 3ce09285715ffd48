import pytest

import hopwire as hw


def study(**keys):
    faults = [{"kind": "open", "counts": [0, 6]}, {"kind": "stuck-high", "counts": [2]}]
    campaign = hw.Campaign(**{"trials": 6, "tolerance": "1%", "faults": faults, **keys})
    return hw.Study(hw.Instances(lambda i: hw.Assignment.random(4, 1, i), 3), campaign=campaign)


def test_workers_change_nothing_and_more_trials_keep_the_first():
    one = hw.run_campaign(study(), workers=1)
    assert hw.run_campaign(study(), workers=2).trials == one.trials
    assert hw.run_campaign(study(trials=7), workers=1).trials[:18] == one.trials
    assert hw.run_campaign(study(seed=2), workers=1).trials != one.trials


def test_points_add_up_their_trials():
    results = hw.run_campaign(study(), workers=1)
    for index, point in enumerate(results.points):
        qualities = [t.quality for t in results.trials if t.point == index and t.valid]
        assert (point.trials, point.valid) == (6, len(qualities))
        assert point.mean_quality == pytest.approx(sum(qualities) / len(qualities))
        assert point.survival == sum(q >= 0.8 for q in qualities) / 6
    assert results.points[0].survival > results.points[2].survival


def test_a_solver_failure_is_neither_survival_nor_failure(wrapped_ngspice):
    wrapped_ngspice('grep -q "fault: stuck" deck.cir && exit 1; exec "$REAL" "$@"')
    point = hw.run_campaign(study(), workers=1).points[2]
    assert (point.solver_failed, point.survival, point.survival_ci) == (6, None, (0, 1))


def test_too_many_faults_are_refused_before_any_trial():
    with pytest.raises(hw.InputError, match="97 open faults do not fit in the 96 places"):
        hw.run_campaign(study(faults=[{"kind": "open", "counts": [1, 97]}]))
