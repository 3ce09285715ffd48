"""The ``[sweep]`` section: the same design, with other values for some keys."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import prod
from typing import Any

import numpy as np

from hopwire.errors import InputError
from hopwire.settings import OHMS, SettingError, Settings, quantity
from hopwire.vendors.part import names_a_part

MAX_VARIANTS = 1000

Sections = dict[str, Any]
"""The nested tables of a design file, or of a part of one."""

KeyPath = tuple[str, ...]
"""The keys that lead to a value, such as ``("hardware", "supply")``."""

_KEY_IN_A_NAME = re.compile(
    r"(?:^|, )((?:problem|energy|hardware|simulation|campaign|corners)(?:\.[^=]+?)?) = "
)
_SI_UNITS = ("V", "A", "s", "F", "Hz", *OHMS)


def variants(sections: Sections) -> Iterator[tuple[str, Sections]]:
    """Yield a name and the sections of a design for each combination of the swept values.

    Raises `SettingError` if the sweep is malformed, or makes more than `MAX_VARIANTS` designs.
    """
    swept = dict(_swept_keys(sections.get("sweep", {}), prefix=()))
    if not swept:
        return
    count = prod(map(len, swept.values()))
    if count > MAX_VARIANTS:
        raise SettingError(("sweep",), f"makes {count:,} designs; keep it to {MAX_VARIANTS:,}")
    for values in product(*swept.values()):
        changed = {key: section for key, section in sections.items() if key != "sweep"}
        assignments = []
        for path, value in zip(swept, values, strict=True):
            changed = with_key(changed, path, value)
            assignments.append(f"{'.'.join(path)} = {value}")
        yield ", ".join(assignments), changed


def swept_values(names: Sequence[str]) -> dict[str, Sequence[object]]:
    """Return each swept key with its value in each variant, from the names that `variants` gave.

    A key's values are numbers in SI units if they all read as such, and otherwise they are text.
    Variants that were named in any other way have no keys.
    """
    pieces = [_KEY_IN_A_NAME.split(name) for name in names]
    keys = pieces[0][1::2]
    if any(before or rest[::2] != keys for before, *rest in pieces):
        return {}
    columns = zip(*(each[2::2] for each in pieces), strict=True)
    return {key: _typed(texts) for key, texts in zip(keys, columns, strict=True)}


def _typed(texts: Sequence[str]) -> Sequence[object]:
    if set(texts) <= {"True", "False"}:
        return [text == "True" for text in texts]
    if all(text.isdecimal() for text in texts):
        return [int(text) for text in texts]
    with suppress(InputError):
        return [
            quantity(text, "%") / 100 if "%" in text else quantity(text, *_SI_UNITS)
            for text in texts
        ]
    return texts


def with_key(table: object, path: KeyPath, value: object, above: KeyPath = ()) -> Any:
    """Return a copy of nested tables, with the key at `path` set to `value`.

    A short form on the way, such as ``tolerance = "1%"``, is first expanded to its table. `above`
    is the path of `table` itself.
    """
    if not path:
        return value
    if not isinstance(table, dict):
        table = {} if table is None else _long_form(above, table)
    key = path[0]
    return {**table, key: with_key(table.get(key), path[1:], value, above=(*above, key))}


def _long_form(path: KeyPath, value: object) -> Sections:
    """Return the table that a single `value` at `path` is short for, or the keys of settings."""
    if isinstance(value, Settings):
        return {key: getattr(value, key) for key in value.model_fields_set}
    match path:
        case "hardware", "amplifier" if isinstance(value, str) and names_a_part(value):
            return {"part": value}
        case ("campaign", "tolerance") | ("hardware", "rated_power"):
            return {"resistors": value}
        case "hardware", "rated_voltage":
            return {"capacitors": value}
        case "campaign", "rate_table":
            return {"file": value}
        case "campaign", "rates", _:
            return {"fit": value}
    return {}


def _swept_keys(table: Mapping[str, Any], prefix: KeyPath) -> Iterator[tuple[KeyPath, list[Any]]]:
    """Yield the path of each swept key with its values. Keys may be dotted, or nested in tables."""
    for key, values in table.items():
        path = (*prefix, *key.split("."))
        if path[0] == "sweep":
            raise SettingError(("sweep", *path), "cannot be swept; name a key of another section")
        if isinstance(values, tuple | range | np.ndarray):
            values = values.tolist() if isinstance(values, np.ndarray) else list(values)
        if isinstance(values, dict):
            yield from _swept_keys(values, path)
        elif isinstance(values, list) and values and len(set(map(str, values))) == len(values):
            yield path, values
        else:
            raise SettingError(
                ("sweep", *path), 'needs a list of distinct values; write it like ["5V", "12V"]'
            )
