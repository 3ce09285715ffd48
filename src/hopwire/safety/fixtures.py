"""How a tester reaches each kind of board: what it applies, what it reads, and what it may try."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, cycle
from typing import ClassVar, NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.circuits.hopfield.programmable import ProgrammableCircuit
from hopwire.circuits.host import as_programmable
from hopwire.devices.roles import Role
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError
from hopwire.netlist.endings import Endings
from hopwire.problems.assignment import Assignment
from hopwire.safety.vectors import Vector, VectorSet

Candidate = Sequence[Floats]
"""Inputs that make the same test, from the tightest to the easiest."""


class _Round(NamedTuple):
    """The costs of as many planted answers as turn every neuron on once, from 0 to 1."""

    leads: tuple[float, ...]
    """By how much the answer's cells are cheaper than the rest, from the tightest test onwards."""
    handicap: float = 0.0
    """What all but one of the other cells in each line cost on top of that. A weak constraint
    then turns that one rival on, where it would otherwise lift many cells a little."""
    level: float = 0.0
    """Where the costs lie in what is left of their range."""


_LEADS = (0.03, 0.045, 0.07, 0.1, 0.15, 0.25, 0.4)
_ROUNDS = (
    _Round(_LEADS, level=0.45),
    _Round(_LEADS, handicap=0.7),
    _Round((1.0,)),
    _Round(_LEADS, level=1.0),
    _Round(_LEADS),
    _Round(_LEADS, handicap=0.3, level=0.7),
    _Round(_LEADS[-1:], level=0.6),
    _Round(_LEADS[-3:], handicap=0.3),
)
_LEAD_SCATTER = 0.5
"""Cells trail by up to this share more, so that a fault's wrong answer does not rest on a tie."""

_LIMIT_SIGMAS = 5
"""Limits on volts are at least this many σ from the mean of the healthy boards."""
_METER_SHARE = 0.002
"""They are then widened by this share of V_ref, for the meter and for the solvers."""
_DECIMALS = 6
"""Volts are given to the microvolt."""


