"""What a board's faults do to its answers, and whether the host notices.

The host has only the bits of the comparators, when it samples them. Of a network it has the
volts of the outputs, and those for all the patterns together are one answer.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.campaigns.batches import SolvedBatch
from hopwire.campaigns.safety_settings import Safety
from hopwire.campaigns.survival import is_good_enough
from hopwire.circuits.circuit import Answer, Circuit
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.safety.fixtures import as_bits
from hopwire.safety.tester import Lot, Tester
from hopwire.safety.vectors import Vector


class Reading(IntEnum):
    """What the bits of one answer are."""

    CORRECT = 0
    INVALID = 1
    WRONG = 2
    """They are valid, but too poor an answer, or the board is not at rest."""
    UNSOLVED = 3


class Readings(NamedTuple):
    """Each array has a row for each board, and a column for each problem."""

    kind: Ints
    settled: Bools


class Outcomes(NamedTuple):
    """What becomes of each board of a lot. The counts are of answers that are correct when new."""

    readings: Readings
    invalid: Ints
    wrong: Ints
    fails_tests: Bools
    is_detected: Bools
    """It spoils an answer, and a monitor notices in time."""
    is_undetected: Bools
    """It spoils an answer that nothing notices, or the solver's failure leaves that open."""
    is_unsolved: Bools

    @property
    def is_silent(self) -> Bools:
        """Whether it neither spoils an answer nor shows in a test."""
        return ~(self.is_detected | self.is_undetected | self.fails_tests)


class MonitoredBoard:
    """A design's board under its monitors, with the `vectors` of any self-test."""

    def __init__(self, tester: Tester, safety: Safety, vectors: Sequence[Vector]) -> None:
        self.tester, self.safety, self.vectors = tester, safety, vectors

    def outcomes(self, lot: Lot) -> Outcomes:
        """Run the design's problems and the tests on some boards."""
        readings = self.readings(lot)
        spoiled = readings.kind.copy()
        for problem, circuit in enumerate(self.tester.workload):
            lost = np.flatnonzero(spoiled[:, problem] != Reading.CORRECT)
            when_new, _ = read_answers(self.tester, lot[lost].without_faults(), circuit)
            is_bad_when_new = np.isin(when_new, (Reading.INVALID, Reading.WRONG))
            spoiled[lost[is_bad_when_new], problem] = Reading.CORRECT
        invalid, wrong, unsolved = (
            np.count_nonzero(spoiled == kind, axis=1)
            for kind in (Reading.INVALID, Reading.WRONG, Reading.UNSOLVED)
        )

        fails_tests, untested = self.tester.detects(lot, self.vectors)
        unnoticed = wrong if "validity" in self.safety.monitors else wrong + invalid
        is_caught = fails_tests & self.safety.tests_in_time
        is_undetected = (unnoticed + unsolved > 0) & ~is_caught
        return Outcomes(
            readings=readings,
            invalid=invalid,
            wrong=wrong,
            fails_tests=fails_tests,
            is_detected=(invalid + wrong + unsolved > 0) & ~is_undetected,
            is_undetected=is_undetected,
            is_unsolved=is_undetected & ((unnoticed == 0) | untested),
        )

    def readings(self, lot: Lot) -> Readings:
        """Give each of the design's problems to some boards."""
        columns = [read_answers(self.tester, lot, circuit) for circuit in self.tester.workload]
        kind, settled = map(np.column_stack, zip(*columns, strict=True))
        return Readings(kind, settled)


def sampled_answers(batch: SolvedBatch, settings: Simulation) -> list[Answer]:
    """Return what the host makes of each board's bits, whether or not the board is at rest."""
    outputs = batch.boards.read(batch.endings.readings)
    if not isinstance(batch.boards, NetworkCircuit):
        outputs = as_bits(outputs)
    return batch.boards.answers(outputs, settings)


def read_answers(tester: Tester, lot: Lot, circuit: Circuit) -> tuple[Ints, Bools]:
    """Return the `Reading` of each board for one problem, and whether it came to rest."""
    campaign, settings = tester.study.campaign, tester.study.simulation

    def judged(batch: SolvedBatch) -> Floats:
        kinds = []
        for answer in sampled_answers(batch, settings):
            if not answer.valid:
                kinds.append(Reading.INVALID)
            elif is_good_enough(answer.quality, answer.gap, campaign.min_quality, campaign.max_gap):
                kinds.append(Reading.CORRECT)
            else:
                kinds.append(Reading.WRONG)
        return np.array(kinds, float)[:, None]

    found, settled = tester.run(lot, circuit, 1, judged)
    kind = np.nan_to_num(found[:, 0], nan=Reading.UNSOLVED).astype(int)
    # A board that is still moving was right only by chance.
    return np.where((kind == Reading.CORRECT) & ~settled, Reading.WRONG, kind), settled
