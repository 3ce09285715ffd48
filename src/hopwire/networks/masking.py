"""How much of an error a neuron hides (Section 2), and how the rest spreads (Eqs. 12–14)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from hopwire.arrays import Floats
from hopwire.networks.layers import FUNCTIONS, LayerSignals, run
from hopwire.networks.network import Network


def local_error(activation: str, sums: ArrayLike, error: ArrayLike) -> Floats:
    """Return f(s + ε) − f(s), the change of a neuron's output that Piuri's Figures 2 and 3 show.

    Args:
        activation: The name of f. The sigmoid of the paper's Eq. 2 is "tanh" of s/2.
        sums: The healthy sums s.
        error: The errors ε that are added to them. The two arrays are broadcast together.

    Example:
        >>> hw.local_error("relu", sums=[-2, 1], error=0.5).tolist()
        [0.0, 0.5]
    """
    f = FUNCTIONS[activation].value
    return f(np.add(sums, error)) - f(np.asarray(sums, float))


def masking_bounds(activation: str, sums: ArrayLike, mu: float) -> tuple[Floats, Floats]:
    """Find how far a neuron's sum may move before its output moves noticeably (case B).

    Args:
        activation: The name of the neuron's function.
        sums: The healthy sums.
        mu: The largest change of the output that counts as masked.

    Returns:
        The largest fall of each sum, which is negative, and its largest rise. A bound is infinite
        where the output cannot move that far, as on the outer side of a saturated neuron.
    """
    function = FUNCTIONS[activation]
    healthy_sums = np.asarray(sums, float)
    outputs = function.value(healthy_sums)
    lower, upper = outputs - mu, outputs + mu
    with np.errstate(all="ignore"):  # The inverse is undefined where it is not used.
        lowest_sums = np.where(lower > function.low, function.inverse(lower), -np.inf)
        highest_sums = np.where(upper < function.high, function.inverse(upper), np.inf)
        return lowest_sums - healthy_sums, highest_sums - healthy_sums


def saturation_limits(activation: str, mu: float) -> tuple[float, float]:
    """Find the sums past which a neuron is saturated (case A).

    An error is masked if the sum stays in the same saturated region.

    Args:
        activation: The name of the neuron's function.
        mu: How near the output must be to the end of its range.

    Returns:
        The sum below which the neuron is saturated low, and that above which it is saturated high.
    """
    function = FUNCTIONS[activation]
    low, high = function.inverse(np.array([function.low + mu, function.high - mu]))
    return float(low), float(high)


def margins(network: Network, mu: float) -> list[tuple[Floats, Floats]]:
    """Return each layer's `masking_bounds` for an output change of `mu`.

    Each bound has a row for each of the network's patterns and a column for each neuron.
    """
    passes = zip(network.layers, run(network.layers, network.patterns), strict=True)
    return [masking_bounds(layer.activation, signals.sums, mu) for layer, signals in passes]


def masking_probability(network: Network, mu: float, sigma: float) -> list[Floats]:
    """Find the chance that each neuron masks a random error in its sum.

    Args:
        network: The network, with the patterns to average over.
        mu: The largest change of a neuron's output that counts as masked.
        sigma: The standard deviation of the error, which is normal with a mean of 0.

    Returns:
        An array for each layer, with the probability for each of its neurons.
    """
    return [
        np.mean(ndtr(rise / sigma) - ndtr(fall / sigma), axis=0)
        for fall, rise in margins(network, mu)
    ]


def jacobians(passes: Sequence[LayerSignals]) -> list[Floats]:
    """Differentiate the last layer's sums by each layer's sums, by applying Eq. 14 backwards.

    `passes` are the signals that `run` gives. Returns an array for each layer, with the axes
    pattern, output and neuron.
    """
    patterns, outputs = passes[-1].sums.shape
    backwards: list[Floats] = [np.broadcast_to(np.eye(outputs), (patterns, outputs, outputs))]
    for later, earlier in pairwise(reversed(passes)):
        backwards.append(backwards[-1] @ later.weights * earlier.slopes[:, None, :])
    return backwards[::-1]
