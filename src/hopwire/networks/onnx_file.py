"""Load an ONNX file and its external weight files into a plain graph."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path, PureWindowsPath
from typing import Any

import onnx
from numpy.typing import NDArray

from hopwire.errors import InputError, at
from hopwire.formats.text import MAX_FILE_BYTES, read_bytes

Tensor = NDArray[Any]

CLASSES_KEY = "hopwire.classes"
"""The metadata entry in which Hopwire saves the names of the classes, as a JSON list."""

INPUT_NAMES_KEY = "hopwire.inputs"
"""The metadata entry in which Hopwire saves the names of the inputs, as a JSON list."""

OLDEST_OPSET = 7
"""Operators have broadcast as NumPy does since this version. It is also onnxruntime's oldest."""

MAX_OPERATORS = 10_000
"""A dense layer takes about five operators, so this leaves room for any that can be built."""

_ML_DOMAIN = "ai.onnx.ml"
_ML_OPERATORS = {"ArrayFeatureExtractor", "Binarizer", "Scaler", "ZipMap"}
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".h5", ".keras")


@dataclass(frozen=True, eq=False)
class Operator:
    """One node of a graph. An optional input that is left out has an empty name."""

    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any]
    opset: int
    proto: onnx.NodeProto

    @property
    def output(self) -> str:
        """The name of its first result."""
        return self.outputs[0]

    def __str__(self) -> str:
        label = f"{self.kind:.40} ({self.proto.name or self.output:.60})"
        return "the operator " + " ".join(label.split())

    def refusal(self, reason: str) -> InputError:
        """Make the error that names this operator. `reason` reads "what it does; the remedy"."""
        return InputError(f"{self} {reason}")


@dataclass(frozen=True, eq=False)
class OnnxGraph:
    """The part of a model that its outputs depend on, with the operators in running order."""

    operators: tuple[Operator, ...]
    initializers: dict[str, Tensor]
    input: str
    input_type: int
    input_shape: tuple[int, ...]
    """An axis of open length counts as 1."""
    open_batch: bool
    """Whether the first axis takes any number of patterns."""
    outputs: tuple[str, ...]
    saved_classes: list[object] | None
    input_names: list[str]
    """The name of each value of a pattern. Empty unless Hopwire saved them."""
    files: tuple[Path, ...]

    @property
    def batch(self) -> int:
        """The number of patterns in an input of `input_shape`. A plain vector is one pattern."""
        return self.input_shape[0] if len(self.input_shape) > 1 else 1

    @property
    def width(self) -> int:
        """The number of values in one pattern."""
        return prod(self.input_shape) // self.batch


def load_graph(path: Path) -> OnnxGraph:
    """Read the model at `path`, with any weight files in its folder.

    Raises `InputError` if a file cannot be read, or if the graph has not exactly one input.
    A damaged file may also raise the errors of onnx and protobuf.
    """
    if path.suffix.lower() in _PICKLE_SUFFIXES:
        raise InputError("only ONNX is read, since a pickle can run code; export the model to ONNX")
    model = onnx.load_model_from_string(read_bytes(path))
    weight_files = _load_external_weights(model.graph, path.parent)
    initializers = {
        tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer
    }
    inputs = [value for value in model.graph.input if value.name not in initializers]
    if len(inputs) != 1:
        raise InputError(f"has {len(inputs)} inputs; export it with one")
    tensor_type = inputs[0].type.tensor_type
    if not tensor_type.HasField("shape"):
        raise InputError("does not state the shape of its input; export it with one")
    sizes = [axis.dim_value for axis in tensor_type.shape.dim]
    operators = _needed_operators(model)
    _require_running_order(operators, {inputs[0].name, *initializers})
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    return OnnxGraph(
        operators=operators,
        initializers=initializers,
        input=inputs[0].name,
        input_type=tensor_type.elem_type,
        input_shape=tuple(max(size, 1) for size in sizes),
        open_batch=len(sizes) > 1 and sizes[0] < 1,
        outputs=tuple(value.name for value in model.graph.output),
        saved_classes=list(json.loads(metadata.get(CLASSES_KEY) or "[]")) or None,
        input_names=list(json.loads(metadata.get(INPUT_NAMES_KEY) or "[]")),
        files=(path, *weight_files),
    )


def one_line(error: Exception) -> str:
    """Shorten another library's error, to be quoted in a message."""
    return " ".join(str(error).split())[:120] or type(error).__name__


