"""Compare an imported network with what onnx's reference evaluator computes from the same file.

Each layer is given the evaluator's outputs of the layer before. Rounding then cannot build up with
depth, a step that is at its threshold upsets no later layer, and a difference has a place. Sums are
compared as well as outputs, so a saturated neuron hides nothing.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.linalg import lsqr

from hopwire.arrays import Floats
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError
from hopwire.networks.layers import Layer
from hopwire.networks.network import Network
from hopwire.networks.onnx_file import Operator, Tensor
from hopwire.networks.onnx_head import Meaning, zipmap_keys
from hopwire.networks.onnx_import import ImportedModel
from hopwire.networks.onnx_reference import GraphEvaluator
from hopwire.networks.patterns import plain_label

_TOLERANCE = float(np.finfo(np.float32).eps)
"""The share of its terms by which a sum may differ. ONNX states attributes to this precision."""

_ROUNDING = 1e-12
"""The share of the largest value nearby that is put down to rounding in double precision."""

_SCALES = (0.01, 0.3, 1, 3, 100)
"""The sizes of the seeded inputs, from where neurons are nearly linear to where they saturate."""

_INPUTS_PER_SCALE = 16
_MOST_PATTERNS = 256
"""A model with a batch of 1 takes a run for each pattern, so only this many are used."""

_OPEN_BATCH = 16
_CENTRE_ITERATIONS = 30


def require_same_answers(model: ImportedModel, network: Network) -> None:
    """Check that `network` gives the outputs and labels of the `model` that it was read from.

    It is tried on seeded inputs and on its own patterns. Raises `InputError`, with the operator
    at which the two first differ.
    """
    makers = {operator.output: operator for operator in model.reference.operators}
    layers = list(zip(network.layers, model.layers, strict=True))
    with np.errstate(all="ignore"):  # A value that overflows fails the comparison.
        for signal, tensors in _runs(model.reference, trial_inputs(network)):
            for number, (layer, imported) in enumerate(layers, 1):
                signal = _compare_layer(layer, number, imported.end, signal, tensors)
            for name, meaning in model.outputs.items():
                _compare_output(network, makers[name], meaning, signal, tensors[name])


def trial_inputs(network: Network) -> Floats:
    """Return the inputs for the comparison, with a row for each.

    They are some of the network's patterns, seeded inputs about 0, and seeded inputs where the
    first layer's sums are near 0. After a scaler, that is far from 0, with a unit for each input.
    """
    first = network.layers[0]
    width = first.weights.shape[1]
    largest_weights = np.abs(first.weights).max(axis=0)
    units = 1 / np.where(largest_weights > np.finfo(np.float32).tiny, largest_weights, 1)
    centre = units * lsqr(first.weights * units, -first.bias, iter_lim=_CENTRE_ITERATIONS)[0]
    scales = np.repeat(_SCALES, _INPUTS_PER_SCALE)[:, None]
    noise = Draws().signed(Purpose.INSTANCE, np.arange(len(scales) * width)).reshape(-1, width)
    count = len(network.patterns)
    rows = np.linspace(0, count - 1, min(count, _MOST_PATTERNS)).astype(int)
    return np.vstack([network.patterns[rows], scales * noise, centre + units * scales * noise])


def _runs(reference: GraphEvaluator, inputs: Floats) -> Iterator[tuple[Floats, dict[str, Tensor]]]:
    """Yield the inputs in batches that the graph takes, each with the tensors of its run."""
    size = reference.graph.batch
    if reference.graph.open_batch and _takes_batch(reference, inputs[:_OPEN_BATCH]):
        size = _OPEN_BATCH
    for start in range(0, len(inputs), size):
        batch = inputs.take(range(start, start + size), axis=0, mode="wrap")
        yield batch, reference.run(batch)


def _takes_batch(reference: GraphEvaluator, batch: Floats) -> bool:
    """Try a batch, since exporters often leave the input open and fix a batch of 1 further on."""
    try:
        reference.run(batch)
    except InputError:
        return False
    return True


def _compare_layer(
    layer: Layer, number: int, end: Operator, inputs: Floats, tensors: dict[str, Tensor]
) -> Floats:
    """Compare one layer's sums and outputs, and return the evaluator's outputs."""
    sums = inputs @ layer.weights.T + layer.bias
    terms = np.abs(inputs) @ np.abs(layer.weights).T + np.abs(layer.bias)
    tolerance = _TOLERANCE * terms + _ROUNDING * terms.max(axis=1, keepdims=True)
    found_outputs = tensors[end.output].reshape(len(inputs), -1).astype(float)
    if end.kind == "Greater":
        found_sums = tensors[end.inputs[0]].astype(float) - tensors[end.inputs[1]]
    elif end.kind in ("Relu", "Sigmoid", "Tanh"):
        found_sums = tensors[end.inputs[0]]
    else:
        found_sums = found_outputs
    found_sums = found_sums.reshape(len(inputs), -1)
    _compare(end, f"a sum of layer {number}", sums, found_sums, tolerance)
    outputs = layer.function.value(found_sums)
    tolerance = _ROUNDING * (1 + np.abs(outputs))
    _compare(end, f"an output of layer {number}", outputs, found_outputs, tolerance)
    return found_outputs


def _compare_output(
    network: Network, operator: Operator, meaning: Meaning, outputs: Floats, found: Tensor
) -> None:
    """Compare one output of the graph with what follows from the last layer's `outputs`."""
    is_class = meaning.kind in ("index", "label")
    scores = meaning.scores(outputs)
    count = len(outputs) if is_class else scores.size
    if found.size != count:
        raise _misread(
            operator, f"the size of the output for {len(outputs)} patterns", count, found.size
        )
    if is_class:
        _compare_labels(network, operator, outputs, found, is_named=meaning.kind == "label")
        return
    largest = np.abs(scores).max(axis=1, keepdims=True)
    tolerance = _TOLERANCE * np.abs(scores) + _ROUNDING * (1 + largest)
    _compare(operator, "an output", scores, found.reshape(scores.shape), tolerance)
    if operator.kind == "ZipMap":
        keys = tuple(map(plain_label, zipmap_keys(operator)))
        if keys != network.classes:
            raise _misread(
                operator, "the list of classes", f"{network.classes!r:.60}", f"{keys!r:.60}"
            )


