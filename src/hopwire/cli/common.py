"""What the commands share: arguments, exit codes and printing."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hopwire.errors import InputError, at

if TYPE_CHECKING:
    from hopwire.campaigns.study import Study
    from hopwire.circuits.circuit import Circuit

_MAX_SEED = 2**63 - 1
"""A seed is a signed 64-bit integer."""
_MAX_WORKERS = 4096
"""More processes than this on one machine are taken for a typing error."""

Design = Annotated[Path, typer.Argument(metavar="DESIGN", help="A design file.")]
Tests = Annotated[Path, typer.Argument(metavar="TESTS", help="The CSV that testgen wrote.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Seed = Annotated[int, typer.Option(min=0, max=_MAX_SEED, help="Picks the start noise.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a campaign.")]
Engine = Annotated[Literal["ngspice", "fast"], typer.Option(help="The solver.")]
RunCode = Annotated[bool, typer.Option("--run-code", help="Trust the stored problem class.")]
Workers = Annotated[int | None, typer.Option(min=1, max=_MAX_WORKERS, help="Default: all cores.")]
CornerName = Annotated[str, typer.Option(help="One of the design's corners.")]
Faults = Annotated[
    list[str] | None,
    typer.Option("--fault", help="Such as stuck-high:2,6 or open:R12. Repeat it for more."),
]
Remaps = Annotated[
    list[str] | None,
    typer.Option("--remap", metavar="ROW,COLUMN", help="Keep the problem off these two lines."),
]


class Exit(IntEnum):
    """The exit codes of the program."""

    DONE = 0
    MISSED = 1
    """The command ran, but a design rule, a requirement or a target is not met."""
    BAD_INPUT = 2
    SIMULATOR_FAILED = 3
    INTERRUPTED = 130
    """Shells report 128 plus the number of the signal, which is 2 for Ctrl-C."""


def load_circuit(
    design: Path,
    *,
    faults: list[str] | None,
    corner: str,
    seed: int = 0,
    remaps: list[str] | None = None,
) -> tuple["Study", "Circuit"]:
    """Load a design, and build its nominal circuit at a corner and with the named faults."""
    import hopwire as hw

    study = hw.load(design)
    with at("--corner"):
        circuit = hw.at_corner(study.circuit(seed=seed), study.corner(corner), hw.Draws(seed))
    if remaps:
        with at("--remap"):
            circuit = hw.remapped(circuit, [_row_and_column(text) for text in remaps])
    return study, with_named_faults(circuit, faults)


def _row_and_column(text: str) -> tuple[int, int]:
    try:
        row, column = map(int, text.split(","))
    except ValueError:
        raise InputError(f"{text!r:.60} is no row and column; write it like 2,5") from None
    return row, column


def with_named_faults(circuit: "Circuit", faults: list[str] | None) -> "Circuit":
    """Return a circuit with the faults that ``--fault`` names."""
    import hopwire as hw

    with at("--fault"):
        return hw.inject(circuit, *(hw.parse_fault(name) for name in faults or ()))


def note(text: str) -> None:
    """Print a line on stderr, where it does not mix with the result."""
    print(_escape_controls(text), file=sys.stderr)


def show(as_json: bool, data: Mapping[str, object], lines: Iterable[str]) -> None:
    """Print the result, as one JSON object or as lines for a person."""
    if as_json:
        print(json.dumps(data, allow_nan=False))
    else:
        print("\n".join(_escape_controls(line) for line in lines))


def table(rows: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """Lay rows out as lines in aligned columns. The first `left` columns are flush left."""
    texts = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    lines = []
    for row in texts:
        cells = [
            text.ljust(widths[column]) if column < left else text.rjust(widths[column])
            for column, text in enumerate(row)
        ]
        lines.append("  ".join(cells).rstrip())
    return lines


def quantity(value: float | None, unit: str) -> str:
    """Format a quantity with an SI prefix and its unit, or as a dash if it is unknown."""
    from hopwire.settings import engineering

    return "-" if value is None else engineering(value, unit)


def number_text(value: float | None, spec: str) -> str:
    """Format a number by a format specification, or as a dash if it is unknown."""
    return "-" if value is None else format(value, spec)


def _escape_controls(text: str) -> str:
    """Escape control characters, so that a user's label cannot drive a terminal."""
    return "".join(
        character if character.isprintable() else repr(character)[1:-1] for character in text
    )
