"""Read the head of a classifier: the softmax, ArgMax and class names after its last layer.

A head is not built into the circuit. It is accepted only if it picks the class that
`Network.decided` picks from the last layer's outputs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Literal

import numpy as np
from onnx import helper
from scipy.special import log_softmax, softmax

from hopwire.arrays import Floats
from hopwire.networks.onnx_file import Operator, Tensor
from hopwire.networks.onnx_layers import UNSUPPORTED, LayerBuilder
from hopwire.networks.onnx_reference import FLOAT_TYPES, RESHAPES, softmax_axes

_STEPS: dict[str, Callable[[Floats], Floats]] = {
    "Softmax": lambda scores: softmax(scores, axis=1),
    "LogSoftmax": lambda scores: log_softmax(scores, axis=1),
    "Sub": lambda p: 1 - p,
    "Concat": lambda p: np.hstack([1 - p, p]),
}


@dataclass(frozen=True)
class Meaning:
    """What a tensor holds, in terms of the last layer's outputs.

    It holds scores, or the 1 − p of a single sigmoid p, or the index or name of the best class.
    """

    kind: Literal["scores", "complement", "index", "label"]
    steps: tuple[str, ...] = ()
    """The operators that lead from the last layer's outputs to the scores."""

    def scores(self, outputs: Floats) -> Floats:
        """Compute the scores from the last layer's outputs, which have a row for each pattern."""
        for step in self.steps:
            outputs = _STEPS[step](outputs)
        return outputs


LAST_LAYER = Meaning("scores")


