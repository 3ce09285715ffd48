"""Figure 8: open connections in a 10 × 10 assignment, and the trade of quality against validity."""

from lab import Lab, scored, verdict

import hopwire as hw

if __name__ == "__main__":
    lab = Lab(__doc__)
    faults = [{"kind": "open", "counts": [0, 5, 10, 20, 35, 50]}]
    studies = {
        f"D = {D}": lab.study(hw.Assignment, 10, 200, 1000, 2, energy={"D": D}, faults=faults)
        for D in (50, 120)
    }
    results = lab.run("figure8", studies, audit=24)
    hw.plot_degradation(results).savefig(lab.folder / "figure8.png")
    points, rows = list(scored(results)), []
    for (point, q, valid), (_, q120, valid120) in zip(points[:6], points[6:], strict=True):
        if point.count in (5, 20, 50):
            traded = q120.mean > q.mean and valid120.mean < valid.mean
            rows.append((point.count, q, valid, q120, valid120, verdict(traded)))
    lab.table(
        "figure8",
        ("Opens", "D = 50: q", "Valid", "D = 120: q", "Valid", "Higher q, fewer valid"),
        rows,
    )
