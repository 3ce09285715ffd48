"""Probed currents against ngspice's own, to 1% of each waveform's peak."""

from dataclasses import replace

import numpy as np
import pytest
from sensing import sensed
from support import ROOT, network, public, simulate

import hopwire as hw

PROBLEM = hw.Assignment(np.array([[3.0, 7, 5], [6, 2, 8], [4, 9, 1]]))
BOARD = {"wiring": "bus", "amplifier": "TL074"}
INPUTS = {"inputs": {"bits": 8}}
ABSTOL = 1e-9
"""ngspice does not resolve less than this many amperes on a board of real parts."""


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def built(hardware, faults="", problem=PROBLEM):
    circuit = hw.build(problem, hw.Hardware(**hardware))
    return hw.inject(circuit, *map(hw.parse_fault, faults.split()))


def errors(trace, reference, amps, since):
    """The largest error of each current from a time on, as a share of its peak."""
    rows = (since <= trace.time) & (trace.time <= reference.time[-1])
    found = {}
    for name, unit, values in hw.probe(trace, ["*"]):
        if unit == "A" and name in amps:
            expected = np.interp(trace.time[rows], reference.time, amps[name])
            miss = np.abs(values[rows] - expected).max() - ABSTOL
            found[name] = miss / max(np.abs(expected).max(), ABSTOL)
    return found


def assert_agree(trace, reference, amps, since, letters):
    found = errors(trace, reference, amps, since)
    assert {name[0] for name in found} == set(letters)
    assert {name: error for name, error in found.items() if error > 0.01} == {}


@pytest.mark.parametrize(
    ("hardware", "faults", "letters"),
    [
        ({}, "", "RCUV"),
        ({**BOARD, **INPUTS}, "", "RCUVSD"),
        slow({"wiring": "bus"}, "short:R31", "RCUV"),
        slow(INPUTS, "stuck-high:2,3", "RCUV"),
        slow({**BOARD, "neuron": "integrator"}, "", "RCUVSD"),
        slow({**BOARD, "stray": "5pF"}, "open:D12", "RCUVSD"),
        slow({**BOARD, **INPUTS}, "short:R25 stuck-high:2,3", "RCUVSD"),
        slow({**BOARD, "amplifier": "LM324"}, "", "RCUVSD"),
    ],
)
def test_in_ngspice(hardware, faults, letters):
    reference, amps = sensed(simulate(built(hardware, faults)))
    # In its first steps ngspice charges every capacitor that starts empty at once.
    assert_agree(reference, reference, amps, reference.time[2], letters)


@pytest.mark.parametrize(
    ("hardware", "faults", "letters"),
    [
        ({}, "", "RCUV"),
        slow({"wiring": "bus"}, "short:R31", "RCUV"),
        slow({**BOARD, **INPUTS}, "", "RCUVSD"),
        slow({**BOARD, "neuron": "integrator"}, "", "RCUVSD"),
        slow({**BOARD, **INPUTS}, "short:R25 stuck-high:2,3", "RCUVSD"),
    ],
)
@pytest.mark.parametrize("fine", [False, slow(True)])
def test_in_the_fast_engine(hardware, faults, letters, fine):
    circuit = built(hardware, faults)
    trace = hw.simulate(circuit, engine="fast", fine=fine)
    assert (trace.engine, trace.is_coarse) == ("fast", not fine)
    reference, amps = sensed(trace, until=circuit.release + 8 * circuit.time_constant)
    assert_agree(trace, reference, amps, max(1.001 * circuit.release, reference.time[2]), letters)


def test_an_ordinary_fast_run_refuses_the_currents_of_a_run_that_ends_otherwise():
    trace = hw.simulate(built({}), engine="fast")
    other = hw.simulate(built({}, "stuck-high:1,1 stuck-high:1,2"), engine="fast")
    with pytest.raises(hw.InputError, match="fine=True"):
        replace(trace, volts=other.volts, time=other.time).current("R1")


def test_a_cycles_currents_begin_where_the_cycle_before_it_ended():
    board, problems = built({**INPUTS, "reset": True}), [PROBLEM, hw.Assignment.random(3, 7)]
    fast, judge = (
        hw.run_cycles(board, problems, 200e-6, engine=engine).cycles[1].trace
        for engine in ("fast", "ngspice")
    )
    for part in ("R1", "R2", "R20"):
        expected = np.interp(fast.time, judge.time, judge.current(part))
        away_from_edges = (fast.time > 0.01 * board.release) & (fast.time < board.release)
        away_from_edges |= fast.time > 1.5 * board.release
        miss = np.abs(fast.current(part) - expected)[away_from_edges].max()
        assert miss < 0.02 * np.abs(expected).max()


@pytest.mark.parametrize("engine", ["ngspice", "fast"])
@pytest.mark.parametrize(
    ("hardware", "letters"), [({}, "RUV"), slow({"amplifier": "TL074"}, "RUVD")]
)
def test_in_a_network(engine, hardware, letters):
    trace = simulate(built(hardware, problem=network()), engine=engine)
    assert_agree(trace, *sensed(trace), since=1, letters=letters)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["neuron", "op-amp"])
def test_with_an_imported_model(model):
    if model == "neuron":
        circuit = built({"neuron": {"model": ROOT / "spice_models" / "cmos-neuron.lib"}})
    else:
        circuit = built({"wiring": "bus", "amplifier": {"model": public("opamps/tl074.mod")}})
    reference, amps = sensed(simulate(circuit))
    since = max(1.001 * circuit.release, reference.time[2])
    assert_agree(reference, reference, amps, since, "RCUVS" if model == "neuron" else "RCUVSD")


def test_a_converter_gives_what_its_node_takes():
    trace = simulate(built(INPUTS))
    resistors, node = trace.circuit.resistors, trace.circuit.converters.node[4]
    loads = np.flatnonzero(resistors.b == node)
    taken = (trace.volts[:, [node]] - trace.volts[:, resistors.a[loads]]) / resistors.value[loads]
    assert np.abs(taken).max() > 1e-7
    assert trace.current("a5") == pytest.approx(taken.sum(axis=1), abs=1e-12)


def test_a_shorted_capacitor_carries_the_current_of_its_short():
    trace = simulate(built({}, "short:C1=1k"))
    assert abs(trace["u1_1"][-1]) > 1e-4
    assert trace.current("C1")[-1] == pytest.approx(trace["u1_1"][-1] / 1e3, rel=1e-3)
