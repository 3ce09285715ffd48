"""A design file for a study that was loaded from one, and then changed."""

import os
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from hopwire.campaigns.study import Study
from hopwire.design.sweep import with_key


def changes(old: Study, new: Study) -> dict[str, Any]:
    """The keys that hardening sets, where they differ."""
    found: dict[str, Any] = {}
    if new.tuning != old.tuning:
        found["energy"] = new.tuning.model_dump(exclude_defaults=True)
    for key in ("parallel", "in_series", "copies"):
        if (counts := getattr(new.hardware, key)) != getattr(old.hardware, key):
            found[f"hardware.{key}"] = counts
    if new.campaign.tolerance != old.campaign.tolerance:
        found["campaign.tolerance"] = {
            name: f"{100 * share:g}%" for name, share in new.campaign.tolerance.items()
        }
    return found


def rewritten(study: Study, keys: dict[str, Any], folder: Path) -> str:
    """The design of `study` with some keys set, to be saved in `folder`."""
    assert study.origin
    names, home = {name for name, _ in study.origin.inputs}, study.files[0].parent

    def moved(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: moved(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [moved(each, key) for each in value]
        name, colon, rest = (
            value.rpartition(":") if key == "kind" and ":" in str(value) else (value, "", "")
        )
        return relative(home / name, folder) + colon + rest if name in names else value

    sections = moved(tomllib.loads(study.origin.text))
    for key, value in keys.items():
        sections = with_key(sections, tuple(key.split(".")), value)
    return tomli_w.dumps(sections)


def relative(file: Path, folder: Path) -> str:
    """What a design in `folder` calls a file."""
    return Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
