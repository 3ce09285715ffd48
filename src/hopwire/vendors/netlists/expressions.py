"""SPICE's expressions, with the parameters and the functions that are in scope.

An expression is respelt as Python, and Python's parser gives its tree. Nothing is ever executed.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from math import isfinite, pi
from typing import Any, NamedTuple

import numpy as np

from hopwire.errors import InputError, suggest
from hopwire.vendors.netlists.words import NUMBER, value_of

VOLTAGE = re.compile(r"(?i)(?<![\w.])v ?\( ?([^\s,()]+) ?(?:, ?([^\s,()]+) ?)?\)")
"""The voltage of a node, or between two."""
NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*", re.ASCII)

_TOKEN = re.compile(r"\s*(?:(?P<name>[a-z_]\w*)|(?P<sign>\*\*|&&|\|\||[<>=!]=|\S))", re.ASCII)
_SIGNS = {
    **{sign: sign for sign in ("+", "-", "*", "/", "%", "**", "(", ")", ",")},
    **{sign: sign for sign in ("<", ">", "<=", ">=", "==", "!=")},
    "^": "**",
    "{": "(",
    "}": ")",
    "&&": "and",
    "||": "or",
    "!": "not",
    "?": "if",
    ":": "else",  # so the condition is the `body` of the tree's node
}
_PREFIX = "_"
"""Before each name, it keeps ``lambda`` and ``if`` from being Python's."""
_MAX_LENGTH, _MAX_STEPS = 2_000, 20_000
"""The characters of one expression, and the operations that its value may take."""

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: np.divide,
    ast.Mod: np.fmod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Lt: operator.lt,
    ast.Gt: operator.gt,
    ast.LtE: operator.le,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def _power(base: Any, exponent: Any) -> Any:
    if np.any((base < 0) & (exponent % 2 != 0)):
        raise InputError("SPICEs differ on this power of a negative number; use a product")
    return np.power(base, exponent)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": lambda x: np.abs(x),
    "atan": lambda x: np.arctan(x),
    "ceil": lambda x: np.ceil(x),
    "cos": lambda x: np.cos(x),
    "exp": lambda x: np.exp(x),
    "floor": lambda x: np.floor(x),
    "if": lambda condition, yes, no: np.where(condition, yes, no),
    "int": lambda x: np.trunc(x),
    "limit": lambda x, one, other: np.clip(x, np.minimum(one, other), np.maximum(one, other)),
    "ln": lambda x: np.log(x),
    "log": lambda x: np.log(x),
    "log10": lambda x: np.log10(x),
    "max": lambda x, y: np.maximum(x, y),
    "min": lambda x, y: np.minimum(x, y),
    "pow": _power,
    "pwr": lambda x, y: np.power(np.abs(x), y),
    "sgn": lambda x: np.sign(x),
    "sin": lambda x: np.sin(x),
    "sqrt": lambda x: np.sqrt(x),
    "tan": lambda x: np.tan(x),
    "tanh": lambda x: np.tanh(x),
    "uramp": lambda x: np.maximum(x, 0),
}
"""Each takes just its own arguments, and not NumPy's optional ones."""


class Function(NamedTuple):
    """A ``.func``."""

    arguments: tuple[str, ...]
    body: str


class Scope:
    """The parameters and the functions of a netlist, or of one instance of a subcircuit.

    What it lacks is looked up in its `parent`, which is that of the caller.
    """

    def __init__(self, parent: "Scope | None" = None) -> None:
        self._parent = parent
        self._texts: dict[str, str] = {}
        self._values: dict[str, float] = {} if parent else {"pi": pi}
        self._functions: dict[str, Function] = {}

    def define(self, name: str, text: str) -> None:
        """Add a parameter, which is worked out when it is used, or a function like ``f(x, y)``."""
        head, bracket, arguments = name.lower().partition("(")
        if bracket:
            self._functions[head] = Function(tuple(NAME.findall(arguments)), text)
        else:
            self._texts[head] = text

    def give(self, name: str, value: float) -> None:
        """Set a parameter as a call does, whatever the subcircuit says of it."""
        self._values[name] = value

    def number(self, text: str) -> float:
        """Return the value of a number or an expression. Raise `InputError` unless it is finite."""
        value = float(self.values(text))
        if not isfinite(value):
            raise InputError(f"{text!r:.40} is not a finite number; correct it")
        return value

    def values(self, text: str, **variables: Any) -> Any:
        """Return an expression's value, which is an array if one of the `variables` is."""
        try:
            with np.errstate(all="ignore"):
                return _Evaluation(self).value(_tree(text), variables)
        except RecursionError:
            raise InputError(
                f"{text!r:.40} is defined in terms of itself; break the loop"
            ) from None

    def has_parameter(self, name: str) -> bool:
        """Tell whether a name in lower case is that of a parameter."""
        return name in self._parameter_names()

    def parameter(self, name: str) -> float:
        """Return the value of a parameter, or raise `InputError`."""
        if name in self._values:
            return self._values[name]
        if name in self._texts:
            text = self._texts.pop(name)  # within its own text, the name is the caller's
            try:
                self._values[name] = self.number(text)
            finally:
                self._texts[name] = text
            return self._values[name]
        if self._parent and self._parent.has_parameter(name):
            return self._parent.parameter(name)
        remedy = suggest(name, self._parameter_names(), otherwise="define it with .param")
        raise InputError(f"the parameter {name!r:.40} is unknown, or depends on itself; {remedy}")

    def function(self, name: str) -> Function | None:
        """Return a function of the netlist's own, if it has one of that name."""
        if name in self._functions or self._parent is None:
            return self._functions.get(name)
        return self._parent.function(name)

    def _parameter_names(self) -> set[str]:
        inherited = self._parent._parameter_names() if self._parent else set()
        return {*self._texts, *self._values, *inherited}


