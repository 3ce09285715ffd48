"""Where the paper stopped: shorts, mixed faults, tolerances, real op-amps, and its bound on R(t).

Boards are read with the default margin, and survive at q ≥ 0.9.
"""

from itertools import product

import numpy as np
from lab import Lab, survival
from matplotlib.figure import Figure
from scipy.stats import binom

import hopwire as hw

STRICT = {"simulation": hw.Simulation(), "min_quality": 0.9}
ENERGIES = {"default": None, "row 1": 1, "row 2": 2}
WIRINGS, NEURONS = ("crossbar", "bus"), ("passive", "integrator")


def grid(lab, name, studies, header, audit):
    """A line for each study, or for each run of studies that fills one."""
    points = [p for p in lab.run(name, studies, audit).points if p.plan in ("count", "mission")]
    width = len(header) - 1
    lines = (points[start : start + width] for start in range(0, len(points), width))
    lab.table(
        name, header, [(line[0].variant.split(" at ")[0], *map(survival, line)) for line in lines]
    )


def tolerances(lab):
    shares = ("0.1%", "1%", "5%")
    studies = {
        f"{energy}, {wiring} at {share}": lab.study(
            hw.Assignment, 10, 400, 400, row, hardware={"wiring": wiring}, tolerance=share, **STRICT
        )
        for (energy, row), wiring, share in product(
            lab.some(list(ENERGIES.items())), WIRINGS, shares
        )
    }
    grid(lab, "tolerance", studies, ("n = 10, ideal", *shares), audit=12)


def faults(lab):
    plans = [
        {"kind": "open", "counts": [1, 5]},
        {"kind": "short", "counts": [1]},
        {"counts": [1, 5]},
    ]
    studies = {
        f"{energy}, {wiring}": lab.study(
            hw.Assignment, 10, 400, 400, row, hardware={"wiring": wiring}, faults=plans, **STRICT
        )
        for (energy, row), wiring in product(lab.some(list(ENERGIES.items())), WIRINGS)
    }
    grid(
        lab,
        "faults",
        studies,
        ("n = 10, ideal", "1 open", "5 opens", "1 short", "1 mixed", "5 mixed"),
        audit=12,
    )


def op_amps(lab):
    studies = {
        f"{neuron}, {wiring} at {energy}": lab.study(
            hw.Assignment,
            7,
            200,
            200,
            row,
            hardware={"neuron": neuron, "wiring": wiring, "amplifier": "opamp"},
            tolerance="0.1%",
            **STRICT,
        )
        for (neuron, wiring), (energy, row) in product(
            lab.some(list(product(NEURONS, WIRINGS))), ENERGIES.items()
        )
    }
    grid(lab, "op-amps", studies, ("n = 7, 1 mV offsets, 0.1% resistors", *ENERGIES), audit=8)


def equal_rates(lab):
    missions = ("1y", "10y", "30y")
    studies = {
        f"{neuron}, {wiring}": lab.study(
            hw.Assignment,
            7,
            1000,
            1000,
            hardware={"neuron": neuron, "wiring": wiring, "amplifier": "opamp"},
            tolerance="0.1%",
            faults=[{"mission": time} for time in missions],
            **STRICT,
        )
        for neuron, wiring in lab.some(list(product(NEURONS, WIRINGS)))
    }
    grid(lab, "equal-rates", studies, ("n = 7, op-amps, illustrative rates", *missions), audit=8)


def bound(lab):
    """Section 6: an allocation of 24 tasks to 8 processors works until a task has 4 stuck-highs."""
    years, fit = np.array(lab.some([100, 300, 1000, 3000, 6000, 10_000])), 3
    nothing = dict.fromkeys(["resistors", "capacitors", "amplifiers", "sources"], 0)
    rates = {
        "stuck-high outputs only": {**nothing, "outputs": {"fit": fit, "modes": {"stuck-high": 1}}},
        "every fault": {},
    }
    studies = {
        name: lab.study(
            hw.Allocation,
            24,
            200,
            200,
            1,
            hardware={"wiring": "bus"},
            min_quality=-1000,
            rates=chosen,
            faults=[{"mission": f"{time}y"} for time in years if chosen or time <= 300],
        )
        for name, chosen in rates.items()
    }
    points = lab.run("bound", studies, audit=8).points

    def limit(hours):
        return binom.cdf(3, 8, -np.expm1(-1e-9 * fit * np.asarray(hours))) ** 24

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes, fine = figure.subplots(), np.geomspace(50, 12_000)
    axes.plot(fine, limit(fine * 8766), color="black", label="the paper's bound")
    for name in rates:
        some = [point for point in points if point.variant == name]
        errors = np.abs([np.subtract(point.survival_ci, point.survival) for point in some]).T
        axes.errorbar(
            years[: len(some)], [point.survival for point in some], errors, fmt="o", label=name
        )
    axes.set(
        xscale="log",
        xlabel="years, at 3 FIT of stuck-high for each neuron",
        ylabel="boards with a valid answer",
    )
    axes.legend(frameon=False)
    figure.savefig(lab.folder / "bound.png")
    rows = [
        (p.variant, f"{p.mission / 8766:,.0f}", f"{limit(p.mission):.1%}", survival(p))
        for p in points
    ]
    lab.table("bound", ("Faults", "Years", "The paper's bound", "Valid"), rows)


if __name__ == "__main__":
    lab = Lab(__doc__)
    for experiment in (tolerances, faults, op_amps, equal_rates, bound):
        experiment(lab)
