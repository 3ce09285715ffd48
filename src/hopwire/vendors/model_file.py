"""How a design names a user's SPICE model."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from hopwire.settings import Amps, Settings

MAX_SUPPLY_CURRENT = 0.2
"""In amperes. It is the most that `OpAmp` takes."""


class ModelFile(Settings):
    """A SPICE file that holds an op-amp or a whole neuron.

    Whatever is left out of `subckt` and `pins` is found on the test bench.

    Raises:
        InputError: A key is unknown, or its value is out of range.
    """

    model: Path
    """The file."""
    subckt: str | None = None
    """The subcircuit to use."""
    pins: tuple[str | int, ...] | None = None
    """What each of its pins is for, in its own order, such as ``"in+"``, ``"v-"`` or ``"nc"``."""
    supply_current: Annotated[Amps, Field(ge=0, le=MAX_SUPPLY_CURRENT)] | None = None
    """The datasheet's supply current in amperes, for a model that draws the wrong one."""
