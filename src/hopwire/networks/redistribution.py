"""New weights that make up for dead neurons (Section 3)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.networks.layers import Error, Layer, LayerSignals, run
from hopwire.networks.masking import jacobians
from hopwire.networks.network import Network

Neuron = tuple[int, int]
"""A neuron's layer and its number in that layer, both from 1."""

_EXACT = 1e-8
"""A repair is exact if no sum is off by more than this share of the largest."""

_GAUSS_NEWTON_ROUNDS = 8
_STEP_LENGTHS = (1, 0.5, 0.25, 0.1)
"""The shares of a Gauss–Newton step that are tried in each round."""

_LSQR_TOLERANCE = 1e-12
_LSQR_ITERATIONS = 300


def errors_of(network: Network, dead: Sequence[Neuron]) -> list[Error]:
    """Return the errors that hold the `dead` neurons at 0.

    Raises `InputError` if the network has no such neuron.
    """
    errors = [Error("activation", *neuron) for neuron in dead]
    for error in errors:
        error.place(network.layers)
    return errors


def confined(network: Network, dead: Sequence[Neuron]) -> Network:
    """Return the network with no weight on the outputs of the `dead` neurons (Eq. 7).

    It then does not matter how they failed. Raises `InputError` for an output neuron, or for a
    neuron that does not exist.
    """
    layers = list(network.layers)
    for error in errors_of(network, dead):
        if error.layer == len(layers):
            raise InputError("no later weight can make up for an output neuron; replace it")
        following = error.layer  # Layers count from 1, so this indexes the next one.
        weights = layers[following].weights.copy()
        weights[:, error.place(layers)] = 0
        layers[following] = replace(layers[following], weights=weights)
    return network.with_layers(layers)


def into_next_layer(network: Network, dead: Sequence[Neuron]) -> tuple[Network, bool]:
    """Let the living neurons and the bias stand in for the `dead`, by least squares (Eq. 11).

    Returns the repaired network, and whether the repair is exact on its patterns. It is whenever
    the patterns are no more than those neurons, and their signals are independent. Raises
    `InputError` as `confined` does.
    """
    healthy = run(network.layers, network.patterns)
    layers = list(confined(network, dead).layers)
    exact = True
    for number in sorted({layer for layer, _ in dead}):
        following = number  # Layers count from 1, so this indexes the next one.
        signals = run(layers, network.patterns)[following]
        dead_here = [neuron for layer, neuron in dead if layer == number]
        alive = ~np.isin(np.arange(1, signals.inputs.shape[1] + 1), dead_here)
        inputs = _with_bias_input(signals.inputs * alive)
        shortfall = healthy[following].sums - signals.sums
        change = np.linalg.lstsq(inputs, shortfall)[0].T
        if not _is_exact(inputs @ change.T - shortfall, healthy[following].sums):
            exact = False
        layers[following] = _changed(layers[following], change * np.append(alive, True))
    return network.with_layers(layers), exact


def through_later_layers(network: Network, dead: Sequence[Neuron]) -> tuple[Network, bool]:
    """Restore the last layer's sums by the least change of all weights after the `dead` neurons.

    Eqs. 19 and 20 are linearised, so they are solved again from each result while that helps.
    Returns the repaired network, and whether the repair is exact on its patterns. Raises
    `InputError` as `confined` does.
    """
    healthy_sums = run(network.layers, network.patterns)[-1].sums
    first_changed = min(layer for layer, _ in dead)
    layers = list(confined(network, dead).layers)
    errors = errors_of(network, dead)

    def residual(candidate: list[Layer]) -> Floats:
        return healthy_sums - run(candidate, network.patterns, errors)[-1].sums

    for _ in range(_GAUSS_NEWTON_ROUNDS):
        passes = run(layers, network.patterns, errors)
        changes = _gauss_newton_step(passes[first_changed:], residual(layers))
        candidates = [layers]
        for length in _STEP_LENGTHS:
            pairs = zip(layers[first_changed:], changes, strict=True)
            moved = [_changed(layer, change * length) for layer, change in pairs]
            candidates.append(layers[:first_changed] + moved)
        layers = min(candidates, key=lambda candidate: float(np.linalg.norm(residual(candidate))))
    return network.with_layers(layers), _is_exact(residual(layers), healthy_sums)


def _gauss_newton_step(passes: list[LayerSignals], residual: Floats) -> list[Floats]:
    """Find the least change of these last layers that removes `residual` to first order."""
    derivatives = jacobians(passes)
    inputs = [_with_bias_input(signals.inputs) for signals in passes]
    shapes = [(J.shape[2], x.shape[1]) for J, x in zip(derivatives, inputs, strict=True)]
    ends = np.cumsum([rows * columns for rows, columns in shapes])

    def by_layer(changes: Floats) -> list[Floats]:
        parts = np.split(changes, ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    # In both products, p is the pattern, o the output and k the neuron.
    def product(changes: Floats) -> Floats:
        terms = zip(derivatives, inputs, by_layer(changes), strict=True)
        return np.ravel(sum(np.einsum("pok,pk->po", J, x @ change.T) for J, x, change in terms))

    def transposed_product(flat_errors: Floats) -> Floats:
        errors = flat_errors.reshape(residual.shape)
        terms = zip(derivatives, inputs, strict=True)
        return np.concatenate([(np.einsum("pok,po->kp", J, errors) @ x).ravel() for J, x in terms])

    system = LinearOperator(
        (residual.size, ends[-1]), matvec=product, rmatvec=transposed_product, dtype=float
    )
    solution, *_ = lsqr(
        system,
        residual.ravel(),
        atol=_LSQR_TOLERANCE,
        btol=_LSQR_TOLERANCE,
        iter_lim=_LSQR_ITERATIONS,
    )
    return by_layer(solution)


def _is_exact(residual: Floats, sums: Floats) -> bool:
    return bool(np.abs(residual).max() <= _EXACT * np.abs(sums).max())


def _with_bias_input(signals: Floats) -> Floats:
    """Add a last column of ones, so that the bias is one more weight."""
    return np.column_stack([signals, np.ones(len(signals))])


def _changed(layer: Layer, change: Floats) -> Layer:
    """Add `change` to a layer's weights, and its last column to the bias."""
    return Layer(layer.weights + change[:, :-1], layer.bias + change[:, -1], layer.activation)
