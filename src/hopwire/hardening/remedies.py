"""Changes that cost parts or money, offered where the failures come from."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.feedforward.circuit import NetworkCircuit
from hopwire.circuits.hardware import MAX_SPARES
from hopwire.circuits.packages import Packages
from hopwire.circuits.populations import POPULATIONS, tables_of
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.source import Sources
from hopwire.errors import InputError
from hopwire.faults.packages import PinShort
from hopwire.hardening.additions import CountTable, MoreParts, Protection, Remedy, Vote
from hopwire.hardening.blame import Cause
from hopwire.hardening.designators import names_parts, renumbered, with_campaign, with_hardware
from hopwire.hardening.evaluator import Measurement

_RESISTOR_GRADES = (0.05, 0.02, 0.01, 0.005, 0.001, 0.0005, 0.0001)
"""The tolerances in which resistors are commonly sold."""
_MIN_SHARE_OF_BLAME = 0.05
"""A remedy is not offered if its causes together have less of the blame than this."""
_STAGES_OF_ROLE = {
    Role.OUTPUT: ("outputs", "neurons"),
    Role.LIMITER: ("outputs", "neurons"),
    Role.INTEGRATOR: ("neurons",),
    Role.SUMMER: ("summers", "neurons"),
    Role.INVERTER: ("inverters",),
    Role.REFERENCE: ("references",),
}
"""For each role of a source, an amplifier or a package, the stages whose copies include it."""
_OUTSIDE_A_NETWORK = (Role.INPUT, Role.SUPPLY, Role.ORING)
"""The copies of a whole network share the parts that have these roles."""
_CLASS_OF_RESISTOR = {
    population.roles[0]: name
    for name, population in POPULATIONS.items()
    if population.table is Resistors and len(population.roles) == 1
}


@dataclass(frozen=True, kw_only=True)
class Budget:
    """What hardening may spend."""

    original: Circuit
    max_parts: float
    """As a multiple of the original's parts. It also holds for the resistors by themselves."""
    min_tolerance: float | None
    """The tightest resistors that may be bought. With None, the tolerances stay as they are."""

    def allows(self, circuit: Circuit) -> bool:
        """Tell whether a circuit has few enough parts."""
        if part_count(circuit) > self.max_parts * part_count(self.original):
            return False
        return len(circuit.resistors) <= self.max_parts * len(self.original.resistors)


def part_count(circuit: Circuit) -> int:
    """Return how many parts a circuit has. Of its sources, only those added against faults count.

    They are the fuses, both diodes of each pair and the copies of the reference chip.
    """
    tables, sources = circuit.netlist.tables, circuit.sources
    added = len(sources.links) + len(sources.rows(Role.ORING))
    added += int(np.count_nonzero(sources.copy[sources.chips]))
    return added + sum(len(parts) for table, parts in tables.items() if table is not Sources)


def remedies(measurement: Measurement, budget: Budget, stride: int) -> dict[str, Study]:
    """Return each design that is `stride` steps on and within the budget, by what it changes."""
    study, offered = measurement.study, {}
    for remedy in dict.fromkeys(_called_for(measurement, budget.original)):
        change = remedy.change(study.hardware, budget.original, stride)
        if change is None:
            continue
        try:
            larger = renumbered(study, with_hardware(study, **change.keys))
            circuit = larger.circuit()
        except InputError:  # The circuit has no such stage to copy, or would be too large.
            continue
        if budget.allows(circuit):
            offered[change.text] = larger
    if stride == 1 and not measurement.undetected_fit:  # spares mend only what is detected
        offered.update(_with_another_spare(study, budget))
    if stride == 1 and budget.min_tolerance is not None:
        offered.update(_with_tighter_resistors(study, budget.min_tolerance))
    return offered


def _called_for(measurement: Measurement, circuit: Circuit) -> Iterator[Remedy]:
    """Yield the remedies that answer enough of the failures, from the one that answers most."""
    answered: Counter[Remedy] = Counter()
    for cause, count in measurement.blame.most_common():
        for remedy in _remedies_for(cause, circuit):
            answered[remedy] += count
    for remedy, count in answered.most_common():
        if count >= _MIN_SHARE_OF_BLAME * measurement.blame.total():
            yield remedy
    if any(measurement.study.campaign.tolerance.values()):
        # The errors of resistors in parallel average out.
        yield MoreParts("parallel", "bias")
        yield MoreParts("parallel", "connections")


def _remedies_for(cause: Cause, circuit: Circuit) -> Iterator[Remedy]:
    """Yield whatever may keep one cause from breaking a board."""
    if cause.table is Resistors and cause.role in _CLASS_OF_RESISTOR:
        table: CountTable = "in_series" if cause.kind == "short" else "parallel"
        yield MoreParts(table, _CLASS_OF_RESISTOR[cause.role])
    elif cause.table in (Amplifiers, Packages, Sources):
        for stage in _STAGES_OF_ROLE.get(cause.role, ()):
            yield MoreParts("copies", stage)
    if cause.role is Role.SUPPLY:
        yield Protection("backup_supplies")
    if cause.kind == PinShort.kind:
        yield Protection("fuses")
    if isinstance(circuit, NetworkCircuit) and cause.role not in _OUTSIDE_A_NETWORK:
        yield Vote("networks")
        if cause.role is Role.OUTPUT:
            yield Vote("outputs")


def _with_another_spare(study: Study, budget: Budget) -> dict[str, Study]:
    """Return the design with one more spare row and column, by its description, if allowed.

    A larger grid has other parts altogether, so no designator could follow its own.
    """
    spares = study.hardware.spares + 1
    if not study.tests_itself or names_parts(study) or spares > MAX_SPARES:
        return {}
    larger = with_hardware(study, spares=spares)
    try:
        circuit = larger.circuit()
    except InputError:  # It is no assignment, or would be too large.
        return {}
    return {f"spares = {spares}": larger} if budget.allows(circuit) else {}


def _with_tighter_resistors(study: Study, min_tolerance: float) -> dict[str, Study]:
    """Return the design with the next grade of resistors, by its description, if allowed."""
    tolerance = study.campaign.tolerance
    of_resistors = {key: share for key, share in tolerance.items() if Resistors in tables_of(key)}
    widest = max(of_resistors.values(), default=0)
    if widest <= min_tolerance:
        return {}
    grade = max([min_tolerance, *(grade for grade in _RESISTOR_GRADES if grade < widest)])
    tighter = {key: min(share, grade) for key, share in of_resistors.items()}
    return {f"resistors of {100 * grade:g}%": with_campaign(study, tolerance=tolerance | tighter)}
