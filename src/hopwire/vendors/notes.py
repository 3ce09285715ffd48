"""What the user should know about a model file that is accepted."""

import logging
from functools import cache

_log = logging.getLogger(__name__)


@cache
def note(message: str) -> None:
    """Log a warning once, however many circuits are built from the same model."""
    _log.warning("%s", message)
