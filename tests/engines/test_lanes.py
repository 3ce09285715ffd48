"""Numbers that have a lane for each board, and the promise that lanes do not affect each other."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rigs import CASES, FULL_SCALE, TAU, rig_with

import hopwire as hw
from hopwire.devices.arithmetic import exp, log
from hopwire.devices.capacitor import Capacitors
from hopwire.engines.fast import solvers
from hopwire.engines.fast.lane_arrays import across
from hopwire.engines.fast.lanes import EIGHT_SINGLES, FOUR_DOUBLES, ONE_DOUBLE, in_lane, zero_of
from hopwire.engines.solve import solve_batch
from hopwire.jit import compiled
from hopwire.netlist.analysis import Transient
from hopwire.netlist.stimulus import Stimulus


@compiled
def exp_and_log(x, found, width):
    for first in range(0, len(x), len(width)):
        numbers = across(x[first:], zero_of(width))
        for lane in range(len(width)):
            found[0, first + lane] = in_lane(exp(numbers), lane)
            found[1, first + lane] = in_lane(log(abs(numbers)), lane)


def test_exp_and_log_are_right_in_every_width_and_alike_in_doubles():
    x = np.random.default_rng(0).uniform(-50, 50, 4000).astype(np.float32).astype(float)
    one, four, eight = found = np.empty((3, 2, len(x)))
    for width, results in zip((ONE_DOUBLE, FOUR_DOUBLES, EIGHT_SINGLES), found, strict=True):
        exp_and_log(x, results, width)
    assert np.array_equal(one, four)
    for (powers, logarithms), within in ((one, 1e-9), (eight, 5e-6)):
        assert powers == pytest.approx(np.exp(x), rel=within, abs=0)
        assert logarithms == pytest.approx(np.log(np.abs(x)), abs=within)


def figures(endings, board):
    columns = endings.volts, endings.settling_time, endings.joules, *endings.loads
    return endings.runs[board], [column[board].tobytes() for column in columns]


@given(st.lists(st.sampled_from(CASES), min_size=1, max_size=5), st.integers(0, 10**6))
@settings(max_examples=25)
def test_a_board_of_any_devices_ends_in_a_batch_as_it_does_alone(cases, seed):
    rig, boards = rig_with(cases, seed), 11
    netlist, resistors = rig.netlist, rig.netlist.resistors
    scale = rig.random.uniform(0.5, 2, (boards, len(resistors)))
    netlist = netlist.with_parts(resistors.changed(value=resistors.value * scale))
    stimulus = Stimulus(
        pulses=rig.pulses, initial={Capacitors: rig.random.normal(size=(boards, 3))}
    )
    analysis = Transient(
        outputs=np.array(rig.states),
        full_scale=FULL_SCALE,
        stops=(120 * TAU,),
        fastest_response=TAU / 100,
        resolution=0.1,
    )
    together = solve_batch(netlist, stimulus, analysis, "fast", boards)
    assert {(run.engine, run.status) for run in together.runs} == {("fast", "settled")}
    for board in (0, 5, 10):
        alone = solve_batch(netlist.board(board), stimulus.board(board), analysis, "fast", 1)
        assert figures(alone, 0) == figures(together, board)


def test_the_implicit_solver_gives_the_same_bits_in_one_lane_as_in_four(monkeypatch):
    circuit = hw.build(hw.Assignment.random(4), hw.Hardware(amplifier="TL074", stray="1pF"))
    real_solve, widths, traces = solvers.implicit.solve, [], []

    def noting_the_width(*arguments):
        widths.append(arguments[-1])
        return real_solve(*arguments)

    monkeypatch.setattr(solvers.implicit, "solve", noting_the_width)
    monkeypatch.setattr(solvers, "_MOST_RESISTORS_IN_SINGLES", 0)
    for most in (0, 10**9):
        monkeypatch.setattr(solvers, "_MOST_ENTRIES_IN_IDLE_LANES", most)
        traces.append(hw.simulate(circuit, engine="fast"))
    assert widths == [ONE_DOUBLE, FOUR_DOUBLES]
    assert np.array_equal(traces[0].volts, traces[1].volts)
