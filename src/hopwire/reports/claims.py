"""What a campaign shows, in words. Bounds are rounded outwards, so that none claims too much."""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil, floor, isinf, log10

from hopwire.campaigns.plan import FaultPlan, Point
from hopwire.campaigns.result import AuditResult, Result
from hopwire.campaigns.results import Audit, Mission, Results
from hopwire.campaigns.statistics import Interval
from hopwire.campaigns.summary import PointSummary
from hopwire.campaigns.survival import survived, survivors_needed
from hopwire.faults import handbook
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
_BOARD_HEADER = ("faults", "optimal", "95% interval", "boards", "that work", "95% interval")

UNFINISHED = "The campaign is not finished; run it again to go on."

_MAX_DECIMALS = 7
"""This many decimal places of a percentage resolve one trial in a billion."""
_PERCENT_DIGITS = 2
"""Writing a share as a percentage moves its decimal point by this many places."""
_SHARE_ROUNDING_ERROR = 1e-12
"""A share this near to 0 or 1 differs from it only by floating-point error."""
_DIGIT_ROUNDING_ERROR = 1e-9
"""A bound this near to a whole last digit is not rounded outwards to the next."""


def decimals_for(shares: Iterable[float | None]) -> int:
    """Return the decimal places of a percentage at which only 0 and 1 read as 0% and 100%."""
    decimals = 1
    for share in shares:
        if share is None:
            continue
        distance = min(share, 1 - share)
        if distance > _SHARE_ROUNDING_ERROR:
            decimals = max(decimals, -floor(log10(distance)) - _PERCENT_DIGITS)
    return min(decimals, _MAX_DECIMALS)


def percent(share: float | None, decimals: int | None = None) -> str:
    """Return a share that may be unknown as a percentage."""
    if share is None:
        return "-"
    return f"{share:.{decimals or decimals_for([share])}%}"


def _interval_text(interval: Interval, decimals: int) -> str:
    """Return an interval as text such as ``98.9% to 99.5%``."""
    scale = 10 ** (decimals + _PERCENT_DIGITS)
    low = floor(interval[0] * scale + _DIGIT_ROUNDING_ERROR) / scale
    high = ceil(interval[1] * scale - _DIGIT_ROUNDING_ERROR) / scale
    return f"{low:.{decimals}%} to {high:.{decimals}%}"


def estimates(figures: Sequence[tuple[float | None, Interval]]) -> list[tuple[str, str]]:
    """Return shares and their intervals as text, all with the same number of decimal places."""
    decimals = decimals_for(x for share, interval in figures for x in (share, *interval))
    return [
        (percent(share, decimals), _interval_text(interval, decimals))
        for share, interval in figures
    ]


def criterion(point: Point) -> str:
    """Return what a valid answer needs to survive, such as ``q ≥ 0.8``."""
    if point.max_gap is None:
        return f"q ≥ {point.min_quality:g}"
    return f"q ≥ {point.min_quality:g} and a gap ≤ {100 * point.max_gap:g}%"


def is_weighted_by_rate(point: Point) -> bool:
    """Tell whether a point's trials count by the failure rates of their faults."""
    return point.plan is FaultPlan.EVERY and point.fit is not None


def rows(points: Sequence[PointSummary]) -> list[tuple[str, ...]]:
    """Return a row under `HEADER` for each point."""
    survivals = estimates([(point.survival, point.survival_ci) for point in points])
    return [
        (
            point.label_with_count,
            f"{point.trials:,}",
            f"{point.valid:,}",
            f"{point.solver_failed:,}",
            _quality_text(point.mean_quality),
            _quality_text(point.worst_quality),
            _gap_text(point.worst_gap),
            *survival,
        )
        for point, survival in zip(points, survivals, strict=True)
    ]


def board_table(points: Sequence[PointSummary]) -> list[tuple[str, ...]]:
    """Return a header and a row for each point whose boards take many problems, if any does."""
    table: list[tuple[str, ...]] = []
    for point in points:
        if point.optimal_ci and point.board_ci:
            optimal, working = estimates(
                [(point.optimal_share, point.optimal_ci), (point.board_share, point.board_ci)]
            )
            table.append((point.label_with_count, *optimal, f"{point.boards:,}", *working))
    return [_BOARD_HEADER, *table] if table else []


def headline(results: Results) -> str:
    """Return the campaign's claim, which is about the point with the lowest bound.

    Of points that are tied, one with faults is the stronger claim.
    """
    points = [point for point in results.points if not point.implied]
    point = min(points, key=lambda point: (point.survival_ci[0], point.count == 0))
    if point.survival is None:
        return f"No trial is solved for {point.label_with_count}."
    ((survival, interval),) = estimates([(point.survival, point.survival_ci)])
    what = "boards survive" if point.min_share is None else "answers are good"
    claim = f"{survival} of {what} (95% interval {interval}) with {point.label_with_count}."
    return f"{claim} That is the weakest point." if len(points) > 1 else claim


