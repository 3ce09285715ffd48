"""How a design names a user's own netlist, and says what cannot be found in it."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from hopwire.errors import InputError
from hopwire.settings import Seconds, Settings, Volts

_FIELD = re.compile(r"\{(row|column|index)\}")


def _pattern_of_nodes(pattern: str) -> str:
    if not _FIELD.search(pattern) or re.search("[{}]", _FIELD.sub("", pattern)):
        raise InputError(
            f"{pattern!r:.60} is no pattern of nodes; write {{row}} and {{column}}, or {{index}}, "
            'where the numbers go, as in "v{row}_{column}"'
        )
    return pattern


_NodePattern = Annotated[str, AfterValidator(_pattern_of_nodes)]
_Length = Annotated[Seconds, Field(ge=1e-12, le=1e6)]
_Level = Annotated[Volts, Field(ge=-1000, le=1000)]


class NetlistFile(Settings):
    """A SPICE netlist that is meant to solve the design's problem, in place of a compiled circuit.

    Raises:
        InputError: A key is unknown, or its value is out of range.

    Example:
        >>> own = hw.NetlistFile(file="board.cir", outputs="v{row}_{column}", high="5V")
        >>> hardware = hw.Hardware(netlist=own)
    """

    file: Path
    """The netlist. The files that it includes must be in its folder, or below that."""
    outputs: _NodePattern | None = None
    """The node of each output, by its ``{row}`` and ``{column}`` or its ``{index}``.

    By default they are named as in a compiled circuit.
    """
    high: Annotated[Volts, Field(ge=1e-3, le=1000)] | None = None
    """The voltage of an output that is on, while one that is off is at 0 V. A network has none."""
    inputs: _NodePattern | None = None
    """The node that each converter drives on a board with run-time inputs, or a network's input."""
    rails: dict[str, _Level] = Field(default_factory=dict)
    """The volts of each node that is supplied from outside, and has no source in the netlist."""
    reset: str | None = None
    """The node of the reset line. By default it is that of any source which pulses from t = 0."""
    reset_time: _Length | None = None
    """When the reset ends, in seconds. It is needed if the netlist has no source for the line."""
    reset_level: _Level = 3.3
    """The volts that such a line is given until then."""
    length: _Length | None = None
    """The seconds that a run lasts after the reset. By default it is 60 time constants."""


def node_names(pattern: str, shape: tuple[int, int]) -> list[str]:
    """Return the node of each neuron, row by row. All three numbers count from 1."""
    rows, columns = shape
    return [
        pattern.format(row=index // columns + 1, column=index % columns + 1, index=index + 1)
        for index in range(rows * columns)
    ]
