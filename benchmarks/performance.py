"""The fast engine against ngspice, in whole campaigns on one core each, and how it scales.

Usage: python benchmarks/performance.py [speed] [cores] [memory] [size] [agreement]
"""

import gc
import os
import resource
import subprocess
import sys
from collections import Counter
from time import perf_counter

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import hopwire as hw
from hopwire.campaigns.audit import is_marginal
from hopwire.campaigns.plan import tasks
from hopwire.campaigns.trial import TrialRunner

OPENS = {"kind": "open", "counts": [5]}


def study(size, trials, faults=OPENS, instances=4, **hardware):
    problems = hw.Instances(lambda index: hw.Assignment.random(size, 1, index), instances)
    campaign = hw.Campaign(trials=trials, tolerance="1%", faults=[faults])
    return hw.Study(problems, hw.Hardware(**hardware), campaign=campaign)


def rate(study, engine="fast", workers=1):
    start = perf_counter()
    (point,) = hw.run_campaign(study, engine=engine, audit=0, workers=workers).points
    return point.trials / (perf_counter() - start)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def alone(call):
    """In a process of its own, so that its peak memory is its own."""
    subprocess.run([sys.executable, __file__, call], check=True)


def speed():
    print("| Campaign | ngspice, trials/s | Fast, trials/s | Ratio |\n|---|---|---|---|")
    for name, size, slow, fast, keys in [
        ("n = 10", 10, 24, 10_000, {}),
        ("n = 20", 20, 2, 2_000, {}),
        ("n = 10, one short", 10, 24, 2_000, {"faults": {"kind": "short", "counts": [1]}}),
        ("n = 7, integrator, `opamp`", 7, 16, 800, {"neuron": "integrator", "amplifier": "opamp"}),
    ]:
        judge, ours = rate(study(size, slow, **keys), "ngspice"), rate(study(size, fast, **keys))
        print(f"| {name} | {judge:.3g} | {ours:,.0f} | {ours / judge:,.0f} |", flush=True)


def cores():
    one, two = (rate(study(10, 60_000), workers=workers) for workers in (1, 2))
    print(f"Two cores give {two / one:.2f} times one")


def memory():
    marks = [10_000, 100_000, 1_000_000]

    def note(done, _):
        if done >= marks[0]:
            print(f"{marks.pop(0):,} trials: {peak_megabytes():.0f} MB", flush=True)

    assert hw.run_campaign(
        study(10, marks[-1]), engine="fast", audit=0, workers=1, progress=note
    ).points
    print(f"With the summary: {peak_megabytes():.0f} MB")


def size():
    for n in (30, 50, 100):
        gc.collect()  # or a full collection may fall into one of these short runs
        start, problem = perf_counter(), hw.Assignment.random(n)
        circuit = hw.build(problem)
        verdict = hw.evaluate(problem, hw.simulate(circuit, engine="fast"))
        each = 1e6 * (perf_counter() - start) / len(circuit.resistors)
        print(f"n = {n}: {each:.2f} µs a resistor, {peak_megabytes():.0f} MB, q {verdict.quality}")


def agreement():
    for hardware, size, trials in [
        ({}, 6, 1000),
        ({"amplifier": "opamp", "wiring": "bus"}, 4, 300),
    ]:
        mixed = study(size, trials, {"counts": [3]}, instances=50, **hardware)
        fast, judge = (
            hw.run_campaign(mixed, engine=e, audit=0).trials() for e in ("fast", "ngspice")
        )
        runner, found = TrialRunner(tasks(mixed)), Counter()
        for a, b in zip(fast, judge, strict=True):
            found["handed to ngspice"] += a.engine == "ngspice"
            if b.status == "solver-failed":
                found["unsolved by ngspice"] += 1
            elif a.cost == b.cost:
                found["same" if a.status == b.status else "no answer, with another status"] += 1
            else:
                marginal = is_marginal(
                    runner.circuits(a.trial)[1], mixed.simulation, a.cost, b.cost
                )
                found["marginal" if marginal else f"MISMATCH in trial {a.trial}"] += 1
        print(f"n = {size}, {hardware or 'ideal'}: {dict(found)}", flush=True)


if len(sys.argv) == 2:
    rate(study(3, 50, {"counts": [2]}))  # compile, or load what was compiled
    globals()[sys.argv[1]]()
else:
    for name in sys.argv[1:] or ("speed", "cores", "memory", "size", "agreement"):
        alone(name)
