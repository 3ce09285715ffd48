"""What a report says of a campaign's circuits: their schematics, design rules and failure rates.

The results hold no circuit, so these come from a study that is known to give the stored ones.
"""

from collections.abc import Iterator, Sequence
from math import isclose
from typing import NamedTuple

import numpy as np

from hopwire.campaigns.replay import other_circuit
from hopwire.campaigns.results import Results
from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.naming import part_label
from hopwire.circuits.places import PART_TABLES, Site, locate
from hopwire.circuits.populations import part_class
from hopwire.errors import InputError, SimulatorError
from hopwire.faults.kinds import parse_fault
from hopwire.faults.prediction import Prediction
from hopwire.faults.sampling import RandomFaults
from hopwire.faults.universe import Universe
from hopwire.rules.check import check, expected_check_seconds
from hopwire.rules.finding import Finding
from hopwire.simulation.durations import rough_time

_MAX_CIRCUITS = 4
"""Of a sweep, this many variants are shown."""
_MAX_NAMED_PARTS = 3
_SECONDS_FOR_RULES = 15
"""The rules of all the variants together may be expected to take this long."""
_RATE_DECIMALS = 9
"""Rates that agree to this many decimal places of a FIT differ only by rounding."""


class RateRow(NamedTuple):
    """The parts of one class that have one source, and one rate unless that is predicted."""

    part_class: str
    example: str
    """The designator of the first of them."""
    parts: int
    least: float
    most: float
    """These two are the range of the FIT of one part."""
    fit: float
    """The rate of all of them together."""
    source: str


class RateSection(NamedTuple):
    """The rates of a circuit, with the prediction that some of them may come from."""

    rows: list[RateRow]
    prediction: Prediction | None


class CircuitSection(NamedTuple):
    """The nominal circuit of one variant. Its rules and its rates may each be a reason instead."""

    variant: str
    circuit: Circuit
    instance: str | None
    """The name of its problem, if the campaign has several."""
    findings: list[Finding] | str
    rates: RateSection | str

    @property
    def missed_rules(self) -> list[str]:
        """The names of the rules that it is known to miss."""
        if isinstance(self.findings, str):
            return []
        return list(dict.fromkeys(finding.rule for finding in self.findings if finding.missed))

    @property
    def remarks(self) -> list[str]:
        """Sentences on the ideal parts and the approximations, which no rule can judge."""
        models = self.circuit.amplifiers.models
        ideal = "; ".join(sorted({model.describe() for model in models if model.is_ideal}))
        lines = [f"These parts cannot be bought as they are: {ideal}."] if ideal else []
        return [*lines, *self.circuit.approximations()]

    def some_of(self, designators: Sequence[str]) -> str:
        """Name the first few of some parts by what they do, and count the others."""
        named = [designator_label(self.circuit, name) for name in designators[:_MAX_NAMED_PARTS]]
        others = len(designators) - len(named)
        return "; ".join([*named, f"and {others:,} more"] if others else named)


def circuit_sections(results: Results, study: Study) -> list[CircuitSection]:
    """Return a section for each of the first variants of a study that gives the stored circuits."""
    designs = list(study.designs.items())[:_MAX_CIRCUITS]
    sections = []
    for variant, design in designs:
        circuit = design.circuit()
        section = CircuitSection(
            variant=variant,
            circuit=circuit,
            instance=design.instance_name(0) if design.instances > 1 else None,
            findings=_findings(design, circuit, _SECONDS_FOR_RULES / len(designs)),
            rates=_rates(results, variant, design, circuit),
        )
        sections.append(section)
    return sections


def designator_label(circuit: Circuit, designator: str) -> str:
    """Return a designator with what its part does, such as ``U17, row 1 summer``."""
    try:
        site = locate(circuit, designator, PART_TABLES)
    except InputError:  # a rule may name a part that cannot fail
        return designator
    return part_label(circuit, site.table, site.row)


def fault_label(circuit: Circuit, name: str) -> str:
    """Return the parts of a healthy circuit that a named fault is on, with what they do."""
    fault = parse_fault(name)
    sites = [locate(circuit, place, fault.tables) for place in fault.places]
    return " and ".join(dict.fromkeys(part_label(circuit, site.table, site.row) for site in sites))


def _findings(design: Study, circuit: Circuit, within: float) -> list[Finding] | str:
    seconds = expected_check_seconds(circuit)
    if seconds > within:
        return f"they would take roughly {rough_time(seconds)}; run hopwire check on the design"
    try:
        findings = check(circuit, design.campaign.offset, design.simulation)
    except SimulatorError as error:
        return str(error)
    return sorted(findings, key=lambda finding: (finding.passed, not finding.missed))


def _rates(results: Results, variant: str, design: Study, circuit: Circuit) -> RateSection | str:
    try:
        _require_stored_rates(results, variant, design, circuit)
        universe, prediction = design.universe(circuit=circuit), design.prediction()
    except (InputError, SimulatorError) as error:
        return str(error)
    return RateSection(sorted(_rate_rows(universe), key=lambda row: -row.fit), prediction)


def _require_stored_rates(results: Results, variant: str, design: Study, circuit: Circuit) -> None:
    """Compare the stored totals, since another version may have had other illustrative rates."""
    totals = {p.on: p.fit for p in results.points if p.variant == variant and p.fit is not None}
    for population, stored in totals.items():
        faults = RandomFaults(every=True, on=population)
        total = float(design.universe(faults, circuit=circuit).fit.sum())
        if not isclose(total, stored):
            cause = f"its rates add up to {total:,.6g} FIT, and not {stored:,.6g}"
            raise other_circuit(results.store, cause)


def _rate_rows(universe: Universe) -> Iterator[RateRow]:
    circuit = universe.circuit
    for table in PART_TABLES:
        rows, fit = universe.fit_by_part(table)
        if not rows.size:
            continue
        parts, rates = circuit.table(table), universe.rates[table]
        kind = getattr(parts, "holds", parts.role)[rows]  # packages differ in what they hold
        fit = fit.round(_RATE_DECIMALS)
        traits = np.stack([kind, np.where(rates.is_predicted[rows], 0, fit), rates.source_of[rows]])
        _, group, counts = np.unique(traits, axis=1, return_inverse=True, return_counts=True)
        for alike in np.split(np.argsort(group.ravel(), kind="stable"), counts.cumsum()[:-1]):
            site = Site(table, int(rows[alike[0]]))
            yield RateRow(
                part_class=part_class(circuit, site),
                example=site.designator(circuit),
                parts=len(alike),
                least=float(fit[alike].min()),
                most=float(fit[alike].max()),
                fit=float(fit[alike].sum()),
                source=rates.source(site.row),
            )
