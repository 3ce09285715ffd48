import pytest
from support import assert_scored_as_alone

import hopwire as hw
from hopwire.campaigns import audit, trial
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.trial import TrialRunner

DESIGN = """
[problem]
kind = "assignment"
random = { size = 4, instances = 3 }
[campaign]
trials = 30
tolerance = "1%"
faults = [{ kind = "open", counts = [0, 3] }]
"""


@pytest.mark.parametrize("amplifier", ["ideal", "opamp"])
@pytest.mark.parametrize(
    "problem",
    [
        hw.Assignment.random(3),
        hw.Allocation.random(3, system=hw.Processors(processors=3, replicas=1, failed=[2])),
    ],
    ids=["assignment", "allocation"],
)
def test_a_batch_gives_what_its_trials_give_one_by_one(problem, amplifier):
    faults = [{"counts": [0, 2]}, {"mission": "200y"}, {"kind": "stuck-low", "every": True}]
    campaign = hw.Campaign(
        trials=25, tolerance={"resistors": "1%", "capacitors": "5%"}, faults=faults
    )
    corners = {"hot": hw.Corner(temperature=85, supply="5%")}
    study = hw.Study(problem, hw.Hardware(amplifier=amplifier), campaign=campaign, corners=corners)
    runner = TrialRunner(tasks(study))
    for point in range(5, 9):
        together = sorted(runner.run(point, range(25), "fast"))
        assert sum(ours.engine == "fast" for ours in together) > 20  # ngspice takes a rare one
        for ours in together:
            _, circuit = runner.circuits(ours.trial)
            assert_scored_as_alone(ours, circuit)


@pytest.mark.slow
def test_workers_and_batches_change_nothing(write, monkeypatch):
    study = hw.load(write("d.toml", DESIGN.replace('kind = "open", ', "")))
    expected = list(hw.run_campaign(study, engine="fast", audit=0, workers=2).trials())
    assert {result.engine for result in expected} == {"fast"}
    monkeypatch.setattr(trial, "MAX_BATCH", 4)
    assert list(hw.run_campaign(study, engine="fast", audit=0, workers=1).trials()) == expected


@pytest.fixture
def campaign(hopwire, write):
    design = write("d.toml", DESIGN)
    return lambda *more: hopwire(
        "campaign", design, "-o", "r", "--engine=fast", "--workers=1", *more
    )


def test_a_fast_campaign_is_audited_by_default(campaign, hopwire):
    assert "UNAUDITED" in campaign("--audit=0").out
    outcome = campaign("--json")
    assert (outcome.code, outcome.json["audit"]["checked"], outcome.json["audit"]["disagreed"]) == (
        0,
        20,
        0,
    )
    results = hw.Results.open("r")
    assert results.worst(1)[0].trial in [check.trial for check in results.store.audited]
    assert "is from the fast engine" in hopwire("campaign", "d.toml", "-o", "r").err


def test_a_size_that_ngspice_cannot_afford_is_said_to_be_unaudited(campaign, monkeypatch):
    monkeypatch.setattr(audit, "BUDGET_SECONDS", 1e-3)
    assert "UNAUDITED" in campaign().out


def test_a_true_mismatch_makes_the_exit_code_1(campaign, hopwire, wrapped_ngspice):
    wrapped_ngspice('sed -i \'s/^V1 ref_pos 0 5/V1 ref_pos 0 0/\' deck.cir; exec "$REAL" "$@"')
    outcome = campaign("--audit=3")
    assert (outcome.code, "is a mismatch: the fast engine gave cost" in outcome.out) == (1, True)
    assert "is a mismatch" in hopwire("report", "r", "--no-circuit").out


def test_only_an_answer_that_flips_under_a_nudge_is_marginal():
    def edge(costs):
        circuit = hw.build(
            hw.Assignment(costs, as_drawn=True), tuning=hw.Tuning(preset="protzel-2")
        )
        cost = hw.evaluate(circuit.problem, hw.simulate(circuit, engine="fast")).cost
        return audit.is_marginal(circuit, hw.Simulation(), cost, None)

    assert edge([[0.2, 0.5], [0.5, 0.800001]])
    assert not edge([[0.2, 0.5], [0.5, 0.9]])


@pytest.mark.parametrize("reset", [False, True])
def test_a_campaign_starts_its_boards_with_the_designs_start_noise(reset):
    def start_of_trial_2(**keys):
        study = hw.Study(
            hw.TSP.random(4), hw.Hardware(reset=reset), simulation=hw.Simulation(**keys)
        )
        _, board = TrialRunner(tasks(study)).circuits(2)
        assert hw.deck(board, study.simulation) == hw.deck(board)  # it is not scaled twice
        return board.switches.level if reset else board.stimulus.initial_state(board.capacitors)

    usual = start_of_trial_2()
    assert usual.all()
    assert start_of_trial_2(start_noise=1e-5) == pytest.approx(usual / 100)
