"""Read dense layers from an ONNX model, as PyTorch, Keras and scikit-learn export them.

The graph must be one chain of layers, which a classifier's head may follow. It is run once on
zeros along the way, so that the shape of every tensor is known.
"""

import logging
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from hopwire.errors import InputError
from hopwire.limits import require_neurons
from hopwire.networks.onnx_file import OnnxGraph, Operator, load_graph, one_line
from hopwire.networks.onnx_head import LAST_LAYER, HeadReader, Meaning, starts_head
from hopwire.networks.onnx_layers import UNSUPPORTED, ImportedLayer, LayerBuilder
from hopwire.networks.onnx_reference import MAX_VALUES, RESHAPES, GraphEvaluator

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ImportedModel:
    """What was read from a model, and what is needed to check it."""

    layers: list[ImportedLayer]
    classes: list[object] | None
    """The names of the classes, or None if the model is not known to be a classifier."""
    outputs: dict[str, Meaning]
    """The graph's outputs that the network stands for."""
    reference: GraphEvaluator


def read_onnx(path: str | PathLike[str]) -> ImportedModel:
    """Read the model at `path`. The result is still to be checked by `require_same_answers`.

    Raises `InputError` if the file is damaged, or holds an operator that cannot be built.
    """
    try:
        # A weight that is not finite is refused later, when its layer is known.
        with np.errstate(all="ignore"):
            return _import_graph(load_graph(Path(path)))
    except InputError:
        raise
    except Exception as error:  # The errors of protobuf and onnx share no narrower base.
        raise InputError(
            f"is not a sound ONNX model ({one_line(error)}); export it again"
        ) from None


def _import_graph(graph: OnnxGraph) -> ImportedModel:
    require_neurons(graph.width)
    if graph.batch * graph.width > MAX_VALUES:
        raise InputError(
            f"its input is past the limit of {MAX_VALUES:,} values; export it with a smaller batch"
        )
    reference = GraphEvaluator(graph)
    tensors = reference.start(np.zeros((graph.batch, graph.width)))
    joined = {name for each in graph.operators if each.kind == "Concat" for name in each.inputs}
    layers = LayerBuilder(graph, tensors)
    head: HeadReader | None = None
    for operator in reference.operators:
        if operator.output not in reference.sizes:
            signals = _signals(operator, reference)
            if head is None and starts_head(operator, layers, reference.constants, joined):
                head = HeadReader(layers, tensors)
            if head is not None:
                head.follow(operator, signals)
            elif len(signals) == 1 and signals[0] in layers.names:
                layers.follow(operator, signals[0])
            else:
                raise operator.refusal(UNSUPPORTED)
        reference.step(operator, tensors)

    if head is None:
        meanings, classes = dict.fromkeys(layers.names, LAST_LAYER), None
    else:
        meanings, classes = head.meanings, head.classes
    return ImportedModel(
        layers=layers.finish(),
        classes=graph.saved_classes or classes,
        outputs=_network_outputs(graph, meanings),
        reference=reference,
    )


def _signals(operator: Operator, reference: GraphEvaluator) -> list[str]:
    """List the inputs that depend on the pattern, and refuse a use that no circuit has."""
    if operator.kind == "Binarizer":
        raise operator.refusal(
            "turns each output on or off alone, as a multi-label classifier does, and Hopwire "
            "scores one class for each pattern; fit and export one classifier for each label"
        )
    variables = [name for name in operator.inputs if name and name not in reference.constants]
    signals = [name for name in variables if name not in reference.sizes]
    if signals != variables and operator.kind not in RESHAPES:
        raise operator.refusal("computes with the size of a tensor; give it a constant instead")
    return signals


def _network_outputs(graph: OnnxGraph, meanings: dict[str, Meaning]) -> dict[str, Meaning]:
    outputs = {name: meanings[name] for name in graph.outputs if name in meanings}
    if not outputs:
        raise InputError("its output is not the end of its chain of layers; export only that")
    for name in graph.outputs:
        if name not in outputs:
            _log.warning("the output %.60r is not the end of the layers, and is not scored", name)
    return outputs
