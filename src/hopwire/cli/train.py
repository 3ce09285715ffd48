"""``hopwire train``"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hopwire.cli.common import Json, require_new, show, writable
from hopwire.errors import InputError, at


def train(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A CSV with a label column.")],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: DATA, ending in .onnx.")
    ] = None,
    hidden: Annotated[
        list[int] | None,
        typer.Option(min=1, help="Neurons of a hidden layer; repeat it for more. Default: 32."),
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
    from hopwire.networks.network import held_out
    from hopwire.networks.patterns import read_patterns

    output = output or data.with_suffix(".onnx")
    require_new(output)
    writable((output, (".onnx",)))
    with at(data):
        patterns, labels = read_patterns(data)
        if labels is None:
            raise InputError("has no labels; head their column with the word label")
        kept, out = (
            (patterns[rows], [labels[k] for k in rows])
            for rows in held_out(len(labels), validation, seed)
        )
        network = hw.train(
            *kept, hidden or [32], activation, hw.Training(steps=steps, inject=inject, seed=seed)
        )
        fitted, unseen = float(network.accuracy()), float(network.on(*out).accuracy())
    network.save(output)
    facts = {"network": str(output), "accuracy": fitted, "validation_accuracy": unseen}
    lines = [
        f"Wrote {output}: {fitted:.1%} right in training, and {unseen:.1%} of {len(out[1]):,} "
        "held out.",
        f"Next: hopwire init {output} --data {data}",
    ]
    show(as_json, facts, lines)
