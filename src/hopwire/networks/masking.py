"""How much of an error a neuron hides (Section 2), and how the rest spreads (Eqs. 12–14)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from hopwire.arrays import Floats
from hopwire.networks.layers import FUNCTIONS, Pass, run
from hopwire.networks.network import Network


def local_error(activation: str, sums: ArrayLike, error: ArrayLike) -> Floats:
    """f(s + ε) − f(s), the surface of Figures 2 and 3. Eq. 2's sigmoid is tanh of s/2."""
    f = FUNCTIONS[activation].value
    return f(np.add(sums, error)) - f(np.asarray(sums, float))


def masking_bounds(activation: str, sums: ArrayLike, mu: float) -> tuple[Floats, Floats]:
    """How far a sum may fall and rise before the output moves by more than `mu` (case B).

    A bound is infinite where the output cannot move that far, as on the outer side of a
    saturated neuron.
    """
    f, s = FUNCTIONS[activation], np.asarray(sums, float)
    lower, upper = f.value(s) - mu, f.value(s) + mu
    with np.errstate(all="ignore"):
        left = np.where(lower > f.low, f.inverse(lower), -np.inf)
        return left - s, np.where(upper < f.high, f.inverse(upper), np.inf) - s


def saturation_limits(activation: str, mu: float) -> tuple[float, float]:
    """Below the first sum and above the second, the output is within `mu` of its end (case A).

    An error is masked if the sum stays in the same one of these regions.
    """
    f = FUNCTIONS[activation]
    low, high = f.inverse(np.array([f.low + mu, f.high - mu]))
    return float(low), float(high)


def margins(network: Network, mu: float) -> list[tuple[Floats, Floats]]:
    """Each layer's `masking_bounds`, with a row for each pattern and a column for each neuron."""
    passes = zip(network.layers, run(network.layers, network.patterns), strict=True)
    return [masking_bounds(layer.activation, signals.sums, mu) for layer, signals in passes]


def masking_probability(network: Network, mu: float, sigma: float) -> list[Floats]:
    """For each layer's neurons, the chance that a normal error of `sigma` in the sum is masked."""
    return [
        np.mean(ndtr(rise / sigma) - ndtr(fall / sigma), axis=0)
        for fall, rise in margins(network, mu)
    ]


def jacobians(passes: Sequence[Pass]) -> list[Floats]:
    """For each layer, how the last layer's sums follow its sums: pattern × output × neuron.

    This is Eq. 14 applied from each layer to the end.
    """
    patterns, outputs = passes[-1].sums.shape
    found: list[Floats] = [np.broadcast_to(np.eye(outputs), (patterns, outputs, outputs))]
    for earlier, later in zip(passes[-2::-1], passes[:0:-1], strict=True):
        found.insert(0, found[0] @ later.weights * earlier.slopes[:, None, :])
    return found
