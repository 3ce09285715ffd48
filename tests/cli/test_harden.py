from pathlib import Path

import numpy as np
import pytest

import hopwire as hw
from hopwire.devices.roles import Role
from hopwire.hardening.designators import renumbered, with_hardware
from hopwire.hardening.evaluator import DesignEvaluator
from hopwire.hardening.remedies import part_count
from hopwire.hardening.workloads import InstanceSample

DESIGN = """
[problem]
kind = "assignment"
file = "costs.csv"
[energy]
preset = "protzel-2"
[campaign]
min_quality = 0.95
"""


@pytest.fixture
def harden(hopwire, write):
    write("costs.csv", "12,40,33,70\n55,9,61,28\n47,66,21,35\n30,52,80,14\n")

    def run(design, *more):
        options = "-o", "new/h.toml", "--target=90%", "--effort=0.2", "--workers=1", "--json"
        return hopwire("harden", write("d.toml", design), *options, *more)

    return run


def test_a_design_that_meets_the_target_is_left_alone(harden):
    outcome = harden(DESIGN)
    assert (outcome.code, outcome.json["changes"]) == (0, {})
    assert "exists already" in harden(DESIGN).err


def test_retuning_costs_no_parts_and_gives_an_ordinary_design(harden, hopwire):
    found = harden(DESIGN + 'tolerance = "20%"', "--max-parts=1").json
    assert found["before"]["survival_ci"][1] < 0.9 <= found["after"]["survival_ci"][0]
    assert (list(found["changes"]), found["after"]["parts"]) == (
        ["energy"],
        found["before"]["parts"],
    )
    again = hopwire(
        "campaign", "new/h.toml", "-o", "r", "--engine=fast", "--audit=0", "--workers=1", "--json"
    )
    assert again.json["points"][0]["survival"] >= 0.9
    assert "meets the target of 90.0%" in Path("new/h.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_parts_go_where_the_failures_come_from(harden):
    found = harden(DESIGN + 'faults = [{ kind = "open", on = "bias", counts = [4] }]').json
    assert list(found["changes"]["hardware.parallel"]) == ["bias"]
    assert found["after"]["survival"] > found["before"]["survival"] + 0.3
    assert found["after"]["parts"] <= 2 * found["before"]["parts"]


@pytest.mark.parametrize(("more", "code"), [([], 1), (["--min-tolerance=1%"], 0)])
@pytest.mark.slow
def test_tolerance_tightens_only_when_allowed(harden, more, code):
    outcome = harden(DESIGN + 'tolerance = "90%"', "--max-parts=1", *more)
    assert (outcome.code, "campaign.tolerance" in outcome.json["changes"]) == (code, bool(more))


def test_added_parts_count_at_their_rates():
    campaign = hw.Campaign(faults=[{"kind": "short", "on": "leak", "every": True}])
    plain, split = (
        hw.Study(
            hw.Assignment(np.eye(3), sense="max"),
            hw.Hardware(parallel={"leak": k}),
            campaign=campaign,
        )
        for k in (1, 2)
    )
    evaluator = DesignEvaluator(original=split, trials=60, workload=InstanceSample(1), workers=1)
    half, whole = evaluator.measure([plain, split])
    assert whole.failure == pytest.approx(2 * half.failure)
    assert half.failure > 0


def test_a_sweep_is_refused(harden):
    outcome = harden(DESIGN + '[sweep]\n"campaign.tolerance" = ["1%", "5%"]')
    assert (outcome.code, "d.toml: sweep: " in outcome.err) == (2, True)


def test_a_designator_that_is_not_on_the_board_is_refused(harden):
    outcome = harden(DESIGN + "rates = { R9999 = 9 }")
    assert (outcome.code, "R9999: there is no such resistor" in outcome.err) == (2, True)


def ends(circuit, row):
    return circuit.nodes[circuit.resistors.a[row]], circuit.nodes[circuit.resistors.b[row]]


def branches(circuit, keys):
    """The end nodes of the resistors that some keys name by designator."""
    return [ends(circuit, int(key[1:]) - 1) for key in keys if key[0] == "R"]


def between(circuit, branch):
    """The designators of all the resistors between two nodes."""
    rows = range(len(circuit.resistors))
    return [f"R{row + 1}" for row in rows if ends(circuit, row) == branch]


@pytest.mark.slow
def test_designators_stay_on_their_branches_in_the_written_design(harden, write):
    plain = hw.load(write("plain.toml", DESIGN)).circuit()
    weight, bias = plain.resistors.rows(Role.CONNECTION)[7], plain.resistors.rows(Role.BIAS)[5]
    leak, doubled = plain.resistors.rows(Role.LEAK)[[2, 9]]
    design = f"""{DESIGN}
        faults = [{{ kind = "open", on = "bias", counts = [4] }}]
        tolerance = {{ R{weight + 1} = "0.1%", R{bias + 1} = "0.1%" }}
        rates = {{ R{leak + 1} = {{ fit = 900, modes = {{ "drift=2.5%" = 1 }} }}, U2 = 7 }}
        [hardware]
        parallel = {{ R{doubled + 1} = 2 }}
        """
    found = harden(design).json
    old, new = hw.load("d.toml"), hw.load("new/h.toml")
    circuit = new.circuit()

    tight = between(circuit, ends(plain, weight)) + between(circuit, ends(plain, bias))
    assert len(tight) > 2
    assert new.campaign.tolerance == dict.fromkeys(tight, 0.001)
    (moved,) = between(circuit, ends(plain, leak))
    assert moved != f"R{leak + 1}"
    rates = old.campaign.rates
    assert new.campaign.rates == {moved: rates[f"R{leak + 1}"], "U2": rates["U2"]}
    assert len(between(circuit, ends(plain, doubled))) == 2

    final = DesignEvaluator(
        original=old, trials=400, workload=InstanceSample(1), fresh=True, workers=1
    )
    assert final.measure([new])[0].survival == found["after"]["survival"]
    assert part_count(circuit) == found["after"]["parts"]


SMALL = hw.Assignment.random(3)


def test_the_keys_of_each_pass_follow_the_passes_before_it():
    plain = hw.build(SMALL)
    first, second = plain.resistors.rows(Role.LEAK)[[1, 4]]
    # The first leak becomes two resistors, which moves the second one on by a row.
    hardware = hw.Hardware(parallel={f"R{first + 1}": 2}, in_series={f"R{second + 2}": 3})
    old = hw.Study(SMALL, hardware)
    more = {"copies": {"outputs": 3}, "parallel": {**hardware.parallel, "bias": 2}}
    circuit = renumbered(old, with_hardware(old, **more)).circuit()

    assert len(between(circuit, ends(plain, first))) == 2
    leaks = [ends(circuit, row) for row in circuit.resistors.rows(Role.LEAK)]
    chain = [branch for branch in leaks if not set(branch) <= set(plain.nodes)]
    assert (len(chain), chain[0][0], chain[-1][1]) == (3, *ends(plain, second))


def test_a_key_on_one_of_two_parallel_resistors_goes_to_its_own_chain():
    hardware = hw.Hardware(parallel={"leak": 2})
    before = hw.build(SMALL, hardware)
    one, other = before.resistors.rows(Role.LEAK)[:2]
    tolerance = {f"R{one + 1}": 0.01, f"R{other + 1}": 0.02}
    old = hw.Study(SMALL, hardware, campaign=hw.Campaign(tolerance=tolerance))
    new = renumbered(old, with_hardware(old, in_series={"leak": 2}))

    for share in tolerance.values():
        keys = [key for key, value in new.campaign.tolerance.items() if value == share]
        (start, joint), (same_joint, end) = branches(new.circuit(), keys)
        assert (start, end) == ends(before, one)
        assert joint == same_joint


def test_a_key_on_an_amplifier_goes_to_its_copies():
    old = hw.Study(SMALL, campaign=hw.Campaign(rates={"U5": 900}))
    new = renumbered(old, with_hardware(old, copies={"outputs": 3}))
    circuit, before = new.circuit(), old.circuit()
    inputs = [
        circuit.nodes[circuit.amplifiers.plus[int(key[1:]) - 1]] for key in new.campaign.rates
    ]
    assert inputs == [before.nodes[before.amplifiers.plus[4]]] * 3


def test_keys_follow_new_weights_that_need_fewer_resistors():
    def study(first_weight):
        layer = hw.Layer(np.array([[first_weight, 2.0, 3.0]]), np.zeros(1), "linear")
        campaign = hw.Campaign(tolerance={"R1": 0.01, "R3": 0.03})
        return hw.Study(hw.Network([layer], np.eye(3)), campaign=campaign)

    old = study(1.0)
    new = renumbered(old, study(0.0))
    assert list(new.campaign.tolerance.values()) == [0.03]
    assert branches(new.circuit(), new.campaign.tolerance) == branches(old.circuit(), ["R3"])


@pytest.mark.slow
def test_a_network_gets_a_median_backups_and_fuses(harden, hopwire, monkeypatch):
    monkeypatch.setattr("hopwire.hardening.retrain._RECIPES", [hw.Training(steps=10)])
    hw.Network([hw.Layer([[1.0, -1.0], [0.5, 1.0]], [0.1, -0.1], "linear")], np.eye(2)).save(
        "n.onnx"
    )
    design = """
    problem = { kind = "network", file = "n.onnx" }
    hardware = { amplifier = "opamp" }
    [campaign]
    offset = 0
    min_quality = 0.95
    faults = [{ every = true }]
    rates.amplifiers.modes = { stuck-high = 0.5, stuck-low = 0.5 }
    rates.resistors.modes = { open = 1 }
    rates.packages = { fit = 20, modes = { package = 0.5, pin-short = 0.5 } }
    """
    found = harden(design, "--max-parts=5", "--effort=0.1").json
    assert found["changes"]["hardware.read_out"] == "median"
    assert found["changes"]["hardware.backup_supplies"]
    assert found["changes"]["hardware.fuses"]
    assert found["after"]["critical_fit"] < found["before"]["critical_fit"] / 10
    assert found["audit"]["disagreed"] == 0
    built = hopwire("build", "new/h.toml", "-o", "h.cir", "--json").json
    assert (len(built["rails"]), np.shape(built["output_nodes"])) == (4, (2, 3))
