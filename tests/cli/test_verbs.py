import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

FIGURE6 = ROOT / "circuits" / "figure6.toml"
SMALL = """
[problem]
kind = "assignment"
random = { size = 3 }
[campaign]
trials = 3
faults = [{ kind = "open", counts = [0, 2] }]
"""


def test_simulate(hopwire):
    files = ("--plot", "w.svg", "--csv", "w.csv", "--raw", "new/w.raw")
    result = hopwire("simulate", FIGURE6, "--fault", "stuck-high:2,6", "--json", *files).json
    expected = {
        "status": "settled",
        "valid": True,
        "cost": 185,
        "optimum": 165,
        "engine": "ngspice",
    }
    assert result.items() >= expected.items()
    assert result["outputs"][7 + 5] == result["conditional_quality"] == 1
    assert b"<svg" in Path("w.svg").read_bytes()
    assert Path("w.csv").read_text().startswith("time,energy,v1_1")
    assert Path("new/w.raw").read_bytes().startswith(b"Title:")


@pytest.mark.parametrize(("name", "magic"), [("w.png", b"\x89PNG"), ("w.pdf", b"%PDF")])
def test_picture_formats(hopwire, write, name, magic):
    assert hopwire("simulate", write("d.toml", SMALL), "--plot", name).code == 0
    assert Path(name).read_bytes().startswith(magic)


def test_a_bad_answer_is_not_an_error(hopwire):
    outcome = hopwire("simulate", FIGURE6, "--fault=stuck-high:1,1", "--fault=stuck-high:1,2")
    assert outcome.code == 0
    assert "solution       none: " in outcome.out


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("figure6.csv", "assignment"),
        ("test-points.csv", "tsp"),
        ("flight-tasks.csv", "allocation"),
        ("channels.col", "coloring"),
        ("partition.txt", "maxcut"),
    ],
)
def test_init_then_simulate(hopwire, name, kind):
    file = shutil.copy(ROOT / "circuits" / name, 'my "own" file.csv')
    assert hopwire("init", file, "-o", "designs/d.toml", "--json").json["kind"] == kind
    assert hopwire("simulate", "designs/d.toml", "--json").json["valid"]
    assert "exists already" in hopwire("init", file, "-o", "designs/d.toml").err


def test_check(hopwire, write):
    assert hopwire("check", ROOT / "circuits" / "cmos-neuron.toml", "--json").json["models"]
    outcome = hopwire("check", write("d.toml", SMALL + '[hardware]\nseries = "E12"'), "--json")
    assert (outcome.code, [finding["rule"] for finding in outcome.json["findings"]]) == (
        1,
        ["rounding"],
    )


def test_build_writes_what_a_board_needs(hopwire):
    files = ("-o", "d.cir", "--bom", "b.csv", "--schematic", "s.svg")
    assert (
        hopwire("build", ROOT / "circuits" / "real-parts.toml", "--corner", "hot", *files).code == 0
    )
    assert "temp=85" in Path("d.cir").read_text()
    assert "63,resistor,16200.0," in Path("b.csv").read_text(
        encoding="utf-8"
    )  # as bought, not as heated
    assert b"<svg" in Path("s.svg").read_bytes()


def test_campaign(hopwire, write):
    points = hopwire("campaign", write("d.toml", SMALL), "-o", "r", "--workers=1", "--json").json
    healthy, faulty = points["points"]
    assert healthy.items() >= {"count": 0, "trials": 3, "valid": 3, "survival": 1}.items()
    assert (faulty["fault"], faulty["placement"]) == ("open", "anywhere")
    assert Path("r/degradation.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "absent.toml"], "absent.toml: cannot be read"),
        (["simulate", "d.toml", "--fault", "open:R999"], "--fault: open:R999: there is no such"),
        (["simulate", "d.toml", "--plot", "w.bmp"], "end it in .png"),
        (["simulate", "d.toml", "--sead", "1"], "--sead"),
        (["simulate", "d.toml", "--engine", "spectre"], "spectre"),
        (["build", "d.toml", "-o", "d.toml"], "this is an input"),
        (["build", "d.toml", "-o", "b.csv", "--bom", "b.csv"], "another output"),
        (["build", "d.toml", "-o", "."], "is a folder"),
        (["campaign", "d.toml", "-o", "r", "--workers", "0"], "--workers"),
        (["init", "d.toml"], "d.toml: "),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(hopwire, write, arguments, message):
    write("d.toml", SMALL)
    outcome = hopwire(*arguments)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err
    assert Path("d.toml").read_text() == SMALL


def test_a_failing_simulator_gets_exit_code_3(hopwire, write, wrapped_ngspice):
    assert hopwire("doctor", "--json").json["ok"]
    wrapped_ngspice("exit 0")
    outcome = hopwire("simulate", write("d.toml", SMALL), "--json")
    assert (outcome.code, outcome.json["status"]) == (3, "solver-failed")
    assert hopwire("campaign", "d.toml", "-o", "r", "--workers=1").code == 3
    assert hopwire("doctor").code == 3


def test_help_imports_nothing_heavy():
    code = "import sys, hopwire.cli as c; c.run(['--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.slow
def test_the_wheel_runs_outside_the_checkout(tmp_path, write):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    write("d.toml", SMALL)

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert python("-c", "import hopwire; print(hopwire.__file__)").startswith(str(tmp_path))
    assert "settled" in python("-m", "hopwire", "simulate", "d.toml")
    page = "hw.render_viewer(hw.simulate(hw.build(hw.Assignment.random(2))))"
    assert "class Plots" in python("-c", f"import hopwire as hw; print(ascii({page}))")
    assert "TL074.toml" in python("-m", "hopwire", "part", "TL074")
    assert "survival" in python("-m", "hopwire", "campaign", "d.toml", "-o", "r")


def test_build_counts_every_kind_of_part(hopwire, write):
    write("costs.csv", "7,2,9\n3,8,6\n5,9,1\n")
    hopwire("init", "costs.csv")
    counts = {"resistors": 63, "capacitors": 9, "amplifiers": 18, "sources": 1, "switches": 0}
    assert counts.items() <= hopwire("build", "costs.toml", "--json").json.items()
    listed = "9 neurons, 63 resistors, 9 capacitors, 18 amplifiers, 1 source.\n"
    assert listed in hopwire("build", "costs.toml").out
