"""What every engine must do."""

import numpy as np
import pytest
from support import FIGURE6_COSTS, FIGURE6_STUCK, equation_2, figure6, preset, public, solve

import hopwire as hw

FIVE = hw.Processors(processors=5, failed=[2])


@pytest.mark.parametrize("row", [None, 2])
def test_figure_6(row):
    faults = [hw.StuckHigh(*cell) for cell in FIGURE6_STUCK]
    verdicts = [solve(figure6(), *faults[:count], tuning=preset(row)) for count in range(6)]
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
def test_waveforms_follow_equation_2_within_1_percent(problem, row):
    circuit = hw.build(problem, tuning=preset(row))
    trace = hw.simulate(circuit)
    assert np.abs(trace.outputs - equation_2(circuit, trace.time)).max() < 0.01
    assert np.ptp(trace.outputs[-1]) > 0.5


@pytest.mark.parametrize(
    "costs",
    [np.ones((8, 8)), np.eye(8), np.tile(np.arange(8), (8, 1)), np.indices((8, 8)).sum(0) % 2],
    ids=["equal", "diagonal", "equal rows", "chequered"],
)
@pytest.mark.parametrize("kind", [hw.Assignment, hw.TSP])
def test_ties_are_broken(kind, costs):
    assert solve(kind(costs)).quality == 1


def test_a_failed_processors_switch_overrides_a_stuck_neuron():
    verdict = solve(hw.Allocation.random(6, system=FIVE), hw.StuckHigh(2, 3))
    assert verdict.valid
    assert not any("2" in hosts for hosts in verdict.solution.values())


def test_an_asymmetric_tour_goes_the_cheap_way_round():
    d = 10 - 9 * np.roll(np.eye(6), 1, axis=1)
    assert solve(hw.TSP(d)).cost == 6


def test_a_public_tour():
    verdict = solve(hw.TSP.read(public("problems/burma14.tsp")))
    assert sorted(map(int, verdict.solution)) == list(range(1, 15))
    assert verdict.optimum == 3323 <= verdict.cost
