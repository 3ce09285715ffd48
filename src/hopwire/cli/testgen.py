"""``hopwire testgen`` chooses the vectors of a board's self-test."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import Design, Engine, Json, note, show, table
from hopwire.cli.files import TABLE_SUFFIXES, named_output
from hopwire.cli.progress import progress
from hopwire.errors import at
from hopwire.outputs import check_outputs

if TYPE_CHECKING:
    from hopwire.safety.generation import GeneratedTests

_LISTED_ESCAPES = 10
_MOST_VECTORS, _MOST_BOARDS = 1000, 10**7
"""More than these are taken for a typing error."""


def generate(
    design: Design,
    output: Annotated[Path, typer.Option("-o", "--output", help="The CSV of the tests.")],
    vectors: Annotated[int, typer.Option(min=1, max=_MOST_VECTORS, help="At most so many.")] = 24,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Simulate so many faults, drawn by rate, and not all.")
    ] = None,
    boards: Annotated[
        int, typer.Option(min=1, max=_MOST_BOARDS, help="Healthy boards to count false alarms on.")
    ] = 1000,
    escapes: Annotated[Path | None, typer.Option(help="Write the escapes as a CSV.")] = None,
    polling: Annotated[
        bool, typer.Option(help="Read the comparators many times in each test, or only at rest.")
    ] = True,
    engine: Engine = "fast",
    as_json: Json = False,
) -> None:
    """Choose test vectors that detect harmful faults, and that healthy boards pass."""
    import hopwire as hw
    from hopwire.outputs import write_csv
    from hopwire.safety.generation import Escape

    study = hw.load(design)
    tests_file = named_output(output, TABLE_SUFFIXES, study.files)
    escapes_file = named_output(escapes, TABLE_SUFFIXES, study.files)
    check_outputs([tests_file, escapes_file])
    with at(design), progress("steps") as update:
        made = hw.generate_tests(
            study,
            max_vectors=vectors,
            sample=sample,
            boards=boards,
            polling=polling,
            engine=engine,
            progress=update,
        )
    hw.write_tests(made.tests, tests_file)
    if escapes_file:
        write_csv(escapes_file, Escape._fields, made.escapes)
    show(as_json, _facts(made, output), _lines(made, output))
    if not any(study.campaign.tolerance.values()):
        note("note: the design sets no campaign.tolerance, so real boards may fail these tests")
    note("note: coverage is weighted by failure rate; `hopwire faults` gives each rate's source")


def _facts(made: "GeneratedTests", output: Path) -> dict[str, object]:
    return {
        "tests": str(output),
        "vectors": len(made.tests),
        "for_detection": made.for_detection,
        "coverage": made.coverage,
        "faults": made.faults,
        "total_fit": made.total_fit,
        "harmful_fit": made.harmful_fit,
        "detected_fit": made.detected_fit,
        "unsolved_fit": made.unsolved_fit,
        "healthy_boards": made.healthy_boards,
        "false_alarms": made.false_alarms,
        "escapes": [escape._asdict() for escape in made.escapes],
    }


def _lines(made: "GeneratedTests", output: Path) -> list[str]:
    count = len(made.tests)
    lines = [f"Wrote {output}: {count} vector{'' if count == 1 else 's'}."]
    if made.for_detection < count:
        lines.append(f"Those after vector {made.for_detection} were chosen for diagnosis.")
    if made.coverage is None:
        lines.append(f"None of the {made.faults:,} simulated faults was found to do harm.")
    else:
        lines.append(
            f"Coverage: {made.coverage:.2%} of the {made.harmful_fit:,.1f} FIT that do harm, "
            f"out of {made.total_fit:,.1f} FIT, from {made.faults:,} simulated faults."
        )
    if made.unsolved_fit:
        lines.append(f"The solver failed on {made.unsolved_fit:.3g} FIT, which are left out.")
    lines.append(f"False alarms: {made.false_alarms:,} of {made.healthy_boards:,} healthy boards.")
    if made.escapes:
        listed = made.escapes[:_LISTED_ESCAPES]
        rows = [(each.fault, each.block, f"{each.fit:.3g}", each.reason) for each in listed]
        lines += ["", *table([("escape", "block", "FIT", "why"), *rows], left=4)]
    if len(made.escapes) > _LISTED_ESCAPES:
        lines.append(f"and {len(made.escapes) - _LISTED_ESCAPES:,} more; --escapes lists them all.")
    return lines
