"""How often the default assignment circuit is right, in ngspice.

Usage: python benchmarks/quality.py [INSTANCES]
"""

import sys

import numpy as np

import hopwire as hw

INSTANCES = int(sys.argv[1]) if len(sys.argv) > 1 else 200

FAMILIES = {
    "uniform in 0..1": lambda costs, rng: costs,
    "scaled by 1e6": lambda costs, rng: costs * 1e6,
    "negated": lambda costs, rng: -costs,
    "row offsets up to 100": lambda costs, rng: costs + 100 * rng.random((10, 1)),
    "10% forbidden at 1e4": lambda costs, rng: np.where(rng.random((10, 10)) < 0.1, 1e4, costs),
    "whole numbers 1..5": lambda costs, rng: np.ceil(5 * costs),
}

print("| Random 10 × 10 costs | Valid | Optimal |\n|---|---|---|")
for seed, (name, change) in enumerate(FAMILIES.items()):

    def make(instance, seed=seed, change=change):
        rng = np.random.default_rng([seed, instance])
        return hw.Assignment(change(rng.random((10, 10)), rng))

    campaign = hw.Campaign(trials=INSTANCES, min_quality=1)
    (point,) = hw.run_campaign(hw.Study(hw.Instances(make, INSTANCES), campaign=campaign)).points
    print(f"| {name} | {point.valid_share:.1%} | {point.survival:.1%} |", flush=True)
