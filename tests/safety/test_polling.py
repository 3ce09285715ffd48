"""Tests in which the host polls the comparators, and tests of other kinds of board."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support import ROOT

import hopwire as hw
from hopwire.campaigns import study as study_module
from hopwire.devices.roles import Role, Signal
from hopwire.safety.diagnosis import look_up
from hopwire.safety.dictionary import FaultDictionary
from hopwire.safety.tester import Tester as BoardTester

DESIGN = """
[problem]
kind = "assignment"
random = { size = 2 }
[hardware]
inputs = { bits = 8 }
reset = true
[campaign]
tolerance = "1%"
"""
BITS = "K1,K2,K3,K4"
COUNTS = "K1 count,K2 count,K3 count,K4 count"
LIMITS = ",".join(f"{count},{count} min,{count} max" for count in COUNTS.split(","))
REAL = {"amplifier": "TL074", "supply": "12V", "neuron": "integrator", "wiring": "bus"}
CAMPAIGN = hw.Campaign(tolerance="1%")


def polled(polls=50, interval=1e-5):
    return (
        f"vector,A1,A2,A3,A4,polls,interval,{BITS},{LIMITS}\n"
        f"1,140,128,128,140,{polls},{interval},1,0,0,1,40,1,50,0,0,50,0,0,50,40,1,50\n"
    )


@pytest.mark.parametrize("engine", ["ngspice", pytest.param("fast", marks=pytest.mark.slow)])
def test_counts_are_those_of_the_waveforms(write, engine):
    study = hw.load(write("d.toml", DESIGN))
    board = study.circuit().with_codes(np.array([140, 128, 128, 140]))
    trace = hw.simulate(board)
    interval = 2e-7
    times = board.release + interval * np.arange(1, 51)
    expected = [
        (np.interp(times, trace.time, trace[node]) > board.v_ref / 2).sum()
        for node in ("v1_1", "v1_2", "v2_1", "v2_2")
    ]
    tests = hw.read_tests(study, write("t.csv", polled(50, interval)))
    (readings,) = hw.self_test(study, tests, engine=engine).readings
    assert readings[:4].tolist() == [1, 0, 0, 1]
    assert readings[4:] == pytest.approx(expected, abs=1)
    assert 0 < expected[0] < 45


@pytest.mark.parametrize(
    ("tests", "measured", "message"),
    [
        (polled(polls=0), "", "polls is 0"),
        (polled(polls=2.5), "", "polls is 2.5"),
        (polled(interval=0), "", "interval is 0"),
        (polled().replace("interval", "time"), "", "no column 'interval'"),
        (polled(), f"vector,{BITS}\n1,1,0,0,1\n", "no column 'K1 count'"),
        (polled(), f"vector,{BITS},{COUNTS}\n1,1,0,0,1,51,0,0,40\n", "K1 count is 51"),
    ],
)
def test_bad_polls_and_counts_are_refused(hopwire, write, tests, measured, message):
    files = write("d.toml", DESIGN), write("t.csv", tests), write("m.csv", measured)
    outcome = hopwire("diagnose", *files)
    assert (outcome.code, message in outcome.err) == (2, True)


def test_selftest_builds_its_circuit_once(hopwire, write, monkeypatch):
    built = []

    def counted(*arguments, **keywords):
        built.append(arguments)
        return hw.build(*arguments, **keywords)

    monkeypatch.setattr(study_module, "build", counted)
    files = write("d.toml", DESIGN), write("t.csv", polled())
    outcome = hopwire("selftest", *files, "--fault=stuck-low:K1", "--seed=3")
    assert "1 to 50" in outcome.out
    assert len(built) == 2  # loading a design builds one too, to find its errors


@pytest.mark.slow
def test_faults_that_the_last_bits_hide_are_detected_and_named():
    hardware = hw.Hardware(**REAL, inputs={"bits": 8})
    study = hw.Study(hw.Assignment.random(3), hardware, campaign=CAMPAIGN)
    tests = hw.generate_tests(study, max_vectors=6, sample=100, boards=10).tests
    dictionary, resistors = FaultDictionary(BoardTester(study), tests), study.circuit().resistors
    sets_gain = (resistors.role == Role.GAIN) & (resistors.signal == Signal.FEEDBACK)
    (row,) = np.flatnonzero(sets_gain & (resistors.neuron == 4))

    for part in (
        resistors.designator(row),
        "C5",
    ):  # either makes the neuron oscillate when it is on
        measured = hw.self_test(study, tests, hw.Open(part), engine="fast")
        assert not measured.passed
        assert look_up(dictionary, measured.readings).suspects[0].fault == f"open:{part}"

    # Shorted inputs send an op-amp to the rail that its offset points to.
    for offset in ("5mV", "-5mV"):
        faults = map(hw.parse_fault, ("pin-short:U1.5+U1.6", f"offset:U1B={offset}"))
        found = look_up(dictionary, hw.self_test(study, tests, *faults, engine="fast").readings)
        assert "U1" in [suspect.part for suspect in found.suspects[:5]]


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--polling", "--no-polling"])
def test_an_allocation_board(hopwire, write, option):
    write("tasks.csv", "task,load\na,0.3\nb,0.2\n")
    problem = 'kind = "allocation"\nfile = "tasks.csv"\nprocessors = 2\nreplicas = 1'
    write("d.toml", DESIGN.replace('kind = "assignment"\nrandom = { size = 2 }', problem))
    options = "--vectors=4", "--sample=60", "--boards=50", option, "--json"
    made = hopwire("testgen", "d.toml", "-o", "t.csv", *options).json
    assert (made["false_alarms"], made["coverage"] > 0.8) == (0, True)
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert (len(rows), "polls" in rows[0]) == (made["vectors"], option == "--polling")
    assert hopwire("selftest", "d.toml", "t.csv", "--json").json["passed"]
    hopwire("selftest", "d.toml", "t.csv", "--fault=stuck-high:K2", "--csv=m.csv")
    found = hopwire("diagnose", "d.toml", "t.csv", "m.csv", "--json").json
    assert "K2" in [suspect["part"] for suspect in found["suspects"][:3]]


@pytest.mark.slow
def test_a_qubo_board_of_real_parts():
    problem = hw.Qubo([[-1, 2, 0], [0, -1.3, 1], [0, 0, -0.6]])
    study = hw.Study(problem, hw.Hardware(**REAL, inputs={"bits": 8}), campaign=CAMPAIGN)
    made = hw.generate_tests(study, max_vectors=4, sample=60, boards=100)
    assert (made.false_alarms, made.coverage > 0.9) == (0, True)
    assert hw.self_test(study, made.tests).passed


@pytest.mark.slow
def test_a_hand_drawn_netlist(tmp_path):
    study = hw.load(ROOT / "circuits" / "hand-drawn.toml")
    made = hw.generate_tests(study, sample=100, boards=100)
    assert (made.false_alarms, made.coverage > 0.9) == (0, True)
    hw.write_tests(made.tests, tmp_path / "t.csv")
    tests = hw.read_tests(study, tmp_path / "t.csv")
    assert hw.self_test(study, tests).passed
    found = hw.diagnose(study, hw.self_test(study, tests, hw.parse_fault("stuck-high:N2.U1")))
    assert "N2.U1" in [suspect.part for suspect in found.suspects[:3]]


@pytest.mark.slow
def test_a_netlist_with_inputs(write):
    problem, inputs = hw.Assignment.random(3), {"bits": 8}
    compiled = hw.build(problem, hw.Hardware(**REAL, inputs=inputs))
    text = "\n".join(line for line in hw.deck(compiled).splitlines() if " dac" not in line)
    names = {"outputs": "v{row}_{column}", "inputs": "in{row}_{column}"}
    netlist = {"file": write("own.cir", text), "high": compiled.v_ref, **names}
    study = hw.Study(problem, hw.Hardware(netlist=netlist, inputs=inputs), campaign=CAMPAIGN)
    made = hw.generate_tests(study, max_vectors=6, sample=60, boards=50)
    assert (made.false_alarms, made.coverage > 0.9, made.tests.is_polled) == (0, True, True)
    assert hw.self_test(study, made.tests).passed
