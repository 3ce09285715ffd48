"""A trained network, with the patterns that it is to be judged on."""

import logging
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats, Ints, frozen
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError, at
from hopwire.networks.layers import Error, Layer, run
from hopwire.networks.patterns import plain_label, read_patterns
from hopwire.networks.sklearn_import import read_mlp
from hopwire.problems.energy import require_neurons, require_weights
from hopwire.problems.problem import Grid, checked_labels, checked_numbers

MAX_SIGNALS = 20_000_000
"""Patterns times neurons."""

_log = logging.getLogger(__name__)


class Network(Grid):
    """Its grid has a row for each layer. Without `labels`, its healthy answers stand for them."""

    kind = "network"
    axes = ("layer", "neuron")

    def __init__(
        self,
        layers: Sequence[Layer],
        patterns: ArrayLike | None = None,
        labels: Sequence[object] | None = None,
        classes: Sequence[object] | None = None,
        *,
        scaled_for: Floats | None = None,
        files: Sequence[Path] = (),
    ) -> None:
        self.files = tuple(files)
        """The ONNX file that its layers were read from, then that file's external weight files."""
        self.layers = _checked(layers)
        inputs, widths = self.layers[0].weights.shape[1], [len(layer.bias) for layer in self.layers]
        self.rows = checked_labels(None, len(widths), "layer")
        self.columns = checked_labels(None, max(widths), "neuron")
        if patterns is None:
            patterns = (
                Draws().signed(Purpose.INSTANCE, np.arange(100 * inputs)).reshape(100, -1) / 2
            )
        self.patterns = checked_numbers(patterns, "patterns")
        if self.patterns.ndim != 2 or self.patterns.shape[1] != inputs or not len(self.patterns):
            shape = " × ".join(map(str, self.patterns.shape))
            raise InputError(
                f"the patterns are {shape}, and the network has {inputs} inputs; "
                f"give a row of {inputs} numbers for each, and call any column of labels label"
            )
        if len(self.patterns) * (inputs + sum(widths)) > MAX_SIGNALS:
            raise InputError(
                f"patterns times neurons is past the limit of {MAX_SIGNALS:,}; use fewer"
            )
        self.scaled_for = self.patterns if scaled_for is None else scaled_for
        """The patterns whose signals its circuit must have room for."""
        self.classifies = classes is not None or labels is not None
        """Whether only its decisions matter. If not, its outputs may be quantities."""
        count = max(widths[-1], 2) * (self.classifies or widths[-1] > 1)
        self.classes = checked_labels(
            range(count) if classes is None else map(plain_label, classes), count, "class"
        )
        """Empty for a network with one output and no labels, which is judged by its error alone."""
        self.labels = None if labels is None else tuple(map(plain_label, labels))
        if self.labels is not None:
            self._require_known(self.labels)

    @classmethod
    def read(cls, path: str | PathLike[str], data: str | PathLike[str] | None = None) -> "Network":
        """Read a network from an ONNX file, and check it against onnx's reference evaluator.

        `path` is the model. Any external weight files must be in its folder. `data` is a table
        with a row for each pattern and an optional ``label`` column.

        Returns the network. Raises `InputError` if a file cannot be read, if an operator cannot be
        built, or if the network does not give the model's outputs and labels.
        """
        _require_onnx()
        from hopwire.networks.onnx_check import require_same_answers
        from hopwire.networks.onnx_import import read_onnx

        with at(path):
            model = read_onnx(path)
            layers = [imported.layer for imported in model.layers]
            network = cls(layers, classes=model.classes, files=model.reference.graph.files)
        if data is not None:
            with at(data):
                network = network.on(*read_patterns(data))
        with at(path):
            require_same_answers(model, network)
        if data is None:
            _log.warning("there is no data, so 100 seeded patterns within ±0.5 stand for it")
        return network

    @classmethod
    def from_sklearn(
        cls, model: Any, patterns: ArrayLike | None = None, labels: Sequence[object] | None = None
    ) -> "Network":
        """Make a network from a fitted scikit-learn `MLPClassifier` or `MLPRegressor`.

        `patterns` and `labels` are as for `Network`. A last softmax is not built, so the outputs
        are what feeds it.

        Returns the network. Raises `InputError` for any other object, for a multi-label
        classifier, and for a regressor with the Poisson loss.
        """
        layers, classes = read_mlp(model)
        return cls(layers, patterns, labels, classes)

    def to_onnx(self) -> bytes:
        """Return the content of an ONNX file, in single precision and with the class names.

        Raises `InputError` if the onnx extra is not installed.
        """
        _require_onnx()
        from hopwire.networks.onnx_export import onnx_bytes

        return onnx_bytes(self.layers, self._declared or ())

    def save(self, path: str | PathLike[str]) -> None:
        """Write `to_onnx` to the file at `path`. Raises `OSError` if it cannot be written."""
        Path(path).write_bytes(self.to_onnx())

    def on(self, patterns: ArrayLike, labels: Sequence[object] | None = None) -> "Network":
        """The same network, with other patterns."""
        return Network(self.layers, patterns, labels, self._declared, files=self.files)

    def having(self, layers: Sequence[Layer]) -> "Network":
        """Other layers, with the same patterns."""
        return Network(layers, self.patterns, self.labels, self._declared)

    def judged_on(self, other: "Network") -> "Network":
        """The same circuit, with the patterns of `other`."""
        return Network(
            self.layers,
            other.patterns,
            other.labels,
            self._declared,
            scaled_for=self.scaled_for,
            files=self.files,
        )

    def split(self, share: float, seed: int = 0) -> tuple["Network", "Network"]:
        """With most of its patterns, and with a seeded `share` of them that is held out."""
        kept, out = (
            self.on(self.patterns[rows], self.labels and [self.labels[row] for row in rows])
            for rows in held_out(len(self.patterns), share, seed)
        )
        return kept, out

    def __call__(self, *errors: Error) -> Floats:
        """The outputs for its patterns, with any errors in place."""
        return run(self.layers, self.patterns, errors)[-1].outputs

    @cached_property
    def healthy(self) -> Floats:
        """Its outputs with no error."""
        return frozen(self())

    @cached_property
    def output_range(self) -> float:
        """What errors are measured against."""
        return float(np.ptp(self.healthy) or np.abs(self.healthy).max() or 1)

    @cached_property
    def truth(self) -> Ints:
        """The right class of each pattern."""
        if self.labels is None:
            return self.decided(self.healthy)
        index = {name: k for k, name in enumerate(self.classes)}
        return np.array([index[label] for label in self.labels])

    def decided(self, outputs: Floats) -> Ints:
        """The class that outputs show: the largest, or with steps the only one on, or else −1."""
        last = self.layers[-1]
        if outputs.shape[-1] == 1:
            return np.asarray(
                outputs[..., 0] > 0.5 * (last.function.high == 1 and last.function.low == 0), int
            )
        alone = np.count_nonzero(outputs > 0.5, axis=-1) == 1 if last.activation == "step" else True
        return np.where(alone, outputs.argmax(axis=-1), -1)

    def accuracy(self, outputs: Floats | None = None) -> Floats:
        """The share of patterns that some outputs, or its healthy ones, get right."""
        right = self.decided(self.healthy if outputs is None else outputs) == self.truth
        return np.asarray(right.mean(axis=-1))

    @property
    def _declared(self) -> tuple[str, ...] | None:
        return self.classes if self.classifies else None

    def _require_known(self, labels: tuple[str, ...]) -> None:
        if len(labels) != len(self.patterns):
            raise InputError(
                f"there are {len(labels)} labels for {len(self.patterns)} patterns; give one each"
            )
        for row, label in enumerate(labels, 1):
            if label not in self.classes:
                raise InputError(
                    f"the label {label!r:.40} of pattern {row} is no class of the network; "
                    f"use {', '.join(self.classes):.100}"
                )


