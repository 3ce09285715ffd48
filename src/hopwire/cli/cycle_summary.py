"""What ``cycle`` prints. This module imports NumPy, so the command imports it only when it runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from math import isfinite

from hopwire.campaigns.statistics import CONFIDENCE
from hopwire.cli.common import number_text, quantity, show, table
from hopwire.cycles.comparison import Agreement, Comparison
from hopwire.cycles.run import Cycle, CycleRun
from hopwire.cycles.timing import FEWEST_FOR_A_BOUND, SHARE, CycleTime

_FINDINGS = {
    Agreement.LATE: "were read too early; give a longer --time",
    Agreement.DIFFERENT: "end elsewhere than a separate run; something carries over, "
    "so check the reset",
}


def show_cycles(
    timing: CycleTime, run: CycleRun | None, comparisons: Sequence[Comparison], *, as_json: bool
) -> None:
    """Print the cycle time, and each cycle of any sequence beside its separate run."""
    pairs = list(zip(run.cycles if run else (), comparisons, strict=True))
    facts = {
        "cycle_time": timing.time,
        "is_bound": timing.is_bound,
        "timed": len(timing.needed),
        "met": timing.met,
        "unanswered": timing.unanswered,
        "period": run and run.period,
        "solutions_per_second": run and run.rate,
        "energy": run and run.energy,
        "engine": run and run.waveforms.engine,
        "fitted_models": run and run.fitted_models,
        "agrees": run and all(comparison.agrees for comparison in comparisons),
        "cycles": [_cycle_facts(*pair) for pair in pairs],
    }
    lines = _timing_lines(timing)
    if run:
        heading = "cycle", "status", "separate run", "cost", "q", "settling time", "energy"
        rows = [_cycle_row(number, *pair) for number, pair in enumerate(pairs, 1)]
        lines += [*table([heading, *rows], left=3), *_run_lines(run, comparisons)]
    show(as_json, facts, lines)


def _timing_lines(timing: CycleTime) -> list[str]:
    count, time = len(timing.needed), quantity(timing.time, "s")
    if timing.time is None:
        return [f"There is no cycle time: none of {count:,} separate runs gave a valid answer."]
    lines = [f"Cycle time: {time}, met by {timing.met:,} of {count:,} problems in separate runs."]
    if timing.is_bound:
        return [*lines, f"With {CONFIDENCE:.0%} confidence, {SHARE:.0%} of such problems meet it."]
    if timing.unanswered:
        reason = f"too few gave a valid answer for a bound on {SHARE:.0%} of problems"
    else:
        reason = f"a bound on {SHARE:.0%} of problems takes {FEWEST_FOR_A_BOUND} instances"
    return [*lines, f"It is only the longest seen: {reason}."]


def _run_lines(run: CycleRun, comparisons: Sequence[Comparison]) -> list[str]:
    count, valid = len(run.cycles), sum(cycle.verdict.valid for cycle in run.cycles)
    lines = [
        f"{valid} of {count} cycles of {quantity(run.period, 's')} gave a valid answer: "
        f"{run.rate:,.1f} solutions a second, at {quantity(run.energy, 'J')} a cycle."
    ]
    if run.fitted_models:
        lines.append(f"The op-amp is a macromodel fitted to {', '.join(run.fitted_models)}.")
    found = Counter(comparison.agreement for comparison in comparisons)
    findings = [
        f"{found[kind]} of {count} cycles {text}."
        for kind, text in _FINDINGS.items()
        if found[kind]
    ]
    return lines + (findings or ["Nothing carries over: every cycle agrees with a separate run."])


def _cycle_row(number: int, cycle: Cycle, comparison: Comparison) -> tuple[object, ...]:
    verdict = cycle.verdict
    is_invalid = verdict.status == "settled" and not verdict.valid
    return (
        number,
        "invalid" if is_invalid else verdict.status,
        comparison.agreement,
        number_text(verdict.cost, ".6g"),
        number_text(verdict.quality, ".4f"),
        quantity(verdict.settling_time, "s"),
        quantity(cycle.energy, "J"),
    )


def _cycle_facts(cycle: Cycle, comparison: Comparison) -> dict[str, object]:
    verdict = asdict(cycle.verdict)
    keys = "status", "valid", "reason", "solution", "cost", "optimum", "quality", "settling_time"
    return {
        **{key: verdict[key] for key in keys},
        "energy": cycle.energy,
        "agreement": comparison.agreement,
        "separate_cost": comparison.alone.cost,
        "needed": comparison.needed if isfinite(comparison.needed) else None,
    }
