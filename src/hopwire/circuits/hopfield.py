"""From an energy to the circuit of the paper's Figure 1.

A passive node leaks through every resistor on it, so Eq. 2 with τ = 1 beside large weights would
need a negative rᵢ. The voltage is scaled instead. With a conductance g for a weight of 1 and every
node filled up to g·G by its rᵢ, the node sits at (u − u₀)·V_ref/G, τ is C/(g·G), and the amplifier
has the gain λ·G. Measuring from the start value u₀ makes an empty capacitor the start state.
"""

import eseries
import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.draft import Draft
from hopwire.circuits.hardware import Hardware
from hopwire.circuits.models import Inverter, Sigmoid
from hopwire.circuits.parts import (
    GROUND,
    Amplifiers,
    Capacitors,
    Resistors,
    Role,
    Sources,
    Switches,
)
from hopwire.draws import Draws
from hopwire.errors import InputError
from hopwire.problems.problem import Problem, Tuning

_SWITCH_OHMS = 1.0
_USUAL_TIME_CONSTANT = 10e-6


def build(
    problem: Problem, hardware: Hardware | None = None, tuning: Tuning | None = None, seed: int = 0
) -> Circuit:
    """Compile a problem. `seed` picks the start noise."""
    hardware, energy = hardware or Hardware(), problem.energy(tuning)
    activation, v_ref, draft = energy.activation, hardware.v_ref, Draft()
    neurons = np.arange(energy.size)
    names = [f"{row + 1}_{column + 1}" for row, column in np.ndindex(energy.shape)]
    state, true, inverted = (draft.nodes(letter + name for name in names) for letter in "uvn")
    references = draft.nodes(["ref_pos", "ref_neg"])
    draft.add(Sources.of(role=Role.REFERENCE, node=references, value=[v_ref, -v_ref]))

    T, bias = energy.T.tocoo(), energy.I - activation.start
    signed = np.concatenate([T.data, bias])
    weight, neuron = np.abs(signed), np.concatenate([T.row, neurons])
    if not weight.any():
        raise InputError("every weight of the energy is 0; raise A, B, C or D")
    driver = np.where(
        signed > 0,
        np.append(true[T.col], np.full(energy.size, references[0])),
        np.append(inverted[T.col], np.full(energy.size, references[1])),
    )
    role = np.append(
        np.where(T.row == T.col, Role.SELF, Role.CONNECTION), [Role.BIAS] * energy.size
    )
    loads = np.bincount(driver[role != Role.BIAS], weight[role != Role.BIAS], minlength=1)
    unit = _unit_resistance(weight, loads.max(), hardware)
    kept = weight * 2 * hardware.max_resistance > unit
    ohms = np.minimum(unit / weight[kept], hardware.max_resistance)
    neuron = neuron[kept]
    draft.add(
        Resistors.of(role=role[kept], neuron=neuron, a=state[neuron], b=driver[kept], value=ohms)
    )

    taken = np.bincount(neuron, 1 / ohms, minlength=energy.size)
    total = taken.max() + 1 / ohms.min()
    leak = 1 / (total - taken)
    draft.add(Resistors.of(role=Role.LEAK, neuron=neurons, a=state, b=GROUND, value=leak))
    farads = (
        hardware.time_constant * total
        if hardware.time_constant
        else eseries.find_greater_than_or_equal(eseries.E6, _USUAL_TIME_CONSTANT * total)
    )
    draft.add(Capacitors.of(role=Role.TIMING, neuron=neurons, a=state, b=GROUND, value=farads))

    volts = v_ref / (total * unit)  # on a state node, for a u of 1
    sigmoid = Sigmoid(
        activation.gain * v_ref / volts, (activation.threshold - activation.start) * volts, v_ref
    )
    out = _switch_off(draft, np.flatnonzero(energy.off), true, names)
    for part, model, nodes in (
        (Role.OUTPUT, sigmoid, (state, out)),
        (Role.INVERTER, Inverter(), (true, inverted)),
    ):
        index = draft.model(model)
        draft.add(
            Amplifiers.of(role=part, neuron=neurons, model=index, plus=nodes[0], out=nodes[1])
        )

    return Circuit(
        problem,
        energy,
        tuple(draft.node_names),
        draft.table(Resistors),
        draft.table(Capacitors),
        draft.table(Sources),
        draft.table(Amplifiers),
        draft.table(Switches),
        tuple(draft.models),
        outputs=true,
        states=state,
        v_ref=v_ref,
        time_constant=farads / total,
        start_noise=activation.noise * volts,
    ).restarted(Draws(seed))


def _unit_resistance(weights: Floats, heaviest_load: float, hardware: Hardware) -> float:
    """The resistance for a weight of 1.

    It is the lowest that keeps a decade above the smallest resistor and overloads no output,
    raised until the commonest weight is a preferred value.
    """
    least = max(
        10 * hardware.min_resistance * weights.max(),
        hardware.v_ref * heaviest_load / hardware.max_load,
    )
    values, counts = np.unique(weights[weights > 0], return_counts=True)
    common = values[counts.argmax()]
    return float(common * eseries.find_greater_than_or_equal(eseries.E24, least / common))


def _switch_off(draft: Draft, neurons: Ints, outputs: Ints, names: list[str]) -> Ints:
    """Part some outputs from their amplifiers and ground them. Gives the node each one drives."""
    driven = outputs.copy()
    if neurons.size:
        driven[neurons] = draft.nodes(f"a{names[neuron]}" for neuron in neurons)
        control = draft.node("disable")
        draft.add(Sources.of(role=Role.DISABLE, node=control, value=1))
        draft.add(
            Switches.of(
                role=Role.DISABLE,
                neuron=neurons,
                a=outputs[neurons],
                b=GROUND,
                control=control,
                value=_SWITCH_OHMS,
            )
        )
    return driven
