"""The rules for a feed-forward network's circuit."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.circuits.feedforward.scaling import centred, is_varied, noise_gains, voltage_gains
from hopwire.circuits.imported.circuit import ImportedNetworkCircuit
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices import diode
from hopwire.devices.model import AmplifierModel
from hopwire.devices.parts import ROOM_TEMPERATURE
from hopwire.devices.vendor import datasheet
from hopwire.draws import Draws
from hopwire.engines.solve import solve_batch, unknown_to_the_fast_engine
from hopwire.faults.variation import Variation
from hopwire.networks.layers import LayerSignals
from hopwire.networks.layers import run as run_layers
from hopwire.networks.network import Network
from hopwire.rules import board
from hopwire.rules.finding import Finding
from hopwire.rules.nominal import NO_RUN_REMEDY
from hopwire.rules.weights.network import PartComparison
from hopwire.settings import engineering
from hopwire.simulation.trace import Trace

_PPM = 1e-6
_MAX_OUTPUT_ERROR = 0.02
_MAX_DEVIATION = 0.01
"""Of the patterns that change class, or of the RMS error against the range of the outputs."""
_MAX_OFFSET_IN_A_SPAN = 0.02
_BOARDS, _MAX_PATTERNS = 20, 250
"""The effect of offsets is measured on this many seeded boards, with at most this many patterns."""


def findings(circuit: NetworkCircuit, sigma: float | None, run: Trace | None) -> list[Finding]:
    """Return the finding of every rule that applies. `sigma` is that of the offsets, if known."""
    found = [_resistor_range(circuit), *_headroom(circuit), *_shape(circuit)]
    if circuit.opamp or sigma is not None:
        found += [_signal_range(circuit, sigma), _offset(circuit, sigma)]
    return [
        *found,
        _rounding(circuit, run),
        board.load(circuit),
        board.floating(circuit),
        board.run_time(circuit),
    ]


def findings_of_a_netlist(
    circuit: ImportedNetworkCircuit, sigma: float | None, run: Trace | None
) -> list[Finding]:
    """Return `weights`, and the finding of every rule that needs no compiler's plan."""
    answer = replace(_rounding(circuit, run), rule="answer", what="largest output error")
    if run is not None:
        remedy = "correct what the rule weights names, or use the scales that hopwire build prints"
        answer = replace(answer, remedy=remedy)
    found = [PartComparison(circuit).finding(), answer, *_shape(circuit)]
    has_equations = not unknown_to_the_fast_engine(_with_datasheet_models(circuit).netlist)
    if has_equations and (circuit.opamp or sigma is not None):
        found.append(_offset(circuit, sigma))
    if len(circuit.amplifiers):
        found.append(board.load(circuit))
    return [*found, board.run_time(circuit)]


def _resistor_range(circuit: NetworkCircuit) -> Finding:
    """A corner's temperature may take a resistor of the highest value a little beyond it."""
    rise = abs(circuit.netlist.temperature - ROOM_TEMPERATURE)
    highest = circuit.hardware.max_resistance * (1 + _PPM * circuit.hardware.tempco * rise)
    return Finding(
        rule="range",
        what="resistors past max_resistance",
        value=int(np.count_nonzero(circuit.resistors.value > highest)),
        limit=0,
        unit="",
        remedy="set max_resistance, so that the weights that need more are left out",
    )


def _headroom(circuit: NetworkCircuit) -> Iterator[Finding]:
    """Compare the swing with the largest input, and with the most that any summer must give."""
    if circuit.opamp is None:
        return
    needs = {"the inverters of the inputs": np.abs(circuit.stimulus.patterns).max()}
    layers = zip(_signals(circuit), circuit.scaling.layers, strict=True)
    for number, (signals, scale) in enumerate(layers, 1):
        volts = signals.sums * scale.sum_volts
        most = volts.max() + scale.shape.shift + diode.MAX_DROP if scale.shape else abs(volts).max()
        needs[f"the summers of layer {number}"] = most
    stages = max(needs, key=needs.__getitem__)
    yield Finding(
        rule="headroom",
        what=f"swing that {stages} need",
        value=float(needs[stages]),
        limit=circuit.opamp.swing(circuit.supply),
        unit="V",
        remedy="build for patterns that span all inputs, or use an op-amp with more swing",
    )


def _shape(circuit: NetworkCircuit) -> Iterator[Finding]:
    network = circuit.problem
    if circuit.built_activations():
        shaped = circuit.scaling.shaped_outputs(network.layers, network.patterns)
        measure, deviation = _deviation(network, shaped, network.healthy)
        yield Finding(
            rule="shape",
            what=f"{measure}, from the shapes of the activations",
            value=deviation,
            limit=_MAX_DEVIATION,
            unit="%",
            remedy="use a finer series, or train the network with relu, which is built exactly",
        )


