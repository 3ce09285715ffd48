"""New weights that make up for dead neurons (Section 3)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, lsqr

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.networks.layers import Error, Layer, Pass, run
from hopwire.networks.masking import jacobians
from hopwire.networks.network import Network

Neuron = tuple[int, int]
"""Its layer and its place there."""

_EXACT = 1e-8
_ROUNDS = 8


def errors_of(network: Network, dead: Sequence[Neuron]) -> list[Error]:
    """Those neurons stuck at 0."""
    errors = [Error("activation", *neuron) for neuron in dead]
    for error in errors:
        error.place(network.layers)
    return errors


def confined(network: Network, dead: Sequence[Neuron]) -> Network:
    """With no weight on what they give (Eq. 7), so that it does not matter how they failed."""
    layers = list(network.layers)
    for error in errors_of(network, dead):
        if error.layer == len(layers):
            raise InputError("no later weight can make up for an output neuron; replace it")
        weights = layers[error.layer].weights.copy()
        weights[:, error.place(layers)] = 0
        layers[error.layer] = replace(layers[error.layer], weights=weights)
    return network.having(layers)


def into_next_layer(network: Network, dead: Sequence[Neuron]) -> tuple[Network, bool]:
    """Eq. 11: the living neurons and the bias stand in for the dead, by least squares.

    Also gives whether that is exact on the patterns. It is whenever they are no more than those
    neurons, and their signals are independent.
    """
    healthy, layers, exact = (
        run(network.layers, network.patterns),
        list(confined(network, dead).layers),
        True,
    )
    for number in sorted({layer for layer, _ in dead}):
        signals, after = run(layers, network.patterns)[number], layers[number]
        alive = ~np.isin(
            np.arange(signals.inputs.shape[1]) + 1, [k for at, k in dead if at == number]
        )
        known, missing = _with_ones(signals.inputs * alive), healthy[number].sums - signals.sums
        change = np.linalg.lstsq(known, missing)[0].T
        exact &= bool(
            np.abs(known @ change.T - missing).max() <= _EXACT * np.abs(healthy[number].sums).max()
        )
        layers[number] = _changed(after, change * np.append(alive, True))
    return network.having(layers), exact


def through_later_layers(network: Network, dead: Sequence[Neuron]) -> tuple[Network, bool]:
    """Eqs. 19 and 20: the least change of all later weights that restores the last layer's sums.

    The equations are linearised, so they are solved again from each result while that helps.
    """
    wanted, first = run(network.layers, network.patterns)[-1].sums, min(layer for layer, _ in dead)
    layers, errors = list(confined(network, dead).layers), errors_of(network, dead)

    def miss(layers: list[Layer]) -> Floats:
        return wanted - run(layers, network.patterns, errors)[-1].sums

    for _ in range(_ROUNDS):
        changes = _linear_step(run(layers, network.patterns, errors), first, miss(layers))
        tries = (
            [*layers[:first], *map(_changed, layers[first:], (c * share for c in changes))]
            for share in (1, 0.5, 0.25, 0.1)
        )
        layers = min([layers, *tries], key=lambda tried: float(np.linalg.norm(miss(tried))))
    return network.having(layers), bool(np.abs(miss(layers)).max() <= _EXACT * np.abs(wanted).max())


def _linear_step(passes: list[Pass], first: int, missing: Floats) -> list[Floats]:
    terms = [
        (J, _with_ones(signals.inputs))
        for J, signals in zip(jacobians(passes), passes, strict=True)
    ][first:]
    shapes = [(J.shape[2], x.shape[1]) for J, x in terms]
    cuts = np.cumsum([rows * columns for rows, columns in shapes])

    def unpacked(flat: Floats) -> list[Floats]:
        return [
            part.reshape(shape)
            for part, shape in zip(np.split(flat, cuts[:-1]), shapes, strict=True)
        ]

    def effect(flat: Floats) -> Floats:
        parts = zip(terms, unpacked(flat), strict=True)
        return np.ravel(sum(np.einsum("pok,pk->po", J, x @ change.T) for (J, x), change in parts))

    def blame(flat: Floats) -> Floats:
        errors = flat.reshape(missing.shape)
        return np.concatenate([(np.einsum("pok,po->kp", J, errors) @ x).ravel() for J, x in terms])

    system = LinearOperator((missing.size, cuts[-1]), effect, blame, dtype=float)
    return unpacked(lsqr(system, missing.ravel(), atol=1e-12, btol=1e-12, iter_lim=300)[0])


def _with_ones(signals: Floats) -> Floats:
    return np.column_stack([signals, np.ones(len(signals))])


def _changed(layer: Layer, change: Floats) -> Layer:
    return Layer(layer.weights + change[:, :-1], layer.bias + change[:, -1], layer.activation)
