"""The base of every group of settings, and values written as engineers write them.

The same classes serve the Python API and the sections of a design file, so both get the same
checks and the same messages.
"""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from math import isfinite
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError
from quantiphy import QuantiPhyError, Quantity

from hopwire.draws import MAX_SEED
from hopwire.errors import InputError, suggest


class SettingError(InputError):
    """A bad setting, with the path of keys that leads to it."""

    def __init__(self, path: tuple[str | int, ...], reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        if not self.path:
            return self.reason
        place = "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in self.path)
        return f"{place.lstrip('.')}: {self.reason}"


class Settings(BaseModel):
    """Immutable, checked settings. An unknown key is an error that suggests the nearest."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as failure:
            raise _explain(failure, list(type(self).model_fields)) from None


def _explain(failure: ValidationError, keys: Sequence[str] = ()) -> SettingError:
    """Turn pydantic's complaint into one line with a remedy. `keys` are the valid keys."""
    # A misspelt key also makes the right one go missing, and the spelling is the cause.
    error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    path = error["loc"]
    value = error["input"]
    context = error.get("ctx", {})
    match error["type"], context.get("error"):
        case _, SettingError() as inner:
            return SettingError(path + inner.path, inner.reason)
        case _, ValueError() as cause:
            reason = str(cause)
        case "extra_forbidden", _:
            reason = f"unknown key; {suggest(str(path[-1]), keys)}"
        case "missing", _:
            reason = "this key is required; add it"
        case "literal_error", _:
            choices = re.findall("'(.*?)'", context["expected"])
            reason = f"unknown value {value!r:.60}; {suggest(str(value), choices)}"
        case "tuple_type", _:
            reason = f"{value!r:.60} is not a list; put it in [ ]"
        case "model_type", _:
            reason = f"{value!r:.60} is not a table; write {{ key = value }}"
        case _:
            reason = f"{value!r:.60} is not allowed; {error['msg'].replace('Input', 'it', 1)}"
    return SettingError(path, reason)


def checked(kind: Any, value: object) -> float:
    """Read one `value` as a type such as `Volts` or `Share`, or raise `SettingError`."""
    try:
        return float(_adapter(kind).validate_python(value))
    except ValidationError as failure:
        raise _explain(failure) from None


_adapter = cache(TypeAdapter)


class _Engineering(Quantity):
    """A quantity with only the prefixes that electronics uses, and no names or comments."""


_Engineering.set_prefs(input_sf="TGMKkmuµμnpf", assign_rec=r"\A(?P<val>.*)\Z")


def quantity(text: str, *units: str) -> float:
    """Read a value such as ``4.7k``, ``4k7``, ``2.2meg`` or ``10 nF``.

    ``M`` is mega and ``m`` is milli, unlike in SPICE.

    Args:
        text: The value, with an optional prefix and unit.
        *units: The units that it may have. The first is used in messages.

    Returns:
        The value in the unit without a prefix.

    Raises:
        InputError: The text is no finite value in one of these units, or holds a comma.
    """
    if "," in text:
        raise InputError(f"the comma in {text!r:.60} is ambiguous; use a decimal point or drop it")
    plain = re.sub("(?i)meg", "M", text.strip().removeprefix("±"))
    # In the notation of IEC 60062, the prefix or the unit stands for the decimal point.
    plain = re.sub(r"^(\d+)([pnuµμmkKMGRV])(\d+)", r"\1.\3\2", plain)
    with suppress(QuantiPhyError):
        parsed = _Engineering(plain)
        if parsed.units.lower() in ("", *map(str.lower, units)) and isfinite(parsed):
            return float(parsed)
    raise InputError(f'cannot read {text!r:.60}; write it like "4.7{units[0]}"')


def engineering(value: float, unit: str, digits: int = 3) -> str:
    """Write a value with an SI prefix and this many significant `digits`, such as ``4.7 kΩ``."""
    return str(Quantity(value, unit).render(prec=digits - 1)).replace(" u", " µ")


def measured_in(*units: str) -> BeforeValidator:
    """Return a validator that lets a float field take text in these units, such as ``"10 nF"``."""
    return BeforeValidator(partial(_value, units=units))


def _value(value: object, units: tuple[str, ...]) -> object:
    """Read text as a quantity, and leave any other value for pydantic to check."""
    if isinstance(value, bool):
        raise InputError(f"{str(value).lower()} is not a value; give a number")
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise InputError("this number is too large; correct it")
    return quantity(value, *units) if isinstance(value, str) else value


def _share(value: object) -> object:
    """Read a percentage or a fraction. A bare number from 1 up is probably a missing % sign."""
    if isinstance(value, str) and value.rstrip().endswith("%"):
        return quantity(value, "%") / 100
    number = _value(value, ("%",))
    if isinstance(number, int | float) and abs(number) >= 1:
        raise InputError(f'{value!r} would be {number:.0%}; write "{number:g}%" for per cent')
    return number


def _portion(value: object) -> object:
    """Read a percentage or a fraction, which may be 1."""
    if isinstance(value, str) and "%" in value:
        return quantity(value, "%") / 100
    return _value(value, ("%",))


_HOURS_PER_YEAR = 8766
"""A year of 365.25 days."""

_HOURS_BY_INITIAL = {"h": 1, "d": 24, "y": _HOURS_PER_YEAR}


def _hours(value: object) -> float:
    """Read a time such as ``"10y"`` as hours. A bare number is refused."""
    match = re.fullmatch(r"(.+?) *(h|hrs?|hours?|d|days?|y|yrs?|years?)", str(value).strip())
    if not match:
        raise InputError(
            f'{value!r:.60} has no unit of time; write it like "5000h", "90d" or "10y"'
        )
    number, unit = match.groups()
    return quantity(number, "") * _HOURS_BY_INITIAL[unit[0]]


def duration(hours: float) -> str:
    """Write a time in hours or in years, such as ``10 years``."""
    if hours >= _HOURS_PER_YEAR:
        number, unit = f"{hours / _HOURS_PER_YEAR:.4g}", "year"
    else:
        number, unit = f"{hours:.4g}", "hour"
    return f"1 {unit}" if number == "1" else f"{number} {unit}s"


OHMS = ("Ω", "ohm", "ohms", "R")
"""The ways to write the unit of resistance."""

Number = Annotated[float, measured_in("")]
"""A number, which may be text with a prefix, such as ``"4.7k"``."""

Volts = Annotated[float, measured_in("V")]
"""A voltage of either sign."""

Amps = Annotated[float, measured_in("A")]
"""A current of either sign."""

Ohms = Annotated[float, measured_in(*OHMS), Field(gt=0)]
"""A positive resistance."""

Seconds = Annotated[float, measured_in("s"), Field(gt=0)]
"""A positive time."""

Change = Annotated[float, BeforeValidator(_share), Field(gt=-1, lt=1)]
"""A relative change of less than 100% either way, such as ``"-5%"`` or -0.05."""

Growth = Annotated[float, BeforeValidator(_share), Field(gt=-1, le=1e4)]
"""A relative change that may be far above 100%, if it is written in per cent."""

Share = Annotated[float, BeforeValidator(_share), Field(ge=0, lt=1)]
"""A fraction below 100%, such as a tolerance. A bare 1 is refused, as it may mean 1%."""

Portion = Annotated[float, BeforeValidator(_portion), Field(ge=0, le=1)]
"""A fraction up to and including 100%, which may be written as 1."""

Hours = Annotated[float, BeforeValidator(_hours), Field(gt=0, le=1e9)]
"""A time in service, which must have a unit: hours, days or years."""

Count = Annotated[int, Field(strict=True, ge=0)]
"""A whole number from 0."""

Positive = Annotated[int, Field(strict=True, ge=1)]
"""A whole number from 1."""

Seed = Annotated[int, Field(strict=True, ge=0, le=MAX_SEED)]
"""A seed for `Draws`."""
