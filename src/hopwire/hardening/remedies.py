"""Changes that cost parts or money, offered where the failures come from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hardware import MAX_COPIES, MAX_SPARES
from hopwire.circuits.packages import Packages
from hopwire.circuits.populations import POPULATIONS, tables_of
from hopwire.devices.amplifier import Amplifiers
from hopwire.devices.resistor import Resistors
from hopwire.devices.roles import Role
from hopwire.devices.source import Sources
from hopwire.errors import InputError
from hopwire.hardening.designators import names_parts, renumbered, with_campaign, with_hardware
from hopwire.hardening.evaluator import Measurement

_RESISTOR_GRADES = (0.05, 0.02, 0.01, 0.005, 0.001, 0.0005, 0.0001)
"""The tolerances in which resistors are commonly sold."""
_MIN_SHARE_OF_BLAME = 0.05
"""A cause with less of the blame than this is offered no remedy."""
_STAGES_OF_AMPLIFIER = {
    Role.OUTPUT: ("outputs", "neurons"),
    Role.LIMITER: ("outputs", "neurons"),
    Role.INTEGRATOR: ("neurons",),
    Role.SUMMER: ("summers", "neurons"),
    Role.INVERTER: ("inverters",),
}
"""For each role of amplifier, or of a package's first one, the stages whose copies include it."""
_CLASS_OF_RESISTOR = {
    population.roles[0]: name
    for name, population in POPULATIONS.items()
    if population.table is Resistors and len(population.roles) == 1
}


class Redundancy(NamedTuple):
    """A table of ``[hardware]``, and the class of parts in it whose count is to be raised."""

    table: Literal["parallel", "in_series", "copies"]
    parts: str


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
    """Return how many parts a circuit has, not counting its sources."""
    tables = circuit.netlist.tables
    return sum(len(parts) for table, parts in tables.items() if table is not Sources)


def remedies(measurement: Measurement, budget: Budget, stride: int) -> dict[str, Study]:
    """Return each design that is `stride` steps on and within the budget, by what it changes."""
    study, offered = measurement.study, {}
    for redundancy in dict.fromkeys(_called_for(measurement)):
        counts = getattr(study.hardware, redundancy.table)
        count = counts.get(redundancy.parts, 1) + stride * _step(redundancy, budget.original)
        if count > MAX_COPIES:
            continue
        larger = with_hardware(study, **{redundancy.table: {**counts, redundancy.parts: count}})
        try:
            larger = renumbered(study, larger)
            circuit = larger.circuit()
        except InputError:  # The circuit has no such stage to copy, or would be too large.
            continue
        if budget.allows(circuit):
            offered[f"{redundancy.table}.{redundancy.parts} = {count}"] = larger
    if stride == 1 and not measurement.undetected_fit:  # spares mend only what is detected
        offered.update(_with_another_spare(study, budget))
    if stride == 1 and budget.min_tolerance is not None:
        offered.update(_with_tighter_resistors(study, budget.min_tolerance))
    return offered


def _called_for(measurement: Measurement) -> Iterator[Redundancy]:
    """Yield the redundancy that answers each cause of failure, with the commonest cause first."""
    blame = measurement.blame
    for cause, count in blame.most_common():
        if count < _MIN_SHARE_OF_BLAME * blame.total():
            break
        if cause.table is Resistors and cause.role in _CLASS_OF_RESISTOR:
            if cause.kind == "short":
                yield Redundancy("in_series", _CLASS_OF_RESISTOR[cause.role])
            else:
                yield Redundancy("parallel", _CLASS_OF_RESISTOR[cause.role])
        elif cause.table in (Amplifiers, Packages):
            for stage in _STAGES_OF_AMPLIFIER.get(cause.role, ()):
                yield Redundancy("copies", stage)
    if any(measurement.study.campaign.tolerance.values()):
        # The errors of resistors in parallel average out.
        yield Redundancy("parallel", "bias")
        yield Redundancy("parallel", "connections")


def _step(redundancy: Redundancy, circuit: Circuit) -> int:
    """Return how many parts to add at a time. It takes two more copies to outvote a bad one."""
    copies_vote = redundancy.parts != "summers" and not circuit.has_graded_cost
    return 2 if redundancy.table == "copies" and copies_vote else 1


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
