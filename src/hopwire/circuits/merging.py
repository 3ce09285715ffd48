"""One batch out of boards to which faults have added different parts.

The batch has every part that any of them has. A board lacks a resistor or a switch by having an
infinite value for it, so only the fast engine can solve such a batch.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.circuit import C, Circuit
from hopwire.devices.parts import P
from hopwire.devices.source import Sources
from hopwire.netlist.stimulus import Stimulus

_Added = tuple[tuple[int, ...], int]
"""An added part's whole-number columns, and how many just like it its board has before it."""


def merging_key(healthy: Circuit, board: Circuit, *, may_differ: bool) -> Hashable:
    """Return what is equal for faulty boards that can be in one batch.

    Unless their added parts `may_differ`, they must have the same ones.
    """
    pins = []
    for kind, parts in board.netlist.tables.items():
        rows = len(healthy.table(kind)) if may_differ else len(parts)
        pins += [parts.column(pin)[:rows].tobytes() for pin in parts.pins]
    sources, pulses = len(healthy.sources), board.stimulus.pulses
    own_pulses = frozenset(row for row in pulses if row < sources)
    # Nodes that only an added source drives may differ, since no solver has an equation for them.
    added_nodes = set(range(len(healthy.nodes), len(board.nodes))) - {*board.sources.node.tolist()}
    nodes = board.nodes if added_nodes or not may_differ else ()
    read = board.outputs.tobytes(), board.states.tobytes()
    return tuple(pins), nodes, read, own_pulses, frozenset(pulses.values()), board.release


def merged(healthy: C, boards: Sequence[C]) -> C:
    """Return some boards that have one `merging_key` as a batch.

    Args:
        healthy: The batch of the same boards before their faults.
        boards: Each of them, with its faults.
    """
    shared = len(healthy.nodes)
    added_nodes = dict.fromkeys(name for board in boards for name in board.nodes[shared:])
    nodes = (*healthy.nodes, *added_nodes)
    renumbered = [
        np.array([*range(shared), *(nodes.index(name, shared) for name in board.nodes[shared:])])
        for board in boards
    ]
    tables, rows = {}, {}
    for kind, parts in healthy.netlist.tables.items():
        own = [board.table(kind) for board in boards]
        tables[kind], rows[kind] = _merged_table(own, len(parts), renumbered)

    pulses = {
        int(places[row]): pulse
        for board, places in zip(boards, rows[Sources], strict=True)
        for row, pulse in board.stimulus.pulses.items()
    }
    comparators, _ = _merged_table([b.comparators for b in boards], len(healthy.comparators), [])
    return replace(
        healthy,
        netlist=replace(healthy.netlist, nodes=nodes, tables=tables),
        stimulus=replace(_with_preludes(healthy.stimulus, boards), pulses=pulses),
        outputs=boards[0].outputs,
        states=boards[0].states,
        comparators=comparators,
    )


def _with_preludes(stimulus: Stimulus, boards: Sequence[Circuit]) -> Stimulus:
    """Return the stimulus with each board's own prelude, which a converter's fault can change."""
    if stimulus.prelude is None:
        return stimulus
    volts = [board.stimulus.prelude.volts for board in boards if board.stimulus.prelude]
    return replace(stimulus, prelude=stimulus.prelude._replace(volts=np.stack(volts)))


def _merged_table(tables: list[P], shared: int, renumbered: list[Ints]) -> tuple[P, list[Ints]]:
    """Return the table of a batch, and for each board the rows that its own have there.

    The added parts are sorted, so that two of them keep their order whatever else is in the batch.
    """
    first, columns = tables[0], tables[0].columns()
    wiring = [name for name, kind in columns.items() if kind is not np.float64]
    added = [
        _added_parts(parts, shared, wiring, renumbered[board]) if len(parts) > shared else []
        for board, parts in enumerate(tables)
    ]
    place = {key: shared + k for k, key in enumerate(sorted({k for own in added for k in own}))}
    rows = [np.append(np.arange(shared), [place[key] for key in own]).astype(int) for own in added]

    values: dict[str, Any] = {}
    for name, kind in columns.items():
        if name in wiring:
            extra = [key[wiring.index(name)] for key, _ in place]
            values[name] = np.append(first.column(name)[:shared], extra).astype(kind)
            continue
        absent = np.inf if name == "value" and first.unit == "Ω" else first.defaults.get(name, 0.0)
        values[name] = np.full((len(tables), shared + len(place)), absent)
        for board, parts in enumerate(tables):
            values[name][board, rows[board]] = parts.column(name)
        if np.array_equal(values[name][1:], values[name][:-1], equal_nan=True):
            values[name] = values[name][0]
    return replace(first, **values), rows


def _added_parts(parts: P, shared: int, wiring: list[str], renumbered: Ints) -> list[_Added]:
    columns = [
        renumbered[parts.column(name)[shared:]]
        if name in parts.pins
        else parts.column(name)[shared:]
        for name in wiring
    ]
    keys = list(zip(*(column.tolist() for column in columns), strict=True))
    return [(key, keys[:k].count(key)) for k, key in enumerate(keys)]
