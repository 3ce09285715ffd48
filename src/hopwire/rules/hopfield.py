"""The rules for a Hopfield circuit.

Errors are measured against the *cost signal*, which is the typical difference between the currents
that the costs drive into competing neurons. An error as large as that leaves the answer to chance.
"""

from collections.abc import Iterator
from math import hypot, sqrt

import numpy as np
from scipy import constants

from hopwire.arrays import Floats
from hopwire.circuits.hopfield.circuit import (
    LEAST_FARADS,
    MAX_RESET_RESIDUE,
    MOST_FARADS,
    HopfieldCircuit,
)
from hopwire.devices import diode
from hopwire.devices.opamp import OpAmp
from hopwire.devices.roles import Role
from hopwire.devices.sigmoid import Sigmoid
from hopwire.devices.vendor import datasheet
from hopwire.rules import board, nominal, stability
from hopwire.rules.finding import Finding
from hopwire.settings import engineering
from hopwire.simulation.trace import Trace

_MAX_RANDOM_ERROR = 0.1
_MAX_RANGE_ERROR = 0.01
_LEAST_SHARE_OF_GAIN = 0.9
_OPEN_LOOP_MARGIN = 10
"""An op-amp's open-loop gain must be this many times the gain that it is to give."""
_COMPARATOR_SIGMAS = 5
_BIAS_CURRENT_SIGMAS = 3
"""A datasheet's bias current is taken for this many σ of its spread."""


def findings(circuit: HopfieldCircuit, sigma: float | None, run: Trace | None) -> list[Finding]:
    """Return the finding of every rule that applies. `sigma` is that of the offsets, if known."""
    return [
        _weight_range(circuit),
        _capacitor_range(circuit),
        board.load(circuit),
        *_headroom(circuit),
        *_gain(circuit),
        *_offset(circuit, sigma),
        *_noise(circuit),
        *_rounding(circuit),
        *_resolution(circuit),
        *_read_out(circuit),
        *stability.findings(circuit, run),
        *_slew(circuit),
        *_reset(circuit),
        board.floating(circuit),
        board.run_time(circuit),
        nominal.answer(circuit, run),
    ]


def findings_of_any_netlist(circuit: HopfieldCircuit, sigma: float | None) -> list[Finding]:
    """Return the findings that need only the scale, the gain and the time constant."""
    found = [*_offset(circuit, sigma), *_noise(circuit), *_resolution(circuit)]
    found += [*_read_out(circuit), *_slew(circuit)]
    if circuit.switches.rows(Role.RESET).size or not circuit.release:
        found += _reset(circuit)
    return found


def _weight_range(circuit: HopfieldCircuit) -> Finding:
    sizing = circuit.sizing
    weights = abs(sizing.wanted.neurons).tocoo()
    too_weak = weights.data < sizing.unit_ohms / circuit.hardware.max_resistance
    errors = abs(sizing.built.neurons - sizing.wanted.neurons)
    worst = errors[weights.row[too_weak], weights.col[too_weak]].max() if too_weak.any() else 0.0
    return Finding(
        rule="range",
        what=f"error of {too_weak.sum():,} weights past max_resistance, against the cost signal",
        value=_share_of_cost_signal(circuit, worst),
        limit=_MAX_RANGE_ERROR,
        unit="%",
        remedy="raise max_resistance or max_load, or lower min_resistance",
    )


def _capacitor_range(circuit: HopfieldCircuit) -> Finding:
    """Hold the timing capacitor to whichever of its two limits is nearer."""
    farads = circuit.timing_farads
    is_small = farads < sqrt(LEAST_FARADS * MOST_FARADS)
    return Finding(
        rule="range",
        what="timing capacitor",
        value=farads,
        limit=LEAST_FARADS if is_small else MOST_FARADS,
        unit="F",
        remedy=f"{'raise' if is_small else 'lower'} time_constant, or change min_resistance",
        least=is_small,
    )


