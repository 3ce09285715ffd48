"""How much of a TL074 board's harmful failure rate one spare row and column mend.

Usage: python benchmarks/remapping.py [--size 6] [--help]

The board is that of self_test.py, with a spare row and column on top of its size. Its tests are
made with one seed, and the loop runs with another, which gives other boards and other problems.
"""

import argparse
from collections import Counter
from dataclasses import replace

from self_test import FRESH_SEED, MAKING_SEED, design, say

import hopwire as hw
from hopwire.reports.remapping import remapping_lines
from hopwire.safety.assessment import monitored_board
from hopwire.safety.generation import choose_tests
from hopwire.safety.remapping import Host
from hopwire.safety.repair_loop import run_repair_loop
from hopwire.safety.tester import Tester

HOURS = 100_000


def with_a_spare(study):
    hardware = study.hardware.model_copy(update={"spares": 1})
    return replace(study, hardware=hardware, safety=hw.Safety(monitors=["self-test"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=6)
    parser.add_argument("--sample", type=int, default=1500, help="faults for the choice of tests")
    parser.add_argument("--boards", type=int, default=800, help="with one fault each")
    parser.add_argument("--audited", type=int, default=20, help="mended boards for ngspice")
    options = parser.parse_args()

    making, fresh = (with_a_spare(design(options.size, s)) for s in (MAKING_SEED, FRESH_SEED))
    tests = choose_tests(Tester(making), making.safety.max_vectors, options.sample)
    say(f"{len(tests)} vectors")
    board = monitored_board(fresh, tests)
    host = Host(board.tester, board.vectors)
    remapping = run_repair_loop(host, options.boards, HOURS, options.audited)
    say(f"{host.tester.universe.fit.sum():,.0f} FIT in all")
    print(*remapping_lines(remapping), sep="\n")
    lost = Counter()
    for fault in remapping.unmended:
        kind = fault.fault.partition(":")[0]
        lost[kind, fault.function.split()[-1], fault.outcome] += fault.fit
    for cause, fit in lost.most_common():
        print(f"{fit:5.0f} FIT not mended:", *cause)


if __name__ == "__main__":
    main()