class Fixture(ABC):
    """The connections between a tester and a board."""

    reads_bits: ClassVar[bool] = False
    guard_band: ClassVar[float] = 1.0
    """Limits are set on healthy boards with this many times the design's tolerances."""

    def __init__(self, circuit: Circuit, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self.circuit, self.inputs, self.outputs = circuit, tuple(inputs), tuple(outputs)

    @abstractmethod
    def applying(self, applied: Floats) -> Circuit:
        """Return the healthy circuit with a vector's inputs."""

    @abstractmethod
    def read(self, boards: Circuit, endings: Endings) -> Floats:
        """Return each board's outputs at the end of its run, whether or not it is at rest."""

    @abstractmethod
    def candidates(self, workload: Sequence[Circuit], draws: Draws) -> Iterator[Candidate]:
        """Yield inputs to try, the most promising first. There may be no end to them."""

    def limited(self, applied: Floats, healthy: Floats) -> Vector | None:
        """Return a test that boards with these readings pass, or None if there is none."""
        mean, reach = healthy.mean(axis=0), _LIMIT_SIGMAS * healthy.std(axis=0)
        slack = _METER_SHARE * self.circuit.v_ref
        low = np.minimum(healthy.min(axis=0), mean - reach) - slack
        high = np.maximum(healthy.max(axis=0), mean + reach) + slack
        return Vector("", applied, *(np.round(volts, _DECIMALS) for volts in (mean, low, high)))

    def vector_set(self, vectors: Sequence[Vector]) -> VectorSet:
        """Return some vectors as a set for this fixture."""
        return VectorSet(self.inputs, self.outputs, self.reads_bits, tuple(vectors))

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

    reads_bits = True
    guard_band = 2.0  # a bit has no limits to widen, so the boards are made worse instead
    circuit: ProgrammableCircuit

    def __init__(self, circuit: ProgrammableCircuit) -> None:
        inputs, outputs = (
            [parts.designator(row) for row in range(len(parts))]
            for parts in (circuit.converters, circuit.comparators)
        )
        super().__init__(circuit, inputs, outputs)

    def require_applicable(self, applied: Floats) -> None:
        top = self.circuit.inputs.top_code
        if ((applied < 0) | (applied > top) | (applied % 1 != 0)).any():
            raise InputError(
                f"a code is not a whole number from 0 to {top}; run testgen on this design"
            )

    def applying(self, applied: Floats) -> Circuit:
        return self.circuit.with_codes(applied.astype(np.int64))

    def read(self, boards: Circuit, endings: Endings) -> Floats:
        levels = boards.read(endings.readings).reshape(len(endings.runs), -1)
        return (levels > 0.5).astype(float)

    def limited(self, applied: Floats, healthy: Floats) -> Vector | None:
        bits = healthy[0]
        return Vector("", applied, bits, bits, bits) if (healthy == bits).all() else None

    def candidates(self, workload: Sequence[Circuit], draws: Draws) -> Iterator[Candidate]:
        if self.circuit.problem.kind == Assignment.kind:
            yield from self._planted_answers(draws)
            return
        for circuit in workload:
            yield [as_programmable(circuit).codes.astype(float)]
        program, channels = self.circuit.program, np.arange(len(self.inputs))
        for number in count():
            shares = replace(draws, trial=number).uniform(Purpose.TEST_VECTOR, channels)
            yield [
                self._codes(program.low + levels * (program.high - program.low))
                for levels in (shares, shares.round())
            ]

    def _planted_answers(self, draws: Draws) -> Iterator[Candidate]:
        """Yield costs with one best assignment. In each round, every neuron is on once."""
        size, cells = self.circuit.problem.shape[0], np.arange(len(self.inputs))
        row, column = np.divmod(cells, size)
        for number, (leads, handicap, level) in enumerate(cycle(_ROUNDS)):
            own = replace(draws, trial=number)
            order = own.shuffled(Purpose.TEST_VECTOR, np.arange(2 * size))
            latin_square = (order[order < size][row] + order[order >= size][column]) % size
            for shift in range(size):
                scatter = own.uniform(Purpose.TEST_VECTOR, (shift + 1) * cells.size + cells)
                trail = (latin_square != shift) * (1 + _LEAD_SCATTER * scatter)
                is_outsider = (latin_square - shift) % size > 1
                shapes = [np.minimum(lead * trail + handicap * is_outsider, 1) for lead in leads]
                costs = [shape + level * (1 - shape.max()) for shape in shapes]
                yield [self._codes(cost * self.circuit.program.low) for cost in costs]

    def _codes(self, added_biases: Floats) -> Floats:
        biases = self.circuit.program.soldered.I + added_biases
        return self.circuit.codes_for(biases).astype(float)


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

    def candidates(self, workload: Sequence[Circuit], draws: Draws) -> Iterator[Candidate]:
        """Yield the network's own patterns, and between them mixtures of their inputs."""
        volts = np.round(self.circuit.stimulus.patterns * self._volts_per_unit, _DECIMALS)
        inputs = np.arange(len(self.inputs))
        for number, row in enumerate(draws.shuffled(Purpose.TEST_VECTOR, np.arange(len(volts)))):
            yield [volts[row]]
            picks = replace(draws, trial=number + 1).uniform(Purpose.TEST_VECTOR, inputs)
            yield [volts[(picks * len(volts)).astype(int), inputs]]


class ProbeFixture(Fixture):
    """A board with soldered costs: a meter on its outputs, its states and its summers."""

    def __init__(self, circuit: Circuit) -> None:
        nodes = _test_points(circuit)
        self._distinct = np.sort(np.unique(nodes, return_index=True)[1])
        super().__init__(circuit, (), [circuit.nodes[node] for node in nodes[self._distinct]])

    def applying(self, applied: Floats) -> Circuit:
        return self.circuit

    def read(self, boards: Circuit, endings: Endings) -> Floats:
        return endings.volts[:, _test_points(boards)[self._distinct]]

    def candidates(self, workload: Sequence[Circuit], draws: Draws) -> Iterator[Candidate]:
        yield [np.empty(0)]


def fixture_for(circuit: Circuit) -> Fixture:
    """Return the fixture that suits a circuit."""
    if isinstance(circuit, ProgrammableCircuit):
        return HostFixture(circuit)
    if isinstance(circuit, NetworkCircuit):
        return PatternFixture(circuit)
    return ProbeFixture(circuit)


def _test_points(circuit: Circuit) -> Ints:
    summers = circuit.amplifiers.out[circuit.amplifiers.rows(Role.SUMMER)]
    return np.concatenate([circuit.outputs, circuit.states, summers])
