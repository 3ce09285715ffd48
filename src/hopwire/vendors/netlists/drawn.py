"""What the elements of a netlist are found to be, while their nodes are still names."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hopwire.devices.analog_switch import AnalogSwitch
from hopwire.devices.diode import DiodeModel
from hopwire.devices.model import AmplifierModel
from hopwire.devices.parts import Parts
from hopwire.devices.spice import Pulse
from hopwire.devices.vendor import Subcircuit


@dataclass(frozen=True)
class DrawnPart:
    """A row of one of Hopwire's tables."""

    table: type[Parts]
    name: str
    place: str
    pins: Mapping[str, str]
    values: Mapping[str, float] = field(default_factory=dict)
    model: AmplifierModel | DiodeModel | AnalogSwitch | None = None
    initial: float | None = None
    """The volts that a capacitor is said to start with."""
    pulse: Pulse | None = None
    is_bought: bool = True
    """False for what only stands for a part's imperfection, such as a switch's leak."""


@dataclass(frozen=True)
class DrawnBox:
    """The elements of one instance that are no known part, with the node on each of its pins."""

    names: tuple[str, ...]
    place: str
    subcircuit: Subcircuit
    nodes: tuple[str, ...]
    conducting: tuple[str, ...]
