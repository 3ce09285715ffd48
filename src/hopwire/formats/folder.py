"""Which files of a folder hold problems, and in what order."""

import logging
import re
from fnmatch import fnmatchcase
from pathlib import Path

from hopwire.errors import InputError
from hopwire.labels import first_few

_log = logging.getLogger(__name__)

_UNSEEN = (".*", "~$*", "*~", "#*#", "thumbs.db", "desktop.ini", "icon\r", "__macosx")
"""What systems, editors and spreadsheets leave in a folder without being asked."""
_DOCUMENTS = (
    *("readme*", "license*", "*.md", "*.pdf", "*.docx", "*.html", "*.png", "*.jpg", "*.svg"),
    *("*.toml", "*.py", "*.ipynb", "*.cir", "*.log", "*.zip", "*.bak", "*.orig", "*.tmp"),
)
"""What people keep beside their data, and which is never a problem."""
_NAMES_IN_A_NOTE = 5


def problem_files(folder: Path) -> list[Path]:
    """Return the files of a folder that hold problems, with ``2.csv`` before ``10.csv``.

    Hidden files are left out. So are folders, documents and backups, which a warning names.

    Raises:
        InputError: The folder cannot be read, or holds no problem.
    """
    try:
        entries = sorted(folder.iterdir(), key=_natural_order)
    except NotADirectoryError:
        raise InputError(f'{folder}: is not a folder; for one problem, use file = "…"') from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{folder}: cannot be read ({cause}); check the path") from None

    files, strays = [], []
    for entry in entries:
        if _matches(entry, _UNSEEN):
            continue
        if entry.is_dir() or _matches(entry, _DOCUMENTS):
            strays.append(entry.name)
        elif entry.is_file():
            files.append(entry)
        else:
            raise InputError(f"{entry}: is no ordinary file, or is a broken link; remove it")
    if not files:
        raise InputError(f"{folder}: holds no problem files; put one file for each problem in it")
    if strays:
        names = first_few(strays, _NAMES_IN_A_NOTE)
        _log.warning("%s: not read as problems: %s", folder, names)
    return files


def _matches(entry: Path, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(entry.name.lower(), pattern) for pattern in patterns)


def _natural_order(entry: Path) -> tuple[list[str | int], str]:
    """Return a key that compares runs of digits as numbers, and letters without their case."""
    pieces = re.split("([0-9]+)", entry.stem.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], entry.name
