"""Whether a campaign's design meets its requirement, what puts that in doubt, and key figures."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from hopwire.campaigns.plan import FaultPlan
from hopwire.campaigns.results import Mission, Results
from hopwire.campaigns.statistics import Interval
from hopwire.campaigns.summary import PointSummary
from hopwire.reports import claims
from hopwire.safety.fmeda import stored_fmeda
from hopwire.settings import duration


class Compliance(StrEnum):
    """How confidence intervals compare with a requirement, from the worst case to the best."""

    NOT_MET = "not met"
    """A whole interval is below it."""
    NOT_SHOWN = "not shown yet"
    """It lies within an interval."""
    MET = "met"
    """Every interval reaches it."""
    NONE_STATED = "none stated"


_HEADLINES = {
    Compliance.NOT_MET: "The design does not meet its requirement",
    Compliance.NOT_SHOWN: "The design is not yet shown to meet its requirement",
    Compliance.MET: "The design meets its requirement",
    Compliance.NONE_STATED: "The design states no requirement",
}
_OF_AN_FMEDA = {
    "missed": Compliance.NOT_MET,
    "not shown": Compliance.NOT_SHOWN,
    "met": Compliance.MET,
    None: Compliance.NONE_STATED,
}


class Estimate(NamedTuple):
    """A share that a campaign measured, with the requirement on it."""

    what: str
    """What it is, in words such as ``the reliability over 10 years``."""
    conditions: str
    """Its variant and its corner."""
    share: float | None
    interval: Interval
    require: float | None = None

    @property
    def compliance(self) -> Compliance:
        """How its interval compares with its requirement."""
        if self.require is None:
            return Compliance.NONE_STATED
        low, high = self.interval
        if low >= self.require:
            return Compliance.MET
        return Compliance.NOT_MET if high < self.require else Compliance.NOT_SHOWN

    @property
    def texts(self) -> tuple[str, str]:
        """The share and its interval, as percentages."""
        return claims.estimates([(self.share, self.interval)])[0]


class Conclusion(NamedTuple):
    """What a report begins with."""

    compliance: Compliance
    headline: str
    grounds: str
    """The figure that decides it."""
    doubts: list[str]
    """Sentences on whatever undermines the figures."""


class ConditionsRow(NamedTuple):
    """The key figures of one variant at one corner."""

    conditions: str
    compliance: Compliance
    initial_yield: Estimate | None
    reliability: Estimate | None


def conclusion(results: Results) -> Conclusion:
    """Hold every figure that has a requirement to it, and name the one that decides."""
    required = _required(results)
    compliance, doubts = _worst_compliance(required), list(_doubts(results))
    fmeda = stored_fmeda(results)
    of_safety = _OF_AN_FMEDA[fmeda.compliance if fmeda else None]
    if _rank(of_safety) < _rank(compliance):
        compliance, grounds = of_safety, "The target in [safety] decides that."
    elif compliance is Compliance.NONE_STATED:
        grounds = 'Set one under [campaign], such as require = "99%", to have it judged here.'
    else:
        grounds = _grounds(required, compliance)
    headline = _HEADLINES[compliance]
    if doubts and compliance is Compliance.MET:
        headline += ", with reservations"
    return Conclusion(compliance, f"{headline}.", grounds, doubts)


def survival_of(point: PointSummary) -> Estimate:
    """Return the survival of a point, with the requirement that holds for it by itself."""
    return Estimate(
        what=f"the survival with “{point.label_with_count}”",
        conditions=point.conditions,
        share=point.survival,
        interval=point.survival_ci,
        require=None if point.implied else point.require,
    )


def by_conditions(results: Results) -> list[ConditionsRow]:
    """Return a row for each variant at each corner."""
    required = _required(results)
    reliabilities = {mission.conditions: _reliability_of(mission) for mission in results.missions}
    return [
        ConditionsRow(
            conditions=conditions,
            compliance=_worst_compliance([e for e in required if e.conditions == conditions]),
            initial_yield=_initial_yield([p for p in results.points if p.conditions == conditions]),
            reliability=reliabilities.get(conditions),
        )
        for conditions in dict.fromkeys(point.conditions for point in results.points)
    ]


def lowest(estimates: Sequence[Estimate | None]) -> Estimate | None:
    """Return the estimate whose interval reaches lowest, if there is any."""
    return min(filter(None, estimates), key=lambda estimate: estimate.interval, default=None)


def _required(results: Results) -> list[Estimate]:
    estimates = [*map(survival_of, results.points), *map(_reliability_of, results.missions)]
    return [estimate for estimate in estimates if estimate.require is not None]


def _worst_compliance(estimates: Sequence[Estimate]) -> Compliance:
    found = (estimate.compliance for estimate in estimates)
    return min(found, key=_rank, default=Compliance.NONE_STATED)


def _rank(compliance: Compliance) -> int:
    return list(Compliance).index(compliance)


def _reliability_of(mission: Mission) -> Estimate:
    where = f" at {mission.conditions}" if mission.conditions else ""
    return Estimate(
        what=f"the reliability over {duration(mission.hours)}{where}",
        conditions=mission.conditions,
        share=mission.reliability,
        interval=mission.reliability_ci,
        require=mission.require,
    )


def _initial_yield(points: Sequence[PointSummary]) -> Estimate | None:
    """Return the share of boards that work, from the largest of some points without faults."""
    healthy = [point for point in points if point.count == 0]
    if not healthy:
        return None
    point = max(healthy, key=lambda point: (point.plan is FaultPlan.YIELD, point.trials))
    what = f"the yield at {point.conditions}" if point.conditions else "the yield"
    if point.board_ci:  # a board takes many problems, so its survival is a share of answers
        return Estimate(what, point.conditions, point.board_share, point.board_ci)
    return Estimate(what, point.conditions, point.survival, point.survival_ci)


def _grounds(required: Sequence[Estimate], compliance: Compliance) -> str:
    """Return sentences on the figure that is furthest from its requirement."""
    alike = [estimate for estimate in required if estimate.compliance is compliance]
    end = 1 if compliance is Compliance.NOT_MET else 0
    deciding = min(alike, key=lambda estimate: estimate.interval[end] - (estimate.require or 0))
    share, interval = deciding.texts
    figure = "unknown" if deciding.share is None else f"{share} (95% interval {interval})"
    text = f"It requires {100 * (deciding.require or 0):.10g}%, and {deciding.what} is {figure}."
    if len(required) > 1 and compliance is Compliance.MET:
        text += f" That is the closest of the {len(required)} figures that must reach it."
    elif len(required) > 1:
        met = sum(estimate.compliance is Compliance.MET for estimate in required)
        text += f" Of the {len(required)} figures that must reach it, {met or 'none'} did."
    if compliance is Compliance.NOT_SHOWN:
        text += " The whole interval must reach the requirement; more trials may narrow it."
    return text


def _doubts(results: Results) -> Iterator[str]:
    if not results.complete:
        yield claims.UNFINISHED
    if unsolved := sum(point.solver_failed for point in results.points):
        yield (
            f"The solver failed on {unsolved:,} of the trials. "
            "The intervals allow for any outcome of those."
        )
    audit = results.audit
    if audit and (audit.fitted_models or audit.mismatched or audit.unsolved or not audit.checked):
        yield from claims.audited(audit)