def _headroom(circuit: HopfieldCircuit) -> Iterator[Finding]:
    opamp, sizing, signals = circuit.opamp, circuit.sizing, _resting_signals(circuit)
    needs = {}
    if circuit.diodes.rows(Role.RECTIFIER).size:
        needs["rectifiers"] = circuit.v_ref + diode.MAX_DROP
    elif opamp and circuit.amplifiers.rows(Role.INVERTER, Role.REFERENCE).size:
        needs["inverters"] = circuit.v_ref
    if sizing.built.summers.nnz:  # one neuron too many gives V_ref times the summer's gain
        at_rest = np.abs(signals[circuit.energy.size : -1])
        needs["summers"] = circuit.v_ref * np.maximum(at_rest, sizing.built.summer_gain).max()
    if circuit.amplifiers.rows(Role.INTEGRATOR).size:
        drive = sizing.built.neurons @ signals + sizing.built.inputs * circuit.input_signals
        needs["integrators"] = np.abs(drive * sizing.volts_per_unit).max()
    for stages, volts in needs.items():
        yield Finding(
            rule="headroom",
            what=f"swing that the {stages} need",
            value=float(volts),
            limit=float(opamp.swing(circuit.supply) if opamp else circuit.supply),
            unit="V",
            remedy="raise supply, or use an op-amp with more swing",
        )


def _gain(circuit: HopfieldCircuit) -> Iterator[Finding]:
    amplifiers, sizing = circuit.amplifiers, circuit.sizing
    model = amplifiers.model_of(amplifiers.rows(Role.OUTPUT)[0])
    if isinstance(model, Sigmoid):  # it has whatever gain is asked for
        return
    limit, against = sizing.built_gain / _LEAST_SHARE_OF_GAIN, "what its parts give"
    opamp = datasheet(model)
    if opamp and opamp.gain / _OPEN_LOOP_MARGIN < limit:
        limit, against = opamp.gain / _OPEN_LOOP_MARGIN, "a tenth of the open-loop gain"
    yield Finding(
        rule="gain",
        what=f"gain of the output stage, against {against}",
        value=sizing.wanted_gain,
        limit=limit,
        unit="",
        remedy='lower the energy\'s gain, raise max_resistance, or try neuron = "integrator"',
    )


def _offset(circuit: HopfieldCircuit, sigma: float | None) -> Iterator[Finding]:
    if circuit.opamp is None and sigma is None:
        return
    opamp = circuit.opamp or OpAmp(bias_current=0)
    what, share = "error from offsets", None
    remedy = board.UNKNOWN_SPREAD_REMEDY
    if sigma is not None:
        what += f" of σ = {engineering(sigma, 'V')}"
        share = _input_error(circuit, sigma, abs(opamp.bias_current) / _BIAS_CURRENT_SIGMAS)
        remedy = (
            "use an op-amp with less offset, a higher supply, the bus, or an energy with less gain"
        )
    yield Finding(
        rule="offset",
        what=f"{what}, against the cost signal",
        value=share,
        limit=_MAX_RANDOM_ERROR,
        unit="%",
        remedy=remedy,
    )


def _noise(circuit: HopfieldCircuit) -> Iterator[Finding]:
    """Add up the white noise of a neuron's op-amps and resistors. Slower noise acts as an offset.

    A noise voltage counts over the bandwidth of the output stage. A noise current is averaged on
    the capacitor for as long as the neurons take to decide.
    """
    opamp, sizing = circuit.opamp, circuit.sizing
    if opamp is None:
        return
    share, remedy = None, "give the amplifier's part, or its voltage_noise and current_noise"
    if opamp.voltage_noise is not None and opamp.current_noise is not None:
        kelvin = circuit.netlist.temperature + constants.zero_Celsius
        resistors = circuit.resistors
        in_each_block = np.bincount(resistors.block, 1 / resistors.value)
        siemens = np.median(in_each_block[circuit.timing_capacitors.block])
        amps_density = sqrt(4 * constants.k * kelvin * siemens + opamp.current_noise**2)
        amps = amps_density * sqrt(_noise_bandwidth(circuit.time_constant / _growth(circuit)))
        volts = opamp.voltage_noise * sqrt(_noise_bandwidth(opamp.lag(sizing.built_gain)))
        share = _input_error(circuit, volts, amps)
        remedy = "use a quieter op-amp, a higher supply, the bus, or an energy with less gain"
    yield Finding(
        rule="noise",
        what="rms noise at one neuron, against the cost signal",
        value=share,
        limit=_MAX_RANDOM_ERROR,
        unit="%",
        remedy=remedy,
    )


def _noise_bandwidth(time_constant: float) -> float:
    """Return the width in hertz of the ideal filter that passes as much noise as one pole."""
    return 1 / (4 * time_constant)


def _input_error(circuit: HopfieldCircuit, volts: float, amps: float) -> float:
    """Add up a neuron's errors from `volts` at each op-amp's input, and `amps` into its sum.

    The result is a share of the cost signal. What a summer adds to a whole row changes no choice.
    """
    sizing = circuit.sizing
    errors = [volts / abs(sizing.volts_per_unit) * _growth(circuit)]
    if circuit.amplifiers.rows(Role.INTEGRATOR).size:  # its virtual ground shifts every input
        errors.append(volts / circuit.v_ref * circuit.total_weight)
    errors.append(amps * sizing.unit_ohms / circuit.v_ref)
    return _share_of_cost_signal(circuit, float(np.linalg.norm(errors)))


