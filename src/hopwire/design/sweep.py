"""The ``[sweep]`` section: the same design, with other values for some keys."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any

from hopwire.settings import SettingError

MAX_VARIANTS = 1000

Sections = dict[str, Any]
"""The nested tables of a design file, or of a part of one."""

KeyPath = tuple[str, ...]
"""The keys that lead to a value, such as ``("hardware", "supply")``."""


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
    """Return the table that a single `value` at `path` is short for."""
    match path:
        case "campaign", "tolerance":
            return {"resistors": value}
        case "campaign", "rates", _:
            return {"fit": value}
    return {}


def _swept_keys(table: Sections, prefix: KeyPath) -> Iterator[tuple[KeyPath, list[Any]]]:
    """Yield the path of each swept key with its values. Keys may be dotted, or nested in tables."""
    for key, values in table.items():
        path = (*prefix, *key.split("."))
        if path[0] == "sweep":
            raise SettingError(("sweep", *path), "cannot be swept; name a key of another section")
        if isinstance(values, dict):
            yield from _swept_keys(values, path)
        elif isinstance(values, list) and values and len(set(map(str, values))) == len(values):
            yield path, values
        else:
            raise SettingError(
                ("sweep", *path), 'needs a list of distinct values; write it like ["5V", "12V"]'
            )
