"""From a model file to text that can only describe a circuit.

A SPICE file can run shell commands, read other files and change the solver's options. So a model is
never included. It is read here, and only statements on an allow-list are written out again.
"""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hopwire.errors import InputError, at
from hopwire.formats.text import read_text
from hopwire.netlists.spice import comment_line

_MAX_FILES = 50
_MAX_NOTICE_LINES = 80

_DEVICES = "bcdefghijklmqrstvwxz"
"""First letters of the built-in devices. Others load code or read files."""

_MODEL_TYPES = {
    *("r", "res", "c", "cap", "l", "ind", "d"),
    *("npn", "pnp", "lpnp", "njf", "pjf", "nmf", "pmf", "nhfet", "phfet"),
    *("nmos", "pmos", "nsoi", "psoi", "vdmos", "vdmosn", "vdmosp"),
    *("sw", "csw", "vswitch", "iswitch", "ltra", "urc"),
}
"""The plain `.model` types of ngspice and PSpice, whose parameters are only numbers.

Numerical devices (``numd``, ``nbjt``, ``numos``) and code models can name files to read or write.
"""
_NAME = r"""[^\s=(),{}'"]+"""
"""A name without any character at which ngspice might split it, and so find another type."""
_MODEL_CARD = re.compile(rf"(?i)\.model {_NAME} (?:ako: ?{_NAME} )?(?P<type>\w+)([ (,]|$)")

