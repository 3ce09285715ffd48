"""Test vectors, self-test and diagnosis, held against brute force and against ngspice."""

import csv
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

import hopwire as hw
from hopwire.safety.diagnosis import look_up
from hopwire.safety.dictionary import FaultDictionary
from hopwire.safety.generation import sampled_by_rate
from hopwire.safety.self_test import Measurement
from hopwire.safety.tester import Tester as BoardTester

COSTS = [[1, 5, 9], [8, 2, 6], [7, 9, 3]]
DESIGN = """
[problem]
kind = "assignment"
random = {{ size = 3 }}
[hardware]
wiring = "bus"
{hardware}
[campaign]
tolerance = "1%"
"""
SOLDERED, PROGRAMMABLE = DESIGN.format(hardware=""), DESIGN.format(hardware="inputs = { bits = 8 }")
ONE_VECTOR = (
    "vector,A1,A2,A3,A4,A5,A6,A7,A8,A9,K1,K2,K3,K4,K5,K6,K7,K8,K9\n"
    "1,255,0,0,0,255,0,0,0,255,1,0,0,0,1,0,0,0,1\n"
)
HEADINGS = "vector,K1,K2,K3,K4,K5,K6,K7,K8,K9\n"


def study_of(problem, seed=1, **hardware):
    campaign = hw.Campaign(tolerance="1%", seed=seed)
    corners = {"hot": hw.Corner(temperature=85, supply="-5%")}
    return hw.Study(problem, hw.Hardware(**hardware), campaign=campaign, corners=corners)


@pytest.fixture(scope="module")
def board():
    study = study_of(hw.Assignment(COSTS), wiring="bus", inputs={"bits": 8})
    return study, hw.generate_tests(study, max_vectors=9, sample=300, boards=100)


def test_a_sample_keeps_the_total_rate_and_every_large_one():
    fit = np.array([50.0, *[0.1] * 500])
    places, stands_for = sampled_by_rate(fit, 100, hw.Draws(3))
    assert (places[0], stands_for.sum()) == (0, pytest.approx(100))
    assert stands_for[0] == pytest.approx(50, abs=1)


def test_a_vector_written_by_hand(hopwire, write):
    write("d.toml", PROGRAMMABLE)
    write("t.csv", ONE_VECTOR)
    assert hopwire("selftest", "d.toml", "t.csv", "--json").json["passed"]
    outcome = hopwire(
        "selftest", "d.toml", "t.csv", "--fault=stuck-low:K5", "--json", "--csv=m.csv"
    )
    assert (outcome.code, outcome.json["passed"]) == (0, False)
    assert [failure["output"] for failure in outcome.json["failures"]] == ["K5"]
    assert Path("m.csv").read_text() == HEADINGS + "1,1,0,0,0,0,0,0,0,1\n"
    assert "is an input" in hopwire("selftest", "d.toml", "t.csv", "--csv=t.csv").err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no vectors"),
        (HEADINGS + "2,1,0,0,0,1,0,0,0,1\n", "no line for vector 1"),
        (HEADINGS + "1,1,0,0,0,1,0,0,0,1\n" * 2, "also on line 2"),
        (HEADINGS + "1,1,0,0,0,5,0,0,0,1\n", "K5 is 5"),
        (HEADINGS + "1,1,0,0,0,,0,0,0,1\n", "the cell is empty"),
        (HEADINGS.replace("K9", "K10") + "1,1,0,0,0,1,0,0,0,1\n", "no column 'K9'"),
    ],
)
def test_bad_readings_are_refused(hopwire, write, text, message):
    files = write("d.toml", PROGRAMMABLE), write("t.csv", ONE_VECTOR), write("m.csv", text)
    outcome = hopwire("diagnose", *files)
    assert outcome.code == 2
    assert message in outcome.err


def test_readings_are_found_by_their_headings(write):
    tests = hw.read_tests(hw.load(write("d.toml", PROGRAMMABLE)), write("t.csv", ONE_VECTOR))
    text = "Bench 4\ntime;k9;k8;k7;k6;k5;k4;k3;k2;k1;Vector\n12:00;0;0;0;0;1;0;0;0;1;1\n"
    (failure,) = hw.read_measurement(tests, write("m.csv", text)).failures
    assert (failure.output, failure.value) == ("K9", 0)


def test_designs_of_several_boards_are_refused():
    many = hw.Study(hw.Instances(lambda index: hw.Assignment.random(3, 1, index), count=2))
    with pytest.raises(hw.InputError, match="a board for each"):
        hw.generate_tests(many)


@pytest.mark.slow
def test_the_expected_bits_are_the_best_assignment_and_ngspice_gives_them(board):
    study, made = board
    assert len(made.tests) <= 9
    for vector in made.tests.vectors:
        codes = vector.applied[:9].reshape(3, 3)  # a higher code is a lower cost
        best = max(permutations(range(3)), key=lambda p, codes=codes: codes[range(3), p].sum())
        assert (vector.expected[:9] == np.eye(3)[list(best)].ravel()).all()
    assert hw.self_test(study, made.tests, corner="hot").passed
    assert (made.false_alarms, made.healthy_boards) == (0, 100)
    assert made.coverage > 0.95


