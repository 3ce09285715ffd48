"""Problem after problem on one board."""

from dataclasses import replace
from math import inf

import numpy as np
import pytest
from scipy.stats import binom
from support import ROOT

import hopwire as hw
from hopwire.cycles.timing import FEWEST_FOR_A_BOUND, CycleTime

IDEAL = hw.Hardware(inputs={"bits": 8}, reset=True)
TL074 = hw.Hardware(
    amplifier="TL074", supply=12, series="E96", neuron="integrator", wiring="bus", inputs={}
)
PROBLEMS = [hw.Assignment.random(3, 1, index) for index in range(4)]
PERIOD = 200e-6
DESIGN = """
[problem]
kind = "assignment"
random = { size = 3, instances = 4 }
[hardware]
inputs = { bits = 8 }
reset = true
"""
ALLOCATION = f"""
[problem]
kind = "allocation"
file = "{(ROOT / "circuits" / "flight-tasks.csv").as_posix()}"
processors = 5
[hardware]
inputs = {{ bits = 8 }}
reset = true
"""


@pytest.fixture(scope="module")
def board():
    return hw.build(PROBLEMS[0], IDEAL)


def agreements(run, engine="fast"):
    return [comparison.agreement for comparison in hw.compare_cycles(run, engine)]


def test_both_engines_give_the_answers_and_times_of_separate_runs(board):
    energies = []
    for engine in ("fast", "ngspice"):
        run = hw.run_cycles(board, PROBLEMS, PERIOD, engine=engine)
        assert run.waveforms.engine == engine
        assert len(run.waveforms.attempts) == 1
        for problem, cycle in zip(PROBLEMS, run.cycles, strict=True):
            alone = hw.evaluate(problem, hw.simulate(hw.with_problem(board, problem), None, "fast"))
            assert cycle.verdict.cost == problem.reference.optimum
            assert cycle.verdict.settling_time == pytest.approx(alone.settling_time, rel=0.05)
            assert cycle.trace.time[-1] == pytest.approx(PERIOD)
            assert cycle.energy == pytest.approx(alone.power * PERIOD, rel=0.1)
        energies.append(run.energy)
    assert energies[0] == pytest.approx(energies[1], rel=0.02)


def test_a_board_keeps_its_faults_and_tolerances(board):
    varied = hw.Campaign(tolerance="1%").varied(board, hw.Draws(1))
    run = hw.run_cycles(hw.inject(varied, hw.StuckHigh(1, 2)), PROBLEMS, PERIOD, engine="fast")
    assert {cycle.verdict.solution["1"] for cycle in run.cycles} == {"2"}
    assert agreements(run) == ["same"] * 4


class Latch(hw.Qubo):
    """Two neurons of which either can win, so that only a cue decides."""

    def __init__(self, cue):
        super().__init__([[-1, 2], [0, -1]])
        self.cue = np.array(cue, float)

    def program(self, tuning=None):
        return replace(super().program(tuning), cue=self.cue)


@pytest.mark.parametrize("engine", ["fast", "ngspice"])
def test_each_cycle_starts_from_its_own_cue(engine):
    cues = [[1, 0], [0, 1], [0, 1], [1, 0]]
    problems = [Latch(cue) for cue in cues]
    run = hw.run_cycles(hw.build(problems[0], IDEAL), problems, PERIOD, engine=engine)
    assert [list(cycle.verdict.solution.values()) for cycle in run.cycles] == cues


def test_a_read_out_that_is_right_but_still_moving_is_not_valid(board):
    settled = hw.evaluate(PROBLEMS[0], hw.simulate(board, engine="fast"))
    run = hw.run_cycles(board, PROBLEMS[:1] * 2, settled.settling_time, engine="fast")
    verdict = run.cycles[1].verdict
    assert np.array_equal(verdict.outputs > 0.5, settled.outputs > 0.5)
    assert (verdict.valid, verdict.status) == (False, "moving")
    assert agreements(run) == ["late"] * 2


@pytest.mark.slow
def test_an_oscillation_ends_the_run_and_leaves_later_cycles_without_a_result():
    board = hw.build(PROBLEMS[0], TL074.model_copy(update={"time_constant": 3e-6}))
    run = hw.run_cycles(board, PROBLEMS[:2] * 3, 2e-3, engine="fast")
    begun = int(run.waveforms.time[-1] / run.period) + 1
    assert begun < 6
    statuses = [cycle.verdict.status for cycle in run.cycles]
    assert statuses == ["oscillating"] * begun + ["solver-failed"] * (6 - begun)
    assert [cycle.energy for cycle in run.cycles[begun - 1 :]] == [None] * (7 - begun)
    assert run.rate == 0


def test_a_tie_is_no_carry_over(board):
    tied = hw.Assignment([[1, 1, 9], [1, 1, 9], [9, 9, 1]])
    run = hw.run_cycles(board, [tied], 5 * PERIOD, engine="fast")
    (cycle,) = run.cycles
    first, second, third = cycle.verdict.solution.values()
    other = replace(cycle.verdict, solution={"1": second, "2": first, "3": third})
    assert agreements(replace(run, cycles=(replace(cycle, verdict=other),))) == ["tie"]


