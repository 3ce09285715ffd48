"""A model file as a list of definitions, and the search for those that one subcircuit uses.

Nothing here decides what is safe. It only chooses the statements that `vetting` then examines.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from hopwire.errors import InputError
from hopwire.vendors.notes import note
from hopwire.vendors.statements import Statement

_WHOLE_FILE = re.compile(r"\.(control.*|inc|include|lib|endl|if|elseif|else|endif)")
"""Outside a subcircuit, these can change what any part of the file means."""
_SHARED = {".model", ".param", ".func", ".global"}
"""Outside a subcircuit, these define names that any subcircuit may use."""

_FIRST_PARAMETER = re.compile(r"(?i) params:| [^\s=]+ ?=")
_WORD = re.compile(r"""[^\s=(),:{}'"]+""")
_IDENTIFIER = re.compile(r"(?<![\w.])[a-z_]\w*")
_ASSIGNED = re.compile(r"(\w+) ?(?:\([\w, ]*\) ?)?=(?!=)")
"""The name in ``a = 1`` or in ``f(x) = 2*x``."""
_SIZE_BIN = re.compile(r"\.\d+$")
"""A transistor that asks for the model ``nch`` gets one of ``nch.1``, ``nch.2`` and so on."""
_LEADING_WORDS = 3
"""A device's own name and its first two nodes never name a model or a parameter."""


class Name(NamedTuple):
    """A name in lower case, with the name space that it is in. A function counts as a parameter."""

    kind: Literal["subcircuit", "model", "parameter", "node"]
    text: str


@dataclass(frozen=True, eq=False)
class Block:
    """A whole subcircuit, or one definition that stands outside any subcircuit."""

    statements: tuple[Statement, ...]
    flaws: tuple[Statement, ...] = ()
    """Lines around a subcircuit that count against it, such as a command in its heading."""

    @property
    def is_subcircuit(self) -> bool:
        return self.statements[0].keyword == ".subckt"

    @property
    def label(self) -> str:
        """A subcircuit's name, as the file spells it."""
        words = before_parameters(self.statements[0].text)
        return words[1] if len(words) > 1 else ""

    @property
    def pins(self) -> tuple[str, ...]:
        """A subcircuit's own names for its pins."""
        return tuple(before_parameters(self.statements[0].text)[2:])

    @cached_property
    def defines(self) -> set[Name]:
        """The names by which other blocks can use this one."""
        return _defined_by(self.statements[0])

    @cached_property
    def uses(self) -> set[Name]:
        """The names that it may need from outside. A word that might be such a name counts."""
        mentioned = {name for statement in self.statements for name in _used_by(statement)}
        own: set[Name] = set()
        depth = 0
        for statement in self.statements:
            if depth == 1:
                own |= _defined_by(statement)
            if statement.keyword == ".subckt":
                depth += 1
            elif statement.keyword == ".ends":
                depth -= 1
        # A parameter of its own may be worked out from the outer one of the same name.
        return mentioned - {name for name in own if name.kind != "parameter"}


def split_into_blocks(statements: Sequence[Statement]) -> tuple[list[Block], list[Statement]]:
    """Return the definitions of a file in their order, and the statements that belong to none.

    Raises `InputError` for a statement outside the subcircuits that could change all of them.
    """
    closing = _closing_indices(statements)
    blocks: list[Block] = []
    loose: list[Statement] = []
    heading: list[Statement] = []
    file_wide: list[Statement] = []
    index = 0
    while index < len(statements):
        statement, last = statements[index], index
        if statement.keyword == ".subckt":
            if index in closing:
                last = closing[index]
            else:
                last = _before_next_subcircuit(statements, index)
                flaw = "this .subckt has no .ends; use the whole of the vendor's SPICE model"
                heading.append(statement._replace(flaw=flaw))
            blocks.append(Block(tuple(statements[index : last + 1]), tuple(heading)))
            heading = []
        elif _WHOLE_FILE.fullmatch(statement.keyword):
            file_wide.append(statement)
        elif statement.flaw:
            heading.append(statement)
        elif statement.keyword in _SHARED:
            blocks.append(Block((statement,)))
        elif statement.keyword == ".ends":
            _blame_last_subcircuit(blocks, statement)
        else:
            loose.append(statement)
        index = last + 1
    if file_wide:
        # The start of a library section looks like an include, so its end explains more.
        culprit = next((each for each in file_wide if each.keyword == ".endl"), file_wide[0])
        raise InputError(f"{culprit.place}: {culprit.flaw or not_plain(culprit)}")
    return blocks, loose + heading


def used_by(chosen: Block, blocks: Sequence[Block]) -> list[Block]:
    """Return a subcircuit and all that it uses, directly or not, in the order of the file."""
    import networkx as nx  # It is slow to import, and most designs have no model file.

    definers: dict[Name, list[Block]] = defaultdict(list)
    start = blocks.index(chosen)
    # A library that was joined from vendors' files may define a helper many times. Vendors put
    # helpers after their part, so the next one wins, or else the nearest one before it.
    for block in [*blocks[start:], *reversed(blocks[:start])]:
        for name in block.defines:
            definers[name].append(block)

    graph = nx.DiGraph()
    graph.add_node(chosen)
    for block in blocks:
        for name in block.uses & definers.keys():
            needed = definers[name][:1] if name.kind == "subcircuit" else definers[name]
            graph.add_edges_from((block, each) for each in needed)
    reached = {chosen, *nx.descendants(graph, chosen)}

    used = [block for block in blocks if block in reached]
    for block in used:
        if block.is_subcircuit:
            _note_rivals(block, definers[Name("subcircuit", block.label.lower())])
    return used


def not_plain(statement: Statement) -> str:
    """Return the complaint about a statement that does not describe a circuit."""
    return (
        f"{statement.keyword!r:.30} is not a plain circuit statement; "
        "remove it, or use another model"
    )


def before_parameters(text: str) -> list[str]:
    """Return the words of a statement up to its first parameter."""
    return _FIRST_PARAMETER.split(text)[0].split()


def _closing_indices(statements: Sequence[Statement]) -> dict[int, int]:
    """Map the index of each ``.subckt`` that has an ``.ends`` to the index of that."""
    closing, opened = {}, []
    for index, statement in enumerate(statements):
        if statement.keyword == ".subckt":
            opened.append(index)
        elif statement.keyword == ".ends" and opened:
            closing[opened.pop()] = index
    return closing


def _before_next_subcircuit(statements: Sequence[Statement], start: int) -> int:
    for index in range(start + 1, len(statements)):
        if statements[index].keyword == ".subckt":
            return index - 1
    return len(statements) - 1


def _blame_last_subcircuit(blocks: list[Block], spare_ends: Statement) -> None:
    """Mark the subcircuit before a spare ``.ends``, since it may have been closed too early."""
    flawed = spare_ends._replace(flaw="this .ends closes nothing; remove it")
    for index in reversed(range(len(blocks))):
        if blocks[index].is_subcircuit:
            blocks[index] = Block(blocks[index].statements, (*blocks[index].flaws, flawed))
            return


def _note_rivals(block: Block, namesakes: Sequence[Block]) -> None:
    versions = {tuple(each.text.lower() for each in other.statements[:-1]) for other in namesakes}
    if len(versions) > 1:
        note(
            f"{block.statements[0].place}: this is the {block.label!r:.40} that is used, "
            f"of {len(versions)} that differ; "
            "if it is the wrong one, copy the part into a file of its own"
        )


def _defined_by(statement: Statement) -> set[Name]:
    text = statement.text.lower()
    words = _WORD.findall(text)[1:]
    match statement.keyword:
        case ".subckt":
            return {Name("subcircuit", word) for word in before_parameters(text)[1:2]}
        case ".model" if words:
            return {Name("model", words[0]), Name("model", _SIZE_BIN.sub("", words[0]))}
        case ".param":
            return {Name("parameter", word) for word in [*words[:1], *_ASSIGNED.findall(text)]}
        case ".func" if words:
            return {Name("parameter", words[0])}
        case ".global":
            return {Name("node", word) for word in words if word != "0"}
    return set()


def _used_by(statement: Statement) -> Iterator[Name]:
    text, keyword = statement.text.lower(), statement.keyword
    words = _WORD.findall(text)
    if keyword == ".subckt" or statement.is_call:
        *nodes, last = head = before_parameters(text)
        values = text[len(" ".join(head)) :]
        if statement.is_call:
            yield Name("subcircuit", last)
            yield from (Name("node", node) for node in nodes[1:])
    elif keyword.startswith("."):
        values = " ".join(words[1:])
        if keyword == ".model" and words[2:3] == ["ako"]:
            yield from (Name("model", base) for base in words[3:4])
    else:
        values = " ".join(words[_LEADING_WORDS:])
        yield from (Name("model", word) for word in words[_LEADING_WORDS:])
        yield from (Name("node", word) for word in words[1:])
    yield from (Name("parameter", word) for word in _IDENTIFIER.findall(values))
