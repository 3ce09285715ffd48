"""How a Hopfield circuit is driven, read and scored."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopwire.arrays import Bools, Floats, distinct_rows
from hopwire.circuits.circuit import Answer, Circuit, WeightMap
from hopwire.circuits.hardware import CopiedStage
from hopwire.circuits.hopfield.stability import Loop
from hopwire.circuits.hopfield.wiring import WeightPlan
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.parts import SHARED
from hopwire.devices.roles import Role
from hopwire.devices.sigmoid import steepness
from hopwire.devices.vendor import datasheet
from hopwire.draws import Draws, Purpose
from hopwire.netlist.analysis import Transient
from hopwire.netlist.waveforms import Waveforms
from hopwire.problems.energy import START_NOISE, Energy
from hopwire.problems.problem import Problem, Reference, Solution
from hopwire.problems.quality import gap, quality

MAX_RESET_RESIDUE = 0.01
"""The share of a neuron's drive that may be left on its capacitor while the reset is closed."""
LEAST_FARADS, MOST_FARADS = 10e-12, 100e-6
"""Strays swamp a smaller timing capacitor, and a larger one must be electrolytic."""

_POWER_UP_SHARE = 0.5
"""Op-amps power up with at most this share of V_ref left on the capacitors at their inputs."""
RUN_LENGTHS = (60, 240, 960)
"""In time constants: the first run, and its extensions if it is still moving."""
_AFTER_THE_LAST_EVENT = 1.5
"""Those lengths count from this many times the last event, which thus precedes the judged part."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Sizing:
    """What the compiler decided for an energy's healthy circuit."""

    wanted: WeightPlan
    """The weights that the energy asks for."""
    soldered_biases: Floats
    """Its weights on the reference, before any were shifted to suit the range of the inputs."""
    built: WeightPlan
    """The weights that the values in stock give."""
    unit_ohms: float
    """The resistance of a weight of 1 into a neuron."""
    polarity: int
    """−1 if both plans are negated, to make up for one more inversion in the output stage."""
    volts_per_unit: float
    """The voltage of a state node for a state u of 1. It is negative if the node is inverted."""
    switch_ohms: float
    wanted_gain: float
    built_gain: float
    """The voltage gain of an output stage, as the energy asks for it and as its parts give it."""
    loop: Loop


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HopfieldCircuit(Circuit):
    """A circuit with one neuron for each of a problem's yes-or-no decisions."""

    has_gap = True
    has_graded_cost = False

    problem: Problem
    energy: Energy
    """The Hopfield energy that this circuit minimises."""
    sizing: Sizing
    start_noise: float | None = None
    """The spread of the outputs at the start as a share of V_ref, or None for the energy's own."""

    @property
    def noise_driven(self) -> bool:
        return self.energy.noise_driven

    @property
    def is_smaller_on_a_bus(self) -> bool:
        return self.hardware.wiring == "crossbar" and bool(self.energy.squares.weight.any())

    @property
    def input_signals(self) -> Floats:
        """The voltage of each neuron's converter as a share of V_ref, or 0 where there is none."""
        return np.zeros(self.neurons)

    @property
    def total_weight(self) -> float:
        """The sum of the sizes of the weights that meet at a typical neuron's input."""
        return float(np.median(self.sizing.built.total_weights))

    @property
    def timing_capacitors(self) -> Capacitors:
        """The capacitors that set the time constant."""
        return self.capacitors.take(self.capacitors.rows(Role.TIMING))

    @property
    def timing_farads(self) -> float:
        """The value of a typical timing capacitor."""
        return float(np.median(self.timing_capacitors.value))

    @property
    def _state_noise(self) -> float:
        """The start noise in units of the state u."""
        activation = self.energy.activation
        return activation.noise if self.start_noise is None else self.start_noise / activation.gain

    def restarted(self, draws: Draws) -> Self:
        """Return the circuit with other start noise, which is what breaks ties.

        A board with a reset powers up in any state, and the noise is what its switches leave.
        """
        capacitors, switches = self.capacitors, self.switches
        noise_volts = self.sizing.volts_per_unit * self._state_noise
        resets, circuit = switches.rows(Role.RESET), self
        if resets.size:
            left = noise_volts * draws.signed(Purpose.START, switches.neuron[resets])
            circuit = self.with_parts(switches.changed(resets, level=left))
            most = _POWER_UP_SHARE * self.v_ref if self.opamp else self.v_ref
            start = most * draws.signed(Purpose.POWER_UP, capacitors.neuron)
        else:
            start = noise_volts * draws.signed(Purpose.START, capacitors.neuron)
        volts = np.where(capacitors.role == Role.TIMING, start, 0.0)
        return replace(circuit, stimulus=replace(self.stimulus, initial={Capacitors: volts}))

    def prepared_for(self, settings: Simulation) -> Self:
        """Return the circuit with the same draw of start noise, at the size in the settings."""
        if settings.start_noise is None:
            return self
        circuit = replace(self, start_noise=settings.start_noise)
        scale, resets = circuit._state_noise / self._state_noise, self.switches.rows(Role.RESET)
        if resets.size:
            levels = scale * self.switches.level[..., resets]
            return circuit.with_parts(self.switches.changed(resets, level=levels))
        volts = scale * self.stimulus.initial_state(self.capacitors)
        return replace(circuit, stimulus=replace(self.stimulus, initial={Capacitors: volts}))

    def with_time_constant(self, time_constant: float) -> Self:
        """Return the circuit with its timing capacitors scaled, and a reset that empties them."""
        scale, timing = time_constant / self.time_constant, self.capacitors.rows(Role.TIMING)
        capacitors = self.capacitors.changed(timing, value=scale * self.capacitors.value[timing])
        resets = self.sources.rows(Role.RESET)
        pulses = {
            row: pulse._replace(off=max(scale, 1) * pulse.off) if row in resets else pulse
            for row, pulse in self.stimulus.pulses.items()
        }
        stimulus = replace(self.stimulus, pulses=pulses)
        return replace(self.with_parts(capacitors), stimulus=stimulus, time_constant=time_constant)

    def analysis(self, settings: Simulation) -> Transient:
        if settings.deadline:
            stops: tuple[float, ...] = (self.release + settings.deadline,)
        else:
            quiet_from = _AFTER_THE_LAST_EVENT * max([self.release, *self.stimulus.events])
            stops = tuple(quiet_from + length for length in self._run_lengths())
        noise = min(self.start_noise or START_NOISE, START_NOISE)
        return Transient(
            outputs=self.outputs,
            full_scale=self.v_ref,
            time_limit=settings.time_limit,
            notes=self.notes(),
            stops=stops,
            fastest_response=self.time_constant / (1 + self.sizing.loop.largest_gain),
            resolution=1 / steepness(self.sizing.built_gain, self.v_ref),
            start=self.release,
            behind_outputs=None if settings.deadline else self.states,
            deciding_share=noise if self.noise_driven else None,
            ideal_rails=self.ideal_rails(),
        )

    def _run_lengths(self) -> list[float]:
        return [length * self.time_constant for length in RUN_LENGTHS]

    def _reading_notes(self) -> tuple[str, ...]:
        notes = (
            "nodes: in row 2, column 6, u2_6 is the state, v2_6 the output and n2_6 its inverse",
            f"outputs: 0 V is off and {self.v_ref:.4g} V is on",
            f"time constant: {self.time_constant:.4g} s",
        )
        if self.sizing.polarity < 0:
            return (*notes, "weights and biases: all are negated, and the integrators invert again")
        return notes

    def read(self, readings: Floats) -> Floats:
        """Return each board's grid of outputs, from 0 to 1."""
        return (readings[:, -1] / self.v_ref).clip(0, 1).reshape(-1, *self.problem.shape)

    def margins(self, outputs: Floats) -> list[float | None]:
        _, margins = self.problem.read_out(outputs)
        return list(margins.tolist())

    def answers(self, outputs: Floats, settings: Simulation) -> list[Answer]:
        states, margins = self.problem.read_out(outputs)
        decided = (margins > 0) & (margins >= settings.min_margin)
        # Many boards give one answer, and each answer is scored only once.
        examples, group_of = distinct_rows(
            np.column_stack([decided, states.reshape(len(states), -1) & decided[:, None]])
        )
        distinct = [self._answer(states[board], decided[board]) for board in examples]
        return [distinct[group] for group in group_of.tolist()]

    def _answer(self, state: Bools, decided: bool) -> Answer:
        problem = self.problem
        if not decided:
            reason = "an output is within min_margin of the threshold"
            return Answer(valid=False, decided=False, reason=reason)
        violation = problem.violation(state)
        if violation:
            return Answer(valid=False, reason=violation)
        cost, reference = problem.cost(state), problem.reference
        return Answer(
            valid=True,
            cost=cost,
            quality=quality(problem, cost, reference),
            gap=gap(problem, cost, reference.optimum),
        )

    @property
    def reference(self) -> Reference:
        return self.problem.reference

    def solution(self, outputs: Floats) -> Solution:
        state, _ = self.problem.read_out(outputs)
        return self.problem.solution(state)

    def conditional_quality(self, cost: float) -> float | None:
        high, low = self._stuck_neurons()
        allowed = self.problem.reference_given(high, low) if (high | low).any() else self.reference
        return quality(self.problem, cost, allowed) if allowed else None

    def _stuck_neurons(self) -> tuple[Bools, Bools]:
        """Return grids of the neurons whose outputs are held high, and held low."""
        parts, rows = self.amplifiers, self.amplifiers.rows(Role.OUTPUT)
        # The mean over the copies of an output stage is NaN while any of them works.
        copies = np.bincount(parts.neuron[rows], minlength=self.neurons)
        total = np.bincount(parts.neuron[rows], parts.held[rows], self.neurons)
        held = np.where(copies > 0, total / np.maximum(copies, 1), np.nan).reshape(
            self.problem.shape
        )
        return held > self.v_ref / 2, held <= self.v_ref / 2

    def waveform_columns(self, waveforms: Waveforms) -> dict[str, Floats]:
        energy = self.energy(waveforms.volts[:, self.outputs] / self.v_ref)
        summers = self.amplifiers.out[self.amplifiers.rows(Role.SUMMER)]
        shown = *self.outputs, *self.states, *summers
        nodes = {self.nodes[node]: waveforms.volts[:, node] for node in shown}
        return {"time": waveforms.time, "energy": energy, **nodes}

    def facts(self) -> dict[str, object]:
        return {
            "time_constant": self.time_constant,
            "optimum": self.reference.optimum,
            "optimum_source": self.reference.source,
            "average": self.reference.average,
        }

    def output_range(self, amplifier: int) -> tuple[float, float]:
        is_opamp = datasheet(self.amplifiers.model_of(amplifier)) is not None
        if self.amplifiers.role[amplifier] == Role.OUTPUT and not is_opamp:
            return 0.0, self.v_ref
        return super().output_range(amplifier)

    def ideal_rails(self) -> tuple[Floats, Floats]:
        low, high = super().ideal_rails()
        is_output = self.amplifiers.role == Role.OUTPUT
        return np.where(is_output, 0.0, low), np.where(is_output, self.v_ref, high)

    def amplifiers_of(self, stage: CopiedStage) -> Bools:
        parts = self.amplifiers
        if stage == "neurons":
            return np.asarray(parts.neuron != SHARED)
        if stage == "outputs":
            return np.isin(parts.role, (Role.OUTPUT, Role.LIMITER))
        if stage == "networks":
            return np.zeros(len(parts), bool)
        roles = {"inverters": Role.INVERTER, "summers": Role.SUMMER, "references": Role.REFERENCE}
        return np.asarray(parts.role == roles[stage])

    def weight_map(self) -> WeightMap:
        built = self.sizing.built
        signals = "summers, reference" if built.summers.nnz else "reference"
        return WeightMap(
            siemens=built.neurons.tocoo() / self.sizing.unit_ohms,
            rows="into neuron, row by row",
            columns=f"from neuron, then {signals}",
        )
