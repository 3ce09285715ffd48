"""How a host moves its problems off a fault: which lines it tries first, and how it makes sure.

All of it is within a microcontroller's reach. It needs only the bits of the self-test, and a few
problems whose answers it knows.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import combinations, islice, permutations, product
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.campaigns.batches import SolvedBatch
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.host import as_programmable
from hopwire.draws import Draws, Purpose
from hopwire.faults.universe import Universe
from hopwire.problems.assignment import Assignment
from hopwire.safety.monitors import sampled_answers
from hopwire.safety.tester import Lot, Tester
from hopwire.safety.vectors import Vector

_ROUNDS = 2
"""The problems that confirm a remap turn each of its neurons on this many times."""
_LEAST_LEAD = 0.1
"""In those problems every other cell costs more than the answer's, by from this up to 1."""
_FIRST_DRAW = 10**6
"""Their draws are numbered from here, so that they have nothing in common with the self-test."""


class Search(NamedTuple):
    """What the host found for each board of a lot."""

    boards: Lot
    """The boards, each with the last remap that was tried on it."""
    fails_tests: Bools
    is_confirmed: Bools
    tries: Ints

    @property
    def is_in_service(self) -> Bools:
        """Whether it passes the self-test, or else has a remap that is confirmed."""
        return ~self.fails_tests | self.is_confirmed


class Host:
    """The host of a board with spares."""

    def __init__(self, tester: Tester, vectors: Sequence[Vector]) -> None:
        self.tester, self.tests = tester, tester.fixture.vector_set(vectors)
        self._board = as_programmable(tester.circuit)

    def with_universe(self, universe: Universe) -> "Host":
        """Return the host of lots that name their faults by the entries of another universe."""
        host = copy(self)
        host.tester = self.tester.with_universe(universe)
        return host

    def attend(self, lot: Lot) -> Search:
        """Test each board, and seek a remap for those that fail."""
        spares = self._board.hardware.spares
        fails_tests = np.logical_or(*self.tester.detects(lot, self.tests.vectors))
        remaps = np.zeros((len(lot), spares, 2), int)
        remaps[:] = self._board.capacity + 1 + np.arange(spares)[:, None]
        is_confirmed, tries = np.zeros(len(lot), bool), np.zeros(len(lot), int)
        left = np.flatnonzero(fails_tests)
        readings = self.tester.hurried().readings(lot[left], self.tests.vectors)
        untried = np.array([self._in_order_of_suspicion(own) for own in readings], int)
        while untried.size:
            remaps[left] = untried[:, 0]
            tries[left] += 1
            passes = self._confirms(replace(lot, remaps=remaps)[left])
            is_confirmed[left] = passes
            left, untried = left[~passes], untried[~passes, 1:]
        return Search(replace(lot, remaps=remaps), fails_tests, is_confirmed, tries)

    def _in_order_of_suspicion(self, readings: Floats) -> list[Ints]:
        """Return as many remaps as the board has neurons, which with one spare is all of them.

        A wrong answer has wrong bits in several lines, but those of the fault are in all of them.
        The counts stand in for the bits if only they are wrong.
        A neuron that is never on comes last as a pair, since its lines would compete with the rest.
        """
        size, spares = self._board.problem.shape[0], self._board.hardware.spares
        of_bits, of_counts = np.hsplit(self.tests.outside(readings), [self.tests.bits])
        wrong_bits = (of_bits if of_bits.any() else of_counts).reshape(-1, size, size).sum(axis=0)
        is_dead = ~(readings[:, : self.tests.bits] == 1).reshape(-1, size, size).any(axis=0)
        of_rows, of_columns = ((wrong_bits**2).sum(axis=axis) for axis in (1, 0))
        rows, columns = (
            islice(combinations(np.argsort(-suspicion, kind="stable"), spares), size)
            for suspicion in (of_rows, of_columns)
        )
        pairings = [
            np.column_stack([some_rows, order])
            for some_rows, some_columns in product(rows, columns)
            for order in permutations(some_columns)
        ]

        def rank(pairs: Ints) -> tuple[int, int]:
            row, column = pairs.T
            return is_dead[row, column].sum(), -(of_rows[row] + of_columns[column]).sum()

        return [pairs + 1 for pairs in sorted(pairings, key=rank)[: size * size]]

    def _confirms(self, lot: Lot) -> Bools:
        """Tell which boards give the known answer to every problem, under their remaps."""
        settings = self.tester.study.simulation

        def is_optimal(batch: SolvedBatch) -> Floats:
            answers = sampled_answers(batch, settings)
            return np.array([[answer.valid and answer.gap == 0] for answer in answers], float)

        passes = np.ones(len(lot), bool)
        for circuit in self._known_problems:
            left = np.flatnonzero(passes)
            found, settled = self.tester.hurried().run(lot[left], circuit, 1, is_optimal)
            passes[left] = (found[:, 0] == 1) & settled
        return passes

    @cached_property
    def _known_problems(self) -> list[Circuit]:
        seed, size = self.tester.study.campaign.seed, self._board.capacity
        return [self._board.with_problem(problem) for problem in _planted(size, seed)]


def _planted(size: int, seed: int) -> Iterator[Assignment]:
    """Yield problems with one clear answer each. In each round, every cell is in one answer."""
    cells = np.arange(size * size)
    for number in range(_ROUNDS):
        draws = Draws(seed, _FIRST_DRAW + number)
        columns = draws.shuffled(Purpose.TEST_VECTOR, np.arange(size))
        latin_square = (np.arange(size)[:, None] + columns) % size
        for shift in range(size):
            chance = draws.uniform(Purpose.TEST_VECTOR, (shift + 1) * cells.size + cells)
            lead = _LEAST_LEAD + (1 - _LEAST_LEAD) * chance.reshape(size, size)
            yield Assignment(1 + lead * (latin_square != shift))
