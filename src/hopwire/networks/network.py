"""A trained network, with the patterns that it is to be judged on."""

import logging
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hopwire.arrays import Floats, Ints, frozen, shape_text
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError, at
from hopwire.formats.options import TableKeywords
from hopwire.grid import Grid
from hopwire.labels import checked_labels
from hopwire.limits import checked_numbers, require_neurons, require_weights
from hopwire.networks.layers import Error, Layer, run
from hopwire.networks.patterns import plain_label, read_patterns
from hopwire.networks.sklearn_import import read_mlp
from hopwire.outputs import Output, Target

MAX_SIGNALS = 20_000_000
"""The limit on patterns times neurons, at which one copy of the signals takes 160 MB."""

_SEEDED_PATTERNS = 100
_SEEDED_RANGE = 0.5
"""A network with no data is judged on seeded patterns within this distance of 0."""

_LOGIC_THRESHOLD = 0.5
"""An output that runs from 0 to 1 is on above this."""

_log = logging.getLogger(__name__)


class Network(Grid):
    """A trained feed-forward network, with the patterns that it is judged on.

    As a grid, it has a row for each layer and a column for each neuron.

    Args:
        layers: The dense layers, from the input to the output.
        patterns: A row of inputs for each pattern. By default, 100 seeded ones within ±0.5.
        labels: The right class of each pattern. By default the healthy network's answer is right.
        classes: A name for each output, or for the two sides of a single output. By default they
            are numbered from 0.
        input_names: A name for each input, by which its column is found in a file of patterns.
        scaled_for: The patterns whose signals the circuit must have room for. By default these
            are `patterns`.
        files: The files that the layers were read from.

    Raises:
        InputError: The arguments do not fit one another, or are past the limits.

    Example:
        >>> layer = hw.Layer(weights=[[1, -1]], bias=[0.5], activation="relu")
        >>> hw.Network([layer], patterns=[[2, 1], [0, 3]])().tolist()
        [[1.5], [0.0]]
    """

    kind = "network"
    axes = ("layer", "neuron")

    def __init__(
        self,
        layers: Sequence[Layer],
        patterns: ArrayLike | None = None,
        labels: Sequence[object] | None = None,
        classes: Sequence[object] | None = None,
        *,
        input_names: Sequence[str] = (),
        scaled_for: Floats | None = None,
        files: Sequence[Path] = (),
    ) -> None:
        self.files = tuple(files)
        """The ONNX file that its layers were read from, then that file's external weight files."""
        self.layers = _checked_layers(layers)
        widths = [len(layer.bias) for layer in self.layers]
        self.rows = checked_labels(None, len(widths), "layer")
        self.columns = checked_labels(None, max(widths), "neuron")
        self.input_names: tuple[str, ...] = ()
        """The heading of each input's column in a file of patterns. Empty if they are unknown."""
        if len(input_names):
            self.input_names = checked_labels(input_names, self.layers[0].weights.shape[1], "input")
        self.patterns = _checked_patterns(patterns, self.layers)
        self.scaled_for = self.patterns if scaled_for is None else scaled_for
        """The patterns whose signals its circuit must have room for."""
        self.classifies = classes is not None or labels is not None
        """Whether only its decisions matter. If not, its outputs may be quantities."""
        if widths[-1] > 1:
            count = widths[-1]
        elif self.classifies:
            count = 2
        else:
            count = 0
        names = range(count) if classes is None else map(plain_label, classes)
        self.classes = checked_labels(names, count, "class")
        """Empty for a network with one output and no labels, which is judged by its error alone."""
        self.labels = None if labels is None else tuple(map(plain_label, labels))
        if self.labels is not None:
            self._require_known_labels(self.labels)

    @classmethod
    def read(
        cls,
        path: str | PathLike[str],
        data: str | PathLike[str] | None = None,
        **options: Unpack[TableKeywords],
    ) -> "Network":
        """Read a network from an ONNX file, and check it against onnx's reference evaluator.

        Args:
            path: The model. Any external weight files must be in its folder.
            data: A table with a row for each pattern, and an optional ``label`` column. If the
                model names its inputs, their columns are found by those names.
            **options: The keys that settle an ambiguous table, as in ``[problem]``: `decimal`,
                `header` and `row_labels`.

        Raises:
            InputError: A file cannot be read, an operator cannot be built, or the network does
                not give the model's outputs and labels.
        """
        _require_onnx()
        from hopwire.networks.onnx_check import require_same_answers
        from hopwire.networks.onnx_import import read_onnx

        with at(path):
            model = read_onnx(path)
            graph = model.reference.graph
            layers = [imported.layer for imported in model.layers]
            network = cls(
                layers, classes=model.classes, input_names=graph.input_names, files=graph.files
            )
        if data is not None:
            with at(data):
                table = read_patterns(data, network.input_names, **options)
                network = network.on(table.patterns, table.labels)
        with at(path):
            require_same_answers(model, network)
        if data is None:
            _log.warning(
                "there is no data, so %d seeded patterns within ±%g stand for it",
                _SEEDED_PATTERNS,
                _SEEDED_RANGE,
            )
        return network

    @classmethod
    def from_sklearn(
        cls, model: Any, patterns: ArrayLike | None = None, labels: Sequence[object] | None = None
    ) -> "Network":
        """Convert a scikit-learn model. A last softmax is left out, so the outputs are its inputs.

        Args:
            model: A fitted `MLPClassifier` or `MLPRegressor`.
            patterns: A row of inputs for each pattern.
            labels: The right class of each pattern.

        Raises:
            InputError: The model is another kind of object, a multi-label classifier, or a
                regressor with the Poisson loss.
        """
        layers, classes = read_mlp(model)
        return cls(layers, patterns, labels, classes)

    def to_onnx(self) -> bytes:
        """Return the bytes of an ONNX file, in single precision, with any class and input names.

        Raises:
            InputError: The onnx extra is not installed.
        """
        _require_onnx()
        from hopwire.networks.onnx_export import onnx_bytes

        return onnx_bytes(self.layers, self._declared_classes or (), self.input_names)

    def save(self, path: Target) -> None:
        """Write the network to `path` as a single ONNX file. See `to_onnx`.

        Raises:
            InputError: The onnx extra is not installed.
            OSError: The file cannot be written.
        """
        Output.of(path).write(self.to_onnx())

    def on(self, patterns: ArrayLike, labels: Sequence[object] | None = None) -> "Network":
        """Return the same network with other patterns, for which its circuit is then scaled.

        Args:
            patterns: A row of inputs for each pattern.
            labels: The right class of each pattern, if that is known.

        Raises:
            InputError: The patterns or the labels do not fit the network.
        """
        return Network(
            self.layers,
            patterns,
            labels,
            self._declared_classes,
            input_names=self.input_names,
            files=self.files,
        )

    def with_layers(self, layers: Sequence[Layer]) -> "Network":
        """Return a network of other `layers`, with the same patterns and names, and no `files`.

        Raises:
            InputError: The layers do not fit the patterns or the classes.
        """
        return Network(
            layers, self.patterns, self.labels, self._declared_classes, input_names=self.input_names
        )

    def judged_on(self, other: "Network") -> "Network":
        """Return this network with the patterns and labels of `other`.

        Unlike `on`, this keeps the scaling of its circuit.

        Raises:
            InputError: The patterns or the labels do not fit the network.
        """
        return Network(
            self.layers,
            other.patterns,
            other.labels,
            self._declared_classes,
            input_names=self.input_names,
            scaled_for=self.scaled_for,
            files=self.files,
        )

    def split(self, share: float, seed: int = 0) -> tuple["Network", "Network"]:
        """Hold out some patterns for validation.

        Args:
            share: The fraction of the patterns to hold out.
            seed: Picks which ones.

        Returns:
            The network with the remaining patterns, and the network with those held out.

        Raises:
            InputError: Either would have no patterns.
        """
        kept, held = held_out(len(self.patterns), share, seed)
        return self._on_rows(kept), self._on_rows(held)

    def defining_numbers(self) -> tuple[object, ...]:
        """Return the patterns, and each layer's weights, bias and activation."""
        numbers: list[object] = [self.patterns]
        for layer in self.layers:
            numbers += [layer.weights, layer.bias, layer.activation]
        return tuple(numbers)

    def __call__(self, *errors: Error) -> Floats:
        """Compute the outputs, with a row for each pattern, and with any `errors` in place.

        Raises:
            InputError: An error has no place in the network.
        """
        return run(self.layers, self.patterns, errors)[-1].outputs

    @cached_property
    def healthy(self) -> Floats:
        """The outputs with no error, with a row for each pattern."""
        return frozen(self())

    @cached_property
    def output_range(self) -> float:
        """The scale for errors: the range of the healthy outputs, or else their size, or else 1."""
        return float(np.ptp(self.healthy) or np.abs(self.healthy).max() or 1)

    @cached_property
    def truth(self) -> Ints:
        """The index in `classes` of each pattern's right class."""
        if self.labels is None:
            return self.decided(self.healthy)
        index = {name: k for k, name in enumerate(self.classes)}
        return np.array([index[label] for label in self.labels])

    def decided(self, outputs: Floats) -> Ints:
        """Return the index in `classes` that each row of `outputs` shows.

        That is the largest output. Of steps it is the only one that is on, or −1 if none or
        several are. A single output shows class 1 above its threshold, which is 0.5 for a sigmoid
        or a step, and otherwise 0.
        """
        activation = self.layers[-1].activation
        if outputs.shape[-1] == 1:
            threshold = _LOGIC_THRESHOLD if activation in ("sigmoid", "step") else 0
            return np.asarray(outputs[..., 0] > threshold, int)
        largest = np.asarray(outputs.argmax(axis=-1))
        if activation != "step":
            return largest
        is_alone = np.count_nonzero(outputs > _LOGIC_THRESHOLD, axis=-1) == 1
        return np.where(is_alone, largest, -1)

    def accuracy(self, outputs: Floats | None = None) -> Floats:
        """Return the share of the patterns that `outputs`, or the healthy ones, get right.

        The last two axes of `outputs` are the pattern and the output. Any others are kept.
        """
        right = self.decided(self.healthy if outputs is None else outputs) == self.truth
        return np.asarray(right.mean(axis=-1))

    @property
    def _declared_classes(self) -> tuple[str, ...] | None:
        """The classes to hand on to a copy, which is a classifier only if this network is."""
        return self.classes if self.classifies else None

    def _on_rows(self, rows: Ints) -> "Network":
        labels = None if self.labels is None else [self.labels[row] for row in rows]
        return self.on(self.patterns[rows], labels)

    def _require_known_labels(self, labels: tuple[str, ...]) -> None:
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
    """Choose a `share` of `count` rows by `seed`, and return the other rows and then those.

    Raises `InputError` if either part would be empty.
    """
    order = Draws(seed).shuffled(Purpose.SPLIT, np.arange(count))
    held = round(share * count)
    if not 0 < held < count:
        raise InputError(f"{count} patterns are too few to hold some out; give more")
    return np.sort(order[held:]), np.sort(order[:held])


