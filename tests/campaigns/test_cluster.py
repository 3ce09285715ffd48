"""Each way in which a Dask cluster can fail, provoked in a real one on 127.0.0.1."""

import logging
import os
import re
import signal
import subprocess
import sys
import time
from itertools import takewhile

import pytest
from distributed import LocalCluster

import hopwire as hw
from hopwire.campaigns.facts import Versions
from hopwire.campaigns.workers import Workers

pytestmark = pytest.mark.slow

PATIENCE = 120
"""Seconds after which a process counts as hung."""

DESIGN = """
[problem]
kind = "assignment"
random = { size = 3 }
[campaign]
trials = 2000
tolerance = "2%"
"""

NODE = """
import asyncio, sys
role, scheduler, has_hopwire, folder = sys.argv[1:]
if has_hopwire == "False":
    sys.modules["hopwire"] = None
from distributed import Scheduler, Worker

async def main():
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    if role == "scheduler":
        node = Scheduler(port=0, allowed_failures=1, **local)
    else:
        node = Worker(scheduler, nthreads=1, local_directory=folder, **local)
    async with node:
        print(node.address, flush=True)
        await node.finished()

asyncio.run(main())
"""


@pytest.fixture
def spawn():
    """Start Python in a process that ends with the test."""
    processes = []

    def start(*arguments, stderr=subprocess.DEVNULL):
        command = [sys.executable, *map(str, arguments)]
        processes.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True)
        )
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def scheduler(spawn, tmp_path):
    def start(has_hopwire=True):
        process = spawn("-c", NODE, "scheduler", "", has_hopwire, tmp_path)
        return process, process.stdout.readline().strip()

    return start


@pytest.fixture
def worker(spawn, tmp_path):
    def start(address, has_hopwire=True):
        return spawn("-c", NODE, "worker", address, has_hopwire, tmp_path)

    return start


@pytest.fixture
def campaign(spawn, write, tmp_path):
    """Start the real command, since only its own stderr shows all that a user would see."""

    def start(address):
        arguments = write("d.toml", DESIGN), "-o", tmp_path / "r", "--scheduler", address
        return spawn("-m", "hopwire", "campaign", *arguments, stderr=subprocess.PIPE)

    return start


ON_THE_WAY = re.compile(r"waiting for one|will take roughly|trials.* after ")


def error_of(command):
    """The one line that a command ends with, beside its own notes."""
    stderr = command.communicate(timeout=PATIENCE)[1]
    lines = [line for line in stderr.splitlines() if line and not ON_THE_WAY.search(line)]
    assert (command.returncode, len(lines)) == (3, 1), stderr
    assert lines[0].startswith("error: ")
    return lines[0]


def workers_at(address):
    return Workers([], Versions.here("ngspice"), None, address)


def test_with_no_workers_it_says_that_it_waits_until_the_scheduler_is_lost(scheduler, campaign):
    process, address = scheduler()
    command = campaign(address)
    note = next(line for line in command.stderr if "will take roughly" not in line)
    assert note == f"note: the cluster at {address} has no workers; waiting for one\n"
    process.kill()
    assert f"lost the scheduler at {address}" in error_of(command)


@pytest.mark.parametrize("how", ["SIGKILL", "SIGTERM", "SIGSTOP"])
def test_a_scheduler_lost_in_mid_campaign(scheduler, worker, monkeypatch, capfd, how):
    process, address = scheduler()
    worker(address).stdout.readline()

    def lose_scheduler():
        with workers_at(address) as pool:
            for done, _ in enumerate(pool.run(lambda bench, k: k, zip(range(10**6)))):
                if done == 20:
                    monkeypatch.setattr("hopwire.campaigns.cluster._REPLY_SECONDS", 0.5)
                    process.send_signal(getattr(signal, how))

    with pytest.raises(hw.SimulatorError, match="lost the scheduler"):
        lose_scheduler()
    assert capfd.readouterr().err == ""


def test_a_scheduler_without_hopwire(scheduler, campaign):
    _, address = scheduler(has_hopwire=False)
    assert f"the scheduler at {address} cannot load Hopwire" in error_of(campaign(address))


def test_a_worker_without_hopwire(scheduler, worker, campaign):
    _, address = scheduler()
    worker(address, has_hopwire=False)
    assert "a worker cannot load Hopwire" in error_of(campaign(address))


def test_workers_that_keep_dying(scheduler, worker, capfd):
    _, address = scheduler()
    for _ in range(2):
        worker(address)
    with workers_at(address) as pool, pytest.raises(hw.SimulatorError, match="keep dying"):
        list(pool.run(lambda bench: os._exit(1), [()]))
    assert "Traceback" not in capfd.readouterr().err


def test_an_adaptive_cluster_grows_from_nothing():
    # Each worker is to have 0.5 s of work, which is 25 batches.
    with LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        cluster.adapt(minimum=0, maximum=4, interval="50ms", target_duration="500ms")
        sizes = [0]
        batches = takewhile(lambda _: max(sizes) < 4, zip(range(1000)))
        with workers_at(cluster.scheduler_address) as pool:
            # Dask takes an unknown batch to last 0.5 s. This teaches it better.
            list(pool.run(lambda bench: time.sleep(0.02), [()]))
            for _ in pool.run(lambda bench, k: time.sleep(0.02), batches):
                sizes.append(len(cluster.scheduler.workers))
    assert max(sizes) == 4


def test_the_callers_own_dask_messages_come_back_afterwards(scheduler):
    _, address = scheduler()
    level = logging.getLogger("distributed").level
    with workers_at(address) as pool:
        assert list(pool.run(print, [])) == []
    assert logging.getLogger("distributed").level == level
