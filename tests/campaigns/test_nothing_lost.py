"""However a campaign is run, stopped or crashed, it ends with the same trials."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

import hopwire as hw
from hopwire.campaigns.store import Store, only_writer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals")

DESIGN = """
[problem]
kind = "assignment"
random = { size = 3, instances = 4 }
[campaign]
trials = 40
tolerance = "2%"
faults = [{ counts = [1, 3] }]
"""


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    (path := tmp_path_factory.mktemp("design") / "d.toml").write_text(DESIGN)
    return path


@pytest.fixture(scope="module")
def expected(design):
    return list(hw.run_campaign(hw.load(design), workers=1).trials())


def start(design, folder, workers):
    command = [
        sys.executable,
        "-m",
        "hopwire",
        "campaign",
        design,
        "-o",
        folder,
        f"--workers={workers}",
    ]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True
    )


def stored(folder):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/results.sqlite?mode=rw", uri=True)) as db,
    ):
        return db.execute("SELECT COUNT(*) FROM trials").fetchone()[0]
    return 0


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.slow
def test_killed_at_ten_random_moments(design, expected, tmp_path):
    moments = random.Random(1)
    for turn in range(10):
        before = stored(tmp_path)
        with start(design, tmp_path, workers=1 + (turn % 5 == 0)) as process:
            until(lambda before=before: stored(tmp_path) > before)
            time.sleep(moments.uniform(0, 0.05))
            process.kill()
    assert 10 <= stored(tmp_path) < len(expected)
    assert not hw.Results.open(tmp_path).complete
    assert list(hw.run_campaign(hw.load(design), tmp_path, workers=1).trials()) == expected


@pytest.mark.slow
def test_two_workers_of_which_one_crashes(design, expected):
    def crash(done, _):
        if done == 10:
            next(
                p for p in psutil.Process().children() if "popen_loky" in " ".join(p.cmdline())
            ).kill()

    assert list(hw.run_campaign(hw.load(design), workers=2, progress=crash).trials()) == expected


@pytest.mark.slow
def test_a_dask_cluster_with_and_without_a_lost_worker(design, expected):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:

        def crash(done, _):
            if done == 10:
                os.kill(cluster.workers[0].pid, signal.SIGKILL)

        for progress in (None, crash):
            results = hw.run_campaign(
                hw.load(design), scheduler=cluster.scheduler_address, progress=progress
            )
            assert list(results.trials()) == expected


@pytest.mark.parametrize(("how", "workers"), [("Ctrl-C", 2), ("kill -9", 2), ("kill -9", 1)])
@pytest.mark.slow
def test_no_process_is_left(design, tmp_path, wrapped_ngspice, how, workers):
    wrapped_ngspice(f"touch {tmp_path}/started; exec sleep 600")
    with start(design, tmp_path / "r", workers) as process:
        until((tmp_path / "started").exists)
        family = psutil.Process(process.pid).children(recursive=True)
        if how == "Ctrl-C":
            os.killpg(process.pid, signal.SIGINT)
            assert (process.wait(), b"Traceback" in process.stderr.read()) == (130, False)
        process.kill()

    def alive(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() != psutil.STATUS_ZOMBIE

    until(lambda: not any(map(alive, family)))
    assert stored(tmp_path / "r") == 0


@pytest.mark.slow
def test_a_full_disk_is_no_verdict(design, expected, tmp_path, monkeypatch, wrapped_ngspice):
    add = Store.add

    def add_to_a_small_disk(self, results):
        self.query("PRAGMA max_page_count = 1")  # as many as it has now
        add(self, results)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "add", add_to_a_small_disk)
        with pytest.raises(hw.InputError, match=r"disk is full.* finished trials are kept"):
            hw.run_campaign(hw.load(design), tmp_path, workers=1)
    kept = stored(tmp_path)
    wrapped_ngspice(f'[ -e {tmp_path}/room ] || ulimit -f 1; exec "$REAL" "$@"')
    with pytest.raises(OSError, match="No space"):
        hw.run_campaign(hw.load(design), tmp_path, workers=1)
    assert 0 < kept == stored(tmp_path)
    (tmp_path / "room").touch()
    assert list(hw.run_campaign(hw.load(design), tmp_path, workers=1).trials()) == expected


SMALL = '[problem]\nkind = "assignment"\nfile = "c.csv"\n[campaign]\ntrials = 2\n'


@pytest.fixture
def campaign(hopwire, write):
    def run(design=SMALL, costs="1,5\n4,2\n"):
        write("c.csv", costs)
        return hopwire("campaign", write("d.toml", design), "-o", "r", "--workers=1")

    assert run().code == 0
    return run


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"design": SMALL + "seed = 2"}, "campaign.seed has changed"),
        ({"design": SMALL + '[hardware]\nsupply = "9V"'}, "hardware.supply has changed"),
        ({"design": SMALL + "[corners]\nhot = { temperature = 85 }"}, "corners has changed"),
        ({"design": SMALL.replace("2", "1")}, "trials is lower"),
        ({"costs": "1,5\n4,3\n"}, "the file c.csv has changed"),
    ],
)
def test_another_design_is_never_mixed_in(campaign, change, message):
    before = Path("r/results.sqlite").read_bytes()
    outcome = campaign(**change)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
    assert Path("r/results.sqlite").read_bytes() == before
    assert campaign("# a comment changes nothing\n" + SMALL).code == 0


def test_another_version_opens_the_results_but_does_not_extend_them(campaign, hopwire, monkeypatch):
    monkeypatch.setattr(hw, "__version__", "99")
    assert campaign().code == hopwire("report", "r", "--no-circuit").code == 0
    assert "which Hopwire 99 with ngspice" in campaign(SMALL.replace("2", "3")).err


def test_a_second_writer_is_refused(campaign):
    with only_writer(Path("r")):
        assert "another campaign is writing here" in campaign().err


def test_a_foreign_file_is_left_alone(campaign):
    Path("r/results.sqlite").write_text("notes " * 100)
    assert campaign().code == 2
    assert Path("r/results.sqlite").read_text() == "notes " * 100
