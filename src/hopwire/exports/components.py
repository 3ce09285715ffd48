"""A board as it is bought and soldered. The schematic, the layout and the bill are made from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from hopwire.circuits.circuit import Circuit
from hopwire.devices.units import Pin
from hopwire.exports.footprints import Footprint

GROUND_NET = "GND"
"""Every other net has the name of its node in the deck."""


class Kind(Enum):
    """What a component is."""

    RESISTOR = "resistor"
    CAPACITOR = "capacitor"
    DIODE = "diode"
    """Pin 1 is the cathode."""
    SCHOTTKY = "Schottky diode"
    FUSE = "fuse"
    OPAMP = "op-amp"
    SWITCH = "analog switch"
    REFERENCE = "voltage reference"
    CONNECTOR = "pin header"
    TEST_POINT = "test point"
    MOUNTING_HOLE = "mounting hole"


@dataclass(frozen=True, kw_only=True)
class Component:
    """One thing on the board. A package with several units is one component."""

    designator: str
    kind: Kind
    value: str
    """What the schematic shows: a number as SPICE reads it, or a name."""
    footprint: Footprint
    nets: tuple[str | None, ...]
    """The net on each pad from pin 1 on, or None where the pin is not connected."""
    pinout: tuple[Pin, ...] = ()
    """For a chip, what each pin is."""
    specification: str = ""
    """All that it must meet beyond its value, such as ``1% 0.1W``."""
    part_number: str = ""

    @property
    def is_bought(self) -> bool:
        """Whether it is a part, and not just a pad or a hole."""
        return self.kind not in (Kind.TEST_POINT, Kind.MOUNTING_HOLE)

    def net_on(self, pin: Pin) -> str:
        """Return the net on one pin of a chip."""
        net = self.nets[self.pinout.index(pin)]
        assert net is not None
        return net


@dataclass(frozen=True)
class Unit:
    """One op-amp or switch of a package, counted from 0."""

    package: Component
    index: int

    def net(self, column: str) -> str:
        """Return the net on one of its pins, such as ``minus`` or ``control``."""
        return self.package.net_on(Pin(column, self.index))


class Stage(NamedTuple):
    """An op-amp with the parts round it, or a block of parts that has no op-amp."""

    name: str
    """That of its block, such as ``neuron 1,2 input``. A block may have several stages."""
    opamp: Unit | None
    parts: tuple[Component, ...]
    """Its resistors, capacitors, diodes and test points, and any reference chip."""
    switches: tuple[Unit, ...] = ()


class Package(NamedTuple):
    """An op-amp's or a switch's package, with what its supply pins need."""

    component: Component
    supply_parts: tuple[Component, ...]
    """The capacitor on the positive supply pin, that on the negative, and then any fuses."""
    spares: tuple[Unit, ...]
    """Its unused units, which are tied off."""


class Section(NamedTuple):
    """A row of neurons, a layer, or the stages of one kind that they share."""

    title: str
    stages: tuple[Stage, ...]
    packages: tuple[Package, ...]
    """Every unit of these is in one of its stages, or is spare."""


class Connector(NamedTuple):
    """A header, and what it is for: ``power``, ``reset``, ``inputs`` or ``outputs``."""

    purpose: str
    component: Component


@dataclass(frozen=True, kw_only=True)
class Assembly:
    """Every component of a board, each of which is in exactly one place here."""

    title: str
    """The design's name, as KiCad may show it."""
    circuit: Circuit
    sections: tuple[Section, ...]
    power: Stage
    """The bulk capacitors, the diodes of any backup supplies, and the test points of the rails."""
    connectors: tuple[Connector, ...]
    holes: tuple[Component, ...]
    rails: tuple[str, str]
    """The nets of the positive and the negative rail."""

    @property
    def components(self) -> Mapping[str, Component]:
        """All of them, by their designators."""
        found = [*(connector.component for connector in self.connectors), *self.power.parts]
        for section in self.sections:
            for package in section.packages:
                found += [package.component, *package.supply_parts]
            found += [part for stage in section.stages for part in stage.parts]
        return {component.designator: component for component in (*found, *self.holes)}


class SymbolPlace(NamedTuple):
    """Where the schematic has a component's first unit, which its footprint must point to."""

    path: str
    """The UUIDs of its sheet and of its symbol, each after a slash."""
    sheet_name: str
    sheet_file: str
