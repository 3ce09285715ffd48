"""Score a network's circuit against the healthy network."""

from typing import Any

import numpy as np

from hopwire.arrays import Floats
from hopwire.networks.network import Network


def network_scores(network: Network, outputs: Floats) -> dict[str, list[Any]]:
    """Fields of a verdict, for each board of some outputs in the network's own units.

    q is 1 less the accuracy that is lost, or less the error, where that is more and the outputs
    may be quantities.
    """
    error = np.abs(outputs - network.healthy).max(axis=(1, 2)) / network.output_range
    if not network.classes:
        return {
            "cost": error.tolist(),
            "quality": (1 - error).tolist(),
            "accuracy": [None] * len(error),
            "error": error.tolist(),
        }
    accuracy, count = network.accuracy(outputs), len(network.patterns)
    wrong = np.round((1 - accuracy) * count)
    quality = (count - (wrong - least_cost(network))) / count
    if not network.classifies:
        quality = np.minimum(quality, 1 - error)
    return {
        "cost": wrong.tolist(),
        "quality": quality.tolist(),
        "accuracy": accuracy.tolist(),
        "error": error.tolist(),
    }


def least_cost(network: Network) -> float:
    """How many patterns the healthy network gets wrong."""
    return (
        float(np.round((1 - network.accuracy()) * len(network.patterns)))
        if network.classes
        else 0.0
    )
