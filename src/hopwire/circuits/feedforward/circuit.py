"""How a network's circuit is driven, read and scored."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import isclose
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hopwire.arrays import Bools, Floats, Ints
from hopwire.circuits.circuit import Answer, Circuit, WeightMap
from hopwire.circuits.feedforward.scaling import NetworkScaling, activated
from hopwire.circuits.hardware import CopiedStage
from hopwire.circuits.packages import Packages
from hopwire.circuits.redundancy import copy_number
from hopwire.circuits.simulation_settings import Simulation
from hopwire.devices.parts import SHARED, Parts
from hopwire.devices.roles import Role, Signal
from hopwire.errors import InputError
from hopwire.netlist.analysis import Sweep
from hopwire.netlist.waveforms import Waveforms
from hopwire.networks.network import Network
from hopwire.networks.scores import healthy_cost, network_scores
from hopwire.problems.problem import Reference

_SAME_ERROR = 1e-3
"""Two runs of a network that is judged by its error agree to within this share of its range."""

_ERROR_CLASSES = {
    Role.INPUT: "input",
    Role.CONNECTION: "weight",
    Role.BIAS: "summation",
    Role.GAIN: "summation",
    Role.SUMMER: "summation",
    Role.OUTPUT: "activation",
    Role.LIMITER: "activation",
    Role.RECTIFIER: "activation",
    Role.CATCH: "activation",
}
_BLOCK_ERROR_CLASSES = {Role.INVERTER: "input", Role.REFERENCE: "system"}
"""All the parts of these blocks are in one class."""

_SHAPE_SAMPLES = 2000
_BESIDE_A_STEP = 0.005
"""Shapes are compared from this share of V_ref outwards, which is clear of a step's ramp."""


class BuiltActivation(NamedTuple):
    """How op-amps make the activation of one layer, which is counted from 1."""

    layer: int
    activation: str
    shape: str
    error: float
    """The largest difference from the true function, in the network's units. For a step it leaves
    out the ramp."""


