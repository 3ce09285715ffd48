"""A problem class from a Python file that a design names."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hopwire.errors import InputError, at, suggest
from hopwire.formats.text import read_text
from hopwire.problems.problem import Problem


@dataclass(frozen=True)
class Locate:
    """Finds the files that a design names, and knows whether Python code among them may run."""

    find: Callable[[str], Path]
    trusted: bool

    def __call__(self, name: str) -> Path:
        return self.find(name)


class UntrustedCode(Exception):
    """A design names Python code that the user has not agreed to run."""


def problem_class(path: Path, name: str, *, trusted: bool) -> Any:
    """Run a Python file, if it is `trusted`, and return the problem class of that name.

    This is the only place where a user's code is loaded. The file is no module that a worker could
    import, so its classes travel to workers by value.
    """
    if not trusted:
        raise UntrustedCode
    names: dict[str, Any] = {"__name__": "__main__.problem", "__file__": str(path)}
    with at(path):
        text = read_text(path)
    with blamed(path):
        exec(compile(text, path, "exec"), names)
    classes = [
        key
        for key, value in names.items()
        if isinstance(value, type) and issubclass(value, Problem)
    ]
    if name not in classes:
        remedy = suggest(name, classes) if classes else "derive one from hopwire.WrittenProblem"
        raise InputError(f"{path}: has no problem class {name!r}; {remedy}")
    return names[name]


@contextmanager
def blamed(path: Path) -> Iterator[None]:
    """Report whatever the user's code raises as bad input, at its last line in their file."""
    try:
        yield
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        if isinstance(error, InputError) and not frames:
            raise
        place = f"{path}: line {frames[-1].lineno}" if frames else path
        what = (
            error
            if isinstance(error, InputError)
            else f"{type(error).__name__}: {error}; correct it"
        )
        raise InputError(f"{place}: {what}") from None
