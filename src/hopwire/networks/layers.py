"""Dense layers, and how a signal runs through them with behavioural errors in the way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from hopwire.arrays import Floats
from hopwire.errors import InputError, suggest


class ActivationFunction(NamedTuple):
    """An activation f, with what the fault analysis needs to know about it."""

    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    """The derivative f′, as a function of the output f and not of the sum."""
    inverse: Callable[[Floats], Floats]
    """The sum that gives an output between `low` and `high`."""
    low: float
    high: float


FUNCTIONS = {
    "linear": ActivationFunction(
        value=lambda s: s, slope=np.ones_like, inverse=lambda y: y, low=-np.inf, high=np.inf
    ),
    "relu": ActivationFunction(
        value=lambda s: np.maximum(s, 0),
        slope=lambda y: np.where(y > 0, 1.0, 0.0),
        inverse=lambda y: y,
        low=0,
        high=np.inf,
    ),
    "tanh": ActivationFunction(
        value=np.tanh, slope=lambda y: 1 - y**2, inverse=np.arctanh, low=-1, high=1
    ),
    "sigmoid": ActivationFunction(
        value=expit, slope=lambda y: y * (1 - y), inverse=logit, low=0, high=1
    ),
    "step": ActivationFunction(
        value=lambda s: np.where(s > 0, 1.0, 0.0),
        slope=np.zeros_like,
        inverse=np.zeros_like,
        low=0,
        high=1,
    ),
}

_ERROR_AXES = {"input": (1,), "weight": (0, 1), "summation": (0,), "activation": (0,)}
"""The axes of a layer's weights that locate each kind of error: 0 is the neuron, 1 the source."""


@dataclass(frozen=True, eq=False)
class Layer:
    """A dense layer, which computes f(`weights`·x + `bias`) (Eq. 1).

    Raises:
        InputError: The activation is unknown.
    """

    weights: Floats
    """A matrix with a row for each neuron and a column for each input."""
    bias: Floats
    """A value for each neuron."""
    activation: str
    """The name of f: "linear", "relu", "tanh", "sigmoid" or "step"."""

    def __post_init__(self) -> None:
        if self.activation not in FUNCTIONS:
            raise InputError(
                f"unknown activation {self.activation!r}; {suggest(self.activation, FUNCTIONS)}"
            )

    @property
    def function(self) -> ActivationFunction:
        """The function that `activation` names."""
        return FUNCTIONS[self.activation]


@dataclass(frozen=True)
class Error:
    """A behavioural error in a network, of one of the four classes of Piuri's Section 2.

    This is no exception. It describes a wrong signal or weight, without any circuit.

    Example:
        >>> dead = hw.Error("activation", layer=1, neuron=3)
        >>> drifted = hw.Error("weight", layer=2, neuron=1, source=3, value=0.1, stuck=False)
    """

    kind: Literal["input", "weight", "summation", "activation"]
    """What is wrong: an input of a whole layer, one weight, or a neuron's sum or output."""
    layer: int
    """The layer, counted from 1."""
    neuron: int | None = None
    """The neuron in that layer, counted from 1. An input error has none."""
    source: int | None = None
    """The input of that layer, counted from 1. Only input and weight errors have one."""
    value: float = 0.0
    """The wrong value or the added error, in the network's own units and not in volts."""
    stuck: bool = True
    """Whether `value` replaces the healthy value. If not, it is added to it."""

    def place(self, layers: Sequence[Layer]) -> tuple[int, ...]:
        """Return the error's index, from 0, among its layer's weights, inputs or neurons.

        Raises:
            InputError: The `layers` have no such place.
        """
        if self.kind not in _ERROR_AXES or not 1 <= self.layer <= len(layers):
            raise InputError(
                f"there is no {self.kind!r:.20} error in layer {self.layer}; "
                f"use input, weight, summation or activation, in layers 1 to {len(layers)}"
            )
        axes = _ERROR_AXES[self.kind]
        shape = layers[self.layer - 1].weights.shape
        given = (self.neuron or 0, self.source or 0)
        if not all(1 <= given[axis] <= shape[axis] for axis in axes):
            raise InputError(
                f"the {self.kind} error in layer {self.layer} has no such place; "
                f"give a neuron up to {shape[0]} and a source up to {shape[1]}"
            )
        return tuple(given[axis] - 1 for axis in axes)


_PlacedError = tuple[Error, tuple[EllipsisType | int, ...]]
"""An error, and the index of the weight, or of the signal in every pattern, that it changes."""


class LayerSignals(NamedTuple):
    """One layer's weights and signals in a forward pass. Signals have a row for each pattern."""

    inputs: Floats
    weights: Floats
    sums: Floats
    outputs: Floats
    slopes: Floats
    """The derivative of each output by the sum that the weights give. It is 0 if stuck."""


def run(
    layers: Sequence[Layer], patterns: Floats, errors: Sequence[Error] = ()
) -> list[LayerSignals]:
    """Run `patterns`, one in each row, forward through `layers` with `errors` in place.

    Returns the signals of every layer. Raises `InputError` if an error has no place.
    """
    placed: list[_PlacedError] = [(error, (..., *error.place(layers))) for error in errors]
    signals = []
    outputs = patterns
    for number, layer in enumerate(layers, 1):
        here = [(error, index) for error, index in placed if error.layer == number]
        inputs = _with_errors(outputs, "input", here)
        weights = _with_errors(layer.weights, "weight", here)
        sums = _with_errors(inputs @ weights.T + layer.bias, "summation", here)
        activations = layer.function.value(sums)
        slopes = layer.function.slope(activations)
        for error, index in here:
            if error.stuck and error.kind in ("summation", "activation"):
                slopes[index] = 0
        outputs = _with_errors(activations, "activation", here)
        signals.append(
            LayerSignals(inputs=inputs, weights=weights, sums=sums, outputs=outputs, slopes=slopes)
        )
    return signals


def _with_errors(values: Floats, kind: str, errors: Sequence[_PlacedError]) -> Floats:
    """Apply the errors of one kind, each at its place, and leave the given array as it was."""
    for error, index in errors:
        if error.kind != kind:
            continue
        values = values.copy()
        if error.stuck:
            values[index] = error.value
        else:
            values[index] += error.value
    return values
