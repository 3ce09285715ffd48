"""The order in which a section's stages are read: neuron by neuron, and along the signal."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from hopwire.circuits.circuit import Circuit
from hopwire.devices.parts import SHARED
from hopwire.exports.components import GROUND_NET, Kind, Stage


def neurons_of_blocks(circuit: Circuit) -> dict[str, int]:
    """Return the neuron of each block that has more than resistors, by the block's name."""
    return {
        circuit.netlist.block_names[block]: neuron
        for parts in (circuit.switches, circuit.capacitors, circuit.amplifiers)
        for block, neuron in zip(parts.block.tolist(), parts.neuron.tolist(), strict=True)
    }


def in_signal_order(stages: Sequence[Stage], neuron_of: Mapping[str, int]) -> list[list[Stage]]:
    """Return the stages of each neuron, and those that are shared, each after what drives it."""
    neurons = groupby(stages, key=lambda stage: neuron_of.get(stage.name, SHARED))
    return [_chained(list(own)) for _, own in neurons]


def _chained(stages: list[Stage]) -> list[Stage]:
    """Follow each signal as far as it goes, so that copies of a neuron come one after the other."""
    stages = sorted(stages, key=lambda stage: not stage.parts)  # a lone switch is on an output
    driven, inputs = list(map(_driven, stages)), list(map(_inputs, stages))
    waiting = list(range(len(stages)))
    chain: list[int] = []
    while waiting:
        pending = {net for index in waiting for net in driven[index]}
        following = [index for index in waiting if chain and inputs[index] & driven[chain[-1]]]
        ready = [index for index in waiting if not inputs[index] & pending]
        chain.append((following or ready or waiting)[0])
        waiting.remove(chain[-1])
    return [stages[index] for index in chain]


def _driven(stage: Stage) -> set[str | None]:
    parts = (part for part in stage.parts if part.kind in (Kind.DIODE, Kind.CAPACITOR))
    nets = {net for part in parts for net in part.nets}
    return (nets | {stage.opamp.net("out")} if stage.opamp else nets) - {GROUND_NET}


def _inputs(stage: Stage) -> set[str | None]:
    """A signal starts at a capacitor, which is where a neuron's loop is cut."""
    if any(part.kind is Kind.CAPACITOR for part in stage.parts):
        return set()
    nets = {net for part in stage.parts for net in part.nets}
    return (nets | {stage.opamp.net("plus")} if stage.opamp else nets) - _driven(stage)
