"""The ``[sweep]`` section: the same design, with other values for some keys."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any

from hopwire.settings import SettingError

MAX_VARIANTS = 1000

Table = dict[str, Any]


def variants(sections: Table) -> Iterator[tuple[str, Table]]:
    """A name and the sections for each combination of the swept values."""
    swept = dict(_lists(sections.get("sweep", {}), ()))
    if (count := prod(map(len, swept.values()))) > MAX_VARIANTS:
        raise SettingError(("sweep",), f"makes {count:,} designs; keep it to {MAX_VARIANTS:,}")
    for values in product(*swept.values()) if swept else ():
        changed = {key: section for key, section in sections.items() if key != "sweep"}
        for path, value in zip(swept, values, strict=True):
            changed = with_key(changed, path, value)
        yield ", ".join(f"{'.'.join(p)} = {v}" for p, v in zip(swept, values, strict=True)), changed


def with_key(
    table: object, path: tuple[str, ...], value: object, above: tuple[str, ...] = ()
) -> Any:
    """A copy of nested tables with one key set. A lone value in the way is spelt out."""
    if not path:
        return value
    if not isinstance(table, dict):
        table = {} if table is None else _spelt_out(above, table)
    return {**table, path[0]: with_key(table.get(path[0]), path[1:], value, (*above, path[0]))}


def _spelt_out(path: tuple[str, ...], value: object) -> Table:
    match path:
        case "campaign", "tolerance":
            return {"resistors": value}
        case "campaign", "rates", _:
            return {"fit": value}
    return {}


def _lists(table: Table, prefix: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    for key, values in table.items():
        path = (*prefix, *key.split("."))
        if path[0] == "sweep":
            raise SettingError(("sweep", *path), "cannot be swept; name a key of another section")
        if isinstance(values, dict):
            yield from _lists(values, path)
        elif isinstance(values, list) and len(set(map(str, values))) == len(values) > 0:
            yield path, values
        else:
            raise SettingError(
                ("sweep", *path), 'needs a list of distinct values; write it like ["5V", "12V"]'
            )
