"""From an energy to a Hopfield circuit: the paper's Figure 1, and its buildable relatives."""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.builder import BoardBuilder, Channels
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.hopfield import neurons
from hopwire.circuits.hopfield.circuit import HopfieldCircuit, Sizing
from hopwire.circuits.hopfield.inputs import add_comparators, add_converters
from hopwire.circuits.hopfield.neurons import InputStage
from hopwire.circuits.hopfield.output_stage import (
    OutputStage,
    add_limiters,
    add_output_stages,
)
from hopwire.circuits.hopfield.planning import plan_neurons
from hopwire.circuits.hopfield.programmable import InputScale, ProgrammableCircuit
from hopwire.circuits.hopfield.stability import Loop
from hopwire.circuits.hopfield.wiring import Interconnect
from hopwire.circuits.interface import Comparators, Converters
from hopwire.circuits.library import Library
from hopwire.circuits.references import add_references
from hopwire.circuits.stages import INVERTER_NOISE_GAIN, light_load
from hopwire.circuits.values import capacitance
from hopwire.devices.capacitor import Capacitors
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role
from hopwire.devices.sigmoid import Sigmoid
from hopwire.netlist.stimulus import Pulse, Stimulus
from hopwire.problems.energy import Energy
from hopwire.problems.placed import placed
from hopwire.problems.problem import Problem, Tuning
from hopwire.problems.programs import Program

_USUAL_TIME_CONSTANT = 10e-6
_TIME_MARGIN = 10
"""How much slower than they must be the neurons are made, when the designer leaves τ open."""
_RESET_TIME_CONSTANTS = 30
"""A reset lasts until a start at V_ref has decayed to far below the start noise."""
_RESET_SLEWS = 3
"""Up to three amplifiers in a row may each have to slew from one rail to the other."""


class _Lags(NamedTuple):
    """The time constants round the inhibiting loop, apart from the neuron's own."""

    integrator: float
    output_stage: float
    summer_or_inverter: float
    stray: float
    """That of the stray capacitance on an op-amp's input, with the resistors that meet there."""


def compile_programmable(
    problem: Problem, tuning: Tuning, hardware: Hardware, library: Library
) -> ProgrammableCircuit:
    """Return the board for all problems of one kind and shape, with this one on its inputs."""
    assert hardware.inputs is not None
    problem = placed(problem, hardware.inputs.size, hardware.spares)
    program = problem.program(tuning)
    circuit = compile_energy(problem, program.soldered, hardware, library, program)

    sizing = circuit.sizing
    polarity, built = sizing.polarity, sizing.built
    scale = InputScale(
        bias_at_0_volts=program.soldered.I + polarity * (built.biases - sizing.soldered_biases),
        bias_per_volt=np.asarray(polarity * built.inputs / circuit.v_ref),
    )
    codes = np.zeros(circuit.neurons, int)
    board = ProgrammableCircuit(
        **vars(circuit), tuning=tuning, program=program, scale=scale, codes=codes
    )
    return board.running(program)