def _needed_operators(model: onnx.ModelProto) -> tuple[Operator, ...]:
    """List the operators that some output depends on."""
    if len(model.graph.node) > MAX_OPERATORS:
        raise InputError(f"is past the limit of {MAX_OPERATORS:,} operators; use a smaller model")
    opsets = {_domain(entry.domain): entry.version for entry in model.opset_import}
    if opsets.get("", OLDEST_OPSET) < OLDEST_OPSET:
        raise InputError(f"uses opset {opsets['']}; export it with opset {OLDEST_OPSET} or later")
    needed = {value.name for value in model.graph.output}
    operators = []
    # ONNX stores nodes in running order, so one pass backwards does this without a graph library.
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            needed.update(name for name in node.input if name)
            operators.append(_operator(node, opsets))
    return tuple(reversed(operators))


def _domain(name: str) -> str:
    """Give the standard domain, which has two names, its empty one."""
    return "" if name == "ai.onnx" else name


def _operator(node: onnx.NodeProto, opsets: dict[str, int]) -> Operator:
    node.domain = _domain(node.domain)
    kind = node.op_type
    standard_domain = _ML_DOMAIN if kind in _ML_OPERATORS else ""
    if node.domain != standard_domain:
        # Another domain's Relu need not be ONNX's Relu.
        kind = f"{node.domain}.{kind}"
    return Operator(
        kind=kind,
        inputs=tuple(node.input),
        outputs=tuple(node.output),
        attributes={key.name: onnx.helper.get_attribute_value(key) for key in node.attribute},
        opset=opsets.get(node.domain, 1),
        proto=node,
    )


def _require_running_order(operators: tuple[Operator, ...], given: set[str]) -> None:
    """Require that each tensor is made once, and before it is read."""
    made = set(given)
    for operator in operators:
        for name in filter(None, operator.inputs):
            if name not in made:
                raise operator.refusal(
                    f"reads {name!r:.60}, which is no dense tensor made before it; "
                    "export the model again"
                )
        for name in filter(None, operator.outputs):
            if name in made:
                raise operator.refusal(f"makes {name!r:.60} a second time; export the model again")
            made.add(name)


def _stored_tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("t"):
                yield attribute.t


def _load_external_weights(graph: onnx.GraphProto, folder: Path) -> tuple[Path, ...]:
    """Copy the external weights into their tensors, and return the files that held them."""
    contents: dict[Path, bytes] = {}
    bytes_read = bytes_used = 0
    for tensor in _stored_tensors(graph):
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            continue
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location = entries.get("location", "")
        with at(f"its weight file {location!r:.100}"):
            path = _file_in_folder(folder, location)
            if path not in contents:
                contents[path] = read_bytes(path)
                bytes_read += len(contents[path])
            weights = _tensor_bytes(tensor, entries, contents[path])
        bytes_used += len(weights)  # Many tensors may claim the same bytes.
        if max(bytes_read, bytes_used) > MAX_FILE_BYTES:
            raise InputError(
                f"its external weights are over the limit of {MAX_FILE_BYTES:,} bytes in all; "
                "use a smaller model"
            )
        tensor.raw_data = weights
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
    return tuple(contents)


def _file_in_folder(folder: Path, location: str) -> Path:
    """Find a weight file, which must be a plain file in or below `folder`."""
    outside = InputError(
        "is outside the model's folder; export the model with its weights in a file beside it"
    )
    # Windows' rules know both kinds of slash, so a model is judged alike on every system.
    written = PureWindowsPath(location)
    if written.anchor or ".." in written.parts:
        raise outside
    path = folder / location
    try:
        is_inside = path.resolve().is_relative_to(folder.resolve())
        is_file = path.is_file()
    except (OSError, RuntimeError, ValueError):  # The name is too long, loops, or holds a NUL.
        raise InputError("is not a usable path; export the model again") from None
    if not is_inside:
        raise outside
    if not is_file:
        raise InputError("is missing; copy it into the model's folder")
    return path


def _tensor_bytes(tensor: onnx.TensorProto, entries: dict[str, str], content: bytes) -> bytes:
    """Cut one tensor out of the content of its weight file."""
    start = int(entries.get("offset", 0))
    if "length" in entries:
        length = int(entries["length"])
    else:
        length = prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
    if start < 0 or length < 0:
        raise InputError("is given a negative offset or length; export the model again")
    if start + length > len(content):
        raise InputError(
            f"has {len(content):,} bytes, and the tensor {tensor.name!r:.60} needs "
            f"{start + length:,}; copy the whole file, or export the model again"
        )
    return content[start : start + length]