def _compare(operator: Operator, what: str, ours: Floats, found: Tensor, tolerance: Floats) -> None:
    if ours.shape != found.shape:
        raise _misread(operator, "the number of values", ours.shape[1], found.shape[1])
    agrees = np.abs(ours - found) <= tolerance  # This is false for a NaN.
    if not agrees.all():
        place = tuple(np.argwhere(~agrees)[0])
        raise _misread(operator, what, f"{ours[place]:.8g}", f"{found[place]:.8g}")


def _compare_labels(
    network: Network, operator: Operator, outputs: Floats, found: Tensor, is_named: bool
) -> None:
    """Compare the class of each pattern. Where classes tie, any of them is right."""
    names = network.classes if is_named else tuple(map(str, range(len(network.classes))))
    scores = np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs
    labels = map(plain_label, found.ravel().tolist())
    for row, decided, theirs in zip(scores, network.decided(outputs), labels, strict=True):
        ours = names[decided] if decided >= 0 else "none"
        if theirs == ours:
            continue
        if theirs in names and decided >= 0:
            gap = abs(row[decided] - row[names.index(theirs)])
            if gap <= _ROUNDING * (1 + np.abs(row).max()):
                continue
        raise _misread(operator, "a label", f"{ours!r:.40}", f"{theirs!r:.40}")


def _misread(operator: Operator, what: str, ours: object, theirs: object) -> InputError:
    return operator.refusal(
        f"differs from the network as it was read: {what} is {theirs} by onnx's reference "
        f"evaluator and {ours} by Hopwire; export the model as a plain chain of dense layers"
    )
