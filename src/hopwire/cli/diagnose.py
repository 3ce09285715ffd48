"""``hopwire diagnose`` names the parts that may have failed, from a board's readings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import Design, Engine, Json, Tests, show, table
from hopwire.cli.progress import progress
from hopwire.errors import at

if TYPE_CHECKING:
    from hopwire.safety.diagnosis import Diagnosis

_LISTED_SUSPECTS = 12


def diagnose(
    design: Design,
    tests: Tests,
    measured: Annotated[Path, typer.Argument(metavar="MEASURED", help="The board's readings.")],
    engine: Engine = "fast",
    as_json: Json = False,
) -> None:
    """Rank the parts that may have failed, from what a board gave for its tests."""
    import hopwire as hw

    study = hw.load(design)
    measurement = hw.read_measurement(hw.read_tests(study, tests), measured)
    with at(design), progress("diagnosis"):
        found = hw.diagnose(study, measurement, engine)
    facts = {
        "outcome": found.outcome,
        "failed_readings": found.failed_readings,
        "unexplained_readings": found.unexplained_readings,
        "suspects": [suspect._asdict() for suspect in found.suspects],
        "remap": found.remap,
    }
    show(as_json, facts, _lines(found))


def _lines(found: "Diagnosis") -> list[str]:
    if found.outcome == "healthy":
        return ["The board looks healthy: every reading is within its limits."]
    lines = [f"Readings outside their limits: {found.failed_readings:,}."]
    if found.outcome == "unexplained":
        lines += [
            f"No single fault fits. The nearest misses {found.unexplained_readings:,} readings.",
            "The board may have several faults or one of another kind or size.",
            "These only come nearest:",
        ]
    listed = found.suspects[:_LISTED_SUSPECTS]
    rows = [(s.part, s.fault, s.block, s.group, f"{s.probability:.1%}") for s in listed]
    lines += table([("part", "fault", "block", "group", "probability"), *rows], left=3)
    if len(found.suspects) > len(listed):
        lines.append(f"and {len(found.suspects) - len(listed):,} more; --json lists them all.")
    if len({suspect.group for suspect in listed}) < len(listed):
        lines.append("The tests cannot tell the faults of one group apart.")
    if found.remap:
        options = " ".join(f"--remap {row},{column}" for row, column in found.remap)
        lines.append(f"If the first suspect is the fault, this mends the board: {options}")
    return lines
