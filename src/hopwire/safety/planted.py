"""Cost matrices with one known best assignment, as candidates for an assignment board's tests."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.draws import Draws, Purpose


class _Round(NamedTuple):
    """The costs of as many planted answers as turn every neuron on once, from 0 to 1."""

    leads: tuple[float, ...]
    """By how much the answer's cells are cheaper than the rest, from the tightest test onwards."""
    handicap: float = 0.0
    """What all but one of the other cells in each line cost on top of that. A weak constraint
    then turns that one rival on, where it would otherwise lift many cells a little."""
    level: float = 0.0
    """Where the costs lie in what is left of their range."""
    stripes: float = 0.0
    """What every second row and every second column cost on top. That changes no optimum, unless
    a line can take a neuron from its neighbour, as it can if their summers are bridged."""


_LEADS = (0.03, 0.045, 0.07, 0.1, 0.15, 0.25, 0.4)
_ROUNDS = (
    _Round(_LEADS, level=0.45),
    _Round(_LEADS, handicap=0.7),
    _Round((1.0,)),
    _Round(_LEADS[:-1], stripes=0.3),
    _Round(_LEADS, level=1.0),
    _Round(_LEADS),
    _Round(_LEADS, handicap=0.3, level=0.7),
    _Round(_LEADS[-1:], level=0.6),
    _Round(_LEADS[-3:], handicap=0.3),
)
_LEAD_SCATTER = 0.5
"""Cells trail by up to this share more, so that a fault's wrong answer does not rest on a tie."""


def planted_costs(size: int, draws: Draws) -> Iterator[list[Floats]]:
    """Yield, without end, the costs of one answer from the tightest test to the easiest.

    The costs are from 0 to 1, row by row. In each round of answers, every neuron is on once.
    """
    cells = np.arange(size * size)
    row, column = np.divmod(cells, size)
    for number, (leads, handicap, level, stripes) in enumerate(cycle(_ROUNDS)):
        own = replace(draws, trial=number)
        order = own.shuffled(Purpose.TEST_VECTOR, np.arange(2 * size))
        latin_square = (order[order < size][row] + order[order >= size][column]) % size
        for shift in range(size):
            scatter = own.uniform(Purpose.TEST_VECTOR, (shift + 1) * cells.size + cells)
            trail = (latin_square != shift) * (1 + _LEAD_SCATTER * scatter)
            is_outsider = (latin_square - shift) % size > 1
            on_top = handicap * is_outsider + stripes * ((row + shift) % 2 + (column + shift) % 2)
            shapes = [np.minimum(lead * trail + on_top, 1) for lead in leads]
            yield [shape + level * (1 - shape.max()) for shape in shapes]
