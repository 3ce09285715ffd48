"""The part-stress model, the stresses that it is given, and the ratings of passive parts."""

import csv
from collections import Counter
from math import exp
from pathlib import Path

import numpy as np
import pytest
from support import network

import hopwire as hw
from hopwire.circuits.packages import Packages
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.resistor import Resistors
from hopwire.faults.handbook import capacitor_fit, chip_fit, resistor_fit

PROBLEM = hw.Assignment([[1, 6], [4, 3]])
BOARD = {"amplifier": "TL074", "supply": 12, "neuron": "integrator", "wiring": "bus"}
BENIGN = hw.Handbook(environment="GB")


def study_of(problem=PROBLEM, hardware=BOARD, corners=None, **campaign):
    campaign = hw.Campaign(**{"handbook": BENIGN, **campaign})
    return hw.Study(problem, hw.Hardware(**hardware), campaign=campaign, corners=corners or {})


def fit_and_source(study):
    universe, fit, source = study.universe(), Counter(), {}
    for entry in range(len(universe)):
        part = universe.site(entry).designator(universe.circuit)
        fit[part] += universe.fit[entry]
        source[part] = universe.source(entry)
    return fit, source


def test_the_handbooks_worked_example():
    """It prints 0.049 in 10⁶ h, from factors that its tables round. Unrounded, they give 0.0466."""
    film = hw.Handbook(environment="GF", quality="non-established", dielectric="film")
    fit = capacitor_fit(film, 50, 0.015e-6, (200 + 50 * 2**0.5) / 400)
    assert fit == pytest.approx(46.6, abs=0.05)
    assert fit == pytest.approx(49, rel=0.06)


