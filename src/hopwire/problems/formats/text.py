"""From a path to text, and from words to numbers."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from bs4.dammit import UnicodeDammit

from hopwire.arrays import Floats, frozen
from hopwire.errors import InputError

MAX_FILE_BYTES = 8_000_000

NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def read_text(path: str | PathLike[str]) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with plain line ends."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}); check the path") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"is over the limit of {MAX_FILE_BYTES:,} bytes; use a smaller file")
    # A fixed order. Statistical detectors take short UTF-8 files with an Ω or a − for Windows text.
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError("is not a text file; save it as CSV or plain text")
    return re.sub("\r\n?", "\n", text)


def words(text: str, first_line: int = 1) -> list[tuple[int, str]]:
    """Every word with the number of its line."""
    lines = enumerate(text.split("\n"), first_line)
    return [(number, word) for number, line in lines for word in line.split()]


def numbers(numbered_words: Iterable[tuple[int, str]]) -> Floats:
    """The words as numbers."""
    values = []
    for line, word in numbered_words:
        if not NUMBER.fullmatch(word):
            raise InputError(f"line {line}: {word!r:.40} is not a number; correct or remove it")
        values.append(float(word))
    return frozen(values)