def remarks(results: Results) -> list[str]:
    """Return sentences on the reliability, on the requirement, and on whatever limits the claim."""
    lines = _board_remarks_of(results.points)
    lines += [_mission_remark(mission) for mission in results.missions]
    lines += _gap_remarks(results.points)
    lines += _rate_remarks(results)
    required = [point.require for point in results.points if point.require is not None]
    if required:
        state = "shown" if results.shown else "NOT shown"
        lines.append(f"The required survival of {percent(max(required))} is {state}.")
    if results.audit:
        lines += audited(results.audit)
    if not results.complete:
        lines.append(UNFINISHED)
    return lines


def notes(results: Results) -> list[str]:
    """Return those of the `remarks` that tell how to read the figures, and of their audit."""
    points, audit = results.points, results.audit
    lines = [*_board_remarks_of(points), *_gap_remarks(points), *_rate_remarks(results)]
    return [*lines, *audited(audit)] if audit else lines


def stored_totals(points: Sequence[Point]) -> list[str]:
    """Return a sentence on each total failure rate that the campaign drew faults from."""
    lines = []
    for point in points:
        if point.fit is not None:
            parts = "all parts" if point.on == "all" else f"the class “{point.on}”"
            where = f" at {point.variant}" if point.variant else ""
            lines.append(f"The campaign drew faults on {parts}{where} from {point.fit:,.6g} FIT.")
    return list(dict.fromkeys(lines))


def outcome(trial: Result, point: Point) -> str:
    """Say how a trial ended, such as ``valid but wrong, with q = 0.412 and a gap of 31.0%``."""
    if not trial.valid:
        return f"no valid answer ({trial.reason or trial.status})"
    scores = f"q = {_quality_text(trial.quality)}"
    if trial.gap is not None:
        scores += f" and a gap of {_gap_text(trial.gap)}"
    return f"{'survives' if survived(trial, point) else 'valid but wrong'}, with {scores}"


def audited(audit: Audit) -> Iterator[str]:
    """Yield sentences that say how ngspice's results compare with the fast engine's."""
    if audit.fitted_models:
        yield (
            f"These results are of a macromodel FITTED to {', '.join(audit.fitted_models)}. "
            "Only ngspice's check runs the vendor's own model."
        )
    if audit.unsolved:
        yield f"ngspice could not solve {audit.unsolved:,} of the trials that it was to check."
    if not audit.checked:
        yield "The campaign is UNAUDITED: ngspice has checked no trial. Ask for some with --audit."
        return
    yield f"ngspice checked {audit.checked:,} fast trials, and disagreed on {audit.disagreed:,}."
    for trial, finding, fast, ngspice in audit.disagreements:
        what = "marginal" if finding == AuditResult.MARGINAL else "a mismatch"
        yield f"Trial {trial} is {what}: the fast engine gave {fast}, and ngspice {ngspice}."


def _board_remarks_of(points: Sequence[Point]) -> list[str]:
    return list(dict.fromkeys(line for point in points for line in _board_remarks(point)))


def _board_remarks(point: Point) -> Iterator[str]:
    """Say when a board that takes many problems works, and what limits the claims about it."""
    if point.min_share is None:
        return
    yield (
        "Survival is the share of good answers. A board works if it gives good answers to at least "
        f"{survivors_needed(point):,} of its {point.problems_per_board:,} problems."
    )
    if point.is_about_one_board:
        yield (
            "Without faults only one board is tried, so the shares of answers are about that board "
            "alone; raise trials to speak for others."
        )
    if point.problems_per_board > 1 and point.planned > point.instances:
        yield (
            f"Boards share the {point.instances:,} problems, so whether they work is judged on "
            "those problems alone."
        )


def _gap_remarks(points: Sequence[PointSummary]) -> Iterator[str]:
    """Point out the worst gap that survives, unless the design limits it."""
    gaps = [point.worst_gap for point in points if point.worst_gap]
    if gaps and points[0].max_gap is None:
        yield (
            f"The worst gap to the optimum among the survivors is {_gap_text(max(gaps))}; "
            "set max_gap to limit it."
        )


def _rate_remarks(results: Results) -> Iterator[str]:
    """Say where failure rates enter the figures, and which of those rates are only defaults."""
    points = results.points
    if any(is_weighted_by_rate(point) for point in points):
        yield (
            "Over every single fault, survival and mean q are weighted by the failure rates, so "
            "they differ from a count of the trials."
        )
    rated = [point for point in points if point.fit is not None]
    if not rated:
        return
    if any(key.startswith("campaign.handbook.") for key in results.store.facts.identity):
        yield handbook.CAVEAT
        subject = "Failure rates that neither the design nor the handbook gives"
    elif rated[0].own_rates:
        subject = "Failure rates that the design does not set"
    else:
        subject = "The failure rates"
    yield f"{subject} are illustrative; give your own under [campaign.rates]."


def _mission_remark(mission: Mission) -> str:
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


def _quality_text(quality: float | None) -> str:
    return "-" if quality is None else f"{quality:.3f}"


def _gap_text(gap: float | None) -> str:
    if gap is None:
        return "-"
    return "infinite" if isinf(gap) else f"{gap:.1%}"
