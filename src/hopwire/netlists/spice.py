"""The only module that touches PySpice.

PySpice prints whatever it is given, NaN and newlines included, and some of its units mean different
things to different versions of ngspice. So numbers go in as checked plain text.
"""

from dataclasses import dataclass
from math import isfinite
from typing import Any

from PySpice.Spice.Netlist import Circuit as SpiceCircuit
from PySpice.Spice.Netlist import Netlist, SubCircuit

__all__ = [
    "NUMBER",
    "Netlist",
    "SpiceCircuit",
    "SubCircuit",
    "Verbatim",
    "comment",
    "comment_line",
    "number",
]

NUMBER = "%.10g"


def number(value: float) -> str:
    """A value as every SPICE reads it."""
    if not isfinite(value):
        raise ValueError(f"a deck cannot hold the value {value}")
    return NUMBER % (value + 0.0)  # without the sign of a zero


@dataclass(frozen=True)
class Verbatim:
    """Vetted text that PySpice takes for a subcircuit."""

    name: str
    external_nodes: tuple[str, ...]
    text: str

    def __str__(self) -> str:
        return self.text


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


def comment_line(text: str) -> str:
    """One capped line of printable ASCII, which cannot become a statement."""
    return "* " + "".join(c if " " <= c <= "~" else "?" for c in text[:200])


def comment(netlist: Any, text: str, *, gap: bool = True) -> None:
    """Add a comment."""
    _Comment(netlist, "\n" * gap + comment_line(text))
