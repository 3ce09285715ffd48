"""By how much the two monitors cut the undetected failure rate of a TL074 board.

Usage: python benchmarks/fmeda.py [--size 6] [--sample 2000]

The board is that of self_test.py. Its tests are made with one seed, and the FMEDA with another,
which gives other boards and other problems.
"""

import argparse
from dataclasses import replace
from math import inf

from self_test import FRESH_SEED, MAKING_SEED, design, say

import hopwire as hw
from hopwire.reports.fmeda import figure_rows, headline, remarks
from hopwire.safety.generation import choose_tests
from hopwire.safety.tester import Tester


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=6)
    parser.add_argument("--sample", type=int, default=2000, help="faults, drawn by their rates")
    options = parser.parse_args()

    safety = hw.Safety(monitors=["validity", "self-test"], sample=options.sample, target="ASIL B")
    tester = Tester(design(options.size, MAKING_SEED))
    tests = choose_tests(tester, safety.max_vectors, options.sample)
    say(f"{len(tests)} vectors")
    fmeda = hw.run_fmeda(replace(design(options.size, FRESH_SEED), safety=safety), tests=tests)
    say(headline(fmeda))
    print(*(" | ".join(row) for row in figure_rows(fmeda)), *remarks(fmeda), sep="\n")
    cuts = (1 / (1 - share) if share < 1 else inf for share in fmeda.diagnostic_coverage)
    print("The monitors cut the undetected rate {:,.0f} times ({:,.0f} to {:,.0f}).".format(*cuts))
    print(*(mode for mode in fmeda.modes[:10] if mode.undetected_fit), sep="\n")


if __name__ == "__main__":
    main()
