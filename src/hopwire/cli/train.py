"""``hopwire train``"""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

import typer

from hopwire.cli.common import Json, show
from hopwire.cli.progress import progress
from hopwire.errors import InputError, at
from hopwire.outputs import Output

# Fitted to networks of 100 to 100,000 weights.
_SECONDS_FOR_A_STEP = 2e-4
_SECONDS_FOR_A_WEIGHT = 2e-8


def train(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A CSV with a label column.")],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: DATA, ending in .onnx.")
    ] = None,
    hidden: Annotated[
        list[int] | None,
        typer.Option(
            min=1, max=10**6, help="Neurons of a hidden layer; repeat it for more. Default: 32."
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
    as_json: Json = False,
) -> None:
    """Train a classifier by back-propagation, and write it as ONNX."""
    import hopwire as hw
    from hopwire.engines.durations import announce_long_run
    from hopwire.networks.network import held_out
    from hopwire.networks.patterns import read_patterns

    with at(data):
        patterns, labels = read_patterns(data)
        if labels is None:
            raise InputError("has no labels; head their column with the word label")
    training = hw.Training(steps=steps, inject=inject, seed=seed)
    output = output or data.with_suffix(".onnx")
    model = Output(output, (".onnx",), must_be_new=True)
    model.check()
    with at(data), progress("training"):
        kept, out = (
            (patterns[rows], [labels[k] for k in rows])
            for rows in held_out(len(labels), validation, seed)
        )
        widths = [patterns.shape[1], *(hidden or [32]), len(set(labels))]
        weights = sum(inputs * neurons for inputs, neurons in pairwise(widths))
        seconds = training.steps * (_SECONDS_FOR_A_STEP + _SECONDS_FOR_A_WEIGHT * weights)
        announce_long_run("training", seconds, ["fewer --steps"])
        network = hw.train(*kept, hidden or [32], activation, training)
        fitted, unseen = float(network.accuracy()), float(network.on(*out).accuracy())
    network.save(model)
    facts = {"network": str(output), "accuracy": fitted, "validation_accuracy": unseen}
    lines = [
        f"Wrote {output}: {fitted:.1%} right in training, and {unseen:.1%} of {len(out[1]):,} "
        "held out.",
        f"Next: hopwire init {output} --data {data}",
    ]
    show(as_json, facts, lines)
