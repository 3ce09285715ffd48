"""Figure 8: open connections in a 10 × 10 assignment, and the trade of quality against validity."""

from lab import Lab, scored, verdict

import hopwire as hw

COUNTS = [0, 5, 10, 20, 35, 50]
TABULATED = (5, 20, 50)

QUICK_COUNTS = [20]
QUICK_TRIALS = 150
"""At 20 opens, this puts the expected loss of validity about four standard errors above zero.

The loss is too small at 5 opens, and the trials too slow at 50, for a quick run to show it.
"""

if __name__ == "__main__":
    lab = Lab(__doc__)
    counts = QUICK_COUNTS if lab.quick else COUNTS
    faults = [{"kind": "open", "counts": counts}]
    studies = {
        f"D = {D}": lab.study(
            hw.Assignment,
            10,
            200,
            1000,
            2,
            energy={"D": D},
            faults=faults,
            quick_trials=QUICK_TRIALS,
        )
        for D in (50, 120)
    }
    results = lab.run("figure8", studies, audit=24)
    hw.plot_degradation(results).savefig(lab.folder / "figure8.png")
    points, rows = list(scored(results)), []
    pairs = zip(points[: len(counts)], points[len(counts) :], strict=True)
    for (point, q, valid), (_, q120, valid120) in pairs:
        if point.count in TABULATED:
            traded = q120.mean > q.mean and valid120.mean < valid.mean
            rows.append((point.count, q, valid, q120, valid120, verdict(traded)))
    lab.table(
        "figure8",
        ("Opens", "D = 50: q", "Valid", "D = 120: q", "Valid", "Higher q, fewer valid"),
        rows,
    )
