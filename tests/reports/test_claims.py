"""A report's table, plots and words say the same thing, and no more than was seen."""

import csv
import re

import numpy as np
import pytest
from bs4 import BeautifulSoup
from support import figure6, network

import hopwire as hw
from hopwire.reports import claims
from hopwire.reports.curves import plot_outcomes

PROBLEM = hw.Assignment([[1, 5], [4, 2]])


def run(problem=PROBLEM, folder=None, **keys):
    study = hw.Study(problem, campaign=hw.Campaign(**keys))
    return hw.run_campaign(study, folder, engine="fast", audit=0, workers=1)


def test_the_outcomes_bar_is_weighted_as_the_table_is():
    results = run(trials=1, faults=[{"every": True}])
    point = results.points[0]
    survivors = plot_outcomes(results).axes[0].containers[0]
    assert survivors.get_label() == "survives"
    assert survivors[0].get_width() == pytest.approx(point.survival)
    assert abs(point.survival - point.survived / point.trials) > 0.05


def test_untested_faults_are_not_said_to_break_the_board():
    results = run(trials=1, tolerance="30%", faults=[{"every": True}])
    effects = [effect for part in results.criticality(0) for effect in part.effects]
    untested = {effect.fault for effect in effects if not effect.trials}
    page = BeautifulSoup(hw.render_report(results), "html.parser")
    fmea = page.find(id="criticality").find_next("table")
    listed = {fault for row in fmea("tr")[1:] for fault in row("td")[3].text.split()}
    assert listed
    assert listed <= {effect.fault for effect in effects if effect.failed}
    assert untested
    assert f"leaves out {len(untested)} untested faults" in page.text
    seen = sum(any(e.failed for e in part.effects) for part in results.criticality(0))
    assert f"{seen} of {len(results.criticality(0))} parts were seen to break" in page.text


def test_a_column_has_one_number_of_decimal_places():
    results = run(trials=5000, faults=[{"kind": "stuck-high", "counts": [0, 1]}])
    rows = BeautifulSoup(hw.render_report(results), "html.parser").tbody("tr")
    figures = " ".join(cell.text for row in rows for cell in row("td")[1:3])
    assert {len(digits) for digits in re.findall(r"\.(\d+)%", figures)} == {2}


@pytest.mark.parametrize("share", [1e-6, 0.0004, 0.0009, 0.001, 0.5, 0.9994, 0.9996, 0.99999])
def test_only_0_and_1_read_as_such(share):
    assert 0 < float(claims.percent(share).removesuffix("%")) < 100


STUCK = [{"kind": "stuck-high", "every": True}]


def test_the_worst_gap_among_survivors_is_always_shown():
    results = run(figure6(), trials=1, faults=STUCK)
    worst = max(trial.gap for trial in results.trials() if trial.valid and trial.quality >= 0.8)
    assert results.points[0].worst_gap == worst > 0.1
    assert f"among the survivors is {worst:.1%}" in hw.render_report(results)


def test_max_gap_decides_survival_everywhere(tmp_path):
    results = run(figure6(), trials=1, faults=STUCK, max_gap="5%")
    faulty = [trial for trial in results.trials() if trial.point == 0]
    within = [trial.valid and trial.cost <= 1.05 * 165 for trial in faulty]
    point = results.points[0]
    assert point.survived == sum(within) < sum(t.valid and t.quality >= 0.8 for t in faulty)
    assert (point.survival, point.worst_gap <= 0.05) == (pytest.approx(np.mean(within)), True)
    assert sum(part.critical_fit for part in results.criticality(0)) == len(faulty) - sum(within)
    hw.write_trials(results, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["point"] == "0"]
    assert [row["survived"] == "True" for row in rows] == within


def test_a_gap_of_exactly_max_gap_survives_and_a_missed_optimum_of_0_does_not():
    costs = np.array([[1, 1.15, 1.9], [1.15, 1, 1.7], [1.8, 1.6, 1]])  # 3, and next best 3.3

    def point(costs, **keys):
        return run(hw.Assignment(costs), trials=1, faults=STUCK, min_quality=-9, **keys).points[0]

    assert point(costs, max_gap="10%").survived == 5
    assert point(costs, max_gap="9.9%").survived == 3
    assert point(costs - 1, max_gap="1000%").survived == 3
    assert claims.rows([point(costs - 1)])[0][6] == "infinite"


def test_a_network_has_no_gap():
    assert run(network(), trials=1).points[0].worst_gap is None
    with pytest.raises(hw.InputError, match="max_gap: a network has no gap"):
        run(network(), max_gap="5%")


def test_a_campaigns_bound_over_instances_is_gaffkes():
    """Each of 50 instances survives 9 of its 10 trials, as its stored trials are made to say."""
    instances = hw.Instances(lambda index: PROBLEM, 50)
    store = run(instances, trials=500).store
    store.add([trial._replace(quality=0.0) for trial in store.trials() if trial.trial <= 50])
    (point,) = hw.Results(store).points
    assert point.survival == pytest.approx(0.9)
    assert point.survival_ci[0] == pytest.approx(0.9 * 0.025 ** (1 / 50))


def test_half_a_list_of_single_faults_bounds_nothing(tmp_path):
    def stop(done, _):
        if done >= 20:
            raise KeyboardInterrupt

    study = hw.Study(PROBLEM, campaign=hw.Campaign(trials=1, faults=[{"every": True}]))
    with pytest.raises(KeyboardInterrupt):
        hw.run_campaign(study, tmp_path, workers=1, progress=stop)
    assert hw.Results.open(tmp_path).points[0].survival_ci == (0, 1)