def held_out(count: int, share: float, seed: int = 0) -> tuple[Ints, Ints]:
    """The rows to keep, and a seeded `share` of them to hold out."""
    order = Draws(seed).shuffled(Purpose.SPLIT, np.arange(count))
    if not 0 < (held := round(share * count)) < count:
        raise InputError(f"{count} patterns are too few to hold some out; give more")
    return np.sort(order[held:]), np.sort(order[:held])


def _require_onnx() -> None:
    """Require the optional dependency, which the onnx_* modules import at once."""
    try:
        import onnx  # noqa: F401
    except ImportError:
        raise InputError('ONNX files need the onnx extra; run pip install ".[onnx]"') from None


def _checked(layers: Sequence[Layer]) -> tuple[Layer, ...]:
    if not layers:
        raise InputError("the network has no layer; give at least one")
    require_weights(sum(np.size(layer.weights) for layer in layers))
    require_neurons(sum(np.size(layer.bias) for layer in layers))
    checked: list[Layer] = []
    for number, layer in enumerate(layers, 1):
        with at(f"layer {number}"):
            weights, bias = (
                checked_numbers(layer.weights, "weights"),
                checked_numbers(layer.bias, "biases"),
            )
            fed = len(checked[-1].bias) if checked else weights.shape[-1]
            if weights.shape != (*bias.shape, fed) or bias.ndim != 1:
                raise InputError(
                    f"its weights are {weights.shape}; give a row of {fed} for each bias"
                )
        checked.append(Layer(weights, bias, layer.activation))
    return tuple(checked)
