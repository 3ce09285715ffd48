"""What the self-test of a TL074 board detects and diagnoses, on fresh boards and problems.

Usage: python benchmarks/self_test.py [--size 6] [--help]

The tests are made with one seed. Every figure is then measured with another, which gives other
boards and other problems. Faults are drawn by their rates.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

import hopwire as hw
from hopwire.circuits.populations import part_class
from hopwire.safety.diagnosis import look_up
from hopwire.safety.dictionary import FaultDictionary
from hopwire.safety.generation import choose_tests, sampled_by_rate
from hopwire.safety.tester import Tester

MAKING_SEED, FRESH_SEED = 1, 2
MOST_VECTORS = 24
LARGEST_GROUP = SHORT_LIST = 5


def design(size, seed, tolerance="1%"):
    return hw.Study(
        hw.Instances(lambda index: hw.Assignment.random(size, seed, index), count=200),
        hw.Hardware(
            neuron="integrator",
            wiring="bus",
            amplifier="TL074",
            supply="12V",
            series="E96",
            inputs={"bits": 8},
        ),
        campaign=hw.Campaign(tolerance=tolerance, seed=seed),
        corners={
            "hot": hw.Corner(temperature=85, supply="-5%"),
            "cold": hw.Corner(temperature=-40, supply="+5%"),
        },
    )


def say(text):
    print(f"[{time.process_time():4.0f} s] {text}", flush=True)


def share(flags):
    count, total = int(np.sum(flags)), len(flags)
    low, high = binomtest(count, total).proportion_ci()
    return f"{count} of {total}, {count / total:.2%} (95% interval {low:.2%} to {high:.2%})"


def kinds(tester, lot):
    """Count a lot's faults by their kind and their class of part."""
    universe = tester.universe
    return Counter(
        f"{universe.fault(entry).kind} {part_class(tester.circuit, universe.site(entry))}"
        for entry in lot.faults[:, 0]
    ).most_common(8)


def faulty_boards(tester, count):
    """Return boards that each stand for the same failure rate."""
    fit = tester.universe.fit
    entries, stands_for = sampled_by_rate(fit, min(count, len(fit) - 1), hw.Draws(FRESH_SEED))
    times = np.rint(stands_for / fit.sum() * min(count, len(fit) - 1)).astype(int)
    entries = np.random.default_rng(FRESH_SEED).permutation(np.repeat(entries, times))
    return tester.lot(np.arange(len(entries)), entries)


def detection(tester, tests, lot, rule, min_share=None):
    """Report the coverage, and return the harmful boards."""
    harm = tester.harms(lot, min_share)
    harmful = lot[harm.found]
    detected, unsolved = tester.detects(harmful, tests.vectors)
    say(f"detected, where harm is {rule}: {share(detected[~unsolved])}")
    say(f"  unsolved: {harm.unsolved.sum() + unsolved.sum()}")
    say(f"  escapes: {kinds(tester, harmful[~detected & ~unsolved])}")
    return harmful, detected


def diagnosis(tester, dictionary, lot):
    hits = {"first": [], "first, or in a first group of at most five": [], "in the first five": []}
    hits |= {"in the first group, of any size": [], "in the first five groups": []}
    hits |= {"first suspect is of the same neuron or block": [], "called a single fault": []}
    group_sizes, is_dead, seconds = [], [], []
    for entry, readings in zip(
        lot.faults[:, 0], tester.readings(lot, dictionary.tests.vectors), strict=True
    ):
        began = time.process_time()
        found, truth = look_up(dictionary, readings), tester.describe(entry)
        seconds.append(time.process_time() - began)
        is_dead.append(not readings.any())
        parts = [suspect.part for suspect in found.suspects]
        group = [suspect.part for suspect in found.suspects if suspect.group == 1]
        is_first = parts[:1] == [truth.part]
        flags = (
            is_first,
            is_first or (truth.part in group and len(group) <= LARGEST_GROUP),
            truth.part in parts[:SHORT_LIST],
            truth.part in group,
            any(s.part == truth.part and s.group <= SHORT_LIST for s in found.suspects),
            any(s.block.split()[:2] == truth.block.split()[:2] for s in found.suspects[:1]),
            found.outcome == "single-fault",
        )
        for column, flag in zip(hits.values(), flags, strict=True):
            column.append(flag)
        group_sizes.append(len(group))
    for name, flags in hits.items():
        say(f"{name}: {share(flags)}")
    say(f"  quartiles of the first group's size: {np.percentile(group_sizes, [25, 50, 75])}")
    missed, is_dead = ~np.array(hits["in the first five"]), np.array(is_dead)
    say(f"  not in the first five, and every reading is 0: {kinds(tester, lot[missed & is_dead])}")
    say(f"  the others: {kinds(tester, lot[missed & ~is_dead])}")
    say(f"  seconds for the first board: {seconds[0]:.0f}, and for all: {sum(seconds):.0f}")


