"""Run a graph with onnx's reference evaluator, one operator at a time and within limits.

Constants are computed in the file's own types, so a cast or a quantisation of the weights has its
full effect. Signals are computed in double precision, as in Hopwire's own layers. The two then
agree to rounding whatever the file's precision, and a comparison can be strict.
"""

from math import prod
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.limits import MAX_WEIGHTS
from hopwire.networks.onnx_file import OnnxGraph, Operator, Tensor, one_line

FLOAT_TYPES = {TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE}
RESHAPES = {"Identity", "Flatten", "Reshape", "Squeeze", "Unsqueeze"}
"""These operators keep every value, in the same order."""

MAX_VALUES = 5 * MAX_WEIGHTS
"""The most values that one run may compute: five steps on the largest weights allowed."""

MAX_PRODUCTS = 100 * MAX_VALUES
"""The most multiplications in the matrix products of one run, which is a few seconds' work."""

_FOLDABLE = {
    *RESHAPES,
    *("Constant", "ConstantOfShape", "Shape", "Size"),
    *("Concat", "Expand", "Gather", "Slice", "Split", "Tile", "Transpose", "Trilu"),
    *("Cast", "CastLike", "DequantizeLinear", "QuantizeLinear"),
    *("Add", "Sub", "Mul", "Div", "Pow", "Neg", "Reciprocal", "Sqrt", "Exp", "Log", "Abs", "Sign"),
    *("Ceil", "Floor", "Round", "Clip", "Min", "Max", "Relu", "Sigmoid", "Softplus", "Tanh"),
    *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "And", "Or", "Not", "Where"),
    *("ReduceL1", "ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"),
    *("MatMul", "Gemm"),
}
"""The operators that may compute constants. None is random or loops, and the size of each one's
result is known before it runs."""

_SHAPE_LIKE_SIZE = 64
"""A tensor with more values cannot be a shape or a list of axes. This is NumPy's highest rank."""

_OLDEST_SOUND_OPSET = {"BatchNormalization": 15, "DequantizeLinear": 19}
"""The evaluator lacks older forms of DequantizeLinear, and runs older forms of BatchNormalization
as if in training. The later forms mean the same for inference."""

_ONE_AXIS_SOFTMAX_OPSET = 13
"""Before this version, a softmax covers all the axes from `axis` on."""


def softmax_axes(operator: Operator, rank: int) -> range:
    """Return the axes that a Softmax or LogSoftmax covers in a tensor of the given rank."""
    if operator.opset < _ONE_AXIS_SOFTMAX_OPSET:
        return range(operator.attributes.get("axis", 1) % rank, rank)
    axis = operator.attributes.get("axis", -1) % rank
    return range(axis, axis + 1)


