"""From an energy to a Hopfield circuit: the paper's Figure 1, and its buildable relatives."""

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits import neurons
from hopwire.circuits.circuit import Circuit, Sizing
from hopwire.circuits.draft import Draft
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.models import Library, Sigmoid
from hopwire.circuits.neurons import Inputs
from hopwire.circuits.parts import (
    GROUND,
    Capacitors,
    Role,
    Switches,
)
from hopwire.circuits.stability import Loop
from hopwire.circuits.stages import Stage, output_stages
from hopwire.circuits.values import capacitance
from hopwire.circuits.wiring import Wiring, plan
from hopwire.problems.energy import Energy
from hopwire.problems.problem import Problem
from hopwire.settings import SettingError

_USUAL_TIME_CONSTANT = 10e-6
_TIME_MARGIN = 10
"""How much slower than they must be the neurons are made, when the designer leaves τ open."""


def compile_energy(
    problem: Problem, energy: Energy, hardware: Hardware, library: Library
) -> Circuit:
    """The circuit, with every capacitor empty."""
    draft, activation = Draft(hardware, library), energy.activation
    if draft.swing < hardware.supply / 10:
        raise SettingError(("hardware", "supply"), "leaves the op-amp no swing; raise it")
    names = [f"{row + 1}_{column + 1}" for row, column in np.ndindex(energy.shape)]
    everyone, outputs = np.arange(energy.size), draft.nodes("v", names)
    driven = _switch_off(draft, np.flatnonzero(energy.off), outputs, names)

    # A user's neuron has its gain and threshold already, so the node's scale and zero adapt to it.
    own, load, start = library.neuron, 0.0, activation.start
    if own:
        load = own.measured.gain / activation.gain
        start = activation.threshold - own.measured.threshold * load / draft.v_ref
    weights = plan(energy, start, hardware.wiring)
    wiring = Wiring(draft, weights, outputs, names)
    if hardware.neuron == "integrator":
        resting = energy.pull(energy.resting_state) + energy.I - start
        inputs = neurons.integrator(draft, wiring, names, resting)
    else:
        inputs = neurons.passive(draft, wiring, names, load)

    volts, v_ref = inputs.volts, draft.v_ref
    wanted = Sigmoid(activation.gain * v_ref / volts, (activation.threshold - start) * volts, v_ref)
    if own:
        pins = {"plus": inputs.states, "out": driven, "inverse": wiring.inverses}
        draft.amplifiers(Role.OUTPUT, everyone, own, **pins, **draft.supplies())
        stage = Stage(own.measured.gain, own.lags[0])
    else:
        stage = output_stages(draft, wanted, inputs.states, driven, names)

    lags = _lags(draft, inputs, stage)
    loop = Loop(
        energy,
        stage.gain * abs(volts) / v_ref,
        lags,
        v_ref / draft.opamp.slew_rate if draft.opamp else 0.0,
    )
    safe = max(
        _USUAL_TIME_CONSTANT, _TIME_MARGIN * max(loop.limit_at_start(), sum(lags), loop.slewing)
    )
    farads = capacitance(inputs.ohms, safe, hardware)
    ends = {"neuron": everyone, "a": inputs.states, "b": inputs.returns}
    draft.add(Capacitors.of(role=Role.TIMING, value=farads, **ends))
    if library != Library() if hardware.reset is None else hardware.reset:
        control = draft.source("reset", Role.RESET, 1, off=_reset_time(draft, farads, lags))
        draft.add(
            Switches.of(role=Role.RESET, control=control, value=hardware.switch_resistance, **ends)
        )

    gains = abs(wanted.gain), stage.gain
    sizing = Sizing(weights, inputs.built, wiring.unit, start, volts, *gains, loop)
    return Circuit.of(draft, problem, sizing, outputs, inputs.states, farads * inputs.ohms)


def _switch_off(draft: Draft, off: Ints, outputs: Ints, names: list[str]) -> Ints:
    """Part some outputs from their amplifiers and ground them. Gives the node each one drives."""
    driven = outputs.copy()
    if off.size:
        driven[off] = draft.nodes("a", (names[neuron] for neuron in off))
        control, ohms = draft.source("disable", Role.DISABLE, 1), draft.hardware.switch_resistance
        draft.add(
            Switches.of(
                role=Role.DISABLE, neuron=off, a=outputs[off], b=GROUND, control=control, value=ohms
            )
        )
    return driven


def _lags(draft: Draft, inputs: Inputs, stage: Stage) -> tuple[float, float, float]:
    """Round the inhibiting loop: the integrator, the output stage, and the summer or inverter."""
    built, opamp = inputs.built, draft.opamp
    if built.summers.nnz:
        noise_gain = 1 + (abs(built.summers).sum(axis=1) * built.summer_gain).max()
        back = opamp.lag(noise_gain) if opamp else 0.0
    elif draft.library.neuron:
        back = draft.library.neuron.lags[1]
    else:
        back = opamp.lag(2) if opamp else 0.0
    return inputs.lag, stage.lag, back


def _reset_time(draft: Draft, farads: float, lags: tuple[float, ...]) -> float:
    """Long enough to empty the capacitors, and for every amplifier to slew and settle."""
    hardware = draft.hardware
    slewing = 2 * hardware.supply / draft.opamp.slew_rate if draft.opamp else 0.0
    return float(f"{30 * (hardware.switch_resistance * farads + sum(lags)) + 3 * slewing:.2g}")
