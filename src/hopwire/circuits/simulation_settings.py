"""The designer's choices about how a circuit is run and read."""

from typing import Annotated

from pydantic import Field

from hopwire.settings import Seconds, Settings, Share


class Simulation(Settings):
    """The ``[simulation]`` section of a design.

    Raises:
        InputError: A key is unknown, or its value is out of range.
    """

    deadline: Annotated[Seconds, Field(ge=1e-12, le=1e6)] | None = None
    """Read the outputs this many seconds after the reset, and not when they have settled."""
    min_margin: Annotated[Share, Field(lt=0.5)] = 0.05
    """A run is undecided if an output is within this share of V_ref of changing the answer."""
    start_noise: Annotated[Share, Field(ge=1e-6, le=0.1)] | None = None
    """Outputs start within this share of V_ref of their start value. By default it is 1e-3."""
    time_limit: Annotated[Seconds, Field(le=1e6)] | None = None
    """Wall-clock seconds for one call of ngspice. By default it follows from the circuit's size."""
