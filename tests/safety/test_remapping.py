"""Spare lines: the host's mapping, its search for a remap, and the loop in a campaign."""

import csv
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from openpyxl import load_workbook
from scipy.optimize import linear_sum_assignment

import hopwire as hw
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.trial import TrialRunner
from hopwire.safety.assessment import monitored_board
from hopwire.safety.remapping import Host
from hopwire.safety.tester import Lot

COSTS = np.array([[1.0, 6, 9], [8, 2, 5], [7, 12, 3]])
HARDWARE = hw.Hardware(inputs={"bits": 8}, spares=1, wiring="bus")
DESIGN = """
[problem]
kind = "assignment"
random = { size = 3, instances = 20 }
[hardware]
inputs = { bits = 8 }
wiring = "bus"
spares = 1
[campaign]
trials = 20
tolerance = "1%"
[safety]
monitors = ["validity", "self-test"]
max_vectors = 8
sample = 80
pairs = 20
repairs = 60
lifetime = "30y"
"""


def answer(problem, board, engine="fast"):
    return hw.evaluate(problem, hw.simulate(hw.with_problem(board, problem), engine=engine))


@pytest.mark.parametrize("seed", range(4))
def test_any_remap_gives_scipys_answer_and_leaves_its_lines_to_each_other(seed):
    random = np.random.default_rng(seed)
    spares, shape = 1 + seed % 2, [(3, 3), (2, 3), (3, 2), (2, 2)][seed]
    costs = random.permutation(2.0 ** np.arange(np.prod(shape))).reshape(shape)
    problem = hw.Assignment(costs)
    board = hw.build(hw.Assignment(COSTS), HARDWARE.model_copy(update={"spares": spares}))
    rows, columns = (random.permutation(3 + spares)[:spares] for _ in range(2))
    moved = hw.remapped(board, zip(rows + 1, columns + 1, strict=True))

    verdict = answer(problem, moved)
    assert verdict.cost == costs[linear_sum_assignment(costs)].sum()
    bits = verdict.outputs > 0.5
    assert bits.shape == (3 + spares, 3 + spares)
    assert bits[rows, columns].all()
    assert hw.decode(moved, problem, bits) == verdict.solution
    assert (hw.encode(moved, problem)[rows, columns] > hw.encode(moved, problem).min()).all()


def test_in_ngspice_a_stuck_neuron_is_mended_by_pairing_it():
    problem = hw.Assignment(COSTS)
    broken = hw.inject(hw.build(problem, HARDWARE), hw.StuckHigh(1, 3))
    assert answer(problem, broken, "ngspice").cost > 6
    assert answer(problem, hw.remapped(broken, [(1, 3)]), "ngspice").cost == 6


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(1, 1), (2, 2), (3, 3)], "has 2 spare rows and columns, and this sets 3 aside"),
        ([(6, 1)], "no row 6; give one from 1 to 5"),
        ([(1, 0)], "no column 0"),
        ([(1, 2), (3, 2)], "column 2 is set aside twice"),
    ],
)
def test_a_remap_must_fit_the_board(pairs, message):
    board = hw.build(hw.Assignment(COSTS), HARDWARE.model_copy(update={"spares": 2}))
    with pytest.raises(hw.InputError, match=message):
        hw.remapped(board, pairs)


def test_spares_are_refused_where_they_cannot_be_used():
    with pytest.raises(hw.InputError, match=r"spares: only a host.*add inputs"):
        hw.Hardware(spares=1)
    with pytest.raises(hw.InputError, match="spares: only an assignment"):
        hw.build(hw.Qubo([[1, -2], [0, 1]]), HARDWARE)
    with pytest.raises(hw.InputError, match="3 × 3, without its spares, cannot take 4 × 4"):
        hw.with_problem(hw.build(hw.Assignment(COSTS), HARDWARE), hw.Assignment.random(4))


