"""The report's section on the spread of the scores, with a ranking of the parts if it is cheap."""

from typing import NamedTuple

from hopwire.campaigns.distributions import Distribution, chosen_point, distributions
from hopwire.campaigns.results import Results
from hopwire.campaigns.study import Study
from hopwire.campaigns.tolerances import ToleranceRanking, rank_tolerances
from hopwire.errors import InputError, SimulatorError
from hopwire.reports import spread_claims

_SECONDS_FOR_A_RANKING = 5
_TRIALS_FOR_A_RANKING = 100
"""The report of a smaller campaign would take far longer than the campaign did."""


class SpreadSection(NamedTuple):
    """The spread at one point, as the page shows it."""

    label: str
    distributions: dict[str, Distribution]
    scores: list[tuple[str, ...]]
    """A header, and a row for each score."""
    remarks: list[str]
    shares: list[tuple[str, ...]]
    """A header, and a row for each class and part. Without a ranking there are no rows."""


def spread_section(results: Results, study: Study | str) -> SpreadSection | None:
    """Return the spread at the first point without faults, unless its boards are all alike."""
    number = chosen_point(results.store, None)
    point = results.points[number]
    found = {} if point.one_board and point.count == 0 else distributions(results, number)
    if not found:
        return None
    ranking = _cheap_ranking(results, study, number)
    return SpreadSection(
        label=point.label_with_count,
        distributions=found,
        scores=[
            spread_claims.DISTRIBUTION_HEADER,
            *spread_claims.distribution_rows(found.values()),
        ],
        remarks=spread_claims.ranking_remarks(ranking) if ranking else [],
        shares=[
            spread_claims.SHARE_HEADER,
            *(spread_claims.share_rows(ranking) if ranking else ()),
        ],
    )


def _cheap_ranking(results: Results, study: Study | str, number: int) -> ToleranceRanking | None:
    """Rank the parts, unless that takes long. The fast engine is slow until it has been used."""
    point = results.points[number]
    if isinstance(study, str) or results.versions.engine != "fast":
        return None
    if point.one_board or point.trials < _TRIALS_FOR_A_RANKING:
        return None
    try:
        return rank_tolerances(results, study, number, within=_SECONDS_FOR_A_RANKING)
    except (InputError, SimulatorError):
        return None  # the page names the command, which gives the ranking or the reason
