"""A long run says so first, and shows that it is alive."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

import hopwire as hw
from hopwire.cli import progress

LARGE = '[problem]\nkind = "assignment"\nrandom = { size = 20 }\n'


@pytest.mark.parametrize(
    ("size", "wiring", "options"),
    [
        (7, "crossbar", []),
        (30, "bus", []),
        pytest.param(100, "bus", ["--engine", "fast"], marks=pytest.mark.slow),
    ],
)
def test_init_recommends_what_suits_the_size(hopwire, size, wiring, options):
    costs = np.random.default_rng(0).integers(1, 100, (size, size))
    np.savetxt("costs.csv", costs, "%d", ",")
    command = hopwire("init", "costs.csv").out.split("Next: hopwire ")[1].split()
    assert tomllib.loads(Path("costs.toml").read_text())["hardware"]["wiring"] == wiring
    assert command == ["simulate", "costs.toml", *options]
    assert hopwire(*command, "--json").json["quality"] > 0.95


@pytest.mark.parametrize("verb", [["simulate"], ["campaign", "-o", "r", "--workers=1"]])
def test_the_forecast_comes_before_the_run(hopwire, write, caplog, monkeypatch, verb):
    def interrupt(job):
        raise KeyboardInterrupt

    monkeypatch.setattr("hopwire.engines.ngspice.process.run", interrupt)
    assert hopwire(*verb, write("d.toml", LARGE)).code == 130
    assert re.search(r'will take roughly \d+ \w+; .*--engine fast, or wiring = "bus"', caplog.text)


def test_a_short_run_has_no_forecast(hopwire, write, caplog):
    assert hopwire("simulate", write("d.toml", LARGE), "--engine=fast").code == 0
    assert not caplog.text


def test_a_log_shows_progress(hopwire, write, monkeypatch):
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0.001)
    monkeypatch.setattr(progress, "_LONGEST_WAIT_SECONDS", 0.001)
    design = write("d.toml", LARGE.replace("20", "2") + "[campaign]\ntrials = 12")
    outcome = hopwire("campaign", design, "-o", "r", "--workers=1", "--json")
    assert re.search(r"(?m)^\d+ of 12 trials after \d+ s; roughly \d+ s left$", outcome.err)
    assert outcome.json["complete"]
    assert "still running" in hopwire("simulate", design).err


def test_the_forecast_of_a_resumed_campaign_is_for_what_is_left(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("hopwire.simulation.durations.LONG_RUN_SECONDS", 0)
    for trials in (3, 5):
        study = hw.Study(hw.Assignment.random(2), campaign=hw.Campaign(trials=trials))
        hw.run_campaign(study, tmp_path, workers=1)
    assert [message.split(" will")[0] for message in caplog.messages] == ["3 trials", "2 trials"]