class GraphEvaluator:
    """A graph that is ready to run, with its constants folded.

    Raises `InputError` if a constant cannot be computed within the limits.
    """

    def __init__(self, graph: OnnxGraph) -> None:
        self.graph = graph
        self.operators: list[Operator] = []
        """The operators that depend on the input."""
        self.sizes: set[str] = set()
        """The tensors that depend on the input's shape, but not on its values."""
        self._evaluators: dict[Operator, ReferenceEvaluator] = {}
        self._measured: set[tuple[Operator, tuple[int, ...]]] = set()
        self._values_left, self._products_left = MAX_VALUES, MAX_PRODUCTS
        constants = dict(graph.initializers)
        for operator in graph.operators:
            variables = {name for name in operator.inputs if name and name not in constants}
            if not variables:
                _require_foldable(operator)
                self._require_room(operator, constants)
                self._evaluate(operator, operator.proto, constants)
                continue
            self.operators.append(operator)
            if operator.kind in ("Shape", "Size") or variables <= self.sizes:
                _require_foldable(operator)
                self.sizes.update(operator.outputs)
        used = {name for operator in self.operators for name in operator.inputs}
        self.constants = {name: _widened(constants[name]) for name in used & constants.keys()}
        """The constants that those operators read, with floats in double precision."""

    def start(self, patterns: Floats) -> dict[str, Tensor]:
        """Begin a run on one batch of patterns, and return the tensors that are known so far."""
        shape = self.graph.input_shape
        if self.graph.open_batch:
            shape = (len(patterns), *shape[1:])
        self._values_left, self._products_left = MAX_VALUES, MAX_PRODUCTS
        return {**self.constants, self.graph.input: patterns.reshape(shape)}

    def step(self, operator: Operator, tensors: dict[str, Tensor]) -> None:
        """Run one operator and add its results to `tensors`, or raise `InputError`."""
        measurement = operator, tensors[self.graph.input].shape
        if operator.kind not in _FOLDABLE:  # Of these, the importer lets through none that grows.
            largest = max(tensors[name].size for name in operator.inputs if name)
            self._spend(operator, values=largest)
        elif measurement not in self._measured:  # Sizes are the same in every run of one shape.
            self._require_room(operator, tensors)
            self._measured.add(measurement)

        if operator.kind == "ZipMap":
            # The evaluator lacks it. It only attaches names, which the importer reads.
            tensors[operator.output] = tensors[operator.inputs[0]]
        elif operator.kind in ("Softmax", "LogSoftmax"):
            self._softmax(operator, tensors)
        elif operator.kind == "Cast" and operator.attributes["to"] in FLOAT_TYPES:
            node = _with_attributes(operator, to=TensorProto.DOUBLE)
            self._evaluate(operator, node, tensors)
        elif operator.kind == "BatchNormalization":
            node = _with_attributes(operator, epsilon=operator.attributes.get("epsilon"))
            self._evaluate(operator, node, tensors)
        else:
            self._evaluate(operator, operator.proto, tensors)

    def run(self, patterns: Floats) -> dict[str, Tensor]:
        """Return every tensor for one batch of patterns, or raise `InputError`."""
        tensors = self.start(patterns)
        for operator in self.operators:
            self.step(operator, tensors)
        return tensors

    def _softmax(self, operator: Operator, tensors: dict[str, Tensor]) -> None:
        """Merge the axes that it covers, since the evaluator knows only the form with one axis."""
        name = operator.inputs[0]
        shape = tensors[name].shape
        axes = softmax_axes(operator, len(shape))
        merged = {name: tensors[name].reshape(prod(shape[: axes.start]), -1, *shape[axes.stop :])}
        self._evaluate(operator, _with_attributes(operator, axis=1), merged)
        tensors[operator.output] = merged[operator.output].reshape(shape)

    def _evaluate(
        self, operator: Operator, node: onnx.NodeProto, tensors: dict[str, Tensor]
    ) -> None:
        inputs = {name: tensors[name] for name in operator.inputs if name}
        outputs = [name for name in operator.outputs if name]
        try:
            if operator not in self._evaluators:
                graph = helper.make_graph(
                    [node],
                    "step",
                    [helper.make_empty_tensor_value_info(name) for name in inputs],
                    [helper.make_empty_tensor_value_info(name) for name in outputs],
                )
                opset = max(operator.opset, _OLDEST_SOUND_OPSET.get(operator.kind, 1))
                self._evaluators[operator] = ReferenceEvaluator(graph, opsets={node.domain: opset})
            with np.errstate(all="ignore"):
                results = self._evaluators[operator].run(None, inputs)
        except Exception as error:  # The evaluator's errors share no narrower base.
            raise _cannot_run(operator, error) from None
        tensors.update(zip(outputs, map(np.asarray, results), strict=True))

    def _require_room(self, operator: Operator, tensors: dict[str, Tensor]) -> None:
        """Refuse a result that is too large before any memory or time is spent on it."""
        if operator.kind in RESHAPES:
            return
        for result in _result_types(operator, tensors):
            axes = result.shape.dim
            is_known = all(axis.HasField("dim_value") and axis.dim_value >= 0 for axis in axes)
            if not result.HasField("shape") or not is_known:
                raise operator.refusal(
                    "gives a tensor of unknown size; export the model with its constants folded"
                )
            is_text = result.elem_type == TensorProto.STRING
            if is_text and operator.kind not in ("Constant", "Gather"):
                raise operator.refusal("computes text; store the names of the classes as they are")
            size = prod(max(axis.dim_value, 1) for axis in axes)
            self._spend(operator, values=size, products=size * _inner_size(operator, tensors))

    def _spend(self, operator: Operator, values: int, products: int = 0) -> None:
        self._values_left -= values
        self._products_left -= products
        if self._values_left < 0 or self._products_left < 0:
            raise operator.refusal(
                f"takes the model past the limit of {MAX_VALUES:,} computed values or "
                f"{MAX_PRODUCTS:,} products; use a smaller model, or a smaller batch"
            )


def _require_foldable(operator: Operator) -> None:
    if operator.kind not in _FOLDABLE:
        raise operator.refusal(
            "is not supported for computing constants; export the model with its constants folded"
        )


def _cannot_run(operator: Operator, error: Exception) -> InputError:
    return operator.refusal(
        f"cannot be run by onnx's reference evaluator ({one_line(error)}); export the model again"
    )


def _widened(tensor: Tensor) -> Tensor:
    """Convert a tensor of floats to double precision, and leave any other as it is."""
    if helper.np_dtype_to_tensor_dtype(tensor.dtype) in FLOAT_TYPES:
        return tensor.astype(float)
    return tensor


def _with_attributes(operator: Operator, **attributes: Any) -> onnx.NodeProto:
    """Make the operator's node again, with only these attributes."""
    return helper.make_node(operator.kind, operator.inputs, [operator.output], **attributes)


def _result_types(operator: Operator, tensors: dict[str, Tensor]) -> list[Any]:
    """Infer the type and shape of each result, without running the operator."""
    inputs = {name: tensors[name] for name in operator.inputs if name}
    try:
        types = {
            name: helper.make_tensor_type_proto(
                helper.np_dtype_to_tensor_dtype(tensor.dtype), tensor.shape
            )
            for name, tensor in inputs.items()
        }
        shapes_and_axes = {
            name: onnx.numpy_helper.from_array(tensor)
            for name, tensor in inputs.items()
            if tensor.dtype.kind == "i" and tensor.size <= _SHAPE_LIKE_SIZE
        }
        results = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(operator.kind, operator.opset),
            operator.proto,
            types,
            shapes_and_axes,
            opset_imports=[helper.make_opsetid("", operator.opset)],
        )
    except Exception as error:  # The errors of onnx share no narrower base.
        raise _cannot_run(operator, error) from None
    return [results.get(name, onnx.TypeProto()).tensor_type for name in operator.outputs if name]


def _inner_size(operator: Operator, tensors: dict[str, Tensor]) -> int:
    """Count the products that go into each value of a matrix product."""
    if operator.kind not in ("MatMul", "Gemm"):
        return 0
    axis = 0 if operator.attributes.get("transA") else -1
    return int(tensors[operator.inputs[0]].shape[axis])
