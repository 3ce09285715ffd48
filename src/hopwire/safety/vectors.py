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
    """The code of each converter, and then any polls and their interval; or a network's volts."""
    expected: Floats
    """The bit of each comparator, and then any typical counts; or the typical volts."""
    low: Floats
    """The least reading that passes."""
    high: Floats
    """The greatest reading that passes."""
    alternatives: tuple["Vector", ...] = ()
    """The limits for each further answer that healthy boards give, if their costs are soldered."""

    @property
    def polls(self) -> float:
        """How often the comparators are read, if its set `is_polled`."""
        return float(self.applied[-2])

    def outside(self, readings: Floats) -> Bools:
        """Tell which readings are outside their `limits`. One that is NaN is not."""
        low, high = self.limits(readings)
        return np.asarray((readings < low) | (readings > high))

    def limits(self, readings: Floats) -> tuple[Floats, Floats]:
        """Return the limits for each row of readings, which are those of the answer nearest it."""
        if not self.alternatives:
            return self.low, self.high
        answers = self, *self.alternatives
        excess = [np.abs(readings - readings.clip(answer.low, answer.high)) for answer in answers]
        nearest = np.nansum(excess, axis=-1).argmin(axis=0)
        lows = np.array([answer.low for answer in answers])
        highs = np.array([answer.high for answer in answers])
        return lows[nearest], highs[nearest]


@dataclass(frozen=True, eq=False, repr=False)
class VectorSet:
    """The tests of one design. A board passes if every reading is within its limits."""

    inputs: tuple[str, ...]
    """The converters, and then any ``polls`` and ``interval``; or a network's input nodes."""
    outputs: tuple[str, ...]
    """The comparators, and then any counts of theirs; or the nodes whose volts are measured."""
    bits: int
    """How many of the first outputs are comparators' bits. The others have limits of their own."""
    vectors: tuple[Vector, ...]
    """The tests, in the order in which they are applied."""

    @property
    def is_polled(self) -> bool:
        """Whether the comparators are read many times in each test, and give counts."""
        return 0 < self.bits < len(self.outputs)

    def __len__(self) -> int:
        return len(self.vectors)

    def __repr__(self) -> str:
        return f"<VectorSet: {len(self)} vectors, {len(self.outputs)} outputs>"

    def outside(self, readings: Floats) -> Bools:
        """Tell which of one board's readings, by vector and output, are outside their limits."""
        rows = zip(self.vectors, readings, strict=True)
        return np.array([vector.outside(row) for vector, row in rows])
