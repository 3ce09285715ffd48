"""The designs that no board should be ordered for."""

from collections.abc import Sequence

from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.errors import InputError
from hopwire.rules.finding import Finding

MAX_PARTS = 3000
"""Resistors, capacitors, diodes, op-amps and switches. More would not fit on `MAX_SIDE`."""
MAX_SIDE = 500.0
"""The longest side that board houses commonly make, in millimetres."""


def buildable_circuit(study: Study) -> Circuit:
    """Return a design's circuit, or raise `InputError` unless it is one board of real parts."""
    hardware = study.hardware
    if study.variants:
        raise InputError("sweep: makes many designs; remove it, and set the values to build")
    if hardware.netlist:
        raise InputError("hardware.netlist: it has a schematic already; lay that one out")
    if study.instances > 1 and not hardware.inputs:
        raise InputError(
            "the design has a board for each of its problems; "
            "name one problem, or add inputs = { bits = 8 } to [hardware]"
        )
    if study.library.neuron:
        raise InputError(
            'hardware.neuron: a subcircuit has no package to lay out; use "integrator"'
        )
    opamp = study.library.opamp
    if opamp is None:
        raise InputError(
            "hardware.amplifier: ideal amplifiers cannot be bought; "
            'name a part such as "TL074", or start from `hopwire init --board`'
        )
    if hardware.series == "exact":
        raise InputError('hardware.series: exact values cannot be bought; use "E96"')

    circuit = study.circuit()
    product = circuit.amplifiers.product(0)
    if not (product and product.name and product.package):
        raise InputError(
            "hardware.amplifier: it is no part that can be ordered; "
            'name one such as "TL074", or give its name and package'
        )
    if ideal := [model.describe() for model in circuit.amplifiers.models if model.is_ideal]:
        raise InputError(f"these parts cannot be bought as they are: {'; '.join(ideal)}")
    parts = sum(len(table.bought_rows()) for table in circuit.netlist.tables.values())
    if parts > MAX_PARTS:
        raise InputError(
            f"the board would have {parts:,} parts, and the limit is {MAX_PARTS:,}; "
            'use wiring = "bus", or a smaller problem'
        )
    return circuit


def require_size(width: float, height: float) -> None:
    """Raise `InputError` if a board is larger than board houses make them."""
    if max(width, height) > MAX_SIDE:
        raise InputError(
            f"the board would be {width:.0f} × {height:.0f} mm, and the limit is "
            f"{MAX_SIDE:.0f} mm a side; use a smaller problem"
        )


def require_passed(findings: Sequence[Finding], what: str) -> None:
    """Raise `InputError`, with each missed rule and its remedy, unless none is missed."""
    if missed := [missed_text(finding) for finding in findings if finding.missed]:
        raise InputError(f"{what}: {' '.join(missed)}")


def missed_text(finding: Finding) -> str:
    """Return a sentence on a missed rule."""
    bound = "at least" if finding.least else "at most"
    value, limit = finding.shown(finding.value), finding.shown(finding.limit)
    return (
        f"The rule {finding.rule} ({finding.what}) is {value}, and must be {bound} {limit}; "
        f"{finding.remedy}."
    )
