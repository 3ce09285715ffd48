"""The coefficients of a QUBO or Ising model: a qbsolv file, dimod's COO text, or a matrix."""

import logging
import re
from array import array
from collections.abc import Iterable
from itertools import chain, islice
from os import PathLike

import numpy as np
from scipy import sparse

from hopwire.errors import InputError, at
from hopwire.problems.energy import require_neurons, require_weights
from hopwire.problems.formats.records import Record, is_number, number, records, repeats, whole
from hopwire.problems.formats.table import parse_table
from hopwire.problems.formats.text import read_problem, require_numbers

MAX_MATRIX = 1000

_log = logging.getLogger(__name__)


def stated_vartype(text: str) -> str | None:
    """``BINARY`` or ``SPIN``, if the file says which."""
    if re.search(r"(?mi)^\s*p\s+qubo\b", text):
        return "BINARY"
    match = re.search(r"(?mi)^[\s\"]*#.*?vartype[:=]\s*(BINARY|SPIN)", text)
    return match[1].upper() if match else None


def read(path: str | PathLike[str], vartype: str) -> tuple[sparse.csr_array, list[str] | None]:
    """A matrix with the linear terms on its diagonal, and the labels of its rows."""
    text = read_problem(path)
    if (stated := stated_vartype(text)) not in (None, vartype):
        kind = "ising" if stated == "SPIN" else "qubo"
        raise InputError(f'says that its variables are {stated}; use kind = "{kind}"')
    lines = records(text)
    head = list(islice(lines, 12))
    if stated is None and not _are_triples(head):
        require_numbers(text, (MAX_MATRIX + 2) ** 2)
        table = parse_table(text).squared().aligned()
        return sparse.csr_array(table.numbers(empty=0.0)), table.row_labels or table.column_labels
    while head and head[0][1][0].lower() != "p" and not is_number(head[0][1][0]):
        _log.warning("line %d is taken as a heading, and skipped", head.pop(0)[0])
    if not head or head[0][1][0].lower() != "p":
        return _matrix(chain(head, lines))[:2]
    line, words = head[0]
    if len(words) != 6:
        raise InputError(
            f"line {line}: is not a qbsolv header; write: p qubo 0 NODES DIAGONALS COUPLERS"
        )
    diagonals, couplers = (whole(word, line) for word in words[4:])
    with at(f"line {line}"):
        require_neurons(diagonals)
        require_weights(2 * couplers)
    matrix, labels, count = _matrix(chain(head[1:], lines))
    if count != diagonals + couplers:
        raise InputError(
            f"line {line}: promises {diagonals + couplers:,} entries, and {count:,} follow; "
            "correct it, or use the whole file"
        )
    return matrix, labels


def _are_triples(head: list[Record]) -> bool:
    """Whether the first lines each give two indices and a value, and cannot be a matrix."""
    body = [words for _, words in head if any(map(is_number, words))]
    if not body or not all(
        len(words) == 3 and words[0].isdecimal() and words[1].isdecimal() for words in body
    ):
        return False
    if len(body) == 3:
        raise InputError(
            "could be a 3 × 3 matrix or three entries; "
            "label the rows of a matrix, "
            "or start entries with the line # vartype=BINARY or # vartype=SPIN"
        )
    return True


def _matrix(lines: Iterable[Record]) -> tuple[sparse.csr_array, list[str], int]:
    index: dict[int, int] = {}
    table = array("d")
    for line, words in lines:
        if len(words) != 3:
            raise InputError(
                f"line {line}: {' '.join(words)!r:.40} is not an entry; write it like 0 1 -2.5"
            )
        ends = [index.setdefault(whole(word, line), len(index)) for word in words[:2]]
        table.extend((line, *ends, number(words[2], line)))
        require_neurons(len(index))
    if not table:
        raise InputError("holds no entries; give one on each line, as in: 0 1 -2.5")
    *columns, values = np.reshape(table, (-1, 4)).T
    numbers, rows, others = np.array(columns, int)
    for later, earlier in zip(*repeats(rows, others), strict=True):
        raise InputError(
            f"line {numbers[later]}: has the variables of line {numbers[earlier]}, "
            "and could add to it or repeat it; keep one line for each pair"
        )
    rank = np.argsort(np.argsort(list(index)))
    matrix = sparse.csr_array((values, (rank[rows], rank[others])), (len(index),) * 2)
    return matrix, [str(variable) for variable in sorted(index)], len(values)
