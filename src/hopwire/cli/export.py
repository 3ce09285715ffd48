"""``hopwire export`` writes a design's board as a KiCad project."""

from pathlib import Path
from typing import Annotated

import typer

from hopwire.cli.common import Design, Json, quantity, show
from hopwire.cli.progress import progress
from hopwire.errors import at


def export(
    design: Design,
    output: Annotated[Path, typer.Option("-o", "--output", help="The folder for the project.")],
    as_json: Json = False,
) -> None:
    """Write the schematic, the routed board and the bill of materials, for KiCad 9."""
    import hopwire as hw
    from hopwire.exports.folder import require_untouched

    study = hw.load(design)
    require_untouched(output)
    with at(design), progress("export"):
        board = hw.export_board(study, output)

    state = "routed" if board.routed else "placed but unrouted"
    lines = [
        f"Wrote {board.files[0]}: {board.components:,} parts on "
        f"{board.width:.0f} × {board.height:.0f} mm, {state}."
    ]
    if board.routed:
        net = max(board.capacitances, key=board.capacitances.__getitem__)
        most = quantity(board.capacitances[net], "F")
        lines.append(f"It passes its check with its tracks' capacitance, of up to {most} on {net}.")
    lines += board.warnings
    lines.append(
        f"No exported board has been built yet. Read {output / 'bring-up.md'} before you order."
    )
    facts = {
        "files": [str(path) for path in board.files],
        **{key: getattr(board, key) for key in ("width", "height", "components", "routed")},
        "capacitances": board.capacitances,
        "warnings": board.warnings,
    }
    show(as_json, facts, lines)
