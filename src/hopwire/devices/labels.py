"""The names that a user's own netlist gives to the parts of a table."""

from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Labels:
    """A designator for each of a table's first rows. Compiled circuits have none."""

    names: tuple[str, ...] = ()
    turned: frozenset[int] = frozenset()
    """The rows whose first two pins are the other way round in the user's netlist."""

    def row_of(self, name: str) -> int | None:
        """Return the row of a designator, in any case, and with or without SPICE's X before it."""
        folded = name.lower()
        return self._rows.get(folded, self._rows.get(folded.removeprefix("x")))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name.lower(): row for row, name in enumerate(self.names)}