@pytest.mark.slow
def test_a_lot_agrees_with_single_boards(board):
    study, made = board
    tester = BoardTester(study)
    entries = np.arange(0, len(tester.universe), 41)
    lot = tester.lot(np.zeros(len(entries), int), entries, spread=0)
    faults = [tester.universe.fault(entry) for entry in entries]
    failed = [not hw.self_test(study, made.tests, fault, engine="fast").passed for fault in faults]
    assert tester.detects(lot, made.tests.vectors).found.tolist() == failed

    def survives(circuit):
        verdict = hw.evaluate(circuit.problem, hw.simulate(circuit, engine="fast"))
        return verdict.valid and verdict.quality >= 0.8

    good = [circuit for circuit in tester.workload if survives(circuit)]
    spoiled = [sum(not survives(hw.inject(each, fault)) for each in good) for fault in faults]
    assert tester.harms(lot).found.tolist() == [count > 1 for count in spoiled]
    assert 0 < sum(failed) < len(failed)


@pytest.mark.slow
def test_diagnosis_of_boards_that_ngspice_ran(board):
    study, made = board
    dictionary = FaultDictionary(BoardTester(study), made.tests)

    def diagnosed(*names):
        measured = hw.self_test(study, made.tests, *map(hw.parse_fault, names))
        return look_up(dictionary, measured.readings)

    assert (diagnosed().outcome, diagnosed().suspects) == ("healthy", ())
    found = diagnosed("stuck-high:K5")
    assert (found.outcome, found.suspects[0].fault) == ("single-fault", "stuck-high:K5")
    assert found.suspects[0].block == "neuron 2,2 comparator"
    assert diagnosed("stuck-high:K1", "stuck-low:K5", "stuck-high:K8").outcome == "unexplained"


@pytest.mark.slow
def test_a_soldered_board_from_the_command_line(hopwire, write):
    write("d.toml", SOLDERED)
    made = hopwire("testgen", "d.toml", "-o", "t.csv", "--boards=200", "--json").json
    assert (made["vectors"], made["false_alarms"]) == (1, 0)
    assert made["coverage"] > 0.95
    (row,) = csv.DictReader(Path("t.csv").read_text().splitlines())
    trace = hw.simulate(hw.load("d.toml").circuit())
    for node in ("v1_1", "u2_3", "vbus1"):
        assert float(row[f"{node} min"]) < trace[node][-1] < float(row[f"{node} max"])

    hopwire("selftest", "d.toml", "t.csv", "--fault=stuck-high:1,3", "--csv=m.csv")
    found = hopwire("diagnose", "d.toml", "t.csv", "m.csv", "--json").json
    assert found["outcome"] == "single-fault"
    assert found["suspects"][0]["block"] == "neuron 1,3 output stage"

    write("other.toml", SOLDERED.replace("size = 3", "size = 3, seed = 5"))
    assert "not its own" in hopwire("diagnose", "other.toml", "t.csv", "m.csv").err


@pytest.mark.slow
def test_each_side_of_a_cut_has_limits_of_its_own(hopwire, write):
    write("ring.txt", "a b 1\nb c 2\nc d 1\nd a 3\n")
    hopwire("init", "ring.txt", "--kind=maxcut", "--board")
    made = hopwire("testgen", "ring.toml", "-o", "t.csv", "--sample=60", "--boards=200", "--json")
    assert made.json["false_alarms"] == 0
    assert made.json["coverage"] > 0.8

    study = hw.load("ring.toml")
    tests = hw.read_tests(study, "t.csv")
    (vector,) = tests.vectors
    answers = vector, *vector.alternatives
    assert {(0, 1, 0, 1), (1, 0, 1, 0)} <= {tuple(each.expected[:4] > 4) for each in answers}
    for answer in answers:
        assert (answer.high - answer.low).max() < 2
        assert Measurement(tests, answer.expected[None]).passed
    assert not Measurement(tests, (answers[0].expected + answers[1].expected)[None] / 2).passed
    assert hw.self_test(study, tests).passed
    assert not hw.self_test(study, tests, hw.parse_fault("lost:vcc")).passed


def test_a_soldered_board_with_too_many_answers_is_refused():
    with pytest.raises(hw.InputError, match="different answers, which is too many to list"):
        hw.generate_tests(study_of(hw.TSP.random(8)), sample=10, boards=10)


@pytest.mark.slow
@pytest.mark.parametrize("hardware", [{}, {"amplifier": "TL074", "supply": "12V"}])
def test_a_network(hardware, tmp_path):
    hidden = hw.Layer(weights=[[1, -1], [0.5, 1]], bias=[0.1, -0.1], activation="relu")
    last = hw.Layer(weights=[[1, -0.7], [-0.4, 1]], bias=[0, 0.1], activation="linear")
    study = study_of(hw.Network([hidden, last]), **hardware)
    made = hw.generate_tests(study, max_vectors=4, sample=60, boards=100)
    assert made.false_alarms == 0
    assert made.coverage > 0.9
    hw.write_tests(made.tests, tmp_path / "t.csv")
    tests = hw.read_tests(study, tmp_path / "t.csv")
    assert hw.self_test(study, tests).passed
    assert not hw.self_test(study, tests, hw.Lost("in_1")).passed
    if not hardware:
        found = hw.diagnose(study, hw.self_test(study, tests, hw.StuckHigh(1, 2)))
        assert found.suspects[0].block.startswith("neuron 1,2")
