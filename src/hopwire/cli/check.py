"""``hopwire check`` applies the design rules to a circuit."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hopwire.cli.common import (
    CornerName,
    Design,
    Exit,
    Faults,
    Json,
    load_circuit,
    show,
    table,
)
from hopwire.cli.files import PICTURE_SUFFIXES, named_output
from hopwire.errors import at
from hopwire.outputs import check_outputs

if TYPE_CHECKING:
    from hopwire.rules.finding import Finding

_MAX_NAMED_PARTS = 3
_MAX_DETAILS = 20


def check(
    design: Design,
    faults: Faults = None,
    corner: CornerName = "nominal",
    plot: Annotated[
        Path | None, typer.Option(help="Map a netlist's weights: .png, .svg or .pdf.")
    ] = None,
    as_json: Json = False,
) -> Exit:
    """Test the design rules and give the margins. A quick circuit is run once for that."""
    import hopwire as hw
    from hopwire.cli.amplifier_summary import amplifier_facts, amplifier_lines
    from hopwire.rules.imported import mistakes

    study, circuit = load_circuit(design, faults=faults, corner=corner)
    picture = named_output(plot, PICTURE_SUFFIXES, study.files)
    check_outputs([picture])
    if picture:
        from hopwire.reports.style import save

        with at("--plot"):
            save(hw.plot_weights(circuit), picture)
    findings = hw.check(circuit, study.campaign.offset, study.simulation)
    missed = [finding for finding in findings if finding.missed]
    unknown = [finding for finding in findings if finding.status == "unknown"]
    ideal = sorted({model.describe() for model in circuit.amplifiers.models if model.is_ideal})

    lines = amplifier_lines(study.hardware, study.library)
    if ideal:
        lines.append(f"These parts cannot be bought as they are: {'; '.join(ideal)}.")
    lines += circuit.approximations()
    lines += table([_finding_row(finding) for finding in findings], left=5)
    for finding in findings:
        lines += _details(finding)
    lines += dict.fromkeys(f"{finding.rule}: {finding.remedy}." for finding in missed)
    lines += dict.fromkeys(f"{finding.rule} is unknown: {finding.remedy}." for finding in unknown)
    facts = {
        "ideal": ideal,
        "approximations": circuit.approximations(),
        "passed": not missed,
        "findings": [asdict(finding) for finding in missed],
        "unknown": [asdict(finding) for finding in unknown],
        "margins": [asdict(finding) for finding in findings if finding.passed],
        **amplifier_facts(study.hardware, study.library),
    }
    if study.hardware.netlist:
        facts["mistakes"] = [asdict(mistake) for mistake in mistakes(circuit)]
    show(as_json, facts, lines)
    return Exit.MISSED if missed else Exit.DONE


def _finding_row(finding: "Finding") -> tuple[str, ...]:
    bound, what = "at least" if finding.least else "at most", finding.what
    if finding.missed and finding.parts:
        what += f" ({_some_of(finding.parts)})"
    return (
        "MISSED" if finding.missed else finding.status,
        finding.rule,
        finding.shown(finding.value),
        f"{bound} {finding.shown(finding.limit)}",
        what,
    )


def _details(finding: "Finding") -> list[str]:
    lines = [f"{finding.rule}: {detail}" for detail in finding.details[:_MAX_DETAILS]]
    if others := len(finding.details[_MAX_DETAILS:]):
        lines.append(f"{finding.rule}: --json lists {others:,} more.")
    return lines


def _some_of(parts: tuple[str, ...]) -> str:
    named, others = parts[:_MAX_NAMED_PARTS], len(parts) - _MAX_NAMED_PARTS
    return ", ".join(named) + (f" and {others:,} more" if others > 0 else "")
