"""From the parts of a network's circuit to behavioural errors and their effect (Section 5)."""

import numpy as np

from hopwire.arrays import Floats
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import Amplifiers, Resistors, Role
from hopwire.circuits.synapses import synapses
from hopwire.faults.places import Site
from hopwire.faults.universe import Universe
from hopwire.networks.layers import run
from hopwire.networks.masking import jacobians, margins


def error_class(circuit: Circuit, site: Site) -> str:
    """What a part's faults come to: one of the four classes, or ``system`` for what all share."""
    role, amplifiers = circuit.table(site.table).role[site.row], circuit.amplifiers
    if site.table is Resistors and role == Role.GAIN:
        (row,) = np.flatnonzero(amplifiers.minus == circuit.resistors.a[site.row])
        return "input" if amplifiers.role[row] == Role.INVERTER else "summation"
    classes = {
        **dict.fromkeys((Role.INPUT, Role.INVERTER), "input"),
        **dict.fromkeys((Role.BIAS, Role.SUMMER), "summation"),
        Role.CONNECTION: "weight",
        Role.OUTPUT: "activation",
    }
    return classes.get(role, "system")


def error_rates(universe: Universe) -> dict[str, float]:
    """The FIT of each class of error."""
    rates: dict[str, float] = {}
    for entry, fit in enumerate(universe.fit.tolist()):
        kind = error_class(universe.circuit, universe.site(entry))
        rates[kind] = rates.get(kind, 0) + fit
    return rates


def masking_volts(circuit: Circuit, mu: float) -> list[Floats]:
    """For each layer's neurons, the error at the summer's output that every pattern masks."""
    layers = zip(margins(circuit.network, mu), circuit.layering.scales, strict=True)
    return [np.minimum(-fall, rise).min(axis=0) * scale.sum_volts for (fall, rise), scale in layers]


def sensitivities(circuit: Circuit) -> dict[str, float]:
    """What the loss of each weight and each neuron does, the greatest first, with no simulation.

    It is the RMS change of the last layer's sums by Eqs. 12–14, as a share of their range.
    """
    network, weights, found = circuit.network, synapses(circuit), dict[str, float]()
    passes = run(network.layers, network.patterns)
    spread, outputs = jacobians(passes), circuit.amplifiers.rows(Role.OUTPUT)
    span = np.ptp(passes[-1].sums) or 1

    def size(J: Floats, lost: Floats) -> Floats:
        """For each column of J and of `lost`."""
        return np.asarray(np.sqrt(np.mean(J**2, axis=1).T @ lost**2 / len(lost)) / span)

    for number, (layer, signals, J) in enumerate(
        zip(network.layers, passes, spread, strict=True), 1
    ):
        inputs = np.column_stack([np.ones(len(J)), signals.inputs])
        effect = size(J, inputs) * np.abs(np.column_stack([layer.bias, layer.weights]))
        rows, _, neurons, sources = (column[weights.layer == number] for column in weights)
        found |= dict(
            zip(map(Resistors.designator, rows), effect[neurons - 1, sources].tolist(), strict=True)
        )
        onward = spread[number] @ passes[number].weights if number < len(passes) else J
        dead = size(onward, signals.outputs if number < len(passes) else signals.sums).diagonal()
        for row in outputs:
            place, neuron = circuit.position(circuit.amplifiers.neuron[row])
            if place == number:
                found[Amplifiers.designator(row)] = float(dead[neuron - 1])
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))
