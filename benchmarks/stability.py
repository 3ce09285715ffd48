"""The stability limit that `check` gives, against where ngspice starts to oscillate.

Usage: python benchmarks/stability.py [INSTANCES]
"""

import sys

import hopwire as hw

INSTANCES = int(sys.argv[1]) if len(sys.argv) > 1 else 8
STEP = 2**0.25


def onset(problem, **choices):
    """τ falls in steps from 4 times the limit. Gives the first that oscillates, over the limit."""
    findings = hw.check(hw.build(problem, hw.Hardware(**choices)))
    limit = next(finding.limit for finding in findings if finding.rule == "stability")
    for ratio in (4 / STEP**k for k in range(17)):
        circuit = hw.build(problem, hw.Hardware(**choices, time_constant=ratio * limit))
        if hw.simulate(circuit).status == "oscillating":
            return f"{ratio:.2f}"
    return "under 0.25"


print("| Circuit | Onset / limit, for each 4 × 4 assignment |\n|---|---|")
for neuron, wiring in [("passive", "bus"), ("integrator", "crossbar"), ("integrator", "bus")]:
    ratios = (
        onset(hw.Assignment.random(4, seed), neuron=neuron, wiring=wiring, amplifier="opamp")
        for seed in range(INSTANCES)
    )
    print(f"| {neuron}, {wiring} | {', '.join(ratios)} |", flush=True)