_DEFINITIONS = {".subckt", ".ends", ".model", ".param", ".func"}
_ANALYSES = {
    *(".option", ".options", ".opt", ".temp", ".ic", ".nodeset", ".title", ".end", ".backanno"),
    *(".op", ".dc", ".ac", ".tran", ".noise", ".tf", ".four", ".step"),
    *(".print", ".plot", ".probe", ".save", ".meas", ".measure", ".width"),
}
_UNSAFE = re.compile(r"(?i)[`\\]|[^ -~]|\bfile\s*=")
_UNREADABLE = {
    r"\*?[* ]*(\$CDNENC|LTspice Encrypted|\.prot)": "the model is encrypted; ask for a plain one",
    r"\.endl": "this ends a library section; copy the section you need into a file of its own",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Definition:
    """A subcircuit at the top of a file: its name there, its name in the vetted text, its pins."""

    label: str
    name: str
    pins: tuple[str, ...]
    is_helper: bool


@dataclass(frozen=True)
class Vetted:
    """Safe text, what it defines, and the files that it came from."""

    text: str
    definitions: tuple[Definition, ...]
    shared_names: frozenset[str]
    """Of the models, parameters and functions that stand outside any subcircuit."""
    files: tuple[Path, ...]


def vet(path: Path, prefix: str) -> Vetted:
    """Read a model file. Its subcircuits get `prefix`, so that none can replace one of ours."""
    files: list[Path] = []
    statements: list[str] = []
    tops: list[list[str]] = []
    shared: set[str] = set()
    depth = 0
    for place, statement in _statements(path, path.resolve().parent, files):
        word, *rest = statement.replace("(", " (").split()
        word = word.lower()
        if word in _ANALYSES or not (depth or word.startswith(".")):
            if word != ".end":
                log.warning("%s: %.40r is left out, as no part of a model", place, statement)
            continue
        with at(place):
            _require_safe(word, statement)
            if word == ".subckt" and not depth:
                tops.append(_before_parameters(statement)[1:] or [""])
            elif not depth and word != ".ends" and rest:
                shared |= {name.lower() for name in re.findall(r"^\S+ +([^\s=(]+)", statement)}
            depth += (word == ".subckt") - (word == ".ends")
            if depth < 0:
                raise InputError("this .ends closes nothing; remove it")
        statements.append(".ends" if word == ".ends" else statement)
    if depth or not tops:
        wrong = "a .subckt has no .ends" if depth else "there is no .subckt"
        raise InputError(f"{path}: {wrong}; use the whole of the vendor's SPICE model")

    names = {
        top[0].lower(): f"{prefix}{k}_{re.sub(r'[^A-Za-z0-9]', '_', top[0])[:40]}"
        for k, top in enumerate(tops, 1)
    }
    called = {_before_parameters(s)[-1].lower() for s in statements if s[0] in "xX"}
    definitions = (
        Definition(label, names[label.lower()], tuple(pins), label.lower() in called)
        for label, *pins in tops
    )
    lines = [*_notice(path), *(_renamed(statement, names) for statement in statements)]
    return Vetted("\n".join(lines) + "\n", tuple(definitions), frozenset(shared), tuple(files))


def _require_safe(word: str, statement: str) -> None:
    if word[0] in "anu":
        raise InputError(
            f"{word!r:.30} is a code model; use the part's PSpice or plain SPICE model"
        )
    if word not in _DEFINITIONS and word[0] not in _DEVICES:
        raise InputError(
            f"{word!r:.30} is not a plain circuit statement; remove it, or use another model"
        )
    if found := _UNSAFE.search(statement):
        raise InputError(f"{found[0]!r} is not allowed in a model; remove it, or use another model")
    if word == ".model":
        _require_plain_model(statement)


def _require_plain_model(statement: str) -> None:
    """Refuse a ``.model`` unless it states a type that cannot name a file."""
    card = _MODEL_CARD.match(statement)
    if card is None:
        raise InputError(
            f"{statement!r:.40} has no clear type; write it as `.model name type (parameters)`"
        )
    if card["type"].lower() not in _MODEL_TYPES:
        raise InputError(
            f"the .model type {card['type']!r:.30} is not a plain device, and could name files; "
            "remove it, or use another model"
        )


def _statements(path: Path, folder: Path, files: list[Path]) -> Iterator[tuple[str, str]]:
    """Each whole statement with its place, and those of included files where they are named."""
    files.append(path)
    with at(path):
        lines = _logical_lines(read_text(path))
    for number, line in lines:
        place = f"{path}: line {number}"
        if not (match := re.fullmatch(r"(?i)\.(?:inc|include|lib) +([\"']?)(.+)\1", line)):
            yield place, line
            continue
        other = path.parent / match[2]
        if not other.resolve().is_relative_to(folder) or not other.is_file():
            raise InputError(
                f"{place}: {match[2]!r:.60} is not a file in the model's own folder; copy it there"
            )
        if not any(other.samefile(file) for file in files):
            if len(files) >= _MAX_FILES:
                raise InputError(f"{place}: over {_MAX_FILES} files are included; join them")
            yield from _statements(other, folder, files)


def _logical_lines(text: str) -> list[tuple[int, str]]:
    """Lines with their continuations and without comments. Any command is an error."""
    lines: list[tuple[int, list[str]]] = []
    for number, raw in enumerate(text.replace("\x1a", "").split("\n"), 1):
        if re.match(r"(?i)\s*(\.control|\*#\s*[a-z]|\*ng_script)", raw):
            raise InputError(
                f"line {number}: {raw.strip()!r:.40} would run commands; "
                "remove them, or use another model"
            )
        for pattern, what in _UNREADABLE.items():
            if re.match(pattern, raw.strip(), re.IGNORECASE):
                raise InputError(f"line {number}: {what}")
        line = " ".join(re.split(r";|//|(?:^|\s)\$", re.sub("[µμ]", "u", raw))[0].split())
        if line.startswith("+") and lines:
            lines[-1][1].append(line[1:].strip())
        elif line and not line.startswith("*"):
            lines.append((number, [line]))
    return [(number, " ".join(pieces)) for number, pieces in lines]


def _before_parameters(statement: str) -> list[str]:
    return re.split(r"(?i) params:| [^\s=]+ ?=", statement)[0].split()


def _renamed(statement: str, names: dict[str, str]) -> str:
    words = _before_parameters(statement)
    if statement[0] in "xX":
        index = -1
    elif words[0].lower() == ".subckt" and words[1:]:
        index = 1
    else:
        return statement
    parameters = statement[len(" ".join(words)) :]
    words[index] = names.get(words[index].lower(), words[index])
    return " ".join(words) + parameters


def _notice(path: Path) -> Iterator[str]:
    """The opening comments, where vendors put the terms that must stay with a copy."""
    for line in read_text(path).split("\n")[:_MAX_NOTICE_LINES]:
        if line.strip()[:1] not in ("*", ""):
            return
        if text := line.strip("* \t"):
            yield comment_line(f"model: {text}")
