"""Parts that are sold several to a package, such as the four op-amps U3A to U3D of a quad."""

from collections.abc import Mapping
from dataclasses import dataclass
from string import ascii_uppercase
from typing import ClassVar, NamedTuple

from hopwire.arrays import Ints
from hopwire.devices.failures import Edit
from hopwire.devices.parts import Parts

UNPACKED = -1
"""The `package` of a part that is in none, such as an ideal one."""


class Pin(NamedTuple):
    """A pin of a package: the column that holds its node, and its unit, counted from 0.

    All units share the supply pins, so these count as the first unit's.
    """

    column: str
    unit: int = 0


HIGH, LOW = Pin("high"), Pin("low")
GROUND_PIN, NOT_CONNECTED = Pin("ground"), Pin("none")
"""These two stand for no column."""


@dataclass(frozen=True, eq=False)
class Units(Parts):
    """A table whose real parts are units of one kind of chip. `circuits.packaging` packs them."""

    defaults: ClassVar[Mapping[str, float]] = {"package": UNPACKED, "package_unit": 0}
    pinouts: ClassVar[Mapping[int, tuple[Pin, ...]]]
    """The pins of a package from pin 1 on, by the number of its units."""
    grounded_when_spare: ClassVar[tuple[str, ...]]
    """The pins of an unused unit that are tied to ground. Its others reach no other part."""
    without_power: ClassVar[Edit]
    """What becomes of each unit when its package fails as a whole."""

    package: Ints
    """The number in the designator of the part's package, less 1, or `UNPACKED`."""
    package_unit: Ints
    """Which unit of that package it is, with 0 for A."""

    def chip_rows(self) -> Ints:
        """Return the rows that are real, all of which have one `product`."""
        raise NotImplementedError

    def designator(self, row: int) -> str:
        """Return the designator of a row, such as ``U3A``, or ``U12`` if it is in no package."""
        if self.package[row] == UNPACKED or self.labels.names:
            return super().designator(row)
        return f"{self.letter}{self.package[row] + 1}{ascii_uppercase[self.package_unit[row]]}"
