"""The names that a user gives to rows, columns, nodes and classes."""

from collections import Counter
from collections.abc import Iterable, Sequence

from hopwire.errors import InputError

MAX_LABEL_LENGTH = 200
"""The most characters in a label. Plots and reports draw every label in full."""


def require_short_label(label: str) -> None:
    """Raise `InputError` if `label` is longer than `MAX_LABEL_LENGTH`."""
    if len(label) > MAX_LABEL_LENGTH:
        raise InputError(
            f"the label {label[:20] + '…'!r} has {len(label):,} characters, "
            f"and the limit is {MAX_LABEL_LENGTH}; shorten it"
        )


def checked_labels(labels: Iterable[object] | None, count: int, what: str) -> tuple[str, ...]:
    """Return `count` labels, each of a `what`: the user's, or else the numbers from 1.

    Raises `InputError` if there are more or fewer, or if one is repeated or too long.
    """
    names = tuple(map(str, range(1, count + 1) if labels is None else labels))
    if len(names) != count:
        raise InputError(f"there are {len(names)} {what} labels for {count} {what}s; give one each")
    for name, times in Counter(names).items():
        require_short_label(name)
        if times > 1:
            raise InputError(f"the {what} label {name!r} is used {times} times; make each distinct")
    return names


def natural_order(label: str) -> tuple[int, str]:
    """Return the key that sorts labels with 2 before 10."""
    return len(label), label


def first_few(names: Sequence[str], most: int) -> str:
    """Return up to `most` names with commas between them, and a count of any others."""
    named, others = ", ".join(names[:most]), len(names) - most
    if others > 0:
        return f"{named} and {others:,} more"
    return named
