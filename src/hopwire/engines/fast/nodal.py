"""A circuit as nodal equations, with the sparse pattern and the order in which to factor them.

The unknowns are the nodes, then the inner node of each amplifier. The equations are exact. Their
Jacobian leaves out how a light load moves an output, which keeps its factors sparse and costs
Newton's method nothing but speed.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.models import OpAmp, Sigmoid, Transfer
from hopwire.circuits.parts import GROUND
from hopwire.engines.fast.kernel import Indices, floats, indices
from hopwire.engines.fast.transfer import numbers_of

OPAMP, SIGMOID, TRANSFER, LINEAR = range(4)

_KINDS = {OpAmp: OPAMP, Sigmoid: SIGMOID, Transfer: TRANSFER}
_LIGHT_LOAD = 0.01
"""A resistor's conductance, as a share of an output's own."""


class Factors(NamedTuple):
    """The pattern of L + U by columns, each sorted by row. Unknown k is number `order[k]` in it."""

    order: Indices
    first: Indices
    diagonal: Indices
    rows: Indices
    sweep: Indices
    """The slot, row and column of each entry of L from the left, then of U from the right."""


class Equations(NamedTuple):
    """Each part's nodes, and the `slots` of `Factors.rows` where its derivatives go.

    The resistors, switches and capacitors are in that order in `a`, `b` and `branch_slots`, which
    are for aa, ab, ba and bb. What is left out goes to one spare slot at the end.
    """

    nodes: int
    a: Indices
    b: Indices
    branch_slots: Indices
    control: Indices
    """The source that works each switch."""
    source: Indices
    on: Floats
    off: Floats
    kind: Indices
    pins: Indices
    """Of each amplifier: plus, minus, high, low, out and inner."""
    model: Floats
    amplifier_slots: Indices
    """For its drive by plus and by minus, inner by inner, out by inner, and out by out."""
    factors: Factors


def heavy_loads(circuit: Circuit) -> Bools:
    """Which resistors can move a real amplifier's output, with a row for each board."""
    ohms = circuit.opamp.output_resistance if circuit.opamp else 0.0
    resistors = circuit.resistors
    driven = np.isin(resistors.a, circuit.amplifiers.out) | np.isin(
        resistors.b, circuit.amplifiers.out
    )
    return np.atleast_2d(driven & (resistors.value * _LIGHT_LOAD < ohms))


def equations(circuit: Circuit, heavy: Bools) -> Equations:
    """For boards on which just the `heavy` resistors load their outputs."""
    parts, sources, nodes = circuit.amplifiers, circuit.sources, len(circuit.nodes)
    kind = np.array([_KINDS.get(type(model), LINEAR) for model in circuit.models])[parts.model]
    inner = nodes + np.arange(len(parts))
    tables = circuit.resistors, circuit.switches, circuit.capacitors
    a, b = (np.concatenate([getattr(t, end) for t in tables]) for end in "ab")
    light = np.append(~heavy, np.zeros(len(a) - len(heavy), bool))
    driven, drive = np.isin(np.arange(nodes), parts.out), np.where(kind == OPAMP, inner, parts.out)
    rows = [a, np.where(light & driven[a], GROUND, a), np.where(light & driven[b], GROUND, b), b]
    stamps = [
        (np.stack(rows, axis=1), np.stack([a, b, a, b], axis=1)),
        (
            np.stack([drive, drive, inner, parts.out, parts.out], axis=1),
            np.stack(
                [parts.plus, parts.minus, inner, np.where(kind == OPAMP, inner, GROUND), parts.out],
                axis=1,
            ),
        ),
    ]
    factors, slots = _factored(stamps, ~np.isin(np.arange(inner[-1] + 1), [GROUND, *sources.node]))
    by_node = np.argsort(sources.node)
    return Equations(
        nodes,
        indices(a),
        indices(b),
        slots[0],
        indices(by_node[np.searchsorted(sources.node[by_node], circuit.switches.control)]),
        indices(sources.node),
        floats(sources.on),
        floats(sources.off),
        indices(kind),
        indices(
            np.stack([parts.plus, parts.minus, parts.high, parts.low, parts.out, inner], axis=1)
        ),
        floats(np.array([numbers_of(model) for model in circuit.models])[parts.model]),
        slots[1],
        factors,
    )


def _factored(stamps: list[tuple[Ints, Ints]], free: Bools) -> tuple[Factors, list[Indices]]:
    """SuperLU finds the order and the fill, on a matrix in which nothing can cancel."""
    size = len(free)
    rows, columns = (np.concatenate([stamp[side].ravel() for stamp in stamps]) for side in (0, 1))
    kept = free[rows] & free[columns] & (rows != columns)
    links = sparse.csc_array((np.ones(kept.sum()), (rows[kept], columns[kept])), shape=(size, size))
    matrix = sparse.diags_array(1.01 * links.sum(axis=0) + 0.01) - links
    lu = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    pattern = sparse.csc_array(abs(lu.L) + abs(lu.U))
    pattern.sort_indices()
    order = lu.perm_c.astype(np.int64)
    keys = np.repeat(np.arange(size), np.diff(pattern.indptr)) * size + pattern.indices
    slots = [
        indices(
            np.where(
                free[r] & free[c], np.searchsorted(keys, order[c] * size + order[r]), len(keys)
            )
        )
        for r, c in stamps
    ]
    diagonal = np.searchsorted(keys, np.arange(size) * (size + 1))
    entries = np.column_stack([np.arange(len(keys)), *np.divmod(keys, size)[::-1]])
    sweep = np.vstack(
        [entries[entries[:, 1] > entries[:, 2]], entries[entries[:, 1] < entries[:, 2]][::-1]]
    )
    return Factors(*map(indices, (order, pattern.indptr, diagonal, pattern.indices, sweep))), slots
