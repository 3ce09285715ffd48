"""What is wrong with one part of a netlist."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["wrong", "missing", "extra", "polarity", "wiring", "unexplained"]


@dataclass(frozen=True, kw_only=True)
class Mistake:
    """A change to the netlist that brings it nearer to its energy."""

    kind: Kind
    """A ``wrong`` value, a ``missing`` or an ``extra`` part, the wrong ``polarity`` or ``wiring``,
    or a difference that is ``unexplained`` by any one part."""
    part: str
    """The designator. A missing resistor is named by its two nodes, as in ``n1_2→u1_1``."""
    text: str
    """A sentence that says what is wrong, and what would be right."""
    value: float | None = None
    """The part's value in the netlist, in SI units."""
    should_be: float | None = None
    """The value that it should have."""
    alternatives: tuple[str, ...] = ()
    """Other parts whose change would mend the same difference."""
