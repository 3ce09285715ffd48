"""Real op-amps as static stages: they match the full equations, or the solver declines them."""

import numpy as np
import pytest
from support import simulate, solver_of

import hopwire as hw
from hopwire.devices.roles import Role, Signal
from hopwire.engines.fast import implicit, transient
from hopwire.simulation.trace import Trace

PROBLEM = hw.Assignment.random(6, 1)


def board(neuron="integrator", **keys):
    hardware = hw.Hardware(amplifier="TL074", wiring="bus", neuron=neuron, **keys)
    return hw.Campaign(tolerance="1%").varied(hw.build(PROBLEM, hardware), hw.Draws(3))


def in_full(circuit):
    settings = hw.Simulation()
    netlist, stimulus, analysis = circuit.netlist, circuit.stimulus, circuit.analysis(settings)
    trace = Trace.of(transient.solve(netlist, stimulus, analysis, [], fine=True), circuit, settings)
    assert solver_of(trace) == "implicit"
    return trace


def assert_alike(circuit, volts=0.01):
    static, full = simulate(circuit, engine="fast", solver="explicit"), in_full(circuit)
    nodes = np.append(circuit.outputs, circuit.states)
    assert static.volts[-1, nodes] == pytest.approx(full.volts[-1, nodes], abs=volts)
    ours, theirs = (hw.evaluate(PROBLEM, trace) for trace in (static, full))
    assert (ours.status, ours.cost) == (theirs.status, theirs.cost)
    assert ours.power == pytest.approx(theirs.power, rel=2e-3)
    return static, full


@pytest.mark.parametrize(
    ("neuron", "keys"),
    [("passive", {}), ("integrator", {}), ("integrator", {"inputs": {"bits": 8}})],
)
def test_every_node_of_a_healthy_board(neuron, keys):
    circuit = board(neuron, **keys)
    static, full = assert_alike(circuit, volts=1e-3)
    assert static.volts[-1] == pytest.approx(full.volts[-1], abs=2e-3)
    times = circuit.release + circuit.time_constant * np.geomspace(0.1, 50, 40)
    ours, theirs = ([np.interp(times, t.time, v) for v in t.outputs.T] for t in (static, full))
    assert np.abs(np.subtract(ours, theirs)).max() < 0.02


@pytest.mark.parametrize("neuron", ["passive", "integrator"])
@pytest.mark.parametrize(
    "fault",
    [
        "stuck-high:2,3",
        "stuck-low:2,3",
        "package:U3",
        "offset:vbus1",
        "open:S1A",
    ],
)
def test_outputs_that_are_stuck_and_stages_that_clip(neuron, fault):
    assert_alike(hw.inject(board(neuron), hw.parse_fault(fault)))


def test_an_integrator_that_is_stuck_lets_its_summing_node_move():
    static, _ = assert_alike(hw.inject(board(), hw.parse_fault("stuck-high:u2_2")))
    assert abs(static["s2_2"][-1]) > 0.1


@pytest.mark.parametrize("neuron", ["passive", "integrator"])
def test_the_leakage_of_hot_diodes_and_switches(neuron):
    cool = simulate(board(neuron), engine="fast")
    hot, _ = assert_alike(hw.at_corner(board(neuron), hw.Corner(temperature=85)), volts=2e-3)
    assert np.abs(hot.states[-1] - cool.states[-1]).max() > 2e-3


def with_feedback_open(circuit):
    resistors = circuit.resistors
    is_feedback = (resistors.role == Role.GAIN) & (resistors.signal == Signal.FEEDBACK)
    return hw.inject(circuit, hw.Open(resistors.designator(np.flatnonzero(is_feedback)[0])))


