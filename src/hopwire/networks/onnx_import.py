"""Dense layers from an ONNX graph, as PyTorch, Keras and scikit-learn export them.

One tensor is followed from the input on. Whatever is affine is folded into the layer being built,
and an activation ends that layer.
"""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.networks.layers import Layer
from hopwire.problems.energy import require_neurons, require_weights
from hopwire.problems.formats.text import read_bytes

_ACTIVATIONS = {"Relu": "relu", "Tanh": "tanh", "Sigmoid": "sigmoid"}
_NEUTRAL = {"Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Unsqueeze", "Cast"}
_READ_OUTS = {"Softmax", "LogSoftmax", "ArgMax"}
_LABEL_HEAD = {*_READ_OUTS, *_NEUTRAL, "ArrayFeatureExtractor", "ZipMap"}
_FLOAT_TYPES = {1, 10, 11, 16}


def onnx_package() -> Any:
    """The optional dependency."""
    try:
        import onnx
    except ImportError:
        raise InputError('ONNX files need the onnx extra; run pip install ".[onnx]"') from None
    return onnx


def read_onnx(path: str | PathLike[str]) -> tuple[list[Layer], list[object] | None]:
    """The layers, and the names of the classes if the file has them."""
    if Path(path).suffix.lower() in (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".h5", ".keras"):
        raise InputError("only ONNX is read, since a pickle can run code; export the model to ONNX")
    data, onnx = read_bytes(path), onnx_package()
    try:
        model = onnx.load_model_from_string(data)
        chain = _Chain(onnx, model.graph)
        for node in model.graph.node:
            chain.take(node)
        stored = {entry.key: entry.value for entry in model.metadata_props}.get("hopwire.classes")
        return chain.finished(), json.loads(stored) if stored else chain.classes
    except InputError:
        raise
    except Exception as error:  # protobuf's and onnx's errors share no narrower base
        raise InputError(f"is not a sound ONNX model ({error!s:.80}); export it again") from None


