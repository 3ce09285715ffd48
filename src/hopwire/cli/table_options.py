"""The options that settle an ambiguous table, for the commands that run without a design file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Literal

import typer

from hopwire.errors import InputError

DecimalMark = Annotated[
    Literal[".", ","] | None, typer.Option("--decimal", help="The table's decimal mark.")
]
Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether its first line holds names or counts."),
]
RowLabels = Annotated[
    bool | None,
    typer.Option("--row-labels/--no-row-labels", help="Whether its first column names the rows."),
]
Layout = Annotated[
    Literal["matrix", "list"] | None,
    typer.Option("--layout", help="Whether it is a matrix, or has one item on each line."),
]

_VALUE = r'(true|false|"[^"]+")'
_KEY_IN_A_MESSAGE = re.compile(
    rf"(set )?(decimal|header|row_labels|layout) = {_VALUE}(?: or {_VALUE})?(?: in \[problem\])?"
)


def as_arguments(keys: Mapping[str, object]) -> list[str]:
    """Return the command-line arguments that stand for some keys of ``[problem]``."""
    arguments = []
    for key, value in keys.items():
        name = key.replace("_", "-")
        if value is True:
            arguments.append(f"--{name}")
        elif value is False:
            arguments.append(f"--no-{name}")
        elif value is not None:
            arguments += [f"--{name}", str(value)]
    return arguments


@contextmanager
def remedies_as_options() -> Iterator[None]:
    """Reword an `InputError` that names a key of ``[problem]``, so that it names the option."""
    try:
        yield
    except InputError as error:
        raise InputError(_KEY_IN_A_MESSAGE.sub(_as_options, str(error))) from None


def _as_options(match: re.Match[str]) -> str:
    """Reword a match such as ``set header = true or false`` as ``add --header or --no-header``."""
    instruction, key, *values = match.groups()
    choices = []
    for text in filter(None, values):
        if text in ("true", "false"):
            choices += as_arguments({key: text == "true"})
        else:
            choices.append(f"--{key} {text}")
    options = " or ".join(choices)
    return f"add {options}" if instruction else options
