"""What a netlist's neurons typically are. Medians see past a few wrong parts."""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats
from hopwire.circuits.imported.response import Neurons, Response
from hopwire.circuits.imported.stages import NONE
from hopwire.problems.energy import Energy

_LARGE_SHARE = 0.1
"""The scale is taken from the weights that reach this share of the largest."""
_LEAST_LEAK = 1e-3
"""A leak under this share of a unit weight's conductance is none, as in a pure integrator."""


class Figures(NamedTuple):
    """The scale of a netlist against its energy, and the law of its typical output stage."""

    unit_amps: float
    """What a drive of 1 leads into a capacitor. It is negative if the state node is inverted."""
    leak_siemens: float
    volts_per_unit: float
    """The voltage of a state node for a state u of 1."""
    per_state: float
    per_output: float
    imbalance: float
    """These three are the typical entries of a row of imbalance: α·u + β·v + γ."""
    threshold: float | None
    """The volts on a capacitor at which its output is half on, if that is known."""
    gain: float | None
    """The volts on an output for a volt on its capacitor, if that is known."""

    def biases(self, amps: Floats, energy: Energy) -> Floats:
        """Return the biases I that some steady currents into empty capacitors stand for."""
        at_threshold = amps - self.leak_siemens * (self.threshold or 0.0)
        return at_threshold / self.unit_amps + energy.activation.threshold


def has_stage(neurons: Neurons) -> Bools:
    """Tell for each neuron whether both its capacitor and its output stage were found."""
    return np.asarray((neurons.states != NONE) & (neurons.cuts != NONE))


def figures_of(
    response: Response, neurons: Neurons, energy: Energy, high: float, is_sure: Bools
) -> Figures | None:
    """Return the figures, or None if the netlist has too few of the weights to give a scale.

    Only those rows of the response count that `is_sure` of.
    """
    count, matrix = len(neurons.outputs), response.matrix
    own = np.flatnonzero((neurons.states != NONE) & is_sure[:count])
    wanted, built = energy.T[own].toarray(), high * matrix[own, :count]
    if not wanted.any():
        wanted, built = energy.I[own] - energy.activation.threshold, matrix[own, 2 * count]
    is_large = (np.abs(wanted) >= _LARGE_SHARE * np.abs(wanted).max(initial=0)) & (wanted != 0)
    ratios = built[is_large] / wanted[is_large]
    ratios = ratios[np.abs(ratios) > _LEAST_LEAK * _typical(np.abs(built[built != 0]))]
    unit_amps = _typical(ratios)
    if not unit_amps:
        return None

    leak = -_typical(matrix[own, count + own])
    has_leak = leak > _LEAST_LEAK * abs(unit_amps) / high
    staged = np.flatnonzero(has_stage(neurons) & is_sure[count:])
    rows = count + staged
    alpha, beta = _typical(matrix[rows, rows]), _typical(matrix[rows, staged])
    gamma = _typical(matrix[rows, 2 * count])
    is_known = bool(alpha and beta)
    return Figures(
        unit_amps=unit_amps,
        leak_siemens=leak,
        volts_per_unit=unit_amps / leak if has_leak else float(np.sign(unit_amps)) * high,
        per_state=alpha,
        per_output=beta,
        imbalance=gamma,
        threshold=-(beta * high / 2 + gamma) / alpha if is_known else None,
        gain=-alpha / beta if is_known else None,
    )


def _typical(values: Floats) -> float:
    """Return a median that is one of the values, or 0 if there are none."""
    return float(np.quantile(values, 0.5, method="lower")) if values.size else 0.0
