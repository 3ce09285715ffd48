"""Why row 3 of Table 1 comes out high at n = 10: Eq. 11 by Euler's method, with no circuit.

The paper starts within 1e-6 of the centre. A circuit starts within 1e-3, which SPICE can resolve.
"""

import numpy as np
from lab import Lab
from scipy.special import expit, logit

import hopwire as hw

A, C, D, SLOPE, STEP, STEPS = 5, 2, 3, 10, 0.005, 6000


def qualities(problems, noise):
    """Of the valid tours."""
    d = np.array([problem.distances for problem in problems])
    u = logit(0.5 + noise * np.random.default_rng(0).uniform(-1, 1, d.shape)) / SLOPE + 0.5
    for _ in range(STEPS):
        V = expit(SLOPE * (u - 0.5))
        excess = V.sum(axis=1, keepdims=True) + V.sum(axis=2, keepdims=True) - 2
        neighbours = np.roll(V, 1, axis=2) + np.roll(V, -1, axis=2)
        u += STEP * (-u - A * excess + C * (V - 0.5) - D * d @ neighbours)
    for problem, outputs in zip(problems, V, strict=True):
        state, reference = problem.read_out(outputs)[0], problem.reference
        if not problem.violation(state):
            gain = reference.average - problem.cost(state)
            yield gain / (reference.average - reference.optimum)


if __name__ == "__main__":
    lab, rows = Lab(__doc__), []
    problems = [hw.TSP.random(10, 1, k) for k in range(10 if lab.quick else 300)]
    for noise in (1e-3, 1e-6):
        q = np.fromiter(qualities(problems, noise), float)
        half = 1.96 * q.std(ddof=1) / np.sqrt(len(q))
        rows.append((f"{noise:g}", f"{q.mean():.3f} ± {half:.3f}", f"{len(q) / len(problems):.2f}"))
    lab.table("start-noise", ("Start noise", "q", "Valid"), rows)
