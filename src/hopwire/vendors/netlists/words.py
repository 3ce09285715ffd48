"""The words of a statement, and the numbers that they spell."""

import re

from hopwire.errors import InputError

NUMBER = re.compile(
    r"(?P<whole>\d+)(?P<mark>meg|[tgkmunpfr])(?P<fraction>\d+)[a-z]*"
    r"|(?P<digits>(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(?P<suffix>meg|mil|[tgkmunpf]?)[a-z]*",
    re.IGNORECASE | re.ASCII,
)
"""Either ``4k7`` or ``4.7k``. As in SPICE, any further letters are a unit, and are ignored."""

_SCALES = {
    "t": 1e12,
    "g": 1e9,
    "meg": 1e6,
    "k": 1e3,
    "": 1.0,
    "r": 1.0,
    "mil": 25.4e-6,
    "m": 1e-3,
    "u": 1e-6,
    "n": 1e-9,
    "p": 1e-12,
    "f": 1e-15,
}
_SIGNIFICANT_DIGITS = 15
"""With these, ``4.7n`` is the same number as ``4.7e-9``."""
_ASSIGNMENT = re.compile(r"(?P<name>[A-Za-z_][\w.]*(?:\([\w, ]*\))?)=(?!=)(?P<value>.*)")
_EQUALS = re.compile(r" ?(?<![=<>!])=(?!=) ?")
_BRACKETS = {"(": ")", "{": "}", "'": "'", '"': '"'}


def value_of(number: re.Match[str]) -> float:
    """Return the value of a match of `NUMBER`."""
    if number["mark"]:
        digits, suffix = f"{number['whole']}.{number['fraction']}", number["mark"]
    else:
        digits, suffix = number["digits"], number["suffix"]
    return float(f"{float(digits) * _SCALES[suffix.lower()]:.{_SIGNIFICANT_DIGITS}g}")


def split(text: str, separators: str = " ") -> list[str]:
    """Return the words of a text. Whatever is in brackets or quotes stays within its word."""
    words, start = [], 0
    closers: list[str] = []
    text = _EQUALS.sub("=", text)
    for index, character in enumerate(text):
        if closers and character == closers[-1]:
            closers.pop()
        elif character in _BRACKETS:
            closers.append(_BRACKETS[character])
        elif character in separators and not closers:
            words.append(text[start:index])
            start = index + 1
    if closers:
        raise InputError(f"a {closers[-1]} is missing; close the bracket or the quote")
    return [word for word in [*words, text[start:]] if word]


def with_assignments(words: list[str]) -> tuple[list[str], dict[str, str]]:
    """Return the words before the first ``name=value``, and each value by its lower-case name.

    A value runs up to the next name, since an expression may have spaces in it.
    """
    leading: list[str] = []
    values: dict[str, str] = {}
    name = None
    for word in words:
        word = re.sub("(?i)^params:", "", word)
        if assignment := _ASSIGNMENT.fullmatch(word):
            name = assignment["name"].lower()
            values[name] = assignment["value"]
        elif name:
            values[name] += f" {word}"
        elif word:
            leading.append(word)
    return leading, {name: value.strip(" ,") for name, value in values.items()}
