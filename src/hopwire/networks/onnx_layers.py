"""Turn a chain of ONNX operators into dense layers.

Whatever is affine is folded into the layer being built, and an activation ends that layer. No
supported operator reorders values, so whatever the signal's shape, its values are those of the
first pattern, then those of the second, and so on.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats
from hopwire.limits import require_neurons, require_weights
from hopwire.networks.layers import Layer
from hopwire.networks.onnx_file import OnnxGraph, Operator, Tensor
from hopwire.networks.onnx_reference import FLOAT_TYPES, RESHAPES

UNSUPPORTED = (
    "is not supported here; use a plain chain of dense layers with sigmoid, tanh, ReLU or step"
)

_ACTIVATIONS = {"Relu": "relu", "Tanh": "tanh", "Sigmoid": "sigmoid"}
_DEFAULT_EPSILON = 1e-5
"""What BatchNormalization adds to the variance unless told otherwise, by ONNX's specification."""


@dataclass(frozen=True)
class ImportedLayer:
    """A layer, and the operator whose result is its output."""

    layer: Layer
    end: Operator


class LayerBuilder:
    """Follows the signal from the input of a graph, and collects its layers.

    The signal is `scale` · (`weights`·x) + `bias`, where x is the output of the last layer.
    `tensors` holds the constants and, for their shapes, the signals of a run so far.
    """

    def __init__(self, graph: OnnxGraph, tensors: dict[str, Tensor]) -> None:
        self._tensors = tensors
        self._batch = graph.batch
        self._layers: list[ImportedLayer] = []
        self._last_affine: Operator | None = None
        self._is_float = {graph.input: graph.input_type in FLOAT_TYPES}
        self._start_layer(graph.width)

    @property
    def names(self) -> set[str]:
        """The tensors that hold the signal as it now is, in any shape or type."""
        return set(self._is_float)

    @property
    def width(self) -> int:
        """The number of values that the signal has for each pattern."""
        return len(self._bias)

    @property
    def activation(self) -> str | None:
        """The activation that gave the signal, or None if it has been changed since."""
        is_changed = self._weights is not None or self._bias.any() or (self._scale != 1).any()
        if is_changed or not self._layers:
            return None
        return self._layers[-1].layer.activation

    def follow(self, operator: Operator, signal: str) -> None:
        """Take in an operator whose other inputs are constants, or raise `InputError`."""
        is_first = operator.inputs[0] == signal
        if operator.kind in {*RESHAPES, "Dropout"} and is_first:
            self._require_inference(operator)
            self._is_float[operator.output] = self._is_float[signal]
        elif operator.kind == "Cast":
            is_float = operator.attributes["to"] in FLOAT_TYPES
            if not is_float and self.activation != "step":
                raise operator.refusal(
                    "rounds a signal, which a summing amplifier cannot do; export it without"
                )
            self._is_float[operator.output] = is_float
        else:
            self._compute(operator, signal)
            if not self._is_float[signal] and operator.kind not in ("Scaler", "Greater"):
                raise operator.refusal(
                    "computes in whole numbers, which round and overflow; cast to float before it"
                )
            self._is_float = {operator.output: operator.kind != "Greater"}

    def finish(self) -> list[ImportedLayer]:
        """Return the layers, with a linear one for whatever came after the last activation."""
        if self._last_affine is not None and self.activation is None:
            self._end_layer("linear", self._last_affine)
        return self._layers

    def _compute(self, operator: Operator, signal: str) -> None:
        """Take in an operator that changes the signal's values."""
        kind, is_first = operator.kind, operator.inputs[0] == signal
        shape = self._tensors[signal].shape
        constants = [self._tensors[name] for name in operator.inputs if name not in ("", signal)]
        if kind in _ACTIVATIONS:
            self._end_layer(_ACTIVATIONS[kind], operator)
            return
        if kind == "Greater" and is_first:
            self._scale_and_shift(1, -self._per_neuron(operator, constants[0], shape))
            self._end_layer("step", operator)
            return
        if kind in ("Add", "Sub", "Mul") or (kind == "Div" and is_first):
            self._arithmetic(kind, self._per_neuron(operator, constants[0], shape), is_first)
        elif kind == "MatMul":
            self._matmul(operator, constants[0], shape, is_first)
        elif kind == "Gemm" and is_first and not operator.attributes.get("transA"):
            self._gemm(operator, constants, shape)
        elif kind == "BatchNormalization" and is_first:
            self._batch_normalization(operator, constants, shape)
        elif kind == "Scaler" and len(shape) <= 2:
            scale = self._per_neuron(operator, operator.attributes.get("scale", 1), shape)
            offset = self._per_neuron(operator, operator.attributes.get("offset", 0), shape)
            self._scale_and_shift(scale, -offset * scale)
        else:
            raise operator.refusal(UNSUPPORTED)
        self._last_affine = operator

    def _arithmetic(self, kind: str, constant: Floats, is_first: bool) -> None:
        if kind == "Add":
            self._scale_and_shift(1, constant)
        elif kind == "Sub" and is_first:
            self._scale_and_shift(1, -constant)
        elif kind == "Sub":
            self._scale_and_shift(-1, constant)
        elif kind == "Mul":
            self._scale_and_shift(constant, 0)
        else:
            self._scale_and_shift(1 / constant, 0)

    def _matmul(
        self, operator: Operator, matrix: Tensor, shape: tuple[int, ...], is_first: bool
    ) -> None:
        if is_first:
            self._multiply(operator, matrix.T, summed=shape[-1])
        elif len(shape) == 1:
            self._multiply(operator, matrix, summed=shape[0])
        elif shape[-1] == 1:
            self._multiply(operator, matrix, summed=shape[-2])
        else:
            raise operator.refusal(
                "mixes the rows of its signal; put the signal first, with a row for each pattern"
            )

    def _gemm(self, operator: Operator, constants: list[Tensor], shape: tuple[int, ...]) -> None:
        keys = operator.attributes
        matrix = constants[0] if keys.get("transB") else constants[0].T
        self._multiply(operator, keys.get("alpha", 1) * matrix, summed=shape[-1])
        if len(constants) > 1:
            bias = self._per_neuron(operator, constants[1], (self._batch, self.width))
            self._scale_and_shift(1, keys.get("beta", 1) * bias)

    def _batch_normalization(
        self, operator: Operator, constants: list[Tensor], shape: tuple[int, ...]
    ) -> None:
        self._require_inference(operator)
        along_channels = (-1,) + (1,) * (len(shape) - 2)
        scale, bias, mean, variance = (
            self._per_neuron(operator, constant.reshape(along_channels), shape)
            for constant in constants
        )
        factor = scale / np.sqrt(variance + operator.attributes.get("epsilon", _DEFAULT_EPSILON))
        self._scale_and_shift(factor, bias - factor * mean)

    def _require_inference(self, operator: Operator) -> None:
        """Refuse a Dropout or a BatchNormalization that was exported in training mode."""
        is_training = False
        if operator.kind == "Dropout":
            _, ratio, mode = (*operator.inputs, "", "")[:3]
            drops_some = not ratio or bool(self._tensors[ratio])
            is_training = bool(mode) and bool(self._tensors[mode]) and drops_some
        elif operator.kind == "BatchNormalization":
            gives_statistics = any(operator.outputs[1:])
            is_training = bool(operator.attributes.get("training_mode")) or gives_statistics
        if is_training:
            raise operator.refusal(
                "is in training mode, so a pattern has no fixed answer; "
                "export the model in evaluation mode"
            )

    def _per_neuron(
        self, operator: Operator, constant: ArrayLike, shape: tuple[int, ...]
    ) -> Floats:
        """Broadcast a constant over a signal of `shape`, and return one pattern's values."""
        values = np.asarray(constant, float)
        padded_shape = (1,) * (values.ndim - len(shape)) + shape
        try:
            rows = np.broadcast_to(values, padded_shape).reshape(self._batch, self.width)
        except ValueError:
            raise operator.refusal(
                f"has a constant of shape {values.shape} for a signal of shape {shape}; "
                "give at most one value for each neuron"
            ) from None
        first: Floats = rows[0]
        if not np.array_equal(rows, np.broadcast_to(first, rows.shape), equal_nan=True):
            raise operator.refusal(
                "treats the patterns of a batch differently; give one value for each neuron"
            )
        return first

    def _start_layer(self, width: int) -> None:
        require_neurons(width)
        self._weights: Floats | None = None
        self._scale: Floats = np.ones(width)
        self._bias: Floats = np.zeros(width)

    def _scale_and_shift(self, scale: Floats | float, shift: Floats | float) -> None:
        self._scale = scale * self._scale
        self._bias = scale * self._bias + shift

    def _multiply(self, operator: Operator, matrix: Tensor, summed: int) -> None:
        """Apply a matrix with a row for each new value, along an axis of length `summed`."""
        matrix = np.atleast_2d(matrix)
        if summed != self.width or matrix.ndim != 2 or matrix.shape[1] != self.width:
            raise operator.refusal(
                f"is no dense layer on the {self.width} values of a pattern; "
                f"flatten each pattern first, and give {self.width} weights for each neuron"
            )
        weights = matrix * self._scale
        if self._weights is not None:
            require_weights(len(matrix) * self._weights.shape[1])
            weights = weights @ self._weights
        self._weights = weights
        self._bias = matrix @ self._bias
        self._scale = np.ones(len(matrix))

    def _end_layer(self, activation: str, end: Operator) -> None:
        built = sum(imported.layer.weights.size for imported in self._layers)
        if self._weights is None:
            require_weights(built + self.width**2)
            weights = np.diag(self._scale)
        else:
            require_weights(built + self._weights.size)
            weights = self._scale[:, None] * self._weights
        self._layers.append(ImportedLayer(Layer(weights, self._bias, activation), end))
        self._start_layer(self.width)
