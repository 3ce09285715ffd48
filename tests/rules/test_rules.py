import pytest
from support import figure6, preset

import hopwire as hw
from hopwire.devices.roles import Role


def missed(circuit):
    return {finding.rule for finding in hw.check(circuit) if finding.missed}


def causes(circuit):
    """The rules that are missed, apart from the wrong answer that they may lead to."""
    return missed(circuit) - {"answer"}


@pytest.mark.parametrize("amplifier", ["ideal", pytest.param("opamp", marks=pytest.mark.slow)])
@pytest.mark.parametrize("wiring", ["crossbar", "bus"])
@pytest.mark.parametrize("neuron", ["passive", "integrator"])
@pytest.mark.parametrize("problem", [figure6(), hw.TSP.random(6)], ids=["assignment", "tsp"])
def test_defaults_pass(problem, neuron, wiring, amplifier):
    assert not missed(
        hw.build(problem, hw.Hardware(neuron=neuron, wiring=wiring, amplifier=amplifier))
    )


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({"max_resistance": "100k", "wiring": "bus"}, "range"),
        ({"time_constant": "1ns"}, "range"),
        pytest.param({"amplifier": {"current_limit": "2.5mA"}}, "load", marks=pytest.mark.slow),
        pytest.param({"amplifier": {"gain": 1000}}, "gain", marks=pytest.mark.slow),
        ({"amplifier": {"offset": "5mV"}}, "offset"),
        ({"reset": True, "switch_resistance": "1k"}, "reset"),
        ({"series": "E24"}, "rounding"),
    ],
)
def test_each_rule_can_fail(keys, rule):
    assert causes(hw.build(figure6(), hw.Hardware(**keys))) == {rule}


def test_a_time_constant_that_is_too_short():
    def circuit(**keys):
        return hw.build(hw.Assignment.random(2), hw.Hardware(neuron="integrator", **keys))

    assert causes(circuit(amplifier="opamp", time_constant="1us")) == {"stability", "start"}
    assert "slew" in causes(circuit(amplifier={"slew_rate": "0.05V/us"}, time_constant="60us"))


def test_a_low_supply_leaves_the_rectifiers_no_headroom():
    circuit = hw.build(hw.Assignment.random(3), hw.Hardware(amplifier={"headroom_high": 3}))
    assert not missed(circuit)
    assert missed(hw.at_corner(circuit, hw.Corner(supply="-10%"))) == {"headroom"}


@pytest.mark.slow
def test_the_passive_neuron_with_row_2_drowns_in_1_mv_offsets():
    assert "offset" in missed(hw.build(figure6(), hw.Hardware(amplifier="opamp"), preset(2)))


def test_a_floating_node():
    circuit = hw.build(hw.Assignment.random(2), hw.Hardware(amplifier="opamp"))
    resistors = circuit.resistors
    ends = [k for k in resistors.rows(Role.GAIN) if circuit.nodes[resistors.a[k]] == "i1_1"]
    assert causes(hw.inject(circuit, *(hw.Open(resistors.designator(k)) for k in ends))) == {
        "floating"
    }


@pytest.mark.slow
def test_a_crossbar_too_large_for_ngspice():
    problem = hw.Assignment.random(40)
    assert missed(hw.build(problem)) == {"run-time"}
    assert not missed(hw.build(problem, hw.Hardware(wiring="bus")))
