"""Figures 9 to 12: triplicated tasks, shared out again after a processor fails."""

from lab import AS_IN_THE_PAPER, Lab, scored, verdict

import hopwire as hw

HIGH = [(1, 2), (2, 9), (4, 5), (6, 12), (7, 7)]
LOW = [(3, 3), (5, 1), (6, 10)]


def figures_9_to_11(lab):
    """In ngspice. One of the stuck-high neurons is in the row of the processor that fails."""
    faults = [hw.StuckHigh(*cell) for cell in HIGH] + [hw.StuckLow(*cell) for cell in LOW]
    for number, failed, present in lab.some([(11, [4], faults), (9, [], []), (10, [4], [])]):
        problem = hw.Allocation.random(14, 1, system=hw.Processors(processors=7, failed=failed))
        circuit = hw.inject(hw.build(problem, tuning=hw.Tuning(preset="protzel-1")), *present)
        trace = hw.simulate(circuit, AS_IN_THE_PAPER)
        answer = hw.evaluate(problem, trace)
        assert answer.valid, answer.reason  # so the failed processor has no task
        print(f"Figure {number}: valid, with q = {answer.quality:.3f}")
        hw.plot(trace).savefig(lab.folder / f"figure{number}.png")


def figure_12(lab):
    faults = [{"kind": kind, "counts": [0, 2, 4, 8]} for kind in ("stuck-low", "stuck-high")]
    studies = {
        f"m = {8 - len(failed)}": lab.study(
            hw.Allocation, 24, 50, 100, 1, system=hw.Processors(failed=failed), faults=faults
        )
        for failed in lab.some([[], [8], [7, 8]])
    }
    results = lab.run("figure12", studies, audit=0 if lab.quick else 4)
    hw.plot_degradation(results).savefig(lab.folder / "figure12.png")
    rows = [
        (
            p.variant,
            f"8 {p.fault}" if p.count else "none",
            "0.75 to 1",
            q,
            valid,
            verdict(q.overlaps(0.85) and valid.overlaps(0.97) if p.variant == "m = 8" else None),
        )
        for p, q, valid in scored(results)
        if p.count == 8 or (p.count, p.fault) == (0, "stuck-low")
    ]
    lab.table("figure12", ("Processors", "Faults", "Paper's q", "q", "Valid", "Accepted"), rows)


if __name__ == "__main__":
    lab = Lab(__doc__)
    figures_9_to_11(lab)
    figure_12(lab)
