"""Run vectors, or the design's own problems, on lots of boards with and without faults."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats, Ints
from hopwire.campaigns.batches import SolvedBatch, solved_batches
from hopwire.campaigns.study import NOMINAL, Study
from hopwire.campaigns.survival import is_good_enough, least_count
from hopwire.campaigns.trial import batch_size
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hopfield.programmable import ProgrammableCircuit, Turns
from hopwire.circuits.host import as_programmable, with_problem
from hopwire.draws import Draws
from hopwire.engines.solve import PUT_OFF, Engine, require_engine
from hopwire.errors import InputError, at
from hopwire.faults.universe import Universe
from hopwire.faults.variation import at_corner
from hopwire.netlist.waveforms import Status
from hopwire.problems.assignment import Assignment
from hopwire.problems.placed import as_remap
from hopwire.safety.fixtures import fixture_for
from hopwire.safety.vectors import Vector, VectorSet
from hopwire.scoring.scores import score

_REMAPS_AT_HAND = 2048
_HURRIED_BATCH = 64
"""In a larger batch the fast engine also puts off quick runs, if many need its implicit solver."""


@dataclass(frozen=True, eq=False)
class Lot:
    """Boards to be tested. Each array has an entry or a row for each."""

    number: Ints
    """Picks its tolerances, as the number of a board does in a campaign."""
    corner: Ints
    """An index into the tester's `corners`."""
    faults: Ints
    """Entries of the tester's `universe`, filled up with `NO_FAULT`."""
    spread: float = 1.0
    """All tolerances and offsets are this many times the design's. At 0 the parts are exact."""
    remaps: Ints | None = None
    """The rows and columns that each board's host has set aside, if not the last ones."""
    offset: float = 0.0
    """Volts that are added to the offset of every amplifier."""

    def __len__(self) -> int:
        return len(self.number)

    def __getitem__(self, which: Ints | Bools) -> "Lot":
        remaps = None if self.remaps is None else self.remaps[which]
        rows = self.number[which], self.corner[which], self.faults[which]
        return Lot(*rows, self.spread, remaps, self.offset)

    def without_faults(self) -> "Lot":
        """Return the same boards as they were when new."""
        return replace(self, faults=self.faults[:, :0])


class Response(NamedTuple):
    """What some boards give for one vector."""

    readings: Floats
    """By board and output. A row is NaN if the solver failed, which says nothing of the board."""
    settled: Bools


class Flags(NamedTuple):
    """The boards that something was found on, and the others that a solver's failure left open."""

    found: Bools
    unsolved: Bools


class FaultFacts(NamedTuple):
    """A fault's part, its name, the part's stage of the circuit, and its rate in FIT."""

    part: str
    fault: str
    block: str
    fit: float


