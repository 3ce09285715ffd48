"""From a model file to text that can only describe a circuit.

A SPICE file can run shell commands, read other files and change the solver's options. So a model is
never included. It is read here, and only statements on an allow-list are written out again.
"""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hopwire.devices.spice import comment_line
from hopwire.errors import InputError, at
from hopwire.formats.text import read_text
from hopwire.vendors.statements import StatementReader

_MAX_NOTICE_LINES = 80
"""A licence notice is looked for in this many lines at the top of a file."""
_MAX_LABEL_LENGTH = 40
"""A subcircuit's new name keeps this many characters of its old one."""

_DEVICES = "bcdefghijklmqrstvwxz"
"""The first letters of the built-in devices. Others load code or read files."""
_CODE_MODELS = "anu"
"""The first letters of XSPICE, Verilog-A and PSpice's digital devices."""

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
"""Statements that belong to a test circuit. They are left out, with a warning."""
_UNSAFE = re.compile(r"(?i)[`\\]|[^ -~]|\bfile\s*=")
"""Shell quoting, any character that is not printable ASCII, and a parameter that names a file."""
_DEFINED_NAME = re.compile(r"\S+ +(?P<name>[^\s=(]+)")
_FIRST_PARAMETER = re.compile(r"(?i) params:| [^\s=]+ ?=")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Definition:
    """A subcircuit at the top level of a model file."""

    label: str
    """Its name in the file."""
    name: str
    """Its name in the vetted text."""
    pins: tuple[str, ...]
    is_helper: bool
    """Whether another subcircuit calls it."""


@dataclass(frozen=True)
class Vetted:
    """Text that is safe to give to ngspice, what it defines, and the files that it came from."""

    text: str
    definitions: tuple[Definition, ...]
    shared_names: frozenset[str]
    """The names of the models, parameters and functions that stand outside any subcircuit."""
    files: tuple[Path, ...]


@dataclass
class _KeptStatements:
    """The safe statements of a file while it is being read, and what they define."""

    texts: list[str] = field(default_factory=list)
    headers: list[list[str]] = field(default_factory=list)
    """The name and the pins of each subcircuit at the top level."""
    shared_names: set[str] = field(default_factory=set)
    depth: int = 0
    """How many subcircuits are open."""

    def add(self, word: str, statement: str) -> None:
        """Keep a statement whose first word, in lower case, is `word`."""
        if word == ".subckt":
            if self.depth == 0:
                self.headers.append(_before_parameters(statement)[1:] or [""])
            self.depth += 1
        elif word == ".ends":
            if self.depth == 0:
                raise InputError("this .ends closes nothing; remove it")
            self.depth -= 1
            statement = ".ends"  # The name that may follow would be the subcircuit's old one.
        elif self.depth == 0 and (defined := _DEFINED_NAME.match(statement)):
            self.shared_names.add(defined["name"].lower())
        self.texts.append(statement)


def vet(path: Path, prefix: str) -> Vetted:
    """Read a model file, and keep only what describes a circuit.

    Args:
        path: The file.
        prefix: Begins the new name of each subcircuit, so that none can replace one of Hopwire's.

    Raises:
        InputError: The file is unreadable or incomplete, or it has a statement that is not safe.
    """
    reader, kept = StatementReader(path), _KeptStatements()
    for place, statement in reader.statements():
        word = statement.replace("(", " (").split()[0].lower()
        is_loose_part = kept.depth == 0 and not word.startswith(".")
        if word in _ANALYSES or is_loose_part:
            if word != ".end":
                _log.warning("%s: %.40r is left out, as no part of a model", place, statement)
            continue
        with at(place):
            _require_safe(word, statement)
            kept.add(word, statement)
    if kept.depth or not kept.headers:
        wrong = "a .subckt has no .ends" if kept.depth else "there is no .subckt"
        raise InputError(f"{path}: {wrong}; use the whole of the vendor's SPICE model")

    new_names = {}
    for number, (label, *_) in enumerate(kept.headers, 1):
        plain_label = re.sub(r"[^A-Za-z0-9]", "_", label)[:_MAX_LABEL_LENGTH]
        new_names[label.lower()] = f"{prefix}{number}_{plain_label}"
    called = {_before_parameters(text)[-1].lower() for text in kept.texts if _is_call(text)}
    definitions = tuple(
        Definition(
            label=label,
            name=new_names[label.lower()],
            pins=tuple(pins),
            is_helper=label.lower() in called,
        )
        for label, *pins in kept.headers
    )
    lines = [*_notice(path), *(_renamed(text, new_names) for text in kept.texts)]
    return Vetted(
        text="\n".join(lines) + "\n",
        definitions=definitions,
        shared_names=frozenset(kept.shared_names),
        files=tuple(reader.files),
    )


def _require_safe(word: str, statement: str) -> None:
    if word[0] in _CODE_MODELS:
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


def _is_call(statement: str) -> bool:
    """Tell whether a statement is an instance of a subcircuit."""
    return statement[0] in "xX"


def _before_parameters(statement: str) -> list[str]:
    """Return the words of a statement up to its first parameter."""
    return _FIRST_PARAMETER.split(statement)[0].split()


def _renamed(statement: str, new_names: dict[str, str]) -> str:
    """Return a statement with the new name of the subcircuit that it calls or defines, if any."""
    words = _before_parameters(statement)
    if _is_call(statement):
        index = -1
    elif words[0].lower() == ".subckt" and len(words) > 1:
        index = 1
    else:
        return statement
    parameters = statement[len(" ".join(words)) :]
    words[index] = new_names.get(words[index].lower(), words[index])
    return " ".join(words) + parameters


def _notice(path: Path) -> Iterator[str]:
    """Yield the opening comments, where vendors put the terms that must stay with a copy."""
    for line in read_text(path).split("\n")[:_MAX_NOTICE_LINES]:
        if line.strip()[:1] not in ("*", ""):
            return
        if text := line.strip("* \t"):
            yield comment_line(f"model: {text}")
