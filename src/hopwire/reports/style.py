"""The look that all figures share. Figures are made without pyplot, so they need no display."""

from matplotlib.axes import Axes

ON, OFF, FAULT = "#1f6fb2", "#b4bcc4", "#d1342f"


def label(text: str, width: int = 14) -> str:
    """A user's label as short plain text: never mathematics, never control characters."""
    plain = "".join(c if c.isprintable() else " " for c in text)
    return (plain if len(plain) <= width else plain[: width - 1] + "…").replace("$", r"\$")


def tidy(axes: Axes) -> None:
    """A faint grid and an open frame."""
    axes.grid(color="#e6e9ec")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
