"""A netlist's subcircuits, and the elements of each instance with its own nodes and parameters."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from hopwire.errors import InputError, at
from hopwire.vendors.blocks import Block, split_into_blocks
from hopwire.vendors.netlists.expressions import Scope
from hopwire.vendors.netlists.words import split, with_assignments
from hopwire.vendors.statements import Statement
from hopwire.vendors.vetting import ANALYSES, require_safe

GROUND_NAME = "0"
MAX_DEPTH = 30

_GROUND_NAMES = (GROUND_NAME, "gnd")
_NOT_IN_A_DESIGNATOR = re.compile(r"[^A-Za-z0-9_.#]")
_UNIT = re.compile(r"([US]\d+)\.([A-D])")
"""KiCad writes a quad as one instance, whose subcircuit has an instance for each unit."""


class ModelCard(NamedTuple):
    """A ``.model``, with the text of each of its parameters by its lower-case name."""

    name: str
    kind: str
    parameters: dict[str, str]
    statement: Statement
    scope: Scope


@dataclass(frozen=True, eq=False)
class Instance:
    """The netlist itself, or one instance of a subcircuit in it."""

    path: str = ""
    """Its designator, after those of the instances around it, such as ``N1.U2``."""
    depth: int = 0
    scope: Scope = field(default_factory=Scope)
    ports: dict[str, str] = field(default_factory=dict)
    """The outside node on each of its pins."""
    global_nodes: set[str] = field(default_factory=set)
    subcircuits: ChainMap[str, Block] = field(default_factory=ChainMap)
    models: ChainMap[str, ModelCard] = field(default_factory=ChainMap)
    blocks: list[Block] = field(default_factory=list)
    """Every definition that it can use."""

    def node(self, word: str) -> str:
        """Return the name in the whole netlist of what a word stands for here."""
        name = word.lower()
        if name in _GROUND_NAMES:
            return GROUND_NAME
        if name in self.ports:
            return self.ports[name]
        if not self.depth or name in self.global_nodes or name.startswith("$g_"):
            return name
        return f"{self.path.lower()}.{name}"

    def elements(self, statements: Sequence[Statement]) -> tuple[list["Element"], list[Statement]]:
        """Take in the definitions among its statements. Return its elements and its analyses."""
        blocks, loose = split_into_blocks(statements)
        self.blocks.extend(blocks)
        for block in blocks:
            for flaw in block.flaws:
                raise InputError(f"{flaw.place}: {flaw.flaw}")
            with at(block.statements[0].place):
                self._define(block)
        analyses = [statement for statement in loose if statement.keyword in ANALYSES]
        lines = [statement for statement in loose if statement.keyword not in ANALYSES]
        for statement in lines:
            with at(statement.place):
                require_safe(statement, "netlist")
        is_alone = self.depth > 0 and len(lines) == 1
        return [Element(line, self, is_alone) for line in lines], analyses

    def _define(self, block: Block) -> None:
        statement = block.statements[0]
        if block.is_subcircuit:
            self.subcircuits.maps[0].setdefault(block.label.lower(), block)
            return
        _, _, rest = statement.text.partition(" ")
        if statement.keyword == ".global":
            self.global_nodes.update(rest.lower().split())
            return
        require_safe(statement, "netlist")
        if statement.keyword == ".model":
            card = _model_card(statement, self.scope)
            self.models.maps[0].setdefault(card.name.lower(), card)
            return
        leading, values = with_assignments(split(re.sub(r"^(\w+) \(", r"\1(", rest)))
        if len(leading) == 1:
            raise InputError(f"{leading[0]!r:.40} has no value; write name=value")
        if leading:  # LTspice needs no equals sign, and no SPICE does for a function
            values[leading[0]] = " ".join(leading[1:])
        for name, text in values.items():
            self.scope.define(name, text)


@dataclass(frozen=True, eq=False)
class Element:
    """A line that is a part or calls a subcircuit, in one instance."""

    statement: Statement
    within: Instance
    is_alone: bool
    """Whether it is all that its subcircuit has, so that it takes the instance's name."""

    @property
    def letter(self) -> str:
        """The letter that says what kind of element it is, in lower case."""
        return self.statement.text[0].lower()

    @cached_property
    def name(self) -> str:
        """Its designator. The X that SPICE needs before that of a subcircuit is left out."""
        path, word = self.within.path, self.statement.text.partition(" ")[0]
        word = _NOT_IN_A_DESIGNATOR.sub("_", re.sub("^[xX](?=[A-Za-z])", "", word))
        name = f"{path}.{word}" if path else word[0].upper() + word[1:]
        if unit := _UNIT.fullmatch(name.upper()):
            return unit[1] + unit[2]
        return path if self.is_alone else name

    @cached_property
    def _parts(self) -> tuple[list[str], dict[str, str]]:
        return with_assignments(split(self.statement.text.partition(" ")[2]))

    @property
    def words(self) -> list[str]:
        """What follows its name, up to the first ``name=value``."""
        return self._parts[0]

    @property
    def parameters(self) -> dict[str, str]:
        """The text of each ``name=value``, by the name in lower case."""
        return self._parts[1]

    def nodes(self, count: int) -> list[str]:
        """Return its first nodes, or raise `InputError` if it has fewer."""
        if len(self.words) < count:
            raise InputError(f"{self.name} needs {count} nodes; complete the line")
        return [self.within.node(word) for word in self.words[:count]]

    def number(self, text: str) -> float:
        """Return the value of a number or an expression on its line."""
        return self.within.scope.number(text)

    @property
    def called(self) -> tuple[str, list[str]]:
        """For a call, the name of the subcircuit and the nodes on its pins."""
        if not self.words:
            raise InputError(f"{self.name} names no subcircuit; complete the line")
        return self.words[-1], self.nodes(len(self.words) - 1)

    def expanded(self, block: Block) -> tuple[list["Element"], list[Statement]]:
        """Return the elements of the instance that a call makes, and any analyses among them."""
        outer, (label, nodes) = self.within, self.called
        with at(self.statement.place):
            if outer.depth == MAX_DEPTH:
                raise InputError(f"{label!r:.40} calls itself, or is nested too deeply; unfold it")
            if len(nodes) != len(block.pins):
                raise InputError(
                    f"{self.name} has {len(nodes)} nodes, and {label!r:.40} has the pins "
                    f"{' '.join(block.pins):.200}; give one node for each"
                )
            scope = Scope(outer.scope)
            for name, text in self.parameters.items():
                _require_parameter(name, block, outer.blocks)
                scope.give(name, self.number(text))
        with at(block.statements[0].place):
            for name, text in with_assignments(split(block.statements[0].text))[1].items():
                scope.define(name, text)
        inner = Instance(
            path=self.name,
            depth=outer.depth + 1,
            scope=scope,
            ports=dict(zip(map(str.lower, block.pins), nodes, strict=True)),
            global_nodes=outer.global_nodes,
            subcircuits=outer.subcircuits.new_child(),
            models=outer.models.new_child(),
            blocks=list(outer.blocks),
        )
        return inner.elements(block.statements[1:-1])