class _Evaluation:
    """Works out one expression, in a limited number of steps."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._steps = scope, 0

    def value(self, node: ast.expr, variables: Mapping[str, Any]) -> Any:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise InputError("its functions call each other too often; simplify them")

        def each(*nodes: ast.expr) -> list[Any]:
            return [np.asarray(self.value(one, variables), float) for one in nodes]

        match node:
            case ast.Constant(value=float(value)):
                return value
            case ast.Name(id=spelling):
                name = spelling.removeprefix(_PREFIX)
                return variables[name] if name in variables else self._scope.parameter(name)
            case ast.BinOp(op=ast.Pow(), right=ast.BinOp(op=ast.Pow())):
                raise InputError("SPICEs differ on a power of a power; use pow() for each")
            case ast.BinOp(op=ast.Pow(), left=base, right=exponent):
                return _power(*each(base, exponent))
            case ast.BinOp(op=sign, left=left, right=right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](*each(left, right))
            case ast.UnaryOp(op=unary, operand=operand):
                return _OPERATORS[type(unary)](*each(operand))
            case ast.BoolOp(op=junction, values=[first, *others]):
                rest = others[0] if len(others) == 1 else ast.BoolOp(junction, others)
                return _OPERATORS[type(junction)](*each(first, rest))
            case ast.Compare(left=left, ops=[comparison], comparators=[right]):
                return _OPERATORS[type(comparison)](*each(left, right))
            case ast.IfExp(body=condition, test=yes, orelse=no):
                return np.where(*each(condition, yes, no))
            case ast.Call(func=ast.Name(id=spelling), args=arguments, keywords=[]):
                return self._call(spelling.removeprefix(_PREFIX), each(*arguments))
        raise InputError("an expression cannot be read; check its operators and its commas")

    def _call(self, name: str, arguments: list[Any]) -> Any:
        wrong_count = InputError(f"{name}() has the wrong number of arguments; correct the call")
        if own := self._scope.function(name):
            if len(arguments) != len(own.arguments):
                raise wrong_count
            return self.value(_tree(own.body), dict(zip(own.arguments, arguments, strict=True)))
        if name not in _FUNCTIONS:
            raise InputError(f"the function {name!r:.40} is unknown; {suggest(name, _FUNCTIONS)}")
        try:
            return _FUNCTIONS[name](*arguments)
        except TypeError:
            raise wrong_count from None


@lru_cache(maxsize=1024)
def _tree(text: str) -> ast.expr:
    unreadable = InputError(f"cannot read {text!r:.40}; write a number like 4.7k, or {{2*x}}")
    if len(text) > _MAX_LENGTH:
        raise InputError(f"an expression is over {_MAX_LENGTH:,} characters; split it with .param")
    source, words = text.lower().strip("'\" "), []
    while source := source.lstrip():
        if number := NUMBER.match(source):
            words.append(repr(min(value_of(number), np.finfo(float).max.item())))
            source = source[number.end() :]
            continue
        token = _TOKEN.match(source)
        if token is None or (token["sign"] and token["sign"] not in _SIGNS):
            raise unreadable
        words.append(_PREFIX + token["name"] if token["name"] else _SIGNS[token["sign"]])
        source = source[token.end() :]
    try:
        tree = ast.parse(" ".join(words), mode="eval").body
    except (SyntaxError, MemoryError):
        raise unreadable from None
    if isinstance(tree, ast.Tuple):
        raise InputError(f"the comma in {text!r:.40} is ambiguous; use a decimal point")
    return tree
