"""What a campaign shows, in words. Bounds are rounded outwards, so that none claims too much."""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil, floor, isinf, log10

from hopwire.analysis.statistics import Interval
from hopwire.campaigns.plan import Plan, Point
from hopwire.campaigns.results import Audit, Mission, Results
from hopwire.campaigns.summary import PointSummary
from hopwire.settings import duration

HEADER = (
    "faults",
    "trials",
    "valid",
    "unsolved",
    "mean q",
    "worst q",
    "worst surviving gap",
    "survival",
    "95% interval",
)

_MAX_DECIMALS = 7


def decimals_for(shares: Iterable[float | None]) -> int:
    """Return the decimal places of a percentage at which only 0 and 1 read as 0% and 100%."""
    decimals = 1
    for share in shares:
        distance = 0 if share is None else min(share, 1 - share)
        if distance > 1e-12:
            decimals = max(decimals, -floor(log10(distance)) - 2)
    return min(decimals, _MAX_DECIMALS)


def percent(share: float | None, decimals: int | None = None) -> str:
    """Return a share that may be unknown as a percentage."""
    if share is None:
        return "-"
    return f"{share:.{decimals or decimals_for([share])}%}"


def between(interval: Interval, decimals: int) -> str:
    """Return an interval as text such as ``98.9% to 99.5%``."""
    scale = 10 ** (decimals + 2)
    low, high = floor(interval[0] * scale + 1e-9), ceil(interval[1] * scale - 1e-9)
    return f"{low / scale:.{decimals}%} to {high / scale:.{decimals}%}"


def estimates(figures: Sequence[tuple[float | None, Interval]]) -> list[tuple[str, str]]:
    """Return shares and their intervals as text, all with the same number of decimal places."""
    decimals = decimals_for(x for share, interval in figures for x in (share, *interval))
    return [(percent(share, decimals), between(interval, decimals)) for share, interval in figures]


def criterion(point: Point) -> str:
    """Return what a valid answer needs to survive, such as ``q ≥ 0.8``."""
    if point.max_gap is None:
        return f"q ≥ {point.min_quality:g}"
    return f"q ≥ {point.min_quality:g} and a gap ≤ {100 * point.max_gap:g}%"


def is_weighted_by_rate(point: Point) -> bool:
    """Tell whether a point's trials count by the failure rates of their faults."""
    return point.plan is Plan.EVERY and point.fit is not None


def faults_of(point: Point) -> str:
    """A point's label, with its count where that tells it from others."""
    counted = point.plan in (Plan.COUNT, Plan.STRIKES) and point.on
    return f"{point.count} × {point.label}" if counted else point.label


def rows(points: Sequence[PointSummary]) -> list[tuple[str, ...]]:
    """Return a row under `HEADER` for each point."""
    survivals = estimates([(point.survival, point.survival_ci) for point in points])
    return [
        (
            faults_of(point),
            f"{point.trials:,}",
            f"{point.valid:,}",
            f"{point.solver_failed:,}",
            _quality(point.mean_quality),
            _quality(point.worst_quality),
            _gap(point.worst_gap),
            *survival,
        )
        for point, survival in zip(points, survivals, strict=True)
    ]


def headline(results: Results) -> str:
    """Return the campaign's claim, which is about the point with the lowest bound."""
    points = [point for point in results.points if not point.implied]
    point = min(points, key=lambda point: point.survival_ci[0])
    if point.survival is None:
        return f"No trial is solved for {faults_of(point)}."
    ((survival, interval),) = estimates([(point.survival, point.survival_ci)])
    claim = f"{survival} of boards survive (95% interval {interval}) with {faults_of(point)}."
    return f"{claim} That is the weakest point." if len(points) > 1 else claim


def remarks(results: Results) -> list[str]:
    """R(t), the requirement, and whatever limits the claim."""
    lines = [_of_mission(mission) for mission in results.missions]
    points = results.points
    gaps = [point.worst_gap for point in points if point.worst_gap]
    if gaps and points[0].max_gap is None:
        lines.append(
            f"The worst gap to the optimum among the survivors is {_gap(max(gaps))}; "
            "set max_gap to limit it."
        )
    if any(map(is_weighted_by_rate, points)):
        lines.append(
            "Over every single fault, survival and mean q are weighted by the failure rates, so "
            "they differ from a count of the trials."
        )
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


def _of_mission(mission: Mission) -> str:
    where = f" at {mission.conditions}" if mission.conditions else ""
    if mission.reliability is None:
        return f"No board was seen to work when new{where}, so R(t) is unknown."
    (reliability, reliability_interval), (initial_yield, yield_interval) = estimates(
        [(mission.reliability, mission.reliability_ci), (mission.initial_yield, mission.yield_ci)]
    )
    return (
        f"{reliability} of the boards that work when new still do after "
        f"{duration(mission.hours)}{where} ({reliability_interval}). "
        f"{initial_yield} work when new ({yield_interval})."
    )


def _quality(quality: float | None) -> str:
    return "-" if quality is None else f"{quality:.3f}"


def _gap(gap: float | None) -> str:
    if gap is None:
        return "-"
    return "infinite" if isinf(gap) else f"{gap:.1%}"
