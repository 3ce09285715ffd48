"""The parts that ``init --board`` starts a design from."""

import tomllib
from typing import NamedTuple

from hopwire.circuits.compiler import build
from hopwire.circuits.hardware import Hardware
from hopwire.networks.network import Network
from hopwire.problems.assignment import Assignment
from hopwire.problems.problem import Problem
from hopwire.rules.check import check
from hopwire.simulation.durations import expected_seconds

COMMENT_COLUMN = 26
"""A line of a design is padded to this width before its comment."""

_HOPFIELD_KEYS = """\
neuron = "integrator"      # offsets matter less than with "passive"
wiring = "bus"             # a summer for each constraint, where the energy has any
"""

_ASSIGNMENT_KEYS = """\
# inputs = { bits = 8 }    # the costs arrive at run time, and are not soldered in
"""

_SECTIONS = """\
[hardware]
{hopfield_keys}{amplifier} # a quad op-amp that Hopwire has the figures of
supply = "12V"             # plus and minus this
{series} # the resistors' preferred values
max_resistance = "{max_resistance}"
stray = "5pF"              # from every node to ground
{assignment_keys}
[corners]
hot = {{ temperature = 85, supply = "-5%" }}
cold = {{ temperature = -40, supply = "+5%" }}"""


class _Parts(NamedTuple):
    amplifier: str
    series: str
    tolerance: str
    max_resistance: str


_CHEAPEST_FIRST = (
    _Parts("TL074", "E96", "1%", "10M"),
    _Parts("TL074", "E96", "1%", "47M"),
    _Parts("OPA4197", "E192", "0.1%", "47M"),
)
_NOT_ABOUT_THE_BOARD = {"run-time"}


class BoardChoice(NamedTuple):
    """The parts for a board, and how it fares with them."""

    text: str
    """The ``[hardware]`` and ``[corners]`` sections of its design."""
    tolerance: str
    seconds: float
    """Roughly how long ngspice takes for one run."""
    missed: tuple[str, ...]
    """The design rules that it misses."""


def choose_board(problem: Problem | Network) -> BoardChoice:
    """Return the cheapest parts that meet every design rule, or else those that miss fewest."""
    tried = []
    for parts in _CHEAPEST_FIRST:
        tried.append(_try(problem, parts))
        if not tried[-1].missed:
            break
    return min(tried, key=lambda choice: len(choice.missed))


def _try(problem: Problem | Network, parts: _Parts) -> BoardChoice:
    text = _SECTIONS.format(
        hopfield_keys="" if isinstance(problem, Network) else _HOPFIELD_KEYS,
        assignment_keys=_ASSIGNMENT_KEYS if isinstance(problem, Assignment) else "",
        amplifier=f'amplifier = "{parts.amplifier}"'.ljust(COMMENT_COLUMN),
        max_resistance=parts.max_resistance,
        series=f'series = "{parts.series}"'.ljust(COMMENT_COLUMN),
    )
    circuit = build(problem, Hardware(**tomllib.loads(text)["hardware"]))
    missed = {finding.rule for finding in check(circuit) if finding.missed} - _NOT_ABOUT_THE_BOARD
    return BoardChoice(text, parts.tolerance, expected_seconds(circuit), tuple(sorted(missed)))
