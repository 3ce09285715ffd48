"""How often parts fail, and in which ways."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from hopwire.circuits.parts import TABLES, Parts
from hopwire.errors import InputError, at
from hopwire.faults.fault import Fault
from hopwire.faults.kinds import kind_named
from hopwire.faults.populations import table_of
from hopwire.settings import Number, Portion, SettingError, Settings

FIT = 1e-9
"""Failures an hour."""


def _whole(modes: dict[str, float]) -> dict[str, float]:
    if abs(sum(modes.values()) - 1) > 0.015:
        raise InputError(f"the shares add up to {sum(modes.values()):.0%}; make them 100%")
    return modes


class Rate(Settings):
    """A part's failures in 10⁹ hours, and the share of each mode, such as ``"drift=50%"``."""

    fit: Annotated[Number, Field(ge=0, le=1e12)] | None = None
    modes: Annotated[dict[str, Portion], AfterValidator(_whole)] | None = None


ILLUSTRATIVE = {
    "resistors": Rate(fit=0.5, modes={"open": 0.6, "short": 0.05, "drift": 0.35}),
    "capacitors": Rate(fit=1, modes={"short": 0.5, "open": 0.2, "drift": 0.3}),
    "switches": Rate(fit=5, modes={"open": 0.5, "short": 0.5}),
    "amplifiers": Rate(
        fit=10,
        modes={
            "stuck-high": 0.3,
            "stuck-low": 0.3,
            "offset": 0.25,
            "rail-high": 0.05,
            "rail-low": 0.05,
            "bridge": 0.05,
        },
    ),
    "sources": Rate(fit=5, modes={"lost": 1}),
    "inputs": Rate(fit=0, modes={"lost": 1}),
    "supplies": Rate(fit=50, modes={"lost": 0.7, "drift": 0.3}),
    "references": Rate(fit=20, modes={"lost": 0.5, "drift": 0.5}),
}
"""Plausible in their order of size, and taken from no handbook."""


def parse_mode(text: str, table: type[Parts]) -> tuple[type[Fault], str | None]:
    """The kind and the value of a mode."""
    name, _, value = text.partition("=")
    with at(text):
        kind = kind_named(name.strip())
        if table not in kind.tables:
            raise InputError(f"no {table.noun} can fail so; remove it")
        kind.checked(value or None)
    return kind, value or None


def _checked(rates: dict[str, Rate]) -> dict[str, Rate]:
    for key, rate in rates.items():
        table = table_of(key, TABLES)
        try:
            for mode in rate.modes or ():
                parse_mode(mode, table)
        except InputError as error:
            raise SettingError((key, "modes"), str(error)) from None
    return rates


def _fit_alone(rate: object) -> object:
    return {"fit": rate} if isinstance(rate, int | float | str) else rate


Rates = Annotated[
    Mapping[str, Annotated[Rate, BeforeValidator(_fit_alone)]], AfterValidator(_checked)
]
"""By class of part or by designator. What an entry leaves out comes from the wider class."""
