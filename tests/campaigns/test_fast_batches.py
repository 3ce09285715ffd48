"""What the fast engine solves together, what it puts off, and that neither changes a result."""

import numpy as np
import pytest
from support import public

import hopwire as hw
from hopwire.campaigns import batches as batching
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.trial import TrialRunner
from hopwire.engines.fast import patience, solvers

REAL = {"amplifier": "TL074", "wiring": "bus", "neuron": "integrator"}
MANY = hw.Instances(lambda index: hw.Assignment.random(3, 1, index), count=12)


def study(faults, problem=None, trials=24, **hardware):
    shared = {"problems_per_board": 3} if problem else {}
    campaign = hw.Campaign(trials=trials, tolerance="1%", faults=faults, **shared)
    return hw.Study(problem or hw.Assignment.random(3), hw.Hardware(**hardware), campaign=campaign)


def run(study, folder=None, **keys):
    return hw.run_campaign(study, folder, **{"engine": "fast", "audit": 0, "workers": 1, **keys})


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch that an engine is given, and whether it was to be patient."""
    seen, real = [], batching.solve_batch

    def counting(netlist, stimulus, analysis, engine, boards, patient, hands_over):
        seen.append((boards, patient))
        return real(
            netlist, stimulus, analysis, engine, boards, patient=patient, hands_over=hands_over
        )

    monkeypatch.setattr(batching, "solve_batch", counting)
    return seen


def assert_as_one_by_one(study, results):
    runner, solved = TrialRunner(tasks(study)), list(results.trials())
    assert {result.engine for result in solved} == {"fast"}
    assert solved == [runner.run(0, [index], "fast")[0] for index in range(len(solved))]


@pytest.mark.parametrize("kind", ["bridge", "upset-high", "rail-low", "package", "pin-short"])
def test_faults_that_add_parts_run_in_one_batch(kind, batches):
    faulty = study([{"kind": kind, "counts": [2]}], **REAL)
    results = run(faulty)
    quick = [boards for boards, patient in batches if not patient]
    assert max(quick) >= 22  # a short on the reset line changes when a board starts
    assert_as_one_by_one(faulty, results)


def test_the_problems_of_a_board_with_inputs_run_in_one_batch(batches):
    faulty = study([{"counts": [2]}], MANY, trials=36, inputs={"bits": 8}, **REAL)
    results = run(faulty)
    assert len([boards for boards, patient in batches if not patient]) <= 3
    assert len({result.cost for result in results.trials()}) > 3
    assert_as_one_by_one(faulty, results)


def test_each_problem_keeps_its_own_conditional_quality():
    faulty = study([{"kind": "stuck-high", "counts": [1]}], MANY, inputs={"bits": 8})
    campaign = faulty.campaign.model_copy(update={"conditional_quality": True})
    faulty = hw.Study(MANY, faulty.hardware, campaign=campaign)
    assert_as_one_by_one(faulty, run(faulty))


@pytest.mark.parametrize(
    "keys", [{}, {"reset": True, "neuron": "integrator"}, REAL, {**REAL, "stray": "2pF"}], ids=str
)
def test_power_and_energy_are_ngspices(keys):
    healthy = study([], trials=2, **keys)
    for fast, judge in zip(
        *(run(healthy, engine=e).trials() for e in ("fast", "ngspice")), strict=True
    ):
        assert fast.power == pytest.approx(judge.power, rel=1e-3)
        # The energy is the power over the settling time, on which the engines differ a little.
        assert fast.settling_time == pytest.approx(judge.settling_time, rel=0.05)
        mean_watts = [result.energy / result.settling_time for result in (fast, judge)]
        assert mean_watts[0] == pytest.approx(mean_watts[1], rel=0.02)


@pytest.fixture
def some_slow(monkeypatch):
    """A campaign in which about half of the trials take more steps than count as quick."""
    faulty = study([{"kind": "stuck-low", "counts": [1]}], trials=40)
    runner = TrialRunner(tasks(faulty))
    steps = [len(hw.simulate(runner.circuits(k)[1], engine="fast").time) for k in range(1, 10)]
    expected = list(run(faulty).trials())
    monkeypatch.setattr(patience, "_QUICK_STEPS", int(np.median(steps)) - 3)
    monkeypatch.setattr(patience, "_QUICK_STEPS_PER_OUTPUT", 0)
    return faulty, expected


def test_slow_trials_hold_back_neither_the_store_nor_the_progress(some_slow, batches):
    faulty, expected = some_slow
    counts = []
    results = run(faulty, progress=lambda done, planned: counts.append(done))
    assert 0 < counts[0] < 40 == counts[-1]
    assert batches[0] == (40, False)
    assert all(patient and boards <= 32 for boards, patient in batches[1:])
    assert list(results.trials()) == expected


def test_a_campaign_cut_short_counts_its_slow_trials_as_unsolved(some_slow, tmp_path):
    faulty, expected = some_slow

    def interrupt(done, planned):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(faulty, tmp_path, progress=interrupt)
    (point,) = hw.Results.open(tmp_path).points
    assert 0 < point.solver_failed < point.trials == 40
    assert list(run(faulty, tmp_path).trials()) == expected


VENDOR_DESIGN = """
[problem]
kind = "assignment"
random = {{ size = 3 }}
[hardware]
amplifier = {{ model = "{model}" }}
wiring = "bus"
[campaign]
trials = 12
tolerance = "1%"
faults = [{{ kind = "open", counts = [1] }}]
"""


@pytest.fixture
def vendor_design(write):
    write("tl074.mod", public("opamps/tl074.mod").read_bytes())
    return write("d.toml", VENDOR_DESIGN.format(model="tl074.mod"))


def test_a_vendors_op_amp_is_fitted_labelled_and_audited_with_its_own_model(
    vendor_design, hopwire, wrapped_ngspice, tmp_path
):
    wrapped_ngspice(f'cat deck.cir >> {tmp_path}/decks; exec "$REAL" "$@"')
    command = "campaign", vendor_design, "-o", "r", "--engine=fast", "--workers=1", "--audit=3"
    facts = hopwire(*command, "--json").json
    assert facts["fitted_models"] == ["TL074"]
    assert (facts["audit"]["checked"], facts["audit"]["disagreed"]) == (3, 0)
    assert {result.engine for result in hw.Results.open("r").trials()} == {"fast"}
    audited = (tmp_path / "decks").read_text().split(".title Hopwire circuit")[-1]
    assert ".subckt vendor" in audited.lower()
    assert ".subckt opamp" not in audited
    assert "macromodel FITTED to TL074" in hopwire("report", "r", "--no-circuit").out
    assert "FITTED to TL074" in (tmp_path / "r" / "report.html").read_text()
    assert "fitted to TL074" in hopwire("simulate", vendor_design, "--engine=fast").out
    assert hopwire("simulate", vendor_design, "--json").json["fitted_models"] == []


@pytest.mark.parametrize("model", ["lm324.mod", "LMC6482A.lib"])
def test_a_fitted_model_has_the_vendors_own_offset(model):
    hardware = hw.Hardware(**{**REAL, "amplifier": {"model": public(f"opamps/{model}")}})
    circuit = hw.build(hw.Assignment.random(2), hardware)
    fast, judge = (hw.simulate(circuit, engine=e)["sbus1"][-1] for e in ("fast", "ngspice"))
    assert abs(judge) > 1e-5
    assert fast == pytest.approx(judge, rel=0.3)


@pytest.mark.slow
def test_harden_takes_a_vendors_op_amp(vendor_design):
    hardened = hw.harden(hw.load(vendor_design), target=0.5, effort=0.1, audit=2, workers=1)
    assert (hardened.met, hardened.audit.fitted_models) == (True, ("TL074",))


def test_a_batch_that_would_keep_the_implicit_solver_long_is_split(monkeypatch, batches):
    faulty = study([{"kind": "bridge", "counts": [1]}], trials=12, **REAL)
    expected = list(run(faulty).trials())
    monkeypatch.setattr(solvers, "_ENTRIES_IN_A_MOMENT", 1000)
    batches.clear()
    assert list(run(faulty).trials()) == expected
    assert sum(boards for boards, patient in batches if patient) == 12
