"""``hopwire selftest`` runs a set of tests on a simulated board."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import (
    CornerName,
    Design,
    Engine,
    Faults,
    Json,
    Seed,
    Tests,
    show,
    table,
    with_named_faults,
)
from hopwire.cli.files import TABLE_SUFFIXES, named_output
from hopwire.cli.progress import progress
from hopwire.errors import at
from hopwire.outputs import check_outputs

if TYPE_CHECKING:
    from hopwire.safety.self_test import Measurement

_LISTED_FAILURES = 10


def selftest(
    design: Design,
    tests: Tests,
    faults: Faults = None,
    seed: Seed = 0,
    corner: CornerName = "nominal",
    engine: Engine = "ngspice",
    csv: Annotated[Path | None, typer.Option(help="Write the readings, for diagnose.")] = None,
    as_json: Json = False,
) -> None:
    """Run the tests on a simulated board with nominal values, and say whether it passes."""
    import hopwire as hw

    study = hw.load(design)
    with at("--corner"):
        study.corner(corner)
    injected = with_named_faults(study.circuit(), faults).faults
    readings_file = named_output(csv, TABLE_SUFFIXES, (*study.files, tests))
    check_outputs([readings_file])
    vectors = hw.read_tests(study, tests)
    with at(design), progress("self-test"):
        measurement = hw.self_test(
            study,
            vectors,
            *map(hw.parse_fault, faults or ()),
            corner=corner,
            seed=seed,
            engine=engine,
        )
    if readings_file:
        hw.write_measurement(measurement, readings_file)
    facts = {
        "passed": measurement.passed,
        "vectors": len(vectors),
        "faults": [fault.name for fault in injected],
        "failures": [failure._asdict() for failure in measurement.failures],
    }
    show(as_json, facts, _lines(measurement))


def _lines(measurement: "Measurement") -> list[str]:
    failures, tests = measurement.failures, measurement.tests
    if not failures:
        return ["Passed: every reading is within its limits."]
    rows = [("vector", "output", "read", "expected")]
    for vector, output, value, low, high in failures[:_LISTED_FAILURES]:
        if tests.bits:
            passing = f"{low:g}" if low == high else f"{low:g} to {high:g}"
            rows.append((vector, output, f"{value:g}", passing))
        else:
            rows.append((vector, output, f"{value:.4f} V", f"{low:.4f} to {high:.4f} V"))
    failed = len({failure.vector for failure in failures})
    lines = [f"Failed: {failed} of {len(tests)} vectors.", *table(rows, left=2)]
    if len(failures) > _LISTED_FAILURES:
        lines.append(f"and {len(failures) - _LISTED_FAILURES:,} more readings.")
    return lines