def _signal_range(circuit: NetworkCircuit, sigma: float | None) -> Finding:
    """Compare the offset with the span of each input, and with that of each layer's best sum.

    A summer multiplies its offset by its noise gain. A signal that never changes needs no span.
    """
    what, share, remedy = "offset against the span of a signal", None, board.UNKNOWN_SPREAD_REMEDY
    if sigma is not None:
        spans = _spans(circuit)
        signal = min(spans, key=spans.__getitem__, default=None)
        what = f"offset against the span of {signal or 'a signal'}"
        share = sigma / spans[signal] if signal else 0.0
        remedy = "use an op-amp with less offset, or a higher supply"
        if circuit.opamp is None:
            remedy = "use real op-amps, with which each input has a scale of its own"
    return Finding(
        rule="range", what=what, value=share, limit=_MAX_OFFSET_IN_A_SPAN, unit="%", remedy=remedy
    )


def _spans(circuit: NetworkCircuit) -> dict[str, float]:
    """Return the volts that each changing signal spans at an op-amp's input, by its name."""
    scaling = circuit.scaling
    input_spans = np.ptp(circuit.stimulus.patterns, axis=0) * is_varied(circuit.problem.patterns)
    spans = {f"input {number}": span for number, span in enumerate(input_spans.tolist(), 1)}
    layers, signal_volts = (
        centred(circuit.problem.layers, scaling.input_centres),
        scaling.input_volts,
    )
    stages = zip(layers, _signals(circuit), scaling.layers, strict=True)
    for number, (layer, signals, scale) in enumerate(stages, 1):
        gains = voltage_gains(layer, signal_volts, scale.sum_volts, circuit.v_ref)
        sum_spans = np.ptp(signals.sums, axis=0) * scale.sum_volts * is_varied(signals.sums)
        spans[f"the sums of layer {number}"] = float((sum_spans / noise_gains(gains)).max())
        signal_volts = scale.output_volts
    return {signal: span for signal, span in spans.items() if span}


def _offset(circuit: NetworkCircuit, sigma: float | None) -> Finding:
    """Compare boards that have random offsets with one that has neither those nor bias currents."""
    what, deviation, remedy = "error from offsets", None, board.UNKNOWN_SPREAD_REMEDY
    if sigma is not None:
        patterns = circuit.stimulus.patterns
        some = circuit.stimulus.with_patterns(patterns[:: ceil(len(patterns) / _MAX_PATTERNS)])
        nominal = replace(_with_datasheet_models(circuit), stimulus=some)
        boards = Variation(offset=sigma).varied(nominal, Draws(trial=np.arange(_BOARDS)[:, None]))
        perfect = _with_datasheet_models(nominal, bias_current=0.0)
        measure, deviation = _deviation(
            circuit.problem, _outputs(boards, _BOARDS), _outputs(perfect, 1)
        )
        what = f"{measure}, from bias currents and offsets of σ = {engineering(sigma, 'V')}"
        remedy = "use an op-amp with less offset and bias current, or a higher supply"
    return Finding(
        rule="offset", what=what, value=deviation, limit=_MAX_DEVIATION, unit="%", remedy=remedy
    )


def _rounding(circuit: NetworkCircuit, run: Trace | None) -> Finding:
    """Compare the nominal run with the network that has exact weights and the shapes as built."""
    network, error, remedy = circuit.problem, None, NO_RUN_REMEDY
    if run is not None:
        shaped = circuit.scaling.shaped_outputs(network.layers, network.patterns)
        errors = circuit.read(run.volts[:, circuit.outputs]) - shaped
        error = float(np.abs(errors).max() / network.output_range)
        remedy = "use a finer series, a wider range, or op-amps with more gain"
    return Finding(
        rule="rounding",
        what="largest output error from the series, the range and the op-amps' gain",
        value=error,
        limit=_MAX_OUTPUT_ERROR,
        unit="%",
        remedy=remedy,
    )


def _deviation(network: Network, outputs: Floats, reference: Floats) -> tuple[str, float]:
    """Return the name of the measure that suits a network, and how far outputs are off by it."""
    if network.classifies:
        changed = network.decided(outputs) != network.decided(reference)
        return "patterns that change class", float(changed.mean())
    rms = np.sqrt(np.mean((outputs - reference) ** 2))
    return "RMS error against the output range", float(rms / network.output_range)


def _signals(circuit: NetworkCircuit) -> list[LayerSignals]:
    return run_layers(circuit.problem.layers, circuit.problem.patterns)


def _with_datasheet_models(circuit: NetworkCircuit, **figures: float) -> NetworkCircuit:
    """Return the circuit with op-amps that the fast engine can run, and any `figures` changed."""

    def changed(model: AmplifierModel) -> AmplifierModel:
        opamp = datasheet(model)
        return opamp.model_copy(update=figures) if opamp else model

    return circuit.with_parts(circuit.amplifiers.with_models(changed))


def _outputs(circuit: NetworkCircuit, boards: int) -> Floats:
    analysis = circuit.analysis(Simulation())
    endings = solve_batch(circuit.netlist, circuit.stimulus, analysis, "fast", boards)
    return circuit.read(endings.readings)
