"""Train networks by back-propagation: from scratch, around known errors, or with random ones."""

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
from hopwire.labels import natural_order
from hopwire.limits import checked_numbers, require_weights
from hopwire.networks.layers import Error, Layer, LayerSignals, run
from hopwire.networks.network import Network
from hopwire.networks.patterns import plain_label
from hopwire.settings import Number, Positive, Seed, Settings, Share

_BATCH_SIZE = 32
_ERROR_DRAWS = 4
"""Each step draws whether to inject an error, then that error's layer, source and value."""

_OVERSHOOT = 1.5
"""A stuck amplifier gives this many times the largest signal of its layer."""

_LEAST_SPREAD = 0.2
"""An input's unit is at least this share of its range, so that rare values do not grow huge."""

_FINAL_RATE = 0.01
"""The learning rate is held for half of the steps, and then falls to this share of itself."""

_STEPS_BETWEEN_TESTS = 10
"""How often the accuracy is measured for `stop_below`."""

# These are the defaults of Adam (Kingma and Ba, 2015), with each β written as 1 − β.
_MEAN_UPDATE = 0.1
_SQUARE_UPDATE = 0.001
_ADAM_EPSILON = 1e-8


class Training(Settings):
    """The settings of `train` and `relearn`."""

    steps: Annotated[Positive, Field(le=10**8)] = 6000
    """The number of batches to learn from."""
    rate: Annotated[Number, Field(gt=0)] = 0.01
    """The learning rate."""
    decay: Annotated[Number, Field(ge=0)] = 1e-4
    """The strength of the L2 penalty on weights and biases."""
    inject: Annotated[Number, Field(ge=0, le=1)] = 0.0
    """The share of the steps in which a random signal is stuck."""
    stop_below: Share = 0.0
    """Training stops early once the share of wrong patterns is below this."""
    seed: Seed = 0
    """Picks the initial weights, the batches and the injected errors."""


def train(
    patterns: ArrayLike,
    labels: Sequence[object],
    hidden: Sequence[int] = (32,),
    activation: str = "tanh",
    training: Training | None = None,
    output: Literal["linear", "step"] = "linear",
    *,
    input_names: Sequence[str] = (),
) -> Network:
    """Train a classifier from scratch, by back-propagation.

    The inputs are standardised for the training, and that scaling is then folded into the first
    layer, so the network takes the patterns as they are.

    Args:
        patterns: A row of inputs for each pattern.
        labels: The right class of each pattern.
        hidden: The number of neurons in each hidden layer.
        activation: The function of the hidden layers: "tanh", "sigmoid", "relu" or "linear".
        training: The settings of the optimiser.
        output: The function of the last layer.
        input_names: A name for each input, by which its column is found in a file of patterns.

    Returns:
        The trained network, with these patterns and labels.

    Raises:
        InputError: There are too few classes or patterns, or a hidden layer is empty or made of
            steps.

    Example:
        >>> network = hw.train([[0], [1], [8], [9]], ["low", "low", "high", "high"], hidden=[2])
        >>> float(network.accuracy())
        1.0
    """
    training = training or Training()
    inputs = checked_numbers(patterns, "patterns")
    classes = sorted(set(map(plain_label, labels)), key=natural_order)
    has_enough_data = len(classes) >= 2 and len(inputs) >= 2 * len(classes)
    if not has_enough_data or activation == "step" or min(hidden, default=1) < 1:
        raise InputError(
            f"cannot learn {len(classes)} classes from {len(inputs)} patterns in {list(hidden)} "
            f"{activation} neurons; "
            "give two or more classes, several patterns of each, and a smooth activation"
        )
    widths = [inputs.shape[1], *hidden, len(classes)]
    layers = _initial_layers(widths, [activation] * len(hidden) + [output], training.seed)

    mean = inputs.mean(axis=0)
    spread = np.maximum(inputs.std(axis=0), _LEAST_SPREAD * np.ptp(inputs, axis=0))
    spread[spread == 0] = np.inf  # An input that never varies gets no weight.
    standardised = Network(
        layers, (inputs - mean) / spread, labels, classes, input_names=input_names
    )
    first, *rest = relearn(standardised, (), training).layers
    folded = Layer(
        first.weights / spread, first.bias - first.weights @ (mean / spread), first.activation
    )
    return Network([folded, *rest], inputs, labels, classes, input_names=input_names)


