import csv
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest
from bs4 import BeautifulSoup
from support import network

from hopwire.engines.ngspice import program

LABEL = "=<script>document.title='ran'</script>"
DESIGN = f"""
[problem]
kind = "assignment"
file = "costs.csv"
[corners]
"{LABEL}" = {{ supply = "1%" }}
[campaign]
trials = 3
mission = "1y"
faults = [{{ kind = "stuck-high", counts = [0, 2] }}]
rates = {{ resistors = 0, capacitors = 0, inverters = 0 }}
"""


@pytest.fixture
def results(hopwire, write):
    write("costs.csv", f",x,y\n{LABEL},1,5\nb,4,2\n")
    assert hopwire("campaign", write("d.toml", DESIGN), "-o", "r", "--workers=1").code == 0
    for name in ("d.toml", "costs.csv"):  # the results hold all that they need
        Path(name).unlink()


def test_replay(results, hopwire):
    worst = hopwire("replay", "r", "worst", "--json").json
    assert (worst["valid"], worst["quality"] < 0.8, worst["agrees"]) == (True, True, True)
    assert hopwire("replay", "r", worst["trial"], "--json").json == worst
    subprocess.run(
        [program.find(), "-b", "-r", "o.raw", worst["deck"]], check=True, capture_output=True
    )
    assert Path(worst["plot"]).exists()
    assert "there is no trial 99999" in hopwire("replay", "r", 99999).err
    assert "no results here" in hopwire("replay", "elsewhere", 1).err


def test_report(results, hopwire):
    assert hopwire("report", "r", "--worst=1").code == 0
    page = BeautifulSoup(Path("r/report.html").read_text(), "html.parser")
    assert "of boards survive (95% interval 0.0% to 70.8%) with 2 × stuck-high" in page.text
    sections = [
        "Yield",
        "Reliability over 1 year",
        "Survival",
        "Reliability over time",
        "Outcomes",
        "Criticality",
        "The worst trials",
        "Schematic",
        "Design rules",
        "Failure rates",
        "Origin",
    ]
    assert [heading.text for heading in page("h2")] == sections
    assert all(image["src"].startswith("data:") for image in page("img"))
    assert not any("title='ran'" in script.text for script in page("script"))
    for text in (LABEL, "illustrative", "hopwire replay r "):
        assert text in page.text
    for name in ("trials", "fmea"):
        with Path(f"r/{name}.csv").open(encoding="utf-8") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert any(LABEL in cell for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)


SMALL = '[problem]\nkind = "assignment"\nrandom = { size = 2 }\n[campaign]\ntrials = 6\n'


@pytest.mark.parametrize(("share", "code"), [("50%", 0), ("60%", 1)])
def test_a_requirement_is_judged_by_the_lower_bound(hopwire, write, share, code):
    outcome = hopwire(
        "campaign", write("d.toml", f'{SMALL}require = "{share}"'), "-o", "r", "--workers=1"
    )
    assert (outcome.code, "100.0%  54.0% to 100.0%" in outcome.out) == (code, True)


def test_a_sweep_over_any_keys(hopwire, write):
    sweep = '[sweep]\nproblem.random.size = [2, 3]\n"energy.gain" = [0.1, 20]'
    points = hopwire(
        "campaign", write("d.toml", SMALL + sweep), "-o", "r", "--workers=1", "--json"
    ).json["points"]
    assert points[2]["variant"] == "problem.random.size = 3, energy.gain = 0.1"
    assert [point["survival"] for point in points] == [0, 1, 0, 1]
    assert len(hopwire("replay", "r", 4, "--json").json["outputs"]) == 9
    outcome = hopwire("campaign", write("d.toml", SMALL + "[sweep]\nenergy.gian = [1]"), "-o", "r")
    assert "sweep, at energy.gian = 1: energy.gian: unknown key" in outcome.err


def test_the_faults_can_be_listed(hopwire, write):
    listed = hopwire("faults", write("d.toml", SMALL), "--json").json
    assert listed["faults"][0] == {
        "fault": "open:R1",
        "part": "R1",
        "class": "connection resistor",
        "fit": 0.3,
        "source": "illustrative",
    }
    assert sum(fault["fit"] for fault in listed["faults"]) == pytest.approx(listed["fit"])


def test_external_weights_are_stored_with_the_results_and_never_replaced(hopwire, write):
    Path("m").mkdir()
    model = onnx.load_from_string(network().to_onnx())
    onnx.save(model, "m/n.onnx", save_as_external_data=True, location="w.data", size_threshold=0)
    write("d.toml", '[problem]\nkind = "network"\nfile = "m/n.onnx"\n[campaign]\ntrials = 1\n')
    assert "this is an input" in hopwire("build", "d.toml", "-o", "m/w.data").err
    assert hopwire("campaign", "d.toml", "-o", "r", "--workers=1").code == 0
    shutil.rmtree("m")
    assert hopwire("replay", "r", 1, "--json").json["agrees"]
