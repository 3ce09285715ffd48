"""Hopwire's two exceptions. A circuit that answers badly is a result, not an error."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The input cannot be used: a file, a setting or an argument.

    The message is one line, of the form ``place: what is wrong; remedy``.
    """


class SimulatorError(RuntimeError):
    """The simulator is missing, or cannot run at all.

    A run that merely fails to converge raises nothing. It is reported in the trace's status.
    """


@contextmanager
def at(place: object) -> Iterator[None]:
    """Put `place` in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """Return the remedy for an unknown `word`: the nearest choice, `otherwise`, or all choices."""
    folded = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), folded, n=1)
    if nearest:
        return f"did you mean {folded[nearest[0]]!r}?"
    return otherwise or "use one of " + ", ".join(folded.values())
