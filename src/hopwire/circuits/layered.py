"""From a feed-forward network to summing amplifiers and resistors.

A summer inverts, so a positive weight hangs on the inverse of its signal.
"""

from dataclasses import replace

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit, Layering, Scale
from hopwire.circuits.draft import Draft
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.models import IdealOpAmp, Library, Transfer
from hopwire.circuits.parts import SHARED, Role, Sources
from hopwire.circuits.stages import inverters, light_load, virtual_grounds
from hopwire.circuits.values import preferred_above
from hopwire.networks.layers import Layer, run
from hopwire.networks.network import Network
from hopwire.settings import SettingError

_LOAD_SHARE = 0.7
_ANY_RESISTANCE = 1e12


def compile_network(
    network: Network, hardware: Hardware, library: Library, like: Layering | None = None
) -> Circuit:
    """The circuit. With `like`, it keeps the scales and the feedback resistors of another."""
    for key in ("neuron", "wiring", "time_constant", "reset"):
        if getattr(hardware, key) != Hardware.model_fields[key].default:
            raise SettingError(("hardware", key), "does not apply to a network; remove it")
    # Trained weights span more than any stock does. With ideal parts, keep even the least of them.
    unbounded = (
        not library.opamp
        and hardware.series == "exact"
        and "max_resistance" not in hardware.model_fields_set
    )
    draft = Draft(
        hardware.model_copy(update={"max_resistance": _ANY_RESISTANCE} if unbounded else {}),
        library,
    )
    draft.ideal_opamp = IdealOpAmp(gain=1e11)  # the errors of many layers multiply
    full = min(draft.v_ref, 0.8 * draft.swing)
    volts = input_volts = (
        like.input_volts if like else full / (np.abs(network.scaled_for).max() or 1)
    )

    names = [str(k + 1) for k in range(network.patterns.shape[1])]
    signals, owners = draft.nodes("in_", names), np.full(len(names), SHARED)
    draft.add(Sources.of(role=Role.INPUT, node=signals, value=1))
    scales, sums, lag = [], [], 0.0
    passes = run(network.layers, network.scaled_for)
    for number, (layer, healthy) in enumerate(zip(network.layers, passes, strict=True)):
        inverses = inverters(draft, owners, signals, names if number else [f"0_{k}" for k in names])
        names = [f"{number + 1}_{k + 1}" for k in range(len(layer.bias))]
        owners = number * network.shape[1] + np.arange(len(names))
        scale = like.scales[number] if like else _scale(draft, layer, healthy.sums, volts, full)
        gains = _gains(draft, layer, volts, scale.sum_volts)
        sums.append(_summers(draft, layer, owners, names, gains, scale.feedback, signals, inverses))
        signals = _activations(draft, layer, number + 1, owners, names, sums[-1], scale)
        scales.append(scale)
        volts = scale.output_volts
        if draft.opamp:
            lag += draft.opamp.lag(1 + np.abs(gains).sum(axis=1).max()) + draft.opamp.lag(2)
            lag += full / draft.opamp.slew_rate
    form = Layering(input_volts, network.patterns * input_volts, tuple(scales))
    return replace(
        Circuit.of(draft, network, form, signals, np.concatenate(sums), lag), hardware=hardware
    )


def _scale(draft: Draft, layer: Layer, sums: Floats, input_volts: float, full: float) -> Scale:
    """The largest sum of the patterns gives `full` volts, and so does a bounded output."""
    sum_volts, hardware = full / (np.abs(sums).max() or 1), draft.hardware
    gains = np.abs(_gains(draft, layer, input_volts, sum_volts))
    load = full * gains[:, :-1].sum(axis=0).max() / (_LOAD_SHARE * hardware.max_load)
    least = max(hardware.min_resistance * gains.max(), load, light_load(draft))
    output_volts = full if layer.function.high == 1 else sum_volts
    return Scale(
        sum_volts, output_volts, min(preferred_above(least, hardware), hardware.max_resistance)
    )


def _gains(draft: Draft, layer: Layer, input_volts: float, sum_volts: float) -> Floats:
    return np.column_stack([layer.weights / input_volts, layer.bias / draft.v_ref]) * sum_volts


def _summers(
    draft: Draft,
    layer: Layer,
    owners: Ints,
    names: list[str],
    gains: Floats,
    feedback: float,
    signals: Ints,
    inverses: Ints,
) -> Ints:
    linear, minus = layer.activation == "linear", draft.nodes("s", names)
    outs = draft.nodes("v" if linear else "u", names)
    virtual_grounds(draft, Role.OUTPUT if linear else Role.SUMMER, owners, minus, outs)
    draft.resistors(Role.GAIN, owners, minus, outs, feedback)
    neuron, source = np.nonzero(gains)
    gain = gains[neuron, source]
    drivers = np.where(
        gain > 0,
        np.append(inverses, draft.reference(-1))[source],
        np.append(signals, draft.reference(+1))[source],
    )
    role = np.where(source < len(signals), Role.CONNECTION, Role.BIAS)
    draft.resistors(role, owners[neuron], minus[neuron], drivers, feedback / np.abs(gain))
    return outs


def _activations(
    draft: Draft,
    layer: Layer,
    number: int,
    owners: Ints,
    names: list[str],
    sums: Ints,
    scale: Scale,
) -> Ints:
    if layer.activation == "linear":
        return sums
    model = Transfer(layer.activation, number, 1 / scale.sum_volts, scale.output_volts)
    draft.amplifiers(Role.OUTPUT, owners, model, plus=sums, out=(outs := draft.nodes("v", names)))
    return outs
