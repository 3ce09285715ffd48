"""A campaign on a user's netlist, from its first trial to its report."""

import shutil

import pytest
from support import ROOT, assert_scored_as_alone

import hopwire as hw
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.trial import TrialRunner

DESIGN = """
[problem]
kind = "assignment"
file = "hand-drawn.csv"
[hardware]
netlist = {{ file = "own/board.cir", outputs = "Q{{index}}", high = "5V" }}
[corners]
hot = {{ temperature = 85, supply = "-5%" }}
[campaign]
trials = {trials}
tolerance = {{ resistors = "1%", "N1.R4" = "10%" }}
rates = {{ "N2.U1" = 5000 }}
faults = [{{ counts = [1] }}]
"""


@pytest.fixture
def design(write, tmp_path):
    """A design whose netlist has its subcircuits in a file of their own."""
    shutil.copy(ROOT / "circuits" / "hand-drawn.csv", tmp_path)
    text = (ROOT / "circuits" / "hand-drawn.cir").read_text(encoding="utf-8")
    first, last = text.index(".subckt"), text.index(".global")
    (tmp_path / "own" / "cells").mkdir(parents=True)
    write("own/cells/cells.lib", text[first:last])
    write("own/board.cir", f"{text[:first]}.inc cells/cells.lib\n{text[last:]}")
    return lambda trials: write("d.toml", DESIGN.format(trials=trials))


def test_tolerances_and_rates_fall_on_the_users_own_designators(design):
    study = hw.load(design(16))
    results = hw.run_campaign(study, engine="fast", audit=0, workers=1)
    trials, runner = list(results.trials()), TrialRunner(tasks(study))
    assert sum(trial.part == "N2.U1" for trial in trials) > len(trials) / 2
    for trial in trials[:4]:
        # A batch's power leaves out the leakage of hot diodes, which is 20 µW of 1 W.
        assert_scored_as_alone(trial, runner.circuits(trial.trial)[1], rel=1e-4)

    nominal = study.circuit().resistors
    errors = abs(
        [runner.circuits(k)[0].resistors.value for k in range(1, 32, 2)] / nominal.value - 1
    )
    loosest = errors.max(axis=0) > 0.0101
    assert [nominal.designator(row) for row in loosest.nonzero()[0]] == ["N1.R4"]


@pytest.mark.slow
def test_results_resume_replay_and_report_without_the_files(design, hopwire, write, tmp_path):
    options = "-o", "results", "--engine", "fast", "--audit", "2", "--workers", "2"
    assert hopwire("campaign", design(4), *options).code == 0
    assert hopwire("campaign", design(8), *options).code == 0
    assert [point.trials for point in hw.Results.open("results").points] == [8, 8]

    library = tmp_path / "own" / "cells" / "cells.lib"
    library.write_text(library.read_text(encoding="utf-8").replace("4k99", "5k1"), encoding="utf-8")
    refusal = hopwire("campaign", design(12), *options)
    assert refusal.code == 2
    assert "cells.lib" in refusal.err

    shutil.rmtree(tmp_path / "own")
    stored = hw.Results.open("results").trial(3)
    replayed = hopwire("replay", "results", 3, "--json")
    assert (replayed.json["cost"], replayed.err) == (stored.cost, "")
    assert hopwire("report", "results").code == 0
    page = (tmp_path / "results" / "report.html").read_text(encoding="utf-8")
    assert "N2.U1, neuron 1,2 input" in page
    assert "mistakes in the netlist" in page


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('file = "hand-drawn.csv"', "random = { size = 3, instances = 4 }"), "solves one problem"),
        (("[corners]", "copies = { neurons = 2 }\n[corners]"), "adds no parts to a netlist"),
        (("[corners]", "inputs = { bits = 8 }\n[corners]"), "netlist.inputs: is needed"),
        (("Q{index}", "Q{row}"), "two neurons get one name"),
        (("Q{index}", "Q{0.__class__}"), "is no pattern of nodes"),
        (("N1.R4", "N1.R44"), "N1.R44"),
    ],
)
def test_a_design_that_does_not_suit_its_netlist_is_refused(design, hopwire, change, message):
    path = design(2)
    path.write_text(path.read_text().replace(*change))
    outcome = hopwire("campaign", path, "-o", "results", "--engine", "fast", "--audit", "0")
    assert outcome.code == 2
    assert message in outcome.err


@pytest.mark.parametrize("engine", ["fast", "ngspice"])
def test_a_shorted_decoupling_capacitor_takes_its_rail_and_the_answer(design, tmp_path, engine):
    deck = tmp_path / "own" / "board.cir"
    deck.write_text(deck.read_text("utf-8").replace(".global", "C9 +12V 0 100n\n.global"), "utf-8")
    board = hw.load(design(1)).circuit()
    assert hw.evaluate(board.problem, hw.simulate(board, engine=engine)).valid

    trace = hw.simulate(hw.inject(board, hw.Short("C9")), engine=engine)
    assert abs(trace.current("C9")[-1]) == pytest.approx(0.1, rel=0.01)
    assert not hw.evaluate(board.problem, trace).valid
