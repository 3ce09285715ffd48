"""The statements of a netlist's files, as ngspice, KiCad and LTspice write them."""

import re
from pathlib import Path, PurePosixPath

from hopwire.errors import InputError, at
from hopwire.formats.text import read_text
from hopwire.vendors.notes import note
from hopwire.vendors.statements import COMMAND, Statement, StatementReader, logical_lines

_LTSPICE_LIBRARY = re.compile(
    r"(?i)standard\.(dio|bjt|mos|jft)|opamp\.sub|universalopamps?\d?\.\w+"
)
"""LTspice includes these by itself. Hopwire knows their usual parts, and names any other."""
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_LOOKS_LIKE_A_PART = re.compile(r"(?i)\s*[bcdersvx]\w*\d\w*\s+\S+\s+\S+\s+\S*[\d{]")
_REMARK = re.compile(r'(?i) (mfg|pn|type)="[^"\n]*"')
"""LTspice names a part's maker and number so, in any script."""
_DECORATION = re.compile("[§ΩΩ]")
"""LTspice puts the first after the letter of a name. The others are ohms, which SPICE ignores."""


def read_statements(path: Path) -> tuple[list[Statement], tuple[Path, ...]]:
    """Return every statement but the title and the end, and the files that they are from.

    Raises:
        InputError: A file is unreadable or is outside the netlist's folder, or would run commands.
    """
    reader = _NetlistReader(path)
    statements = list(reader.statements())
    for statement in statements:
        if statement.flaw:
            raise InputError(f"{statement.place}: {statement.flaw}")
    kept = [statement for statement in statements if statement.keyword not in (".end", ".title")]
    return kept, tuple(reader.files)


class _NetlistReader(StatementReader):
    noun = "netlist"

    def _lines(self, path: Path) -> list[Statement]:
        with at(path):
            text = _REMARK.sub("", _DECORATION.sub("", read_text(path)))
        if path != self._path:
            return logical_lines(path, text)
        lines = logical_lines(path, _without_title(path, text))
        _require_nothing_after_the_end(lines)
        return lines

    def _located(self, name: str, beside: Path) -> Path | None:
        """An absolute path is from the machine that wrote the netlist, so only its end counts."""
        name = name.replace("\\", "/")
        path, parts = beside.parent / name, PurePosixPath(name).parts
        if _ABSOLUTE.match(name):
            ends = (self._path.parent.joinpath(*parts[k:]) for k in range(1, len(parts)))
            path = next((end for end in ends if self._is_own(end)), path)
        if not self._is_own(path) and parts and _LTSPICE_LIBRARY.fullmatch(parts[-1]):
            note(f"{self._path}: LTspice's own {parts[-1]} is not read")
            return None
        return path


def _without_title(path: Path, text: str) -> str:
    """Blank the first line, which SPICE takes for a title whatever it says."""
    first, _, rest = text.partition("\n")
    if first.lstrip().startswith(".") or COMMAND.match(first):
        return text
    if _LOOKS_LIKE_A_PART.match(first):
        raise InputError(
            f"{path}: line 1: SPICE takes the first line for a title, but this looks like a part; "
            "put a comment above it"
        )
    return f"\n{rest}"


def _require_nothing_after_the_end(lines: list[Statement]) -> None:
    has_ended = False
    for statement in lines:
        if statement.flaw:  # that is the worse news, and is reported in its place
            return
        if has_ended and statement.keyword != ".end":
            raise InputError(
                f"{statement.place}: ngspice reads on after .end, and LTspice does not; "
                "move .end to the last line"
            )
        has_ended |= statement.keyword == ".end"
