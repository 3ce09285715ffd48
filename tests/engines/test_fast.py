"""The fast engine against ngspice."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, equation_2, figure6

import hopwire as hw
from hopwire.campaigns.audit import flips
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.trial import Bench
from hopwire.engines.fast import engine

HARDWARE = st.builds(
    hw.Hardware,
    neuron=st.sampled_from(["passive", "integrator"]),
    wiring=st.sampled_from(["crossbar", "bus"]),
    amplifier=st.sampled_from(["ideal", "opamp"]),
)
SEEDS = st.integers(0, 10**6)


@given(HARDWARE, SEEDS, st.integers(0, 3))
@settings(max_examples=50)
def test_random_boards_with_random_faults_end_alike(hardware, seed, count):
    problem, draws = hw.Assignment.random(3, seed), hw.Draws(seed)
    board = hw.Campaign(tolerance="2%").varied(hw.build(problem, hardware), draws)
    universe = hw.Universe.of_rates(board, {})
    circuit = hw.inject(board, *map(universe.fault, universe.first(3, draws)[0, :count]))
    fast, judge = (
        hw.evaluate(problem, hw.simulate(circuit, engine=e)) for e in ("fast", "ngspice")
    )
    assert fast.cost == judge.cost or flips(circuit, hw.Simulation(), fast.cost, judge.cost)
    if fast.valid and fast.cost == judge.cost:
        assert fast.outputs == pytest.approx(judge.outputs, abs=2e-3)
        assert fast.power == pytest.approx(judge.power, rel=0.01)
        assert fast.overcurrent == judge.overcurrent


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"amplifier": "opamp", "neuron": "integrator"}, "open:R3"),
        ({"amplifier": "opamp", "wiring": "bus"}, "upset-high:1,1"),
        ({"neuron": "integrator", "wiring": "bus"}, "offset:vbus1"),
        ({"reset": True}, "bridge:1,1+2,2=1k"),
    ],
)
def test_waveforms_follow_ngspices(keys, fault):
    circuit = hw.inject(
        hw.build(hw.Assignment.random(3), hw.Hardware(**keys)), hw.parse_fault(fault)
    )
    fast, judge = (hw.simulate(circuit, engine=name) for name in ("fast", "ngspice"))
    times = circuit.release + circuit.time_constant * np.geomspace(0.01, 50, 40)
    ours, theirs = ([np.interp(times, t.time, wave) for wave in t.outputs.T] for t in (fast, judge))
    assert fast.engine == "fast"
    assert np.abs(np.subtract(ours, theirs)).max() < 0.02


@pytest.mark.parametrize("solver", ["explicit", "implicit"])
def test_the_error_follows_the_tolerance(monkeypatch, solver):
    circuit, errors = hw.build(hw.Assignment.random(4)), []
    if solver == "implicit":
        monkeypatch.setattr(engine, "signal_flow", lambda _: None)
    for tolerance in (1e-2, 1e-5):
        monkeypatch.setattr(engine, "TOLERANCE", tolerance)
        trace = hw.simulate(circuit, engine="fast")
        errors.append(np.abs(trace.outputs - equation_2(circuit, trace.time)).max())
    assert trace.attempts[0].options == solver
    assert errors[1] < errors[0] / 20 < 1e-3  # second order promises 100


def test_what_it_cannot_solve_goes_to_ngspice(monkeypatch):
    for limit in ("_PATIENCE", "_MAX_STEPS"):
        monkeypatch.setattr(engine, limit, 5)
    trace = hw.simulate(hw.build(figure6()), engine="fast")
    assert [attempt.options for attempt in trace.attempts] == [
        "explicit",
        "implicit",
        "trapezoidal",
    ]
    assert (trace.engine, hw.evaluate(figure6(), trace).cost) == ("ngspice", 165)


def test_a_vendor_model_is_refused_by_name(hopwire):
    for verb in (["simulate"], ["campaign", "-o", "r"]):
        outcome = hopwire(*verb, ROOT / "circuits" / "cmos-neuron.toml", "--engine=fast")
        assert (outcome.code, "cannot run the model cmos_neuron" in outcome.err) == (2, True)


def test_the_solvers_chatter_at_a_knee_is_not_called_an_oscillation():
    instances = hw.Instances(partial(hw.Assignment.random, 7, 1), 1000)
    campaign = hw.Campaign(trials=1000, tolerance="0.1%")
    study = hw.Study(instances, hw.Hardware(amplifier="opamp"), campaign=campaign)
    board = Bench(tasks(study)).circuits(779)[1]
    assert hw.simulate(board, engine="fast").status == "settled"