class Synapses(NamedTuple):
    """The resistors of a network's weights and biases, with an entry for each."""

    row: Ints
    """Its row in the table of resistors."""
    layer: Ints
    neuron: Ints
    source: Ints
    """Layers, neurons and the layer's inputs count from 1. A bias has a source of 0."""
    in_series: Ints
    """How many resistors are in its chain, itself included."""
    in_parallel: Ints
    """How many such chains share its weight."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkCircuit(Circuit):
    """A circuit with a summing amplifier and an activation for each neuron of a network."""

    has_gap = False
    has_graded_cost = True

    problem: Network
    scaling: NetworkScaling

    def analysis(self, settings: Simulation) -> Sweep:
        return Sweep(
            outputs=self.outputs,
            full_scale=self.v_ref,
            time_limit=settings.time_limit,
            notes=self.notes(),
        )

    def _reading_notes(self) -> tuple[str, ...]:
        nodes = "nodes: in layer 2, neuron 6, u2_6 is the sum, v2_6 the output and n2_6 its inverse"
        outputs = f"outputs: {self._output_volts:.10g} V stand for 1"
        if self.opamp is None:
            return nodes, outputs, *self._medians()
        return (
            "nodes: in layer 2, neuron 6, s2_6 is the summing node, v2_6 the output and n2_6 its "
            "inverse",
            *(f"input: {formula}" for formula in self._input_formulas()),
            outputs,
            *self._medians(),
        )

    def instructions(self) -> list[str]:
        if self.opamp is None:
            return self._medians()
        lines = ["Apply the value x of each input as this voltage:"]
        names = self.problem.input_names or [""] * len(self._input_nodes)
        for formula, name in zip(self._input_formulas(), names, strict=True):
            lines.append(f"  {formula}  ({name})" if name else f"  {formula}")
        lines.append(f"On the outputs, {self._output_volts:.6g} V stand for 1.")
        return lines + self._medians()

    def _medians(self) -> list[str]:
        """Return a line for each output of which the host must take a median."""
        if self.hardware.read_out != "median":
            return []
        return [
            f"Read output {number} as the median of {', '.join(names)}."
            for number, names in enumerate(self._output_names, 1)
        ]

    @property
    def _output_names(self) -> list[list[str]]:
        return [[self.nodes[node] for node in copies] for copies in self.output_nodes.T]

    def approximations(self) -> list[str]:
        return [
            f"The {activation} of layer {layer} is {shape}, with a largest error of {error:.3f}."
            for layer, activation, shape, error in self.built_activations()
        ]

    def facts(self) -> dict[str, object]:
        names = self.problem.input_names or [None] * len(self._input_nodes)
        centres, volts = self.scaling.input_centres.tolist(), self.scaling.input_volts.tolist()
        return {
            "inputs": [
                {"node": node, "name": name, "centre": centre, "volts_per_unit": scale}
                for node, name, centre, scale in zip(
                    self._input_nodes, names, centres, volts, strict=True
                )
            ],
            "output_nodes": self._output_names,
            "output_volts_per_unit": self._output_volts,
            "activations": [built._asdict() for built in self.built_activations()],
        }

    def built_activations(self) -> list[BuiltActivation]:
        """Return the shape of each activation that is made of op-amps, and its largest error."""
        found, layers = [], zip(self.problem.layers, self.scaling.layers, strict=True)
        positive = self.v_ref * np.linspace(_BESIDE_A_STEP, 1, _SHAPE_SAMPLES)
        volts = np.append(-positive, positive)[:, None]
        for number, (layer, scale) in enumerate(layers, 1):
            if scale.shape:
                sums = volts / scale.sum_volts
                error = np.abs(activated(layer, scale, sums) - layer.function.value(sums)).max()
                found.append(
                    BuiltActivation(number, layer.activation, scale.shape.name, float(error))
                )
        return found

    def _input_formulas(self) -> Iterator[str]:
        """Yield the voltage of each input for a value x, such as ``in_1 = (x - 13) * 3.94 V``."""
        centres, volts = self.scaling.input_centres, self.scaling.input_volts
        for node, centre, scale in zip(self._input_nodes, centres, volts, strict=True):
            term = f"(x {'-' if centre > 0 else '+'} {abs(centre):.14g})" if centre else "x"
            yield f"{node} = {term} * {scale:.10g} V"

    @property
    def _input_nodes(self) -> list[str]:
        return [self.nodes[node] for node in self.sources.node[self.stimulus.inputs]]

    @property
    def _output_volts(self) -> float:
        """The volts for an output of 1, which all the neurons of the last layer share."""
        return float(self.scaling.layers[-1].output_volts[0])

    @property
    def output_nodes(self) -> Ints:
        """The `outputs` with a column for each, and a row for each copy that the host reads."""
        return self.outputs.reshape(-1, len(self.problem.layers[-1].bias))

    def read(self, readings: Floats) -> Floats:
        """Return each board's outputs in the network's own units, with a row for each pattern."""
        if self.hardware.read_out == "median":
            by_copy = readings.reshape(*readings.shape[:-1], *self.output_nodes.shape)
            readings = np.median(by_copy, axis=-2)
        return readings / self._output_volts

    def margins(self, outputs: Floats) -> list[float | None]:
        return [None] * len(outputs)

    def answers(self, outputs: Floats, settings: Simulation) -> list[Answer]:
        return [
            Answer(valid=True, **score._asdict()) for score in network_scores(self.problem, outputs)
        ]

    @property
    def reference(self) -> Reference:
        """The cost of the healthy network, and that of guessing."""
        network = self.problem
        wrong_by_chance = 1 - 1 / max(len(network.classes), 1)
        return Reference(healthy_cost(network), wrong_by_chance * len(network.patterns))

    def scoring_facts(self) -> tuple[object, ...]:
        return self.problem.labels, self.problem.classes, self.problem.classifies

    def same_cost(self, one: float | None, other: float | None) -> bool:
        if self.problem.classes or one is None or other is None:
            return one == other
        return isclose(one, other, rel_tol=_SAME_ERROR, abs_tol=_SAME_ERROR)

    def waveform_columns(self, waveforms: Waveforms) -> dict[str, Floats]:
        nodes = {self.nodes[n]: waveforms.volts[:, n] for n in (*self.outputs, *self.states)}
        return {"pattern": waveforms.time, **nodes}

    def amplifiers_of(self, stage: CopiedStage) -> Bools:
        """Tell which amplifiers belong to a stage. The last layer counts as the outputs."""
        parts, (layers, width) = self.amplifiers, self.problem.shape
        in_last_layer = parts.neuron >= (layers - 1) * width
        members = {
            "neurons": (parts.neuron != SHARED) & ~in_last_layer,
            "outputs": in_last_layer,
            "inverters": parts.role == Role.INVERTER,
            "summers": np.zeros(len(parts), bool),  # each is a part of its neuron
            "references": parts.role == Role.REFERENCE,
            "networks": np.ones(len(parts), bool),
        }
        return np.asarray(members[stage])

    def synapses(self) -> Synapses:
        """Return the weight or the bias that each resistor implements."""
        resistors = self.resistors
        rows = resistors.rows(Role.CONNECTION, Role.BIAS)
        owner, signal, copy = resistors.neuron[rows], resistors.signal[rows], resistors.copy[rows]
        source = np.where(signal == Signal.REFERENCE, 0, signal + 1)
        _, weight = np.unique(np.column_stack([owner, source]), axis=0, return_inverse=True)
        begins_chain = copy_number(copy, "in_series") == 0
        in_parallel = np.bincount(weight[begins_chain])[weight]
        layer, neuron = np.divmod(owner, self.problem.shape[1])
        return Synapses(
            row=rows,
            layer=layer + 1,
            neuron=neuron + 1,
            source=source,
            in_series=np.bincount(weight)[weight] // in_parallel,
            in_parallel=in_parallel,
        )

    def weight_map(self) -> WeightMap:
        synapses, resistors = self.synapses(), self.resistors
        before_layer = np.cumsum([0, *(len(layer.bias) for layer in self.problem.layers)])
        target = before_layer[synapses.layer - 1] + synapses.neuron - 1
        # The k resistors of a chain together have 1/k of the conductance of one.
        siemens = (
            resistors.sign[synapses.row] / resistors.value[synapses.row] / synapses.in_series**2
        )
        weights = sparse.coo_array((siemens, (target, synapses.source)))
        weights.sum_duplicates()
        return WeightMap(
            siemens=weights,
            rows="into neuron, layer by layer",
            columns="from reference, then the layer's inputs",
        )

    def is_layer_part(self, table: type[Parts]) -> Bools:
        return np.isin(self.table(table).role, (Role.OUTPUT, Role.CONNECTION))

    def error_class(self, table: type[Parts], row: int) -> str:
        """Return one of Piuri's four classes, or ``system`` for a part that many neurons share."""
        if table is Packages:
            return "system"
        parts, block_role = self.table(table), self.netlist.block_of(table, row).role
        if block_role in _BLOCK_ERROR_CLASSES:
            return _BLOCK_ERROR_CLASSES[block_role]
        if parts.role[row] == Role.GAIN and parts.block[row] not in self._summer_blocks:
            return "activation"
        return _ERROR_CLASSES.get(Role(parts.role[row]), "system")

    @cached_property
    def _summer_blocks(self) -> set[int]:
        amplifiers = self.amplifiers
        return set(amplifiers.block[np.isin(self.stage_outputs, self.states)].tolist())


def as_network(circuit: Circuit) -> NetworkCircuit:
    """Return a network's circuit as such. Raise `InputError` for any other circuit."""
    if not isinstance(circuit, NetworkCircuit):
        raise InputError(
            f'this needs a network, and not a {circuit.problem.kind}; use kind = "network"'
        )
    return circuit
