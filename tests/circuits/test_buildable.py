"""Real op-amps, integrators, the bus, stocked values and the reset, in ngspice."""

import eseries
import numpy as np
import pytest
from support import equation_2, figure6, preset, solve

import hopwire as hw
from hopwire.devices.roles import Role

SMALL = hw.Assignment.random(4)
FIVE = hw.Processors(processors=5, failed=[2])


@pytest.mark.parametrize("neuron", ["passive", "integrator"])
@pytest.mark.parametrize(
    ("problem", "row"),
    [
        (SMALL, 2),
        (hw.TSP.random(5), 1),
        (hw.TSP.random(5), 3),
        (hw.Allocation.random(6, system=FIVE), None),
    ],
    ids=lambda value: getattr(value, "kind", None),
)
def test_the_bus_of_any_energy_follows_equation_2(problem, row, neuron):
    circuit = hw.build(problem, hw.Hardware(neuron=neuron, wiring="bus"), preset(row))
    trace = hw.simulate(circuit)
    assert len(circuit.amplifiers.rows(Role.SUMMER)) == len(circuit.energy.squares.weight)
    assert np.abs(trace.outputs - equation_2(circuit, trace.time)).max() < 0.01


def test_the_bus_grows_with_the_square_of_n():
    assert (
        len(hw.build(hw.Assignment.random(40), hw.Hardware(wiring="bus")).resistors) < 7.2 * 40**2
    )


@pytest.mark.parametrize(
    "problem", [hw.TSP.random(5), hw.Allocation.random(6, system=FIVE)], ids=["tsp", "allocation"]
)
def test_op_amps_solve_the_other_problems(problem):
    assert solve(problem, hardware=hw.Hardware(amplifier="opamp", wiring="bus")).valid


@pytest.mark.parametrize("series", ["E24", "E96"])
def test_every_resistor_is_of_the_series_and_in_the_range(series):
    hardware = hw.Hardware(
        amplifier="opamp", series=series, min_resistance="2k", max_resistance="10M"
    )
    stock = np.array(list(eseries.erange(eseries.ESeries[series], 2e3, 10e6)))
    assert np.isin(hw.build(figure6(), hardware).resistors.value, stock).all()


def test_the_reset_and_not_the_power_up_state_decides_the_start():
    circuit = hw.build(SMALL, hw.Hardware(amplifier="opamp", neuron="integrator"))
    at_release = []
    for board in (circuit, hw.inject(circuit, hw.Lost("reset"))):
        trace = hw.simulate(board)
        at_release.append(np.abs(trace.outputs[trace.time < circuit.release][-1] - 0.5).max())
    assert at_release[0] < 0.03
    assert at_release[1] > 0.3