def compile_energy(
    problem: Problem,
    energy: Energy,
    hardware: Hardware,
    library: Library,
    program: Program | None = None,
) -> HopfieldCircuit:
    """Return the circuit that minimises an energy, with every capacitor empty.

    With a `program`, converters add to the energy's biases over the range that it gives.
    """
    board, channels = BoardBuilder(hardware, library), _neuron_channels(energy.shape)
    outputs = board.channel_nodes("v", channels)
    amplifier_outputs = _switch_off(board, channels, np.flatnonzero(energy.off), outputs)
    converters, comparators = Converters.empty(), Comparators.empty()
    if hardware.inputs:
        converters = add_converters(board, channels, hardware.inputs)
        comparators = add_comparators(board, channels)

    plan = plan_neurons(board, energy, program)
    interconnect = Interconnect(
        board, plan.weights, channels, outputs, energy, plan.least_unit_ohms, converters.node
    )
    if hardware.neuron == "integrator":
        inputs = neurons.add_integrators(board, interconnect, channels, plan.resting_drive)
    else:
        inputs = neurons.add_passive_nodes(board, interconnect, channels, plan.least_load)

    activation, volts_per_unit = energy.activation, plan.polarity * inputs.volts_per_unit
    transfer = Sigmoid(
        gain=activation.gain * board.v_ref / volts_per_unit,
        threshold=(activation.threshold - plan.start) * volts_per_unit,
        swing=board.v_ref,
    )
    if plan.needs_limiter:
        output_stage = add_limiters(board, channels, transfer, inputs.states, amplifier_outputs)
    else:
        output_stage = add_output_stages(
            board, channels, transfer, inputs.states, amplifier_outputs, interconnect.inverses
        )

    lags = _lags(board, inputs, output_stage)
    loop = Loop(
        energy=energy,
        gain=output_stage.gain * abs(inputs.volts_per_unit) / board.v_ref,
        lags=lags,
        slew_time=board.v_ref / board.opamp.slew_rate if board.opamp else 0.0,
    )
    shortest = max(loop.limit_at_start(), sum(lags), loop.slew_time)
    safe_time_constant = max(_USUAL_TIME_CONSTANT, _TIME_MARGIN * shortest)
    farads = capacitance(inputs.ohms, safe_time_constant, hardware)
    across = {"a": inputs.states, "b": inputs.returns, **inputs.stage}
    board.add(Capacitors.of(role=Role.TIMING, value=farads, **across))

    if board.has_reset:
        board.add_switches(Role.RESET, **across)
    add_references(board)
    netlist, reset = board.finish(), Pulse(off=_reset_time(board, farads, lags))

    return HopfieldCircuit(
        problem=problem,
        hardware=hardware,
        netlist=netlist,
        stimulus=Stimulus(pulses=dict.fromkeys(netlist.sources.rows(Role.RESET).tolist(), reset)),
        converters=converters,
        comparators=comparators,
        outputs=outputs,
        states=inputs.states,
        v_ref=board.v_ref,
        v_ref_follows_reference=board.opamp is not None and not library.neuron,
        supply=hardware.supply,
        time_constant=farads * inputs.ohms,
        energy=energy,
        sizing=Sizing(
            wanted=plan.weights,
            soldered_biases=plan.soldered_biases,
            built=inputs.built,
            unit_ohms=interconnect.unit_ohms,
            polarity=plan.polarity,
            volts_per_unit=volts_per_unit,
            switch_ohms=board.switch_ohms,
            wanted_gain=abs(transfer.gain),
            built_gain=output_stage.gain,
            loop=loop,
        ),
    )


def _neuron_channels(shape: tuple[int, int]) -> Channels:
    cells = [(row + 1, column + 1) for row, column in np.ndindex(shape)]
    return Channels(
        neuron=np.arange(len(cells)),
        suffixes=[f"{row}_{column}" for row, column in cells],
        titles=[f"neuron {row},{column}" for row, column in cells],
    )


def _switch_off(board: BoardBuilder, channels: Channels, off: Ints, outputs: Ints) -> Ints:
    """Part some outputs from their amplifiers and ground them. Return each amplifier's own node."""
    amplifier_outputs = outputs.copy()
    if off.size:
        disabled = channels.take(off)
        amplifier_outputs[off] = board.channel_nodes("a", disabled)
        stage = board.stage("disable switch", Role.DISABLE, disabled)
        board.add_switches(Role.DISABLE, a=outputs[off], b=GROUND, **stage)
    return amplifier_outputs


def _lags(board: BoardBuilder, inputs: InputStage, output_stage: OutputStage) -> _Lags:
    built, opamp = inputs.built, board.opamp
    if built.summers.nnz:
        noise_gain = 1 + (abs(built.summers).sum(axis=1) * built.summer_gain).max()
        back = opamp.lag(noise_gain) if opamp else 0.0
    elif board.library.neuron:
        _, back = board.library.neuron.lags
    else:
        back = opamp.lag(INVERTER_NOISE_GAIN) if opamp else 0.0
    return _Lags(
        integrator=inputs.lag,
        output_stage=output_stage.lag,
        summer_or_inverter=back,
        stray=board.hardware.stray * light_load(board) if opamp else 0.0,
    )


def _reset_time(board: BoardBuilder, farads: float, lags: _Lags) -> float:
    """Return a round time in which the capacitors empty, and every amplifier slews and settles."""
    hardware = board.hardware
    decay = board.switch_ohms * farads + sum(lags)
    slew = 2 * hardware.supply / board.opamp.slew_rate if board.opamp else 0.0
    return float(f"{_RESET_TIME_CONSTANTS * decay + _RESET_SLEWS * slew:.2g}")
