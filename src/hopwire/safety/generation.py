"""Make a design's tests, and measure what they detect and how often they raise a false alarm."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.campaigns.batches import SolvedBatch
from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.draws import Draws, Purpose
from hopwire.engines.solve import Engine
from hopwire.errors import InputError
from hopwire.safety.selection import for_detection, for_diagnosis
from hopwire.safety.tester import Lot, Tester
from hopwire.safety.vectors import Vector, VectorSet

_QUICK_LOOK = 24
"""Most inputs that make too tight a test of bits are rejected on this many healthy boards."""
_POOL_PER_VECTOR, _LEAST_POOL = 2, 16
"""The choice is among this many valid vectors for each that is wanted, and in all."""
_TRIES_PER_VALID_VECTOR = 4
_DIAGNOSED_FAULTS = 600
"""Vectors for diagnosis are chosen on a sample of about this many harmful faults."""
_STEPS = 4


class Escape(NamedTuple):
    """A harmful fault that passes every test."""

    part: str
    """The designator of its part."""
    fault: str
    """Its name, as `parse_fault` reads it."""
    block: str
    """The stage of the circuit that the part is in."""
    fit: float
    """Its failures in 10⁹ hours."""
    reason: str
    """Why the tests miss it."""


@dataclass(frozen=True, kw_only=True)
class GeneratedTests:
    """A design's tests, with what they achieve. Rates are in FIT."""

    tests: VectorSet
    """The vectors, with their limits."""
    for_detection: int
    """How many of the first vectors were chosen to detect faults. The rest are for diagnosis."""
    faults: int
    """How many single faults were simulated."""
    total_fit: float
    """The rate of all the board's faults."""
    harmful_fit: float
    """The rate of those that spoil the board's answers."""
    detected_fit: float
    """The rate of the harmful faults that fail a test."""
    unsolved_fit: float
    """The rate of the faults that a solver's failure left unjudged. The last two leave it out."""
    escapes: tuple[Escape, ...]
    """The harmful faults that pass, with the highest rate first."""
    healthy_boards: int
    """How many fresh healthy boards were tested, over all the corners."""
    false_alarms: int
    """How many of them failed."""

    @property
    def coverage(self) -> float | None:
        """The share of the harmful rate that is detected, or None if no fault does harm."""
        return min(self.detected_fit / self.harmful_fit, 1.0) if self.harmful_fit else None


def generate_tests(
    study: Study,
    *,
    max_vectors: int = 24,
    sample: int | None = None,
    boards: int = 1000,
    polling: bool = True,
    engine: Engine = "fast",
    progress: Callable[[int, int], None] | None = None,
) -> GeneratedTests:
    """Choose the tests that detect the most harmful failure rate, and that healthy boards pass.

    Each single fault is put on a board of its own, drawn with the campaign's tolerances, at one
    of the corners. It is harmful if that board then fails the campaign's criteria.

    Args:
        study: The design of one board.
        max_vectors: The most vectors to choose.
        sample: Simulate about this many faults, drawn by their rates, and not every one.
        boards: How many fresh healthy boards to count false alarms on.
        polling: Whether the host of a board with run-time inputs reads the comparators many times
            in each test. If not, it reads them once, at rest, which detects and tells less.
        engine: The solver. It takes thousands of runs, so use ngspice only with a small `sample`.
        progress: Is called with the number of steps that are done, and the number in all.

    Raises:
        InputError: The design is of several boards, or its healthy boards agree on no vector.

    Example:
        >>> made = hw.generate_tests(study, sample=50, boards=50)
        >>> made.tests
        <VectorSet: 1 vectors, 18 outputs>
    """
    for name, number in {"max_vectors": max_vectors, "sample": sample, "boards": boards}.items():
        if number is not None and number < 1:
            raise InputError(f"{name}: is {number}; give 1 or more")
    tester, draws = Tester(study, engine, polling=polling), Draws(study.campaign.seed)
    report = progress or (lambda done, total: None)
    vectors, for_detecting, unused = _choice(tester, max_vectors, sample)
    report(1, _STEPS)

    # The figures come from other boards, and another sample, than those the choice was made on.
    entries, fit = sampled_by_rate(tester.universe.fit, sample, replace(draws, trial=1))
    first_fresh = tester.fixture.limit_boards + len(tester.universe)
    lot = tester.lot(first_fresh + entries, entries)
    harm = tester.harms(lot)
    harmful, harmful_fit = lot[harm.found], fit[harm.found]
    report(2, _STEPS)
    detected, is_open = tester.detects(harmful, vectors)
    escapes = _escapes(tester, harmful[~detected & ~is_open], vectors, unused)
    report(3, _STEPS)
    alarms = tester.detects(tester.lot(first_fresh + np.arange(boards)), vectors)
    return GeneratedTests(
        tests=tester.fixture.vector_set(vectors),
        for_detection=for_detecting,
        faults=len(lot),
        total_fit=float(tester.universe.fit.sum()),
        harmful_fit=float(harmful_fit[~is_open].sum()),
        detected_fit=float(harmful_fit[detected].sum()),
        unsolved_fit=float(fit[harm.unsolved].sum() + harmful_fit[is_open].sum()),
        escapes=tuple(sorted(escapes, key=lambda escape: -escape.fit)),
        healthy_boards=boards - int(alarms.unsolved.sum()),
        false_alarms=int(alarms.found.sum()),
    )


