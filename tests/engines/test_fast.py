"""The fast engine against ngspice."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, equation_2, figure6, random_faults, simulate, solver_of

import hopwire as hw
from hopwire.devices.failures import OPEN_OHMS
from hopwire.devices.roles import Role, Signal
from hopwire.engines.fast import implicit, patience, solvers, transient
from hopwire.engines.fast.goal import FIRST_NODE, UNSETTLED
from hopwire.engines.solve import solve_batch
from hopwire.netlist.settling import transient_status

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
    circuit = hw.inject(board, *random_faults(board, count, draws))
    fast, judge = (hw.evaluate(problem, simulate(circuit, engine=e)) for e in ("fast", "ngspice"))
    assert fast.cost == judge.cost
    if fast.valid:
        assert fast.outputs == pytest.approx(judge.outputs, abs=2e-3)
        assert fast.power == pytest.approx(judge.power, rel=0.01)
        assert fast.overcurrent == judge.overcurrent


@pytest.mark.parametrize(
    ("keys", "fault", "solver"),
    [
        ({"amplifier": "opamp", "neuron": "integrator"}, "open:R3", "implicit"),
        ({"amplifier": "opamp", "wiring": "bus"}, "upset-high:1,1", "implicit"),
        ({"neuron": "integrator", "wiring": "bus"}, "offset:vbus1", "explicit"),
        ({"reset": True}, "bridge:1,1+2,2=1k", "implicit"),
    ],
)
def test_waveforms_follow_ngspices(keys, fault, solver):
    circuit = hw.inject(
        hw.build(hw.Assignment.random(3), hw.Hardware(**keys)), hw.parse_fault(fault)
    )
    fast, judge = (simulate(circuit, engine=name, solver=solver) for name in ("fast", "ngspice"))
    times = circuit.release + circuit.time_constant * np.geomspace(0.01, 50, 40)
    ours, theirs = ([np.interp(times, t.time, wave) for wave in t.outputs.T] for t in (fast, judge))
    assert np.abs(np.subtract(ours, theirs)).max() < 0.02


@pytest.mark.parametrize("solver", ["explicit", "implicit"])
def test_the_error_follows_the_tolerance(monkeypatch, solver):
    circuit, errors = hw.build(hw.Assignment.random(4)), []
    if solver == "implicit":
        monkeypatch.setattr(solvers, "signal_flow", lambda *_: None)
    for tolerance in (1e-2, 1e-5):
        monkeypatch.setitem(solvers.TOLERANCES, solver, tolerance)
        trace = simulate(circuit, engine="fast", solver=solver)
        errors.append(np.abs(trace.outputs - equation_2(circuit, trace.time)).max())
    assert errors[1] < errors[0] / 20 < 1e-3  # second order promises 100


def test_what_it_cannot_solve_goes_to_ngspice(monkeypatch):
    for limit in ("_FIRST_STEP_LIMIT", "_STEP_LIMIT"):
        monkeypatch.setattr(patience, limit, 5)
    trace = hw.simulate(hw.build(figure6()), engine="fast")
    assert [attempt.options for attempt in trace.attempts] == [
        "explicit",
        "implicit",  # in single precision
        "implicit",
        "trapezoidal",
    ]
    assert (trace.engine, hw.evaluate(figure6(), trace).cost) == ("ngspice", 165)


def test_a_users_own_neuron_is_refused_by_name(hopwire):
    for verb in (["simulate"], ["campaign", "-o", "r"]):
        outcome = hopwire(*verb, ROOT / "circuits" / "cmos-neuron.toml", "--engine=fast")
        assert (outcome.code, "cannot run the model cmos_neuron" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("swing", "solver", "status"), [(0.03, "ngspice", "settled"), (0.3, "implicit", "oscillating")]
)
def test_a_small_oscillation_may_be_the_solvers_own_and_is_left_to_ngspice(
    monkeypatch, swing, solver, status
):
    circuit = hw.build(hw.Assignment.random(3), hw.Hardware(amplifier="opamp"))
    real_solve = implicit.solve

    def chatter(*arguments):
        """Solve the circuit, which settles, and add a ripple to one output."""
        (record,) = real_solve(*arguments)
        time = np.linspace(0, record[-1, 0], 2001)
        record = np.column_stack([np.interp(time, record[:, 0], wave) for wave in record.T])
        ripple = swing / 2 * np.sin(200 * time / time[-1])
        record[:, FIRST_NODE + circuit.outputs[0]] += circuit.v_ref * ripple
        arguments[4].code[0] = UNSETTLED
        return [record]

    simulate(circuit, engine="fast", solver="implicit")
    monkeypatch.setattr(implicit, "solve", chatter)
    trace = hw.simulate(circuit, engine="fast")
    assert (solver_of(trace), trace.status) == (solver, status)


@pytest.mark.parametrize(("amplifier", "solver"), [("ideal", "explicit"), ("opamp", "implicit")])
def test_a_batch_of_boards_settles_in_compiled_code(amplifier, solver, monkeypatch):
    circuit = hw.build(hw.Assignment.random(3), hw.Hardware(amplifier=amplifier))
    boards = hw.Campaign(tolerance="1%").varied(circuit, hw.Draws(0, np.arange(8)[:, None]))
    with monkeypatch.context() as patch:
        patch.delattr(transient, "solve")  # which takes one board at a time
        analysis = boards.analysis(hw.Simulation())
        endings = solve_batch(boards.netlist, boards.stimulus, analysis, "fast", 8)
    assert [(run.status, run.attempts[0].options) for run in endings.runs] == [
        ("settled", solver)
    ] * 8


@pytest.mark.slow
def test_a_steady_oscillation_is_recognised_early():
    hardware = hw.Hardware(amplifier="TL074", neuron="integrator", wiring="bus")
    board = hw.build(hw.Assignment([[1, 5, 9], [8, 2, 6], [7, 9, 3]]), hardware)
    resistors = board.resistors
    is_its_feedback = (resistors.role == Role.GAIN) & (resistors.signal == Signal.FEEDBACK)
    (row,) = np.flatnonzero(is_its_feedback & (resistors.neuron == 0))
    circuit = hw.inject(board, hw.Open(resistors.designator(row)))
    trace = simulate(circuit, engine="fast")
    assert trace.status == simulate(circuit).status == "oscillating"
    assert len(trace.time) < 15_000


@pytest.mark.slow
def test_a_start_that_rings_for_thousands_of_steps_is_not_taken_for_an_oscillation():
    hardware = hw.Hardware(amplifier="MCP6004", supply=2.5, wiring="bus", time_constant="90us")
    circuit = hw.build(hw.TSP.random(5), hardware)
    trace = simulate(circuit, engine="fast")
    early = trace.time[:4001], trace.volts[:4001]
    assert transient_status(circuit.analysis(trace.settings), *early) == "oscillating"
    assert trace.status == "settled"


def test_a_stage_without_its_feedback_oscillates_alone_and_in_a_batch():
    """ngspice takes 10,000 steps to see this, and the usual tolerance would damp it."""
    circuit = hw.build(hw.Assignment.random(3, 1), hw.Hardware(amplifier="opamp", wiring="bus"))
    resistors = circuit.resistors
    (feedback,) = np.flatnonzero((resistors.signal == Signal.FEEDBACK) & (resistors.neuron == 0))
    values = np.array([[resistors.value[feedback]], [OPEN_OHMS]])
    boards = circuit.with_parts(resistors.changed([feedback], value=values))
    analysis = circuit.analysis(hw.Simulation())
    endings = solve_batch(boards.netlist, boards.stimulus, analysis, "fast", boards=2)
    assert [(run.engine, run.status) for run in endings.runs] == [
        ("fast", "settled"),
        ("fast", "oscillating"),
    ]
