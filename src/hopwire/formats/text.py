"""From a path to text, and from words to numbers."""

import re
from collections.abc import Iterable
from itertools import islice
from os import PathLike
from pathlib import Path

from bs4.dammit import UnicodeDammit

from hopwire.arrays import Floats, frozen
from hopwire.errors import InputError
from hopwire.limits import LARGEST_NUMBER, MAX_NEURONS

MAX_FILE_BYTES = 64_000_000

_NUMBERS_PER_NEURON = 8
"""A file may hold this many numbers for each neuron, which leaves room for labels and remarks."""

_CHARACTERS_PER_NUMBER = 100
"""A text with more characters than this for each number that is allowed is refused too."""

NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def read_text(path: str | PathLike[str]) -> str:
    """Return the text of a file in UTF-8, UTF-16 or Windows-1252, with plain line ends.

    Raises `InputError` as `read_bytes` does, and if the file is not text.
    """
    # A fixed order. Statistical detectors take short UTF-8 files with an Ω or a − for Windows text.
    text = UnicodeDammit(read_bytes(path), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError("is not a text file, or is in an unknown encoding; save it as UTF-8 text")
    return re.sub("\r\n?", "\n", text)


def read_bytes(path: str | PathLike[str]) -> bytes:
    """Return the bytes of a file, or raise `InputError` if it is unreadable or past the limit."""
    if "\0" in str(path):
        raise InputError("the path holds a NUL character; remove it")
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}); check the path") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"is over the limit of {MAX_FILE_BYTES:,} bytes; use a smaller file")
    return data


def read_problem(path: str | PathLike[str]) -> str:
    """Return the text of a file, or the sheet of a workbook as CSV, or raise `InputError`."""
    if Path(path).suffix.lower() not in (".xlsx", ".xlsm"):
        return read_text(path)
    from hopwire.formats.workbook import as_csv  # openpyxl is slow to import

    return as_csv(read_bytes(path), MAX_FILE_BYTES)


def read_grid(path: str | PathLike[str]) -> str:
    """Do as `read_problem` does, for a problem with about one neuron for each number."""
    text = read_problem(path)
    require_numbers(text, _NUMBERS_PER_NEURON * MAX_NEURONS)
    return text


def require_numbers(text: str, most: int) -> None:
    """Raise `InputError` if `text` has over `most` numbers, before it is split up."""
    first_too_many = next(islice(NUMBER.finditer(text), most, None), None)
    if first_too_many is not None or len(text) > _CHARACTERS_PER_NUMBER * most:
        raise InputError(f"is past the limit of {most:,} numbers; use a smaller problem")


def words(text: str, first_line: int = 1) -> list[tuple[int, str]]:
    """Return every word of `text` with the number of its line."""
    lines = enumerate(text.split("\n"), first_line)
    return [(number, word) for number, line in lines for word in line.split()]


def numbers(numbered_words: Iterable[tuple[int, str]]) -> Floats:
    """Return the words as numbers, or raise `InputError` at one that is none or is too large."""
    values = []
    for line, word in numbered_words:
        if not NUMBER.fullmatch(word):
            raise InputError(f"line {line}: {word!r:.40} is not a number; correct or remove it")
        if abs(float(word)) > LARGEST_NUMBER:
            raise InputError(
                f"line {line}: {word!r:.40} is too large; give a number within ±{LARGEST_NUMBER:g}"
            )
        values.append(float(word))
    return frozen(values)
