"""What a campaign adds to bare ngspice on the same decks, and what a second worker gives.

Usage: python benchmarks/campaign.py [TRIALS]
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import hopwire as hw
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.trial import TrialRunner
from hopwire.engines.ngspice import program

TRIALS = int(sys.argv[1]) if len(sys.argv) > 1 else 120
study = hw.Study(hw.Assignment.random(10), campaign=hw.Campaign(trials=TRIALS, tolerance="1%"))


def bare(folder):
    runner, seconds = TrialRunner(tasks(study)), 0
    for trial in range(1, TRIALS + 1):
        Path(folder, "deck.cir").write_text(hw.deck(runner.circuits(trial)[1]))
        start = perf_counter()
        command = [program.find(), "-n", "-b", "-r", "out.raw", "deck.cir"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        seconds += perf_counter() - start
    return seconds


def campaign(folder, workers):
    start = perf_counter()
    assert hw.run_campaign(study, Path(folder, str(workers)), workers=workers).points
    return perf_counter() - start


with TemporaryDirectory() as folder:
    alone, one, two = bare(folder), campaign(folder, 1), campaign(folder, 2)
print(f"A trial costs {one / alone:.3f} times bare ngspice")
print(f"Two workers give {one / two:.2f} times one")