def choose_tests(tester: Tester, max_vectors: int, sample: int | None) -> VectorSet:
    """Return the tests that `generate_tests` gives, without measuring what they achieve."""
    vectors, _, _ = _choice(tester, max_vectors, sample)
    return tester.fixture.vector_set(vectors)


def _choice(
    tester: Tester, max_vectors: int, sample: int | None
) -> tuple[list[Vector], int, list[Vector]]:
    """Return the chosen vectors, how many of them are for detection, and the valid ones left."""
    draws = Draws(tester.study.campaign.seed)
    wanted = max(_POOL_PER_VECTOR * max_vectors, _LEAST_POOL)
    pool = list(islice(_valid_vectors(tester, draws, _TRIES_PER_VALID_VECTOR * wanted), wanted))
    if not pool:
        raise InputError(
            "healthy boards agree on no test vector; "
            "run `hopwire check`, and tighten campaign.tolerance"
        )
    chosen, added = _best_of_pool(tester, pool, sample, max_vectors)
    vectors = [pool[k]._replace(name=str(n)) for n, k in enumerate([*chosen, *added], start=1)]
    unused = [vector for k, vector in enumerate(pool) if k not in (*chosen, *added)]
    return vectors, len(chosen), unused


def sampled_by_rate(fit: Floats, count: int | None, draws: Draws) -> tuple[Ints, Floats]:
    """Return at most `count` places among some rates, and the rate that each stands for.

    Each rate gets a stretch of a line, in random order, and evenly spaced marks pick among them.
    """
    if count is None or count >= len(fit):
        return np.arange(len(fit)), fit
    order, step = draws.shuffled(Purpose.FAULT_SITE, np.arange(len(fit))), fit.sum() / count
    marks = step * (np.arange(count) + draws.uniform(Purpose.FAULT_MODE, [0]))
    picked = order[np.searchsorted(fit[order].cumsum(), marks).clip(max=len(fit) - 1)]
    places, times = np.unique(picked, return_counts=True)
    return places, step * times


def _valid_vectors(tester: Tester, draws: Draws, tries: int) -> Iterator[Vector]:
    """Yield the tightest form of each candidate that all the healthy boards pass."""
    fixture = tester.fixture
    lot = tester.lot(np.arange(fixture.limit_boards), spread=fixture.guard_band)
    few = lot[np.arange(_QUICK_LOOK)]

    def settling_time(circuit: Circuit) -> float:
        times, _ = tester.run(few, circuit, 1, lambda batch: batch.endings.settling_time[:, None])
        return float(times.max())

    def levels(circuit: Circuit) -> Floats:
        def read(batch: SolvedBatch) -> Floats:
            return batch.boards.read(batch.endings.readings).reshape(1, -1)

        exact = tester.lot(np.zeros(1, int), spread=0)
        return tester.run(exact, circuit, len(circuit.outputs), read).readings.ravel()

    def limited(applied: Floats, boards: Lot) -> Vector | None:
        readings, settled = tester.response(boards, applied)
        if not (settled.all() if fixture.bits else settled.any()):
            return None
        return fixture.limited(applied, readings[settled])

    for candidate in islice(fixture.candidates(tester.workload, draws, levels), tries):
        for inputs in candidate:
            applied = fixture.timed(inputs, settling_time)
            if applied is None or (fixture.bits and not limited(applied, few)):
                continue
            if vector := limited(applied, lot):
                yield vector
                break


def _best_of_pool(
    tester: Tester, pool: list[Vector], sample: int | None, most: int
) -> tuple[list[int], list[int]]:
    """Choose for the faults that spoil any answer, since other problems may fare worse."""
    draws = Draws(tester.study.campaign.seed)
    entries, fit = sampled_by_rate(tester.universe.fit, sample, draws)
    lot = tester.lot(tester.fixture.limit_boards + entries, entries)
    spoils = np.logical_or(*tester.hurried().harms(lot, min_share=1))  # slow runs rarely end well
    chosen = for_detection(tester, pool, lot[spoils], fit[spoils], most)
    few, few_fit = sampled_by_rate(fit[spoils], _DIAGNOSED_FAULTS, draws)
    exact = tester.lot(np.zeros(len(few), int), entries[spoils][few], spread=0)
    return chosen, for_diagnosis(tester.hurried(), pool, chosen, exact, few_fit, most)


def _escapes(
    tester: Tester, lot: Lot, vectors: list[Vector], unused: list[Vector]
) -> Iterator[Escape]:
    needs_more = tester.hurried().detects(lot, unused).found
    settles = tester.response(lot, vectors[0].applied).settled
    for board, entry in enumerate(lot.faults[:, 0].tolist()):
        if needs_more[board]:
            reason = "only a vector that was not chosen detects it"
        elif not settles[board]:
            reason = "it does not come to rest, but reads right when it is sampled"
        elif tester.fixture.bits:
            reason = "it reads right for every vector that was tried"
        else:
            reason = "its readings stay within the limits that healthy boards need"
        yield Escape(*tester.describe(entry), reason)
