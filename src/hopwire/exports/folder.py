"""Write a project into a folder, and never over anything that its user has changed.

The folder keeps the SHA-256 of each file that was written, in the form that ``sha256sum -c`` reads.
"""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from hopwire.errors import InputError
from hopwire.outputs import Output, require_usable_path

DIGESTS_FILE = "hopwire.sha256"

_LINE = re.compile(r"([0-9a-f]{64})  ((?:\w[\w.-]*/)?\w[\w.-]*)")
"""A file's name cannot lead out of the folder, or deeper than one folder within it."""


def require_untouched(folder: Path) -> dict[str, str]:
    """Return the digests of an earlier export's files, by name, if there is one in the folder.

    Raises:
        InputError: One of them has been changed.
    """
    require_usable_path(folder)
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder}: is not a folder; name one")
    listing = folder / DIGESTS_FILE
    if not os.path.lexists(listing):
        return {}
    lines = listing.read_text(encoding="utf-8", errors="replace").splitlines()
    matches = [_LINE.fullmatch(line) for line in lines]
    if listing.is_symlink() or not all(matches):
        raise _refusal(listing, "is not as Hopwire wrote it")
    digests = {match[2]: match[1] for match in matches if match}
    for name, digest in digests.items():
        if os.path.lexists(folder / name) and _digest_of(folder, name) != digest:
            raise _refusal(folder / name, "has been changed since it was exported")
    return digests


def write_project(folder: Path, files: Mapping[str, str], inputs: Sequence[Path] = ()) -> None:
    """Write some files by their names, in place of those of an untouched export.

    Raises:
        InputError: That would replace a file that is the user's. Nothing is written then.
    """
    earlier = require_untouched(folder)
    digests = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}
    outputs = {name: Output(folder / name, inputs=inputs) for name in files}
    for name, output in outputs.items():
        is_there = os.path.lexists(output.path) or _is_behind_a_link(folder, name)
        if is_there and name not in earlier and _digest_of(folder, name) != digests[name]:
            raise _refusal(output.path, "exists already, and Hopwire did not write it")
        output.check()

    # The list never names a file with other contents, so an export that is cut short can be redone.
    stale = [name for name, digest in earlier.items() if digests.get(name) != digest]
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    listing = "".join(f"{digest}  {name}\n" for name, digest in sorted(digests.items()))
    Output(folder / DIGESTS_FILE).write(listing)
    for name, output in outputs.items():
        output.write(files[name])


def _digest_of(folder: Path, name: str) -> str | None:
    """Return the digest of a plain file. A link, or a file behind one, is never Hopwire's."""
    path = folder / name
    if not path.is_file() or _is_behind_a_link(folder, name):
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_behind_a_link(folder: Path, name: str) -> bool:
    return (folder / name).resolve() != folder.resolve() / name


def _refusal(path: Path, reason: str) -> InputError:
    return InputError(f"{path}: {reason}, so nothing was written; export to another folder")
