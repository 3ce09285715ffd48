"""Back-propagation: from scratch, again with errors in place, or with errors at random."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import expit, softmax

from hopwire.arrays import Floats, Ints
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError
from hopwire.networks.layers import Error, Layer, run
from hopwire.networks.network import Network
from hopwire.networks.patterns import plain_label
from hopwire.problems.energy import require_weights
from hopwire.problems.problem import checked_numbers, naturally
from hopwire.settings import Number, Positive, Seed, Settings, Share

_BATCH = 32
_OVERSHOOT = 1.5
"""A stuck amplifier goes this much past the largest signal of its layer."""


class Training(Settings):
    """How to train. `inject` is the share of the steps in which a random signal is stuck."""

    steps: Annotated[Positive, Field(le=10**8)] = 6000
    rate: Annotated[Number, Field(gt=0)] = 0.01
    decay: Annotated[Number, Field(ge=0)] = 1e-4
    inject: Annotated[Number, Field(ge=0, le=1)] = 0.0
    stop_below: Share = 0.0
    """A share of wrong patterns at which to stop early."""
    seed: Seed = 0


def train(
    patterns: ArrayLike,
    labels: Sequence[object],
    hidden: Sequence[int] = (32,),
    activation: str = "tanh",
    training: Training | None = None,
    output: Literal["linear", "step"] = "linear",
) -> Network:
    """A classifier. Inputs are centred for the training, which is then folded into the weights."""
    training, x = training or Training(), checked_numbers(patterns, "patterns")
    classes = sorted(set(map(plain_label, labels)), key=naturally)
    if not 1 < len(classes) <= len(x) / 2 or activation == "step" or min(hidden, default=1) < 1:
        raise InputError(
            f"cannot learn {len(classes)} classes from {len(x)} patterns in {list(hidden)} "
            f"{activation} neurons; "
            "give two or more classes, several patterns of each, and a smooth activation"
        )
    widths, layers = [x.shape[1], *hidden, len(classes)], []
    require_weights(sum(a * b for a, b in pairwise(widths)))
    for number, (fed, count) in enumerate(pairwise(widths)):
        noise = Draws(training.seed, number).signed(Purpose.TRAINING, np.arange(count * fed))
        weights = noise.reshape(count, fed) * np.sqrt(6 / (fed + count))
        layers.append(
            Layer(weights, np.zeros(count), activation if number < len(hidden) else output)
        )
    mean, spread = x.mean(axis=0), np.maximum(x.std(axis=0), 0.2 * np.ptp(x, axis=0))
    spread[spread == 0] = np.inf
    first, *rest = relearn(
        Network(layers, (x - mean) / spread, labels, classes), (), training
    ).layers
    folded = Layer(
        first.weights / spread, first.bias - first.weights @ (mean / spread), first.activation
    )
    return Network([folded, *rest], x, labels, classes)


def relearn(
    network: Network, errors: Sequence[Error] = (), training: Training | None = None
) -> Network:
    """Train on by Adam, with `errors` in place: on the labels, or else the healthy outputs."""
    training, patterns = training or Training(), network.patterns
    layers = [
        Layer(layer.weights.copy(), layer.bias.copy(), layer.activation) for layer in network.layers
    ]
    arrays = [array for layer in layers for array in (layer.weights, layer.bias)]
    # A step moves each layer's sums alike, whatever the size of its inputs.
    sizes = (np.sqrt(np.mean(signals.inputs**2)) or 1 for signals in run(layers, patterns))
    units = [unit for size in sizes for unit in (size, 1)]
    means, squares = ([np.zeros_like(array) for array in arrays] for _ in range(2))
    for step in range(1, training.steps + 1):
        chance = Draws(training.seed, step).uniform(Purpose.BATCH, np.arange(_BATCH + 4))
        rows = (chance[4:] * len(patterns)).astype(int)
        thrown = (
            [_random_error(layers, patterns[rows], chance[1:4])]
            if chance[0] < training.inject
            else []
        )
        gradients = _gradients(network, layers, rows, [*errors, *thrown])
        rate = training.rate * min(1, 2 * (1 - step / training.steps) + 0.01)
        for array, unit, gradient, mean, square in zip(
            arrays, units, gradients, means, squares, strict=True
        ):
            gradient = gradient / unit + training.decay * unit * array
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            array -= (
                rate / unit * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
            )
        looks = training.stop_below and step % 10 == 0
        if (
            looks
            and 1 - network.accuracy(run(layers, patterns, errors)[-1].outputs)
            < training.stop_below
        ):
            break
    return network.having(layers)


def _gradients(
    network: Network, layers: list[Layer], rows: Ints, errors: Sequence[Error]
) -> list[Floats]:
    passes = run(layers, network.patterns[rows], errors)
    last, found = passes[-1], list[Floats]()
    if network.labels is None:
        delta = (last.outputs - network.healthy[rows]) / network.output_range
    elif last.sums.shape[1] == 1:
        delta = expit(last.sums) - network.truth[rows, None]
    else:  # cross-entropy, among the classes or for each output alone
        chances = (
            softmax(last.outputs, axis=1) if layers[-1].activation == "linear" else expit(last.sums)
        )
        delta = chances - np.eye(last.sums.shape[1])[network.truth[rows]]
    for error in errors:
        if error.stuck and error.layer == len(layers) and error.kind in ("summation", "activation"):
            delta[:, error.place(layers)] = 0
    for number in range(len(layers), 0, -1):
        signals = passes[number - 1]
        found[:0] = delta.T @ signals.inputs / len(rows), delta.mean(axis=0)
        back = delta @ signals.weights
        for error in errors:
            if error.stuck and error.layer == number and error.kind in ("weight", "input"):
                (found[0] if error.kind == "weight" else back).T[error.place(layers)[::-1]] = 0
        if number > 1:
            delta = back * passes[number - 2].slopes
    return found


def _random_error(layers: list[Layer], patterns: Floats, chance: Floats) -> Error:
    """An input of some layer, stuck at 0 or past either end of its range."""
    ends = np.cumsum([layer.weights.shape[1] for layer in layers])
    number = int(np.searchsorted(ends, chance[0] * ends[-1]))
    inputs = run(layers[: number + 1], patterns)[-1].inputs
    value = (int(3 * chance[2]) - 1) * _OVERSHOOT * float(np.abs(inputs).max())
    return Error("input", number + 1, source=int(chance[1] * inputs.shape[1]) + 1, value=value)
