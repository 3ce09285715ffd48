"""Changes that cost parts or money, offered where the failures come from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from hopwire.campaigns.study import Study
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.hardware import MAX_COPIES
from hopwire.circuits.parts import TABLES, Amplifiers, Resistors, Role
from hopwire.errors import InputError
from hopwire.faults.populations import POPULATIONS, table_of
from hopwire.hardening.jury import Measure

_GRADES = (0.05, 0.02, 0.01, 0.005, 0.001, 0.0005, 0.0001)
_WORTH_TRYING = 0.05
"""The share of the blame that a class of part needs."""
_STAGES = {
    Role.OUTPUT: ("outputs", "neurons"),
    Role.INTEGRATOR: ("neurons",),
    Role.SUMMER: ("summers", "neurons"),
    Role.INVERTER: ("inverters",),
}


def part_count(circuit: Circuit) -> int:
    """All but the sources."""
    return sum(
        map(len, (circuit.resistors, circuit.capacitors, circuit.amplifiers, circuit.switches))
    )


def moves(
    measure: Measure, original: Circuit, max_parts: float, min_tolerance: float | None, stride: int
) -> dict[str, Study]:
    """Each way to go `stride` steps on within the budget, by what it does."""
    study, offered = measure.study, {}
    for key, name in dict.fromkeys(_remedies(measure)):
        counts = getattr(study.hardware, key)
        # It takes three copies to outvote one.
        count = counts.get(name, 1) + stride * (
            2 if key == "copies" and name != "summers" and not original.feeds_forward else 1
        )
        if count > MAX_COPIES:
            continue
        more = replace(
            study, hardware=study.hardware.model_copy(update={key: {**counts, name: count}})
        )
        with suppress(InputError):
            circuit = more.circuit()
            within = part_count(circuit) <= max_parts * part_count(original)
            if within and len(circuit.resistors) <= max_parts * len(original.resistors):
                offered[f"{key}.{name} = {count}"] = more
    tolerance = study.campaign.tolerance
    widest = max(
        (share for name, share in tolerance.items() if table_of(name, TABLES) is Resistors),
        default=0,
    )
    if stride == 1 and min_tolerance is not None and min_tolerance < widest:
        grade = max([min_tolerance, *(grade for grade in _GRADES if grade < widest)])
        tighter = {
            name: min(share, grade) if table_of(name, TABLES) is Resistors else share
            for name, share in tolerance.items()
        }
        offered[f"resistors of {100 * grade:g}%"] = replace(
            study, campaign=study.campaign.model_copy(update={"tolerance": tighter})
        )
    return offered


def _remedies(measure: Measure) -> Iterator[tuple[str, str]]:
    classes = {
        roles[0]: name
        for name, (table, roles) in POPULATIONS.items()
        if table is Resistors and not roles[1:]
    }
    for (table, role, kind), share in measure.blame.most_common():
        if share < _WORTH_TRYING * measure.blame.total():
            break
        if table is Resistors and role in classes:
            yield "in_series" if kind == "short" else "parallel", classes[role]
        elif table is Amplifiers:
            yield from (("copies", stage) for stage in _STAGES[role])
    if any(
        measure.study.campaign.tolerance.values()
    ):  # the errors of parts in parallel average out
        yield from (("parallel", name) for name in ("bias", "connections"))
