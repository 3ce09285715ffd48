import numpy as np
import pytest
from support import equation_2, figure6, preset

import hopwire as hw
from hopwire.circuits.parts import Role
from hopwire.draws import Draws
from hopwire.faults.kinds import parse_fault
from hopwire.faults.sampling import with_tolerance

CIRCUIT = hw.build(figure6())


def test_an_open_takes_away_one_directed_weight_and_its_loading():
    circuit = hw.build(hw.Assignment.random(3), tuning=preset(1))
    resistors = circuit.resistors
    trace = hw.simulate(hw.inject(circuit, hw.Open("R1")))
    T, leak = circuit.energy.T.toarray(), np.ones(9)
    T[0, 1] = 0
    leak[0] -= 1 / resistors.value[0] / np.sum(1 / resistors.value[resistors.neuron == 0])
    assert np.abs(trace.outputs - equation_2(circuit, trace.time, T, leak)).max() < 2e-3
    assert np.abs(trace.outputs - equation_2(circuit, trace.time, T)).max() > 4e-3


def test_a_short_ties_the_node_to_its_driver():
    bias = CIRCUIT.resistors.designator(CIRCUIT.resistors.rows(Role.BIAS)[0])
    trace = hw.simulate(hw.inject(CIRCUIT, hw.Short(bias)))
    assert trace.states[-1, 0] == pytest.approx(CIRCUIT.v_ref, rel=0.01)


def test_stuck_outputs_are_held_and_the_rest_work_round_them():
    trace = hw.simulate(hw.inject(CIRCUIT, hw.StuckHigh(1, 1), hw.StuckLow(6, 4)))
    assert (trace.outputs[:, 0] == 1).all()
    assert (trace.outputs[:, 5 * 7 + 3] == 0).all()
    verdict = hw.evaluate(figure6(), trace)
    assert verdict.conditional_quality == 1 > verdict.quality


@pytest.mark.parametrize("name", ["open:R12", "short:R3=100", "stuck-high:2,6", "stuck-low:7,1"])
def test_names_read_back(name):
    assert str(parse_fault(name)) == name


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["open:R736"], "use R1 to R735"),
        (["open:R0"], "no such resistor"),
        (["open:C1x"], "no such"),
        (["stuck-high:0,1"], "rows are 1 to 7"),
        (["stuck-hi:1,1"], "did you mean 'stuck-high'"),
        (["stuck-low:R1"], "write it like stuck-low:2,6"),
        (["short:R1=0"], "cannot be simulated"),
        (["stuck-high:1,1", "stuck-low:1,1"], "already has stuck-high:1,1"),
    ],
)
def test_bad_faults(names, message):
    with pytest.raises(hw.InputError, match=message):
        hw.inject(CIRCUIT, *map(parse_fault, names))


def draw(count, trial=0, **keys):
    return hw.RandomFaults(counts=[count], **keys).draw(CIRCUIT, count, Draws(1, trial))


def test_k_faults_are_the_first_k_of_one_sequence():
    assert draw(20, kind="open")[:5] == draw(5, kind="open") != draw(5, trial=1, kind="open")
    high, low = draw(5, kind="stuck-high"), draw(5, kind="stuck-low")
    assert [(f.row, f.column) for f in high] == [(f.row, f.column) for f in low]


@pytest.mark.parametrize(("on", "role"), [(None, Role.CONNECTION), ("leak", Role.LEAK)])
def test_populations(on, role):
    rows = [int(fault.part[1:]) - 1 for fault in draw(40, kind="short", on=on)]
    assert set(CIRCUIT.resistors.role[rows]) == {role}


def test_only_the_papers_placement_avoids_shared_lines():
    def clash(faults):
        return len({f.row for f in faults}) < 3 or len({f.column for f in faults}) < 3

    trials = range(1000)
    assert not any(clash(draw(3, t, kind="stuck-high", placement="paper")) for t in trials)
    anywhere = np.mean([clash(draw(3, t, kind="stuck-high")) for t in trials])
    assert anywhere == pytest.approx(1 - 36 / 48 * 25 / 47, abs=0.05)


def test_tolerance_is_uniform_within_its_limits():
    error = with_tolerance(CIRCUIT, 0.01, Draws()).resistors.value / CIRCUIT.resistors.value - 1
    assert 0.0098 < np.abs(error).max() < 0.01
    assert error.std() == pytest.approx(0.01 / np.sqrt(3), rel=0.06)
