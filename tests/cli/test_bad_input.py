"""Input that is absurd still gets one short line that says what is wrong."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import figure6, network

import hopwire as hw

HEAD = '[problem]\nkind = "assignment"\nrandom = { size = 2 }\n'
HUGE = "9" * 400

DESIGNS = {
    "2,000 brackets": (HEAD + "x = " + "[" * 2000 + "]" * 2000, "levels deep"),
    "100 brackets": (HEAD + "x = " + "[" * 100 + "]" * 100, "problem.x: is nested"),
    "1,500-part key": (HEAD + "[sweep]\n" + "a." * 1500 + "a = [1]", "line 5: a key is nested"),
    "quoted parts": (HEAD + "[sweep]\n" + '"a b".' * 1500 + "a = [1]", "levels deep"),
    "NUL in a file": ('[problem]\nkind = "tsp"\nfile = "a\\u0000.csv"', "problem.file: .* NUL"),
    "NUL in a model": (HEAD + '[hardware]\namplifier = { model = "a\\u0000" }', "NUL"),
    "huge size": (HEAD.replace("2", HUGE), "problem.random.size: .* too large"),
    "huge share": (f"{HEAD}[campaign]\ntolerance = {HUGE}", "campaign.tolerance: .* too large"),
    "huge rate": (f"{HEAD}[campaign.rates]\nR1 = {HUGE}", "campaign.rates.R1: .* too large"),
    "5,000 digits": (f"{HEAD}[campaign]\nseed = {'9' * 5000}", "thousands of digits"),
    "long name": (f"{HEAD}[corners]\n{'x' * 20_000} = {{}}", "corners.x+…: .* shorten it"),
}


def assert_one_line(outcome):
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert len(outcome.err) < 1000


@pytest.mark.parametrize("name", DESIGNS)
def test_designs(hopwire, write, name):
    text, message = DESIGNS[name]
    with pytest.raises(hw.InputError, match=f"d.toml: .*{message}"):
        hw.load(write("d.toml", text))
    assert_one_line(hopwire("simulate", "d.toml"))


@pytest.mark.parametrize(
    "command",
    [
        "harden d.toml -o .",
        "harden d.toml -o /",
        "build d.toml -o a\0b",
        "campaign d.toml -o a\0b",
        "simulate a\0b",
        "train .",
        "init .",
        f"simulate d.toml --seed {HUGE}",
        f"simulate d.toml --fault stuck-high:{HUGE},1",
        f"simulate d.toml --fault short:R1={HUGE}",
        f"campaign d.toml -o r --engine fast --audit {HUGE}",
    ],
    ids=lambda command: repr(command[:40]),
)
def test_arguments(hopwire, write, command):
    write("d.toml", HEAD)
    assert_one_line(hopwire(*command.split()))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's full device")
def test_a_full_disk_behind_stdout(write):
    command = [sys.executable, "-m", "hopwire", "check", write("d.toml", HEAD)]
    with Path("/dev/full").open("w") as full:
        outcome = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert outcome.stderr.startswith("error: No space left on device; ")
    assert (outcome.returncode, outcome.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize("places", [(2, 6, 7), (2,), ((2, 6, 7),), (2.0, 6.5), (), (None,)])
def test_a_fault_with_the_wrong_number_of_places(places):
    with pytest.raises(hw.InputError, match="write it like stuck-high:2,6"):
        hw.StuckHigh(*places)


def test_a_huge_whole_number_in_python():
    with pytest.raises(hw.InputError, match="tolerance: this number is too large"):
        hw.Campaign(tolerance=10**400)


def test_only_a_network_has_a_latency():
    with pytest.raises(hw.InputError, match="settling_time"):
        hw.latency(hw.build(figure6()))


@pytest.mark.parametrize(
    ("make", "other"),
    [
        (lambda: hw.Assignment.random(3), hw.Assignment.random(3, seed=1)),
        (lambda: hw.Assignment.random(3), hw.Assignment.random(3, sense="max")),
        (lambda: hw.Assignment.random(3), hw.TSP.random(3)),
        (lambda: hw.MaxCut([(1, 2), (3, 4)]), hw.MaxCut([(1, 3), (2, 4)])),
        (network, network(seed=1)),
    ],
)
def test_a_trace_is_scored_only_against_its_own_problem(make, other):
    trace = hw.simulate(hw.build(make()))
    assert hw.evaluate(make(), trace).valid
    with pytest.raises(hw.InputError, match="another problem's circuit"):
        hw.evaluate(other, trace)


def test_the_version(hopwire):
    outcome = hopwire("--version")
    assert (outcome.code, outcome.out) == (0, f"hopwire {hw.__version__}\n")


def test_init_refuses_patterns_for_anything_but_a_network(hopwire, write, tmp_path):
    write("costs.csv", "7,2,9\n3,8,6\n5,9,1\n")
    write("patterns.csv", "a,b\n0,1\n")
    outcome = hopwire("init", "costs.csv", "--data", "patterns.csv")
    assert outcome.code == 2
    assert "--data: only a network takes patterns" in outcome.err
    assert not (tmp_path / "costs.toml").exists()
