"""What the verbs share: arguments, exit codes and printing."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hopwire.errors import at

if TYPE_CHECKING:
    from hopwire.campaigns.study import Study
    from hopwire.circuits.circuit import Circuit

Design = Annotated[Path, typer.Argument(metavar="DESIGN", help="A design file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Seed = Annotated[int, typer.Option(min=0, max=2**63 - 1, help="Picks the start noise.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a campaign.")]
Engine = Annotated[Literal["ngspice", "fast"], typer.Option(help="The solver.")]
RunCode = Annotated[bool, typer.Option("--run-code", help="Trust the stored problem class.")]
Workers = Annotated[int | None, typer.Option(min=1, max=4096, help="Default: all cores.")]
Corner = Annotated[str, typer.Option(help="One of the design's corners.")]
Faults = Annotated[
    list[str] | None,
    typer.Option("--fault", help="Such as stuck-high:2,6 or open:R12. Repeat it for more."),
]


class Exit(IntEnum):
    """Exit codes."""

    DONE = 0
    MISSED = 1
    BAD_INPUT = 2
    SIMULATOR_FAILED = 3
    INTERRUPTED = 130


def circuit_of(
    design: Path, faults: list[str] | None, seed: int, corner: str
) -> tuple["Study", "Circuit"]:
    """A design's nominal circuit, at the corner and with the faults of the command line."""
    import hopwire as hw

    study = hw.load(design)
    with at("--corner"):
        circuit = hw.at_corner(study.circuit(seed=seed), study.corner(corner), hw.Draws(seed))
    with at("--fault"):
        return study, hw.inject(circuit, *map(hw.parse_fault, faults or ()))


def plain(text: object) -> str:
    """Text on one line that cannot drive a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def note(text: str) -> None:
    """Say something beside the result."""
    print(plain(text), file=sys.stderr)


def show(as_json: bool, data: Mapping[str, object], lines: Iterable[str]) -> None:
    """Print the result, as one JSON object or as lines for a person."""
    print(json.dumps(data, allow_nan=False) if as_json else "\n".join(map(plain, lines)))


def table(rows: Sequence[Sequence[object]], left: int = 1) -> list[str]:
    """Rows as lines in aligned columns. The first `left` columns are flush left."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    ]


def measure(value: float | None, unit: str) -> str:
    """A quantity that may be unknown, as an engineer writes it."""
    from hopwire.settings import engineering

    return "-" if value is None else engineering(value, unit)


def shown(value: float | None, spec: str) -> str:
    """A number that may be unknown."""
    return "-" if value is None else format(value, spec)
