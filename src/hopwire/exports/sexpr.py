"""The S-expressions that KiCad's files are written in.

An expression is a list. A plain string in it is a keyword, and anything else that is to be text
must be `Quoted`, so that it can never end its string or begin an expression.
"""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

_NAMESPACE = uuid.UUID("5c0c8f3e-6d55-4a0e-9a4b-1f6f0b7c2e91")
_DECIMALS = 4
"""Lengths are in millimetres, and the schematic keeps them to 100 nm."""


@dataclass(frozen=True)
class Quoted:
    """A string of text."""

    text: str


Item: TypeAlias = "str | int | float | Quoted | Sequence[Item]"
Expression: TypeAlias = list[Item]


def literal(text: str) -> str:
    """Return a user's text as one line that KiCad shows as it is.

    Braces become brackets, since KiCad takes them for variables, overbars and subscripts.
    """
    printable = "".join(character if character.isprintable() else " " for character in text)
    return printable.replace("{", "(").replace("}", ")")


def identifier(*names: object) -> str:
    """Return the UUID of the thing that has these names. It is the same in every export."""
    return str(uuid.uuid5(_NAMESPACE, "/".join(map(str, names))))


def uuid_of(*names: object) -> Expression:
    """Return the expression that gives a thing its `identifier`."""
    return ["uuid", Quoted(identifier(*names))]


def file_text(expression: Expression) -> str:
    """Return a whole file, with a line for each of its outermost items."""
    keyword, *items = expression
    return "".join([f"({keyword}\n", *(f"\t{_text(item)}\n" for item in items), ")\n"])


def _text(item: Item) -> str:
    if isinstance(item, list | tuple):
        return f"({' '.join(map(_text, item))})"
    if isinstance(item, Quoted):
        escaped = item.text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        return f'"{escaped}"'
    if isinstance(item, float):
        return f"{round(item, _DECIMALS) + 0.0:.{_DECIMALS}f}".rstrip("0").rstrip(".")
    return str(item)
