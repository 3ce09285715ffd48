"""What ``campaign`` and ``report`` print about a campaign.

This module imports NumPy, so the commands import it only when they run.
"""

from dataclasses import asdict
from math import inf

from hopwire.campaigns.results import Results
from hopwire.cli.common import table
from hopwire.reports import claims
from hopwire.reports import fmeda as fmeda_claims
from hopwire.reports.remapping import remapping_facts, remapping_lines
from hopwire.safety.fmeda import stored_fmeda, trial_counts


def campaign_facts(results: Results) -> dict[str, object]:
    """Return a campaign's figures, for ``--json`` and for summary.json."""
    points = [asdict(point) for point in results.points]
    for point in points:
        if point["worst_gap"] == inf:
            point["worst_gap"] = "infinite"  # JSON has no number for it
    facts: dict[str, object] = {
        "points": points,
        "reliability": [asdict(mission) for mission in results.missions],
        "shown": results.shown,
        "complete": results.complete,
        **asdict(results.versions),
    }
    audit = results.audit
    if audit:
        disagreements = [trial._asdict() for trial in audit.disagreements]
        counts = asdict(audit)
        facts["fitted_models"] = counts.pop("fitted_models")
        facts["audit"] = {**counts, "disagreements": disagreements}
    if fmeda := stored_fmeda(results):
        trials = [counts._asdict() for counts in trial_counts(results)]
        facts["safety"] = {**fmeda_claims.fmeda_facts(fmeda), "trials": trials}
        if fmeda.remapping:
            facts["remapping"] = remapping_facts(fmeda.remapping)
    return facts


def campaign_lines(results: Results) -> list[str]:
    """Return the tables of a campaign's points, followed by the remarks on them."""
    lines = table([claims.HEADER, *claims.rows(results.points)])
    boards = claims.board_table(results.points)
    if boards:
        lines = [*lines, "", *table(boards), ""]
    lines += claims.remarks(results)
    if fmeda := stored_fmeda(results):
        lines += ["", *table(fmeda_claims.trial_rows(results))]
        lines += ["", fmeda_claims.headline(fmeda), *table(fmeda_claims.figure_rows(fmeda))]
        lines += fmeda_claims.remarks(fmeda)
        if fmeda.remapping:
            lines += ["", *remapping_lines(fmeda.remapping)]
    return lines
