"""Figures 5 and 7: stuck outputs act as constraints, and q falls with their number."""

from lab import AS_IN_THE_PAPER, Estimate, Lab, scored, verdict
from matplotlib.figure import Figure

import hopwire as hw

COUNTS = (0, 1, 3, 5, 8, 10, 13)


def figure_5(lab):
    """Two of the four faults are in neighbouring positions, and so fix a link of the tour."""
    circuit = hw.build(hw.TSP.random(10, 1), tuning=hw.Tuning(preset="protzel-2"))
    faults = [hw.StuckHigh(*cell) for cell in ((2, 3), (4, 4), (7, 7), (9, 10))]
    healthy, faulty = (
        hw.simulate(c, AS_IN_THE_PAPER) for c in (circuit, hw.inject(circuit, *faults))
    )
    assert hw.evaluate(circuit.problem, faulty).solution[2:4] == ["2", "4"]
    hw.plot(faulty, healthy).savefig(lab.folder / "figure5.png")


def figure_7(lab):
    figure, rows = Figure(figsize=(12, 4), layout="constrained"), []
    for axes, n in zip(figure.subplots(1, 3, sharey=True), lab.some((10, 20, 30)), strict=False):
        counts = [count for count in COUNTS if count <= n][: 2 if lab.quick else None]
        faults = [
            {"kind": kind, "counts": counts, "placement": "paper"}
            for kind in ("stuck-high", "stuck-low")
        ]
        studies = {
            "assignment": lab.study(
                hw.Assignment, n, 100, 100, 2, faults=faults, conditional_quality=n == 10
            ),
            "TSP": lab.study(hw.TSP, n, 40, 100 if n == 10 else 40, 2, faults=faults),
        }
        results = lab.run(f"figure7-{n}", studies, audit=16 if n == 10 else 0)
        points = list(scored(results))
        for start in range(0, len(points), len(counts)):
            curve = points[start : start + len(counts)]
            name = f"{curve[0][0].variant}, {curve[0][0].fault}"
            axes.errorbar(
                counts,
                [q.mean for _, q, _ in curve],
                [q.half for _, q, _ in curve],
                marker="o",
                label=name,
            )
        axes.set(title=f"n = {n}", xlabel="faults", ylabel="q")
        axes.grid(alpha=0.3)
        for number, (point, q, valid) in enumerate(points):
            conditional = Estimate(results, number, "conditional_quality")
            match point.variant, n, point.fault, point.count:
                case "assignment", 30, "stuck-high", 5:
                    paper, accepted = "about 0.8", q.overlaps(0.8, 0.83) and valid.mean == 1
                case "assignment", 10, "stuck-high", 1 | 3 | 5 | 8:
                    paper, accepted = "a near linear fall", conditional.overlaps(0.995)
                case "assignment", 10, "stuck-low", 10:
                    paper, accepted = "no effect", None
                case "TSP", 10, "stuck-high", 0 | 1:
                    paper, accepted = "a slow fall", None
                case _:
                    continue
            rows.append(
                (
                    f"{point.variant}, n = {n}",
                    f"{point.count} {point.fault}",
                    paper,
                    q,
                    valid,
                    conditional,
                    verdict(accepted),
                )
            )
    figure.axes[0].legend(frameon=False)
    figure.savefig(lab.folder / "figure7.png")
    lab.table(
        "figure7",
        ("Problem", "Faults", "Paper's q", "q", "Valid", "Conditional q", "Accepted"),
        rows,
    )


if __name__ == "__main__":
    lab = Lab(__doc__)
    figure_5(lab)
    figure_7(lab)
