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
COMMAND = re.compile(r"(?i)\s*(\.control|\*#\s*[a-z]|\*ng_script)")
"""The ways in which a line makes ngspice run commands. Two of them look like comments."""
_TRAILING_COMMENT = re.compile(r";|//|(?:^|\s)\$")
_PSPICE_NODE = re.compile(r"(?i)\$(?=N_\d)")
"""PSpice names nodes like ``$N_0001``, which ngspice would take for the start of a comment."""
_KEYWORD = re.compile(r"\.ends\b|\(?[^ (]*")
"""A statement's first word. Some libraries run a comment straight on from ``.ends``."""
_UNREADABLE = {
    r"\*?[* ]*(\$CDNENC|LTspice Encrypted|\.prot)": "the model is encrypted; ask for a plain one",
    r"\.endl": "this ends a library section; copy the section you need into a file of its own",
}
"""How a line begins that shows a model to be of no use, and what to tell the user."""


class Statement(NamedTuple):
    """A line with its continuations, and where it is, such as ``amp.lib: line 12``."""

    place: str
    text: str
    flaw: str = ""
    """Why a subcircuit with this line cannot be used, and the remedy, if the reader can tell."""

    @property
    def keyword(self) -> str:
        """Its first word, in lower case."""
        first_word: str = _KEYWORD.findall(self.text.partition(" ")[0].lower())[0]
        return first_word

    @property
    def is_call(self) -> bool:
        """Whether it is an instance of a subcircuit."""
        return self.text[0] in "xX"


class StatementReader:
    """Reads a model file. The files that it includes must be in its folder, or below that."""

    noun = "model"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._folder = path.resolve().parent
        self.files: list[Path] = []
        """The files that have been read so far."""

    def statements(self) -> Iterator[Statement]:
        """Yield each statement, with those of an included file where it is first included.

        A line that would run commands, is encrypted or includes a file that cannot be read is
        yielded with its `flaw`. Raises `InputError` if the model file itself cannot be read.
        """
        return self._expanded(self._read(self._path), beside=self._path)

    def _read(self, path: Path) -> list[Statement]:
        lines = self._lines(path)
        self.files.append(path)
        return lines

    def _lines(self, path: Path) -> list[Statement]:
        with at(path):
            return logical_lines(path, read_text(path))

    def _expanded(self, lines: list[Statement], beside: Path) -> Iterator[Statement]:
        for statement in lines:
            include = _INCLUDE.fullmatch(statement.text)
            if not include:
                yield statement
                continue
            try:
                path = self._located(include["file"], beside)
                included = self._included(path, include["file"]) if path else []
            except InputError as error:
                yield statement._replace(flaw=str(error))
            else:
                yield from self._expanded(included, beside=path or beside)

    def _located(self, name: str, beside: Path) -> Path | None:
        """Return the file that an include means, or None if it is to be passed over."""
        return beside.parent / name

    def _is_own(self, path: Path) -> bool:
        try:
            return path.resolve().is_relative_to(self._folder) and path.is_file()
        except (OSError, RuntimeError):  # the name is too long, or its links go round in a loop
            return False

    def _included(self, path: Path, name: str) -> list[Statement]:
        if not self._is_own(path):
            raise InputError(
                f"{name!r:.60} is not a file in the {self.noun}'s own folder; copy it there"
            )
        if any(path.samefile(file) for file in self.files):
            return []
        if len(self.files) >= _MAX_FILES:
            raise InputError(f"over {_MAX_FILES} files are included; join them")
        return self._read(path)


def logical_lines(path: Path, text: str) -> list[Statement]:
    """Return the lines of a file, each with its continuations and without comments."""
    lines: list[tuple[int, list[str], str]] = []
    pieces: list[str] = []
    for number, raw in enumerate(text.replace(_DOS_END_OF_FILE, "").split("\n"), 1):
        code = _PSPICE_NODE.sub("pspice_", re.sub("[µμ]", "u", raw))
        line = " ".join(_TRAILING_COMMENT.split(code)[0].split())
        if flaw := _flaw(raw):
            lines.append((number, raw.split(), flaw))
        elif line.startswith("+") and pieces:
            pieces.append(line[1:].strip())
        elif line and not line.startswith("*"):
            pieces = [line]
            lines.append((number, pieces, ""))
    return [
        Statement(f"{path}: line {number}", " ".join(words), flaw) for number, words, flaw in lines
    ]


def _flaw(raw: str) -> str:
    if COMMAND.match(raw):
        return f"{raw.strip()!r:.40} would run commands; remove them, or use another file"
    for pattern, message in _UNREADABLE.items():
        if re.match(pattern, raw.strip(), re.IGNORECASE):
            return message
    return ""