class _Chain:
    """The followed tensor is `weights`·x + `bias`, where x is what the last layer gave."""

    def __init__(self, onnx: Any, graph: Any) -> None:
        self._onnx, self.layers = onnx, list[Layer]()
        self.classes: list[object] | None = None
        self._constants = {tensor.name: self._array(tensor) for tensor in graph.initializer}
        inputs = [value for value in graph.input if value.name not in self._constants]
        if len(inputs) != 1:
            raise InputError(f"has {len(inputs)} inputs; export it with one")
        self._name, self._ends = inputs[0].name, {value.name for value in graph.output}
        self._about_shapes, self._read_out = set[str](), set[str]()
        self._half_a_head = False
        sizes = [max(d.dim_value, 1) for d in inputs[0].type.tensor_type.shape.dim]
        self._restart(int(np.prod(sizes[1:] or sizes)))

    def take(self, node: Any) -> None:
        """Follow one node."""
        kind, names = node.op_type, [name for name in node.input if name]
        keys = {key.name: self._onnx.helper.get_attribute_value(key) for key in node.attribute}
        signals = [
            name for name in names if name not in self._constants.keys() | self._about_shapes
        ]
        if kind == "Shape" or (not signals and self._about_shapes & set(names)):
            self._about_shapes |= set(node.output)
        elif not signals:
            self._fold(node, [self._constants[name] for name in names], keys)
        elif self._is_read_out(node, signals):
            self._read_out |= set(node.output)
            self._half_a_head = kind == "Sub" or (self._half_a_head and kind != "Concat")
            if kind == "ArrayFeatureExtractor":
                self.classes = self._constants[names[0]].tolist()
            self.classes = self.classes or list(range(max(len(self._bias), 2)))
        elif signals == [self._name] and not self._read_out and self._applies(node, names, keys):
            self._name = node.output[0]
        else:
            raise InputError(
                f"the operator {kind:.40} ({node.name or node.output[0]:.60}) is not supported "
                "here; use a plain chain of dense layers with sigmoid, tanh, ReLU or step"
            )

    def finished(self) -> list[Layer]:
        """The layers, with a last linear one for whatever came after the last activation."""
        if self._half_a_head:
            raise InputError(
                "the operator Sub after its last sigmoid is no label head; export it without"
            )
        if not self._ends & {self._name, *self._read_out}:
            raise InputError("its output is not the end of its chain of layers; export only that")
        if self._weights is not None or self._bias.any() or (self._scale != 1).any():
            self._end("linear")
        return self.layers

    def _applies(self, node: Any, names: list[str], keys: dict[str, Any]) -> bool:
        kind, first = node.op_type, names[0] == self._name
        other = [self._constants.get(name) for name in names if name != self._name]
        c: Any = other[0] if other else None
        if kind in _NEUTRAL:
            stepped = self.layers[-1:] and self.layers[-1].activation == "step"
            return kind != "Cast" or keys["to"] in _FLOAT_TYPES or bool(stepped)
        if kind in _ACTIVATIONS:
            self._end(_ACTIVATIONS[kind])
        elif kind == "Greater" and first:
            self._shift(1, -c)
            self._end("step")
        elif kind == "MatMul":
            self._mix(c.T if first else c)
        elif kind == "Gemm" and first and not keys.get("transA"):
            self._mix(keys.get("alpha", 1) * (c if keys.get("transB") else c.T))
            self._shift(1, keys.get("beta", 1) * (other[1] if other[1:] else 0))
        elif kind in ("Add", "Mul", "Sub") or (kind == "Div" and first):
            sign = 1 if first else -1
            self._shift(
                *{"Add": (1, c), "Mul": (c, 0), "Sub": (sign, -sign * c)}.get(kind) or (1 / c, 0)
            )
        elif kind == "BatchNormalization":
            scale, bias, mean, variance = np.array(other, float)
            factor = scale / np.sqrt(variance + keys.get("epsilon", 1e-5))
            self._shift(factor, bias - factor * mean)
        elif kind == "Scaler":
            self._shift(keys["scale"], -np.multiply(keys["offset"], keys["scale"]))
        else:
            return False
        return True

    def _is_read_out(self, node: Any, signals: list[str]) -> bool:
        """A softmax or a label head. Scikit-learn's for two classes starts with 1 − p."""
        if not self._read_out:
            odds = (
                node.op_type == "Sub"
                and node.input[1] == self._name
                and node.output[0] not in self._ends
            )
            one_sigmoid = (
                len(self._bias) == 1
                and self._weights is None
                and self.layers[-1:]
                and self.layers[-1].activation == "sigmoid"
            )
            return signals == [self._name] and (
                node.op_type in _READ_OUTS or bool(odds and one_sigmoid)
            )
        return node.op_type in {*_LABEL_HEAD, "Concat"} and set(signals) <= {
            self._name,
            *self._read_out,
        }

    def _fold(self, node: Any, values: list[Any], keys: dict[str, Any]) -> None:
        name, kind = node.output[0], node.op_type
        if kind == "Constant":
            (value,) = keys.values()
            self._constants[name] = self._array(value) if "value" in keys else np.array(value)
        elif kind == "Transpose":
            self._constants[name] = values[0].transpose(keys.get("perm"))
        elif kind in ("Identity", "Cast"):
            self._constants[name] = values[0]
        else:  # of use only to a Reshape
            self._about_shapes.add(name)

    def _array(self, tensor: Any) -> Any:
        if self._onnx.external_data_helper.uses_external_data(tensor):
            raise InputError(
                "keeps its weights in another file; export it with external_data=False"
            )
        array = self._onnx.numpy_helper.to_array(tensor)
        return array.astype(float) if array.dtype.kind == "f" else array

    def _restart(self, width: int) -> None:
        require_neurons(width)
        self._weights: Floats | None = None
        self._scale, self._bias = np.ones(width), np.zeros(width)

    def _shift(self, scale: Any, shift: Any) -> None:
        scale, shift = (np.broadcast_to(np.ravel(x), self._bias.shape) for x in (scale, shift))
        self._scale, self._bias = scale * self._scale, scale * self._bias + shift

    def _mix(self, matrix: Floats) -> None:
        matrix = np.atleast_2d(matrix)
        weights, bias = matrix * self._scale, matrix @ self._bias
        require_weights(len(matrix) * (1 if self._weights is None else self._weights.shape[1]))
        self._weights = weights if self._weights is None else weights @ self._weights
        self._scale, self._bias = np.ones(len(bias)), bias

    def _end(self, activation: str) -> None:
        require_weights(len(self._bias) ** 2 * (self._weights is None))
        weights = (
            np.diag(self._scale) if self._weights is None else self._scale[:, None] * self._weights
        )
        self.layers.append(Layer(weights, self._bias, activation))
        self._restart(len(self._bias))