def test_each_formula_against_factors_worked_out_apart():
    mobile = hw.Handbook(environment="GM")
    resistor = 3.7 * 1.5049 * 0.31088 * 1.2306 * 10 * 16
    assert resistor_fit(mobile, 70, 0.05, 0.5) == pytest.approx(resistor, rel=1e-3)
    assert resistor_fit(mobile, 70, 0, 0) == resistor_fit(mobile, 70, 1e-3, 0)
    ceramic = 2 * 5.978 * 0.81283 * 1.5787 * 10 * 20
    assert capacitor_fit(mobile, 70, 1e-7, 0.5) == pytest.approx(ceramic, rel=1e-3)
    quad, dual = (0.02 * 2.768 + 0.006225 * 4) * 1e4, (0.01 * 2.768 + 0.003401 * 4) * 1e4
    assert chip_fit(mobile, 70, units=4, pins=14) == pytest.approx(quad, rel=1e-3)
    assert chip_fit(mobile, 70, units=2, pins=8) == pytest.approx(dual, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("hardware", [BOARD, {}], ids=["real", "ideal"])
def test_stresses_and_rates_agree_with_ngspice(hardware):
    study = study_of(hardware={**hardware, "rated_power": "20mW", "rated_voltage": "16V"})
    circuit, tables = study.circuit(), study.prediction().tables
    trace = hw.simulate(circuit, engine="ngspice")
    resistors, capacitors = circuit.resistors, circuit.capacitors
    held = [-1, *np.flatnonzero(trace.time < circuit.release)[-1:]]
    amps = np.array([trace.current(f"R{row + 1}")[held] for row in range(len(resistors))])
    watts = (amps**2).max(axis=1) * resistors.value
    assert tables[Resistors].stress == pytest.approx(watts, rel=0.02, abs=1e-5)
    volts = np.ptp([trace.volts[:, capacitors.a], trace.volts[:, capacitors.b]], axis=0).max(axis=0)
    assert tables[Capacitors].stress[: len(volts)] == pytest.approx(volts, rel=0.03)

    fit, _ = fit_and_source(study)
    most = watts.max()
    by_hand = 3.7 * 1.021 * max(most, 1e-3) ** 0.39 * 0.71 * exp(1.1 * most / 0.02) * 10
    assert fit[f"R{watts.argmax() + 1}"] == pytest.approx(by_hand, rel=0.02)


@pytest.mark.slow
def test_the_heat_of_the_chips_is_what_the_supplies_give_less_the_resistors():
    study = study_of(hardware={**BOARD, "amplifier": {"part": "TL074", "channels": 1}})
    circuit, tables = study.circuit(), study.prediction().tables
    in_reset_too = (tables[Amplifiers].stress - 27).sum() / 100
    trace = hw.simulate(circuit, engine="ngspice")
    supplied = sum(
        trace.current(f"V{row + 1}")[-1] * trace.volts[-1, node]
        for row, node in enumerate(circuit.sources.node)
    )
    resistors, volts = circuit.resistors, trace.volts[-1]
    lost = ((volts[resistors.a] - volts[resistors.b]) ** 2 / resistors.value).sum()
    assert 0.99 * (supplied - lost) < in_reset_too < 1.15 * (supplied - lost)


def test_own_rates_win_and_what_is_not_covered_says_so():
    hot = {"hot": hw.Corner(temperature=70)}
    study = study_of(corners=hot, rates={"bias": 3})
    fit, source = fit_and_source(study)
    assert source["R1"] == source["C1"] == source["U1A"] == source["S1"]
    assert source["R1"] == "MIL-HDBK-217F Notice 2 (secondary sources), GB, 70 °C"
    assert (fit["D1"], source["D1"]) == (1, "illustrative (not covered by the handbook model)")
    assert {round(fit[part], 9) for part in fit if source[part] == "the design"} == {3}
    junction = study.prediction().tables[Packages].stress[0]
    whole = sum(fit[f"U1{unit}"] for unit in ("", *"ABCD"))
    assert junction > 70 + 100 * 4 * 24 * study.circuit().opamp.idle_current()
    assert whole == pytest.approx(chip_fit(BENIGN, junction, 4, 14), rel=5e-3)
    assert "not covered" in fit_and_source(study_of(hardware={}))[1]["U1"]


@pytest.mark.slow
def test_a_network_is_stressed_by_its_worst_pattern():
    study = study_of(network(), {"amplifier": "TL074", "supply": 12})
    circuit = study.circuit()
    volts, resistors = hw.simulate(circuit, engine="ngspice").volts, circuit.resistors
    watts = (volts[:, resistors.a] - volts[:, resistors.b]) ** 2 / resistors.value
    found = study.prediction().tables[Resistors].stress
    assert found == pytest.approx(watts.max(axis=0), rel=0.01, abs=1e-7)


@pytest.mark.slow
def test_a_7_by_7_board_is_near_the_estimate_of_9600_fit():
    study = study_of(hw.Assignment.random(7, 1), {**BOARD, "series": "E96", "max_resistance": 1e7})
    assert 9600 / 2 < study.universe().fit.sum() < 9600 * 2


@pytest.mark.slow
def test_campaigns_draw_from_the_predicted_rates(tmp_path):
    """In a helicopter, resistors have most of the rate. By default they have under a tenth."""
    instances = hw.Instances(lambda index: hw.Assignment.random(2, 1, index), count=2)
    keys = {"handbook": {"environment": "ARW"}, "trials": 40, "faults": [{"counts": [1]}]}
    study = study_of(instances, **keys)
    results = hw.run_campaign(study, tmp_path, engine="fast", audit=0, workers=1)
    assert results.points[0].fit == pytest.approx(study.universe().fit.sum())
    assert sum(":R" in trial.faults for trial in results.worst(40)) > 15
    page = hw.render_report(results, study=study)
    assert "MIL-HDBK-217F Notice 2 (secondary sources), ARW, 27 °C" in page
    assert "decoupling capacitors are not simulated" in page
    assert "from secondary sources" in hw.render_report(results)


def test_parts_over_their_ratings_are_named(caplog):
    study = study_of(hardware={**BOARD, "rated_power": "2mW", "rated_voltage": "10V"})
    circuit = study.circuit()
    volts, resistors = hw.simulate(circuit, engine="fast").volts[-1], circuit.resistors
    watts = (volts[resistors.a] - volts[resistors.b]) ** 2 / resistors.value
    hot = {f"R{row + 1}" for row in np.flatnonzero(watts > 2e-3)}
    power, voltage = (finding for finding in hw.check(circuit) if finding.rule == "rating")
    assert hot
    assert power.missed
    assert hot <= set(power.parts)
    assert len(power.parts) < len(resistors) / 2
    assert (voltage.value, voltage.limit) == (pytest.approx(12), 10)
    assert "C1" not in voltage.parts  # only the decoupling has the whole supply on it

    assert set(study.prediction().over_rating) == {*power.parts, *voltage.parts}
    assert "over their ratings" in caplog.text
    fit, source = fit_and_source(study)
    assert {part for part in source if "OVER ITS RATING" in source[part]} == set(power.parts)
    assert fit[power.parts[0]] == pytest.approx(resistor_fit(BENIGN, 27, 2e-3, 1), rel=5e-3)


def test_the_bill_lists_stated_ratings_and_a_wrong_key_is_refused(tmp_path):
    hardware = hw.Hardware(rated_power={"resistors": "0.1W", "R2": "2W"})
    hw.write_bom(hw.build(PROBLEM, hardware), tmp_path / "bom.csv")
    lines = list(csv.DictReader(Path(tmp_path / "bom.csv").read_text().splitlines()))
    resistors = {line["designators"]: line["rating"] for line in lines if line["unit"] == "Ω"}
    assert resistors.pop("R2") == "2.0"
    assert set(resistors.values()) == {"0.1"}
    for keys in ({"rated_power": {"R999": 1}}, {"rated_voltage": {"R1": 5}}):
        with pytest.raises(hw.InputError, match=r"hardware\.rated_"):
            hw.run_campaign(hw.Study(PROBLEM, hw.Hardware(**keys)))
    with pytest.raises(hw.InputError, match="rated_power: cannot read '5V'"):
        hw.Hardware(rated_power="5V")
