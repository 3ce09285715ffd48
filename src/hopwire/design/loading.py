"""From a design file to a `Study`."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hopwire.campaigns.study import Origin, Study
from hopwire.design.schema import DesignFile
from hopwire.design.sweep import variants
from hopwire.errors import InputError, at
from hopwire.problems.formats.text import read_text


def load(path: str | PathLike[str]) -> Study:
    """Read a design file and the files that it names, which are relative to it."""
    path, named = Path(path), dict[str, Path]()
    with at(path):
        text = read_text(path)
        study = _study(text, lambda name: named.setdefault(name, path.parent / name))
    models = [file for each in (study, *study.variants.values()) for file in each.library.files]
    inputs = {}
    for name, main in named.items():
        folder = main.parent.resolve()
        inputs[name, main.name] = main.read_bytes()
        for file in map(Path.resolve, models if main in models else ()):
            if file.is_relative_to(folder):
                inputs[name, file.relative_to(folder).as_posix()] = file.read_bytes()
    return replace(study, origin=Origin(path.name, text, inputs, (path, *named.values(), *models)))


@contextmanager
def restored(origin: Origin | None, *, run_code: bool = False) -> Iterator[Study]:
    """The study of a stored design, from its stored inputs."""
    if origin is None:
        raise InputError("the campaign has no design file; use hw.replay(study, trial) in Python")
    if not run_code and any(name.endswith(".py") for name, _ in origin.inputs):
        raise InputError("the campaign holds Python code; if you trust it, add --run-code")
    with TemporaryDirectory(prefix="hopwire-") as temporary, at(origin.name):
        folders = {
            name: Path(temporary, str(k)).resolve() for k, (name, _) in enumerate(origin.inputs)
        }
        for (name, relative), content in origin.inputs.items():
            if not (file := (folders[name] / relative).resolve()).is_relative_to(folders[name]):
                raise InputError(
                    f"its stored file {relative!r:.60} is damaged; run the campaign again"
                )
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        yield _study(origin.text, lambda name: folders.get(name, Path(temporary)) / Path(name).name)


def _study(text: str, locate: Callable[[str], Path]) -> Study:
    try:
        sections = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{error}; a design file is TOML, with text and units in straight quotes, as in "
            'tolerance = "1%" (`hopwire init` writes one for a problem file)'
        ) from None

    def checked(sections: dict[str, Any]) -> Study:
        study = DesignFile(**sections).study(locate)
        study.circuit()  # so that whatever is wrong with it is reported against the file
        return study

    study, swept = checked(sections), {}
    for name, changed in variants(sections):
        with at(f"sweep, at {name}"):
            swept[name] = checked(changed)
    return replace(study, variants=swept)
