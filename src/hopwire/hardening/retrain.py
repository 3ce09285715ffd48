"""Fine-tune a network with fault injection, so that it depends less on any one neuron."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from hopwire.campaigns.study import Study
from hopwire.circuits.feedforward.circuit import as_network
from hopwire.hardening.designators import renumbered
from hopwire.hardening.evaluator import DesignEvaluator
from hopwire.hardening.strategy import WeightStrategy
from hopwire.hardening.workloads import PatternSample
from hopwire.networks.layers import Layer
from hopwire.networks.network import Network
from hopwire.networks.training import Training, relearn

_HELD_OUT_SHARE = 0.25
"""This share of the patterns is kept from training and from the search, for the final check."""
_MAX_SEARCH_PATTERNS = 200
"""Every trial solves the circuit for each pattern, so the search uses no more than these."""
_MAX_SEARCH_SHARE = 0.9
"""A split must leave some patterns on either side."""
_TRAINING_STEPS = 8000
_RECIPES = (
    Training(steps=_TRAINING_STEPS, inject=0.5, decay=1e-4),
    Training(steps=_TRAINING_STEPS, inject=0.9, decay=1e-4),
    Training(steps=_TRAINING_STEPS, inject=0.9, decay=1e-3),
)
"""From mild to harsh: faults in more of the steps, and then smaller weights as well."""


class Retraining(WeightStrategy):
    """Further training by each of a few recipes, on the patterns that are not held out."""

    change = "retrained"
    depends_on_hardware = False
    makes_a_network = True

    def __init__(self, network: Network) -> None:
        self._network = network

    def search_workload(self, instances: int) -> PatternSample:
        fitted, _ = self._fitted_and_held_out
        share = min(_MAX_SEARCH_PATTERNS / len(fitted.patterns), _MAX_SEARCH_SHARE)
        _, sample = fitted.split(share)
        return PatternSample(sample)

    def held_out_workload(self, instances: int) -> PatternSample:
        _, held_out = self._fitted_and_held_out
        return PatternSample(held_out)

    def candidates(self, study: Study, evaluator: DesignEvaluator, effort: float) -> list[Study]:
        network = as_network(study.circuit()).problem
        fitted, _ = self._fitted_and_held_out
        found = []
        for recipe in _RECIPES:
            trained = relearn(fitted.with_layers(network.layers), (), recipe)
            problem = network.with_layers([_as_saved(layer) for layer in trained.layers])
            found.append(renumbered(study, replace(study, problem=problem)))
        return found

    @cached_property
    def _fitted_and_held_out(self) -> tuple[Network, Network]:
        return self._network.split(_HELD_OUT_SHARE)


def _as_saved(layer: Layer) -> Layer:
    """Round a layer to the single precision of the ONNX file that it will be written to."""
    weights = layer.weights.astype(np.float32).astype(float)
    bias = layer.bias.astype(np.float32).astype(float)
    return Layer(weights, bias, layer.activation)
