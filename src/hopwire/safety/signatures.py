"""What each single fault makes of a set of tests, simulated only when it is asked for."""

from dataclasses import replace

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.campaigns.batches import SolvedBatch
from hopwire.faults.packages import PinShort
from hopwire.safety.tester import Tester
from hopwire.safety.vectors import VectorSet

_EXACT = -1
"""The number of the board whose parts have no errors, at the nominal corner."""
_DRAWN_BOARDS = 5
_DECIDING_OFFSET = 3e-3
"""An op-amp whose inputs are shorted goes to the rail that its offset points to, so each short
between pins is tried with this many volts on the op-amps, of either sign."""


class Signatures:
    """Remembers every run, so that each further board is diagnosed with fewer of them.

    A *case* is a fault with an offset on the op-amps. What it gives for a vector is a *span*: a row
    of the least and one of the most of each reading, or NaN if the run is unsolved.
    """

    def __init__(self, tester: Tester, tests: VectorSet) -> None:
        self._tester, self._hurried, self._tests = tester, tester.hurried(), tests
        universe = tester.universe
        shorts = np.flatnonzero(universe.is_of_kind(PinShort))
        self.entry: Ints = np.append(np.arange(len(universe)), shorts)
        """The fault of each case, as an entry of the universe."""
        self.fit: Floats = (universe.fit / np.bincount(self.entry))[self.entry]
        """The rate of each case."""
        self._offset = np.zeros(len(self.entry))
        self._offset[shorts], self._offset[len(universe) :] = _DECIDING_OFFSET, -_DECIDING_OFFSET
        self._known: dict[tuple[int, int, bool], dict[int, Floats]] = {}
        """For a vector, a board and whether slow runs were waited for, the span of each case."""

    def quick(self, index: int, cases: Ints) -> Floats:
        """Return the spans of exact boards for one vector, but leave slow runs unsolved."""
        return self._runs(index, cases, _EXACT, waits=False)

    def exact(self, index: int, cases: Ints) -> Floats:
        """Return the spans of exact boards for one vector, however long they take."""
        spans = self.quick(index, cases)
        is_slow = is_unsolved(spans)
        spans[is_slow] = self._runs(index, cases[is_slow], _EXACT, waits=True)
        return spans

    def on_several_boards(self, index: int, cases: Ints) -> Floats:
        """Return the spans of the exact board and of some drawn ones, by case and board.

        The exact board stands in for those that are slow.
        """
        spans = np.repeat(self.exact(index, cases)[:, None], 1 + _DRAWN_BOARDS, axis=1)
        places = np.flatnonzero(~is_unsolved(self.quick(index, cases)))
        for board in range(_DRAWN_BOARDS):
            drawn = self._runs(index, cases[places], board, waits=False)
            is_solved = ~is_unsolved(drawn)
            spans[places[is_solved], 1 + board] = drawn[is_solved]
        return spans

    def _runs(self, index: int, cases: Ints, board: int, *, waits: bool) -> Floats:
        tester, width = self._tester if waits else self._hurried, len(self._tests.outputs)
        known = self._known.setdefault((index, board, waits), {})
        new = np.array([case for case in cases.tolist() if case not in known], int)

        def read(batch: SolvedBatch) -> Floats:
            return np.hstack(tester.fixture.span(batch.boards, batch.endings))

        for offset in np.unique(self._offset[new]).tolist():
            alike = new[self._offset[new] == offset]
            lot = tester.lot(np.full(len(alike), max(board, 0)), self.entry[alike])
            if board == _EXACT:
                lot = replace(lot, spread=0, offset=offset)
            circuit = tester.fixture.applying(self._tests.vectors[index].applied)
            found, _ = tester.run(lot, circuit, 2 * width, read)
            known.update(zip(alike.tolist(), found.astype(np.float32), strict=True))
        return np.array([known[case] for case in cases.tolist()], float).reshape(-1, 2, width)


def is_unsolved(spans: Floats) -> Bools:
    """Tell which of some spans are of runs that are unsolved."""
    return np.asarray(np.isnan(spans[:, 0, 0]))
