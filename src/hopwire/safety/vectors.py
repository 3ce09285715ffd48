"""Test vectors: what is applied to a board, and the limits on what is read from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hopwire.arrays import Bools, Floats


class Vector(NamedTuple):
    """One test. Its arrays follow the `inputs` and the `outputs` of its `VectorSet`."""

    name: str
    """What the files call it."""
    applied: Floats
    """The code of each converter, or the volts on each input of a network."""
    expected: Floats
    """The bit of each comparator, or the typical volts at each test point."""
    low: Floats
    """The least reading that passes."""
    high: Floats
    """The greatest reading that passes."""

    def outside(self, readings: Floats) -> Bools:
        """Tell which readings are outside the limits. One that is NaN is not."""
        return np.asarray((readings < self.low) | (readings > self.high))


@dataclass(frozen=True, eq=False, repr=False)
class VectorSet:
    """The tests of one design. A board passes if every reading is within its limits."""

    inputs: tuple[str, ...]
    """The converters, or a network's input nodes. A board with soldered costs has none."""
    outputs: tuple[str, ...]
    """The comparators, or the nodes whose volts are measured."""
    reads_bits: bool
    """Whether the outputs are comparators."""
    vectors: tuple[Vector, ...]
    """The tests, in the order in which they are applied."""

    def __len__(self) -> int:
        return len(self.vectors)

    def __repr__(self) -> str:
        return f"<VectorSet: {len(self)} vectors, {len(self.outputs)} outputs>"

    def outside(self, readings: Floats) -> Bools:
        """Tell which of one board's readings, by vector and output, are outside their limits."""
        rows = zip(self.vectors, readings, strict=True)
        return np.array([vector.outside(row) for vector, row in rows])
