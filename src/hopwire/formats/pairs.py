"""Lists with two ends and perhaps a value on each line: edges, or the entries of a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Floats, Ints
from hopwire.errors import InputError, at
from hopwire.formats.cells import as_whole, whole
from hopwire.limits import require_neurons, require_weights


class Counts(NamedTuple):
    """The numbers of nodes and of pairs that a line promises."""

    line: int
    nodes: int
    pairs: int

    @classmethod
    def of(cls, line: int, nodes: str, pairs: str) -> "Counts":
        """Return the counts in two cells, or raise `InputError` if they are past the limits."""
        counts = cls(line, whole(nodes, line), whole(pairs, line))
        with at(f"line {line}"):
            require_neurons(counts.nodes)
            require_weights(counts.pairs)
        return counts

    def broken(self, found: int, what: str) -> InputError:
        """Return the error for a file in which `found` edges or entries follow."""
        return InputError(
            f"line {self.line}: promises {self.pairs:,} {what}, and {found:,} follow; "
            "correct it, or use the whole file"
        )


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs in the order of their lines. `one` and `other` are indices into `names`."""

    names: list[str]
    lines: Ints
    one: Ints
    other: Ints
    values: Floats
    has_values: bool = True
    counts: Counts | None = None

    def first_line_of(self, node: int) -> int:
        """Return the line that first has the node at index `node`."""
        return int(self.lines[np.argmax((self.one == node) | (self.other == node))])

    def numbers(self) -> list[int]:
        """Return the names as whole numbers, or raise `InputError` at one that is not."""
        numbers = list(map(as_whole, self.names))
        if None in numbers:
            node = numbers.index(None)
            whole(self.names[node], self.first_line_of(node))
        return [number for number in numbers if number is not None]

    def numbered(self, counts: Counts, what: str) -> "Pairs":
        """Return the pairs with all the nodes of `counts`, numbered from 0 if one is, else from 1.

        Raises `InputError` if a node, which is called a `what`, is past their count.
        """
        numbers = np.array(self.numbers())
        first = min(int(numbers.min()), 1)
        if numbers.max() >= first + counts.nodes:
            raise InputError(
                f"line {self.first_line_of(int(numbers.argmax()))}: {what} {numbers.max()} is past "
                f"the {counts.nodes} of line {counts.line}; correct one of them"
            )
        names = [str(number) for number in range(first, first + counts.nodes)]
        places = numbers - first
        return replace(self, names=names, one=places[self.one], other=places[self.other])

    def repeats(self) -> tuple[Ints, Ints]:
        """Return the pairs that repeat another in either order, and the pairs that they repeat."""
        low, high = np.minimum(self.one, self.other), np.maximum(self.one, self.other)
        keys = low.astype(np.int64) * len(self.names) + high
        _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
        later = np.flatnonzero(first[kind] != np.arange(len(keys)))
        return later, first[kind[later]]

    def without(self, dropped: Ints | Sequence[int]) -> "Pairs":
        """Return the pairs but for those at the indices `dropped`, with the same names."""
        kept = np.delete(np.arange(len(self.lines)), dropped)
        return replace(
            self,
            lines=self.lines[kept],
            one=self.one[kept],
            other=self.other[kept],
            values=self.values[kept],
        )


class Wording(NamedTuple):
    """How messages speak of one line of a list."""

    singular: str
    plural: str
    example: str
    example_with_value: str
