"""A campaign's report: its verdict, its worst trials, and what it says of the circuit."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from scipy.stats import binomtest
from support import ROOT, network

import hopwire as hw
from hopwire.campaigns.audit import trials_to_audit
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.result import AuditedTrial
from hopwire.reports import rebuilt
from hopwire.reports.conclusion import by_conditions, conclusion

PROBLEM = hw.Assignment([[1, 5], [4, 2]])
STUCK = [{"kind": "stuck-high", "counts": [1, 2]}]


def study_of(problem=PROBLEM, hardware=None, **keys):
    return hw.Study(problem, hardware or hw.Hardware(), campaign=hw.Campaign(**keys))


def run(study, folder=None):
    return hw.run_campaign(study, folder, engine="fast", audit=0, workers=1)


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def cells(page, name):
    table = page.find("table", attrs={"aria-label": lambda label: label.startswith(name)})
    return [[cell.text.strip() for cell in row("td")] for row in table.tbody("tr")]


@pytest.mark.parametrize(
    ("require", "expected"),
    [(None, "none stated"), (0.8, "met"), (0.85, "not shown yet"), (0.96, "not met")],
)
def test_the_verdict_compares_the_whole_interval(require, expected):
    """90 of 100 trials survive, as the stored trials are made to say."""
    low, high = binomtest(90, 100).proportion_ci()
    assert 0.8 < low < 0.85 < high < 0.96
    store = run(study_of(trials=100, require=require)).store
    store.add([trial._replace(quality=0.0) for trial in store.trials() if trial.trial <= 10])
    results = hw.Results(store)
    found = conclusion(results)
    assert found.compliance == expected
    assert results.shown == (expected in ("met", "none stated"))
    assert ("90.0% (95% interval 82.3% to 95.1%)" in found.grounds) == bool(require)
    assert by_conditions(results)[0].initial_yield.interval == pytest.approx((low, high))


def test_whatever_undermines_a_verdict_stands_beside_it():
    store = run(study_of(trials=20, require=0.5)).store

    def verdict():
        found = conclusion(hw.Results(store))
        assert ("reservations" in found.headline) == bool(found.doubts)
        return " ".join(found.doubts)

    assert "UNAUDITED" in verdict()
    store.add_audited(AuditedTrial(1, "agrees", "cost 3", "cost 3"))
    assert verdict() == ""
    store.add_audited(AuditedTrial(2, "mismatch", "cost 3", "cost 9"))
    store.record(replace(store.facts, complete=False, fitted_models=("TL074",)))
    store.add([next(store.trials())._replace(status="solver-failed", valid=False, quality=None)])
    for words in ("Trial 2 is a mismatch", "not finished", "FITTED to TL074", "failed on 1 of"):
        assert words in verdict()


def test_a_reliability_can_decide_the_verdict_and_a_point_that_only_serves_it_cannot():
    def verdict(mission):
        rates = {"resistors": 0, "capacitors": 0, "amplifiers": 0}
        return conclusion(run(study_of(trials=20, mission=mission, require=0.99, rates=rates)))

    assert verdict("1y").compliance == "met"
    long_mission = verdict("300y")
    assert long_mission.compliance == "not met"
    assert "the reliability over 300 years" in long_mission.grounds


def test_the_worst_trials_begin_with_wrong_answers_and_the_audit_has_both_kinds():
    study = study_of(hw.Assignment.random(3), trials=40, faults=STUCK)
    results = run(study)
    trials = sorted(results.trials(), key=lambda t: (t.quality or 0, len(t.injected), t.trial))
    wrong = [trial for trial in trials if trial.valid and trial.quality < 0.8]
    invalid = [trial for trial in trials if not trial.valid]
    good = [trial for trial in trials if trial.valid and trial.quality >= 0.8]
    assert min(len(wrong), len(invalid), len(good)) > 3
    assert results.worst(0) == []
    assert results.worst(1) == wrong[:1]
    assert results.worst(5) == wrong[:3] + invalid[:2]
    assert results.worst(len(wrong) + len(invalid)) == wrong + invalid
    assert results.worst(1000) == wrong + invalid + good
    audited = list(trials_to_audit(results, tasks(study), 20))
    assert {wrong[0], invalid[0]} <= set(audited[:8])


def test_a_wrong_answer_may_be_one_whose_gap_alone_is_too_large():
    keys = {"trials": 20, "faults": STUCK, "min_quality": -9}
    assert not run(study_of(**keys)).worst(1)[0].valid
    assert run(study_of(**keys, max_gap="10%")).worst(1)[0].cost == 9


@pytest.mark.slow
def test_a_real_board_has_its_rules_its_rates_and_its_names(tmp_path):
    hardware = hw.Hardware(amplifier="TL074", wiring="bus")
    faults = [{"every": True, "on": "summers"}]
    study = study_of(hardware=hardware, trials=1, faults=faults, rates={"R1": 7}, offset="50mV")
    before = datetime.now(UTC)
    results = run(study, tmp_path)
    worst = [(trial, "Not drawn.") for trial in results.worst(1)]
    page, circuit = parsed(hw.render_report(results, worst, study=study)), study.circuit()

    assert before.timestamp() - 1 <= results.store.facts.finished <= datetime.now().timestamp()
    assert (
        f"finished on {datetime.fromtimestamp(results.store.facts.finished, UTC):%F}" in page.text
    )
    findings = hw.check(circuit, 0.05)
    rules = cells(page, "Design rules")
    assert sorted(row[:2] for row in rules) == sorted([f.status, f.rule] for f in findings)
    assert rules[0][0] == "missed"
    assert "offset" in page.find(id="verdict").ul.text

    rates = cells(page, "Failure rates")
    total = sum(fit for _, fit in hw.Universe.of_rates(circuit, study.campaign.rates))
    assert sum(float(row[5]) for row in rates) == pytest.approx(total)
    assert float(page.tfoot("td")[3].text) == pytest.approx(total)
    assert [row[1:5] for row in rates if row[2] != "illustrative"] == [
        ["R1", "the design", "1", "7"]
    ]

    assert all(row[0].endswith(" summer") for row in cells(page, "FMEA"))
    assert page.find(class_="trial").li.text.endswith(" summer")
    assert page.find("img", class_="schematic")


@pytest.mark.slow
def test_only_the_stored_circuit_is_described(tmp_path):
    keys = {"trials": 1, "faults": [{"kind": "stuck-high", "every": True}]}
    results = run(study_of(**keys), tmp_path)
    (trial,) = results.worst(1)
    other = study_of(hw.Assignment([[1, 6], [4, 2]]), **keys)
    worst = [(trial, hw.replay(other, trial.trial))]
    for study, reason in ((other, "builds a different circuit"), (None, "hold no circuit")):
        page = parsed(hw.render_report(results, worst, study=study))
        missing = [p.text for p in page("p") if " missing: " in p.text]
        assert len(missing) == 3
        assert all(reason in text for text in missing)
        assert "output stage" not in page.text
        assert not page.find(class_="trial").img


def test_rates_that_are_not_the_stored_ones_and_slow_rules_are_left_out(monkeypatch):
    study = study_of(trials=1, faults=[{"counts": [1]}])
    store = run(study).store
    points = [replace(point, fit=2 * point.fit) for point in store.points]
    store.record(replace(store.facts, points=points))
    monkeypatch.setattr(rebuilt, "_SECONDS_FOR_RULES", 0)
    (section,) = rebuilt.circuit_sections(hw.Results(store), study)
    assert "its rates add up to" in section.rates
    assert "run hopwire check" in section.findings


def test_a_package_is_not_named_after_just_one_of_its_units():
    circuit = hw.build(PROBLEM, hw.Hardware(amplifier="TL074"))
    assert rebuilt.fault_label(circuit, "pin-short:U1.1+U1.2") == "U1, amplifier package"
    assert rebuilt.designator_label(circuit, "U1A") == "U1A, neuron 1,1 output stage"


def test_the_note_on_q_holds_for_a_network():
    results = hw.run_campaign(study_of(network(), trials=1), engine="ngspice", workers=1)
    text = parsed(hw.render_report(results)).get_text()
    assert "For a network, q is 1 minus the loss of accuracy" in text
    assert "For an optimisation problem, q is 1 at the optimum" in text


def test_every_fault_of_a_network_has_a_name():
    circuit = hw.build(network())
    universe = hw.Universe.of_rates(circuit, {})
    for entry in range(len(universe)):
        label = rebuilt.fault_label(circuit, str(universe.fault(entry)))
        assert label.startswith(f"{universe.site(entry).designator(circuit)}, ")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "verdict", "is_rebuilt"), [("sweep", "met", True), ("opamp", "none stated", False)]
)
def test_released_results_have_no_date_and_only_their_own_circuit(
    hopwire, name, verdict, is_rebuilt
):
    shutil.copytree(ROOT / "tests" / "released" / "0.1.0" / name, "r")
    assert hopwire("report", "r", "--worst=0", "--json").json["requirement"] == verdict
    page = parsed(Path("r/report.html").read_text(encoding="utf-8"))
    assert "do not record when the campaign ran" in page.text
    assert bool(page.find("img", class_="schematic")) == bool(page.tfoot) == is_rebuilt
    assert ("The schematic is missing" in page.text) != is_rebuilt
