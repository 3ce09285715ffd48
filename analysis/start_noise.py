"""Row 3 of Table 1 at n = 10, with Hopwire's usual start noise and with the paper's."""

from lab import Lab, scored, verdict
from tables import accepts_tour

import hopwire as hw

ROW, SIZE, INSTANCES = 3, 10, 300

if __name__ == "__main__":
    lab = Lab(__doc__)
    studies = {}
    for noise in (1e-3, 1e-6):
        settings = hw.Simulation(min_margin=0, start_noise=noise)
        studies[f"{noise:g}"] = lab.study(
            hw.TSP, SIZE, INSTANCES, INSTANCES, ROW, simulation=settings
        )
    rows = [
        (point.variant, point.trials, q, valid, verdict(accepts_tour(ROW, SIZE, q, valid)))
        for point, q, valid in scored(lab.run("start-noise", studies, audit=4))
    ]
    lab.table("start-noise", ("Start noise", "Runs", "q", "Valid", "Accepted"), rows)
