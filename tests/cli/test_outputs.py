"""No command replaces a file that it should not, or leaves half of one."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hopwire.outputs import Output

DESIGN = """
[problem]
kind = "assignment"
file = "costs.csv"
[campaign]
trials = 1
faults = [{ kind = "stuck-low", every = true }]
"""
CAMPAIGN = "campaign", "d.toml", "-o", "r", "--workers=1"
MINE = "my own notes"


@pytest.fixture
def design(hopwire, write):
    write("costs.csv", "1,5\n4,2\n")
    return write("d.toml", DESIGN)


@pytest.fixture
def results(design, hopwire):
    assert hopwire(*CAMPAIGN).code == 0


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_inputs_designs_and_results_are_never_replaced(results, hopwire):
    os.link("costs.csv", "linked.csv")
    shutil.copy("d.toml", "design.txt")
    shutil.copy("r/results.sqlite", "backup.db")
    before = snapshot()
    for command, cause in [
        ("replay r 1 -o d.toml", "a design file"),
        ("replay r 1 -o design.txt", "a design file"),
        ("replay r 1 -o costs.csv", "an input"),
        ("replay r 1 -o r/results.sqlite", "a campaign's results"),
        ("build d.toml -o r/results.sqlite", "a campaign's results"),
        ("build d.toml -o r/results.sqlite-journal", "a campaign's results"),
        ("build d.toml -o backup.db", "a results file"),
        ("build d.toml -o x.cir --bom linked.csv", "an input"),
        ("simulate d.toml --raw backup.db", "a results file"),
        ("simulate d.toml --csv linked.csv", "an input"),
        ("faults d.toml -o linked.csv", "an input"),
    ]:
        outcome = hopwire(*command.split())
        assert (outcome.code, cause in outcome.err) == (2, True), command
    assert snapshot() == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("harden d.toml -o new.toml", "new.html"),
        ("build d.toml", "d.cir"),
        ("report r", "r/report.html"),
        ("replay r 1", "r/trial-1.cir"),
    ],
)
def test_a_default_name_does_not_replace_a_file_of_the_users(results, hopwire, command, name):
    Path(name).write_text(MINE)
    before = snapshot()
    outcome = hopwire(*command.split())
    assert (outcome.code, "Hopwire did not write it" in outcome.err) == (2, True)
    assert snapshot() == before


BY_PRODUCTS = ["r/summary.json", "r/degradation.png", "r/trials.csv", "r/fmea.csv", "x.png"]


def run_everything(hopwire):
    commands = CAMPAIGN, ("report", "r", "--no-circuit"), ("replay", "r", 1, "-o", "x.cir")
    outcomes = [hopwire(*command) for command in commands]
    assert [outcome.code for outcome in outcomes] == [0, 0, 0]
    return "".join(outcome.err for outcome in outcomes)


def test_by_products_replace_only_hopwires_own(results, hopwire):
    for _ in range(2):
        assert "not written" not in run_everything(hopwire)
    for name in BY_PRODUCTS:
        Path(name).write_text(MINE)
    notes = run_everything(hopwire)
    for name in BY_PRODUCTS:
        assert Path(name).read_text() == MINE
        assert f"not written: {name}" in notes


def test_a_link_in_a_results_folder_is_not_written_through(results, hopwire):
    Path("elsewhere").mkdir()
    Path("r/plots").symlink_to("../elsewhere")
    for name in ("summary.json", "degradation.png", "trials.csv", "fmea.csv", "page.html"):
        Path("r", name).unlink(missing_ok=True)
        Path("r", name).symlink_to(f"../elsewhere/{name}")
    run_everything(hopwire)
    for name in ("r/page.html", "r/plots/page.html"):
        assert "a link in a results folder" in hopwire("report", "r", "-o", name).err
    Path("s").mkdir()
    Path("s/results.sqlite").symlink_to("../elsewhere/db")
    assert "is a link" in hopwire("campaign", "d.toml", "-o", "s").err
    assert not list(Path("elsewhere").iterdir())


def test_a_file_that_the_user_named_is_replaced_through_a_link_and_keeps_its_mode(design, hopwire):
    Path("real.cir").write_text(MINE)
    Path("real.cir").chmod(0o600)
    Path("link.cir").symlink_to("real.cir")
    assert hopwire("build", design, "-o", "link.cir").code == 0
    assert Path("link.cir").is_symlink()
    assert Path("real.cir").read_text().startswith(".title Hopwire")
    assert Path("real.cir").stat().st_mode & 0o777 == 0o600


def test_a_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    Output(pipe).write("text")
    assert (os.read(reader, 10), pipe.is_fifo()) == (b"text", True)
    os.close(reader)


def test_a_full_disk_leaves_the_earlier_report(results, hopwire):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    assert hopwire("report", "r", "--no-circuit").code == 0
    before = snapshot()
    command = [sys.executable, "-B", "-m", "hopwire", "report", "r", "--no-circuit"]
    outcome = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_file_size)
    assert outcome.returncode == 2
    assert f"error: r/report.html: {os.strerror(errno.EFBIG)}" in outcome.stderr
    assert snapshot() == before


def test_the_report_of_a_read_only_folder_goes_beside_its_page(results, hopwire, monkeypatch):
    def access(path, mode, real=os.access):  # root may write anywhere, whatever the mode says
        return (str(path), mode) != ("r", os.W_OK) and real(path, mode)

    monkeypatch.setattr(os, "access", access)
    Path("r").chmod(0o555)
    before = set(Path("r").iterdir())
    outcome = hopwire("report", "r", "-o", "out/page.html", "--no-circuit", "--json")
    Path("r").chmod(0o755)
    assert outcome.code == 0, outcome.err
    files = outcome.json
    assert (files["trials"], files["fmea"]) == ("out/trials.csv", "out/fmea.csv")
    assert set(Path("r").iterdir()) == before
