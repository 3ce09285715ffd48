"""Which node of a user's netlist stands for which of a compiled circuit, whatever their names.

A node is known by its *traits*: the kinds and the values of its parts, and the nodes at their far
ends that are paired already. The most alike are paired first, so a node with a mistake on it waits
until its neighbours can vouch for it.
"""

import numpy as np
from scipy import sparse

from hopwire.arrays import Floats, Ints
from hopwire.circuits.imported.stages import NONE
from hopwire.devices.parts import GROUND
from hopwire.devices.resistor import Resistors
from hopwire.netlist.netlist import Netlist

_LEAST_LIKENESS = 0.1
"""Two nodes that share less than this part of their traits have nothing to do with each other."""
_STEPS_PER_DECADE = 1000
"""Values are told apart in steps of 0.23%."""
_RANGE = 1 << 16
"""More than there are nodes or steps, so that a trait can be packed into one number."""
_FURTHEST = 12
"""Nodes that tie are told apart by what lies within this many parts of them."""
_MIXER = 0x2545F4914F6CDD1D
"""A large odd number, whose products overflow and so spread a value over all 64 bits."""


def paired_nodes(own: Netlist, compiled: Netlist, known: dict[int, int]) -> Ints:
    """Return the compiled node that each of `own` stands for, or `NONE`, from some `known` ones."""
    partner = np.full(len(own.nodes), NONE)
    partner[[GROUND, *known]] = [GROUND, *known.values()]
    own_links, compiled_links = _links(own), _links(compiled)
    while True:
        every = np.arange(len(compiled.nodes))
        taken = np.where(np.isin(every, partner), every, NONE)
        left, others = np.flatnonzero(partner == NONE), np.flatnonzero(taken == NONE)
        likeness = _likeness(_traits(own_links, partner), _traits(compiled_links, taken))
        likeness = likeness[left][:, others].toarray()
        if likeness.max(initial=0) < _LEAST_LIKENESS:
            return partner
        rows, columns = _unrivalled_pairs(likeness)
        if not rows.size:
            rows, columns = np.nonzero(likeness == likeness.max())
            tied = left[rows], others[columns]
            surroundings = _surroundings(own_links, partner), _surroundings(compiled_links, taken)
            depth = (surroundings[0][:, tied[0]] == surroundings[1][:, tied[1]]).sum(axis=0)
            # What still ties is a copy of a stage. Names tell those apart, or else any one will do.
            is_named = np.array(own.nodes)[tied[0]] == np.array(compiled.nodes)[tied[1]]
            chosen = np.flatnonzero(is_named & (depth == depth.max()))
            chosen = chosen if chosen.size else depth.argmax(keepdims=True)
            rows, columns = rows[chosen], columns[chosen]
        partner[left[rows]] = others[columns]


def value_steps(resistors: Resistors) -> Ints:
    """Return a whole number for each resistor, which is the same for those of one value."""
    return np.asarray(np.round(_STEPS_PER_DECADE * np.log10(resistors.value)) % _RANGE, int)


def _links(netlist: Netlist) -> Ints:
    """Return four rows: a node, one that a part joins it to, the kind of link, and its value."""
    resistors, diodes = netlist.resistors, netlist.diodes
    amplifiers, sources = netlist.amplifiers, netlist.sources
    steps = value_steps(resistors)
    kinds = [
        (
            np.append(resistors.a, resistors.b),
            np.append(resistors.b, resistors.a),
            np.tile(steps, 2),
        )
    ]
    directed = [(diodes.anode, diodes.cathode), (sources.node, sources.supply)]
    directed += [
        (amplifiers.out, amplifiers.column(pin)) for pin in ("plus", "minus", "high", "low")
    ]
    for one, other in directed:
        kinds += [(one, other, np.zeros_like(one)), (other, one, np.zeros_like(one))]
    return np.hstack(
        [
            (near, far, np.full(len(near), kind), step)
            for kind, (near, far, step) in enumerate(kinds)
        ]
    )


def _traits(links: Ints, partner: Ints) -> tuple[Ints, Ints, int]:
    """Return the node and the number of each trait of the unpaired nodes, and a count of nodes."""
    node, far, kind, step = links[:, partner[links[0]] == NONE]

    def packed(neighbour: Ints | int, value: Ints | int) -> Ints:
        return np.asarray((kind * _RANGE + neighbour + 1) * _RANGE + value)

    traits = packed(NONE, step), packed(partner[far], 0), packed(partner[far], step)
    return np.tile(node, len(traits)), np.concatenate(traits), len(partner)


def _likeness(*sides: tuple[Ints, Ints, int]) -> sparse.csr_array:
    """Return the share of their traits that each two nodes have in common (Jaccard's index)."""
    distinct = np.unique(np.concatenate([traits for _, traits, _ in sides]))
    own, other = (
        sparse.csr_array(
            (np.ones(len(nodes)), (nodes, np.searchsorted(distinct, traits))),
            shape=(count, len(distinct)),
        ).sign()
        for nodes, traits, count in sides
    )
    common = (own @ other.T).tocoo()
    common.data /= own.sum(axis=1)[common.row] + other.sum(axis=1)[common.col] - common.data
    return common.tocsr()


def _unrivalled_pairs(likeness: Floats) -> tuple[Ints, ...]:
    """Return the most alike of the pairs in which each node is the other's only best match."""
    is_best_of_row = likeness == likeness.max(axis=1, keepdims=True)
    is_best_of_column = likeness == likeness.max(axis=0)
    found = is_best_of_row & (is_best_of_row.sum(axis=1, keepdims=True) == 1)
    found &= is_best_of_column & (is_best_of_column.sum(axis=0) == 1)
    return np.nonzero(found & (likeness == likeness[found].max(initial=_LEAST_LIKENESS)))


def _surroundings(links: Ints, partner: Ints) -> Ints:
    """Return a row for each distance, with a digest of all that is so near each node.

    This is the colour refinement of Weisfeiler and Leman. It does not look past a paired node.
    """
    node, far, kind, step = links[:, partner[links[0]] == NONE]
    digests = [partner]
    for _ in range(_FURTHEST):
        mixed = ((kind * _RANGE + step) * _RANGE + digests[-1][far]) * _MIXER
        digest = partner.copy()
        np.add.at(digest, node, (mixed ^ (mixed >> 32)) * _MIXER)
        digests.append(digest)
    return np.array(digests)
