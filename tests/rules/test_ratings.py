"""The rules that keep parts inside their datasheets, and the run that `check` makes."""

from itertools import product

import numpy as np
import pytest
from scipy import constants
from support import ROOT, figure6, public

import hopwire as hw
from hopwire.devices.roles import Role
from hopwire.rules import board

SMALL = hw.Assignment.random(3)


def findings(problem=SMALL, *faults, **keys):
    return hw.check(hw.inject(hw.build(problem, hw.Hardware(**keys)), *faults))


def with_status(status, found):
    return {finding.rule for finding in found if finding.status == status}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("neuron", "wiring"), list(product(("passive", "integrator"), ("crossbar", "bus")))
)
def test_figure_6_with_tl074s_meets_every_rule(neuron, wiring):
    found = findings(figure6(), amplifier="TL074", supply=12, neuron=neuron, wiring=wiring)
    assert [finding for finding in found if not finding.passed] == []
    assert {"supply", "common-mode", "differential", "noise", "answer"} <= with_status("ok", found)


@pytest.mark.parametrize(
    ("amplifier", "supply", "chip", "limit"),
    [
        ("LMC6484", 15, "U1", 15.5),
        ({"min_supply": "20V"}, 7.5, "U1", 20),
        ("opamp", 1.8, "S1", 4),
        ("opamp", 19, "V1", 18),
    ],
)
def test_a_chip_outside_its_supply_range(amplifier, supply, chip, limit):
    found = findings(amplifier=amplifier, supply=supply)
    (missed,) = [finding for finding in found if finding.rule == "supply" and finding.missed]
    assert missed.limit == limit
    assert missed.parts[0].startswith(chip)


def test_a_corner_can_take_the_supply_past_its_limit():
    circuit = hw.build(SMALL, hw.Hardware(amplifier="MCP6004", supply=2.75))
    assert "supply" not in with_status("missed", hw.check(circuit))
    high = hw.at_corner(circuit, hw.Corner(supply="+10%"))
    assert "supply" in with_status("missed", hw.check(high))


def test_limits_that_nobody_gave_are_unknown_and_never_ok():
    found = findings(amplifier="opamp")
    assert with_status("unknown", found) == {"supply", "common-mode", "differential", "noise"}
    assert not any(finding.passed or finding.missed for finding in found if finding.limit is None)


def test_the_input_range_counts_at_power_up_too():
    """A passive node powers up further from ground than it ever is after the reset."""
    keys = {"amplifier": {"input_headroom_low": 6.5}}
    circuit = hw.build(SMALL, hw.Hardware(**keys))
    trace = hw.simulate(circuit, engine="fast")
    assert trace.states.min() < -1 < trace.states[trace.time > circuit.release].min()

    (missed,) = [finding for finding in findings(**keys) if finding.missed]
    assert (missed.rule, missed.limit) == ("common-mode", -1)
    assert missed.value == pytest.approx(trace.states.min())
    assert len(missed.parts) == np.count_nonzero(trace.states.min(axis=0) < -1)


@pytest.mark.slow
def test_a_summer_that_clips_has_volts_between_its_inputs():
    hardware = hw.Hardware(amplifier={"max_differential": 2.6}, neuron="integrator", wiring="bus")
    assert "differential" in with_status("ok", hw.check(hw.build(SMALL, hardware)))
    circuit = hw.build(hw.Assignment.random(10), hardware)
    (missed,) = [finding for finding in hw.check(circuit) if finding.missed]
    summers = circuit.amplifiers.rows(Role.SUMMER)
    assert missed.rule == "differential"
    assert set(missed.parts) <= {circuit.amplifiers.designator(row) for row in summers}


def test_an_input_beyond_a_rail_is_missed_whatever_the_part():
    circuit = hw.build(SMALL, hw.Hardware(amplifier="opamp"))
    found = hw.check(hw.inject(circuit, hw.Drift("vee", value="-90%")))
    assert "common-mode" in with_status("missed", found)


