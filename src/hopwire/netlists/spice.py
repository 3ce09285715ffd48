"""The only module that touches PySpice.

PySpice prints whatever it is given, NaN and newlines included, and some of its units mean different
things to different versions of ngspice. So numbers go in as checked plain text.
"""

from math import isfinite
from typing import Any

from PySpice.Spice.Netlist import Circuit as SpiceCircuit
from PySpice.Spice.Netlist import Netlist, SubCircuit

__all__ = ["NUMBER", "Netlist", "SpiceCircuit", "SubCircuit", "comment", "number"]

NUMBER = "%.10g"


def number(value: float) -> str:
    """A value as every SPICE reads it."""
    if not isfinite(value):
        raise ValueError(f"a deck cannot hold the value {value}")
    return NUMBER % value


class _Comment:
    """A comment line that keeps its place among PySpice's elements."""

    enabled = True

    def __init__(self, netlist: Any, text: str) -> None:
        self.name, self.text = f"*{len(netlist.elements)}", text
        netlist._add_element(self)

    def __str__(self) -> str:
        return self.text

    def copy_to(self, netlist: Any) -> None:
        _Comment(netlist, self.text)


def comment(netlist: Any, text: str, *, gap: bool = True) -> None:
    """Add a comment. It is one capped line of printable ASCII, so it cannot become a statement."""
    line = "".join(c if " " <= c <= "~" else "?" for c in text[:200])
    _Comment(netlist, "\n" * gap + f"* {line}")
