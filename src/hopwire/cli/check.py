"""``hopwire check``"""

from dataclasses import asdict
from typing import TYPE_CHECKING

from hopwire.cli.common import Corner, Design, Exit, Faults, Json, circuit_of, measure, show, table

if TYPE_CHECKING:
    from hopwire.circuits.models import Library


def check(
    design: Design, faults: Faults = None, corner: Corner = "nominal", as_json: Json = False
) -> Exit:
    """Test the design rules and give the margins, before any transient."""
    import hopwire as hw
    from hopwire.reports.parts import model_name

    study, circuit = circuit_of(design, faults, 0, corner)
    findings = hw.check(circuit, study.campaign.offset)
    missed = [finding for finding in findings if not finding.passed]
    rows = [
        (
            *("ok" if f.passed else "MISSED", f.rule, f.shown(f.value)),
            *(f"{'at least' if f.least else 'at most'} {f.shown(f.limit)}", f.what),
        )
        for f in findings
    ]
    models, notes = _measured(study.library)
    ideal = sorted(
        {name for model in circuit.models if (name := model_name(model)).startswith("ideal")}
    )
    if ideal:
        notes.append(f"These parts cannot be bought as they are: {'; '.join(ideal)}.")
    facts = {
        "ideal": ideal,
        "passed": not missed,
        "findings": [asdict(finding) for finding in missed],
        "margins": [asdict(finding) for finding in findings if finding.passed],
        "models": models,
    }
    show(
        as_json, facts, [*notes, *table(rows, left=5), *(f"{f.rule}: {f.remedy}." for f in missed)]
    )
    return Exit.MISSED if missed else Exit.DONE


def _measured(library: "Library") -> tuple[list[dict[str, object]], list[str]]:
    """What the bench found of each model file, as data and as text."""
    from hopwire.circuits.models import VendorOpAmp

    found = []
    if isinstance(vendor := library.opamp, VendorOpAmp):
        figures = vendor.measured.model_dump(exclude={"offset_drift", "output_resistance"})
        found.append((vendor.subcircuit, figures))
    if library.neuron:
        found.append((library.neuron.subcircuit, asdict(library.neuron.measured)))
    units = {"gain": "", "gain_bandwidth": "Hz", "slew_rate": "V/s"}
    lines = []
    for part, figures in found:
        lines.append(f"{part.label} on the bench, with the pins {', '.join(part.pins)}:")
        lines += table(
            [
                ("", key, measure(value, units.get(key, "A" if "current" in key else "V")))
                for key, value in figures.items()
            ],
            left=3,
        )
    data = [{"subckt": p.label, "pins": p.pins, "mode": p.mode, **figures} for p, figures in found]
    return data, lines
