import csv
from pathlib import Path

import numpy as np
import pytest
from support import network

import hopwire as hw

DESIGN = """
[problem]
kind = "assignment"
file = "costs.csv"
[hardware]
wiring = "bus"
"""


@pytest.fixture
def design(write):
    write("costs.csv", "3,7,5\n6,2,8\n4,9,1\n")
    return write("d.toml", DESIGN + "[campaign]\ntrials = 2\n")


@pytest.fixture
def plotted(monkeypatch):
    """The arguments of each call of `plot`, which draws nothing."""
    from matplotlib.figure import Figure

    calls = []
    monkeypatch.setattr(hw, "plot", lambda *args, **keys: calls.append((*args, keys)) or Figure())
    return calls


def columns(path):
    with Path(path).open() as file:
        header, *rows = csv.reader(file)
    assert len({name.lower() for name in header}) == len(header)
    return dict(zip(header, np.array(rows, float).T, strict=True))


@pytest.mark.parametrize("engine", ["ngspice", "fast"])
def test_the_table_has_the_probes_and_the_summers(engine, hopwire, design):
    probes = [f"--probe={name}" for name in ("r1", "SBUS*", "V1_1")]
    outcome = hopwire("simulate", design, "--engine", engine, *probes, "--csv=w.csv", "--json")
    table = columns("w.csv")
    assert {"r1", "V1_1", "sbus1", "sbus6", "vbus1", "vbus6"} <= set(table)
    (line,) = (x for x in hw.deck(hw.load(design).circuit()).splitlines() if x.startswith("R1 "))
    assert line.split()[1:3] == ["sbus1", "v1_1"]
    amps = (table["sbus1"] - table["V1_1"]) / float(line.split()[3])
    assert table["r1"] == pytest.approx(amps, rel=1e-6)
    figures = {"final": amps[-1], "min": amps.min(), "max": amps.max()}
    assert outcome.json["probes"][0] == pytest.approx({"name": "R1", "unit": "A", **figures})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--probe vbsu1", "--probe: no node or part matches 'vbsu1'; did you mean 'vbus1'"),
        ("--probe zz*", "or a node such as ref_neg, sbus1, u1_1, v1_1, vbus1"),
        ("--probe R999", "'R999': there is no such resistor; use R1 to R75"),
        ("--probe D1", "'D1': this circuit has no diodes"),
        ("--probe K1", "a comparator takes no current"),
        ("--from 1us", "add --plot"),
        ("--plot w.html --axis log", "zoom instead"),
        ("--plot w.png --from 2us --to 1us", "it must end after it starts"),
        ("--plot w.png --from=-1us", "is no time of a run"),
        ("--plot w.png --to 3V", "the window"),
    ],
)
def test_a_mistake_is_refused_before_the_run(options, message, hopwire, design, monkeypatch):
    monkeypatch.setattr(hw, "simulate", lambda *args, **keys: pytest.fail("it ran"))
    outcome = hopwire("simulate", design, *options.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_a_faulty_run_is_drawn_over_the_healthy_one(hopwire, design, plotted):
    options = "--fault stuck-high:1,2 --probe C1 --plot w.png --to 20us --axis log"
    assert hopwire("simulate", design, *options.split()).code == 0
    ((trace, healthy, probes, window),) = plotted
    assert (trace["v1_2"][-1], healthy["v1_2"][-1]) == pytest.approx((5, 0), abs=0.2)
    assert (probes, window) == (["C1"], {"start": None, "stop": "20us", "axis": "log"})


@pytest.mark.slow
def test_replay_takes_probes_and_both_commands_write_the_viewer(hopwire, design):
    assert hopwire("campaign", design, "-o", "r", "--workers=1").code == 0
    assert "did you mean 'vbus1'" in hopwire("replay", "r", 1, "--probe", "vbsu1").err
    assert not Path("r/trial-1.cir").exists()
    assert hopwire("replay", "r", 1, "--probe=U1", "--csv=w.csv", "--plot=r.html").code == 0
    rerun = hw.replay(hw.load(design), 1)
    assert columns("w.csv")["U1"].tolist() == rerun.trace.current("U1").tolist()
    assert hopwire("simulate", design, "--probe=U1", "--plot=s.html").code == 0
    for page in ("r.html", "s.html"):
        assert "hopwire-viewer" in Path(page).read_text(encoding="utf-8")


def test_the_table_of_a_network_has_its_sums(tmp_path):
    trace = hw.simulate(hw.build(network()))
    hw.write_waveforms(trace, tmp_path / "w.csv", ["R3"])
    table = columns(tmp_path / "w.csv")
    assert table["u2_5"].tolist() == trace["u2_5"].tolist()
    assert len(table["R3"]) == 12