class Tester:
    """A design's board on its fixture, with every fault that it can have."""

    def __init__(self, study: Study, engine: Engine = "fast", *, polling: bool = True) -> None:
        if study.variants:
            raise InputError("sweep: tests are for one board; remove the section")
        if study.instances > 1 and not study.shares_boards:
            raise InputError(
                "the design has a board for each of its problems, and tests are for one board; "
                "name one problem, or add inputs = { bits = 8 } to [hardware]"
            )
        self.study, self.engine, self.circuit = study, engine, study.circuit()
        require_engine(engine, self.circuit.netlist)
        self.fixture = fixture_for(self.circuit, study.simulation.deadline, polling=polling)
        self.corners = list(dict.fromkeys([NOMINAL, *study.corners]))
        self._is_patient = True
        self._remapped = lru_cache(maxsize=_REMAPS_AT_HAND)(ProgrammableCircuit.remapped)

    def hurried(self) -> "Tester":
        """Return a tester that leaves the fast engine's slow runs unsolved, if it reads bits.

        Most of those boards oscillate, and each takes as long as some hundreds of others.
        """
        tester = copy(self)
        tester.universe, tester._is_patient = self.universe, not self.fixture.bits
        return tester

    def for_tests(self, tests: VectorSet) -> "Tester":
        """Return a tester that polls if these tests do. Raise `InputError` unless they fit."""
        tester, deadline = copy(self), self.study.simulation.deadline
        tester.fixture = fixture_for(self.circuit, deadline, polling=tests.is_polled)
        tester.fixture.require_own(tests)
        return tester

    def with_universe(self, universe: Universe) -> "Tester":
        """Return a tester whose lots name their faults by the entries of another universe."""
        tester = copy(self)
        tester.universe = universe
        return tester

    @cached_property
    def universe(self) -> Universe:
        """Every single fault, with its rate."""
        return self.study.universe(circuit=self.circuit)

    @cached_property
    def workload(self) -> list[Circuit]:
        """The board with each of the problems by which a fault's harm is judged.

        An assignment board is made for any costs, so random ones make up for too few instances.
        """
        study, campaign = self.study, self.study.campaign
        wanted = campaign.problems_per_board
        circuits = [study.circuit(index) for index in range(min(study.instances, wanted))]
        if study.hardware.inputs and self.circuit.problem.kind == Assignment.kind:
            size = as_programmable(self.circuit).capacity
            for index in range(len(circuits), wanted):
                problem = Assignment.random(size, campaign.seed, index)
                circuits.append(with_problem(self.circuit, problem))
        return circuits

    def describe(self, entry: int) -> FaultFacts:
        """Return the names and the rate of one of the universe's faults."""
        site, circuit = self.universe.site(entry), self.circuit
        block = int(circuit.table(site.table).block[site.row])
        return FaultFacts(
            part=site.designator(circuit),
            fault=str(self.universe.fault(entry)),
            block=circuit.netlist.block_names[block],
            fit=float(self.universe.fit[entry]),
        )

    def lot(self, numbers: Ints, entries: Ints | None = None, spread: float = 1.0) -> Lot:
        """Return boards that take the corners in turn, healthy or with one fault each."""
        faults = np.empty((len(numbers), 0), int) if entries is None else entries[:, None]
        return Lot(numbers, numbers % len(self.corners), faults, spread)

    def response(self, lot: Lot, applied: Floats) -> Response:
        """Apply one vector's inputs to every board of a lot."""
        circuit, width = self.fixture.applying(applied), len(self.fixture.outputs)

        def read(batch: SolvedBatch) -> Floats:
            return self.fixture.read(batch.boards, batch.endings)

        return self.run(lot, circuit, width, read)

    def readings(self, lot: Lot, vectors: Sequence[Vector]) -> Floats:
        """Return all that a lot gives for some vectors, by board, vector and output."""
        return np.stack([self.response(lot, vector.applied).readings for vector in vectors], 1)

    def detects(self, lot: Lot, vectors: Sequence[Vector]) -> Flags:
        """Find the boards that fail a test. Each gets no more vectors once it has failed one."""
        failed, unsolved = np.zeros((2, len(lot)), bool)
        for vector in vectors:
            left = np.flatnonzero(~failed)
            readings = self.response(lot[left], vector.applied).readings
            failed[left] = vector.outside(readings).any(axis=1)
            unsolved[left] |= np.isnan(readings).any(axis=1)
        return Flags(failed, unsolved & ~failed)

    def harms(self, lot: Lot, min_share: float | None = None) -> Flags:
        """Find the boards whose faults spoil more answers than `min_share` allows.

        An answer is spoiled if it does not survive, though it does on the same board when new.
        By default `min_share` is the campaign's.
        """
        problems = len(self.workload)
        allowed = problems - least_count(min_share or self.study.campaign.min_share, problems)
        spoiled, unknown = np.zeros((2, len(lot)), int)
        for done, circuit in enumerate(self.workload):
            can_be_harmed = spoiled + unknown + problems - done > allowed
            left = np.flatnonzero((spoiled <= allowed) & can_be_harmed)
            with_faults = self.survival(lot[left], circuit)
            unknown[left] += np.isnan(with_faults)
            lost = left[with_faults == 0]
            when_new = self.survival(lot[lost].without_faults(), circuit)
            spoiled[lost] += when_new == 1
            unknown[lost] += np.isnan(when_new)
        harmed = spoiled > allowed
        return Flags(harmed, ~harmed & (spoiled + unknown > allowed))

    def survival(self, lot: Lot, circuit: Circuit) -> Floats:
        """Return 1 for each board whose answer survives, 0 for the others, and NaN if unsolved."""
        campaign, settings = self.study.campaign, self.study.simulation

        def survives(batch: SolvedBatch) -> Floats:
            scores = score(batch.boards, batch.endings, settings, conditional=False)
            limits = campaign.min_quality, campaign.max_gap
            good = [is_good_enough(s.answer.quality, s.answer.gap, *limits) for s in scores]
            return np.array(good, float)[:, None]

        return self.run(lot, circuit, 1, survives).readings[:, 0]

    def run(
        self, lot: Lot, circuit: Circuit, width: int, read: Callable[[SolvedBatch], Floats]
    ) -> Response:
        """Return what `read` finds on each board, or NaN if it is unsolved, and which settled."""
        found, settled = np.full((len(lot), width), np.nan), np.zeros(len(lot), bool)
        is_due, size = np.ones(len(lot), bool), batch_size(circuit, self.engine)
        # Quick runs go first, then the slow ones together, and last each that needs ngspice.
        passes = [(False, size), (True, size), (True, 1)]
        if not self._is_patient:
            passes = [(False, min(size, _HURRIED_BATCH))]
        for waits, most in passes:
            for batch in self._batches(lot, np.flatnonzero(is_due), circuit, most, waits):
                rows = zip(batch.members, batch.endings.runs, read(batch), strict=True)
                for board, run, row in rows:
                    assert run is not None
                    is_due[board], settled[board] = run is PUT_OFF, run.status is Status.SETTLED
                    if run.status is not Status.SOLVER_FAILED:
                        found[board] = row
        return Response(found, settled)

    def _batches(
        self, lot: Lot, due: Ints, circuit: Circuit, most: int, patient: bool
    ) -> Iterator[SolvedBatch]:
        for corner in np.unique(lot.corner[due]):
            alike = due[lot.corner[due] == corner]
            for first in range(0, len(alike), most):
                members = alike[first : first + most]
                for batch in solved_batches(
                    partial(self._healthy, circuit, lot[members]),
                    self.universe,
                    lot.faults[members],
                    self.study.simulation,
                    self.engine,
                    patient=patient,
                ):
                    yield batch._replace(members=members[batch.members])

    def _healthy(self, circuit: Circuit, lot: Lot, members: Ints) -> Circuit:
        """Return a batch of some of a lot's boards, which share a corner, before their faults."""
        campaign = self.study.campaign
        draws = Draws(campaign.seed, lot.number[members, None])
        if lot.remaps is not None:
            circuit = self._on_own_lines(as_programmable(circuit), lot.remaps[members])
        with at("campaign.tolerance"):
            boards = campaign.varied(circuit, draws)
        if lot.spread != 1:
            boards = _with_errors_scaled(circuit, boards, lot.spread)
        if lot.offset:
            amplifiers = boards.amplifiers
            boards = boards.with_parts(amplifiers.changed(offset=amplifiers.offset + lot.offset))
        return at_corner(boards, self.study.corner(self.corners[lot.corner[members[0]]]), draws)

    def _on_own_lines(self, circuit: ProgrammableCircuit, remaps: Ints) -> Circuit:
        """Return a batch in which each board has the circuit's problem under its own remap."""
        distinct, which = np.unique(remaps, axis=0, return_inverse=True)
        circuits = [self._remapped(circuit, as_remap(pairs)) for pairs in distinct]
        return circuit.taking(Turns(circuits, which.ravel()))


def _with_errors_scaled(nominal: Circuit, boards: Circuit, factor: float) -> Circuit:
    """Return boards whose values, offsets and gains are `factor` times as far from nominal."""
    tables = []
    for parts in (*boards.netlist.tables.values(), boards.converters, boards.comparators):
        exact, scaled = nominal.table(type(parts)), {}
        for name in {"value", "offset", "gain"}.intersection(parts.columns()):
            drawn, centre = parts.column(name), exact.column(name)
            if drawn.ndim == 1:
                continue
            if name == "offset":
                scaled[name] = centre + factor * (drawn - centre)
            else:  # by ratio, so that a wide tolerance cannot make a value negative
                ratio = np.divide(drawn, centre, out=np.ones_like(drawn), where=centre != 0)
                scaled[name] = centre * np.abs(ratio) ** factor
        if scaled:
            tables.append(parts.changed(**scaled))
    return boards.with_parts(*tables)
