"""The best states of a quadratic energy: by enumeration when it is small, else by annealing."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hopwire.arrays import Bools, Floats, Ints
from hopwire.draws import Draws, Purpose

MAX_ENUMERATED = 2**20
_REPLICAS = 32
_CHUNK = 2**14
_WORK = 3e9
"""Roughly the operations that annealing may spend."""


def every_choice(options: Bools) -> Iterator[Ints] | None:
    """Every way to pick one allowed option in each row, in chunks. None if there are too many."""
    counts = options.sum(axis=1)
    if np.log2(counts).sum() > np.log2(MAX_ENUMERATED):
        return None
    total, allowed = int(counts.prod()), np.argsort(~options, axis=1, kind="stable")
    strides, rows = np.cumprod(counts) // counts, np.arange(len(options))
    chunk = max(1, min(_CHUNK, 2**22 // len(options)))
    chunks = (
        np.arange(start, min(start + chunk, total))[:, None] for start in range(0, total, chunk)
    )
    return (allowed[rows, numbers // strides % counts] for numbers in chunks)


def annealed(links: sparse.csr_array, own: Floats, options: Bools, matching: bool = False) -> Ints:
    """Good picks of one allowed option in each row, with a row for each of several runs.

    A pick costs `own[i, option]`. Two linked rows cost their link more if both pick option 1, or
    with `matching` if both pick the same. Rows with no link between them are drawn together.
    """
    size, count = options.shape
    groups = independent_sets(links)
    parts, own = [links[group] for group in groups], np.where(options, own, np.inf)
    effort = (links.nnz + 20 * size) * _REPLICAS * count + 1e5 * len(groups)
    sweeps = int(np.clip(_WORK / effort, 10, 400))
    scale = np.sqrt(links.power(2).sum(axis=1).mean()) or 1.0
    on = np.zeros((size, _REPLICAS, count))
    for sweep, heat in enumerate([*scale * np.geomspace(1, 0.01, sweeps), 0, 0, 0]):
        chance = Draws(0, sweep).uniform(Purpose.SEARCH, np.arange(on.size)).reshape(on.shape)
        noisy = own[:, None] + heat * np.log(-np.log(chance))
        for group, part in zip(groups, parts, strict=True):
            pull = (part @ on.reshape(size, -1)).reshape(-1, _REPLICAS, count)
            pull[..., 0] *= matching
            on[group] = np.eye(count)[(noisy[group] + pull).argmin(axis=-1)]
    return np.asarray(on.argmax(axis=-1).T)


def independent_sets(links: sparse.csr_array) -> list[Ints]:
    """The classes of a greedy colouring, the most linked rows first."""
    colour = np.full(links.shape[0], -1)
    for row in np.argsort(-np.diff(links.indptr), kind="stable"):
        taken = colour[links.indices[links.indptr[row] : links.indptr[row + 1]]]
        colour[row] = np.bincount(taken[taken >= 0], minlength=colour.max() + 2).argmin()
    return [np.flatnonzero(colour == k) for k in range(colour.max() + 1)]
