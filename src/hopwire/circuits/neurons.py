"""The input side of a neuron, which turns weighted currents into a voltage that stands for u.

Each kind measures u from its start value u₀, so that an empty capacitor is the start state.
"""

from dataclasses import dataclass

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.circuits.draft import Draft
from hopwire.circuits.parts import GROUND, Role
from hopwire.circuits.stages import virtual_grounds
from hopwire.circuits.wiring import Plan, Wiring

_INTEGRATOR_SWING = 0.7
"""The share of its swing that an integrator uses in a typical answer."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """The capacitors go from `states` to `returns`, and see `ohms`. A u of 1 is `volts` there."""

    built: Plan
    states: Ints
    returns: Ints | int
    ohms: float
    volts: float
    lag: float = 0.0


def passive(draft: Draft, wiring: Wiring, names: list[str], least_load: float) -> Inputs:
    """Figure 1's node, which leaks through every resistor on it.

    τ = 1 beside large weights would need a negative rᵢ, so the voltage is scaled instead. Each rᵢ
    fills its node up to a total weight of G, at least `least_load`, and a u of 1 is V_ref/G.
    """
    states = draft.nodes("u", names)
    built = wiring.connect(states)
    taken = abs(built.neurons).sum(axis=1)
    load = max(taken.max() + abs(built.neurons).max(), least_load)
    leaks = draft.resistors(
        Role.LEAK, np.arange(len(names)), states, GROUND, wiring.unit / (load - taken)
    )
    load = float(np.mean(taken + wiring.unit / leaks))
    return Inputs(built, states, GROUND, wiring.unit / load, draft.v_ref / load)


def integrator(draft: Draft, wiring: Wiring, names: list[str], resting: Floats) -> Inputs:
    """A virtual ground with rᵢ and Cᵢ in its feedback. It inverts.

    Nothing divides the signal, so it is made as large as the values `resting` of u allow.
    """
    neurons, sums, states = np.arange(len(names)), draft.nodes("s", names), draft.nodes("u", names)
    built = wiring.connect(sums)
    virtual_grounds(draft, Role.INTEGRATOR, neurons, sums, states)
    largest = max(np.abs(resting).max(), abs(built.neurons).max())
    wanted = wiring.unit * _INTEGRATOR_SWING * draft.swing / (largest * draft.v_ref)
    ohms = float(
        draft.resistors(
            Role.LEAK, neurons, sums, states, min(wanted, draft.hardware.max_resistance)
        )
    )
    lag = draft.opamp.lag(1) if draft.opamp else 0.0
    return Inputs(built, states, sums, ohms, -draft.v_ref * ohms / wiring.unit, lag)
