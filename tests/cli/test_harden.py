from pathlib import Path

import numpy as np
import pytest

import hopwire as hw
from hopwire.hardening.jury import Jury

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


def test_parts_go_where_the_failures_come_from(harden):
    found = harden(DESIGN + 'faults = [{ kind = "open", on = "bias", counts = [4] }]').json
    assert list(found["changes"]["hardware.parallel"]) == ["bias"]
    assert found["after"]["survival"] > found["before"]["survival"] + 0.3
    assert found["after"]["parts"] <= 2 * found["before"]["parts"]


@pytest.mark.parametrize(("more", "code"), [([], 1), (["--min-tolerance=1%"], 0)])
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
    jury = Jury(split, 60, 1, workers=1)
    half, whole = jury.measure([plain, split])[0]
    assert whole.failure == pytest.approx(2 * half.failure)
    assert half.failure > 0


@pytest.mark.parametrize(
    ("more", "cause"),
    [('[sweep]\n"campaign.tolerance" = ["1%", "5%"]', "sweep"), ("rates = { R3 = 9 }", "R3")],
)
def test_what_would_change_its_meaning_is_refused(harden, more, cause):
    outcome = harden(DESIGN + more)
    assert (outcome.code, f"d.toml: {cause}: " in outcome.err) == (2, True)
