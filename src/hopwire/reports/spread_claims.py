"""What may be said of a point's spread, in the same words on a terminal, a plot and a page."""

from collections.abc import Iterable

from hopwire.campaigns.distributions import SCORE_UNITS, Distribution
from hopwire.campaigns.envelope import Envelope
from hopwire.campaigns.tolerances import ToleranceRanking, VarianceShare
from hopwire.settings import engineering

DISTRIBUTION_HEADER = ("score", "trials", "least", "5%", "median", "95%", "most", "σ")
SHARE_HEADER = ("made exact", "variance removed", "95% interval")

_WELL_PREDICTED = 0.95
_NEARLY_ALL = 0.95
_MAX_NAMED_TRIALS = 8
_ROUNDING = 1e-12


def score_name(score: str) -> str:
    """Return the name of a score in plain words."""
    return score.replace("_", " ")


def score_text(value: float, score: str, digits: int = 4) -> str:
    """Return a value of a score, with its unit."""
    unit = SCORE_UNITS[score]
    return engineering(value, unit, digits) if unit else f"{value:.{digits}g}"


def sigma_text(distribution: Distribution) -> str:
    """Return the σ of a score, which is 0 if only rounding errors make the trials differ."""
    is_rounding = distribution.sigma < _ROUNDING * abs(distribution.mean)
    return score_text(0.0 if is_rounding else distribution.sigma, distribution.score, 2)


def distribution_rows(distributions: Iterable[Distribution]) -> list[tuple[str, ...]]:
    """Return a row under `DISTRIBUTION_HEADER` for each score."""
    rows = []
    for own in distributions:
        values = own.least, *(own.percentiles[rank] for rank in (5, 50, 95)), own.most
        texts = [score_text(value, own.score) for value in values]
        count = f"{own.trials:,}"
        if own.missing:
            count += f" of {own.trials + own.missing:,}"
        rows.append((score_name(own.score), count, *texts, sigma_text(own)))
    return rows


def envelope_remarks(envelope: Envelope) -> list[str]:
    """Return sentences that say what an envelope is made of."""
    sample = f"{len(envelope.sampled):,} of {envelope.trials:,} trials"
    first = f"The bands are of {sample}, run again ({' and '.join(envelope.engines)} engine)."
    drawn = len(next(iter(envelope.bands.values())).failures)
    failures = "No trial failed."
    if envelope.failed:
        failures = f"Failures drawn: {drawn} of {envelope.failed:,}."
    remarks = [f"{first} {failures}"]
    if envelope.unsettled:
        remarks.append(
            f"{envelope.unsettled:,} of the sample never settled, so a band may narrow where such "
            "a run ends."
        )
    if envelope.instances > 1:
        remarks.append(
            f"The sample has {envelope.instances} different problems, so a band also spans their "
            "different answers; --instance takes one."
        )
    if envelope.differing:
        named = ", ".join(map(str, envelope.differing[:_MAX_NAMED_TRIALS]))
        more = ", …" if len(envelope.differing) > _MAX_NAMED_TRIALS else ""
        remarks.append(f"These trials did not end as they did in the campaign: {named}{more}.")
    return remarks


def class_label(share: VarianceShare) -> str:
    """Return the name of a class of parts, with their number."""
    return f"{share.name} ({share.label})"


def share_rows(ranking: ToleranceRanking) -> list[tuple[str, ...]]:
    """Return a row under `SHARE_HEADER` for each class, and each part that explains something."""
    named = [
        *((class_label(share), share) for share in ranking.classes),
        *((share.label, share) for share in ranking.parts if share.explains),
    ]
    return [(name, _percent(share.share), _interval(share)) for name, share in named]


def ranking_remarks(ranking: ToleranceRanking) -> list[str]:
    """Return sentences that say how much of the spread the parts explain, and what is left."""
    score = score_name(ranking.score)
    sigma = score_text(ranking.sigma, ranking.score, 2)
    remarks = [f"On {ranking.boards:,} boards without faults, the {score} has a σ of {sigma}."]
    if ranking.left_out:
        remarks.append(f"{ranking.left_out:,} more are left out, since a run had no {score}.")
    if not ranking.varied_parts:
        remarks.append("No part has a tolerance or an offset, so there is nothing to rank.")
    elif ranking.total is None:
        remarks.append("That is too little to explain. Another score may vary more.")
    else:
        remarks += [_of_all_parts(ranking, ranking.total), _of_single_parts(ranking)]
    if ranking.predicted is not None:
        remarks.append(f"These runs reproduce {ranking.predicted:.0%} of the stored variance.")
        if ranking.predicted < _WELL_PREDICTED:
            remarks.append("The rest of that is due to faults, or to the engines' differences.")
    return remarks


def _of_all_parts(ranking: ToleranceRanking, total: VarianceShare) -> str:
    others = "the start noise" if ranking.instances == 1 else "the problems and the start noise"
    removed = f"{_percent(total.share)} of its variance ({_interval(total)})"
    if not total.explains:
        return (
            f"Tolerances are not shown to explain it: making all parts exact removes {removed}. "
            f"It may come from {others}, or from too few boards to tell."
        )
    rest = "" if total.share >= _NEARLY_ALL else f" The rest comes from {others}."
    return f"Making all parts exact removes {removed}.{rest}"


def _of_single_parts(ranking: ToleranceRanking) -> str:
    listed = ranking.listed
    assert listed is not None
    together = (
        f"Of the {ranking.varied_parts:,} parts that vary, the leading {len(ranking.parts)} "
        f"together remove {_percent(listed.share)} ({_interval(listed)})."
    )
    if any(part.explains for part in ranking.parts):
        return f"{together} Parts act on each other, so shares need not add up."
    return f"No single part is shown to explain any of it. {together}"


def _percent(share: float) -> str:
    return f"{round(100 * share, 1) + 0.0:.1f}%"  # adding 0 takes the sign off a negative zero


def _interval(share: VarianceShare) -> str:
    return " to ".join(map(_percent, share.share_ci))