@pytest.mark.slow
def test_the_host_finds_a_remap_exactly_where_trying_them_all_does():
    safety = hw.Safety(monitors=["self-test"], sample=60, max_vectors=8)
    study = hw.Study(hw.Assignment(COSTS), HARDWARE, safety=safety)
    board = monitored_board(study)
    host = Host(board.tester, board.vectors)
    universe = study.universe(hw.RandomFaults(kind="stuck-high", on="amplifiers", every=True))
    entries = np.arange(len(universe))
    search = host.with_universe(universe).attend(Lot(entries, 0 * entries, entries[:, None]))
    assert search.fails_tests.all()
    assert 0 < search.is_confirmed.sum() < len(entries)

    problems = [hw.Assignment(np.roll(COSTS, shift, axis=1)) for shift in range(3)]

    def works(entry, pairs):
        board = hw.remapped(hw.inject(study.circuit(), universe.fault(entry)), pairs)
        return all(answer(problem, board).cost == 6 for problem in problems)

    for entry, pairs in zip(entries, search.boards.remaps, strict=True):
        if search.is_confirmed[entry]:
            assert works(entry, pairs)
        else:
            assert not any(works(entry, [pair]) for pair in product(range(1, 5), repeat=2))
    assert np.median(search.tries[search.is_confirmed]) == 1


@pytest.mark.slow
def test_a_campaign_runs_the_loop_and_its_report_shows_it(tmp_path, hopwire):
    design, folder = tmp_path / "design.toml", tmp_path / "results"
    design.write_text(DESIGN)
    facts = hopwire(
        "campaign",
        design,
        "-o",
        folder,
        "--engine",
        "fast",
        "--audit",
        "2",
        "--workers",
        "1",
        "--json",
    ).json
    loop = facts["remapping"]
    assert 0.3 < loop["mended"] <= loop["mended_outside_supplies"] <= 1
    assert (loop["audited"], loop["disagreements"]) == (2, 0)

    # With few faults, R(t) follows from the single ones, and is above the chance of none at all.
    expected = facts["safety"]["total_fit"] * 1e-9 * loop["hours"]
    assert np.exp(-expected) < loop["reliability_without"] < loop["reliability_with"] < 1
    by_single_faults = np.exp(-expected * loop["harmed"] / loop["boards"])
    assert loop["reliability_without"] == pytest.approx(by_single_faults, abs=expected**2 / 4)
    lost = facts["safety"]["total_fit"] * loop["harmed"] / loop["boards"] * (1 - loop["mended"])
    assert sum(fault["fit"] for fault in loop["unmended"]) == pytest.approx(lost)

    assert hopwire("report", folder, "--no-circuit", "--json").json["remapping"] == loop
    assert '<h2 id="remapping">' in (folder / "report.html").read_text()
    assert load_workbook(folder / "fmeda.xlsx")["Not mended"].max_row == 1 + len(loop["unmended"])


@pytest.mark.slow
@pytest.mark.parametrize("monitors", [[], ["validity"], ["validity", "self-test"]])
def test_each_trial_is_classed_as_a_run_by_hand_would_class_it(tmp_path, monitors):
    faults = hw.RandomFaults(counts=[1])
    study = hw.Study(
        hw.Assignment(COSTS),
        hw.Hardware(inputs={"bits": 8}, wiring="bus"),
        campaign=hw.Campaign(trials=60, faults=[faults]),
        safety=hw.Safety(monitors=monitors, sample=20, pairs=20),
    )
    results = hw.run_campaign(study, tmp_path, engine="fast", audit=0, workers=1)
    assert "outcome" not in results.trial_table()
    weak = hw.generate_tests(study, max_vectors=1, sample=20, boards=1).tests
    hw.run_fmeda(study, results, tests=weak, audit=0)
    hw.write_trials(hw.Results.open(tmp_path), tmp_path / "trials.csv")
    rows = list(csv.DictReader((tmp_path / "trials.csv").read_text().splitlines()))

    for row in rows:
        fault, expected = hw.parse_fault(row["faults"]), "correct"
        if row["survived"] != "True":
            _, board = TrialRunner(tasks(study)).circuits(int(row["trial"]))
            bits = answer(study.problem, board).outputs > 0.5
            is_invalid = hw.decode(board, study.problem, bits) is None
            fails = not hw.self_test(study, weak, fault, engine="fast").passed
            noticed = {"validity": is_invalid, "self-test": fails}
            expected = "detected" if any(noticed[name] for name in monitors) else "undetected"
        assert row["outcome"] == expected, row
    assert ("detected" in {row["outcome"] for row in rows}) == bool(monitors)

    longer = replace(study, campaign=study.campaign.model_copy(update={"trials": 70}))
    extended = hw.run_campaign(longer, tmp_path, engine="fast", audit=0, workers=1)
    assert "outcome" not in extended.trial_table()


