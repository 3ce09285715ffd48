"""``hopwire train`` trains a classifier on a table of labelled patterns."""

import logging
import shlex
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

import typer

from hopwire.cli.common import Json, show
from hopwire.cli.progress import progress
from hopwire.cli.table_options import (
    DecimalMark,
    Header,
    RowLabels,
    as_arguments,
    remedies_as_options,
)
from hopwire.errors import InputError, at
from hopwire.outputs import Output

_DEFAULT_HIDDEN_NEURONS = 32
_MAX_HIDDEN_NEURONS = 10**6
"""A wider layer is taken for a typing error."""

# These times were fitted to networks of 100 to 100,000 weights.
_SECONDS_FOR_A_STEP = 2e-4
_SECONDS_FOR_A_WEIGHT = 2e-8

_log = logging.getLogger(__name__)


def train(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A CSV with a label column.")],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: DATA, ending in .onnx.")
    ] = None,
    hidden: Annotated[
        list[int] | None,
        typer.Option(
            min=1,
            max=_MAX_HIDDEN_NEURONS,
            help="Neurons of a hidden layer; repeat it for more. Default: 32.",
        ),
    ] = None,
    activation: Literal["tanh", "sigmoid", "relu"] = "tanh",
    validation: Annotated[
        float, typer.Option(min=0.01, max=0.9, help="The share held out.")
    ] = 0.25,
    inject: Annotated[
        float, typer.Option(min=0, max=1, help="The share of steps with a fault.")
    ] = 0.0,
    steps: Annotated[int, typer.Option(min=1)] = 6000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    decimal: DecimalMark = None,
    header: Header = None,
    row_labels: RowLabels = None,
    as_json: Json = False,
) -> None:
    """Train a classifier by back-propagation, and write it as ONNX."""
    import hopwire as hw
    from hopwire.networks.network import held_out
    from hopwire.networks.patterns import read_patterns
    from hopwire.simulation.durations import announce_long_run

    with remedies_as_options(), at(data):
        table = read_patterns(data, decimal=decimal, header=header, row_labels=row_labels)
        if table.labels is None:
            raise InputError("has no labels; head their column with the word label")
    patterns, labels = table.patterns, table.labels
    hidden = hidden or [_DEFAULT_HIDDEN_NEURONS]
    training = hw.Training(steps=steps, inject=inject, seed=seed)
    output = output or data.with_suffix(".onnx")
    model = Output(output, (".onnx",), must_be_new=True)
    model.check()
    if table.input_names is None:
        _log.warning("the inputs have no distinct names, so patterns must keep this column order")

    with at(data), progress("training"):
        training_rows, validation_rows = held_out(len(labels), validation, seed)
        widths = [patterns.shape[1], *hidden, len(set(labels))]
        announce_long_run("training", _expected_seconds(widths, steps), ["fewer --steps"])
        network = hw.train(
            patterns[training_rows],
            [labels[row] for row in training_rows],
            hidden=hidden,
            activation=activation,
            training=training,
            input_names=table.input_names or (),
        )
        unseen = network.on(patterns[validation_rows], [labels[row] for row in validation_rows])
        accuracy = float(network.accuracy())
        validation_accuracy = float(unseen.accuracy())
    network.save(model)

    table_arguments = as_arguments({"decimal": decimal, "header": header, "row_labels": row_labels})
    command = shlex.join(["hopwire", "init", str(output), "--data", str(data), *table_arguments])
    facts = {
        "network": str(output),
        "accuracy": accuracy,
        "validation_accuracy": validation_accuracy,
    }
    lines = [
        f"Wrote {output}: {accuracy:.1%} right in training, and {validation_accuracy:.1%} of "
        f"{len(validation_rows):,} held out.",
        f"Next: {command}",
    ]
    show(as_json, facts, lines)


def _expected_seconds(widths: list[int], steps: int) -> float:
    """Estimate the time to train layers of these widths, of which the first is the inputs."""
    weights = sum(inputs * neurons for inputs, neurons in pairwise(widths))
    return steps * (_SECONDS_FOR_A_STEP + _SECONDS_FOR_A_WEIGHT * weights)
