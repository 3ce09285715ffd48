"""The monitors and the FMEDA, against published examples and against single runs of ngspice."""

from dataclasses import replace

import numpy as np
import pytest
from openpyxl import load_workbook
from scipy.optimize import linear_sum_assignment

import hopwire as hw
from hopwire.safety import metrics
from hopwire.safety.assessment import _latent_share, assessable
from hopwire.safety.monitors import MonitoredBoard

COSTS = np.array([[1.0, 6, 9], [8, 2, 5], [7, 12, 3]])
DESIGN = """
[problem]
kind = "assignment"
random = { size = 3, instances = 4 }
[hardware]
inputs = { bits = 8 }
[campaign]
trials = 12
tolerance = "1%"
rates = { resistors = { fit = 2, source = "=1+1 <b>" } }
[safety]
monitors = ["validity", "self-test"]
max_vectors = 4
sample = 60
pairs = 40
lifetime = "10y"
target = "ASIL D"
"""


def soldered(**keys):
    safety = hw.Safety(**{"sample": 40, "pairs": 20, **keys})
    return hw.Study(hw.Assignment(COSTS), campaign=hw.Campaign(trials=4), safety=safety)


def test_rockwells_input_module():
    total, dangerous, undetected = 3934.97, 1967.48, 0.128515
    detected = dangerous - undetected
    sff = metrics.safe_failure_fraction(total - dangerous, detected, undetected)
    assert f"{sff:.3%} {metrics.diagnostic_coverage(detected, undetected):.3%}" == "99.997% 99.993%"


@pytest.mark.parametrize(
    ("total", "undetected", "latent", "spfm", "lfm"),
    [
        (111, 56, 0, "49.5%", "100.0%"),
        (121, 11, 55, "90.9%", "50.0%"),
        (131, 1.5, 20, "98.85%", "84.56%"),
        (127, 6.9055, 7.4, "94.56%", "93.84%"),
    ],
    ids=["TI SLYP685, step 1", "step 2", "step 4", "Dahl 2023"],
)
def test_published_architectural_metrics(total, undetected, latent, spfm, lfm):
    style = f".{len(spfm.partition('.')[2]) - 1}%"
    assert format(metrics.single_point_fault_metric(total, undetected), style) == spfm
    assert format(metrics.latent_fault_metric(total, undetected, latent), style) == lfm


def test_dahls_pmhf():
    assert f"{metrics.pmhf(6.9055, 76.372, 7.4, hours=100_000):.3f}" == "6.962"


@pytest.mark.parametrize(
    ("bounds", "of_spfm", "of_pmhf"),
    [
        ((0.91, 0.99), "met", "met"),
        ((0.8, 200), "not shown", "not shown"),
        ((0.5, 0.89), "missed", "met"),
    ],
)
def test_a_limit_is_met_only_by_a_whole_interval(bounds, of_spfm, of_pmhf):
    spfm, _, pmhf = metrics.LIMITS["ASIL B"]
    figure = metrics.Figure(np.mean(bounds), *bounds)
    assert (spfm.compliance(figure), pmhf.compliance(figure)) == (of_spfm, of_pmhf)


def category_in_ngspice(circuit, fault):
    bits = hw.simulate(hw.inject(circuit, hw.parse_fault(fault))).outputs[-1].reshape(3, 3) > 0.5
    if (bits.sum(axis=0) != 1).any() or (bits.sum(axis=1) != 1).any():
        return "detected"
    best, average = COSTS[linear_sum_assignment(COSTS)].sum(), COSTS.sum() / 3
    quality = (average - COSTS[bits].sum()) / (average - best)
    return "no effect" if quality >= 0.8 else "undetected"


@pytest.mark.slow
def test_each_category_is_what_a_run_of_ngspice_shows():
    study = soldered(monitors=["validity"], sample=120)
    fmeda = hw.run_fmeda(study)
    found = {mode.fault: mode.category for mode in fmeda.modes}
    assert found == {fault: category_in_ngspice(study.circuit(), fault) for fault in found}
    assert set(found.values()) == {"no effect", "detected", "undetected"}
    assert (fmeda.audited, fmeda.disagreements) == (8, 0)


def test_the_rates_add_up_and_a_monitor_only_moves_them():
    bare, watched = (hw.run_fmeda(soldered(monitors=on), audit=0) for on in ([], ["validity"]))
    rates = sum(fit for _, fit in soldered().universe())
    for fmeda in (bare, watched):
        classes = fmeda.no_effect_fit, fmeda.detected_fit, fmeda.undetected_fit
        assert sum(figure.value for figure in classes) == pytest.approx(rates)
        assert sum(mode.fit for mode in fmeda.modes) == pytest.approx(rates)
        assert sum(mode.undetected_fit for mode in fmeda.modes) == pytest.approx(classes[2].value)
        for figure in (*classes, fmeda.latent_fit, fmeda.spfm, fmeda.lfm, fmeda.pmhf, fmeda.sff):
            assert figure.low <= figure.value <= figure.high
    assert bare.diagnostic_coverage.value == 0 < watched.diagnostic_coverage.value < 1
    assert bare.no_effect_fit == watched.no_effect_fit


