"""What a report says of a campaign's circuits: their schematics, design rules and failure rates.

The results hold no circuit, so these come from a study that is known to give the stored ones.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import isclose
from typing import NamedTuple

import numpy as np

from hopwire.campaigns.replay import other_circuit
from hopwire.campaigns.results import Results
from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.naming import part_label
from hopwire.circuits.places import PART_TABLES, Site, locate
from hopwire.circuits.populations import UNNAMED, narrowest_key, part_class
from hopwire.errors import InputError, SimulatorError
from hopwire.faults.kinds import parse_fault
from hopwire.faults.rates import Rate, with_packages_divided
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
    """The parts of one class that have one failure rate."""

    part_class: str
    example: str
    """The designator of the first of them."""
    parts: int
    fit_each: float
    is_own: bool
    """Whether the design gives the rate, which is otherwise illustrative."""

    @property
    def fit(self) -> float:
        """The rate of all of them together."""
        return self.parts * self.fit_each


class CircuitSection(NamedTuple):
    """The nominal circuit of one variant. Its rules and its rates may each be a reason instead."""

    variant: str
    circuit: Circuit
    instance: str | None
    """The name of its problem, if the campaign has several."""
    findings: list[Finding] | str
    rates: list[RateRow] | str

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
            rates=_rates(results, variant, circuit, design.campaign.rates),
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


def _rates(
    results: Results, variant: str, circuit: Circuit, rates: Mapping[str, Rate]
) -> list[RateRow] | str:
    try:
        _require_stored_rates(results, variant, circuit, rates)
    except InputError as error:
        return str(error)
    return sorted(_rate_rows(circuit, rates), key=lambda row: -row.fit)


def _require_stored_rates(
    results: Results, variant: str, circuit: Circuit, rates: Mapping[str, Rate]
) -> None:
    """Compare the stored totals, since another version may have had other illustrative rates."""
    totals = {p.on: p.fit for p in results.points if p.variant == variant and p.fit is not None}
    for population, stored in totals.items():
        total = float(Universe.of_rates(circuit, rates, population or "all").fit.sum())
        if not isclose(total, stored):
            cause = f"its rates add up to {total:,.6g} FIT, and not {stored:,.6g}"
            raise other_circuit(results.store, cause)


def _rate_rows(circuit: Circuit, rates: Mapping[str, Rate]) -> Iterator[RateRow]:
    universe = Universe.of_rates(circuit, rates)
    given = [k for k, rate in with_packages_divided(circuit, rates).items() if rate.fit is not None]
    for table in PART_TABLES:
        rows, fit = universe.fit_by_part(table)
        if not rows.size:
            continue
        parts = circuit.table(table)
        is_own = narrowest_key(circuit, table, given)[rows] != UNNAMED
        kind = getattr(parts, "holds", parts.role)[rows]  # packages differ in what they hold
        traits = np.stack([kind, fit.round(_RATE_DECIMALS), is_own])
        _, firsts, counts = np.unique(traits, axis=1, return_index=True, return_counts=True)
        for first, count in zip(firsts.tolist(), counts.tolist(), strict=True):
            site = Site(table, int(rows[first]))
            yield RateRow(
                part_class=part_class(circuit, site),
                example=site.designator(circuit),
                parts=count,
                fit_each=float(fit[first]),
                is_own=bool(is_own[first]),
            )
