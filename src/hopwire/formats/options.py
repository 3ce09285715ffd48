"""The keys that settle how a table is read, where the file alone leaves it open."""

from typing import Literal, TypedDict

from hopwire.settings import Settings


class TableOptions(Settings):
    """What the user states about a table. A key that is None is worked out from the file."""

    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    header: bool | None = None
    """Whether the first line below the titles holds names or counts, and not data."""
    row_labels: bool | None = None
    """Whether the first column names or numbers the rows."""
    layout: Literal["matrix", "list"] | None = None
    """Whether the file is a matrix, or has one edge, entry or city on each line."""


class TableKeywords(TypedDict, total=False):
    """The fields of `TableOptions`, as keywords of the functions that read files."""

    decimal: Literal[".", ","] | None
    header: bool | None
    row_labels: bool | None
    layout: Literal["matrix", "list"] | None