def _require_onnx() -> None:
    """Require the optional dependency, which the onnx_* modules import at once."""
    try:
        import onnx  # noqa: F401
    except ImportError:
        raise InputError('ONNX files need the onnx extra; run pip install ".[onnx]"') from None


def _checked_layers(layers: Sequence[Layer]) -> tuple[Layer, ...]:
    """Return read-only copies of layers that fit one another."""
    if not layers:
        raise InputError("the network has no layer; give at least one")
    require_weights(sum(np.size(layer.weights) for layer in layers))
    require_neurons(sum(np.size(layer.bias) for layer in layers))
    checked: list[Layer] = []
    for number, layer in enumerate(layers, 1):
        with at(f"layer {number}"):
            weights = checked_numbers(layer.weights, "weights")
            bias = checked_numbers(layer.bias, "biases")
            inputs = len(checked[-1].bias) if checked else weights.shape[-1]
            if weights.shape != (*bias.shape, inputs) or bias.ndim != 1:
                raise InputError(
                    f"its weights are {weights.shape}; give a row of {inputs} for each bias"
                )
        checked.append(Layer(weights, bias, layer.activation))
    return tuple(checked)


def _checked_patterns(patterns: ArrayLike | None, layers: Sequence[Layer]) -> Floats:
    """Return read-only patterns that fit the layers, which are seeded if none are given."""
    inputs = layers[0].weights.shape[1]
    if patterns is None:
        noise = Draws().signed(Purpose.INSTANCE, np.arange(_SEEDED_PATTERNS * inputs))
        patterns = _SEEDED_RANGE * noise.reshape(_SEEDED_PATTERNS, -1)
    table = checked_numbers(patterns, "patterns")
    if table.ndim != 2 or table.shape[1] != inputs or not len(table):
        shape = shape_text(table.shape)
        raise InputError(
            f"the patterns are {shape}, and the network has {inputs} inputs; "
            f"give a row of {inputs} numbers for each, and call any column of labels label"
        )
    neurons = inputs + sum(len(layer.bias) for layer in layers)
    if len(table) * neurons > MAX_SIGNALS:
        raise InputError(f"patterns times neurons is past the limit of {MAX_SIGNALS:,}; use fewer")
    return table
