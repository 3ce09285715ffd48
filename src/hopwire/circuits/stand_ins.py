"""The pass that replaces the models from users' SPICE files by devices that have equations."""

from dataclasses import replace

import numpy as np

from hopwire.arrays import Ints
from hopwire.circuits.circuit import C
from hopwire.devices.inverter import Inverter
from hopwire.devices.parts import GROUND
from hopwire.devices.roles import Role
from hopwire.devices.stray import Strays
from hopwire.devices.vendor import VendorNeuron

_LAG_OHMS = 0.1
"""The resistor of a lag is so low that no load on it matters."""


def with_stand_ins(circuit: C) -> C:
    """Return the circuit with what the test bench measured in place of each imported model.

    A vendor's op-amp becomes the macromodel with its figures. A whole neuron becomes a sigmoid and
    an inverter, each with its lag behind it.
    """
    for index, model in enumerate(circuit.amplifiers.models):
        if isinstance(model, VendorNeuron):
            rows = np.flatnonzero(circuit.amplifiers.model == index)
            circuit = _with_lags(circuit, rows, model)
    amplifiers = circuit.amplifiers.with_fitted_models().with_models(
        lambda model: model.measured if isinstance(model, VendorNeuron) else model
    )
    return circuit.with_parts(amplifiers)


def _with_lags(circuit: C, rows: Ints, neuron: VendorNeuron) -> C:
    """Put a lag behind each of some neurons, and give their inverses to inverters with another."""
    amplifiers = circuit.amplifiers
    outs, inverses = amplifiers.out[rows], amplifiers.inverse[rows]
    lagging = np.append(outs, inverses)
    circuit, prompt = circuit.with_nodes(*(f"{circuit.nodes[node]}_prompt" for node in lagging))
    prompt_outs, prompt_inverses = np.split(prompt, 2)

    amplifiers = amplifiers.changed(rows, out=prompt_outs, inverse=GROUND).extended(
        role=Role.INVERTER, model=len(amplifiers.models), plus=outs, out=prompt_inverses
    )
    farads = np.repeat(neuron.lags, len(rows)) / _LAG_OHMS
    return circuit.with_parts(
        replace(amplifiers, models=(*amplifiers.models, Inverter())),
        circuit.resistors.extended(role=Role.STRAY, a=prompt, b=lagging, value=_LAG_OHMS),
        circuit.table(Strays).extended(role=Role.STRAY, a=lagging, b=GROUND, value=farads),
    )
