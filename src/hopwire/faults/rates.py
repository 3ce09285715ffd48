"""How often parts fail, and in which ways."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.packages import Packages
from hopwire.circuits.places import PART_TABLES, locate, tables_of_designator
from hopwire.circuits.populations import tables_of
from hopwire.devices.diode import Diodes
from hopwire.devices.parts import Parts
from hopwire.devices.source import Sources
from hopwire.errors import InputError, at
from hopwire.faults.fault import Fault
from hopwire.faults.kinds import kind_named
from hopwire.settings import Number, Portion, SettingError, Settings

FIT = 1e-9
"""The unit of failure rates, in failures an hour."""

_ROUNDING_OF_SHARES = 0.015
"""Handbooks give shares in whole percents, so theirs may add up to 99% or 101%."""

_Source = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]


def _adding_up_to_one(modes: dict[str, float]) -> dict[str, float]:
    total = sum(modes.values())
    if abs(total - 1) > _ROUNDING_OF_SHARES:
        raise InputError(f"the shares add up to {total:.0%}; make them 100%")
    return modes


class Rate(Settings):
    """How a part or a class of parts fails. What is left out comes from the wider class.

    Example:
        >>> rate = hw.Rate(fit=2, modes={"open": "70%", "drift=50%": "30%"})
    """

    fit: Annotated[Number, Field(ge=0, le=1e12)] | None = None
    """Failures of one part in 10⁹ hours."""
    modes: Annotated[dict[str, Portion], AfterValidator(_adding_up_to_one)] | None = None
    """The share of each kind of fault, which may have a value after ``=``."""
    source: _Source | None = None
    """Where `fit` comes from, such as a maker's report. It is shown beside the rate."""

    def over(self, wider: "Rate") -> "Rate":
        """Return this rate, with what it leaves out from `wider`. A source goes with its FIT."""
        rated = wider if self.fit is None else self
        return rated.model_copy(update={"modes": self.modes or wider.modes})

    @model_validator(mode="after")
    def _source_has_a_rate(self) -> Self:
        if self.source and self.fit is None:
            raise SettingError(("source",), "says where fit comes from; give fit, or remove it")
        return self


_ILLUSTRATIVE = {
    **{
        table.plural: Rate(fit=table.failure_rate.fit, modes=dict(table.failure_rate.modes))
        for table in PART_TABLES
    },
    "inputs": Rate(fit=0, modes={"lost": 1}),
    "supplies": Rate(fit=50, modes={"lost": 0.7, "drift": 0.3}),
    "references": Rate(fit=20, modes={"lost": 0.5, "drift": 0.5}),
    "oring": Rate(fit=2 * Diodes.failure_rate.fit, modes={"lost": 1}),
    "fuses": Rate(fit=1, modes={"lost": 1}),
}
"""The default rates. They are plausible in their order of size, and are taken from no handbook."""
_OF_REAL_BOARDS = {
    "reset": Rate(fit=Sources.failure_rate.fit, modes={"lost": 0.5, "stuck-on": 0.5}),
}
"""These are not for ideal circuits, whose stored trials depend on their mix of faults."""


def illustrative_rates(circuit: Circuit) -> Mapping[str, Rate]:
    """Return the rates that hold where a design gives none, by class of part."""
    return _ILLUSTRATIVE | _OF_REAL_BOARDS if circuit.opamp else _ILLUSTRATIVE


def with_packages_divided(circuit: Circuit, rates: Mapping[str, Rate]) -> dict[str, Rate]:
    """Return the rates with that of each named package divided between it and its units.

    A rate for ``U3`` is that of the whole chip, as in a datasheet. One for ``U3A`` still wins.
    """
    divided: dict[str, Rate] = {}
    others = {}
    for key, rate in rates.items():
        with at(key):
            tables = tables_of_designator(key, circuit)
            site = locate(circuit, key, tables) if Packages in tables else None
            if site and site.table is Packages:
                divided.update(_divided(circuit, site.row, rate))
            else:
                others[key] = rate
    for key, rate in others.items():
        divided[key] = rate.over(divided.pop(key, Rate()))
    return divided


def _divided(circuit: Circuit, package: int, rate: Rate) -> dict[str, Rate]:
    """Divide a chip's rate by the shares of its modes, or else as the illustrative rates do."""
    packages = circuit.packages
    table, rows = packages.unit_table(package), packages.unit_rows(package, circuit.netlist)
    members: dict[type[Parts], list[int]] = {Packages: [package], table: rows.tolist()}
    modes = {kind: _modes_of(kind, rate.modes or {}, list(members)) for kind in members}
    weights = {
        kind: sum(modes[kind].values()) if rate.modes else kind.failure_rate.fit * len(rows)
        for kind, rows in members.items()
    }
    divided = {}
    for kind, own_rows in members.items():
        share = weights[kind] / sum(weights.values()) / len(own_rows)
        fit = None if rate.fit is None else share * rate.fit
        own = rate.model_copy(update={"fit": fit if share else 0.0, "modes": modes[kind] or None})
        divided.update({circuit.table(kind).designator(row): own for row in own_rows})
    return divided


def _modes_of(
    table: type[Parts], modes: Mapping[str, float], tables: Sequence[type[Parts]]
) -> dict[str, float]:
    """Return the modes that one table can have, of some that are meant for any of `tables`."""
    return {
        mode: share for mode, share in modes.items() if table in parse_mode(mode, tables)[0].tables
    }


def parse_mode(text: str, tables: Sequence[type[Parts]]) -> tuple[type[Fault], str | None]:
    """Return the kind and the value of a mode such as ``drift=50%``, if a table has it."""
    name, _, value = text.partition("=")
    with at(text):
        kind = kind_named(name.strip())
        if not set(tables) & set(kind.tables):
            raise InputError(f"no {tables[0].noun} can fail so; remove it")
        kind.checked(value or None)
    return kind, value or None


def _with_possible_modes(rates: dict[str, Rate]) -> dict[str, Rate]:
    for key, rate in rates.items():
        tables = tables_of(key)
        try:
            for mode in rate.modes or ():
                parse_mode(mode, tables)
        except InputError as error:
            raise SettingError((key, "modes"), str(error)) from None
    return rates


def _number_as_fit(rate: object) -> object:
    return {"fit": rate} if isinstance(rate, int | float | str) else rate


Rates = Annotated[
    Mapping[str, Annotated[Rate, BeforeValidator(_number_as_fit)]],
    AfterValidator(_with_possible_modes),
]
"""Rates by class of part or by designator."""
