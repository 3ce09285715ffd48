"""What a campaign shows, in words. Bounds are rounded outwards, so that none claims too much."""

from collections.abc import Iterator
from math import ceil, floor, log10

from hopwire.analysis.statistics import Interval
from hopwire.campaigns.plan import Plan, Point
from hopwire.campaigns.results import Audit, Mission, Results
from hopwire.campaigns.summary import PointSummary
from hopwire.settings import duration

HEADER = "faults", "trials", "valid", "unsolved", "mean q", "worst q", "survival", "95% interval"


def percent(share: float | None) -> str:
    """With enough digits that only 0 and 1 read as such."""
    return "-" if share is None else f"{share:.{_digits(share)}%}"


def between(interval: Interval) -> str:
    """Such as ``98.9% to 99.5%``."""
    digits = max(map(_digits, interval))
    scale = 10 ** (digits + 2)
    low, high = floor(interval[0] * scale + 1e-9), ceil(interval[1] * scale - 1e-9)
    return f"{low / scale:.{digits}%} to {high / scale:.{digits}%}"


def faults_of(point: Point) -> str:
    """A point's label, with its count where that tells it from others."""
    counted = point.plan in (Plan.COUNT, Plan.STRIKES) and point.on
    return f"{point.count} × {point.label}" if counted else point.label


def row(point: PointSummary) -> tuple[object, ...]:
    """Under `HEADER`."""
    qualities = (
        "-" if q is None else f"{q:.3f}" for q in (point.mean_quality, point.worst_quality)
    )
    counts = (f"{count:,}" for count in (point.trials, point.valid, point.solver_failed))
    return (
        faults_of(point),
        *counts,
        *qualities,
        percent(point.survival),
        between(point.survival_ci),
    )


def headline(results: Results) -> str:
    """The point with the lowest bound."""
    points = [point for point in results.points if not point.implied]
    point = min(points, key=lambda point: point.survival_ci[0])
    if point.survival is None:
        return f"No trial is solved for {faults_of(point)}."
    weakest = " That is the weakest point." * (len(points) > 1)
    return (
        f"{percent(point.survival)} of boards survive (95% interval {between(point.survival_ci)}) "
        f"with {faults_of(point)}.{weakest}"
    )


def remarks(results: Results) -> list[str]:
    """R(t), the requirement, and whatever limits the claim."""
    lines = [_of_mission(mission) for mission in results.missions]
    points = results.points
    if rated := [point for point in points if point.fit is not None]:
        which = (
            "Failure rates that the design does not set"
            if rated[0].own_rates
            else "The failure rates"
        )
        lines.append(f"{which} are illustrative; give your own under [campaign.rates].")
    if required := [point.require for point in points if point.require is not None]:
        verdict = "shown" if results.shown else "NOT shown"
        lines.append(f"The required survival of {percent(max(required))} is {verdict}.")
    if results.audit:
        lines += audited(results.audit)
    if not results.complete:
        lines.append("The campaign is not finished; run it again to go on.")
    return lines


def audited(audit: Audit) -> Iterator[str]:
    """What ngspice made of a fast campaign."""
    if audit.unsolved:
        yield f"ngspice could not solve {audit.unsolved:,} of the trials that it was to check."
    if not audit.checked:
        yield "The campaign is UNAUDITED: ngspice has checked no trial. Ask for some with --audit."
        return
    yield f"ngspice checked {audit.checked:,} fast trials, and disagreed on {audit.disagreed:,}."
    for trial, finding, fast, ngspice in audit.disagreements:
        yield f"Trial {trial} is a {finding}: the fast engine gave {fast}, and ngspice {ngspice}."


def _of_mission(m: Mission) -> str:
    where = f" at {m.conditions}" * bool(m.conditions)
    if m.reliability is None:
        return f"No board was seen to work when new{where}, so R(t) is unknown."
    return (
        f"{percent(m.reliability)} of the boards that work when new "
        f"still do after {duration(m.hours)}{where} ({between(m.reliability_ci)}). "
        f"{percent(m.initial_yield)} work when new ({between(m.yield_ci)})."
    )


def _digits(share: float) -> int:
    nearest = min(share, 1 - share)
    return min(max(1, -floor(log10(nearest)) - 1), 7) if nearest > 1e-12 else 1