class HeadReader:
    """Follows the operators after the last layer, and notes what each tensor means."""

    def __init__(self, layers: LayerBuilder, tensors: dict[str, Tensor]) -> None:
        self._tensors = tensors
        self._width = layers.width
        self._ends_in_steps = layers.activation == "step"
        self._class_count = max(layers.width, 2)
        self._names: list[object] | None = None
        self.meanings = dict.fromkeys(layers.names, LAST_LAYER)

    @property
    def classes(self) -> list[object]:
        """The names that the head gives to the classes, or else their numbers from 0."""
        return self._names or list(range(self._class_count))

    def follow(self, operator: Operator, signals: list[str]) -> None:
        """Take in an operator that reads `signals` and constants, or raise `InputError`."""
        if not all(name in self.meanings for name in signals):
            raise operator.refusal(UNSUPPORTED)
        if operator.kind == "Concat":
            meaning = self._pair(operator)
        elif len(signals) == 1:
            meaning = self._result(operator, signals[0])
        else:
            raise operator.refusal(UNSUPPORTED)
        self.meanings[operator.output] = meaning

    def _result(self, operator: Operator, signal: str) -> Meaning:
        kind, meaning = operator.kind, self.meanings[signal]
        shape = self._tensors[signal].shape
        if kind in RESHAPES and operator.inputs[0] == signal:
            return meaning
        if kind == "Cast":
            self._require_exact_cast(operator, meaning)
            return meaning
        if kind == "Sub" and not self._has_begun():  # `starts_head` has found it to be 1 − p.
            return Meaning("complement", ("Sub",))
        if kind in ("Softmax", "LogSoftmax") and meaning.kind == "scores":
            self._require_all_classes(operator, meaning, shape, softmax_axes(operator, len(shape)))
            return Meaning("scores", (*meaning.steps, kind))
        if kind == "ArgMax" and meaning.kind == "scores":
            axis = operator.attributes.get("axis", 0) % len(shape)
            self._require_all_classes(operator, meaning, shape, range(axis, axis + 1))
            self._require_same_ties(operator)
            return Meaning("index")
        if kind == "ZipMap" and meaning.kind == "scores" and meaning.steps:
            self._name_classes(operator, zipmap_keys(operator))
            return meaning
        is_lookup = kind in ("ArrayFeatureExtractor", "Gather") and operator.inputs[1] == signal
        if is_lookup and meaning.kind == "index" and self._tensors[operator.inputs[0]].ndim == 1:
            self._name_classes(operator, self._tensors[operator.inputs[0]].tolist())
            return Meaning("label")
        raise operator.refusal(UNSUPPORTED)

    def _has_begun(self) -> bool:
        return any(meaning != LAST_LAYER for meaning in self.meanings.values())

    def _pair(self, operator: Operator) -> Meaning:
        """Read the scores [1 − p, p] that scikit-learn gives to two classes."""
        parts = [self.meanings.get(name) for name in operator.inputs]
        if parts != [Meaning("complement", ("Sub",)), LAST_LAYER]:
            raise operator.refusal(
                "does not join 1 − p and p of a single sigmoid p, in that order; "
                "put the second class last, or export the model without its head"
            )
        shape = self._tensors[operator.inputs[0]].shape
        is_last_axis = operator.attributes["axis"] in (-1, len(shape) - 1)
        if not is_last_axis or shape[-1] != 1:
            raise operator.refusal("joins along the patterns; join along the last axis")
        return Meaning("scores", ("Concat",))

    def _require_all_classes(
        self, operator: Operator, meaning: Meaning, shape: tuple[int, ...], axes: range
    ) -> None:
        """Require that `axes` span the scores of exactly one pattern."""
        count = self._class_count if "Concat" in meaning.steps else self._width
        if count == 1:
            raise operator.refusal(
                "has a single output to choose from; give one for each class, or use a sigmoid"
            )
        covered = prod(shape[axis] for axis in axes)
        if covered != count or prod(shape[axes.stop :]) != 1:
            raise operator.refusal(
                f"works along axis {axes.start} of a tensor of shape {shape}, which is not the "
                f"{count} outputs of one pattern; apply it to all of them, along the last axis"
            )

    def _require_same_ties(self, operator: Operator) -> None:
        if operator.attributes.get("select_last_index"):
            raise operator.refusal(
                "gives a tie to the last class, and Hopwire to the first; "
                "export it with select_last_index = 0"
            )
        if self._ends_in_steps and self._width > 1:
            raise operator.refusal(
                "names a class even when no step or several are on, and Hopwire names none; "
                "export the model without it"
            )

    def _require_exact_cast(self, operator: Operator, meaning: Meaning) -> None:
        target = operator.attributes["to"]
        if meaning.kind in ("index", "label"):
            before = np.array(self.classes if meaning.kind == "label" else range(self._class_count))
            after = before.astype(helper.tensor_dtype_to_np_dtype(target))
            if after.tolist() != before.tolist():
                raise operator.refusal("changes the labels of the classes; export it without")
        elif target not in FLOAT_TYPES:
            raise operator.refusal("rounds the scores of the classes; export it without")

    def _name_classes(self, operator: Operator, names: list[object]) -> None:
        if len(names) != self._class_count:
            raise operator.refusal(
                f"names {len(names)} classes, and the network has {self._class_count}; "
                "give one name for each"
            )
        if self._names is not None and names != self._names:
            raise operator.refusal(
                "names the classes differently from the operator before it; give both one list"
            )
        self._names = names


def starts_head(
    operator: Operator, layers: LayerBuilder, constants: dict[str, Tensor], joined: set[str]
) -> bool:
    """Say whether an operator begins the head. `joined` holds the inputs of every Concat."""
    if operator.kind == "Sub" and operator.output in joined:
        minuend = constants.get(operator.inputs[0])
        is_from_one = minuend is not None and minuend.size == 1 and minuend.item() == 1
        return is_from_one and layers.width == 1 and layers.activation == "sigmoid"
    return operator.kind in ("Softmax", "LogSoftmax", "ArgMax")


def zipmap_keys(operator: Operator) -> list[object]:
    """Return the names that a ZipMap gives to the scores, in their order."""
    if "classlabels_strings" in operator.attributes:
        return [name.decode() for name in operator.attributes["classlabels_strings"]]
    return list(operator.attributes.get("classlabels_int64s", []))