def _growth(circuit: HopfieldCircuit) -> float:
    """Return how many times as much a shifted threshold counts as a current into the sum.

    It acts from the start, while the state has to grow. The neurons decide within τ/(λ·μ), with μ
    the greatest eigenvalue of T. Where noise makes the first choice anyway, it only takes the place
    of that noise.
    """
    energy = circuit.energy
    if energy.noise_driven:
        return 1.0
    _, greatest_eigenvalue = energy.eigenvalue_range()
    return max(1.0, energy.activation.gain * greatest_eigenvalue)


def _rounding(circuit: HopfieldCircuit) -> Iterator[Finding]:
    series, sizing = circuit.hardware.series, circuit.sizing
    if series == "exact":
        return
    signals = _resting_signals(circuit)
    if circuit.hardware.inputs:  # the codes make up for the rounding of the biases
        signals[-1] = 0
    errors = (sizing.built.neurons - sizing.wanted.neurons) @ signals
    yield Finding(
        rule="rounding",
        what=f"error from {series} values, against the cost signal",
        value=_share_of_cost_signal(circuit, float(errors.std())),
        limit=_MAX_RANDOM_ERROR,
        unit="%",
        remedy="use a finer series, or raise D",
    )


def _slew(circuit: HopfieldCircuit) -> Iterator[Finding]:
    slew_time = circuit.sizing.loop.slew_time
    if slew_time:
        yield Finding(
            rule="slew",
            what="time constant, against the time to slew over V_ref",
            value=circuit.time_constant,
            limit=slew_time,
            unit="s",
            remedy=stability.SLOWER_REMEDY,
            least=True,
        )


def _reset(circuit: HopfieldCircuit) -> Iterator[Finding]:
    if circuit.switches.rows(Role.RESET).size:
        yield Finding(
            rule="reset",
            what="a reset switch, against 1% of the resistance that it shorts",
            value=circuit.sizing.switch_ohms,
            limit=MAX_RESET_RESIDUE * circuit.time_constant / circuit.timing_farads,
            unit="Ω",
            remedy="lower switch_resistance, or raise min_resistance",
        )
    elif not all(model.is_ideal for model in circuit.amplifiers.models):
        yield Finding(
            rule="reset",
            what="reset switches, without which a real board does not start as it is simulated",
            value=0,
            limit=circuit.neurons,
            unit="",
            remedy="remove reset = false",
            least=True,
        )


def _read_out(circuit: HopfieldCircuit) -> Iterator[Finding]:
    inputs = circuit.hardware.inputs
    if inputs is None:
        return
    yield Finding(
        rule="read-out",
        what=f"{_COMPARATOR_SIGMAS} σ of a comparator, against half the way to off or on",
        value=_COMPARATOR_SIGMAS * inputs.comparator_offset,
        limit=min(inputs.threshold, 1 - inputs.threshold) * circuit.v_ref / 2,
        unit="V",
        remedy="use comparators with less offset, a threshold nearer 50%, or a higher supply",
    )


def _resolution(circuit: HopfieldCircuit) -> Iterator[Finding]:
    """Add up a converter's rounding and its errors, which are largest at the end of its range."""
    inputs = circuit.hardware.inputs
    if inputs is None:
        return
    low, high = inputs.range
    rounding = (high - low) / inputs.top_code / sqrt(12)
    volts = hypot(rounding, inputs.offset, inputs.gain_error * max(-low, high))
    error = volts / circuit.v_ref * float(np.max(circuit.sizing.built.inputs))
    yield Finding(
        rule="resolution",
        what=f"error of converters of {inputs.bits} bits, against the cost signal",
        value=_share_of_cost_signal(circuit, error),
        limit=_MAX_RANDOM_ERROR,
        unit="%",
        remedy="use converters with more bits or less error, or narrow the problem's input_range",
    )


def _resting_signals(circuit: HopfieldCircuit) -> Floats:
    return circuit.sizing.built.signals(circuit.energy.resting_state)


def _share_of_cost_signal(circuit: HopfieldCircuit, error: float) -> float:
    """Where all costs are equal there is no such signal, and no error can lose the optimum."""
    signal = circuit.energy.cost_signal
    return float(error / signal) if signal else 0.0
