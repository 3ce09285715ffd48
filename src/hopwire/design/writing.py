"""A design file for a study that was loaded from one, and then changed."""

import os
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from hopwire.campaigns.study import Study
from hopwire.campaigns.sweep import with_key
from hopwire.circuits.hardware import REDUNDANCY_KEYS
from hopwire.circuits.ratings import RATING_KEYS
from hopwire.faults.rates import Rate


def changes(old: Study, new: Study) -> dict[str, Any]:
    """Return the keys that hardening has changed, by their dotted names, with their new values."""
    changed: dict[str, Any] = {}
    if new.tuning != old.tuning:
        changed["energy"] = new.tuning.model_dump(exclude_defaults=True)
    for key in (*REDUNDANCY_KEYS, "spares", *RATING_KEYS.values()):
        table = getattr(new.hardware, key)
        if table != getattr(old.hardware, key):
            changed[f"hardware.{key}"] = table
    if new.campaign.tolerance != old.campaign.tolerance:
        changed["campaign.tolerance"] = {
            name: f"{100 * share:g}%" for name, share in new.campaign.tolerance.items()
        }
    if new.campaign.rates != old.campaign.rates:
        changed["campaign.rates"] = {
            name: _as_written(rate) for name, rate in new.campaign.rates.items()
        }
    return changed


def _as_written(rate: Rate) -> object:
    """Return a rate as a design gives it, which is a lone number if it has only a FIT."""
    keys = rate.model_dump(exclude_none=True)
    return rate.fit if list(keys) == ["fit"] else keys


def rewritten(study: Study, keys: dict[str, Any], folder: Path) -> str:
    """Return the text of the design that `study` was loaded from, with some keys changed.

    Args:
        study: A study from `load`.
        keys: The new values by their dotted names, as `changes` gives them.
        folder: Where the text will be saved. The names of files are made relative to it.
    """
    assert study.origin
    old_folder = study.files[0].parent
    new_names = {name: relative(old_folder / name, folder) for name, _ in study.origin.inputs}
    sections = _with_files_renamed(tomllib.loads(study.origin.text), new_names)
    for key, value in keys.items():
        sections = with_key(sections, tuple(key.split(".")), value)
    if "campaign.rates" in keys:  # They include the table's, whose designators have moved.
        sections["campaign"].pop("rate_table", None)
    return tomli_w.dumps(sections)


def _with_files_renamed(value: Any, new_names: dict[str, str], key: str = "") -> Any:
    """Replace the names of files in the `value` of a `key`, and in any values inside it."""
    if isinstance(value, dict):
        return {name: _with_files_renamed(inner, new_names, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_with_files_renamed(inner, new_names, key) for inner in value]
    if key == "kind":
        file, colon, name = value.rpartition(":")
        return f"{new_names.get(file, file)}:{name}" if colon else value
    return new_names.get(value, value)


def relative(file: Path, folder: Path) -> str:
    """Return the name by which a design in `folder` refers to `file`."""
    return Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
