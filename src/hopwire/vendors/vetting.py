"""From a model file to text that can only describe a circuit.

A SPICE file can run shell commands, read other files and change the solver's options. So a model is
never included. It is read here, and only the chosen subcircuit and what that uses are written out
again. Each statement of those must be on an allow-list.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hopwire.devices.spice import comment_line
from hopwire.errors import InputError, at
from hopwire.formats.text import read_text
from hopwire.vendors.blocks import Block, before_parameters, not_plain, split_into_blocks, used_by
from hopwire.vendors.model_file import ModelFile
from hopwire.vendors.notes import note
from hopwire.vendors.pins import candidate_subcircuits
from hopwire.vendors.statements import COMMAND, Statement, StatementReader

_MAX_NOTICE_LINES = 80
"""A licence notice is looked for in this many lines at the top of a file."""
_MAX_NOTES = 5
"""This many left-out lines are named, so that a large library does not fill the screen."""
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
ANALYSES = {
    *(".option", ".options", ".opt", ".temp", ".ic", ".nodeset", ".title", ".end", ".backanno"),
    *(".op", ".dc", ".ac", ".tran", ".noise", ".tf", ".four", ".step"),
    *(".print", ".plot", ".probe", ".save", ".meas", ".measure", ".width"),
}
"""Statements that belong to a test circuit. They are left out, with a warning."""
_UNSAFE = re.compile(r"(?i)[`\\]|[^ -~]|\bfile\s*=")
"""Shell quoting, any character that is not printable ASCII, and a parameter that names a file."""


@dataclass(frozen=True)
class Definition:
    """A subcircuit of a model file, as text that is safe to give to ngspice."""

    label: str
    """Its name in the file."""
    name: str
    """Its name in `text`."""
    pins: tuple[str, ...]
    text: str
    """The subcircuit, with the subcircuits, models, parameters and functions that it uses."""
    shared_names: frozenset[str]
    """The names of those models, parameters and functions that stand outside any subcircuit."""


@dataclass(frozen=True)
class Vetted:
    """The subcircuits that may be the user's part, and the files that they came from."""

    definitions: tuple[Definition, ...]
    files: tuple[Path, ...]

    @property
    def shared_names(self) -> frozenset[str]:
        """The names that any of them would define for the whole deck."""
        return frozenset(name for each in self.definitions for name in each.shared_names)


def vet(file: ModelFile, pins: Sequence[str], prefix: str) -> Vetted:
    """Read a model file, and keep only the subcircuits that may be the part, with what they use.

    Args:
        file: The file, and what the user has said about its subcircuit and its pins.
        pins: The pins that the part must have.
        prefix: Begins the new name of each subcircuit, so that none can replace one of Hopwire's.

    Raises:
        InputError: The file is unreadable or has no such subcircuit, or each one is incomplete or
            uses a statement that is not safe.
    """
    reader = StatementReader(file.model)
    blocks, loose = split_into_blocks(list(reader.statements()))
    if not any(block.is_subcircuit for block in blocks):
        _require_no_flaw(loose)  # An encrypted file shows no subcircuit.
        raise InputError(
            f"{file.model}: there is no .subckt; use the whole of the vendor's SPICE model"
        )
    with at(file.model):
        candidates = candidate_subcircuits(blocks, file, pins)

    notice = list(_notice(file.model))
    definitions, refusals = [], []
    for candidate in candidates:
        try:
            definitions.append(definition_of(candidate, blocks, prefix, notice))
        except InputError as error:
            refusals.append((candidate.label, error))
    if not definitions:
        raise refusals[0][1]
    for label, refusal in refusals:
        note(f"the subcircuit {label!r:.40} is passed over: {refusal}")
    _note_left_out(loose)
    return Vetted(tuple(definitions), tuple(reader.files))


def definition_of(
    chosen: Block, blocks: Sequence[Block], prefix: str, notice: Sequence[str]
) -> Definition:
    """Vet a subcircuit and all that it uses, and write them out under new names."""
    used = used_by(chosen, blocks)
    statements = [statement for block in used for statement in block.statements]
    _require_no_flaw([*(flaw for block in used for flaw in block.flaws), *statements])
    kept = [statement for statement in statements if statement.keyword not in ANALYSES]
    for statement in kept:
        with at(statement.place):
            require_safe(statement)
    _note_left_out([statement for statement in statements if statement.keyword in ANALYSES])

    new_names = {}
    for number, block in enumerate((each for each in blocks if each.is_subcircuit), 1):
        if block in used:
            plain_label = re.sub(r"[^A-Za-z0-9]", "_", block.label)[:_MAX_LABEL_LENGTH]
            new_names[block.label.lower()] = f"{prefix}{number}_{plain_label}"
    lines = [*notice, *(_renamed(statement, new_names) for statement in kept)]
    shared = [block for block in used if not block.is_subcircuit]
    return Definition(
        label=chosen.label,
        name=new_names[chosen.label.lower()],
        pins=chosen.pins,
        text="\n".join(lines) + "\n",
        shared_names=frozenset(name.text for block in shared for name in block.defines),
    )


def _note_left_out(statements: Sequence[Statement]) -> None:
    left_out = [statement for statement in statements if statement.keyword != ".end"]
    for place, text, _ in left_out[:_MAX_NOTES]:
        note(f"{place}: {text!r:.40} is left out, as no part of a model")
    if len(left_out) > _MAX_NOTES:
        note(f"{left_out[_MAX_NOTES].place}: from here on, more such lines are left out")


def _require_no_flaw(statements: Sequence[Statement]) -> None:
    for statement in statements:
        if statement.flaw:
            raise InputError(f"{statement.place}: {statement.flaw}")


def require_safe(statement: Statement, noun: str = "model") -> None:
    """Raise `InputError` unless a statement of a model or a netlist can only describe a circuit."""
    word = statement.keyword
    if word[0] in _CODE_MODELS:
        raise InputError(
            f"{word!r:.30} is a code model; use the part's PSpice or plain SPICE model"
        )
    if word not in _DEFINITIONS and word[0] not in _DEVICES:
        raise InputError(not_plain(statement))
    if found := _UNSAFE.search(statement.text):
        raise InputError(
            f"{found[0]!r} is not allowed in a {noun}; remove it, or use another {noun}"
        )
    if word == ".model":
        _require_plain_model(statement.text)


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


def _renamed(statement: Statement, new_names: dict[str, str]) -> str:
    """Return a statement with the new name of the subcircuit that it calls or defines, if any."""
    words = before_parameters(statement.text)
    if statement.is_call:
        index = -1
    elif statement.keyword == ".subckt" and len(words) > 1:
        index = 1
    elif statement.keyword == ".ends":
        return ".ends"  # The name that may follow would be the subcircuit's old one.
    else:
        return statement.text
    parameters = statement.text[len(" ".join(words)) :]
    words[index] = new_names.get(words[index].lower(), words[index])
    return " ".join(words) + parameters


def _notice(path: Path) -> Iterator[str]:
    """Yield the opening comments, where vendors put the terms that must stay with a copy."""
    for line in read_text(path).split("\n")[:_MAX_NOTICE_LINES]:
        if line.strip()[:1] not in ("*", ""):
            return
        text = line.strip("* \t")
        if text and not COMMAND.match(line):
            yield comment_line(f"model: {text}")
