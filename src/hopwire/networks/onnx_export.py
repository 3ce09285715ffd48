"""Write dense layers as an ONNX model, which any later Hopwire and any other tool can read."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from hopwire.networks.layers import Layer
from hopwire.networks.onnx_file import CLASSES_KEY, INPUT_NAMES_KEY

# These are the versions of onnx 1.12, which every current runtime reads.
_IR_VERSION = 8
_OPSET = 17


def onnx_bytes(
    layers: Sequence[Layer], classes: Sequence[str], input_names: Sequence[str]
) -> bytes:
    """Return the model in single precision, with any class and input names as metadata."""
    chain = _OperatorChain("input")
    for layer in layers:
        chain.append("Gemm", layer.weights, layer.bias, transB=1)
        if layer.activation == "step":
            chain.append("Greater", 0)
            chain.append("Cast", to=TensorProto.FLOAT)
        elif layer.activation != "linear":
            chain.append(layer.activation.capitalize())
    inputs, outputs = layers[0].weights.shape[1], len(layers[-1].bias)
    graph = helper.make_graph(
        chain.nodes,
        "network",
        inputs=[helper.make_tensor_value_info("input", TensorProto.FLOAT, [None, inputs])],
        outputs=[helper.make_tensor_value_info(chain.end, TensorProto.FLOAT, [None, outputs])],
        initializer=chain.constants,
    )
    model = helper.make_model(
        graph,
        producer_name="hopwire",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid("", _OPSET)],
    )
    for key, names in ((CLASSES_KEY, classes), (INPUT_NAMES_KEY, input_names)):
        if names:
            model.metadata_props.add(key=key, value=json.dumps(list(names)))
    return bytes(model.SerializeToString())


class _OperatorChain:
    """Operators in a row, each of which reads the result of the one before."""

    def __init__(self, start: str) -> None:
        self.end = start
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def append(self, kind: str, *constants: ArrayLike, **attributes: Any) -> None:
        result = f"{kind}{len(self.nodes)}"
        names = [f"{result}_{index}" for index in range(len(constants))]
        for name, values in zip(names, constants, strict=True):
            self.constants.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        self.nodes.append(helper.make_node(kind, [self.end, *names], [result], **attributes))
        self.end = result
