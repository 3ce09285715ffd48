"""From a board's readings to the parts that may have failed."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.campaigns.study import Study
from hopwire.engines.solve import Engine
from hopwire.errors import InputError
from hopwire.problems.placed import Remap, as_remap
from hopwire.safety.dictionary import FaultDictionary
from hopwire.safety.remapping import Host
from hopwire.safety.self_test import Measurement
from hopwire.safety.tester import Tester

_LEAST_CHANCE = 1e-3
"""A part is a suspect if it is at least this likely, relative to the likeliest."""
_MOST_UNEXPLAINED = 0.25
"""A fault fits if it leaves at most this many readings unexplained for each that has failed."""
_TRIED_FOR_A_FIT = 5
"""No single fault fits if none of this many of the likeliest does."""


class Suspect(NamedTuple):
    """A part that may have failed."""

    part: str
    """Its designator."""
    fault: str
    """The likeliest of its faults, as `parse_fault` reads it."""
    block: str
    """The stage of the circuit that it is in."""
    fit: float
    """The rate of that fault, in FIT."""
    probability: float
    """That this is the part, if the board has one fault of a kind that the design has rates for."""
    group: int
    """The tests cannot tell the faults of one group apart. Groups are counted from 1."""


@dataclass(frozen=True)
class Diagnosis:
    """What a board's readings say about it."""

    outcome: Literal["healthy", "single-fault", "unexplained"]
    """Whether the board passes, or else whether some single fault explains its readings."""
    suspects: tuple[Suspect, ...]
    """The likeliest comes first. If the readings are unexplained, these only come nearest."""
    failed_readings: int
    """How many readings are outside their limits."""
    unexplained_readings: int
    """How many readings are not given by the likeliest fault that fits, or else by the nearest."""
    remap: Remap | None = None
    """With spares, the rows and columns to set aside, if any mend the first suspect's fault."""


def diagnose(study: Study, measurement: Measurement, engine: Engine = "fast") -> Diagnosis:
    """Rank the parts that may have failed, by their rates and by how well their faults fit.

    Args:
        study: The board's design.
        measurement: What `read_measurement` or `self_test` returned.
        engine: The solver. Every single fault is simulated, so ngspice suits only a tiny board.

    Raises:
        InputError: The tests are not those of this design, or no part has a failure rate.

    Example:
        >>> tests = hw.generate_tests(study, sample=50, boards=50).tests
        >>> measurement = hw.self_test(study, tests, hw.StuckLow(1, 1))
        >>> hw.diagnose(study, measurement).outcome
        'single-fault'
    """
    dictionary = FaultDictionary(Tester(study, engine), measurement.tests)
    tester, tests = dictionary.tester, dictionary.tests
    if tester.detects(tester.lot(np.zeros(1, int), spread=0), tests.vectors).found.any():
        raise InputError(
            "the design fails these tests without any fault, so they are not its own; "
            "run testgen on it, and measure again"
        )
    return look_up(dictionary, measurement.readings)


def look_up(dictionary: FaultDictionary, readings: Floats) -> Diagnosis:
    """Diagnose one board, from its readings by vector and output. Boards can share a dictionary."""
    tester, failed = dictionary.tester, int(dictionary.tests.outside(readings).sum())
    if not failed:
        return Diagnosis("healthy", (), 0, 0)
    if not len(tester.universe):
        raise InputError("campaign.rates: every rate is 0, so no part can be suspected; give some")
    entries, chance, cases = dictionary.fits(readings)
    unexplained = dictionary.unexplained(readings, cases[0])
    for case in cases[1:_TRIED_FOR_A_FIT]:
        if unexplained > _MOST_UNEXPLAINED * failed:
            unexplained = min(unexplained, dictionary.unexplained(readings, case))

    _, firsts, part_of = np.unique(
        tester.universe.part[entries], return_index=True, return_inverse=True
    )
    of_part = np.bincount(part_of, chance)
    order = np.argsort(-of_part, kind="stable")
    order = order[of_part[order] >= _LEAST_CHANCE * of_part.max()]
    likeliest = firsts[order]
    groups = dictionary.groups(cases[likeliest])
    rows = zip(entries[likeliest], of_part[order].tolist(), groups, strict=True)
    return Diagnosis(
        outcome="single-fault" if unexplained <= _MOST_UNEXPLAINED * failed else "unexplained",
        suspects=tuple(
            Suspect(*tester.describe(entry), min(probability, 1.0), group)
            for entry, probability, group in rows
        ),
        failed_readings=failed,
        unexplained_readings=unexplained,
        remap=_remap_round(dictionary, entries[likeliest[:1]]),
    )


def _remap_round(dictionary: FaultDictionary, entry: Ints) -> Remap | None:
    """Return what the host of a board of exact parts would find for one fault."""
    tester = dictionary.tester
    if not tester.study.hardware.spares:
        return None
    lot = tester.lot(np.zeros(1, int), entry, spread=0)
    search = Host(tester, dictionary.tests.vectors).attend(lot)
    assert search.boards.remaps is not None
    return as_remap(search.boards.remaps[0]) if search.is_confirmed[0] else None
