"""The whole loop on boards with random faults: test, find the place, remap and solve."""

from collections import Counter
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.stats import poisson

from hopwire.arrays import Bools
from hopwire.campaigns.reliability import Reliability, faults_to_try
from hopwire.campaigns.statistics import CONFIDENCE
from hopwire.devices.roles import Role
from hopwire.devices.source import Sources
from hopwire.draws import Draws, Purpose
from hopwire.faults.lifetimes import Lifetimes
from hopwire.faults.rates import FIT
from hopwire.safety.metrics import Figure, share_of
from hopwire.safety.monitors import Reading, read_answers
from hopwire.safety.remapping import Host, Search
from hopwire.safety.tester import Lot, Tester

_FIRST_BOARD = 2 * 10**7
"""Boards are numbered from here, so that the tests and the FMEDA have seen none of them."""
_LEAST_BOARDS = 10
"""Even an unlikely count of faults is tried on this many boards."""


class UnmendedFault(NamedTuple):
    """A single fault that broke a board, which the host could not mend."""

    part: str
    """Its designator."""
    function: str
    """The stage of the circuit that it is in."""
    fault: str
    """The fault, as `parse_fault` reads it."""
    fit: float
    """The rate that its boards stand for in the sample."""
    outcome: str
    """Where the loop failed."""


@dataclass(frozen=True, kw_only=True)
class Remapping:
    """What a board's spares achieve. Each `Figure` has a 95% interval."""

    boards: int
    """How many boards with one fault went through the loop."""
    harmed: int
    """How many of them the fault broke."""
    mended: Figure
    """The share of the harmful failure rate that remapping mends."""
    mended_outside_supplies: Figure
    """The same, without the faults of the supplies that the board is given."""
    mean_tries: float | None
    """How many remaps the host tried on a board that it mended."""
    unmended: tuple[UnmendedFault, ...]
    """The single faults that it did not mend, with the highest rate first."""
    with_remapping: Reliability
    """Call it with any hours for R(t) and its bounds."""
    without_remapping: Reliability
    """The same for the same boards, if the host never tests them and never moves."""
    audited: int
    """How many answers of mended boards ngspice gave again."""
    disagreements: int
    """How many of those ended differently."""


class _Fates(NamedTuple):
    """What becomes of each board of a lot."""

    search: Search
    works_unaided: Bools
    works: Bools

    @property
    def is_mended(self) -> Bools:
        return self.works & ~self.works_unaided


def run_repair_loop(host: Host, boards: int, hours: float, audit: int) -> Remapping:
    """Follow boards with each count of faults that some hours may well bring.

    One fault and the likeliest count each get `boards`, and the others fewer by their chances.
    """
    tester = host.tester
    total_fit = float(tester.universe.fit.sum())
    expected = FIT * total_fit * hours
    counts = range(1, 1 + faults_to_try(expected))
    chance = poisson.pmf(counts, expected)
    sizes = [max(ceil(boards * share), _LEAST_BOARDS) for share in chance / chance.max()]
    sizes[0] = boards
    fates = [_fates(host, _drawn(tester, *each)) for each in zip(counts, sizes, strict=True)]

    def curve(survivors: list[Bools]) -> Reliability:
        confidence = 1 - (1 - CONFIDENCE) / len(counts)  # so that all intervals hold at once
        shares = tuple(share_of(flags, confidence=confidence) for flags in survivors)
        return Reliability(FIT * total_fit, hours, shares)

    single = fates[0]
    is_harmed, is_mended = ~single.works_unaided, single.is_mended
    is_supply = np.array([_is_supply(tester, entry) for entry in single.search.boards.faults[:, 0]])
    audited, disagreements = _audit(tester, single.search.boards[is_mended], audit)
    return Remapping(
        boards=boards,
        harmed=int(is_harmed.sum()),
        mended=share_of(is_mended[is_harmed]),
        mended_outside_supplies=share_of(is_mended[is_harmed & ~is_supply]),
        mean_tries=float(single.search.tries[is_mended].mean()) if is_mended.any() else None,
        unmended=_unmended(tester, single, total_fit / boards),
        with_remapping=curve([fate.works for fate in fates]),
        without_remapping=curve([fate.works_unaided for fate in fates]),
        audited=audited,
        disagreements=disagreements,
    )


def _drawn(tester: Tester, count: int, boards: int) -> Lot:
    """Return boards with `count` faults each, drawn by their rates."""
    numbers = _FIRST_BOARD + np.arange(boards)
    draws = Draws(tester.study.campaign.seed, numbers[:, None])
    faults = Lifetimes(tester.universe).poisson_faults(count, draws)
    return replace(tester.lot(numbers), faults=faults)


def _fates(host: Host, lot: Lot) -> _Fates:
    works_unaided = ~np.logical_or(*host.tester.harms(lot))
    search = host.attend(lot)
    works, has_moved = works_unaided & search.is_in_service, search.is_confirmed
    works[has_moved] = ~np.logical_or(*host.tester.harms(search.boards[has_moved]))
    return _Fates(search, works_unaided, works)


def _is_supply(tester: Tester, entry: int) -> bool:
    """Tell whether a fault is in a rail that comes from outside. A reference chip is none."""
    site, sources = tester.universe.site(entry), tester.circuit.sources
    return site.table is Sources and bool(sources.role[site.row] == Role.SUPPLY)


def _unmended(tester: Tester, fates: _Fates, fit_of_a_board: float) -> tuple[UnmendedFault, ...]:
    boards: Counter[tuple[int, str]] = Counter()
    for board in np.flatnonzero(~fates.works & ~fates.works_unaided):
        if not fates.search.fails_tests[board]:
            outcome = "it passes the self-test"
        elif not fates.search.is_confirmed[board]:
            outcome = "no remap is confirmed"
        else:
            outcome = "its remap is confirmed, but spoils answers"
        boards[int(fates.search.boards.faults[board, 0]), outcome] += 1
    found = []
    for (entry, outcome), count in boards.most_common():
        facts = tester.describe(entry)
        fit = count * fit_of_a_board
        found.append(UnmendedFault(facts.part, facts.block, facts.fault, fit, outcome))
    return tuple(found)


def _audit(tester: Tester, mended: Lot, count: int) -> tuple[int, int]:
    """Have ngspice solve a problem on some mended boards. Count the answers, and the differing."""
    ngspice, differs = Tester(tester.study, "ngspice"), []
    order = Draws(tester.study.campaign.seed).shuffled(Purpose.AUDIT, np.arange(len(mended)))
    for turn, board in enumerate(order[:count]):
        one, circuit = mended[np.array([board])], tester.workload[turn % len(tester.workload)]
        ((fast,), _), ((slow,), _) = (read_answers(t, one, circuit) for t in (tester, ngspice))
        if slow != Reading.UNSOLVED:
            differs.append(slow != fast)
    return len(differs), int(sum(differs))
