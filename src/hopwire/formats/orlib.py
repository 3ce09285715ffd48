"""OR-Library assignment files: n, then the n × n costs row by row, wrapped anywhere."""

import re

from hopwire.arrays import Floats
from hopwire.errors import InputError, at
from hopwire.formats.text import numbers, words
from hopwire.limits import require_neurons


def recognises(text: str) -> bool:
    """Return whether the first line is a lone whole number, and only spaces separate cells."""
    return bool(re.match(r"\s*[0-9]{1,18}[ \t]*\n", text)) and not re.search("[,;]", text)


def parse(text: str) -> Floats:
    """Return the matrix of costs, or raise `InputError` if it does not have the stated size."""
    (line, size), *rest = words(text)
    n = int(size)
    with at(f"line {line}"):
        require_neurons(n * n)
    costs = numbers(rest)
    if len(costs) != n * n:
        raise InputError(
            f"line {line}: a size of {n} needs {n * n} costs, but {len(costs)} follow; "
            "correct the size or the costs"
        )
    return costs.reshape(n, n)
