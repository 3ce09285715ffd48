"""Score the outputs of a network's circuit against the healthy network."""

from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats
from hopwire.networks.network import Network


class NetworkScore(NamedTuple):
    """How well one board computes its network."""

    cost: float
    """The count of wrong patterns, or the error of a network that has no classes."""
    quality: float
    """1 less the lost accuracy. For outputs that may be quantities, at most 1 less the error."""
    accuracy: float | None
    error: float
    """The largest error of an output, as a share of the range of the healthy outputs."""


def network_scores(network: Network, outputs: Floats) -> list[NetworkScore]:
    """Return the score of each board, from outputs in the network's units by board and pattern."""
    errors = np.abs(outputs - network.healthy).max(axis=(1, 2)) / network.output_range
    if not network.classes:
        return [
            NetworkScore(cost=error, quality=1 - error, accuracy=None, error=error)
            for error in errors.tolist()
        ]
    accuracy, patterns = network.accuracy(outputs), len(network.patterns)
    wrong = np.round((1 - accuracy) * patterns)
    quality = (patterns - (wrong - healthy_cost(network))) / patterns
    if not network.classifies:
        quality = np.minimum(quality, 1 - errors)
    table = np.column_stack([wrong, quality, accuracy, errors])
    return [NetworkScore._make(row) for row in table.tolist()]


def healthy_cost(network: Network) -> float:
    """Return how many patterns the healthy network gets wrong."""
    if not network.classes:
        return 0.0
    return float(np.round((1 - network.accuracy()) * len(network.patterns)))
