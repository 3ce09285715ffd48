import numpy as np
import pytest
from support import figure6, preset

import hopwire as hw
from hopwire.devices.roles import Role

CASES = [
    (figure6(), None),
    (figure6(), 2),
    (hw.TSP.random(6), None),
    (hw.TSP.random(6), 1),
    (hw.Allocation.random(24), 1),
]


@pytest.mark.parametrize(("problem", "row"), CASES)
def test_values_can_be_bought_and_every_node_has_one_time_constant(problem, row):
    circuit = hw.build(problem, tuning=preset(row))
    resistors = circuit.resistors
    assert 1e3 <= resistors.value.min() <= resistors.value.max() <= 100e6
    conductance = np.bincount(resistors.a, 1 / resistors.value)[circuit.states]
    assert circuit.capacitors.value / conductance == pytest.approx(circuit.time_constant)


def test_one_resistor_for_each_weight_from_the_output_of_its_sign():
    circuit = hw.build(hw.TSP.random(5), tuning=hw.Tuning(preset="protzel-2", C=5))
    resistors, T = circuit.resistors, circuit.energy.T.toarray()
    wired = np.zeros_like(T)
    for k in resistors.rows(Role.CONNECTION, Role.SELF):
        name = circuit.nodes[resistors.b[k]]
        source = list(circuit.outputs).index(circuit.nodes.index(f"v{name[1:]}"))
        wired[resistors.neuron[k], source] = {"v": 1, "n": -1}[name[0]] / resistors.value[k]
    assert T.max() > 0 > T.min()
    assert wired / wired.max() == pytest.approx(T / T.max())


def test_an_assignment_has_the_papers_number_of_connections():
    assert len(hw.build(figure6()).resistors.rows(Role.CONNECTION)) == 2 * 7**3 - 2 * 7**2


def test_a_circuit_cannot_be_changed_in_place():
    with pytest.raises(ValueError, match="read-only"):
        hw.build(figure6()).resistors.value[0] = 1
