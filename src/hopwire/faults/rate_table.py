"""Failure rates from the user's table."""

from os import PathLike
from typing import Literal

from hopwire.circuits.circuit import Circuit
from hopwire.circuits.places import locate
from hopwire.circuits.populations import POPULATIONS, tables_of
from hopwire.errors import InputError, at
from hopwire.faults.rates import Rate, parse_mode
from hopwire.formats import rates as rate_format
from hopwire.formats.options import TableOptions
from hopwire.formats.text import read_problem


def read_rates(
    path: str | PathLike[str],
    circuit: Circuit | None = None,
    *,
    decimal: Literal[".", ","] | None = None,
) -> dict[str, Rate]:
    """Read failure rates and their sources from a CSV file or a workbook.

    The columns are ``part``, ``FIT``, ``source`` and, if you like, ``modes``. A part is a class,
    a designator, or several such as ``R1-R12 R20``, each of which gets the line's rate.

    Args:
        path: The table.
        circuit: If it is given, every designator must be on it.
        decimal: The decimal mark, if the file leaves that open.

    Returns:
        The rates by class of part or by designator, as `Campaign` takes them for `rates`.

    Raises:
        InputError: The table is not usable. The message names the line.
    """
    rates: dict[str, Rate] = {}
    first_lines: dict[str, int] = {}
    with at(path):
        for line in _lines(read_problem(path), decimal):
            with at(f"line {line.line}"):
                rate = Rate(fit=line.fit, modes=line.modes, source=line.source)
                for name in line.parts:
                    key = name.lower() if name.lower() in POPULATIONS else name
                    if key.lower() in first_lines:
                        raise InputError(
                            f"{key:.40} has a rate in line {first_lines[key.lower()]} already; "
                            "keep one of them"
                        )
                    _require_possible(key, rate, circuit)
                    rates[key], first_lines[key.lower()] = rate, line.line
    return rates


def _lines(text: str, decimal: Literal[".", ","] | None) -> list[rate_format.RateLine]:
    """Parse the table. The readers' remedies name the section that a problem's file has."""
    try:
        return rate_format.parse(text, TableOptions(decimal=decimal))
    except InputError as error:
        raise InputError(str(error).replace("in [problem]", "in rate_table")) from None


def _require_possible(key: str, rate: Rate, circuit: Circuit | None) -> None:
    tables = tables_of(key, circuit=circuit)
    with at(key):
        if circuit and key not in POPULATIONS:
            locate(circuit, key, tables)
        for mode in rate.modes or ():
            parse_mode(mode, tables)
