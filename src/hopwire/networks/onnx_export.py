"""Dense layers as an ONNX file, which any later Hopwire and any other tool can read."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from hopwire.networks.layers import Layer
from hopwire.networks.onnx_import import onnx_package


def write_onnx(layers: Sequence[Layer], classes: Sequence[str], path: str | PathLike[str]) -> None:
    """In single precision, with the names of the classes in its metadata."""
    onnx = onnx_package()
    helper, single = onnx.helper, onnx.TensorProto.FLOAT
    nodes, arrays, signal = list[object](), dict[str, object](), "input"

    def add(kind: str, *constants: object, **keys: int) -> None:
        nonlocal signal
        named = {f"{kind}{len(nodes)}_{k}": value for k, value in enumerate(constants)}
        nodes.append(
            helper.make_node(kind, [signal, *named], [signal := f"{kind}{len(nodes)}"], **keys)
        )
        arrays.update(named)

    for layer in layers:
        add("Gemm", layer.weights, layer.bias, transB=1)
        if layer.activation == "step":
            add("Greater", 0)
            add("Cast", to=single)
        elif layer.activation != "linear":
            add(layer.activation.capitalize())
    widths = {"input": layers[0].weights.shape[1], signal: len(layers[-1].bias)}
    first, last = (
        helper.make_tensor_value_info(name, single, [None, n]) for name, n in widths.items()
    )
    tensors = [
        onnx.numpy_helper.from_array(np.asarray(a, np.float32), name) for name, a in arrays.items()
    ]
    graph = helper.make_graph(nodes, "network", [first], [last], tensors)
    model = helper.make_model(
        graph, producer_name="hopwire", ir_version=8, opset_imports=[helper.make_opsetid("", 17)]
    )
    if classes:
        helper.set_model_props(model, {"hopwire.classes": json.dumps(list(classes))})
    Path(path).write_bytes(model.SerializeToString())
