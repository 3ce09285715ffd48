"""The fast engine against ngspice, in whole campaigns on one core each, and how it scales.

Usage: python benchmarks/performance.py [speed] [every] [cores] [memory] [size] [agreement]

Times are CPU times, and ngspice is the one on PATH. The vendors' models are read from the folder
in OPAMP_MODELS, or from ../shared/data/opamps. Everything takes about an hour, most of
which is ngspice's.
"""

import gc
import os
import resource
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from time import perf_counter

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import hopwire as hw
from hopwire.campaigns.facts import Versions
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.trial import TrialRunner

MODELS = Path(os.environ.get("OPAMP_MODELS", Path(__file__).parents[2] / "shared/data/opamps"))

FIVE_OPENS, ONE_OPEN = ({"kind": "open", "counts": [count]} for count in (5, 1))
ONE_FAULT = {"counts": [1]}
BOARD = {"neuron": "integrator", "wiring": "bus", "amplifier": "TL074"}
OSCILLATIONS_TIMED = 3


def study(size, trials, faults=FIVE_OPENS, instances=4, preset=None, **hardware):
    problems = hw.Instances(lambda index: hw.Assignment.random(size, 1, index), instances)
    campaign = hw.Campaign(trials=trials, tolerance="1%", faults=[faults])
    tuning = hw.Tuning(preset=preset) if preset else hw.Tuning()
    return hw.Study(problems, hw.Hardware(**hardware), tuning, campaign=campaign)


def fast(study, workers=1, **keys):
    return hw.run_campaign(study, engine="fast", audit=0, workers=workers, **keys)


def cpu_seconds():
    """Of this process, and of the ngspice processes that it has waited for."""
    return sum(os.times()[:4])


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def alone(call):
    """In a process of its own, so that its peak memory is its own."""
    subprocess.run([sys.executable, __file__, call], check=True)


