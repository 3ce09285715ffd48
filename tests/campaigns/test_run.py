import pytest

import hopwire as hw


def study(**keys):
    faults = [{"kind": "open", "counts": [0, 6]}, {"kind": "stuck-high", "counts": [2]}]
    campaign = hw.Campaign(**{"trials": 6, "tolerance": "1%", "faults": faults, **keys})
    return hw.Study(hw.Instances(lambda i: hw.Assignment.random(4, 1, i), 3), campaign=campaign)


def trials(*arguments, **keys):
    return list(hw.run_campaign(*arguments, **{"workers": 1, **keys}).trials())


def test_more_trials_keep_the_first_and_another_seed_does_not(tmp_path):
    first, done = trials(study(), tmp_path), []
    more = trials(study(trials=7), tmp_path, progress=lambda count, _: done.append(count))
    assert (more[:18], done) == (first, [19, 20, 21])
    assert more == trials(study(trials=7))
    assert trials(study(seed=2)) != first


def test_points_add_up_their_trials():
    results = hw.run_campaign(study(), workers=1)
    for index, point in enumerate(results.points):
        qualities = [t.quality for t in results.trials() if t.point == index and t.valid]
        assert (point.trials, point.valid) == (6, len(qualities))
        assert point.mean_quality == pytest.approx(sum(qualities) / len(qualities))
        assert (point.worst_quality, point.best_quality) == (min(qualities), max(qualities))
        assert point.quality_ci[0] < point.mean_quality <= point.quality_ci[1]
        assert point.survival == sum(q >= 0.8 for q in qualities) / 6
    assert results.points[0].survival > results.points[2].survival


def test_a_solver_failure_is_neither_survival_nor_failure(wrapped_ngspice):
    wrapped_ngspice('grep -q "^VU" deck.cir && exit 1; exec "$REAL" "$@"')  # a stuck output
    point = hw.run_campaign(study(), workers=1).points[2]
    assert (point.solver_failed, point.survival, point.survival_ci) == (6, None, (0, 1))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"faults": [{"kind": "open", "counts": [1, 97]}]}, "97 open faults do not fit in the 96"),
        ({"faults": [{"kind": "dead", "on": "summers", "every": True}]}, "choose other parts"),
        ({"tolerance": {"R999": "1%"}}, "campaign.tolerance: R999: there is no such resistor"),
        ({"rates": {"U99": 5}, "mission": "1y"}, "campaign.rates: U99: there is no such"),
    ],
)
def test_what_cannot_run_is_refused_before_any_trial(tmp_path, keys, message):
    with pytest.raises(hw.InputError, match=message):
        hw.run_campaign(study(**keys), tmp_path / "r")
    assert not (tmp_path / "r").exists()


def test_a_campaign_stops_when_it_is_precise_enough():
    campaign = hw.Campaign(trials=10**9, precision="15%")
    (point,) = hw.run_campaign(
        hw.Study(hw.Assignment.random(2), campaign=campaign), workers=1
    ).points
    assert (point.trials, point.survival) == (20, 1)
    assert point.survival_ci[0] == pytest.approx((0.025 / 5) ** (1 / 20))