@pytest.mark.parametrize("count", [1, 298, 299, 472, 473, 1000])
def test_the_cycle_time_is_the_shortest_order_statistic_that_is_a_bound(count):
    for slow in range(min(count, 7)):
        timing = CycleTime((*[1.0] * (count - slow), *[2.0] * slow))
        is_shown = binom.cdf(slow, count, 0.01) <= 0.05
        assert timing.time == (1.0 if is_shown or not slow else 2.0)
        assert timing.is_bound == (count >= FEWEST_FOR_A_BOUND)
        unanswered = CycleTime((*[1.0] * (count - slow), *[inf] * slow))
        assert (unanswered.is_bound, unanswered.met) == (is_shown, count - slow)
    assert CycleTime((inf,) * count).time is None


def test_the_command_reports_and_writes(hopwire, write, tmp_path):
    outcome = hopwire("cycle", write("d.toml", DESIGN), "--engine=fast", "-o", "d.cir", "--json")
    facts = outcome.json
    assert (outcome.code, facts["agrees"], facts["is_bound"], facts["met"]) == (0, True, False, 4)
    assert facts["solutions_per_second"] == 1 / facts["cycle_time"]
    assert [cycle["valid"] for cycle in facts["cycles"]] == [True] * 4
    assert "cycles: 4 of" in (tmp_path / "d.cir").read_text()


def test_the_command_takes_a_folder_of_problems_in_turn(hopwire, write, tmp_path):
    (tmp_path / "costs").mkdir()
    write("costs/a.csv", "1,5,9\n8,2,6\n7,9,3\n")
    write("costs/b.csv", "4,1\n2,5\n")
    design = write(
        "d.toml", DESIGN.replace("random = { size = 3, instances = 4 }", 'folder = "costs"')
    )
    outcome = hopwire("cycle", design, "--engine=fast", "--problems=3", "--json")
    assert [cycle["cost"] for cycle in outcome.json["cycles"]] == [6, 3, 6]


@pytest.mark.parametrize(
    ("option", "finding"),
    [
        ("--fault=lost:reset", "something carries over"),
        ("--time=10us", "read too early"),
        ("--fault=stuck-on:reset", "no cycle time"),
    ],
)
def test_the_command_catches(hopwire, write, option, finding):
    outcome = hopwire("cycle", write("d.toml", DESIGN), "--engine=fast", option)
    assert outcome.code == 1
    assert finding in outcome.out


@pytest.mark.parametrize(
    ("design", "option", "message"),
    [
        (DESIGN.replace("reset = true", ""), "--json", "add reset = true"),
        (DESIGN.replace("inputs = { bits = 8 }", ""), "--json", "add inputs ="),
        (DESIGN, "--problems=201", "--problems: a sequence cannot have 201"),
        (DESIGN, "--time=1ns", "--time: a cycle cannot last 1 ns"),
        (DESIGN, "--time=0", "--time: a cycle cannot last"),
        (DESIGN, "--time=1e9", "--time: a cycle cannot last"),
        (DESIGN, "--time=soon", "--time: cannot read"),
        (DESIGN, "--fail=1@2", "only an allocation"),
        (ALLOCATION, "--fail=3", "write 3@2"),
        (ALLOCATION, "--fail=6@2", "no processor 6"),
    ],
    ids=range(10),
)
def test_bad_input(hopwire, write, design, option, message):
    outcome = hopwire("cycle", write("d.toml", design), option)
    assert outcome.code == 2
    assert message in outcome.err


@pytest.mark.slow
def test_processors_fail_between_cycles(hopwire, tmp_path):
    design = ROOT / "circuits" / "failover.toml"
    options = "--fail=3@2", "--fail=1@3", "--engine=fast", "--plot=run.png", "--json"
    outcome = hopwire("cycle", design, *options)
    cycles = outcome.json["cycles"]
    hosts = ["".join(sorted(set().union(*cycle["solution"].values()))) for cycle in cycles]
    assert (outcome.code, hosts) == (0, ["12345", "1245", "245"])
    assert min(cycle["quality"] for cycle in cycles) > 0.9
    assert (tmp_path / "run.png").exists()


def test_load_summers_do_not_clip_when_processors_fail():
    healthy = hw.Allocation.random(8, system=hw.Processors(processors=4, replicas=2))
    hardware = hw.Hardware(wiring="bus", inputs={"bits": 8})
    board = hw.with_problem(hw.build(healthy, hardware), healthy.after_failure(1).after_failure(2))
    trace = hw.simulate(board, engine="fast")
    summers = board.amplifiers.out[board.amplifiers_of("summers")]
    assert np.abs(trace.volts[-1, summers]).max() < 1.05 * board.v_ref


@pytest.mark.slow
def test_twenty_problems_on_real_parts_in_one_ngspice_transient():
    problems = [hw.Assignment.random(3, 1, index) for index in range(20)]
    board = hw.build(problems[0], TL074)
    run = hw.run_cycles(board, problems, hw.cycle_time(board, problems).time)
    assert all(cycle.verdict.valid for cycle in run.cycles)
    assert agreements(run) == ["same"] * 20
