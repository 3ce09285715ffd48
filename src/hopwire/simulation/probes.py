"""Probes: the voltages and the currents that a user picks from a run, by name or by pattern."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import NamedTuple

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.errors import InputError
from hopwire.simulation.currents import CARRYING_TABLES, carrying_part, is_designator
from hopwire.simulation.trace import Trace
from hopwire.vendors.netlists.reader import node_named

_WILDCARDS = "*?["
_SUGGESTIONS = 3


class Signal(NamedTuple):
    """One waveform of a run."""

    name: str
    """A node as the deck spells it, or a designator."""
    unit: str
    """``V`` for a node, and ``A`` for a part."""
    values: Floats
    """A value for each row of the trace."""


def probe(trace: Trace, patterns: Sequence[str]) -> list[Signal]:
    """Return the voltages of some nodes and the currents of some parts.

    Args:
        trace: What `simulate` returned.
        patterns: Nodes, designators, and patterns of either with ``*``, ``?`` or ``[12]``, in any
            case. `Trace.current` says what the sign of a current means.

    Returns:
        Each signal once, in the order of the patterns, with its `name`, `unit` and `values`.

    Raises:
        InputError: One of the patterns matches nothing.

    Example:
        >>> [signal.name for signal in hw.probe(hw.simulate(circuit), ["u1_[12]", "r1"])]
        ['u1_1', 'u1_2', 'R1']
    """
    nodes = set(trace.nodes)
    return [
        Signal(name, "V", trace[name]) if name in nodes else Signal(name, "A", trace.current(name))
        for name in probed_names(trace.circuit, patterns)
    ]


def probed_names(circuit: Circuit, patterns: Sequence[str]) -> list[str]:
    """Return the nodes, in lower case, and the designators, with a capital, that patterns match.

    It needs no run, so a mistake can be reported before one. Raises `InputError` as `probe` does.
    """
    if isinstance(patterns, str):
        patterns = [patterns]
    return list(dict.fromkeys(name for pattern in patterns for name in _matches(circuit, pattern)))


def _matches(circuit: Circuit, pattern: str) -> list[str]:
    folded = pattern.lower()
    if is_designator(circuit, pattern):
        return [carrying_part(circuit, pattern).designator(circuit)]
    if folded in circuit.nodes:
        return [folded]
    found = [node for node in circuit.nodes[1:] if fnmatchcase(node, folded)]
    found += [name for name in _designators(circuit, folded) if fnmatchcase(name.lower(), folded)]
    if not found and (drawn := node_named(circuit.netlist, pattern)):  # such as KiCad's /OUT1
        return [circuit.nodes[drawn]]
    if not found:
        raise InputError(f"no node or part matches {pattern!r:.40}; {_remedy(circuit, folded)}")
    return found


def _designators(circuit: Circuit, pattern: str) -> list[str]:
    """Return the designators of the kinds of part that a pattern's first character allows."""
    tables = (circuit.table(table) for table in CARRYING_TABLES)
    return [
        parts.designator(row)
        for parts in tables
        if parts.labels.names or pattern.startswith((parts.letter.lower(), *_WILDCARDS))
        for row in range(parts.on_board)
    ]


def _remedy(circuit: Circuit, pattern: str) -> str:
    """Suggest the nearest nodes, or else one of each family of nodes."""
    nearest = get_close_matches(pattern.strip(_WILDCARDS), circuit.nodes[1:], _SUGGESTIONS)
    if nearest:
        return f"did you mean {' or '.join(map(repr, nearest))}?"
    families = {re.sub(r"[\d_]", "", node): node for node in reversed(circuit.nodes[1:])}
    examples = ", ".join(sorted(families.values()))
    return f"use a designator such as R1, or a node such as {examples:.200}"