def audit(tester, tests, lot, name):
    """Run each board's first failing vector in ngspice. Those that pass take vectors in turn."""
    ngspice, same_verdict, same_bits = Tester(tester.study, "ngspice"), [], []
    count_errors = []
    for board, readings in enumerate(tester.readings(lot, tests.vectors)):
        failing = np.flatnonzero(tests.outside(readings).any(axis=1))
        index = failing[0] if failing.size else board % len(tests)
        vector = tests.vectors[index]
        (found,) = ngspice.response(lot[np.array([board])], vector.applied).readings
        if not np.isnan(found).any():
            of_bits, of_counts = np.split(np.abs(found - readings[index]), [tests.bits])
            same_verdict.append(vector.outside(found).any() == bool(failing.size))
            same_bits.append(not of_bits.any())
            count_errors.append(int(of_counts.max(initial=0)))
    say(
        f"ngspice on {len(lot)} {name} boards: {len(same_bits)} solved, "
        f"{sum(same_verdict)} with the same verdict, {sum(same_bits)} with the same bits"
    )
    say(f"  boards by their largest difference in a count: {sorted(Counter(count_errors).items())}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=6)
    parser.add_argument("--sample", type=int, help="faults for testgen; by default all")
    parser.add_argument("--faulty", type=int, default=1600, help="boards for the coverage")
    parser.add_argument("--healthy", type=int, default=4000, help="boards for false alarms")
    parser.add_argument("--diagnosed", type=int, help="harmful boards to diagnose; by default all")
    parser.add_argument("--tests", type=Path, help="a CSV that keeps the tests between runs")
    parser.add_argument("--audited", type=int, default=20, help="of each kind, for ngspice")
    options = parser.parse_args()

    study = design(options.size, MAKING_SEED)
    if options.tests and options.tests.exists():
        tests = hw.read_tests(study, options.tests)
    else:
        tests = choose_tests(Tester(study), MOST_VECTORS, options.sample)
        if options.tests:
            hw.write_tests(tests, options.tests)
    seconds = sum(vector.applied[-2:].prod() for vector in tests.vectors)
    say(f"{len(tests)} vectors, which poll for {seconds:.3f} s in all")

    fresh = Tester(design(options.size, FRESH_SEED))
    healthy, faulty = fresh.lot(np.arange(options.healthy)), faulty_boards(fresh, options.faulty)
    harmful, detected = detection(fresh, tests, faulty, "2 or more of 10 answers spoiled")
    alarms = fresh.detects(healthy, tests.vectors)
    say(f"healthy boards that fail: {share(alarms.found[~alarms.unsolved])}")
    as_bought = Tester(design(options.size, FRESH_SEED, {"resistors": "1%", "capacitors": "10%"}))
    alarms = as_bought.detects(healthy, tests.vectors)
    say(f"  with 10% capacitors: {share(alarms.found[~alarms.unsolved])}")

    audit(fresh, tests, healthy[np.arange(options.audited)], "healthy")
    audit(fresh, tests, harmful[np.flatnonzero(detected)[: options.audited]], "detected")

    half = faulty[np.arange(len(faulty) // 2)]
    detection(fresh, tests, half, "any of 10 answers spoiled", min_share=1)

    if diagnosed := harmful[np.arange(len(harmful))[: options.diagnosed]]:
        diagnosis(fresh, FaultDictionary(Tester(study), tests), diagnosed)


if __name__ == "__main__":
    main()
