"""MatrixMarket files, which SciPy reads once their size and their lines have been checked."""

import re
from io import BytesIO

import numpy as np
from scipy import sparse
from scipy.io import mminfo, mmread

from hopwire.arrays import Floats
from hopwire.errors import InputError
from hopwire.limits import checked_numbers, require_neurons, require_weights

_BANNER = re.compile(r'(?im)^[ \t"]*%%?MatrixMarket[\s,;]+(matrix|vector)\b')
_SIZE_LINE = re.compile(r"(?m)^[ \t]*\d.*")
_INDICES = r"[0-9]{1,9}[ \t]+[0-9]{1,9}"
_VALUES = {
    "integer": r"-?[0-9]{1,18}",
    "real": r"-?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
}


def recognises(text: str) -> bool:
    """Return whether some line of `text` is the banner of a MatrixMarket file."""
    return bool(_BANNER.search(text))


def parse(text: str) -> sparse.coo_array:
    """Return the square matrix in `text`, with both triangles if it is symmetric.

    An entry of a pattern is 1. Raises `InputError` if the file is malformed or past the limits.
    """
    matrix = _entries(text, is_full=False)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"line {_size_line(text)}: the matrix is {matrix.shape[0]} × {matrix.shape[1]}; "
            "give a square matrix"
        )
    return sparse.coo_array(matrix)


def parse_full(text: str, *, needs_diagonal: bool) -> Floats:
    """Return the matrix of costs or distances in `text`.

    Raises `InputError` as `parse` does, and if an entry is left out, since that could mean zero or
    forbidden. The diagonal may be left out unless it `needs_diagonal`.
    """
    matrix = _entries(text, is_full=True)
    if not isinstance(matrix, sparse.coo_array):
        return matrix
    listed = np.zeros(matrix.shape, bool)
    listed[matrix.row, matrix.col] = True
    if not needs_diagonal:
        np.fill_diagonal(listed, True)
    if not listed.all():
        row, column = np.argwhere(~listed)[0] + 1
        raise InputError(
            f"entry ({row}, {column}) is not listed, and could be zero or forbidden; "
            "list every entry, or save the matrix as CSV"
        )
    return np.asarray(matrix.toarray())


def _entries(text: str, is_full: bool) -> sparse.coo_array | Floats:
    """Return what SciPy reads. A matrix that `is_full` needs a neuron for each of its cells."""
    data = f"{text.rstrip()}\n".encode()
    try:
        rows, columns, count, layout, field, symmetry = mminfo(BytesIO(data))
    except (ValueError, OverflowError) as error:
        raise _malformed(error) from None
    line = _size_line(text)
    if field not in ("real", "integer", "pattern") or (layout, field) == ("array", "pattern"):
        raise InputError(f"line 1: {field} entries cannot be used; give real or integer ones")
    if min(rows, columns) < 1 or (symmetry != "general" and rows != columns):
        raise InputError(f"line {line}: a {symmetry} matrix is not {rows} × {columns}; correct it")
    require_neurons(rows * columns if is_full else max(rows, columns))
    require_weights(count)
    if layout == "array" and symmetry != "general":
        count = rows * (rows - 1 if symmetry == "skew-symmetric" else rows + 1) // 2
    _check_lines(text, line, layout, field, count)
    try:
        matrix = mmread(BytesIO(data))
    except (ValueError, OverflowError) as error:
        raise _malformed(error) from None
    if layout == "array":
        return checked_numbers(matrix, "matrix")
    checked_numbers(matrix.data, "list")
    _require_distinct(matrix)
    return sparse.coo_array(matrix, dtype=float)


def _size_line(text: str) -> int:
    match = _SIZE_LINE.search(text)
    return text.count("\n", 0, match.start() if match else 0) + 1


def _check_lines(text: str, size_line: int, layout: str, field: str, count: int) -> None:
    """Refuse what SciPy would read only in part: it takes ``2,5`` for 2, and ignores the rest."""
    fields = {"2 1": _INDICES} if layout == "coordinate" else {}
    if field != "pattern":
        fields["-3" if field == "integer" else "-2.5"] = _VALUES[field]
    entry = r"[ \t]+".join(fields.values())
    body = "".join(text.split("\n", size_line)[size_line:])
    bad = re.search(rf"(?m)^(?![ \t]*+(?:{entry}[ \t]*)?$).+", body)
    if bad:
        line = size_line + body.count("\n", 0, bad.start()) + 1
        raise InputError(
            f"line {line}: {bad[0]!r:.40} is not an entry of this {field} matrix; "
            f"write it like {' '.join(fields)}"
        )
    found = sum(1 for _ in re.finditer(r"\S.*", body))
    if found != count:
        raise InputError(
            f"line {size_line}: promises {count:,} entries, and {found:,} follow; "
            "correct it, or use the whole file"
        )


def _require_distinct(matrix: sparse.coo_array) -> None:
    """Refuse an entry that is listed twice, which SciPy would add up."""
    cells = matrix.row.astype(np.int64) * matrix.shape[1] + matrix.col
    distinct, times = np.unique(cells, return_counts=True)
    if (times > 1).any():
        row, column = divmod(int(distinct[times.argmax()]), matrix.shape[1])
        raise InputError(
            f"entry ({row + 1}, {column + 1}) is given twice; keep one line for it, "
            "and only one triangle of a symmetric matrix"
        )


def _malformed(error: Exception) -> InputError:
    cause = " ".join(str(error).split()).rstrip(".")
    return InputError(f"is not a sound MatrixMarket file ({cause:.100}); correct it")