@pytest.mark.parametrize(
    "broken",
    [
        lambda circuit: circuit.with_time_constant(circuit.time_constant / 4),
        lambda circuit: hw.inject(circuit, hw.Lost("vcc")),
        lambda circuit: hw.inject(circuit, hw.Open("D1")),
        lambda circuit: hw.inject(circuit, hw.Short("R80", value=150)),
        lambda circuit: hw.inject(circuit, hw.Open("C1")),
        lambda circuit: hw.inject(circuit, hw.StuckHigh("vbus2")),
        with_feedback_open,
    ],
    ids=[
        "quick loops",
        "no supply",
        "open diode",
        "heavy load",
        "no capacitor",
        "stuck summer",
        "no feedback",
    ],
)
def test_a_board_whose_amplifiers_are_not_static_gets_the_full_equations(broken):
    circuit = broken(board())
    analysis = circuit.analysis(hw.Simulation())
    solved = transient.solve(circuit.netlist, circuit.stimulus, analysis, [])
    assert {attempt.options for attempt in solved.attempts} == {"implicit"}


@pytest.mark.slow
@pytest.mark.parametrize("neuron", ["passive", "integrator"])
def test_no_time_constant_that_counts_as_static_lets_the_full_equations_oscillate(neuron):
    circuit, seen = board(neuron), set()
    for share in np.geomspace(1, 1 / 1000, 13):
        retimed = circuit.with_time_constant(share * circuit.time_constant)
        solver, status = solver_of(hw.simulate(retimed, engine="fast")), in_full(retimed).status
        seen.add((solver, status))
    assert seen == {("explicit", "settled"), ("implicit", "settled"), ("implicit", "oscillating")}


def test_an_op_amp_that_has_lost_its_supply_starts_within_what_is_left():
    circuit = hw.inject(hw.build(PROBLEM, hw.Hardware(amplifier="LM324")), hw.Lost("vcc"))
    assert simulate(circuit, engine="fast", solver="implicit").status == "settled"


def test_a_fast_mode_that_rings_at_rest_takes_few_steps():
    """Opens make the loops of the last active neurons ring, which stalls explicit steps."""
    problem, tuning = hw.Assignment.random(10, 1), hw.Tuning(preset="protzel-2")
    faults = [{"kind": "open", "counts": [5]}]
    study = hw.Study(problem, tuning=tuning, campaign=hw.Campaign(trials=300, faults=faults))
    results = hw.run_campaign(study, engine="fast", audit=0, workers=1)
    assert {trial.attempts for trial in results.trials()} == {"explicit"}
    assert len(simulate(hw.build(problem, tuning=tuning), engine="fast").time) < 100


def widths_used(monkeypatch, circuit):
    """Run a circuit, and return its trace and the lanes of each call of the implicit solver."""
    seen, real = [], implicit.solve

    def noting(*arguments):
        seen.append(len(arguments[-1]))
        return real(*arguments)

    monkeypatch.setattr(implicit, "solve", noting)
    return hw.simulate(circuit, engine="fast"), seen


@pytest.mark.parametrize(
    ("fault", "widths"),
    [
        ("short:C5", [8]),
        ("stuck-low:{summer}", [8]),  # it drives every integrator against its rail
        ("short:C5=1m", [4]),  # too wide a span for single precision
        ("short:{gain}", [8, 4]),  # rest is not believed until the finer tolerance finds it too
    ],
)
def test_full_equations_are_in_single_precision_only_where_that_holds(monkeypatch, fault, widths):
    hardware = hw.Hardware(amplifier="TL074", neuron="integrator", wiring="bus", stray="1pF")
    board = hw.build(hw.Assignment.random(3), hardware)
    gain = board.resistors.designator(board.resistors.rows(Role.GAIN)[0])
    summer = board.amplifiers.designator(board.amplifiers.rows(Role.SUMMER)[0])
    circuit = hw.inject(board, hw.parse_fault(fault.format(gain=gain, summer=summer)))
    trace, seen = widths_used(monkeypatch, circuit)
    assert seen == widths
    assert trace.outputs[-1] == pytest.approx(hw.simulate(circuit).outputs[-1], abs=2e-3)