def _require_parameter(name: str, block: Block, known: Sequence[Block]) -> None:
    """Raise `InputError` for a parameter of a call that would have no effect."""
    stated = with_assignments(split(block.statements[0].text))[1]
    if name in stated:
        return
    # LTspice needs no declaration, and passes a parameter on to the subcircuits within.
    has_calls = any(statement.is_call for statement in block.statements)
    users = [block, *known] if has_calls and not stated else [block]
    word = re.compile(rf"(?i)(?<![\w.]){re.escape(name)}\b")
    if not any(word.search(line.text) for user in users for line in user.statements[1:]):
        remedy = f"use {' or '.join(stated):.200}" if stated else "remove it"
        raise InputError(f"{block.label!r:.40} has no parameter {name!r:.40}; {remedy}")


def _model_card(statement: Statement, scope: Scope) -> ModelCard:
    _, name, rest = statement.text.split(" ", 2)
    kind, *others = _card_words(rest)
    return ModelCard(name, kind.lower(), with_assignments(others)[1], statement, scope)


def _card_words(text: str) -> Iterator[str]:
    """Yield the type of a model and then its parameters, which may be in brackets."""
    kind, *rest = re.split(r"[ (,]", text, maxsplit=1)
    yield kind
    inside = "".join(rest).strip().removeprefix("(")
    if inside.count(")") > inside.count("("):
        inside = "".join(inside.rsplit(")", 1))
    yield from split(inside, " ,")