def compare(name, study, ngspice_trials):
    """Print a row of the table, from a whole fast campaign and a sample of its trials in ngspice.

    A board that oscillates takes ngspice fifty times as long, so a plain sample would be far too
    noisy. Those boards and the others are sampled apart, and weighted by their true shares.
    """
    start = cpu_seconds()
    results = fast(study)
    # A campaign of every fault also runs each board without it. That time counts as the faults'.
    ours = (cpu_seconds() - start) / results.points[0].trials

    solved = [trial for trial in results.trials() if trial.point == 0]
    runner, theirs = TrialRunner(tasks(study)), 0.0
    oscillating = [trial for trial in solved if trial.status == "oscillating"]
    others = [trial for trial in solved if trial.status != "oscillating"]
    for group, count in ((others, ngspice_trials), (oscillating, OSCILLATIONS_TIMED)):
        sample = np.random.default_rng(0).permutation(len(group))[:count]
        start = cpu_seconds()
        for trial in sorted((group[k] for k in sample), key=lambda trial: trial.instance):
            runner.run(trial.point, [(trial.trial - 1) // len(runner.tasks)], "ngspice")
        theirs += (cpu_seconds() - start) / max(len(sample), 1) * len(group) / len(solved)

    handed = sum(trial.engine == "ngspice" for trial in solved)
    cells = name, f"{len(solved):,}", f"{1e3 * theirs:,.0f}", f"{1e3 * ours:.2f}"
    print("|", " | ".join(cells), f"| {theirs / ours:,.0f} | {handed} |", flush=True)


def warm_up():
    """Compile or load every solver that the campaigns can need."""
    for stray in ({}, {"stray": "1pF"}):
        for problem in (hw.Assignment.random(3), hw.Assignment.random(7)):
            circuit = hw.build(problem, hw.Hardware(amplifier="opamp", **stray))
            for fine in (False, True):
                hw.simulate(circuit, engine="fast", fine=fine)
    hw.simulate(hw.build(hw.Assignment.random(2)))


def heading():
    version = Versions.here("ngspice").ngspice
    print(f"| Campaign | Trials | ngspice {version}, ms | Fast, ms | Ratio | Handed to ngspice |")
    print("|---|---|---|---|---|---|")


def speed():
    warm_up()
    heading()
    vendor = {**BOARD, "amplifier": {"model": MODELS / "tl074.mod"}}
    compare("n = 10, 5 opens", study(10, 40_000), 40)
    compare("The same with `protzel-2`", study(10, 20_000, preset="protzel-2"), 40)
    compare("n = 20, `protzel-2`", study(20, 4_000, preset="protzel-2"), 2)
    compare("6 × 6 op-amp integrators on a bus, 1 open", study(6, 10_000, ONE_OPEN, **BOARD), 20)
    compare("The same, 1 fault of any kind", study(6, 10_000, ONE_FAULT, **BOARD), 60)
    compare("The same with tl074.mod, 1 open", study(6, 10_000, ONE_OPEN, **vendor), 20)


def every():
    warm_up()
    heading()
    board = study(6, 1, {"every": True}, instances=20, inputs={"bits": 8}, **BOARD)
    campaign = board.campaign.model_copy(update={"problems_per_board": 20})
    compare(
        "Every single fault of that board, on 20 problems", replace(board, campaign=campaign), 60
    )


def cores():
    seconds = []
    for workers in (1, 2):
        start = perf_counter()
        fast(study(10, 150_000), workers)
        seconds.append(perf_counter() - start)
    print(f"Two cores give {seconds[0] / seconds[1]:.2f} times one")


def memory():
    marks = [10_000, 100_000, 1_000_000]

    def note(done, _):
        if marks and done >= marks[0]:
            print(f"{marks.pop(0):,} trials: {peak_megabytes():.0f} MB", flush=True)

    assert fast(study(10, marks[-1]), progress=note).points
    print(f"With the summary: {peak_megabytes():.0f} MB")


def size():
    hw.simulate(hw.build(hw.Assignment.random(30)), engine="fast")  # the solver for large circuits
    for n in (30, 50, 100):
        gc.collect()  # or a full collection may fall into one of these short runs
        start, problem = perf_counter(), hw.Assignment.random(n)
        circuit = hw.build(problem)
        verdict = hw.evaluate(problem, hw.simulate(circuit, engine="fast"))
        each = 1e6 * (perf_counter() - start) / len(circuit.resistors)
        print(f"n = {n}: {each:.2f} µs a resistor, {peak_megabytes():.0f} MB, q {verdict.quality}")


def agreement():
    """Compare the verdicts on 1,000 boards for each amplifier, and list those that differ."""
    mixed = {"counts": [1, 3]}
    count_verdicts("ideal", [study(6, 500, mixed, instances=25)])
    for name in ("TL074", "tl074.mod", "lm324.mod", "LMC6482A.lib"):
        keys = {"amplifier": {"model": MODELS / name} if "." in name else name, "wiring": "bus"}
        neurons = ("integrator", "passive")
        count_verdicts(name, [study(4, 250, mixed, 25, neuron=n, **keys) for n in neurons])


def count_verdicts(name, studies):
    found = Counter()
    for mixed in studies:
        for a, b in zip(fast(mixed, None).trials(), hw.run_campaign(mixed).trials(), strict=True):
            found["handed to ngspice"] += a.engine == "ngspice"
            if b.status == "solver-failed":
                found["unsolved by ngspice"] += 1
            elif a.cost == b.cost:
                found["same" if a.status == b.status else "no answer, with another status"] += 1
            else:
                found["different"] += 1
                print(f"  {a.faults}: {a.reason or a.cost} against {b.reason or b.cost}")
    print(f"{name}: {dict(found)}", flush=True)


if len(sys.argv) == 2:
    fast(study(3, 50))  # compile, or load what was compiled
    globals()[sys.argv[1]]()
else:
    for name in sys.argv[1:] or ("speed", "every", "cores", "memory", "size", "agreement"):
        alone(name)
