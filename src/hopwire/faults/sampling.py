"""Random faults. The first k faults of a trial are the same whatever k is."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from hopwire.arrays import Ints
from hopwire.circuits.circuit import Circuit
from hopwire.circuits.parts import Amplifiers, Capacitors, Parts, Resistors, Role, Sources, Switches
from hopwire.draws import Draws, Purpose
from hopwire.errors import InputError, suggest
from hopwire.faults.fault import Fault
from hopwire.faults.kinds import Drift, Offset, kind_named
from hopwire.faults.places import Site, name_of
from hopwire.settings import Count, SettingError, Settings

_ANY = tuple(role for role in Role if role is not Role.FAULT)

POPULATIONS: dict[str, tuple[type[Parts], tuple[Role, ...]]] = {
    "connections": (Resistors, (Role.CONNECTION,)),
    "self": (Resistors, (Role.SELF,)),
    "bias": (Resistors, (Role.BIAS,)),
    "leak": (Resistors, (Role.LEAK,)),
    "gain": (Resistors, (Role.GAIN,)),
    "resistors": (Resistors, _ANY),
    "capacitors": (Capacitors, _ANY),
    "switches": (Switches, _ANY),
    "outputs": (Amplifiers, (Role.OUTPUT,)),
    "inverters": (Amplifiers, (Role.INVERTER,)),
    "integrators": (Amplifiers, (Role.INTEGRATOR,)),
    "summers": (Amplifiers, (Role.SUMMER,)),
    "amplifiers": (Amplifiers, _ANY),
    "sources": (Sources, _ANY),
    "supplies": (Sources, (Role.SUPPLY,)),
    "references": (Sources, (Role.REFERENCE,)),
    "reset": (Sources, (Role.RESET,)),
}
"""Groups of parts. For each table, the first is where its faults fall unless told otherwise."""


def fault_at(
    kind: type[Fault], circuit: Circuit, site: Site, sign: float = 1, **values: float | str | None
) -> Fault:
    """A fault on a part. A bridge goes to the next of its role; a drift or offset has `sign`."""
    places = [name_of(circuit, site)]
    if kind.ends == 2:
        parts = circuit.table(site.table)
        alike = parts.rows(Role(parts.role[site.row]))
        beside = alike[(np.searchsorted(alike, site.row) + 1) % len(alike)]
        places.append(name_of(circuit, Site(site.table, int(beside))))
    fault = kind(*places, **values)
    if isinstance(fault, Drift | Offset):
        return kind(*places, value=sign * (fault.usual if fault.value is None else fault.value))
    return fault


class RandomFaults(Settings):
    """One entry of a campaign's ``faults``: a kind, and the numbers of them to try."""

    kind: Annotated[str, AfterValidator(lambda name: kind_named(name).kind)]
    counts: Annotated[tuple[Count, ...], Field(min_length=1)]
    on: str | None = None
    placement: Literal["anywhere", "paper"] = "anywhere"
    value: float | str | None = None
    start: float | str | None = None

    @property
    def population(self) -> str:
        """The parts that these faults fall on."""
        return self.on or self._populations[0]

    @property
    def _populations(self) -> list[str]:
        tables = kind_named(self.kind).tables
        return [*(name for name, (table, _) in POPULATIONS.items() if table in tables), "all"]

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        kind = kind_named(self.kind)
        if self.population not in self._populations:
            remedy = suggest(self.population, self._populations)
            raise SettingError(("on",), f"does not apply to {self.kind} faults; {remedy}")
        if self.placement == "paper" and self.population != "outputs":
            raise SettingError(("placement",), "applies only to outputs; remove it")
        if len(set(self.counts)) < len(self.counts):
            raise SettingError(("counts",), "a count appears twice; remove one")
        for key, takes in (("value", kind.values), ("start", kind.timed)):
            if getattr(self, key) is not None and not takes:
                raise SettingError((key,), f"does not apply to {self.kind} faults; remove it")
        kind(*["U1"] * kind.ends, value=self.value, start=self.start)
        return self

    def draw(self, circuit: Circuit, count: int, draws: Draws) -> list[Fault]:
        """`count` faults in distinct places. Opposite kinds fall in the same places."""
        kind = kind_named(self.kind)
        table, roles = POPULATIONS.get(self.population, (kind.tables[0], _ANY))
        rows = draws.shuffled(Purpose.FAULT_SITE, circuit.table(table).rows(*roles))
        order = _one_for_each_line(rows, circuit) if self.placement == "paper" else map(int, rows)
        fitting = (site for row in order if kind.fits(circuit, site := Site(table, row)))
        if len(sites := list(islice(fitting, count))) < count:
            raise InputError(
                f"{count} {self.kind} faults do not fit in the {len(sites)} places on "
                f"{self.population!r}; lower the count"
            )
        signs = np.sign(draws.signed(Purpose.FAULT_SIGN, [site.row for site in sites]))
        return [
            fault_at(kind, circuit, site, sign, value=self.value, start=self.start)
            for site, sign in zip(sites, signs, strict=True)
        ]


def _one_for_each_line(rows: Ints, circuit: Circuit) -> Iterator[int]:
    """Drop each neuron's amplifier that shares a row or a column with one kept before it."""
    while rows.size:
        yield int(rows[0])
        line, column = np.divmod(circuit.amplifiers.neuron[rows], circuit.energy.shape[1])
        rows = rows[(line != line[0]) & (column != column[0])]