@pytest.mark.slow
def test_a_diagnosis_names_a_remap_that_mends_the_board(hopwire, write):
    design = write("design.toml", DESIGN)
    hopwire("testgen", design, "-o", "tests.csv", "--vectors", 8, "--boards", 1)
    for fault, is_mended in (
        ("stuck-high:2,3", True),
        ("stuck-low:2,3", True),
        ("lost:ref_neg", False),
    ):
        broken = "--fault", fault, "--engine", "fast"
        hopwire("selftest", design, "tests.csv", *broken, "--csv", "measured.csv")
        remap = hopwire("diagnose", design, "tests.csv", "measured.csv", "--json").json["remap"]
        assert (remap is not None) == is_mended
        if remap:
            ((row, column),) = remap
            assert row == 2 or column == 3
            run = hopwire("simulate", design, *broken, "--remap", f"{row},{column}", "--json")
            assert run.json["gap"] == 0


def test_build_and_simulate_take_a_remap(tmp_path, hopwire):
    design = tmp_path / "design.toml"
    design.write_text(DESIGN)
    hopwire("build", design, "--remap", "1,3", "--codes", tmp_path / "codes.csv")
    rows = list(csv.DictReader((tmp_path / "codes.csv").read_text().splitlines()))
    assert [row["column_label"] for row in rows[:4]] == ["1", "2", "(unused)", "3"]
    assert rows[0]["row_label"] == "(unused)"
    failed = hopwire("simulate", design, "--remap", "first")
    assert failed.code == 2
    assert "--remap: 'first' is no row and column; write it like 2,5" in failed.err


@pytest.mark.slow
def test_harden_adds_a_spare_where_the_host_can_use_it():
    stuck = hw.RandomFaults(kind="stuck-high", on="outputs", counts=[1])
    study = hw.Study(
        hw.Assignment(COSTS),
        hw.Hardware(inputs={"bits": 8}, wiring="bus"),
        campaign=hw.Campaign(faults=[stuck]),
        safety=hw.Safety(monitors=["self-test"], max_vectors=4, sample=30),
    )
    hardened = hw.harden(study, target=0.9, max_parts=1.8, effort=0.05, audit=0, workers=1)
    assert hardened.after.study.hardware.spares == 1
    assert hardened.before.survival < 0.6
    assert hardened.met


@pytest.mark.slow
def test_harden_lowers_the_undetected_rate_that_an_fmeda_finds():
    only_opens = dict.fromkeys(("amplifiers", "capacitors", "sources"), 0)
    study = hw.Study(
        hw.Assignment(COSTS),
        campaign=hw.Campaign(trials=2, rates={**only_opens, "resistors": {"modes": {"open": 1}}}),
        safety=hw.Safety(pairs=20),
    )
    before = hw.run_fmeda(study, audit=0).undetected_fit.value
    hardened = hw.harden(study, max_undetected=before / 3, max_parts=3, effort=0.1, audit=2)
    assert hardened.before.undetected_fit.low <= before <= hardened.before.undetected_fit.high
    assert hw.run_fmeda(hardened.after.study, audit=0).undetected_fit.value < before / 3
    with pytest.raises(hw.InputError, match="undetected rate to aim at is out of range"):
        hw.harden(study, max_undetected=1e6)
