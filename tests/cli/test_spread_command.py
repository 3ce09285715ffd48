"""``hopwire spread``, as a designer runs it."""

import pytest

DESIGN = """
[problem]
kind = "assignment"
random = { size = 3, seed = 1 }

[campaign]
trials = 20
tolerance = "3%"
faults = [{ kind = "open", counts = [0, 3] }]
"""


@pytest.fixture
def spread(hopwire, write):
    design = write("design.toml", DESIGN)
    hopwire("campaign", design, "-o", "run", "--engine", "fast", "--audit", 0, "--workers", 1)
    return lambda *options: hopwire("spread", "run", *options)


def test_it_gives_distributions_and_lists_the_points(spread):
    lines = spread().out.splitlines()
    assert [line.split()[0] for line in lines[1:5]] == ["score", "margin", "settling", "power"]
    assert lines[-1].startswith("1  3 × open")


@pytest.mark.slow
def test_it_plots_and_gives_json(spread, tmp_path):
    options = "--point", 1, "--probe", "v1_[12]", "--rank", "--boards", 30, "--plot", "all.svg"
    facts = spread(*options, "--json").json
    band = facts["envelope"]["bands"]["v1_2"]
    assert len(band["most"]) == len(facts["envelope"]["time"])
    assert band["failures"][0]["faults"].startswith("open:R")
    failed = sum(facts["distributions"]["margin"]["failed"])
    assert failed == pytest.approx(facts["envelope"]["failed"] / 20)
    picture = (tmp_path / "all.svg").read_text()
    assert "20 of 20 trials" in picture
    assert facts["ranking"]["parts"][0]["label"] in picture


def test_bad_options_are_refused(spread):
    for options, message in {
        ("--point", 2): "there is no point 2; give one from 0 to 1",
        ("--probe", "nowhere"): "no node or part matches",
        ("--probe", "*"): "name at most 12",
        ("--probe", "v1_1", "--boards", 0): "cannot draw 0 boards",
        ("--probe", "v1_1", "--failures", -1): "cannot draw -1 failures",
        ("--probe", "v1_1", "--instance", 1): "there is no instance 1",
        ("--instance", 0): "add --probe",
        ("--rank", "--boards", 5): "cannot rank on 5 boards",
        ("--score", "error"): "no score 'error'",
        ("--plot", "spread.html"): "end it in .png",
    }.items():
        outcome = spread(*options)
        assert (outcome.code, outcome.out) == (2, "")
        assert message in outcome.err


@pytest.mark.slow
def test_the_report_has_the_command_s_figures(hopwire, write, tmp_path):
    design = write("design.toml", DESIGN.replace("trials = 20", "trials = 100"))
    hopwire("campaign", design, "-o", "run", "--engine", "fast", "--audit", 0, "--workers", 1)
    facts = hopwire("spread", "run", "--rank", "--json").json
    margin, part = facts["distributions"]["margin"], facts["ranking"]["parts"][0]
    for options, is_ranked in (((), True), (("--no-circuit",), False)):
        assert hopwire("report", "run", "--worst", 0, *options).code == 0
        page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
        assert f"<td>{margin['percentiles']['50']:.4g}</td>" in page
        assert (f"{part['label']}</td><td>{part['share']:.1%}</td>" in page) == is_ranked