@pytest.mark.slow
def test_every_fault_is_listed_and_a_sample_of_them_agrees():
    whole, some = (
        hw.run_fmeda(soldered(monitors=["validity"], sample=count), audit=0) for count in (None, 99)
    )
    rates = {str(fault): fit for fault, fit in soldered().universe()}
    assert {mode.fault: mode.fit for mode in whole.modes} == pytest.approx(rates)
    assert some.undetected_fit.low < whole.undetected_fit.value < some.undetected_fit.high


def test_a_fault_that_a_spare_copy_hides_is_latent():
    """Either of two resistors in parallel may open, but if both do, a neuron loses its bias."""
    hardware = hw.Hardware(parallel={"bias": 2})
    study = replace(soldered(pairs=40), problem=hw.Assignment([[0, 9], [9, 0]]), hardware=hardware)
    tester, safety = assessable(study)
    board, universe = MonitoredBoard(tester, safety, ()), tester.universe
    resistors = tester.circuit.resistors
    opens = [
        entry
        for entry, (fault, _) in enumerate(universe)
        if fault.kind == "open" and universe.site(entry).table is type(resistors)
    ]
    lot = tester.lot(np.arange(len(opens)), np.array(opens))
    outcomes = board.outcomes(lot)
    silent = np.flatnonzero(outcomes.is_silent)
    firsts, seconds = (grid.ravel() for grid in np.meshgrid(silent, silent))
    pairs = replace(lot[firsts], faults=np.hstack([lot.faults[firsts], lot.faults[seconds]]))
    is_harmful = board.outcomes(pairs).is_undetected & (firsts != seconds)
    assert is_harmful.any()

    def share_among(boards):
        chosen = lot[np.array(boards)]
        return _latent_share(board, chosen, np.ones(len(boards)), board.outcomes(chosen))[0].value

    harmless = ~is_harmful & (firsts != seconds)
    assert share_among([firsts[is_harmful][0], seconds[is_harmful][0]]) == 1
    assert share_among([firsts[harmless][0], seconds[harmless][0]]) == 0


@pytest.mark.slow
def test_a_self_test_that_is_too_rare_detects_nothing_in_time(write):
    study = hw.load(write("d.toml", DESIGN))

    def with_keys(**keys):
        return hw.run_fmeda(replace(study, safety=study.safety.model_copy(update=keys)), audit=0)

    both, unaided, late = (
        with_keys(),
        with_keys(monitors=("validity",)),
        with_keys(test_interval=60, fault_tolerant_time=1),
    )
    assert both.undetected_fit.value < unaided.undetected_fit.value == late.undetected_fit.value
    assert late.latent_fit.high < unaided.latent_fit.high


@pytest.mark.slow
def test_a_campaign_stores_its_fmeda_and_the_report_shows_it(hopwire, write, tmp_path, monkeypatch):
    command = "campaign", write("d.toml", DESIGN), "-o", "results", "--engine", "fast", "--json"
    outcome = hopwire(*command, "--audit", "2", "--workers", "1")
    safety = outcome.json["safety"]
    assert (outcome.code, safety["compliance"], safety["audited"]) == (1, "not shown", 2)
    classes = (safety[f"{name}_fit"] for name in ("no_effect", "detected", "undetected"))
    assert sum(classes) == pytest.approx(safety["total_fit"])

    monkeypatch.setattr("hopwire.safety.assessment._assessed", None)
    assert hopwire(*command, "--audit", "2", "--workers", "1").json["safety"] == safety
    for _ in range(2):
        reported = hopwire("report", "results", "--no-circuit", "--json").json
        assert (reported["safety"], reported["requirement"]) == (safety, "not shown yet")
        assert reported["fmeda"].endswith("fmeda.xlsx")
    page = (tmp_path / "results" / "report.html").read_text(encoding="utf-8")
    assert "no certification" in page
    assert "<b>" not in page.partition('id="safety"')[2].partition('id="outcomes"')[0]

    book = load_workbook(path := tmp_path / "results" / "fmeda.xlsx")
    header, *rows = book["FMEDA"].iter_rows()
    columns = {name.value: [row[k] for row in rows] for k, name in enumerate(header)}
    assert sum(cell.value for cell in columns["fit"]) == pytest.approx(safety["total_fit"])
    assert ("=1+1 <b>", "s") in {(cell.value, cell.data_type) for cell in columns["source"]}

    book["FMEDA"]["K2"] = "a reviewer's remark"
    book.save(path)
    assert "fmeda" not in hopwire("report", "results", "--no-circuit", "--json").json
    assert load_workbook(path)["FMEDA"]["K2"].value == "a reviewer's remark"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"self-test"]', '"selftest"]', "safety.monitors"),
        ('"ASIL D"', '"ASIL A"', "safety.target"),
        (
            ", instances = 4 }\n[hardware]\ninputs = { bits = 8 }",
            " }",
            "tests itself through its inputs",
        ),
    ],
)
def test_a_design_that_can_have_no_fmeda_is_refused_at_once(hopwire, write, old, new, message):
    outcome = hopwire("campaign", write("d.toml", DESIGN.replace(old, new)), "-o", "results")
    assert outcome.code == 2
    assert message in outcome.err
