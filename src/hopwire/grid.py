"""The base of everything that a circuit can be built for."""

from pathlib import Path
from typing import ClassVar


class Grid:
    """A problem or a network, as a grid in which each neuron has a row and a column."""

    kind: ClassVar[str]
    """The name that a design file uses for it, such as ``"tsp"``."""
    axes: ClassVar[tuple[str, str]]
    """What a row and a column stand for, such as a city and a position."""
    rows: tuple[str, ...]
    """The label of each row."""
    columns: tuple[str, ...]
    """The label of each column."""
    files: tuple[Path, ...] = ()
    """A file that it was read from and those which that file names, if they must stay together."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self.rows), len(self.columns)

    def defining_numbers(self) -> tuple[object, ...]:
        """Return the arrays and values that tell this instance from others of its kind and shape.

        Stored results hold a digest of them, so their order and their types must not change.
        """
        raise NotImplementedError
