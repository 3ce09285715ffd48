"""Read a SPICE file, and the files that it includes, as whole statements without comments."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hopwire.errors import InputError, at
from hopwire.formats.text import read_text

_MAX_FILES = 50
"""A vendor's model is one file or a few, so more than this is a mistake."""
_DOS_END_OF_FILE = "\x1a"

_INCLUDE = re.compile(r"(?i)\.(?:inc|include|lib) +(?P<quote>[\"']?)(?P<file>.+)(?P=quote)")
_COMMAND = re.compile(r"(?i)\s*(\.control|\*#\s*[a-z]|\*ng_script)")
"""The ways in which a line makes ngspice run commands. Two of them look like comments."""
_TRAILING_COMMENT = re.compile(r";|//|(?:^|\s)\$")
_UNREADABLE = {
    r"\*?[* ]*(\$CDNENC|LTspice Encrypted|\.prot)": "the model is encrypted; ask for a plain one",
    r"\.endl": "this ends a library section; copy the section you need into a file of its own",
}
"""How a line begins that shows a file to be of no use, and what to tell the user."""


class Statement(NamedTuple):
    """A line with its continuations, and where it is, such as ``amp.lib: line 12``."""

    place: str
    text: str


class StatementReader:
    """Reads a model file. The files that it includes must be in its folder, or below that."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._folder = path.resolve().parent
        self.files: list[Path] = []
        """The files that have been read so far."""

    def statements(self) -> Iterator[Statement]:
        """Yield each statement, with those of an included file where it is first included.

        Raises `InputError` for a file that would run commands, is encrypted, or is out of reach.
        """
        return self._read(self._path)

    def _read(self, path: Path) -> Iterator[Statement]:
        self.files.append(path)
        with at(path):
            lines = _logical_lines(read_text(path))
        for number, line in lines:
            place = f"{path}: line {number}"
            include = _INCLUDE.fullmatch(line)
            if include:
                yield from self._included(include["file"], beside=path, place=place)
            else:
                yield Statement(place, line)

    def _included(self, name: str, beside: Path, place: str) -> Iterator[Statement]:
        path = beside.parent / name
        if not path.resolve().is_relative_to(self._folder) or not path.is_file():
            raise InputError(
                f"{place}: {name!r:.60} is not a file in the model's own folder; copy it there"
            )
        if any(path.samefile(file) for file in self.files):
            return
        if len(self.files) >= _MAX_FILES:
            raise InputError(f"{place}: over {_MAX_FILES} files are included; join them")
        yield from self._read(path)


def _logical_lines(text: str) -> list[tuple[int, str]]:
    """Return each line's number and its text, with its continuations and without comments."""
    lines: list[tuple[int, list[str]]] = []
    for number, raw in enumerate(text.replace(_DOS_END_OF_FILE, "").split("\n"), 1):
        _require_readable(number, raw)
        code = _TRAILING_COMMENT.split(re.sub("[µμ]", "u", raw))[0]
        line = " ".join(code.split())
        if line.startswith("+") and lines:
            _, pieces = lines[-1]
            pieces.append(line[1:].strip())
        elif line and not line.startswith("*"):
            lines.append((number, [line]))
    return [(number, " ".join(pieces)) for number, pieces in lines]


def _require_readable(number: int, raw: str) -> None:
    if _COMMAND.match(raw):
        raise InputError(
            f"line {number}: {raw.strip()!r:.40} would run commands; "
            "remove them, or use another model"
        )
    for pattern, message in _UNREADABLE.items():
        if re.match(pattern, raw.strip(), re.IGNORECASE):
            raise InputError(f"line {number}: {message}")
