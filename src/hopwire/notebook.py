"""Small HTML tables, with which a notebook displays Hopwire's objects. All text is escaped."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice

from hopwire.settings import engineering

MAX_ROWS = 40
_MAX_CELL_CHARACTERS = 300
_LEFT = 'style="text-align: left"'
"""Notebooks put cells flush right by default, which suits no sentence."""


def html_table(
    title: str, rows: Iterable[Sequence[object]], header: Sequence[str] = (), count: int = 0
) -> str:
    """Return a table of the first `MAX_ROWS` rows, with long cells cut short.

    Args:
        title: Its caption.
        rows: The cells. Without a `header`, the first of each row is that row's name.
        header: The names of the columns.
        count: How many rows there are, if that may be more than `MAX_ROWS`.
    """
    lines = [f"<caption {_LEFT}><b>{_text(title)}</b></caption>"]
    if header:
        lines.append(f"<thead><tr>{''.join(_cell('th', name) for name in header)}</tr></thead>")
    for first, *others in islice(rows, MAX_ROWS):
        cells = [_cell("td" if header else "th", first), *(_cell("td", cell) for cell in others)]
        lines.append(f"<tr>{''.join(cells)}</tr>")
    if count > MAX_ROWS:
        more = f"and {count - MAX_ROWS:,} more"
        lines.append(f'<tr><td {_LEFT} colspan="{max(len(header), 2)}">{more}</td></tr>')
    # These classes keep MathJax from reading a label between two $ signs as a formula.
    return "\n".join(['<table class="tex2jax_ignore mathjax_ignore">', *lines, "</table>"])


def html_facts(title: str, facts: dict[str, object]) -> str:
    """Return a table with a row for each fact that is neither None nor empty."""
    return html_table(title, (row for row in facts.items() if row[1] not in (None, "")))


def formatted(value: float | None, spec: str) -> str | None:
    """Format a number by a format specification, unless it is unknown."""
    return None if value is None else format(value, spec)


def with_unit(value: float | None, unit: str) -> str | None:
    """Format a quantity with an SI prefix, unless it is unknown."""
    return None if value is None else engineering(value, unit)


def _cell(tag: str, content: object) -> str:
    return f"<{tag} {_LEFT}>{'–' if content is None else _text(str(content))}</{tag}>"


def _text(text: str) -> str:
    if len(text) > _MAX_CELL_CHARACTERS:
        text = text[: _MAX_CELL_CHARACTERS - 1] + "…"
    return escape(text)
