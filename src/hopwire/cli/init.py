"""``hopwire init``"""

from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import Json, require_new, show, writable


def init(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A problem file.")],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Default: FILE, ending in .toml.")
    ] = None,
    kind: Annotated[str | None, typer.Option(help="Default: what the file looks like.")] = None,
    data: Annotated[Path | None, typer.Option(help="A network's patterns.")] = None,
    as_json: Json = False,
) -> None:
    """Write a commented design file for a problem file."""
    from hopwire.design.template import design_for

    problem, text = design_for(file, (output or file).parent, kind, data)
    output = output or file.with_suffix(".toml")
    require_new(output)
    writable((output, ()))
    output.write_text(text, encoding="utf-8")
    rows, columns = problem.shape
    show(
        as_json,
        {"design": str(output), "kind": problem.kind, "shape": problem.shape},
        [f"Wrote {output}: {problem.kind}, {rows} x {columns}. Next: hopwire simulate {output}"],
    )
