"""Writing files, so that nothing of the user's is lost.

Every output goes through `Output.open`, which writes a temporary file and then renames it. A full
disk or a crash therefore leaves the earlier file, or none, and never half of one.
"""

import codecs
import csv
import os
import re
import secrets
import shutil
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from hopwire.errors import InputError

RESULTS_FILE = "results.sqlite"
LOCK_FILE = ".lock"

_SQLITE_MAGIC = b"SQLite format 3\0"
_HEAD_BYTES = 4096
"""Every file that Hopwire writes shows its signature within this many bytes."""
_MAX_DESIGN_BYTES = 1_000_000
_FORMULA_STARTS = "=", "+", "-", "@"
"""A spreadsheet evaluates a cell that starts with one of these (OWASP, "CSV injection")."""


@dataclass(frozen=True)
class Output:
    """A file to be written, with what it may replace.

    It never replaces one of `inputs`, a design file or a results file. Beyond that, a file that
    the user named may be replaced, and one whose name Hopwire chose only if Hopwire wrote it.
    """

    path: Path
    suffixes: Sequence[str] = ()
    """The endings that the name may have, if that is limited."""
    inputs: Sequence[Path] = ()
    signature: bytes | None = None
    """For a name that Hopwire chose, a pattern that matches the start of its own such files."""
    must_be_new: bool = False

    @classmethod
    def of(cls, target: "Target") -> "Output":
        """Return `target` as an output. A plain path is one that the user named."""
        return target if isinstance(target, Output) else cls(Path(target))

    def check(self) -> None:
        """Raise `InputError` if the file must not be written. Call this before any long work."""
        path = self.path
        require_usable_path(path)
        if path.is_dir():
            raise InputError(f"{path}: is a folder; name a file")
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            endings = ", ".join(self.suffixes)
            raise InputError(f"{path}: cannot write this kind of file; end it in {endings}")
        reason = self._reason_to_keep()
        if reason:
            raise InputError(f"{path}: {reason}; choose another name, or move it away")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Give a binary file, which takes the output's place when the block ends without error."""
        self.check()
        try:
            if self.path.exists() and not self.path.is_file():  # such as /dev/null, or a pipe
                with self.path.open("wb") as stream:
                    yield stream
            else:
                with _replacement(self.path.resolve()) as file:
                    yield file
        except OSError as error:
            raise OSError(error.errno, error.strerror or str(error), str(self.path)) from None

    def write(self, content: str | bytes) -> None:
        """Write the whole file. Text is encoded as UTF-8."""
        with self.open() as file:
            file.write(content.encode() if isinstance(content, str) else content)

    def _reason_to_keep(self) -> str | None:
        path = self.path
        if any(_same_file(path, source) for source in self.inputs):
            return "this is an input"
        if _leaves_results_by_link(path):
            return "this is a link in a results folder, and is not written through"
        if path.name.lower().startswith(RESULTS_FILE):  # the journal beside it counts too
            return "this name is kept for a campaign's results"
        if path.name == LOCK_FILE:
            return "this name is kept for a campaign's lock"
        if not os.path.lexists(path):
            return None
        if self.must_be_new:
            return "exists already"
        head = _head(path)
        if head.startswith(_SQLITE_MAGIC):
            return "this is a results file"
        if _is_design(path):
            return "this is a design file"
        if self.signature and (path.is_symlink() or not re.match(self.signature, head, re.DOTALL)):
            return "exists already, and Hopwire did not write it"
        if path.exists() and not os.access(path, os.W_OK):
            return "this file is read-only"
        return None


Target = str | PathLike[str] | Output


def check_outputs(outputs: Iterable[Output | None]) -> None:
    """Check each output of a command, and that no two are one file. Any None is passed over."""
    earlier: list[Path] = []
    for output in filter(None, outputs):
        output.check()
        if any(_same_file(output.path, path) for path in earlier):
            raise InputError(f"{output.path}: this is another output too; choose another name")
        earlier.append(output.path)


def write_csv(path: Target, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV in UTF-8, in which no text can be taken for a formula."""
    with Output.of(path).open() as file:
        _write_rows(file, header, rows)


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return what `write_csv` would write."""
    file = BytesIO()
    _write_rows(file, header, rows)
    return file.getvalue().decode()


def _write_rows(file: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    for row in chain([header], rows):
        writer.writerow([_escape_formula(cell) for cell in row])


def _escape_formula(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return cell


def require_usable_path(path: str | PathLike[str]) -> None:
    """Refuse a path that no file can have."""
    if "\0" in os.fspath(path):
        raise InputError(f"{os.fspath(path)!r:.80}: a path cannot hold a NUL; remove it")


@contextmanager
def _replacement(path: Path) -> Iterator[BinaryIO]:
    """Give a temporary file beside `path`, and rename it to `path` once it is safely on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".hopwire-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.is_file() and one.samefile(other)  # hard links count, and devices do not
    return os.path.realpath(one) == os.path.realpath(other)


def _leaves_results_by_link(path: Path) -> bool:
    """Tell whether `path`, or a folder on the way to it, is a link inside a results folder."""
    return any(
        step.is_symlink() and (step.parent / RESULTS_FILE).exists()
        for step in (path, *path.parents)
    )


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _is_design(path: Path) -> bool:
    """Tell a design by its name, or by its content. One with a typing error is a design too."""
    if path.suffix.lower() == ".toml":
        return True
    if not path.is_file() or path.stat().st_size > _MAX_DESIGN_BYTES:
        return False
    try:
        return "problem" in tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError):
        return False
