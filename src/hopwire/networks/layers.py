"""Dense layers, and how a signal runs through them with behavioural errors in the way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from hopwire.arrays import Floats
from hopwire.errors import InputError, suggest


class Function(NamedTuple):
    """An activation f, with f′ in terms of f, the inverse inside its range, and that range."""

    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    low: float
    high: float


FUNCTIONS = {
    "linear": Function(lambda s: s, np.ones_like, lambda y: y, -np.inf, np.inf),
    "relu": Function(lambda s: np.maximum(s, 0), lambda y: 1.0 * (y > 0), lambda y: y, 0, np.inf),
    "tanh": Function(np.tanh, lambda y: 1 - y**2, np.arctanh, -1, 1),
    "sigmoid": Function(expit, lambda y: y * (1 - y), logit, 0, 1),
    "step": Function(lambda s: 1.0 * (s > 0), np.zeros_like, np.zeros_like, 0, 1),
}


@dataclass(frozen=True, eq=False)
class Layer:
    """x ↦ f(`weights`·x + `bias`), with a row of weights for each neuron (Eq. 1)."""

    weights: Floats
    bias: Floats
    activation: str

    def __post_init__(self) -> None:
        if self.activation not in FUNCTIONS:
            raise InputError(
                f"unknown activation {self.activation!r}; {suggest(self.activation, FUNCTIONS)}"
            )

    @property
    def function(self) -> Function:
        """Its activation."""
        return FUNCTIONS[self.activation]


@dataclass(frozen=True)
class Error:
    """One of the four classes of Section 2. `value` is added, or with `stuck` takes the place.

    An ``input`` error is on input `source` of a whole layer, and a ``weight`` error on the synapse
    from `source` to `neuron`. The other two are on `neuron`.
    """

    kind: Literal["input", "weight", "summation", "activation"]
    layer: int
    neuron: int | None = None
    source: int | None = None
    value: float = 0.0
    stuck: bool = True

    def place(self, layers: Sequence[Layer]) -> tuple[int, ...]:
        """Its index in the layer's weights, or along its inputs or its neurons."""
        axes = {"input": [1], "weight": [0, 1], "summation": [0], "activation": [0]}.get(self.kind)
        if not axes or not 1 <= self.layer <= len(layers):
            raise InputError(
                f"there is no {self.kind!r:.20} error in layer {self.layer}; "
                f"use input, weight, summation or activation, in layers 1 to {len(layers)}"
            )
        shape, given = layers[self.layer - 1].weights.shape, (self.neuron or 0, self.source or 0)
        if not all(1 <= given[axis] <= shape[axis] for axis in axes):
            raise InputError(
                f"the {self.kind} error in layer {self.layer} has no such place; "
                f"give a neuron up to {shape[0]} and a source up to {shape[1]}"
            )
        return tuple(given[axis] - 1 for axis in axes)


class Pass(NamedTuple):
    """One layer's signals, with a row for each pattern."""

    inputs: Floats
    weights: Floats
    sums: Floats
    outputs: Floats
    slopes: Floats
    """Of its outputs by the sums that its weights give. A stuck neuron has none."""


def run(layers: Sequence[Layer], patterns: Floats, errors: Sequence[Error] = ()) -> list[Pass]:
    """Every layer's signals."""
    places, passes, signal = [error.place(layers) for error in errors], [], patterns

    def spoilt(kind: str, number: int, values: Floats, slopes: bool = False) -> Floats:
        for error, place in zip(errors, places, strict=True):
            if (error.kind, error.layer) == (kind, number) and (error.stuck or not slopes):
                values, cell = values.copy(), place[::-1]
                values.T[cell] = values.T[cell] * (not error.stuck) + error.value * (not slopes)
        return values

    for number, layer in enumerate(layers, 1):
        inputs, weights = spoilt("input", number, signal), spoilt("weight", number, layer.weights)
        sums = spoilt("summation", number, inputs @ weights.T + layer.bias)
        signal = layer.function.value(sums)
        slopes = spoilt(
            "activation",
            number,
            spoilt("summation", number, layer.function.slope(signal), True),
            True,
        )
        signal = spoilt("activation", number, signal)
        passes.append(Pass(inputs, weights, sums, signal, slopes))
    return passes
