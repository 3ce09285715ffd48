"""What the user should know about a model or a netlist that is accepted."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_log = logging.getLogger(__name__)


@cache
def note(message: str) -> None:
    """Log a warning once, however many circuits are built from the same model."""
    _log.warning("%s", message)


@contextmanager
def without_notes() -> Iterator[None]:
    """Keep quiet about files that are read again, and were remarked on the first time."""
    was_disabled, _log.disabled = _log.disabled, True
    try:
        yield
    finally:
        _log.disabled = was_disabled
