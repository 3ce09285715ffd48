"""What every engine must do.

The fast engine leaves what it cannot solve to ngspice, which would pass every test here in its
place. So `solve` and `simulate` check which engine ran, and which compiled `solver`.
"""

import numpy as np
import pytest
from support import (
    FIGURE6_COSTS,
    FIGURE6_STUCK,
    equation_2,
    figure6,
    preset,
    public,
    simulate,
    solve,
)

import hopwire as hw

pytestmark = pytest.mark.parametrize("engine", ["ngspice", "fast"])

FIVE = hw.Processors(processors=5, failed=[2])


@pytest.mark.parametrize("row", [None, 2])
def test_figure_6(row, engine):
    faults = [hw.StuckHigh(*cell) for cell in FIGURE6_STUCK]
    verdicts = [
        solve(figure6(), *faults[:count], tuning=preset(row), engine=engine, solver="explicit")
        for count in range(6)
    ]
    assert [verdict.cost for verdict in verdicts] == FIGURE6_COSTS
    assert [verdict.conditional_quality for verdict in verdicts] == [1] * 6


@pytest.mark.parametrize(
    ("problem", "row"),
    [
        *[(hw.Assignment.random(6), row) for row in (None, 1, 2, 3)],
        *[(hw.TSP.random(6), row) for row in (None, 1, 2, 3)],
        *[(hw.Allocation.random(8, system=FIVE), row) for row in (None, 1)],
        (hw.Assignment(np.ones((5, 5))), None),
    ],
    ids=lambda value: getattr(value, "kind", None),
)
def test_waveforms_follow_equation_2_within_1_percent(problem, row, engine):
    circuit = hw.build(problem, tuning=preset(row))
    trace = simulate(circuit, engine=engine, solver="explicit")
    assert np.abs(trace.outputs - equation_2(circuit, trace.time)).max() < 0.01
    assert np.ptp(trace.outputs[-1]) > 0.5


@pytest.mark.parametrize(
    "costs",
    [np.ones((8, 8)), np.eye(8), np.tile(np.arange(8), (8, 1)), np.indices((8, 8)).sum(0) % 2],
    ids=["equal", "diagonal", "equal rows", "chequered"],
)
@pytest.mark.parametrize("kind", [hw.Assignment, hw.TSP])
def test_ties_are_broken(kind, costs, engine):
    assert solve(kind(costs), engine=engine, solver="explicit").quality == 1


def test_a_failed_processors_switch_overrides_a_stuck_neuron(engine):
    verdict = solve(
        hw.Allocation.random(6, system=FIVE), hw.StuckHigh(2, 3), engine=engine, solver="explicit"
    )
    assert verdict.valid
    assert not any("2" in hosts for hosts in verdict.solution.values())


def test_an_asymmetric_tour_goes_the_cheap_way_round(engine):
    d = 10 - 9 * np.roll(np.eye(6), 1, axis=1)
    assert solve(hw.TSP(d), engine=engine, solver="explicit").cost == 6


@pytest.mark.slow
def test_a_public_tour(engine):
    verdict = solve(hw.TSP.read(public("problems/burma14.tsp")), engine=engine, solver="explicit")
    assert sorted(map(int, verdict.solution)) == list(range(1, 15))
    assert verdict.optimum == 3323 <= verdict.cost


@pytest.mark.parametrize("amplifier", ["ideal", "opamp"])
@pytest.mark.parametrize("wiring", ["crossbar", "bus"])
@pytest.mark.parametrize("neuron", ["passive", "integrator"])
def test_figure_6_on_every_circuit(neuron, wiring, amplifier, engine):
    hardware = hw.Hardware(neuron=neuron, wiring=wiring, amplifier=amplifier)
    solver = "explicit" if amplifier == "ideal" or wiring == "bus" else "implicit"
    for faults, cost in (([], 165), ([hw.StuckHigh(2, 6)], 185)):
        verdict = solve(figure6(), *faults, hardware=hardware, engine=engine, solver=solver)
        assert verdict.cost == cost


@pytest.mark.parametrize(("deadline", "status"), [("2us", "moving"), ("1ms", "settled")])
def test_deadline(deadline, status, engine):
    settings = hw.Simulation(deadline=deadline)
    trace = simulate(hw.build(figure6()), settings, engine, "explicit")
    verdict = hw.evaluate(figure6(), trace)
    assert trace.time[-1] == pytest.approx(settings.deadline)
    assert (verdict.status, verdict.valid) == (status, status == "settled")


def test_a_loop_that_is_too_fast_for_its_op_amps_oscillates(engine):
    hardware = hw.Hardware(amplifier="opamp", wiring="bus", time_constant="1us")
    verdict = solve(hw.Assignment.random(3), hardware=hardware, engine=engine, solver="implicit")
    assert verdict.status == "oscillating"


def test_a_slow_circuit_gets_a_longer_run(engine):
    circuit = hw.build(hw.Assignment.random(3))
    slow = circuit.with_parts(circuit.capacitors.changed(value=circuit.capacitors.value * 40))
    trace = simulate(slow, engine=engine, solver="explicit")
    assert (trace.status, trace.engine) == ("settled", engine)
    assert trace.time[-1] > 2 * trace.attempts[0].stop


@pytest.mark.parametrize("noise", [1e-6, 1e-2])
def test_the_solver_follows_any_start_noise(noise, engine):
    circuit = hw.build(hw.TSP.random(5), tuning=preset(3))
    trace = simulate(circuit, hw.Simulation(start_noise=noise), engine, "explicit")
    assert (
        0.8 * noise < np.abs(equation_2(trace.circuit, np.array([0, 1e-12]))[0] - 0.5).max() < noise
    )
    assert np.abs(trace.outputs - equation_2(trace.circuit, trace.time)).max() < 0.01