def test_noise_is_ktc_noise_when_the_op_amps_have_none():
    silent = {"voltage_noise": 0, "current_noise": 0}
    circuit = hw.build(hw.TSP.random(4), hw.Hardware(amplifier=silent))
    (noise,) = [finding for finding in hw.check(circuit) if finding.rule == "noise"]
    volts = np.sqrt(constants.k * 300.15 / circuit.capacitors.value[0])
    share = volts / circuit.sizing.volts_per_unit / circuit.energy.cost_signal
    assert noise.value == pytest.approx(share, rel=0.02)


@pytest.mark.slow
def test_a_noisy_op_amp():
    noisy = {"voltage_noise": "10uV/rtHz", "current_noise": 0, "offset": 0}
    assert with_status("missed", findings(figure6(), amplifier=noisy, supply=2.5)) == {"noise"}


@pytest.mark.parametrize("amplifier", ["ideal", "opamp"])
def test_a_circuit_that_gives_no_valid_answer_does_not_pass(amplifier):
    found = findings(SMALL, hw.StuckHigh(1, 1), hw.StuckHigh(1, 2), amplifier=amplifier)
    (answer,) = [finding for finding in found if finding.rule == "answer"]
    assert answer.missed
    assert "cost" not in answer.what


def test_the_answer_is_unknown_where_a_run_would_be_slow():
    model = {"model": ROOT / "spice_models" / "cmos-neuron.lib"}
    found = findings(hw.Assignment.random(24), neuron=model)
    assert "answer" in with_status("unknown", found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "subckt", "supply", "size", "wiring", "missed"),
    [
        ("lm324.mod", None, 7.5, 4, "bus", set()),
        ("Operational_Amplifiers.LIB", "OPA340", 2.5, 3, "crossbar", set()),
        ("LMC6482A.lib", None, 7.5, 3, "bus", set()),
        ("LMC6482A.lib", None, 15, 3, "bus", {"supply"}),
        ("tl074.mod", None, 12, 3, "bus", set()),
    ],
)
def test_a_vendors_part_works_or_misses_the_rule_that_says_why(
    name, subckt, supply, size, wiring, missed
):
    amplifier = {"model": public(f"opamps/{name}"), "subckt": subckt}
    found = findings(hw.Assignment.random(size), amplifier=amplifier, supply=supply, wiring=wiring)
    assert with_status("missed", found) == missed
    assert "answer" in with_status("ok", found)


TWO = hw.Assignment([[1, 2], [3, 1]])


def test_an_op_amp_shorted_ahead_of_its_diode_is_overloaded():
    (load,) = [f for f in findings(TWO, hw.RailHigh(1, 1), amplifier="opamp") if f.rule == "load"]
    assert (load.status, load.value, load.parts) == ("missed", 25e-3, ("U1A",))


def test_a_real_board_needs_its_reset():
    assert with_status("missed", findings(TWO, amplifier="opamp", reset=False)) == {"reset"}
    assert with_status("missed", findings(TWO, reset=False)) == set()


@pytest.mark.parametrize(
    ("amplifier", "celsius", "status"),
    [
        ("TL074", 85, "ok"),
        ("TL074", 86, "missed"),
        ("LM324", -1, "missed"),
        ("opamp", 50, "unknown"),
    ],
)
def test_the_temperature_of_a_corner(amplifier, celsius, status):
    circuit = hw.build(TWO, hw.Hardware(amplifier=amplifier, supply=12))
    found = hw.check(hw.at_corner(circuit, hw.Corner(temperature=celsius)))
    assert "temperature" in with_status(status, found)


def test_a_board_with_inputs_is_not_judged_by_a_matrix_without_costs():
    placeholder = hw.Assignment(np.zeros((3, 3)))
    assert with_status("missed", findings(placeholder, inputs={"bits": 2})) == {"resolution"}


def test_comparators_whose_thresholds_scatter_too_far():
    assert with_status("missed", findings(TWO, inputs={"comparator_offset": 0.3})) == {"read-out"}


@pytest.mark.parametrize("count", [2, 3])
def test_resistors_in_series_are_the_load_of_the_one_that_they_stand_for(count):
    def load(**keys):
        hardware = hw.Hardware(amplifier="opamp", neuron="integrator", wiring="bus", **keys)
        return board.load(hw.build(hw.Assignment.random(2), hardware)).value

    assert load(in_series={"resistors": count}) == pytest.approx(load())
