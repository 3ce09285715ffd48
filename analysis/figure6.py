"""The paper's Figure 6 in ngspice: outputs stick high one by one, and the circuit works round them.

Usage: python analysis/figure6.py FOLDER
"""

import sys
from pathlib import Path

import hopwire as hw

STUCK = [(2, 6), (3, 3), (4, 7), (6, 5), (7, 1)]
PUBLISHED = [165, 185, 243, 310, 361, 381]

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
problem = hw.Assignment.read(Path(__file__).parents[1] / "circuits" / "figure6.csv")
circuit = hw.build(problem)

print("stuck high  paper  ngspice")
for count, published in enumerate(PUBLISHED):
    trace = hw.simulate(hw.inject(circuit, *(hw.StuckHigh(*cell) for cell in STUCK[:count])))
    verdict = hw.evaluate(problem, trace)
    print(f"{count:10}  {published:5}  {verdict.reason or format(verdict.cost, '7g')}")
    if count in (0, 2):
        hw.plot(trace).savefig(folder / f"figure6-{count}-stuck.png")
