"""What a design rule reports."""

from dataclasses import dataclass

from hopwire.settings import engineering


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One rule's figure for a circuit, and the limit that it is held to."""

    rule: str
    """The rule's name, such as ``headroom``."""
    what: str
    """What was worked out."""
    value: float
    """The figure."""
    limit: float
    """What the figure is held to."""
    unit: str
    """An SI unit, ``%`` for a share, or nothing for a count or a gain."""
    remedy: str
    """What to change if the rule is not met."""
    least: bool = False
    """Whether the limit is the least that is allowed, and not the most."""

    @property
    def passed(self) -> bool:
        """Whether the figure is within its limit."""
        return self.value >= self.limit if self.least else self.value <= self.limit

    def shown(self, number: float) -> str:
        """Return the figure or the limit as text, with its unit."""
        if self.unit == "%":
            return f"{number:.1%}"
        return engineering(number, self.unit) if self.unit else f"{number:,.0f}"
