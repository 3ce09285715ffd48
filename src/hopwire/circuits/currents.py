"""Currents, from the voltages of the nodes."""

import numpy as np
from scipy import sparse

from hopwire.arrays import Floats, Ints
from hopwire.circuits.circuit import Circuit

NEAR_LIMIT = 0.7
"""Up to this share of its current limit, an op-amp behaves as if it had none."""


def resistor_amps(circuit: Circuit, volts: Floats) -> Floats:
    """What the resistors take from each node, for each row of `volts`."""
    resistors = circuit.resistors
    return drawn(volts, resistors.a, resistors.b, 1 / resistors.value)


def drawn(volts: Floats, a: Ints, b: Ints, admittance: Floats) -> Floats:
    """What two-terminal parts take from each node."""
    between = sparse.coo_array((admittance, (a, b)), shape=(volts.shape[1],) * 2)
    total = between.sum(axis=0) + between.sum(axis=1)
    return np.asarray(volts * total - (between @ volts.T + between.T @ volts.T).T)
