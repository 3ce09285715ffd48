"""What a design rule reports."""

from dataclasses import dataclass
from typing import Literal

from hopwire.notebook import html_table
from hopwire.settings import engineering

_SMALL_SHARE = 1e-3


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One rule's figure for a circuit, and the limit that it is held to."""

    rule: str
    """The rule's name, such as ``headroom``."""
    what: str
    """What was worked out."""
    value: float | None
    """The figure, or None if it could not be worked out."""
    limit: float | None
    """What the figure is held to, or None if that is not known."""
    unit: str
    """An SI unit, ``%`` for a share, or nothing for a count or a gain."""
    remedy: str
    """What to change if the rule is missed, or what to give if its outcome is unknown."""
    least: bool = False
    """Whether the limit is the least that is allowed, and not the most."""
    parts: tuple[str, ...] = ()
    """The designators of the parts that it is about, if it is about some and not the whole."""
    details: tuple[str, ...] = ()
    """Sentences on each thing that it found, if there can be several."""

    @property
    def status(self) -> Literal["ok", "missed", "unknown"]:
        """``"ok"``, ``"missed"``, or ``"unknown"`` if the figure or the limit is not known."""
        if self.value is None or self.limit is None:
            return "unknown"
        is_within = self.value >= self.limit if self.least else self.value <= self.limit
        return "ok" if is_within else "missed"

    @property
    def passed(self) -> bool:
        """Whether the figure is known to be within its limit."""
        return self.status == "ok"

    @property
    def missed(self) -> bool:
        """Whether the figure is known to be beyond its limit."""
        return self.status == "missed"

    def shown(self, number: float | None) -> str:
        """Return the figure or the limit as text, with its unit."""
        if number is None:
            return "?"
        if self.unit == "%":
            return f"{number:.3%}" if 0 < number < _SMALL_SHARE else f"{number:.1%}"
        return engineering(number, self.unit) if self.unit else f"{number:,.0f}"


class Findings(list[Finding]):
    """A list of findings, which a notebook shows as a table with the missed rules first."""

    def _repr_html_(self) -> str:
        rows = (
            (
                finding.status,
                finding.rule,
                finding.shown(finding.value),
                f"{'at least' if finding.least else 'at most'} {finding.shown(finding.limit)}",
                finding.what,
                "" if finding.passed else finding.remedy,
            )
            for finding in sorted(self, key=lambda finding: (finding.passed, not finding.missed))
        )
        title = f"Design rules: {sum(finding.missed for finding in self)} of {len(self)} missed"
        header = "status", "rule", "value", "limit", "what", "remedy"
        return html_table(title, rows, header, len(self))
