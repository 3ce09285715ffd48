"""Tables 1 and 2 of Protzel, Palumbo and Arras: healthy TSP and assignment circuits."""

from lab import Lab, scored, verdict

import hopwire as hw

SIZES = (10, 20, 30, 50, 100)
TABLE_1 = {
    1: [(0.905, 0.15), (0.903, 0.11), (0.851, 0.02), ("-", 0.0)],
    2: [(0.829, 1.0), (0.816, 1.0), (0.830, 1.0), (0.852, 1.0), (0.902, 1.0)],
    3: [(0.936, 0.98), (0.926, 0.97), (0.923, 0.84), (0.913, 0.58), (0.927, 0.18)],
}
TABLE_2 = {
    1: [(q, 1.0) for q in (0.988, 0.960, 0.975, 0.978, 0.987)],
    2: [(q, 1.0) for q in (1.0, 0.999, 0.999, 0.998, 0.998)],
    3: [(q, 1.0) for q in (1.0, 0.999, 1.0, 1.0, 0.999)],
}


def accepts_tour(row, n, q, valid):
    if n > (30 if row == 1 else 50):
        return None
    if row == 1:
        return valid.overlaps(0, 0.3)
    if row == 2:
        return q.overlaps(0.77, 0.87) and valid.overlaps(0.98)
    return q.overlaps(0.9, 0.95) and valid.overlaps({10: 0.95, 20: 0.78, 30: 0.78}.get(n, 0))


def accepts_assignment(row, n, q, valid):
    ranges = {1: (0.963, 0.987), 2: (0.997,), 3: (0.999,)}
    return None if (row, n) == (3, 100) else q.overlaps(*ranges[row]) and valid.mean == 1


def table(lab, name, kind, published, accepts, runs):
    rows = []
    for column, n in enumerate(lab.some(SIZES)):
        # Hopfield and Tank's energy joins every pair of neurons; the bus needs one summer for that.
        wiring = {
            row: "bus" if (kind, row) == (hw.TSP, 1) and n > 10 else "crossbar" for row in published
        }
        studies = {
            str(row): lab.study(kind, n, *runs[n], row, hardware={"wiring": wiring[row]})
            for row, figures in published.items()
            if column < len(figures)
        }
        for point, q, valid in scored(lab.run(f"{name}-{n}", studies, audit=12 if n == 10 else 0)):
            row = int(point.variant)
            paper = "{} ({})".format(*published[row][column])
            rows.append((row, n, point.trials, paper, q, valid, verdict(accepts(row, n, q, valid))))
    lab.table(
        name,
        ("Row", "n", "Runs", "Paper: q (valid)", "q", "Valid", "Accepted"),
        sorted(rows, key=lambda r: r[:2]),
    )


if __name__ == "__main__":
    lab = Lab(__doc__)
    instances_and_runs = {
        10: (100, 100),
        20: (100, 100),
        30: (100, 100),
        50: (40, 40),
        100: (10, 10),
    }
    table(lab, "table2", hw.Assignment, TABLE_2, accepts_assignment, instances_and_runs)
    instances_and_runs = {10: (100, 200), 20: (50, 100), 30: (50, 100), 50: (10, 20), 100: (5, 5)}
    table(lab, "table1", hw.TSP, TABLE_1, accepts_tour, instances_and_runs)
