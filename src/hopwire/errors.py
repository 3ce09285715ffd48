"""The two ways in which Hopwire stops. A circuit that answers badly is neither: it is data."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message is one line, ``place: what is wrong; remedy``."""


class SimulatorError(RuntimeError):
    """The simulator is missing, or cannot run at all."""


@contextmanager
def at(place: object) -> Iterator[None]:
    """Put `place` in front of any `InputError` raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for an unknown word: the nearest choice, or else all of them."""
    folded = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(word.lower(), folded, n=1):
        return f"did you mean {folded[nearest[0]]!r}?"
    return "use one of " + ", ".join(folded.values())
