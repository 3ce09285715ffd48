"""What devices need to write themselves into a deck. This is the only module that imports PySpice.

PySpice prints whatever it is given, NaN and newlines included, and some of its units mean different
things to different versions of ngspice. Numbers therefore go in as checked plain text.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf, isfinite
from typing import Any, NamedTuple

from hopwire.arrays import Floats, Ints
from hopwire.devices.roles import HEADINGS, Role

NUMBER = "%.10g"

_MAX_COMMENT_LENGTH = 200


class Pulse(NamedTuple):
    """A source that has its value from the time `on` to the time `off`, and is otherwise at 0 V."""

    on: float = 0.0
    off: float = inf

    @property
    def last_edge(self) -> float:
        """The time from which on the source stays as it is."""
        return self.off if self.off < inf else self.on


@dataclass
class DeckWriter:
    """A deck that is being written, with what the stimulus says about the table at hand."""

    spice: Any
    """The PySpice netlist that the parts are added to."""
    nodes: Sequence[str]
    initial: Floats | None = None
    """The state of each part of the table at t = 0."""
    pulses: Mapping[int, Pulse] = field(default_factory=dict)
    patterns: Mapping[int, Floats] = field(default_factory=dict)
    """For each source that is an input, its levels in turn."""
    stop: float | None = None
    """The end of a transient. With None, the patterns are stepped through in a DC sweep."""
    preludes: Mapping[int, tuple[Floats, Floats]] = field(default_factory=dict)
    """For each source that has other levels before its own, when each ends, and its volts."""

    def names(self, *nodes: int) -> list[str]:
        """Return the names of some nodes."""
        return [self.nodes[node] for node in nodes]

    def initial_state(self, row: int) -> str:
        """Return a part's state at t = 0, as the text of a number."""
        return number(0.0 if self.initial is None else self.initial[row])

    def under_headings(self, roles: Ints) -> Iterator[int]:
        """Yield each index of `roles` in turn, and add a comment wherever the role changes."""
        previous = None
        for index, role in enumerate(roles.tolist()):
            if role != previous:
                comment(self.spice, HEADINGS[Role(role)], gap=True)
                previous = role
            yield index


@dataclass(frozen=True)
class Verbatim:
    """Vetted text that PySpice takes for a subcircuit."""

    name: str
    external_nodes: tuple[str, ...]
    text: str

    def __str__(self) -> str:
        return self.text


def new_circuit(title: str) -> Any:
    """Return an empty PySpice `Circuit`."""
    from PySpice.Spice.Netlist import Circuit  # slow to import, and the fast engine needs none

    return Circuit(title)


def new_netlist() -> Any:
    """Return an empty PySpice `Netlist`, which prints as its elements alone."""
    from PySpice.Spice.Netlist import Netlist

    return Netlist()


def new_subcircuit(name: str, *pins: str, **parameters: float) -> Any:
    """Return an empty PySpice `SubCircuit`."""
    from PySpice.Spice.Netlist import SubCircuit

    return SubCircuit(name, *pins, **parameters)


def number(value: float) -> str:
    """Return a value as text that every SPICE reads alike."""
    if not isfinite(value):
        raise ValueError(f"a deck cannot hold the value {value}")
    return NUMBER % (value + 0.0)  # adding 0 takes the sign off a negative zero


def comment_line(text: str) -> str:
    """Return text as one capped line of printable ASCII, which cannot become a statement."""
    return "* " + "".join(c if " " <= c <= "~" else "?" for c in text[:_MAX_COMMENT_LENGTH])


def comment(netlist: Any, text: str, *, gap: bool = False) -> None:
    """Add a comment to a PySpice netlist, with an empty line above it if `gap` is set."""
    line = comment_line(text)
    _Comment(netlist, f"\n{line}" if gap else line)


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
