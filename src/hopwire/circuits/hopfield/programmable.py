"""A Hopfield board that takes its problem at run time, and what its host does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Answer
from hopwire.circuits.hopfield.circuit import HopfieldCircuit
from hopwire.circuits.input_settings import Inputs
from hopwire.circuits.interface import Converters
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.parts import Parts
from hopwire.devices.roles import Role
from hopwire.errors import InputError
from hopwire.netlist.analysis import Transient
from hopwire.netlist.sampling import SampledTransient
from hopwire.netlist.stimulus import Prelude
from hopwire.networks.network import Network
from hopwire.problems.placed import Remap, placed
from hopwire.problems.problem import Problem, Tuning
from hopwire.problems.programs import Program, forcing_biases

T = TypeVar("T")

_CUE_TIME_CONSTANTS = 5
"""A cue is held for this long after the reset, by when every neuron has followed it."""
_RANGE_ROUNDING = 1e-9


class InputScale(NamedTuple):
    """How the parts, at their nominal values, turn a converter's volts into a neuron's bias I."""

    bias_at_0_volts: Floats
    bias_per_volt: Floats


class Phase(NamedTuple):
    """Codes that the converters hold until the time `end`."""

    end: float
    codes: Ints


class Turns(NamedTuple):
    """A board with each of several problems, and which of them each board of a batch has."""

    circuits: Sequence["ProgrammableCircuit"]
    which: Ints


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ProgrammableCircuit(HopfieldCircuit):
    """A board whose parts are fixed, with one of the problems that it can solve on its inputs."""

    tuning: Tuning
    program: Program
    scale: InputScale
    codes: Ints
    """The code of each converter while the board solves."""
    earlier: tuple[Phase, ...] = ()
    """What the converters hold before that, such as a cue."""
    turns: "Turns | None" = None
    """The problems of a batch, if they differ. The codes then have a row for each board."""
    poll_times: Floats | None = None
    """When the host reads the comparators, if it does so more than once. The last ends the run."""
    remap: Remap = ()
    """The lines that the host has set aside. By default the spares are the last lines."""

    @property
    def capacity(self) -> int:
        """The most rows that a problem may have."""
        return self.problem.shape[0] - self.hardware.spares

    @property
    def inputs(self) -> Inputs:
        """The choice of converters and comparators."""
        assert self.hardware.inputs is not None
        return self.hardware.inputs

    @property
    def noise_driven(self) -> bool:
        """Whether noise decides every problem of this board, which all share one analysis."""
        return self.program.noise_driven

    @property
    def release(self) -> float:
        return max([super().release, *(phase.end for phase in self.earlier)])

    @property
    def input_signals(self) -> Floats:
        return self.sources.value[..., self.sources.rows(Role.CONVERTER)] / self.v_ref

    def placed(self, problem: Problem | Network) -> Problem | Network:
        if isinstance(problem, Network) or problem.kind != self.problem.kind:
            return problem
        return self._on_its_lines(problem)

    def _on_its_lines(self, problem: Problem) -> Problem:
        return placed(problem, self.capacity, self.hardware.spares, self.remap)

    def remapped(self, remap: Remap) -> Self:
        """Return the same board, with its problem and all later ones kept off some lines.

        Raises:
            InputError: It has too few spares, or no such lines.
        """
        size, spares = self.problem.shape[0], self.hardware.spares
        if len(remap) > spares:
            raise InputError(
                f"the board has {spares} spare rows and columns, and this sets {len(remap)} aside; "
                f"give [hardware] spares = {len(remap)}"
            )
        for axis, lines in zip(self.problem.axes, zip(*remap, strict=True), strict=False):
            for line in lines:
                if not 1 <= line <= size:
                    raise InputError(f"the board has no {axis} {line}; give one from 1 to {size}")
                if lines.count(line) > 1:
                    raise InputError(f"{axis} {line} is set aside twice; give each line once")
        return replace(self, remap=remap).with_problem(self.problem)

    def with_problem(self, problem: Problem) -> Self:
        """Return the same board, with its faults and its errors, given another problem.

        Raises:
            InputError: The problem does not fit, or needs other weights.
        """
        if problem.kind != self.problem.kind:
            raise InputError(
                f"the board is for the kind {self.problem.kind}, and not {problem.kind}; "
                "build another"
            )
        problem = self._on_its_lines(problem)
        program = problem.program(self.tuning)
        if not program.has_weights_of(self.program):
            raise InputError(
                f"this problem has other {problem.in_the_weights}, and those are soldered into the "
                "board's weights; keep them the same, or remove hardware.inputs to build a board "
                "for each problem"
            )
        program = replace(
            self.program, biases=program.biases, cost_signal=program.cost_signal, cue=program.cue
        )
        return replace(self, problem=problem).running(program)

    def running(self, program: Program) -> Self:
        """Return the board with the codes of a program for it, and with its cue before them."""
        earlier: tuple[Phase, ...] = ()
        if program.cue is not None:
            off, on = forcing_biases(program.soldered)
            end = super().release + _CUE_TIME_CONSTANTS * self.time_constant
            earlier = (Phase(end, self.codes_for(np.where(program.cue, on, off))),)
        board = replace(self, program=program, energy=program.energy())
        return board.with_codes(self.codes_for(program.biases), earlier)

    def with_codes(self, codes: Ints, earlier: Sequence[Phase] = ()) -> Self:
        """Return the board with these codes on its converters, after any `earlier` ones."""
        return replace(self, codes=codes, earlier=tuple(earlier)).with_parts(self.converters)

    def taking(self, turns: Turns) -> Self:
        """Return a batch of this board with several problems, which all have the same `release`."""
        circuits, which = turns
        earlier = [
            Phase(phases[0].end, np.stack([phase.codes for phase in phases])[which])
            for phases in zip(*(circuit.earlier for circuit in circuits), strict=True)
        ]
        codes = np.stack([circuit.codes for circuit in circuits])[which]
        return replace(self, turns=turns).with_codes(codes, earlier)

    def board(self, index: int) -> Self:
        board = super().board(index)
        if self.turns is None:
            return board
        own = self.turns.circuits[self.turns.which[index]]
        solving = {"problem": own.problem, "program": own.program, "energy": own.energy}
        given = {"codes": own.codes, "earlier": own.earlier, "remap": own.remap}
        return replace(board, turns=None, **given, **solving)

    def margins(self, outputs: Floats) -> list[float | None]:
        if self.turns is None:
            return super().margins(outputs)
        return _in_turn(self.turns, lambda own, boards: own.margins(outputs[boards]))

    def answers(self, outputs: Floats, settings: Simulation) -> list[Answer]:
        if self.turns is None:
            return super().answers(outputs, settings)
        return _in_turn(self.turns, lambda own, boards: own.answers(outputs[boards], settings))

    def codes_for(self, biases: Floats) -> Ints:
        """Return the codes that come nearest to some biases."""
        program = self.program
        added = biases - program.soldered.I
        slack = _RANGE_ROUNDING * (program.high - program.low)
        if ((added < program.low - slack) | (added > program.high + slack)).any():
            raise InputError(
                "a bias is beyond what the inputs can give; widen input_range, or for a start "
                "state build the board from a problem that has one"
            )
        (low, high), top = self.inputs.range, self.inputs.top_code
        volts = (biases - self.scale.bias_at_0_volts) / self.scale.bias_per_volt
        return np.asarray(np.rint(top * (volts - low) / (high - low)).clip(0, top), np.int64)

    def with_parts(self, *tables: Parts) -> Self:
        """Return the circuit with other tables. The netlist follows the converters' table."""
        circuit = super().with_parts(*tables)
        if not any(isinstance(parts, Converters) for parts in tables):
            return circuit
        converters, sources, resistors = circuit.converters, circuit.sources, circuit.resistors
        rows, prelude = sources.rows(Role.CONVERTER), None
        if self.earlier:
            volts = [converters.volts(phase.codes, self.inputs) for phase in self.earlier]
            ends = np.array([phase.end for phase in self.earlier])
            prelude = Prelude(rows, ends, np.stack(volts, axis=-2))
        netlist = circuit.netlist.with_parts(
            sources.changed(rows, value=converters.volts(self.codes, self.inputs)),
            resistors.changed(resistors.rows(Role.CONVERTER), value=converters.value),
        )
        return replace(
            circuit, netlist=netlist, stimulus=replace(circuit.stimulus, prelude=prelude)
        )

    def analysis(self, settings: Simulation) -> Transient:
        whole = super().analysis(settings)
        if self.poll_times is None:
            return whole
        cut = replace(whole, stops=(float(self.poll_times[-1]),), behind_outputs=None)
        return SampledTransient(**vars(cut), times=self.poll_times)

    def instructions(self) -> list[str]:
        low, high = self.inputs.range
        return [
            f"Its problem comes from {self.neurons} converter channels of {self.inputs.bits} bits, "
            f"from {low:g} V to {high:g} V, and its comparators switch at "
            f"{self.inputs.threshold * self.v_ref:.3g} V."
        ]

    def read(self, readings: Floats) -> Floats:
        """Return each board's grid of outputs as its comparators see them, from 0 to 1."""
        seen = self.comparators.seen(readings[:, -1], self.v_ref, self.inputs)
        return seen.clip(0, 1).reshape(-1, *self.problem.shape)


def _in_turn(turns: Turns, judge: Callable[[ProgrammableCircuit, Ints], list[T]]) -> list[T]:
    """Judge the boards that have each problem together, and return the findings board by board."""
    found: dict[int, T] = {}
    for turn, circuit in enumerate(turns.circuits):
        boards = np.flatnonzero(turns.which == turn)
        found.update(zip(boards.tolist(), judge(circuit, boards), strict=True))
    return [found[board] for board in range(len(turns.which))]
