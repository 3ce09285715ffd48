"""Find the best states of a quadratic energy: by enumeration if it is small, else by annealing.

Both take `options`, which has a row for each variable and says which values it may have. Both
give *choices*: arrays with a row for each candidate, which holds the value of each variable.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hopwire.arrays import Bools, Floats, Ints
from hopwire.draws import Draws, Purpose

MAX_ENUMERATED = 2**20
"""The most candidates that are enumerated. This is every state of 20 binary variables."""

# These bound the memory that one chunk of an enumeration takes.
_CANDIDATES_PER_CHUNK = 2**14
_VALUES_PER_CHUNK = 2**22

# Effort is counted in operations, never in seconds, so every machine finds the same reference.
_ANNEALING_OPERATIONS = 3e9
_OPERATIONS_PER_DRAW = 20
_OPERATIONS_PER_GROUP = 1e5
_LEAST_SWEEPS = 10
_MOST_SWEEPS = 400

_RUNS = 32
"""The number of independent annealing runs, which are made side by side."""

_FINAL_TEMPERATURE = 0.01
"""Cooling ends at this share of the first temperature."""

_GREEDY_SWEEPS = 3
"""The number of sweeps at a temperature of 0 that follow the cooling."""


def every_choice(options: Bools) -> Iterator[Ints] | None:
    """Return every allowed choice, in chunks, or None if there are more than `MAX_ENUMERATED`."""
    counts = options.sum(axis=1)
    if np.log2(counts).sum() > np.log2(MAX_ENUMERATED):
        return None
    return _chunks_of_choices(options)


def _chunks_of_choices(options: Bools) -> Iterator[Ints]:
    """Count through the choices, as numbers whose digits each have their own base."""
    bases = options.sum(axis=1)
    place_values = np.cumprod(bases) // bases
    total = int(bases.prod())
    variables = np.arange(len(options))
    allowed_values = np.argsort(~options, axis=1, kind="stable")
    chunk_size = max(1, min(_CANDIDATES_PER_CHUNK, _VALUES_PER_CHUNK // len(options)))
    for start in range(0, total, chunk_size):
        numbers = np.arange(start, min(start + chunk_size, total))
        digits = numbers[:, None] // place_values % bases
        yield allowed_values[variables, digits]


def annealed(
    links: sparse.csr_array, value_costs: Floats, options: Bools, *, matching: bool = False
) -> Ints:
    """Return a choice of low cost from each of several runs of simulated annealing.

    Args:
        links: A symmetric matrix of what two variables cost if both have the value 1.
        value_costs: What each value of each variable costs by itself.
        options: Whether each variable may have each value.
        matching: Whether a link costs whenever its two variables have the same value.
    """
    variables, values = options.shape
    value_costs = np.where(options, value_costs, np.inf)
    # Variables with no link between them can be updated at the same time.
    groups = independent_sets(links)
    links_of_groups = [links[group] for group in groups]

    one_hot = np.zeros((variables, _RUNS, values))
    for sweep, temperature in enumerate(_temperatures(links, values, len(groups))):
        uniform = Draws(trial=sweep).uniform(Purpose.SEARCH, np.arange(one_hot.size))
        # Taking the least cost under Gumbel noise samples from the Boltzmann distribution.
        noise = np.log(-np.log(uniform.reshape(one_hot.shape)))
        noisy_costs = value_costs[:, None] + temperature * noise
        for group, group_links in zip(groups, links_of_groups, strict=True):
            link_costs = (group_links @ one_hot.reshape(variables, -1)).reshape(-1, _RUNS, values)
            if not matching:
                link_costs[..., 0] = 0
            one_hot[group] = np.eye(values)[(noisy_costs[group] + link_costs).argmin(axis=-1)]
    return np.asarray(one_hot.argmax(axis=-1).T)


def _temperatures(links: sparse.csr_array, values: int, groups: int) -> list[float]:
    """Return the temperature of each sweep, for as many sweeps as the effort allows."""
    per_value = links.nnz + _OPERATIONS_PER_DRAW * links.shape[0]
    per_sweep = per_value * _RUNS * values + _OPERATIONS_PER_GROUP * groups
    sweeps = int(np.clip(_ANNEALING_OPERATIONS / per_sweep, _LEAST_SWEEPS, _MOST_SWEEPS))
    first = np.sqrt(links.power(2).sum(axis=1).mean()) or 1.0
    cooling = first * np.geomspace(1, _FINAL_TEMPERATURE, sweeps)
    return list(cooling) + [0.0] * _GREEDY_SWEEPS


def independent_sets(links: sparse.csr_array) -> list[Ints]:
    """Colour the graph greedily, most linked nodes first, and return the nodes of each colour."""
    # networkx has this, but it keeps a dictionary for each edge, and there may be ten million.
    colours = np.full(links.shape[0], -1)
    degrees = np.diff(links.indptr)
    for node in np.argsort(-degrees, kind="stable"):
        neighbours = links.indices[links.indptr[node] : links.indptr[node + 1]]
        taken = colours[neighbours]
        # One more colour than is in use is counted, so some colour always has a count of 0.
        uses = np.bincount(taken[taken >= 0], minlength=colours.max() + 2)
        colours[node] = uses.argmin()
    return [np.flatnonzero(colours == colour) for colour in range(colours.max() + 1)]
