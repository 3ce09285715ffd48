"""Parts that no compiler places must not be mistaken for those that one does."""

import numpy as np
import pytest
from support import figure6, simulate

import hopwire as hw
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role

STRAY_FARADS = 1e-12


@pytest.mark.parametrize("amplifier", ["ideal", "opamp"])
@pytest.mark.parametrize("where", ["on each output", "between two states", "on each state"])
def test_stray_capacitors_leave_the_engines_in_agreement(where, amplifier):
    problem = figure6() if amplifier == "ideal" else hw.Assignment.random(4)
    circuit = hw.build(problem, hw.Hardware(amplifier=amplifier))
    a, b = {
        "on each output": (circuit.outputs, GROUND),
        "between two states": (circuit.states[0], circuit.states[1]),
        "on each state": (circuit.states, GROUND),
    }[where]
    strays = circuit.capacitors.extended(role=Role.FAULT, a=a, b=b, value=STRAY_FARADS)
    traces = [simulate(circuit.with_parts(strays), engine=name) for name in ("fast", "ngspice")]
    fast, judge = (hw.evaluate(problem, trace) for trace in traces)
    assert (fast.status, fast.cost) == (judge.status, judge.cost) == ("settled", judge.optimum)
    assert fast.outputs == pytest.approx(judge.outputs, abs=2e-3)
    assert fast.settling_time == pytest.approx(judge.settling_time, rel=0.05)


def test_the_order_of_the_capacitors_does_not_matter():
    circuit = hw.build(figure6())
    backwards = np.arange(len(circuit.capacitors))[::-1]
    shuffled = circuit.with_parts(circuit.capacitors.take(backwards)).restarted(hw.Draws(0))
    plain, other = (simulate(c, engine="fast", solver="explicit") for c in (circuit, shuffled))
    assert other.outputs[-1] == pytest.approx(plain.outputs[-1], abs=1e-6)


def test_a_load_counts_the_same_whichever_kind_of_part_it_is():
    circuit, (control,) = hw.build(figure6()).with_nodes("control")
    circuit = circuit.with_parts(circuit.sources.extended(role=Role.FAULT, node=control, value=1))
    load = {"role": Role.FAULT, "a": circuit.nodes.index("v1_7"), "b": GROUND, "value": 100}
    loads = circuit.resistors.extended(**load), circuit.switches.extended(**load, control=control)
    for engine in ("fast", "ngspice"):
        by_resistor, by_switch = (
            hw.evaluate(figure6(), simulate(circuit.with_parts(parts), engine=engine))
            for parts in loads
        )
        assert by_switch.overcurrent == by_resistor.overcurrent == ("U7",)
        assert by_switch.power == pytest.approx(by_resistor.power, rel=1e-6)
