"""How a tester reaches each kind of board: what it applies, what it reads, and what it may try."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import ClassVar

import numpy as np

from hopwire.arrays import Floats, Ints, distinct_rows
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.circuits.hopfield.programmable import ProgrammableCircuit
from hopwire.circuits.host import as_programmable
from hopwire.devices.roles import Role
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError
from hopwire.netlist.endings import Endings
from hopwire.problems.assignment import Assignment
from hopwire.safety.planted import planted_costs
from hopwire.safety.vectors import Vector, VectorSet

Candidate = Sequence[Floats]
"""Inputs that make the same test, from the tightest to the easiest."""
Runner = Callable[[Circuit], Floats]
"""Gives the level of each output of a circuit with exact parts, from 0 to 1."""

_PUSHES = (0.0, 0.1, 0.3, 1.0)
"""If healthy boards disagree, codes go this share of the way to those that force one's answer."""

POLLING = "polls", "interval"
"""The last two inputs of a polled test: how often the comparators are read, and the seconds from
the end of the reset to the first reading, and from each to the next."""

_MOST_POLLS, _SHORTEST_INTERVAL = 100, 10e-6
"""A small microcontroller can read and add up a few ports in this many seconds."""
_MOST_POLLS_IN_A_FILE, _LONGEST_INTERVAL = 10_000, 1e3
"""More than these are taken for a typing error."""
_SETTLING_TIMES_POLLED = 2.0
"""The polls go on for this many times as long as the slowest healthy board takes to settle."""
_TIMING_SHARE, _SPARE_POLLS = 0.1, 1
"""Limits on counts let each switching be earlier or later by this share of its time, and by this
many polls, for the host's clock and for the solvers."""

_MARGINAL = 0.04
"""An output within this share of V_ref of the threshold is read either way on other boards. That
of a neuron whose capacitor is shorted rests right on it."""

_LIMIT_SIGMAS = 5
"""Limits on volts are at least this many σ from the mean of the healthy boards."""
_METER_SHARE = 0.002
"""They are then widened by this share of V_ref, for the meter and for the solvers."""
_DECIMALS = 6
"""Volts are given to the microvolt."""
_MOST_UNLISTED = 0.01
"""The share of healthy boards that may give an answer for which there are no limits. It is
estimated as the share whose answer no other board gave, which is the Good-Turing estimate."""


def as_bits(levels: Floats) -> Floats:
    """Return 1 for each output that is read as on and 0 for the others, from levels of 0 to 1."""
    return (levels > 0.5).astype(float)


