"""From a design file, or a design that is stored with results, to a `Study`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hopwire.campaigns.replay import other_circuit
from hopwire.campaigns.store import Store
from hopwire.campaigns.study import Origin, Study
from hopwire.campaigns.sweep import variants
from hopwire.design.schema import DesignFile
from hopwire.design.user_code import FileLocator, UntrustedCode
from hopwire.errors import InputError, at
from hopwire.formats import toml
from hopwire.formats.folder import problem_files
from hopwire.formats.text import read_text
from hopwire.vendors.notes import without_notes

_SYNTAX = (
    'a design file is TOML, with text and units in straight quotes, as in tolerance = "1%" '
    "(`hopwire init` writes one for a problem file)"
)


def load(path: str | PathLike[str]) -> Study:
    """Read a design file, and the files that it names.

    A design that names a Python class runs that file's code, so load only designs that you trust.

    Args:
        path: The TOML file. The names of other files in it are relative to its folder.

    Returns:
        The study that the design describes, with a variant for each point of its sweep.

    Raises:
        InputError: The design or one of its files is not usable. The message names the place.
    """
    path = Path(path)
    named_files: dict[str, Path] = {}
    named_folders: dict[str, list[Path]] = {}

    def find(name: str) -> Path:
        return named_files.setdefault(name, path.parent / name)

    def files_in(name: str) -> list[Path]:
        if name not in named_folders:
            named_folders[name] = problem_files(path.parent / name)
        return named_folders[name]

    with at(path):
        text = read_text(path)
        study = _parse_study(text, FileLocator(find, files_in, trusted=True))
    return replace(study, origin=_origin(path, text, named_files, named_folders, study))


def _origin(
    path: Path,
    text: str,
    named_files: dict[str, Path],
    named_folders: dict[str, list[Path]],
    study: Study,
) -> Origin:
    """Collect the design and every file that it needs, to be stored with its results.

    A named file may have companions: the includes of a SPICE model, or an ONNX model's weights.
    """
    file_sets = [
        files for design in (study, *study.variants.values()) for files in design.file_sets
    ]
    inputs: dict[tuple[str, str], bytes] = {}
    paths = [path, *named_files.values()]
    for name, main in named_files.items():
        inputs[name, main.name] = main.read_bytes()
        folder = main.parent.resolve()
        companions = [file for files in file_sets if main in files for file in files]
        for file in map(Path.resolve, companions):
            if file.is_relative_to(folder):
                inputs[name, file.relative_to(folder).as_posix()] = file.read_bytes()
        paths += companions
    for name, files in named_folders.items():
        inputs.update({(name, file.name): file.read_bytes() for file in files})
        paths += files
    return Origin(path.name, text, inputs, tuple(paths))


@contextmanager
def restored(store: Store, *, run_code: bool = False) -> Iterator[Study]:
    """Rebuild the study of a stored campaign, from the design and the files stored with it.

    The files are in a temporary folder for as long as the context lasts.

    Args:
        store: The campaign's results.
        run_code: Whether a stored problem class may be run.

    Raises:
        InputError: There is no stored design, it cannot be loaded, or its code may not be run.
    """
    origin = store.origin
    if origin is None:
        raise InputError("the campaign has no design file; use hw.replay(study, trial) in Python")
    with TemporaryDirectory(prefix="hopwire-") as temporary:
        root = Path(temporary).resolve()
        folders = _unpack(origin, root)

        def find(name: str) -> Path:
            return folders.get(name, root) / Path(name).name

        def files_in(name: str) -> list[Path]:
            return problem_files(folders.get(name, root))

        try:
            with without_notes():
                study = _parse_study(origin.text, FileLocator(find, files_in, trusted=run_code))
        except UntrustedCode:
            raise InputError(
                "the campaign holds Python code; if you trust it, add --run-code"
            ) from None
        except InputError as error:
            cause = str(error)
            for folder in folders.values():
                cause = cause.replace(f"{folder}/", "")
            raise other_circuit(store, f"it refuses {origin.name}: {cause}") from None
        yield replace(study, origin=origin)


def _unpack(origin: Origin, root: Path) -> dict[str, Path]:
    """Write the stored inputs under `root`, and return the folder of each by its design name."""
    folders = {name: root / str(number) for number, (name, _) in enumerate(origin.inputs)}
    for (name, relative), content in origin.inputs.items():
        file = folders[name] / relative
        is_sound = isinstance(content, bytes) and "\0" not in relative
        if not is_sound or not file.resolve().is_relative_to(folders[name]):
            raise InputError(f"its stored file {relative!r:.60} is damaged; run the campaign again")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return folders


def _parse_study(text: str, locate: FileLocator) -> Study:
    def checked(sections: dict[str, Any]) -> Study:
        study = DesignFile(**sections).study(locate)
        study.circuit()  # Build it now, so that any error is reported against the file.
        return study

    sections = toml.parse(text, _SYNTAX)
    study = checked(sections)
    swept = {}
    for name, changed in variants(sections):
        with at(f"sweep, at {name}"):
            swept[name] = checked(changed)
    return replace(study, variants=swept)