def relearn(
    network: Network, errors: Sequence[Error] = (), training: Training | None = None
) -> Network:
    """Train a network further, so that it makes up for known errors or tolerates random ones.

    Args:
        network: The network to start from. The targets are its labels, or else its healthy outputs.
        errors: The errors that are in place throughout.
        training: The settings of the optimiser. Its `inject` adds random errors.

    Returns:
        A new network, with the same patterns.

    Raises:
        InputError: An error has no place in the network.
    """
    training = training or Training()
    patterns = network.patterns
    layers = [
        Layer(layer.weights.copy(), layer.bias.copy(), layer.activation) for layer in network.layers
    ]
    optimisers = []
    for layer, signals in zip(layers, run(layers, patterns), strict=True):
        rms_input = np.sqrt(np.mean(signals.inputs**2)) or 1
        optimisers.append(_Adam(layer.weights, input_size=rms_input, decay=training.decay))
        optimisers.append(_Adam(layer.bias, input_size=1, decay=training.decay))

    for step in range(1, training.steps + 1):
        draws = Draws(training.seed, step).uniform(
            Purpose.BATCH, np.arange(_ERROR_DRAWS + _BATCH_SIZE)
        )
        rows = (draws[_ERROR_DRAWS:] * len(patterns)).astype(int)
        step_errors = list(errors)
        if draws[0] < training.inject:
            step_errors.append(_random_error(layers, patterns[rows], draws[1:_ERROR_DRAWS]))
        gradients = _gradients(network, layers, rows, step_errors)
        rate = training.rate * min(1, 2 * (1 - step / training.steps) + _FINAL_RATE)
        for optimiser, gradient in zip(optimisers, gradients, strict=True):
            optimiser.update(gradient, rate, step)
        if training.stop_below and step % _STEPS_BETWEEN_TESTS == 0:
            outputs = run(layers, patterns, errors)[-1].outputs
            if 1 - network.accuracy(outputs) < training.stop_below:
                break
    return network.with_layers(layers)


class _Adam:
    """Adam for one array of parameters, which it changes in place.

    Steps are divided by `input_size`, so they move the sums of every layer alike.
    """

    def __init__(self, parameters: Floats, input_size: float, decay: float) -> None:
        self._parameters = parameters
        self._input_size = input_size
        self._decay = decay
        self._mean = np.zeros_like(parameters)
        self._mean_square = np.zeros_like(parameters)

    def update(self, gradient: Floats, rate: float, step: int) -> None:
        size = self._input_size
        gradient = gradient / size + self._decay * size * self._parameters
        self._mean += _MEAN_UPDATE * (gradient - self._mean)
        self._mean_square += _SQUARE_UPDATE * (gradient**2 - self._mean_square)
        mean_correction = 1 - (1 - _MEAN_UPDATE) ** step
        square_correction = 1 - (1 - _SQUARE_UPDATE) ** step
        rms = np.sqrt(self._mean_square / square_correction)
        self._parameters -= rate / size * self._mean / mean_correction / (rms + _ADAM_EPSILON)


def _initial_layers(widths: list[int], activations: list[str], seed: int) -> list[Layer]:
    """Make layers with Glorot's uniform weights and no bias. `widths` starts with the inputs."""
    require_weights(sum(fan_in * fan_out for fan_in, fan_out in pairwise(widths)))
    layers = []
    for index, (fan_in, fan_out) in enumerate(pairwise(widths)):
        noise = Draws(seed, index).signed(Purpose.TRAINING, np.arange(fan_out * fan_in))
        weights = noise.reshape(fan_out, fan_in) * np.sqrt(6 / (fan_in + fan_out))
        layers.append(Layer(weights, np.zeros(fan_out), activations[index]))
    return layers


def _gradients(
    network: Network, layers: list[Layer], rows: Ints, errors: Sequence[Error]
) -> list[Floats]:
    """Back-propagate the loss on some `rows`, to each layer's weights and then its bias."""
    passes = run(layers, network.patterns[rows], errors)
    stuck = [error for error in errors if error.stuck]
    delta = _output_delta(network, layers[-1], passes[-1], rows)
    for error in stuck:
        if error.layer == len(layers) and error.kind in ("summation", "activation"):
            delta[:, error.place(layers)] = 0

    gradients: list[Floats] = []
    for number in range(len(layers), 0, -1):
        signals = passes[number - 1]
        by_weights = delta.T @ signals.inputs / len(rows)
        by_inputs = delta @ signals.weights
        for error in stuck:
            if error.layer == number and error.kind == "weight":
                by_weights[error.place(layers)] = 0
            elif error.layer == number and error.kind == "input":
                by_inputs[:, error.place(layers)] = 0
        gradients = [by_weights, delta.mean(axis=0), *gradients]
        if number > 1:
            delta = by_inputs * passes[number - 2].slopes
    return gradients


def _output_delta(network: Network, layer: Layer, signals: LayerSignals, rows: Ints) -> Floats:
    """Give the error at the last layer: a squared error's without labels, else cross-entropy's."""
    if network.labels is None:
        return (signals.outputs - network.healthy[rows]) / network.output_range
    outputs = signals.sums.shape[1]
    targets = network.truth[rows, None] if outputs == 1 else np.eye(outputs)[network.truth[rows]]
    if outputs > 1 and layer.activation == "linear":
        probabilities = softmax(signals.outputs, axis=1)
    else:
        probabilities = expit(signals.sums)
    return np.asarray(probabilities - targets)


def _random_error(layers: list[Layer], patterns: Floats, draws: Floats) -> Error:
    """Pick an input of some layer, and stick it at 0 or past either end of its range."""
    layer_draw, source_draw, value_draw = draws
    ends = np.cumsum([layer.weights.shape[1] for layer in layers])
    index = int(np.searchsorted(ends, layer_draw * ends[-1]))
    inputs = run(layers[: index + 1], patterns)[-1].inputs
    signs = (-1, 0, 1)
    value = signs[int(len(signs) * value_draw)] * _OVERSHOOT * float(np.abs(inputs).max())
    return Error("input", index + 1, source=int(source_draw * inputs.shape[1]) + 1, value=value)