class Fixture(ABC):
    """The connections between a tester and a board."""

    bits = 0
    """How many of the first outputs are comparators' bits."""
    guard_band: ClassVar[float] = 1.0
    """Limits are set on healthy boards with this many times the design's tolerances."""
    limit_boards: ClassVar[int] = 192
    """How many of those boards there are. They take the corners in turn."""

    def __init__(self, circuit: Circuit, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self.circuit, self.inputs, self.outputs = circuit, tuple(inputs), tuple(outputs)

    @abstractmethod
    def applying(self, applied: Floats) -> Circuit:
        """Return the healthy circuit with a vector's inputs."""

    @abstractmethod
    def read(self, boards: Circuit, endings: Endings) -> Floats:
        """Return each board's outputs at the end of its run, whether or not it is at rest."""

    def span(self, boards: Circuit, endings: Endings) -> tuple[Floats, Floats]:
        """Return the least and the most that boards like these read, where a threshold decides."""
        readings = self.read(boards, endings)
        return readings, readings

    @abstractmethod
    def candidates(
        self, workload: Sequence[Circuit], draws: Draws, run: Runner
    ) -> Iterator[Candidate]:
        """Yield inputs to try, the most promising first. There may be no end to them."""

    def timed(self, candidate: Floats, settling_time: Callable[[Circuit], float]) -> Floats | None:
        """Return a candidate's inputs with any times at which it is read, or None if it is unfit.

        `settling_time` gives that of the slowest healthy board, or NaN if one does not settle.
        """
        return candidate

    def limited(self, applied: Floats, healthy: Floats) -> Vector | None:
        """Return a test that boards with these readings pass, or None if there is none."""
        return self._limited_by_sigma(applied, healthy, healthy.std(axis=0))

    def _limited_by_sigma(self, applied: Floats, healthy: Floats, sigma: Floats) -> Vector:
        """Return limits that hold all these readings, and several σ either side of their mean."""
        mean, reach = healthy.mean(axis=0), _LIMIT_SIGMAS * sigma
        slack = _METER_SHARE * self.circuit.v_ref
        low = np.minimum(healthy.min(axis=0), mean - reach) - slack
        high = np.maximum(healthy.max(axis=0), mean + reach) + slack
        return Vector("", applied, *(np.round(volts, _DECIMALS) for volts in (mean, low, high)))

    def vector_set(self, vectors: Sequence[Vector]) -> VectorSet:
        """Return some vectors as a set for this fixture."""
        return VectorSet(self.inputs, self.outputs, self.bits, tuple(vectors))

    def require_applicable(self, applied: Floats) -> None:
        """Raise `InputError` unless the board can be given these inputs."""
        if (np.abs(applied) > self.circuit.supply).any():
            raise InputError(
                f"an input is beyond the supplies of ±{self.circuit.supply:g} V; give it in volts"
            )

    def require_own(self, tests: VectorSet) -> None:
        """Raise `InputError` unless some tests fit this board."""
        if (tests.inputs, tests.outputs) != (self.inputs, self.outputs):
            raise InputError("the tests are for another board; run testgen on this design")
        for vector in tests.vectors:
            self.require_applicable(vector.applied)


class HostFixture(Fixture):
    """A board with run-time inputs, seen only through its converters and its comparators."""

    guard_band = 2.0  # a bit has no limits to widen, so the boards are made worse instead
    circuit: ProgrammableCircuit

    def __init__(self, circuit: ProgrammableCircuit) -> None:
        inputs, outputs = (
            [parts.designator(row) for row in range(len(parts))]
            for parts in (circuit.converters, circuit.comparators)
        )
        super().__init__(circuit, inputs, outputs)
        self.bits = len(outputs)

    def require_applicable(self, applied: Floats) -> None:
        top = self.circuit.inputs.top_code
        if ((applied < 0) | (applied > top) | (applied % 1 != 0)).any():
            raise InputError(
                f"a code is not a whole number from 0 to {top}; run testgen on this design"
            )

    def applying(self, applied: Floats) -> ProgrammableCircuit:
        return self.circuit.with_codes(applied.astype(np.int64))

    def read(self, boards: Circuit, endings: Endings) -> Floats:
        return self._kept(as_bits(self._levels(boards, endings)))

    def span(self, boards: Circuit, endings: Endings) -> tuple[Floats, Floats]:
        levels = self._levels(boards, endings)
        return self._kept(as_bits(levels - _MARGINAL)), self._kept(as_bits(levels + _MARGINAL))

    def _levels(self, boards: Circuit, endings: Endings) -> Floats:
        """Return what the comparators see, by reading, board and comparator."""
        volts = endings.readings.swapaxes(0, 1)
        return boards.comparators.seen(volts, boards.v_ref, self.circuit.inputs)

    def _kept(self, bits: Floats) -> Floats:
        """Return what the host keeps of all the bits that it has read."""
        return np.asarray(bits[-1])

    def timed(self, candidate: Floats, settling_time: Callable[[Circuit], float]) -> Floats | None:
        return None if np.isnan(settling_time(self.applying(candidate))) else candidate

    def limited(self, applied: Floats, healthy: Floats) -> Vector | None:
        bits = healthy[0]
        return Vector("", applied, bits, bits, bits) if (healthy == bits).all() else None

    def candidates(
        self, workload: Sequence[Circuit], draws: Draws, run: Runner
    ) -> Iterator[Candidate]:
        if self.circuit.problem.kind == Assignment.kind:
            for costs in planted_costs(self.circuit.problem.shape[0], draws):
                yield [self._codes(cost * self.circuit.program.low) for cost in costs]
            return
        program = self.circuit.program
        for codes in self._any_codes(workload, draws):
            is_on = as_bits(run(self.circuit.with_codes(codes.astype(np.int64))))
            forcing = self._codes(np.where(is_on, program.high, program.low))
            yield [np.rint(codes + push * (forcing - codes)) for push in _PUSHES]

    def _any_codes(self, workload: Sequence[Circuit], draws: Draws) -> Iterator[Floats]:
        """Yield the codes of the design's problems, and then random ones."""
        for circuit in workload:
            yield as_programmable(circuit).codes.astype(float)
        program, channels = self.circuit.program, np.arange(self.circuit.neurons)
        for number in count():
            shares = replace(draws, trial=number).uniform(Purpose.TEST_VECTOR, channels)
            yield self._codes(program.low + shares * (program.high - program.low))

    def _codes(self, added_biases: Floats) -> Floats:
        biases = self.circuit.program.soldered.I + added_biases
        return self.circuit.codes_for(biases).astype(float)


class PolledFixture(HostFixture):
    """The same board, with a host that reads the comparators again and again after the reset.

    It keeps the last bits, and for each comparator the count of the polls at which it was on. That
    tells when a neuron has switched, and whether it stays so.
    """

    def __init__(self, circuit: ProgrammableCircuit, deadline: float | None) -> None:
        super().__init__(circuit)
        self.inputs += POLLING
        self.outputs += tuple(f"{comparator} count" for comparator in self.outputs)
        self._deadline = deadline or np.inf

    def require_applicable(self, applied: Floats) -> None:
        super().require_applicable(applied[:-2])
        polls, interval = applied[-2:]
        if polls % 1 or not 1 <= polls <= _MOST_POLLS_IN_A_FILE:
            raise InputError(
                f"polls is {polls:g}; give a whole number from 1 to {_MOST_POLLS_IN_A_FILE:,}"
            )
        if not 0 < interval <= _LONGEST_INTERVAL:
            raise InputError(f"interval is {interval:g}; give the seconds between two polls")

    def applying(self, applied: Floats) -> ProgrammableCircuit:
        board, (polls, interval) = super().applying(applied[:-2]), applied[-2:]
        return replace(board, poll_times=board.release + interval * np.arange(1, polls + 1))

    def _kept(self, bits: Floats) -> Floats:
        return np.hstack([bits[-1], bits.sum(axis=0)])

    def timed(self, candidate: Floats, settling_time: Callable[[Circuit], float]) -> Floats | None:
        board = super().applying(candidate)
        needed = settling_time(board) - board.release
        if np.isnan(needed):
            return None
        length = min(max(_SETTLING_TIMES_POLLED * needed, _SHORTEST_INTERVAL), self._deadline)
        polls = np.clip(length // _SHORTEST_INTERVAL, 1, _MOST_POLLS)
        return np.append(candidate, [polls, float(f"{length / polls:.2g}")])

    def limited(self, applied: Floats, healthy: Floats) -> Vector | None:
        (bits, counts), polls = np.hsplit(healthy, 2), applied[-2]
        if (bits != bits[0]).any():
            return None

        def slack(count: Floats) -> Floats:
            switched_after = np.where(bits[0], polls - count, count)
            return np.asarray(_SPARE_POLLS + np.ceil(_TIMING_SHARE * switched_after))

        least, most = counts.min(axis=0), counts.max(axis=0)
        limits = np.median(counts, axis=0).round(), least - slack(least), most + slack(most)
        expected, low, high = (np.append(bits[0], row.clip(0, polls)) for row in limits)
        return Vector("", applied, expected, low, high)


class PatternFixture(Fixture):
    """A network's circuit: volts on its inputs, and a meter on its outputs."""

    def __init__(self, circuit: Circuit) -> None:
        sources, rows = circuit.sources, circuit.stimulus.inputs
        inputs = [circuit.nodes[node] for node in sources.node[rows]]
        super().__init__(circuit, inputs, [circuit.nodes[node] for node in circuit.outputs])
        self._volts_per_unit = sources.value[rows]

    def applying(self, applied: Floats) -> Circuit:
        patterns = (applied / self._volts_per_unit)[None]
        return replace(self.circuit, stimulus=self.circuit.stimulus.with_patterns(patterns))

    def read(self, boards: Circuit, endings: Endings) -> Floats:
        return endings.readings[:, -1]

    def candidates(
        self, workload: Sequence[Circuit], draws: Draws, run: Runner
    ) -> Iterator[Candidate]:
        """Yield the network's own patterns, and between them mixtures of their inputs."""
        volts = np.round(self.circuit.stimulus.patterns * self._volts_per_unit, _DECIMALS)
        inputs = np.arange(len(self.inputs))
        for number, row in enumerate(draws.shuffled(Purpose.TEST_VECTOR, np.arange(len(volts)))):
            yield [volts[row]]
            picks = replace(draws, trial=number + 1).uniform(Purpose.TEST_VECTOR, inputs)
            yield [volts[(picks * len(volts)).astype(int), inputs]]


class ProbeFixture(Fixture):
    """A board with soldered costs: a meter on its outputs, its states and its summers.

    Tolerances choose among answers that are equally good, or nearly so. One set of limits for them
    all would reach from rail to rail, so each answer has its own.
    """

    limit_boards = 1000  # there is only one vector, and rare answers must be seen

    def __init__(self, circuit: Circuit) -> None:
        nodes = _test_points(circuit)
        self._distinct = np.sort(np.unique(nodes, return_index=True)[1])
        super().__init__(circuit, (), [circuit.nodes[node] for node in nodes[self._distinct]])

    def applying(self, applied: Floats) -> Circuit:
        return self.circuit

    def read(self, boards: Circuit, endings: Endings) -> Floats:
        return endings.volts[:, _test_points(boards)[self._distinct]]

    def candidates(
        self, workload: Sequence[Circuit], draws: Draws, run: Runner
    ) -> Iterator[Candidate]:
        yield [np.empty(0)]

    def limited(self, applied: Floats, healthy: Floats) -> Vector:
        """Return limits for each answer, the commonest first. Raise `InputError` for too many."""
        bits = as_bits(healthy[:, : len(self.circuit.outputs)] / self.circuit.v_ref)
        _, answer = distinct_rows(bits.astype(bool))
        counts = np.bincount(answer)
        if np.count_nonzero(counts == 1) > _MOST_UNLISTED * self.limit_boards:
            raise InputError(
                f"{len(healthy):,} healthy boards gave {len(counts):,} different answers, which "
                "is too many to list in a test; compare each board with its own readings when "
                'new, and leave "self-test" out of safety.monitors'
            )
        groups = [healthy[answer == k] for k in np.argsort(-counts, kind="stable")]
        # A rare answer has too few boards to show its own spread.
        sigma = np.max([group.std(axis=0) for group in groups], axis=0)
        first, *others = (self._limited_by_sigma(applied, group, sigma) for group in groups)
        return first._replace(alternatives=tuple(others))


def fixture_for(circuit: Circuit, deadline: float | None, *, polling: bool) -> Fixture:
    """Return the fixture that suits a circuit, with a host that does `polling` if it has a host."""
    if isinstance(circuit, ProgrammableCircuit):
        return PolledFixture(circuit, deadline) if polling else HostFixture(circuit)
    if isinstance(circuit, NetworkCircuit):
        return PatternFixture(circuit)
    return ProbeFixture(circuit)


def _test_points(circuit: Circuit) -> Ints:
    summers = circuit.amplifiers.out[circuit.amplifiers.rows(Role.SUMMER)]
    return np.concatenate([circuit.outputs, circuit.states, summers])
