"""What Python users get: sweeps, tables for pandas, and displays for a notebook."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from support import network

import hopwire as hw
from hopwire.campaigns.identity import identity
from hopwire.campaigns.sweep import swept_values

PROBLEM = hw.Assignment([[1, 5], [8, 2]])
HOSTILE = "<script>alert(1)</script>"

DESIGN = """
[problem]
kind = "assignment"
random = { size = 2 }
[hardware]
amplifier = "TL074"
min_resistance = 100
[campaign]
tolerance = "5%"
mission = "10y"
max_gap = "150%"
rates = { resistors = 7 }
[corners]
hot = { temperature = 85 }
[sweep]
"hardware.series" = ["E24", "E96"]
hardware.amplifier.offset = ["1mV"]
campaign.tolerance.capacitors = ["10%"]
campaign.rates.resistors.modes = [{ open = 1 }]
corners.hot.supply = ["-5%"]
energy.gain = [30]
"""


def test_a_sweep_in_python_gives_the_variants_of_the_design_file(write):
    loaded = hw.load(write("d.toml", DESIGN))
    study = hw.Study(
        loaded.problem,
        hw.Hardware(amplifier="TL074", min_resistance=100),
        campaign=hw.Campaign(tolerance="5%", mission="10y", max_gap="150%", rates={"resistors": 7}),
        corners={"hot": hw.Corner(temperature=85)},
        sweep={
            "hardware.series": ("E24", "E96"),
            "hardware": {"amplifier.offset": ["1mV"]},
            "campaign.tolerance.capacitors": ["10%"],
            "campaign.rates.resistors.modes": [{"open": 1}],
            "corners.hot.supply": ["-5%"],
            "energy.gain": np.array([30]),
        },
    )
    assert identity(study) == identity(loaded)
    for variant, series in zip(study.variants.values(), ("E24", "E96"), strict=True):
        assert (variant.hardware.series, variant.campaign.mission) == (series, 87660)
        assert variant.hardware.amplifier == hw.Part(part="TL074", offset="1mV")


def test_a_changed_copy_sweeps_anew():
    study = hw.Study(
        PROBLEM, campaign=hw.Campaign(mission="1y"), sweep={"campaign.mission": ["5h", "1d"]}
    )
    changed = replace(study, hardware=hw.Hardware(supply=12)).variants.values()
    assert [(v.hardware.supply, v.campaign.mission) for v in changed] == [(12, 5), (12, 24)]
    assert not replace(study, sweep={}).variants


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sweep": {"hardware.seires": ["E24"]}}, r"hardware\.seires: .*did you mean 'series'"),
        ({"sweep": {"hardwear.series": ["E24"]}}, "did you mean 'hardware'"),
        ({"sweep": {"hardware.series": ["E25"]}}, r"sweep, at hardware\.series = E25"),
        ({"sweep": {"hardware.min_resistance": ["10M"]}}, "max_resistance: is too low"),
        ({"sweep": {"hardware.series": "E24"}}, "needs a list"),
        ({"sweep": {"problem.random.size": [3]}}, "only a design file"),
        ({"sweep": ["hardware.series"]}, "is not a dict"),
        ({"sweep": {"energy.gain": [5]}, "variants": {"a": hw.Study(PROBLEM)}}, "only one"),
    ],
)
def test_a_bad_sweep_is_refused(keys, message):
    with pytest.raises(hw.InputError, match=message):
        hw.Study(PROBLEM, **keys)


def test_swept_values_are_numbers_where_they_can_be():
    sweep = {
        "hardware.supply": ["7V5", 12],
        "campaign.tolerance": ["1%"],
        "campaign.mission": ["10y"],
        "hardware.copies": [{"outputs": 2, "inverters": 3}],
        "hardware.reset": [True],
        "campaign.seed": [4],
    }
    values = swept_values(list(hw.Study(PROBLEM, sweep=sweep).variants))
    assert [column[0] for column in values.values()] == [
        *(7.5, 0.01, "10y", "{'outputs': 2, 'inverters': 3}", True, 4)
    ]
    assert (list(values), values["hardware.supply"]) == (list(sweep), [7.5, 12])
    assert swept_values(["cheap", "energy.gain = 2"]) == swept_values([""]) == {}


@pytest.fixture(scope="module")
def results():
    stuck = hw.RandomFaults(kind="stuck-high", counts=[0, 3])
    campaign = hw.Campaign(trials=2, tolerance="1%", faults=[stuck], require="90%")
    study = hw.Study(PROBLEM, campaign=campaign, sweep={"hardware.supply": ["5V", "12V"]})
    return hw.run_campaign(study, workers=1)


def test_the_table_of_trials_has_the_columns_of_the_csv_file(results, tmp_path):
    hw.write_trials(results, tmp_path / "trials.csv")
    written, table = pd.read_csv(tmp_path / "trials.csv"), pd.DataFrame(results.trial_table())
    assert list(table) == [*written, "variant", "corner", "count", "hardware.supply"]
    numeric = ["trial", "valid", "cost", "accuracy", "margin", "power", "survived"]
    pd.testing.assert_frame_equal(table[numeric], written[numeric])
    assert table.cost.isna().tolist() == (table["count"] == 3).tolist()
    power = table[table.valid].groupby("hardware.supply").power.mean()
    assert power[12.0] > power[5.0]


def test_the_table_of_points_adds_up_the_trials(results):
    points, trials = pd.DataFrame(results.point_table()), pd.DataFrame(results.trial_table())
    assert points.survival.tolist() == trials.groupby("point").survived.mean().tolist()
    assert points["hardware.supply"].tolist() == [5, 5, 12, 12]
    bounds = zip(points.survival_low, points.survival_high, strict=True)
    assert list(bounds) == [point.survival_ci for point in results.points]
    assert points.mean_quality.isna().tolist() == [False, True, False, True]


def test_the_table_of_a_trace(tmp_path):
    trace = hw.simulate(hw.build(PROBLEM))
    hw.write_waveforms(trace, tmp_path / "run.csv")
    pd.testing.assert_frame_equal(pd.DataFrame(trace.table()), pd.read_csv(tmp_path / "run.csv"))
    table = pd.DataFrame(trace.table("N1_1", "r1"))
    assert (table.n1_1 == trace["n1_1"]).all()
    assert (trace.current("R1") == table.R1).all()
    with pytest.raises(hw.InputError, match="no node"):
        trace.table("nowhere")
    assert pd.DataFrame(hw.simulate(hw.build(network(patterns=3))).table()).pattern.max() == 3


def shown(thing):
    page = BeautifulSoup(thing._repr_html_(), "html.parser")
    assert {tag.name for tag in page()} <= {"table", "caption", "b", "thead", "tr", "th", "td"}
    return page.get_text(" ")


@pytest.mark.slow
def test_a_notebook_shows_labels_as_text():
    problem = hw.Assignment([[1, 5], [8, 2]], rows=[HOSTILE, "b"])
    circuit = hw.build(problem)
    trace = hw.simulate(circuit)
    assert f"{HOSTILE} -> 1, b -> 2" in shown(hw.evaluate(problem, trace))
    assert f"resistors {len(circuit.resistors)}" in shown(circuit)
    assert f"v1_1 {trace['v1_1'][-1]:.3f} V" in shown(trace)
    findings = hw.check(circuit)
    assert all(finding.what in shown(findings) for finding in findings)
    study = hw.Study(problem, campaign=hw.Campaign(trials=1))
    named = hw.run_campaign(replace(study, variants={HOSTILE: study}), workers=1)
    assert HOSTILE in shown(named)


def test_a_notebook_shows_results_and_bounds_its_tables(results):
    assert "100.00% 15.81% to 100.00% 90%, not shown" in shown(results)
    findings = hw.check(hw.build(PROBLEM))
    findings[:] = [replace(findings[0], what="x" * 10_000)] * 1000
    assert len(findings._repr_html_()) < 30_000
    assert "and 960 more" in shown(findings)


def test_a_notebook_shows_a_run_that_failed(wrapped_ngspice):
    wrapped_ngspice("exit 1")
    trace = hw.simulate(hw.build(PROBLEM))
    assert "solver-failed" in shown(trace)
    assert "no valid answer" in shown(hw.evaluate(PROBLEM, trace))
    assert pd.DataFrame(trace.table()).empty
